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
	headroom := make([]V, l.tree.size())
	for q := range headroom {
		headroom[q] = l.amounts(l.maximum, int32(q))
	}
	take := func(q int32, amount V) {
		for ; q != root; q = l.tree.parent[q] {
			headroom[q] = minus(headroom[q], amount)
		}
	}
	levels := make([]float32, len(l.leaves))
	for f := range l.leaves {
		var total V
		for i := l.leaves[f].first; i < l.leaves[f].end; i++ {
			e := &l.entries[i]
			for r := range resources {
				e.ideal[r] = min(max(whole(amounts[int(i)*resources+r]), e.floor[r]), e.demand[r])
			}
			total = plus(total, e.ideal)
		}
		take(l.leaves[f].queue, total)
		levels[f] = float32(l.level(total, l.leaves[f].queue))
	}
	// Each holds a level, whose bits sort as it does, and an entry.
	var short []uint64
	for s := range int32(len(l.sites)) {
		for r := range resources {
			room, fractions := l.sites[s].room[r], 0.0
			short = short[:0]
			for _, i := range l.bySite.Of(s) {
				e := &l.entries[i]
				room -= e.ideal[r]
				if fraction := amounts[int(i)*resources+r] - float64(e.ideal[r]); fraction > 1e-6 && e.ideal[r] < e.demand[r] {
					short, fractions = append(short, uint64(math.Float32bits(levels[e.leaf]))<<32|uint64(i)), fractions+fraction
				}
			}
			l.trim(s, r, -room)
			slices.Sort(short)
			var one V
			one[r], room = 1, min(room, int64(fractions+1e-3))
			for _, key := range short {
				e := &l.entries[uint32(key)]
				if q := e.queue; room > 0 && l.hasHeadroom(headroom, q, r) {
					e.ideal[r]++
					room--
					take(q, one)
				}
			}
		}
	}
}

func (l *ledger[V]) hasHeadroom(headroom []V, q int32, r int) bool {
	for ; q != root; q = l.tree.parent[q] {
		if headroom[q][r] <= 0 {
			return false
		}
	}
	return true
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
