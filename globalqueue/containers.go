package globalqueue

import (
	"cmp"
	"slices"
)

// wholeContainers moves ideals so that guarantees can be had in whole containers. A leaf's own total never
// changes: what one of its cells gains, its others give up.
type wholeContainers[V vector] struct {
	*ledger[V]
	// By site: the entries that are below their ideal, above it, and in leaves that have more than a guarantee.
	short, over, rich [][]int32
}

func newWholeContainers[V vector](l *ledger[V]) *wholeContainers[V] {
	sites := len(l.sites)
	w := &wholeContainers[V]{l, make([][]int32, sites), make([][]int32, sites), make([][]int32, sites)}
	for i := range int32(len(l.entries)) {
		e := &l.entries[i]
		if !fits(e.ideal, e.used) {
			w.short[e.site] = append(w.short[e.site], i)
		} else if e.used != e.ideal {
			w.over[e.site] = append(w.over[e.site], i)
		}
		if f := &l.leaves[e.leaf]; f.total != l.entitlement(f) {
			w.rich[e.site] = append(w.rich[e.site], i)
		}
	}
	return w
}

// donors are the cells of a site that may give up ideal, and how much each may give.
type donors[V vector] struct {
	entries []int32
	most    func(*entry[V]) V
}

// unclaimed is the part of a cell's ideal that it neither uses nor has a claim to.
func (e *entry[V]) unclaimed() V { return beyond(e.ideal, greater(e.used, e.guaranteeClaim)) }

// surplusOf lists the cells that can give up ideal without touching their leaf's guarantee.
func (w *wholeContainers[V]) surplusOf(site int32) donors[V] {
	return donors[V]{w.rich[site], func(e *entry[V]) V {
		f := &w.leaves[e.leaf]
		entitled := w.entitlement(f)
		if !isZero(f.owed) || e.guaranteeClaim != e.running {
			return *new(V)
		}
		return lesser(beyond(f.total, entitled), plus(e.unclaimed(), beyond(f.held, entitled)))
	}}
}

// victimsOf lists the cells that are to lose something anyway, and may lose a little more. Their leaves hold more
// than their entitlement now, so a leaf that this has once made short is never chosen again.
func (w *wholeContainers[V]) victimsOf(site int32) donors[V] {
	return donors[V]{w.over[site], func(e *entry[V]) V {
		if f := &w.leaves[e.leaf]; isZero(f.spare) || !fits(w.entitlement(f), f.held) || f.lowered {
			return *new(V)
		}
		return e.ideal
	}}
}

// settleStraddlers deals with running containers that are only partly within their cell's ideal, in leaves that
// have nothing to spare. The container stays and the ideal grows to cover it, unless it is in the way of a
// guarantee and its leaf can get a whole container elsewhere.
func (w *wholeContainers[V]) settleStraddlers() {
	for i := range w.entries {
		e := &w.entries[i]
		f, held := &w.leaves[e.leaf], e.held()
		if fits(held, e.ideal) || !fits(f.held, w.entitlement(f)) || f.end-f.first == 1 {
			continue
		}
		if slices.ContainsFunc(w.short[e.site], func(i int32) bool { return w.awaitsGuarantee(&w.entries[i]) }) && w.moveAway(f, e) {
			continue
		}
		// Of two guarantees that cannot both be met, the one gives way that is left better off.
		without := w.level(beyond(f.held, e.largest), f.queue)
		w.raise(f, e, greater(held, e.ideal), donors[V]{w.short[e.site], func(donor *entry[V]) V {
			if other := &w.leaves[donor.leaf]; w.awaitsGuarantee(donor) && w.level(other.held, other.queue) < without {
				return *new(V)
			}
			return donor.unclaimed()
		}})
	}
}

func (w *wholeContainers[V]) awaitsGuarantee(e *entry[V]) bool {
	return !isZero(e.grant(e.running, w.leaves[e.leaf].owed))
}

// moveAway rounds a move up to one container, if others' surplus can pay for the difference.
func (w *wholeContainers[V]) moveAway(f *leaf[V], from *entry[V]) bool {
	ideal := from.ideal
	kept := beyond(from.held(), from.largest)
	if !fits(from.floor, kept) || !fits(kept, ideal) {
		return false
	}
	for _, to := range w.byFraction(f) {
		// Containers that the leaf is owed anyway are no replacement for the one that goes.
		owed := containersIn(lesser(minus(to.ideal, to.running), f.owed), to.next)
		level := plus(to.running, times(to.next, owed+1))
		if to == from || !fits(to.next, from.largest) || !fits(level, to.demand) {
			continue
		}
		raise := beyond(level, to.ideal)
		if !fits(raise, minus(ideal, kept)) || !w.collect(to, raise, w.surplusOf(to.site)) {
			continue
		}
		w.release(from, minus(ideal, kept))
		f.total = minus(f.total, minus(minus(ideal, kept), raise))
		w.measure(f)
		w.claim(f, to, beyond(level, to.guaranteeClaim))
		return true
	}
	return false
}

// poolFractions gives leaves that are still owed a container the room for it in the cells nearest to having it.
func (w *wholeContainers[V]) poolFractions() {
	for i := range w.leaves {
		f := &w.leaves[i]
		if isZero(f.owed) || f.end-f.first == 1 {
			continue
		}
		for _, e := range w.byFraction(f) {
			level := plus(e.guaranteeClaim, e.next)
			if fits(e.next, f.owed) && w.raise(f, e, greater(level, e.ideal), w.surplusOf(e.site), w.victimsOf(e.site)) {
				w.claim(f, e, e.next)
			}
		}
	}
}

