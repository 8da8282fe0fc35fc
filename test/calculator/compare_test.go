package calculator

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	gq "fedq/globalqueue"
)

var trees = flag.Int("trees", 600, "how many random trees are compared with Hadoop's calculator")

const clusterSize = 1 << 20

// randomCluster draws one sub-cluster. A plain one has nothing that could meet a quirk of Hadoop's.
func randomCluster(seed uint64, plain bool) gq.Snapshot {
	random := rand.New(rand.NewPCG(seed, 0))
	sometimes := func(oneIn int) bool { return random.IntN(oneIn) == 0 }
	s := gq.Snapshot{Config: gq.Config{Settings: gq.DefaultSettings()}}
	s.Settings.BalanceSurplus, s.Settings.TotalPreemptionPerRound = sometimes(2), 1
	s.Settings.NaturalTerminationFactor, s.Settings.MaxIgnoredOverCapacity = []float64{1, 0.2}[random.IntN(2)], []float64{0, 0.1}[random.IntN(2)]
	if !plain && sometimes(4) {
		s.Settings.TotalPreemptionPerRound = 0.1
	}
	var cells []gq.Cell
	var grow func(parent gq.QueuePath, size float64, depth int)
	grow = func(parent gq.QueuePath, size float64, depth int) {
		weights, sum := make([]float64, 2+random.IntN(4)), 0.0
		for i := range weights {
			if plain || i == 0 || !sometimes(12) {
				weights[i] = 1 + 9*random.Float64()
			}
			sum += weights[i]
		}
		ranked := !plain && sometimes(3)
		for i, weight := range weights {
			percent := 100 * weight / sum
			q := gq.Queue{Path: gq.QueuePath(fmt.Sprint(parent, ".q", i)), Capacity: gq.Share(fmt.Sprint(percent))}
			if sometimes(4) {
				q.Maximum = gq.Share(fmt.Sprint(min(100, percent+1+30*random.Float64())))
			}
			if sometimes(10) {
				q.PreemptionDisabled = new(!sometimes(4))
			}
			if ranked {
				q.Priority = random.IntN(3)
			}
			if s.Queues = append(s.Queues, q); depth < 3 && weight > 0 && sometimes(2) {
				grow(q.Path, size*percent/100, depth+1)
				continue
			}
			draw := func() gq.Resources {
				return gq.Resources{Memory: int64(size * max(percent, 10) / 100 * max(0, 4*random.Float64()-1))}
			}
			cells = append(cells, gq.Cell{Queue: q.Path, Used: draw(), Pending: draw()})
		}
	}
	grow("root", clusterSize, 1)
	free := gq.Resources{Memory: clusterSize}
	for _, i := range random.Perm(len(cells)) {
		cells[i].Used = cells[i].Used.Min(free)
		if free = free.Sub(cells[i].Used); sometimes(6) {
			cells[i].Reserved.Memory = cells[i].Used.Memory / 4
		}
	}
	s.SubClusters = []gq.SubCluster{{ID: "only", Capacity: gq.Resources{Memory: clusterSize}, Cells: cells}}
	return s
}

// rounding bounds what Hadoop loses by retiring a queue once its offer is under half a unit, over three levels.
const rounding = 64

// quirkAbove names a known fault of Hadoop's that shows in its own result for some ancestor's children.
func quirkAbove(leaf *localQueue) string {
	for parent := leaf.parent; parent != nil; parent = parent.parent {
		given, hasZero := int64(0), false
		for _, q := range parent.children {
			given, hasZero = given+q.ideal, hasZero || q.guarantee == 0
			if q.guarantee == 0 && q.untouchable > 0 {
				return "protected usage with no guarantee is not set aside"
			}
			// The turn that takes a queue to its guarantee also takes it past, ahead of siblings whose turn it is.
			overtakes := func(sibling *localQueue) bool {
				return sibling.priority > q.priority || sibling.priority < q.priority && sibling.used < sibling.guarantee
			}
			if q.used < q.guarantee && q.ideal > q.guarantee+rounding && slices.ContainsFunc(parent.children, overtakes) {
				return "a queue overshoots its guarantee, out of the order of priority"
			}
		}
		if hasZero && given > parent.ideal+rounding {
			return "room is offered twice to queues with no guarantee"
		}
	}
	return ""
}

func TestStockRulesMatchHadoop(t *testing.T) {
	hadoop := startHadoop(t)
	outcomes, worst, preempting := map[string]int{}, int64(0), 0
	for seed := range uint64(*trees) {
		plain := seed%2 == 0
		s := randomCluster(seed, plain)
		plan, err := gq.Calculate(s, gq.Stock)
		must(t, err)
		tree := localTree(t, s.Config, s.SubClusters[0])
		hadoop.calculate(s.Settings, tree)
		find := func(path gq.QueuePath) *localQueue {
			return tree[slices.IndexFunc(tree, func(q *localQueue) bool { return q.path == path })]
		}
		excess := 0.0
		for _, target := range plan.Targets {
			q := find(target.Queue)
			excess += float64(max(q.used-min(q.ideal, target.Ideal.Memory), 0))
		}
		outcome, treeWorst := "agree", int64(0)
		for _, target := range plan.Targets {
			q := find(target.Queue)
			idealsDiffer, preemptsDiffer := distance(q.ideal, target.Ideal.Memory), distance(q.preempt, target.Preempt.Memory)
			switch quirk := quirkAbove(q); {
			case max(idealsDiffer, preemptsDiffer) <= rounding:
				treeWorst = max(treeWorst, idealsDiffer, preemptsDiffer)
			case quirk != "" && !plain:
				outcome = quirk
			case idealsDiffer <= rounding && excess > s.Settings.TotalPreemptionPerRound*clusterSize:
				outcome = "each set of siblings is scaled to the whole budget"
			default:
				t.Errorf("seed %d: %s has ideal %d and preempt %d; Hadoop has %d and %d",
					seed, q.path, target.Ideal.Memory, target.Preempt.Memory, q.ideal, q.preempt)
			}
		}
		if outcomes[outcome]++; outcome == "agree" {
			worst = max(worst, treeWorst)
			if slices.ContainsFunc(tree, func(q *localQueue) bool { return q.preempt > rounding }) {
				preempting++
			}
		}
	}
	for _, outcome := range slices.Sorted(maps.Keys(outcomes)) {
		t.Logf("%4d trees: %s", outcomes[outcome], outcome)
	}
	t.Logf("of those that agree, %d preempt, and the largest difference is %d MB of %d", preempting, worst, clusterSize)
	if preempting < *trees/4 {
		t.Errorf("only %d trees compare any preemption", preempting)
	}
}

func distance(a, b int64) int64 { return max(a-b, b-a) }
