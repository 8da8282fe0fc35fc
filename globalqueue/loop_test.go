package globalqueue_test

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	gq "fedq/globalqueue"
)

var loopRuns = flag.Int("loop-runs", 100, "how many random federations TestTheLoopSettles runs")

// randomLoop draws full sub-clusters and a flat tree whose leaves each ask for one size of container, for ever.
func randomLoop(seed uint64) gq.Snapshot {
	random := rand.New(rand.NewPCG(seed, 0))
	s := gq.Snapshot{Config: gq.Config{Settings: gq.DefaultSettings()}}
	s.Settings.BalanceSurplus = seed%2 == 0
	for i := range 2 + random.IntN(4) {
		s.SubClusters = append(s.SubClusters, gq.SubCluster{ID: gq.SubClusterID(fmt.Sprint("s", i)), Capacity: gq.Resources{Memory: 1024 * (32 + random.Int64N(96))}})
	}
	for i := range 3 + random.IntN(8) {
		queue := gq.Queue{Path: path(fmt.Sprint("q", i)), Capacity: gq.Share(fmt.Sprint(1+random.IntN(10), "w"))}
		s.Queues = append(s.Queues, queue)
		size := gq.Resources{Memory: 1024 << random.IntN(4)}
		homes := random.Perm(len(s.SubClusters))
		for _, home := range homes[:min(len(homes), 1+random.IntN(3))] {
			cell := gq.Cell{Queue: queue.Path, Pending: size.Times(1 + random.Int64N(64<<10/size.Memory)), Next: size, Largest: size}
			s.SubClusters[home].Cells = append(s.SubClusters[home].Cells, cell)
		}
	}
	for i := range s.SubClusters {
		cells := s.SubClusters[i].Cells
		random.Shuffle(len(cells), func(a, b int) { cells[a], cells[b] = cells[b], cells[a] })
		serve(&s.SubClusters[i], func(*gq.Cell) float64 { return 0 })
	}
	return s
}

func idleIn(subCluster *gq.SubCluster) gq.Resources {
	idle := subCluster.Capacity
	for _, c := range subCluster.Cells {
		idle = idle.Sub(c.Used)
	}
	return idle
}

func start(c *gq.Cell) { c.Used, c.Pending = c.Used.Add(c.Next), c.Pending.Sub(c.Next) }

// serve starts containers while any fits, the lowest rank first.
func serve(subCluster *gq.SubCluster, rank func(*gq.Cell) float64) {
	for {
		var first *gq.Cell
		for i := range subCluster.Cells {
			c := &subCluster.Cells[i]
			if !c.Pending.IsZero() && c.Next.Fits(idleIn(subCluster)) && (first == nil || rank(c) < rank(first)) {
				first = c
			}
		}
		if first == nil {
			return
		}
		start(first)
	}
}

// follow does what an agent and its ResourceManager do with targets, and returns the number of kills.
func follow(subCluster *gq.SubCluster, targets map[cellKey]gq.Target) (kills int) {
	target := func(c *gq.Cell) gq.Target { return targets[cellKey{subCluster.ID, c.Queue, ""}] }
	keep := make([]int64, len(subCluster.Cells))
	for i := range subCluster.Cells {
		keep[i] = subCluster.Cells[i].Used.Sub(target(&subCluster.Cells[i]).Preempt).Memory
	}
	for i := range subCluster.Cells {
		gainer := &subCluster.Cells[i]
		for claim := target(gainer).GuaranteeClaim.Max(target(gainer).SurplusClaim); gainer.Used.Add(gainer.Next).Fits(claim); {
			trial, killed := *subCluster, 0
			trial.Cells = slices.Clone(trial.Cells)
			for k := range trial.Cells {
				for victim := &trial.Cells[k]; target(victim).Reason != "" && victim.Used.Memory > keep[k] && !gainer.Next.Fits(idleIn(&trial)); killed++ {
					victim.Used, victim.Pending = victim.Used.Sub(victim.Largest), victim.Pending.Add(victim.Largest)
				}
			}
			if !gainer.Next.Fits(idleIn(&trial)) {
				break
			}
			copy(subCluster.Cells, trial.Cells)
			start(gainer)
			kills += killed
		}
	}
	serve(subCluster, func(c *gq.Cell) float64 {
		return float64(c.Used.Add(c.Next).Memory) / math.Max(float64(target(c).Ideal.Memory), 1e-9)
	})
	return kills
}

// leftShort reports whether some queue lacks a whole container of what it is entitled to as a fluid.
func leftShort(t *testing.T, s gq.Snapshot) bool {
	used, size := map[gq.QueuePath]gq.Resources{}, map[gq.QueuePath]gq.Resources{}
	plan := calculate(t, changeCells(s, func(_ gq.SubClusterID, c *gq.Cell) {
		used[c.Queue], size[c.Queue] = used[c.Queue].Add(c.Used), c.Next
		c.Next, c.Largest = gq.Resources{}, gq.Resources{}
	}))
	shares := sharesByPath(plan)
	for queue, total := range totalsByQueue(plan) {
		if used[queue].Add(size[queue]).Fits(total.Min(shares[queue].Guaranteed)) {
			return true
		}
	}
	return false
}

func TestTheLoopSettles(t *testing.T) {
	const rounds, quiet = 40, 20
	short, allKills := 0, 0
	for seed := range uint64(*loopRuns) {
		s := randomLoop(seed)
		for round := range rounds {
			s.Previous = calculate(t, s)
			targets, kills := targetsByCell(s.Previous), 0
			for i := range s.SubClusters {
				kills += follow(&s.SubClusters[i], targets)
			}
			if allKills += kills; kills > 0 && round >= rounds-quiet {
				t.Errorf("seed %d still kills in round %d", seed, round)
				break
			}
		}
		if leftShort(t, s) {
			short++
		}
	}
	t.Logf("%d kills; %d of %d runs left a queue a container or more short", allKills, short, *loopRuns)
	if allKills == 0 || short > *loopRuns/8 {
		t.Errorf("%d kills, and %d of %d runs left a queue short", allKills, short, *loopRuns)
	}
}
