package globalqueue

import "fedq/globalqueue/internal/fill"

// partition is one node label of a snapshot, with the queues' shares of it worked out.
type partition struct {
	*input
	name    Partition
	cells   [][]cellRef // by site
	counted []string    // the resources that the calculator counts
	// By resource: the federation's size, and each queue's guarantee and maximum.
	size               []float64
	guarantee, maximum [][]float64
	targets            [][]Target // by site and rank
	previous           []Target
}

func (in *input) partition(i int) (*partition, error) {
	p := &partition{input: in, name: in.partitions[i], cells: in.cellsIn(i), counted: in.resources[:1]}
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
		guarantee, maximum := in.tree.divide(in.space, shares, resource, size)
		p.size, p.guarantee, p.maximum = append(p.size, size), append(p.guarantee, guarantee), append(p.maximum, maximum)
	}
	return p, nil
}

func (p *partition) listShares(rows []QueueShare) {
	for q := range p.tree.size() {
		row := &rows[q]
		row.Path, row.Partition, row.Unlisted = p.tree.paths[q], p.name, p.tree.source[q] == nil
		row.Leaf, row.Capped = row.Unlisted || p.tree.leaf[q], p.capped(q)
		p.setWhole(&row.Guaranteed, p.guarantee, q)
		p.setWhole(&row.Maximum, p.maximum, q)
	}
	for _, cells := range p.cells {
		for _, c := range cells {
			if !p.tree.leaf[c.queue] {
				rows[c.queue].Unlisted = true
			}
		}
	}
}

func (p *partition) setWhole(amounts *Resources, table [][]float64, q int32) {
	if len(table) == 2 {
		amounts.Memory, amounts.VCores = whole(table[0][q]), whole(table[1][q])
		return
	}
	*amounts = gather(p.resources, func(r int) int64 { return whole(table[r][q]) })
}

func (p *partition) capped(q int32) bool {
	for r := range p.counted {
		if p.maximum[r][q] < p.size[r] {
			return true
		}
	}
	return false
}

func (p *partition) spanner() *fill.Spanner {
	return fill.NewSpanner(p.space, p.tree.parent, p.tree.priority)
}

// holding is a cell's figures in the resources that count.
type holding[V vector] struct {
	// floor is the usage that cannot be preempted, and running leaves out reservations.
	floor, running, used, demand V
}

func (h *holding[V]) read(p *partition, c cellRef) {
	h.set(0, c.Used.Memory, c.Pending.Memory, c.Reserved.Memory, c.Protected.Memory)
	if len(h.used) > 1 {
		h.set(1, c.Used.VCores, c.Pending.VCores, c.Reserved.VCores, c.Protected.VCores)
	}
	for r := 2; r < len(p.counted); r++ {
		name := p.counted[r]
		h.set(r, c.Used.Get(name), c.Pending.Get(name), c.Reserved.Get(name), c.Protected.Get(name))
	}
	if p.tree.disabled[c.queue] || !p.tree.leaf[c.queue] {
		h.floor = h.used
	}
}

func (h *holding[V]) set(r int, used, pending, reserved, protected int64) {
	h.floor[r], h.running[r], h.used[r], h.demand[r] = protected, used-reserved, used, used+max(pending-reserved, 0)
}

// takesPart reports whether a cell has a part in the division. An unlisted one has none, nor has any in a drain.
func (p *partition) takesPart(site, queue int32) bool {
	return p.tree.leaf[queue] && !p.subClusters[site].Draining
}

// setAside writes the target of a cell that takes no part: it keeps its floor.
func setAside[V vector](p *partition, site int32, c cellRef) (h holding[V]) {
	h.read(p, c)
	t := p.nameTarget(site, c.rank, c.queue)
	if setVector(&t.Ideal, h.floor, p.counted); h.used != h.floor {
		setVector(&t.Preempt, minus(h.used, h.floor), p.counted)
		t.Reason = ForDrain
	}
	return h
}

func (p *partition) nameTarget(site, rank, queue int32) *Target {
	t := &p.targets[site][rank]
	t.SubCluster, t.Queue, t.Partition = p.subClusters[site].ID, p.tree.paths[queue], p.name
	return t
}

func capacityOf[V vector](p *partition, site int32) V {
	size := p.subClusters[site].size(p.name)
	return toVector[V](&size, p.counted)
}
