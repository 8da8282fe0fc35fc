package globalqueue

import (
	"math"

	"fedq/globalqueue/internal/index"
)

// ledger is the working state of one partition under the federated rules.
type ledger[V vector] struct {
	*partition
	entries []entry[V] // the cells that take part, by leaf
	leaves  []leaf[V]
	sites   []site[V]
	bySite  index.Groups // of entries
	// sized is set if any cell gives the size of a container.
	sized bool
	// unguaranteed has a bit for each resource that no queue has any guarantee of, and that so limits none.
	unguaranteed uint64
}

type entry[V vector] struct {
	holding[V]
	site, leaf, target int32
	next, largest      V
	protected          V // the same as floor, unless floors were shrunk
	ideal              V
	// The claims are levels of running work, and no lower than running. Neither is above ideal.
	guaranteeClaim, surplusClaim V
	preempt                      V
	before                       *Target // in the previous plan, if it is there
}

type leaf[V vector] struct {
	queue, first, end int32
	guarantee         V
	used, total       V
	// held is the running work that is where the plan wants it, and owed what the guarantee lacks beyond that
	// and the claims so far.
	held, owed V
	// spare is how much more the leaf may lose in this round.
	spare V
	// lowered is set once the total has gone below the guarantee to make room for a whole container.
	lowered bool
}

type site[V vector] struct {
	// room is the capacity that the entries divide, and idle what nobody uses. Reservations can make idle negative.
	room, idle V
	// unplanned is the room that no ideal takes up.
	unplanned V
	// free and supply are the idle room, and the excess that could be preempted, that no claim counts on yet.
	free, supply V
	// partial is set where some shortfall is not preempted for, so that some excess can stay.
	partial bool
}

func newLedger[V vector](p *partition) *ledger[V] {
	l := &ledger[V]{partition: p, sites: make([]site[V], len(p.subClusters))}
	slots, leafOf := l.listLeaves()
	floors := make([]V, len(l.sites))
	for s := range l.sites {
		l.sites[s].idle = capacityOf[V](p, int32(s))
		if !p.subClusters[s].Draining {
			l.sites[s].room = l.sites[s].idle
		}
	}
	previous := p.previous
	l.bySite = index.Groups{Start: make([]int32, len(l.sites)+1), Members: make([]int32, 0, len(l.entries))}
	for i, c := range p.cells {
		h, takesPart := readCell[V](p, i)
		s := &l.sites[c.site]
		s.idle, floors[c.site] = minus(s.idle, h.used), plus(floors[c.site], h.floor)
		if !takesPart {
			continue
		}
		e := &l.entries[slots[c.queue]]
		l.bySite.Members = append(l.bySite.Members, slots[c.queue])
		l.bySite.Start[c.site+1]++
		slots[c.queue]++
		e.holding, e.site, e.leaf, e.target = h, c.site, leafOf[c.queue], int32(i)
		e.protected = h.floor
		e.next, e.largest = toVector[V](&c.Next, p.counted), toVector[V](&c.Largest, p.counted)
		l.sized = l.sized || !isZero(e.next) || !isZero(e.largest)
		e.before, previous = seek(previous, &p.targets[i])
	}
	for s := range l.sites {
		l.bySite.Start[s+1] += l.bySite.Start[s]
	}
	l.setFloorsAside(floors)
	return l
}

// listLeaves makes room for the entries, and returns each queue's first entry and its leaf.
func (l *ledger[V]) listLeaves() (slots, leafOf []int32) {
	slots, leafOf = make([]int32, l.tree.size()), make([]int32, l.tree.size())
	count := 0
	for _, c := range l.cells {
		if l.tree.leaf[c.queue] && !l.subClusters[c.site].Draining {
			if slots[c.queue]++; slots[c.queue] == 1 {
				count++
			}
		}
	}
	l.leaves = make([]leaf[V], 0, count)
	next := int32(0)
	for q, cells := range slots {
		if cells > 0 {
			slots[q], leafOf[q] = next, int32(len(l.leaves))
			l.leaves = append(l.leaves, leaf[V]{queue: int32(q), first: next, end: next + cells, guarantee: l.amounts(l.guarantee, int32(q))})
			next += cells
		}
	}
	l.entries = make([]entry[V], next)
	for r := range l.counted {
		guaranteed := 0.0
		for _, q := range l.tree.children.Of(root) {
			guaranteed += l.guarantee[r][q]
		}
		if guaranteed == 0 && r > 0 {
			l.unguaranteed |= 1 << r
		}
	}
	return slots, leafOf
}

