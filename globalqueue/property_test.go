package globalqueue_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	gq "fedq/globalqueue"
)

const maxPriority = 2

// drawTree returns a tree of weights, and its leaves.
func drawTree(t *rapid.T, parent gq.QueuePath, depth int) (queues []gq.Queue, leaves []gq.QueuePath) {
	for i := range rapid.IntRange(1, 3).Draw(t, "children") {
		q := gq.Queue{
			Path:     gq.QueuePath(fmt.Sprintf("%s.q%d", parent, i)),
			Capacity: gq.Share(fmt.Sprintf("%dw", rapid.SampledFrom([]int{1, 1, 2, 3, 7, 0}).Draw(t, "weight"))),
			Maximum:  rapid.SampledFrom([]gq.Share{"", "", "", "", "70%", "40%"}).Draw(t, "maximum"),
			Priority: rapid.SampledFrom([]int{0, 0, 0, 1, maxPriority}).Draw(t, "priority"),
		}
		if queues = append(queues, q); depth == 1 || !rapid.Bool().Draw(t, "parent") {
			leaves = append(leaves, q.Path)
			continue
		}
		below, moreLeaves := drawTree(t, q.Path, depth-1)
		queues, leaves = append(queues, below...), append(leaves, moreLeaves...)
	}
	return queues, leaves
}

// drawSnapshot draws a federation whose usage fits, in units that are drawn for each leaf.
func drawSnapshot(t *rapid.T, scale int64, units ...gq.Resources) gq.Snapshot {
	queues, leaves := drawTree(t, "root", 3)
	s := gq.Snapshot{Config: gq.Config{Settings: gq.DefaultSettings(), Queues: queues}}
	s.Settings.BalanceSurplus = rapid.Bool().Draw(t, "balance")
	unitOf := map[gq.QueuePath]gq.Resources{}
	for _, leaf := range leaves {
		unitOf[leaf] = rapid.SampledFrom(units).Draw(t, "unit").Times(scale)
	}
	for i := range rapid.IntRange(1, 4).Draw(t, "sub-clusters") {
		subCluster := gq.SubCluster{ID: gq.SubClusterID(fmt.Sprint("s", i))}
		subCluster.Capacity = units[0].Times(scale * 10 * rapid.Int64Range(0, 10).Draw(t, "capacity"))
		free := subCluster.Capacity
		for _, leaf := range rapid.Permutation(leaves).Draw(t, "order") {
			if rapid.IntRange(0, 2).Draw(t, "present") == 0 {
				continue
			}
			unit, used := unitOf[leaf], rapid.Int64Range(0, 60).Draw(t, "used")
			for !unit.Times(used).Fits(free) {
				used--
			}
			part := func(name string) gq.Resources {
				return unit.Times(used / rapid.SampledFrom([]int64{99, 99, 99, 3, 1}).Draw(t, name))
			}
			free = free.Sub(unit.Times(used))
			subCluster.Cells = append(subCluster.Cells, gq.Cell{
				Queue: leaf, Used: unit.Times(used), Protected: part("protected"), Reserved: part("reserved"),
				Pending: unit.Times(10 * rapid.Int64Range(0, 10).Draw(t, "pending")),
			})
		}
		s.SubClusters = append(s.SubClusters, subCluster)
	}
	return s
}

var (
	megabyte    = gq.Resources{Memory: 1}
	mixedShapes = []gq.Resources{amount("4096/2"), amount("1024/1"), amount("8192/1"), amount("2048/3")}
)

func changeCells(s gq.Snapshot, change func(gq.SubClusterID, *gq.Cell)) gq.Snapshot {
	s.SubClusters = slices.Clone(s.SubClusters)
	for i := range s.SubClusters {
		subCluster := &s.SubClusters[i]
		subCluster.Cells = slices.Clone(subCluster.Cells)
		for k := range subCluster.Cells {
			change(subCluster.ID, &subCluster.Cells[k])
		}
	}
	return s
}

// drawPrevious gives a snapshot the plan of another with the same cells.
func drawPrevious(t *rapid.T, s gq.Snapshot) gq.Snapshot {
	if rapid.Bool().Draw(t, "previous") {
		s.Previous = calculate(t, changeCells(s, func(_ gq.SubClusterID, c *gq.Cell) {
			if rapid.Bool().Draw(t, "was idle") {
				*c = gq.Cell{Queue: c.Queue, Partition: c.Partition, Pending: c.Used, Next: c.Next}
			}
		}))
	}
	return s
}

func TestTotalsMatchTheNaiveTwin(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawSnapshot(t, rapid.SampledFrom([]int64{1, 100}).Draw(t, "scale"), megabyte)
		got := totalsByQueue(calculate(t, s))
		for queue, want := range newNaive(s).totals() {
			if total := float64(got[queue].Memory); total > want+0.01 || total < want-1 {
				t.Fatalf("%s has the total %v, want %v rounded down", queue, total, want)
			}
		}
	})
}

