package format

import (
	"testing"

	"fedq/globalqueue"
)

func TestACellOnAParentIsWrittenSoThatItPlansAlike(t *testing.T) {
	memory := func(amount int64) globalqueue.Resources { return globalqueue.Resources{Memory: amount} }
	snapshot := globalqueue.Snapshot{
		Config: globalqueue.Config{Settings: globalqueue.DefaultSettings(), Queues: []globalqueue.Queue{
			{Path: "root.a", Capacity: "50"}, {Path: "root.a.b", Capacity: "100"},
			{Path: "root.users", Capacity: "50", AutoCreate: &globalqueue.Template{}},
		}},
		SubClusters: []globalqueue.SubCluster{{ID: "east", Capacity: memory(100), Cells: []globalqueue.Cell{
			{Queue: "root.a", Used: memory(60)}, {Queue: "root.a.b", Pending: memory(100)}, {Queue: "root.users", Used: memory(10)},
		}}},
	}
	var err error
	if snapshot.Previous, err = globalqueue.Calculate(snapshot, globalqueue.Federated); err != nil {
		t.Fatal(err)
	}
	file, err := MarshalSnapshot(snapshot, YAML)
	if err != nil {
		t.Fatal(err)
	}
	read, err := ParseSnapshot(file)
	if err != nil {
		t.Fatalf("%v in:\n%s", err, file)
	}
	plan, err := globalqueue.Calculate(read, globalqueue.Federated)
	if err != nil {
		t.Fatal(err)
	}
	ideals := map[globalqueue.QueuePath]int64{}
	for _, target := range plan.Targets {
		ideals[target.Queue] = target.Ideal.Memory
	}
	if ideals["root.a(leaf)"] != 60 || ideals["root.users(leaf)"] != 10 || ideals["root.a.b"] != 30 {
		t.Errorf("the ideals are %v", ideals)
	}
}
