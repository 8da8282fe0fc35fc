package globalqueue

import (
	"math"
	"slices"
)

// roundIdeals makes whole numbers of amounts, which are by entry and then resource. A core is a large unit, and
// rounding thousands of cells down would idle a good part of a cluster, so what it frees goes to the leaves that
// it leaves at the lowest level.
func (l *ledger[V]) roundIdeals(amounts []float64) {
	resources := len(l.counted)
	headroom, protected := l.headroom()
	take := func(q int32, amount V) {
		for ; headroom != nil && q != root; q = l.tree.parent[q] {
			headroom[q] = minus(headroom[q], amount)
		}
	}
	// By site and resource. Each of the short holds a level, whose bits sort as it does, and an entry.
	type remainder struct {
		given     int64
		fractions float64
		short     []uint64
	}
	remainders := make([]remainder, len(l.sites)*resources)
	for f := range l.leaves {
		leaf := &l.leaves[f]
		var total V
		for i := int(leaf.first); i < int(leaf.end); i++ {
			e := &l.entries[i]
			for r := range resources {
				e.ideal[r] = min(max(whole(amounts[i*resources+r]), e.floor[r]), e.demand[r])
				total[r] += e.ideal[r]
				remainders[int(e.site)*resources+r].given += e.ideal[r]
			}
		}
		take(leaf.queue, total)
		level := uint64(math.Float32bits(float32(l.level(total, leaf.queue)))) << 32
		for i := int(leaf.first); i < int(leaf.end); i++ {
			e := &l.entries[i]
			for r := range resources {
				if fraction := amounts[i*resources+r] - float64(e.ideal[r]); fraction > 1e-6 && e.ideal[r] < e.demand[r] {
					rest := &remainders[int(e.site)*resources+r]
					rest.short, rest.fractions = append(rest.short, level|uint64(i)), rest.fractions+fraction
				}
			}
		}
	}
	for at, rest := range remainders {
		s, r := int32(at/resources), at%resources
		room := l.sites[s].room[r] - rest.given
		l.trim(s, r, -room)
		slices.Sort(rest.short)
		var one V
		one[r], room = 1, min(room, int64(rest.fractions+1e-3))
		for k := 0; k < len(rest.short) && room > 0; k++ {
			e, level := &l.entries[uint32(rest.short[k])], math.Float32frombits(uint32(rest.short[k]>>32))
			// Guarantees hold even where others' protected usage fills an ancestor's maximum.
			blocked := false
			for q := e.queue; headroom != nil && q != root && !blocked; q = l.tree.parent[q] {
				blocked = headroom[q][r] <= 0 && (level >= 1 || q == e.queue || headroom[q][r]+protected[q][r] <= 0)
			}
			if !blocked {
				e.ideal[r]++
				room--
				take(e.queue, one)
			}
		}
	}
}

// headroom returns each queue's maximum and protected usage, or nil if no maximum can be reached.
func (l *ledger[V]) headroom() (maximum, protected []V) {
	if !l.anyCapped() {
		return nil, nil
	}
	maximum, protected = make([]V, l.tree.size()), make([]V, l.tree.size())
	for i := range l.entries {
		e := &l.entries[i]
		protected[e.queue] = plus(protected[e.queue], e.floor)
	}
	for q := l.tree.size() - 1; q > root; q-- {
		if maximum[q] = l.amounts(l.maximum, q); l.tree.parent[q] != none {
			protected[l.tree.parent[q]] = plus(protected[l.tree.parent[q]], protected[q])
		}
	}
	return maximum, protected
}

// trim takes back what floating-point error has put into a site beyond its room.
func (l *ledger[V]) trim(site int32, r int, overflow int64) {
	for _, i := range l.bySite.Of(site) {
		if overflow <= 0 {
			return
		}
		e := &l.entries[i]
		cut := min(overflow, e.ideal[r]-e.floor[r])
		e.ideal[r], overflow = e.ideal[r]-cut, overflow-cut
	}
}

// noGuarantee is the level of a queue with no guarantee that holds a whole partition. It ranks such queues last.
const noGuarantee = 1e30

// level is the largest ratio of an amount to a queue's guarantee.
func (l *ledger[V]) level(amount V, q int32) (level float64) {
	for r := range l.counted {
		if guarantee := l.guarantee[r][q]; guarantee > 0 {
			level = max(level, float64(amount[r])/guarantee)
		} else if l.unguaranteed>>r&1 == 0 {
			level = max(level, noGuarantee*float64(amount[r])/max(l.size[r], 1))
		}
	}
	return level
}