// seek finds a cell in a sorted list of targets, and returns the rest of the list.
func seek(targets []Target, cell *Target) (found *Target, rest []Target) {
	for ; len(targets) > 0; targets = targets[1:] {
		if order := compareTargets(&targets[0], cell); order == 0 {
			return &targets[0], targets[1:]
		} else if order > 0 {
			break
		}
	}
	return nil, targets
}

// setFloorsAside takes the cells that take no part out of the room. Where protected usage alone is more than a
// sub-cluster has, as after the loss of nodes, its floors shrink to fit; none of it is preempted even so.
func (l *ledger[V]) setFloorsAside(floors []V) {
	shrink := func(floor V, site int32) V {
		capacity := capacityOf[V](l.partition, site)
		for r := range l.counted {
			if floors[site][r] > capacity[r] {
				floor[r] = minus(floor, scaled(floor, floors[site][r]-capacity[r], floors[site][r]))[r]
			}
		}
		return floor
	}
	for s := range int32(len(l.sites)) {
		if !fits(floors[s], capacityOf[V](l.partition, s)) {
			for _, i := range l.bySite.Of(s) {
				l.entries[i].floor = shrink(l.entries[i].floor, s)
			}
		}
	}
	if len(l.entries) == len(l.cells) {
		return
	}
	for i, c := range l.cells {
		if t := &l.targets[i]; !l.tree.leaf[c.queue] || l.subClusters[c.site].Draining {
			ideal := shrink(toVector[V](&t.Ideal, l.counted), c.site)
			t.Ideal, l.sites[c.site].room = fromVector(ideal, l.counted), beyond(l.sites[c.site].room, ideal)
		}
	}
}

func (l *ledger[V]) amounts(table [][]float64, q int32) (v V) {
	for r := range l.counted {
		v[r] = whole(table[r][q])
	}
	return v
}

func (l *ledger[V]) entriesOf(f *leaf[V]) []entry[V] { return l.entries[f.first:f.end] }

func (l *ledger[V]) leafQueues() []int32 {
	queues := make([]int32, len(l.leaves))
	for i := range l.leaves {
		queues[i] = l.leaves[i].queue
	}
	return queues
}

// excess is the usage above the ideal that could still be preempted.
func (e *entry[V]) excess() V { return beyond(minus(e.used, e.preempt), greater(e.ideal, e.protected)) }

func (l *ledger[V]) writeTargets() {
	factor := l.settings.NaturalTerminationFactor
	for _, i := range l.bySite.Members {
		e := &l.entries[i]
		t := &l.targets[e.target]
		t.Ideal = fromVector(e.ideal, l.counted)
		if e.guaranteeClaim != e.running {
			t.GuaranteeClaim = fromVector(e.guaranteeClaim, l.counted)
		}
		if e.surplusClaim != e.guaranteeClaim {
			t.SurplusClaim = fromVector(e.surplusClaim, l.counted)
		}
		if isZero(e.preempt) {
			continue
		}
		for r := range l.counted {
			e.preempt[r] = min(wholeUp(float64(e.preempt[r])*factor), e.preempt[r])
		}
		if t.Preempt = fromVector(e.preempt, l.counted); isZero(e.preempt) {
			t.Reason = ""
		}
	}
}

// wholeUp rounds up, but forgives the error of a floating-point product.
func wholeUp(amount float64) int64 { return int64(math.Ceil(amount * (1 - 1e-15))) }
