package globalqueue

import (
	"math"
	"slices"

	"fedq/globalqueue/internal/index"
	"fedq/globalqueue/internal/scratch"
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
	site, leaf, queue, rank int32
	reason                  urgency // of the preemption
	next, largest           V
	protected               V // the same as floor, unless floors were shrunk
	ideal                   V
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
	slots := l.listLeaves()
	l.bySite = index.Groups{Start: make([]int32, 1, len(l.sites)+1), Members: scratch.Make[int32](l.space, l.cellCount)[:0]}
	for s := range int32(len(l.sites)) {
		l.readSite(s, slots)
	}
	l.findPrevious()
	return l
}

// slot is a queue's leaf, and the next of its entries that is free.
type slot struct{ leaf, entry int32 }

func (l *ledger[V]) readSite(s int32, slots []slot) {
	site, cells, first := &l.sites[s], l.cells[s], len(l.bySite.Members)
	if site.idle = capacityOf[V](l.partition, s); !l.subClusters[s].Draining {
		site.room = site.idle
	}
	members := l.bySite.Members[first:][:len(cells)]
	// The entries of a site lie far apart. In this short loop, the waits for their memory overlap.
	for _, c := range cells {
		if members[c.rank] = none; l.takesPart(s, c.queue) {
			slot := &slots[c.queue]
			e := &l.entries[slot.entry]
			members[c.rank], e.floor, e.leaf, e.before = slot.entry, *new(V), slot.leaf, nil
			slot.entry++
		}
	}
	var floors V
	var aside []cellRef
	for _, c := range cells {
		if members[c.rank] == none {
			h := setAside[V](l.partition, s, c)
			site.idle, floors, aside = minus(site.idle, h.used), plus(floors, h.floor), append(aside, c)
			continue
		}
		e := &l.entries[members[c.rank]]
		e.read(l.partition, c)
		e.site, e.queue, e.rank, e.protected = s, c.queue, c.rank, e.floor
		e.next, e.largest = toVector[V](&c.Next, l.counted), toVector[V](&c.Largest, l.counted)
		l.sized = l.sized || !isZero(e.next) || !isZero(e.largest)
		site.idle, floors = minus(site.idle, e.used), plus(floors, e.floor)
	}
	l.bySite.Members = l.bySite.Members[:first+len(slices.DeleteFunc(members, func(i int32) bool { return i == none }))]
	l.bySite.Start = append(l.bySite.Start, int32(len(l.bySite.Members)))
	l.setFloorsAside(s, floors, aside)
}

func (l *ledger[V]) findPrevious() {
	rest := l.previous
	for k := 0; k < len(l.entries) && len(rest) > 0; k++ {
		e := &l.entries[l.bySite.Members[k]]
		e.before, rest = seek(rest, l.nameTarget(e.site, e.rank, e.queue))
	}
}

// listLeaves makes room for the entries, and returns each queue's first slot.
func (l *ledger[V]) listLeaves() []slot {
	slots, count := scratch.Make[slot](l.space, len(l.tree.paths)), 0
	for site, cells := range l.cells {
		for _, c := range cells {
			if l.takesPart(int32(site), c.queue) {
				if slots[c.queue].entry++; slots[c.queue].entry == 1 {
					count++
				}
			}
		}
	}
	l.leaves = scratch.Make[leaf[V]](l.space, count)[:0]
	next := int32(0)
	for q := range l.tree.size() {
		if cells := slots[q].entry; cells > 0 {
			slots[q] = slot{int32(len(l.leaves)), next}
			l.leaves = append(l.leaves, leaf[V]{queue: q, first: next, end: next + cells, guarantee: l.amounts(l.guarantee, q)})
			next += cells
		}
	}
	l.entries = scratch.Make[entry[V]](l.space, int(next))
	for r := range l.counted {
		guaranteed := 0.0
		for _, q := range l.tree.children.Of(root) {
			guaranteed += l.guarantee[r][q]
		}
		if guaranteed == 0 && r > 0 {
			l.unguaranteed |= 1 << r
		}
	}
	return slots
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
func (l *ledger[V]) setFloorsAside(site int32, floors V, aside []cellRef) {
	capacity := capacityOf[V](l.partition, site)
	shrink := func(floor V) V {
		for r := range l.counted {
			if floors[r] > capacity[r] {
				floor[r] = minus(floor, scaled(floor, floors[r]-capacity[r], floors[r]))[r]
			}
		}
		return floor
	}
	if !fits(floors, capacity) {
		for _, i := range l.bySite.Of(site) {
			l.entries[i].floor = shrink(l.entries[i].floor)
		}
	}
	for _, c := range aside {
		t := &l.targets[site][c.rank]
		ideal := shrink(toVector[V](&t.Ideal, l.counted))
		setVector(&t.Ideal, ideal, l.counted)
		l.sites[site].room = beyond(l.sites[site].room, ideal)
	}
}

func (l *ledger[V]) amounts(table [][]float64, q int32) (v V) {
	for r := range l.counted {
		v[r] = whole(table[r][q])
	}
	return v
}

func (l *ledger[V]) entriesOf(f *leaf[V]) []entry[V] { return l.entries[f.first:f.end] }

func (l *ledger[V]) anyCapped() bool {
	return slices.ContainsFunc(l.leaves, func(f leaf[V]) bool { return l.capped(f.queue) })
}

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
	// Copying a batch first lets the waits for memory overlap.
	var batch [32]entry[V]
	for members := range slices.Chunk(l.bySite.Members, len(batch)) {
		for k, i := range members {
			batch[k] = l.entries[i]
		}
		for k := range members {
			l.writeTarget(&batch[k])
		}
	}
}

func (l *ledger[V]) writeTarget(e *entry[V]) {
	t := l.nameTarget(e.site, e.rank, e.queue)
	setVector(&t.Ideal, e.ideal, l.counted)
	if e.guaranteeClaim != e.running {
		setVector(&t.GuaranteeClaim, e.guaranteeClaim, l.counted)
	}
	if e.surplusClaim != e.guaranteeClaim {
		setVector(&t.SurplusClaim, e.surplusClaim, l.counted)
	}
	if isZero(e.preempt) {
		return
	}
	var damped V
	for r := range l.counted {
		damped[r] = min(wholeUp(float64(e.preempt[r])*l.settings.NaturalTerminationFactor), e.preempt[r])
	}
	if setVector(&t.Preempt, damped, l.counted); !isZero(damped) {
		t.Reason = reasons[e.reason]
	}
}

// wholeUp rounds up, but forgives the error of a floating-point product.
func wholeUp(amount float64) int64 { return int64(math.Ceil(amount * (1 - 1e-15))) }
