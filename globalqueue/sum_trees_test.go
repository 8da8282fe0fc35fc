package globalqueue_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	gq "fedq/globalqueue"
)

func TestSumTrees(t *testing.T) {
	limit := func(guaranteed, maximum string) []gq.LocalLimit {
		return []gq.LocalLimit{{Guaranteed: amount(guaranteed), Maximum: amount(maximum)}}
	}
	labelled := gq.LocalLimit{Partition: "gpu", Guaranteed: amount("8/2/1"), Maximum: amount("8/2/1")}
	got := gq.SumTrees([]gq.LocalTree{
		{Capacity: map[gq.Partition]gq.Resources{"": amount("100/10"), "gpu": amount("8/2/1")}, Queues: []gq.LocalQueue{
			{Path: "root.a", PreemptionDisabled: true, AutoCreates: true, Limits: limit("60/6", "100/10")},
			{Path: "root.a.x", Limits: limit("60/6", "100/10")},
			{Path: "root.b", Limits: append(limit("40/4", "50/5"), labelled)},
			{Path: "not a path"},
		}},
		{Capacity: map[gq.Partition]gq.Resources{"": amount("200/20")}, Queues: []gq.LocalQueue{
			{Path: "root.b", Priority: 2, Limits: limit("200/20", "200/20")},
		}},
		{Queues: []gq.LocalQueue{{Path: "root.c.orphan", Limits: limit("0", "0")}}},
	})
	want := []gq.Queue{
		{Path: "root.a", Capacity: "[memory=60,vcores=6]", PreemptionDisabled: new(true), AutoCreate: &gq.Template{}},
		{Path: "root.a.x", Capacity: "[memory=60,vcores=6]", PreemptionDisabled: new(false)},
		{
			Path: "root.b", Capacity: "[memory=240,vcores=24]", Maximum: "[memory=250,vcores=25]", Priority: 2,
			Partitions: map[gq.Partition]gq.PartitionShare{"gpu": {Capacity: "[memory=8,vcores=2,yarn.io/gpu=1]"}},
		},
		{Path: "root.c", Capacity: "[memory=0]"},
		{Path: "root.c.orphan", Capacity: "[memory=0]"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if err := (gq.Config{Settings: gq.DefaultSettings(), Queues: got}).Validate(); err != nil {
		t.Error(err)
	}
}
