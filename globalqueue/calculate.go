package globalqueue

import (
	"cmp"
	"fmt"
	"slices"

	"fedq/globalqueue/internal/fill"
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
	in, err := readSnapshot(s)
	if err != nil {
		return nil, err
	}
	plan := &Plan{Queues: make([]QueueShare, len(in.partitions)*len(in.tree.paths)), Targets: make([]Target, in.cellCount)}
	queues, targets := plan.Queues, plan.Targets
	previous := sortedTargets(s.Previous)
	for i := range in.partitions {
		p, err := in.partition(i)
		if err != nil {
			return nil, err
		}
		p.targets, p.previous = targets[:len(p.cells)], previous
		p.listShares(queues[:p.tree.size()])
		queues, targets = queues[p.tree.size():], targets[len(p.cells):]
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

// partition is one node label of a snapshot, with the queues' shares of it worked out.
type partition struct {
	*input
	name    Partition
	cells   []cellRef
	counted []string // the resources that the calculator counts
	// By resource: the federation's size, and each queue's guarantee and maximum.
	size               []float64
	guarantee, maximum [][]float64
	targets, previous  []Target
}

func (in *input) partition(i int) (*partition, error) {
	p := &partition{input: in, name: in.partitions[i], cells: in.cellsIn[i], counted: in.resources[:1]}
	if in.settings.Calculator == DominantCalculator {
		p.counted = in.resources
	}
	shares, err := in.tree.sharesOf(p.name)
	if err != nil {
		return nil, err
	}
	for _, resource := range in.resources {
		size := 0.0
		for _, subCluster := range in.subClusters {
			if !subCluster.Draining {
				size += float64(subCluster.size(p.name).Get(resource))
			}
		}
		guarantee, maximum := in.tree.divide(shares, resource, size)
		p.size, p.guarantee, p.maximum = append(p.size, size), append(p.guarantee, guarantee), append(p.maximum, maximum)
	}
	return p, nil
}

func (p *partition) listShares(rows []QueueShare) {
	for q := range p.tree.size() {
		row := &rows[q]
		row.Path, row.Partition, row.Unlisted = p.tree.paths[q], p.name, p.tree.source[q] == nil
		row.Leaf, row.Capped = row.Unlisted || p.tree.leaf[q], p.capped(q)
		row.Guaranteed, row.Maximum = p.wholeAmounts(p.guarantee, q), p.wholeAmounts(p.maximum, q)
	}
	for _, c := range p.cells {
		if !p.tree.leaf[c.queue] {
			rows[c.queue].Unlisted = true
		}
	}
}

func (p *partition) wholeAmounts(table [][]float64, q int32) Resources {
	if len(table) == 2 {
		return Resources{Memory: whole(table[0][q]), VCores: whole(table[1][q])}
	}
	return gather(p.resources, func(r int) int64 { return whole(table[r][q]) })
}

func (p *partition) capped(q int32) bool {
	for r := range p.counted {
		if p.maximum[r][q] < p.size[r] {
			return true
		}
	}
	return false
}

func (p *partition) spanner() *fill.Spanner { return fill.NewSpanner(p.tree.parent, p.tree.priority) }

// holding is a cell's figures in the resources that count.
type holding[V vector] struct {
	// floor is the usage that cannot be preempted, and running leaves out reservations.
	floor, running, used, demand V
}

// readCell names a cell's target and returns its figures. A cell that takes no part in the division, because it
// is unlisted or its sub-cluster drains, has its floor as its demand.
func readCell[V vector](p *partition, i int) (h holding[V], takesPart bool) {
	c, subCluster := p.cells[i], p.subClusters[p.cells[i].site]
	t := &p.targets[i]
	t.SubCluster, t.Queue, t.Partition = subCluster.ID, p.tree.paths[c.queue], p.name
	reserved := toVector[V](&c.Reserved, p.counted)
	h.used, h.floor = toVector[V](&c.Used, p.counted), toVector[V](&c.Protected, p.counted)
	h.running, h.demand = minus(h.used, reserved), plus(h.used, beyond(toVector[V](&c.Pending, p.counted), reserved))
	if p.tree.disabled[c.queue] || !p.tree.leaf[c.queue] {
		h.floor = h.used
	}
	if p.tree.leaf[c.queue] && !subCluster.Draining {
		return h, true
	}
	h.demand, t.Ideal = h.floor, fromVector(h.floor, p.counted)
	if h.used != h.floor {
		t.Preempt, t.Reason = fromVector(minus(h.used, h.floor), p.counted), ForDrain
	}
	return h, false
}

func capacityOf[V vector](p *partition, site int32) V {
	size := p.subClusters[site].size(p.name)
	return toVector[V](&size, p.counted)
}