func TestPlacementTakesLeastAndThenStaysNearest(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawPrevious(t, drawSnapshot(t, 100, megabyte))
		if plan := calculate(t, s); canImprove(s, plan) {
			t.Fatalf("a better placement exists than %q", describe(plan))
		}
	})
}

func TestOneSubClusterIsTheBalancedStockResult(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := changeCells(drawSnapshot(t, 100, megabyte), func(_ gq.SubClusterID, c *gq.Cell) { c.Protected = gq.Resources{} })
		s.SubClusters, s.Settings.BalanceSurplus = s.SubClusters[:1], true
		// The stock rules let a parent take in more than its children's maxima allow, and waste it.
		for i := range s.Queues {
			s.Queues[i].Maximum = ""
		}
		stock, err := gq.Calculate(s, gq.Stock)
		if err != nil {
			t.Fatal(err)
		}
		want := totalsByQueue(stock)
		for queue, got := range totalsByQueue(calculate(t, s)) {
			if math.Abs(float64(got.Memory-want[queue].Memory)) > 1 {
				t.Fatalf("%s has %v, and %v under the stock rules", queue, got, want[queue])
			}
		}
	})
}

func TestOneShapeHasTheTotalsOfTheMemoryCalculator(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawSnapshot(t, 1, amount("2048/1"))
		want := totalsByQueue(calculate(t, s))
		for queue, got := range totalsByQueue(calculate(t, with(s, dominant))) {
			if got.Memory != want[queue].Memory {
				t.Fatalf("%s has %v, and %v under the memory calculator", queue, got, want[queue])
			}
		}
	})
}

// drawAnything draws from everything that a report can hold, however unlikely together.
func drawAnything(t *rapid.T) gq.Snapshot {
	units := [][]gq.Resources{{megabyte}, mixedShapes, {amount("8/4/1"), amount("4/1"), amount("1/0/1"), amount("0/1")}}
	scale := rapid.SampledFrom([]int64{1, 7, 1_000_000}).Draw(t, "scale")
	s := drawSnapshot(t, scale, rapid.SampledFrom(units).Draw(t, "units")...)
	rarely := func(name string) bool { return rapid.IntRange(0, 7).Draw(t, name) == 7 }
	if rapid.Bool().Draw(t, "dominant") {
		dominant(&s)
	}
	s.Settings.NaturalTerminationFactor = rapid.SampledFrom([]float64{1, 1, 0.2, 0}).Draw(t, "damping")
	sized := rapid.Bool().Draw(t, "sized")
	s = changeCells(s, func(_ gq.SubClusterID, c *gq.Cell) {
		if sized {
			c.Next = rapid.SampledFrom(slices.Concat(units...)).Draw(t, "next").Times(scale).Min(c.Pending)
			c.Largest = rapid.SampledFrom(slices.Concat(units...)).Draw(t, "largest").Times(scale).Min(c.Used)
		}
		if rarely("unlisted") {
			c.Queue += "-stray"
		} else if rarely("labelled") {
			c.Partition = "gpu"
		}
	})
	for i := range s.SubClusters {
		subCluster := &s.SubClusters[i]
		subCluster.Draining, subCluster.Partitions = rarely("draining"), map[gq.Partition]gq.Resources{"gpu": subCluster.Capacity}
		if rarely("lost nodes") {
			subCluster.Capacity = subCluster.Capacity.Min(amount("30/5/1").Times(scale))
		}
	}
	for i := range s.Queues {
		if q := &s.Queues[i]; rarely("amounts") {
			q.Capacity = rapid.SampledFrom([]gq.Share{"[memory=50]", "[memory=1w,vcores=9]", "[yarn.io/gpu=3]"}).Draw(t, "capacity")
		} else if rarely("capped in cores") {
			q.Maximum = "[vcores=20,yarn.io/gpu=3]"
		} else if rarely("disabled") {
			q.PreemptionDisabled = new(true)
		}
	}
	return drawPrevious(t, s)
}

func TestAnyPlanIsSafeExplainedAndTheSameInAnyOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawAnything(t)
		shuffled := changeCells(s, func(gq.SubClusterID, *gq.Cell) {})
		shuffled.Queues = rapid.Permutation(s.Queues).Draw(t, "queues")
		shuffled.SubClusters = rapid.Permutation(shuffled.SubClusters).Draw(t, "sub-clusters")
		for i := range shuffled.SubClusters {
			shuffled.SubClusters[i].Cells = rapid.Permutation(shuffled.SubClusters[i].Cells).Draw(t, "cells")
		}
		if s.Previous != nil {
			shuffled.Previous = &gq.Plan{Targets: rapid.Permutation(s.Previous.Targets).Draw(t, "previous")}
		}
		for _, rules := range []gq.Rules{gq.Federated, gq.Stock} {
			want, err := gq.Calculate(s, rules)
			if err != nil {
				t.Fatal(err)
			}
			if got, _ := gq.Calculate(shuffled, rules); !slices.Equal(got.Targets, want.Targets) || !slices.Equal(got.Queues, want.Queues) {
				t.Fatalf("the order changed the %s plan:\n%s", rules, cmp.Diff(want, got))
			}
		}
		plan := calculate(t, s)
		if len(plan.Targets) == 0 {
			return
		}
		explanation, err := gq.Explain(s, plan, rapid.SampledFrom(plan.Targets).Draw(t, "cell").Queue)
		if err != nil {
			t.Fatal(err)
		}
		for _, standing := range explanation.Standings {
			for _, cell := range standing.Cells {
				if len(cell.Notes) == 0 || (cell.Reason == gq.ForGuarantee || cell.Reason == gq.ForSurplus) && cell.Gainers == nil {
					t.Fatalf("not explained: %+v", cell)
				}
			}
		}
	})
}

