package store

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"fedq/globalqueue"
)

func anyResources(t *rapid.T) globalqueue.Resources {
	amount := rapid.SampledFrom([]int64{0, 0, 1024, 3, math.MaxInt64})
	return globalqueue.NewResources(map[string]int64{
		"memory": amount.Draw(t, "memory"), "vcores": amount.Draw(t, "vcores"), "yarn.io/gpu": amount.Draw(t, "gpus"),
	})
}

// anyRows fills every stored field, from so few values that rows often recur. They come in no order.
func anyRows[Row comparable](t *rapid.T, l layout[Row]) []Row {
	return rapid.SliceOfN(rapid.Custom(func(t *rapid.T) (row Row) {
		fields := l.columns(&row)
		for _, text := range fields.texts {
			*text = rapid.SampledFrom([]string{"", "a", "b"}).Draw(t, "text")
		}
		for _, amounts := range fields.amounts {
			*amounts = anyResources(t)
		}
		for _, flag := range fields.flags {
			*flag = rapid.Bool().Draw(t, "flag")
		}
		return row
	}), 0, 5).Draw(t, "rows")
}

func anyPlan(t *rapid.T) *Plan {
	plan := &Plan{
		Tree:     []byte(rapid.SampledFrom([]string{"", "one", "two"}).Draw(t, "tree")),
		Enforced: globalqueue.Plan{Queues: anyRows(t, shareLayout), Targets: anyRows(t, targetLayout)},
		WhatIf:   anyRows(t, targetLayout),
	}
	for _, id := range []globalqueue.SubClusterID{"east", "west"} {
		if rapid.Bool().Draw(t, "present") {
			plan.PausedQueues = []globalqueue.QueuePath{"root.a"}
			plan.SubClusters = append(plan.SubClusters, PlannedSubCluster{
				globalqueue.SubCluster{
					ID: id, Capacity: anyResources(t), Cells: anyRows(t, cellLayout), Draining: rapid.Bool().Draw(t, "draining"),
					Partitions: map[globalqueue.Partition]globalqueue.Resources{"gpu": anyResources(t)},
				},
				Condition{Liveness: Stale, ReadAt: noon, Mode: Pausing, Enforce: true, Stopped: true, Blocked: true},
			})
		}
	}
	return plan
}

func TestEveryPlanReadsBackAsItWasCommitted(t *testing.T) {
	s := founded(t)
	var previous *Plan
	number := uint64(0)
	rapid.Check(t, func(t *rapid.T) {
		plan := anyPlan(t)
		number++
		plan.Header = PlanHeader{Epoch: s.State().Epoch, Number: number, At: noon, Used: Amounts{anyResources(t)}}
		must(s.Execute(plan.Commit(previous, time.Hour)))
		// A new leader goes on from what it reads.
		previous = must(s.Plan(0))
		if diff := cmp.Diff(plan, previous, alike); diff != "" {
			t.Fatalf("-committed +read:\n%s", diff)
		}
	})
}

// A field that the layouts lack would be lost without a word, since the rows above are made from the layouts.
func TestLayoutsHaveEveryField(t *testing.T) {
	count := func(c columns) int { return len(c.texts) + len(c.amounts) + len(c.numbers) + len(c.flags) }
	same(t, reflect.TypeFor[globalqueue.Cell]().NumField(), count(cellLayout.columns(&globalqueue.Cell{})))
	same(t, reflect.TypeFor[globalqueue.Target]().NumField(), count(targetLayout.columns(&globalqueue.Target{})))
	same(t, reflect.TypeFor[globalqueue.QueueShare]().NumField(), count(shareLayout.columns(&globalqueue.QueueShare{})))
	same(t, reflect.TypeFor[QueueMeans]().NumField(), count(meansLayout.columns(&QueueMeans{})))
	same(t, 5, reflect.TypeFor[globalqueue.SubCluster]().NumField())
	same(t, 2, reflect.TypeFor[globalqueue.Plan]().NumField())
}

func widePlan(s *Store, number uint64, targets int) *Plan {
	plan := &Plan{Header: PlanHeader{Epoch: s.State().Epoch, Number: number, At: noon.Add(time.Duration(number) * time.Second)}}
	for i := range int64(targets) {
		plan.Enforced.Targets = append(plan.Enforced.Targets,
			globalqueue.Target{SubCluster: "east", Queue: globalqueue.QueuePath(fmt.Sprintf("root.q%05d", i)), Ideal: gb(i * i)})
	}
	return plan
}

func TestOnlyTheDifferenceIsCommitted(t *testing.T) {
	s := founded(t)
	first, second := widePlan(s, 1, 10_000), widePlan(s, 2, 10_000)
	second.Enforced.Targets[5000].Ideal = gb(1)
	second.Enforced.Targets = slices.Delete(second.Enforced.Targets, 17, 18)
	whole := len(first.Commit(nil, time.Hour).Entries()[0])
	if difference := len(second.Commit(first, time.Hour).Entries()[0]); difference*100 > whole {
		t.Fatalf("two changes took %d bytes, and the whole plan %d", difference, whole)
	}
}

func TestPlanMustBeTheNextOfItsEpoch(t *testing.T) {
	s := founded(t)
	first := widePlan(s, 1, 1)
	execute(t, s, first.Commit(nil, time.Hour))
	refused(t, s, widePlan(s, 1, 2).Commit(nil, time.Hour), ErrConflict)
	refused(t, s, widePlan(s, 3, 2).Commit(first, time.Hour), ErrConflict)

	second := widePlan(s, 2, 2)
	execute(t, s, change(Recover, Scope{}))
	refused(t, s, second.Commit(first, time.Hour), ErrConflict)
	execute(t, s, widePlan(s, 2, 2).Commit(first, time.Hour))
}

func TestPlansAreKeptForTheirRetentionAndLittleLonger(t *testing.T) {
	s := founded(t)
	if _, err := s.Plan(0); !errors.Is(err, ErrNotFound) {
		t.Fatalf("before the first plan: got %v", err)
	}
	const count, retained = 200, 50
	var previous *Plan
	for number := uint64(1); number <= count; number++ {
		plan := widePlan(s, number, 100+int(number))
		execute(t, s, plan.Commit(previous, retained*time.Second))
		previous = plan
	}
	headers := must(s.Plans(all, count))
	if len(headers) <= retained || len(headers) > retained+2*maxChainLength {
		t.Fatalf("%d plans are kept", len(headers))
	}
	for _, header := range headers {
		same(t, 100+int(header.Number), len(must(s.Plan(header.Number)).Enforced.Targets))
	}
	for _, number := range []uint64{1, count + 1} {
		if _, err := s.Plan(number); !errors.Is(err, ErrNotFound) {
			t.Fatalf("plan %d: got %v", number, err)
		}
	}
}

func TestHistoryOfVeryLargePlansIsCutShort(t *testing.T) {
	s := founded(t)
	for number := uint64(1); number <= 10; number++ {
		command := widePlan(s, number, 1).Commit(nil, time.Hour)
		command.Plan.Chain.WholeBytes = maxPlanBytes / 3
		execute(t, s, command)
	}
	same(t, 4, len(must(s.Plans(all, 10))))
}
