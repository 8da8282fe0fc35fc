package globalqueue

import (
	"cmp"
	"fmt"
	"slices"

	"fedq/globalqueue/internal/scratch"
)

// Rules selects one of the calculator's two sets of rules.
type Rules string

// The sets of rules.
const (
	// Federated plans all sub-clusters as one.
	Federated Rules = "federated"
	// Stock plans each sub-cluster alone with the same percentages, as Hadoop's own preemption would.
	Stock Rules = "stock"
)

// Calculate returns the plan for a snapshot, with a target for each cell. Targets hold only the resources that
// the calculator counts. A cell whose queue the tree lacks, or has as a parent, keeps what it uses.
func Calculate(s Snapshot, rules Rules) (*Plan, error) {
	if rules != Federated && rules != Stock {
		return nil, fmt.Errorf("rules %q: use federated or stock", clip(rules))
	}
	space := scratch.Borrow()
	defer space.Return()
	in, err := readSnapshot(space, s)
	if err != nil {
		return nil, err
	}
	plan := &Plan{Targets: make([]Target, in.cellCount)}
	targets, previous, queues := plan.Targets, sortedTargets(s.Previous), len(in.tree.paths)
	for i := range in.partitions {
		p, err := in.partition(i)
		if err != nil {
			return nil, err
		}
		p.previous = previous
		p.targets, targets = cutTargets(targets, p.cells)
		switch resources := len(p.counted); {
		case resources == 1:
			planPartition[[1]int64](p, rules)
		case resources == 2:
			planPartition[[2]int64](p, rules)
		case resources <= 4:
			planPartition[[4]int64](p, rules)
		case resources <= 8:
			planPartition[[8]int64](p, rules)
		default:
			planPartition[[MaxResources]int64](p, rules)
		}
		// Made no earlier than they are filled, these are still in the processor's cache.
		if i == 0 {
			plan.Queues = make([]QueueShare, len(in.partitions)*queues)
		}
		p.listShares(plan.Queues[i*queues:][:queues])
		// A space would hold the arrays of all partitions at once, so only the default one uses it.
		in.space = nil
	}
	return plan, nil
}

func planPartition[V vector](p *partition, rules Rules) {
	if rules == Stock {
		planStock[V](p)
		return
	}
	l := newLedger[V](p)
	l.findIdeals()
	l.findClaims()
	l.findVictims()
	l.writeTargets()
}

func compareTargets(a, b *Target) int {
	if a.Partition == b.Partition && a.SubCluster == b.SubCluster {
		return cmp.Compare(a.Queue, b.Queue)
	}
	return cmp.Or(cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.SubCluster, b.SubCluster))
}

// sortedTargets returns a plan's targets in order, which one that was read from a file need not be in.
func sortedTargets(plan *Plan) []Target {
	if plan == nil {
		return nil
	}
	for i := 1; i < len(plan.Targets); i++ {
		if compareTargets(&plan.Targets[i-1], &plan.Targets[i]) > 0 {
			return slices.SortedStableFunc(slices.Values(plan.Targets), func(a, b Target) int { return compareTargets(&a, &b) })
		}
	}
	return plan.Targets
}
