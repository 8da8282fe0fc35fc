package globalqueue_test

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"testing"

	gq "fedq/globalqueue"
	"fedq/globalqueue/format"
)

type knownCase struct {
	Rules    gq.Rules
	Snapshot json.RawMessage
	Expect   []struct {
		SubCluster     gq.SubClusterID
		Queue          gq.QueuePath
		Partition      gq.Partition
		Ideal, Preempt map[string]int64
	}
	Preempted map[gq.QueuePath]struct {
		Containers float64
		Of         map[string]float64
	} `json:"expect_preempted"`
}

func TestKnownCases(t *testing.T) {
	files, err := filepath.Glob("testdata/cases/*/*.json")
	if err != nil || len(files) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			var c knownCase
			data, err := os.ReadFile(file)
			if err == nil {
				err = json.Unmarshal(data, &c)
			}
			if err != nil {
				t.Fatal(err)
			}
			snapshot, err := format.ParseSnapshot(c.Snapshot)
			if err != nil {
				t.Fatal(err)
			}
			plan, err := gq.Calculate(snapshot, c.Rules)
			if err != nil {
				t.Fatal(err)
			}
			c.compare(t, targetsByCell(plan))
		})
	}
}

func (c knownCase) compare(t *testing.T, targets map[cellKey]gq.Target) {
	if len(c.Expect)+len(c.Preempted) == 0 {
		t.Fatal("the case expects nothing")
	}
	for _, want := range c.Expect {
		got := targets[cellKey{want.SubCluster, want.Queue, want.Partition}]
		if got.Ideal != gq.NewResources(want.Ideal) || got.Preempt != gq.NewResources(want.Preempt) {
			t.Errorf("%s in %s: ideal %v and preempt %v, want %v and %v", want.Queue, want.SubCluster, got.Ideal, got.Preempt, want.Ideal, want.Preempt)
		}
	}
	// These counts are Hadoop's, whose rounding can cost one container.
	for queue, want := range c.Preempted {
		count := 0.0
		for name, size := range want.Of {
			count = max(count, math.Ceil(float64(targets[cellKey{"only", queue, ""}].Preempt.Get(name))/size))
		}
		if math.Abs(count-want.Containers) > 1 || (count == 0) != (want.Containers == 0) {
			t.Errorf("%s loses %v containers, want %v", queue, count, want.Containers)
		}
	}
}