// finishShortfalls lets the last container of a shortfall cross the guarantee, if at least half of it is owed and
// the cell's ideal covers all of it. Otherwise that container would wait minutes for one node to empty. It applies
// only to a cell of the previous plan, which has had a round in which to find idle room.
func (w *wholeContainers[V]) finishShortfalls() {
	for i := range w.leaves {
		f := &w.leaves[i]
		if isZero(f.owed) {
			continue
		}
		for _, e := range w.byFraction(f) {
			if e.before != nil && fits(plus(e.guaranteeClaim, e.next), e.ideal) && fits(e.next, plus(f.owed, f.owed)) {
				w.claim(f, e, e.next)
				break
			}
		}
	}
}

// byFraction lists a leaf's cells that wait for a container beyond their claim. First come those that had it in
// the previous plan, then those that have the largest part of it.
func (w *wholeContainers[V]) byFraction(f *leaf[V]) (waiting []*entry[V]) {
	for i := f.first; i < f.end; i++ {
		if e := &w.entries[i]; !isZero(e.next) && fits(plus(e.guaranteeClaim, e.next), e.demand) && fits(e.running, e.ideal) {
			waiting = append(waiting, e)
		}
	}
	fraction := func(e *entry[V]) float64 {
		if e.before != nil && fits(plus(e.guaranteeClaim, e.next), toVector[V](&e.before.GuaranteeClaim, w.counted)) {
			return 2
		}
		least := 1.0
		for r := range w.counted {
			if e.next[r] > 0 {
				least = min(least, float64(e.ideal[r]-e.guaranteeClaim[r])/float64(e.next[r]))
			}
		}
		return least
	}
	slices.SortStableFunc(waiting, func(a, b *entry[V]) int { return cmp.Compare(fraction(b), fraction(a)) })
	return waiting
}

// raise lifts a cell's ideal to a level, if both its leaf's other cells and its site can give up the difference.
func (w *wholeContainers[V]) raise(f *leaf[V], e *entry[V], level V, sources ...donors[V]) bool {
	amount, entries := minus(level, e.ideal), w.entriesOf(f)
	lacking := amount
	for i := range entries {
		if other := &entries[i]; other != e {
			lacking = beyond(lacking, other.unclaimed())
		}
	}
	if !isZero(lacking) || !w.collect(e, amount, sources...) {
		return false
	}
	for i := range entries {
		if other := &entries[i]; other != e {
			part := lesser(amount, other.unclaimed())
			w.release(other, part)
			amount = minus(amount, part)
		}
	}
	w.measure(f)
	return true
}

// collect adds an amount to a cell's ideal, from its site's unplanned room and then from donors: all or nothing.
func (w *wholeContainers[V]) collect(e *entry[V], amount V, sources ...donors[V]) bool {
	type gift struct {
		from   *entry[V]
		amount V
	}
	var gifts []gift
	site := &w.sites[e.site]
	lacking := beyond(amount, site.unplanned)
	for _, source := range sources {
		for k := 0; k < len(source.entries) && !isZero(lacking); k++ {
			donor := &w.entries[source.entries[k]]
			most := lesser(source.most(donor), beyond(donor.ideal, donor.floor))
			if isZero(most) || donor.leaf == e.leaf {
				continue
			}
			if earlier := slices.IndexFunc(gifts, func(g gift) bool { return g.from == donor }); earlier >= 0 {
				most = beyond(most, gifts[earlier].amount)
			}
			part := lesser(most, lacking)
			gifts, lacking = append(gifts, gift{donor, part}), minus(lacking, part)
		}
	}
	if !isZero(lacking) {
		return false
	}
	for _, g := range gifts {
		f := &w.leaves[g.from.leaf]
		entitled := w.entitlement(f)
		g.from.ideal, f.total = minus(g.from.ideal, g.amount), minus(f.total, g.amount)
		f.lowered = f.lowered || !fits(entitled, f.total)
		w.measure(f)
	}
	e.ideal, site.unplanned, site.partial = plus(e.ideal, amount), beyond(site.unplanned, amount), true
	return true
}

// release takes an amount off a cell's ideal, and lets those who run in that room keep it.
func (w *wholeContainers[V]) release(e *entry[V], amount V) {
	site := &w.sites[e.site]
	e.ideal, site.partial = minus(e.ideal, amount), true
	for k := 0; k < len(w.over[e.site]) && !isZero(amount); k++ {
		holder := &w.entries[w.over[e.site][k]]
		if f := &w.leaves[holder.leaf]; holder.leaf != e.leaf && !w.capped(f.queue) && !fits(holder.used, holder.ideal) {
			// Part of a container would save it nothing, and the next plan would take that back somewhere else.
			excess := beyond(holder.used, holder.ideal)
			part := beyond(excess, roundedUp(beyond(excess, amount), holder.largest, excess))
			holder.ideal, f.total, amount = plus(holder.ideal, part), plus(f.total, part), minus(amount, part)
			w.measure(f)
		}
	}
	site.unplanned = plus(site.unplanned, amount)
}