// fedBack returns the snapshot in which every cell holds its ideal, and has the same demand as before.
func fedBack(s gq.Snapshot, plan *gq.Plan) gq.Snapshot {
	targets := targetsByCell(plan)
	return changeCells(s, func(id gq.SubClusterID, c *gq.Cell) {
		demand := c.Used.Add(c.Pending.Sub(c.Reserved))
		c.Used, c.Reserved = targets[cellKey{id, c.Queue, c.Partition}].Ideal, gq.Resources{}
		c.Pending = demand.Sub(c.Used)
	})
}

func TestIdealsFedBackNeedNoPreemption(t *testing.T) {
	for name, draw := range map[string]func(*rapid.T) gq.Snapshot{
		"memory":   func(t *rapid.T) gq.Snapshot { return drawSnapshot(t, 1, megabyte) },
		"dominant": func(t *rapid.T) gq.Snapshot { return with(drawSnapshot(t, 1000, mixedShapes...), dominant) },
	} {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			s := with(draw(t), balanced)
			plan := calculate(t, s)
			if again := calculate(t, fedBack(s, plan)); slices.ContainsFunc(again.Targets, func(t gq.Target) bool { return t.Reason != "" }) {
				t.Fatalf("(-first +second):\n%s", cmp.Diff(describe(plan), describe(again)))
			}
		}))
	}
}

func TestASmallChangeInDemandChangesThePlanLittle(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const change = 100
		s := drawSnapshot(t, 100*change, megabyte)
		before := calculate(t, s)
		if len(before.Targets) == 0 {
			return
		}
		changed := rapid.SampledFrom(before.Targets).Draw(t, "cell")
		s = changeCells(s, func(id gq.SubClusterID, c *gq.Cell) {
			if id == changed.SubCluster && c.Queue == changed.Queue {
				c.Pending.Memory += change
			}
		})
		s.Previous = before
		for i, target := range calculate(t, s).Targets {
			if moved := math.Abs(float64(target.Ideal.Memory - before.Targets[i].Ideal.Memory)); moved > 3*change {
				t.Fatalf("%s in %s moved by %v", target.Queue, target.SubCluster, moved)
			}
		}
	})
}

func TestMixedShapesAreFair(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := with(drawSnapshot(t, 1000, mixedShapes...), dominant)
		for i := range s.Queues {
			s.Queues[i].Maximum = ""
		}
		plan := calculate(t, s)
		targets, shares, totals := targetsByCell(plan), sharesByPath(plan), totalsByQueue(plan)
		level := func(q gq.QueuePath) float64 {
			total, guaranteed := totals[q], shares[q].Guaranteed
			return max((float64(total.Memory)+1e-3)/float64(guaranteed.Memory), float64(total.VCores)/max(float64(guaranteed.VCores), 1e-9))
		}
		const notable = 20 // cores
		for _, subCluster := range s.SubClusters {
			idle, lowestWaiter, highestHolder := subCluster.Capacity, math.Inf(1), 0.0
			waiting := false
			for _, c := range subCluster.Cells {
				ideal := targets[cellKey{subCluster.ID, c.Queue, ""}].Ideal
				if idle = idle.Sub(ideal); c.Used.Add(c.Pending.Sub(c.Reserved)).Sub(ideal).VCores > notable {
					waiting, lowestWaiter = true, min(lowestWaiter, level(c.Queue))
				}
				if ideal.Sub(c.Protected).VCores > notable+shares[c.Queue].Guaranteed.VCores/100 {
					highestHolder = max(highestHolder, level(c.Queue))
				}
			}
			if waiting && amount("8192/4").Fits(idle) {
				t.Fatalf("%s has %v idle while a queue waits: %q", subCluster.ID, idle, describe(plan))
			}
			if lowestWaiter < 0.98 && highestHolder > lowestWaiter+0.02 {
				t.Fatalf("in %s a queue waits at level %.3f and one holds at %.3f: %q", subCluster.ID, lowestWaiter, highestHolder, describe(plan))
			}
		}
	})
}
