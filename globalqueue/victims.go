package globalqueue

import (
	"cmp"
	"slices"

	"fedq/globalqueue/internal/scratch"
)

// urgency is a Reason in one byte.
type urgency uint8

const (
	forGuarantee urgency = iota
	forMaximum
	forSurplus
)

var reasons = [...]Reason{forGuarantee: ForGuarantee, forMaximum: ForMaximum, forSurplus: ForSurplus}

// findVictims decides how much of each excess is due, the most urgent reason first.
func (l *ledger[V]) findVictims() {
	over := l.overMaxima()
	for s, want := range l.survey(forGuarantee) {
		l.makeRoom(&l.sites[s], want, forGuarantee, over)
	}
	if over != nil {
		l.enforceMaxima(over)
	}
	if l.settings.BalanceSurplus {
		for s, want := range l.survey(forSurplus) {
			l.makeRoom(&l.sites[s], want, forSurplus, over)
		}
	}
}

// want is what one site's claims of one kind come to, and who could make room for them.
type want[V vector] struct {
	// need leaves out what is due already.
	need, available V
	victims         []int32
	claimants       int
	lastClaimant    int32
	// largestStuck is the largest waiting container that the idle room is too scattered for.
	largestStuck V
	anySurplus   bool
}

func (l *ledger[V]) survey(reason urgency) []want[V] {
	wants, victims := make([]want[V], len(l.sites)), scratch.Unset[int32](l.space, len(l.entries))
	for s := range wants {
		wants[s].victims = victims[l.bySite.Start[s]:][:0]
	}
	for i := range int32(len(l.entries)) {
		e := &l.entries[i]
		w, claim, lower := &wants[e.site], e.guaranteeClaim, e.running
		if reason == forSurplus {
			claim, lower = e.surplusClaim, e.guaranteeClaim
		}
		if w.need = minus(plus(w.need, beyond(claim, e.used)), e.preempt); claim != lower {
			if w.claimants, w.lastClaimant = w.claimants+1, i; l.scattered(e) {
				w.largestStuck = greater(w.largestStuck, e.next)
			}
		}
		if w.anySurplus = w.anySurplus || e.surplusClaim != e.guaranteeClaim; !fits(e.used, e.ideal) {
			w.victims, w.available = append(w.victims, i), plus(w.available, e.excess())
		}
	}
	return wants
}

// makeRoom preempts what a site's claims of one kind need beyond its idle room.
func (l *ledger[V]) makeRoom(site *site[V], w want[V], reason urgency, over []V) {
	if w.claimants == 0 {
		return
	}
	need, stuck := lesser(beyond(w.need, site.idle), w.available), !isZero(w.largestStuck)
	// Where every shortfall is claimed, need differs from the whole excess only by rounding.
	all := need == w.available || !isZero(need) && !site.partial && (reason == forSurplus || !w.anySurplus)
	if isZero(need) && !stuck {
		return
	}
	if !all {
		l.rank(w.victims, over)
	}
	for _, i := range w.victims {
		// A cell that has reserved more than its ideal can both claim and have excess.
		if w.claimants == 1 && i == w.lastClaimant {
			continue
		}
		e := &l.entries[i]
		due := l.takeable(e, reason)
		// A container that is stuck needs room on one node, so the agent gets all the excess to choose from. The
		// claims still bound what it takes.
		if !all && (!stuck || !isZero(need) && fits(w.largestStuck, e.largest)) {
			due = partCovering(due, need)
		}
		l.preempt(e, due, reason, over)
		need = beyond(need, due)
	}
}

// rank puts first the victims over a maximum, then those of the previous plan, whose notices are running, and
// then those at the highest level.
func (l *ledger[V]) rank(victims []int32, over []V) {
	type ranked struct {
		level        float64
		class, entry int32
	}
	order := make([]ranked, len(victims))
	for k, i := range victims {
		e := &l.entries[i]
		f := &l.leaves[e.leaf]
		order[k] = ranked{level: l.level(f.used, f.queue), entry: i}
		if over != nil && !isZero(l.mostOver(f.queue, over)) {
			order[k].class += 2
		}
		if e.before != nil && !e.before.Preempt.IsZero() {
			order[k].class++
		}
	}
	slices.SortFunc(order, func(a, b ranked) int {
		switch {
		case a.class != b.class:
			return cmp.Compare(b.class, a.class)
		case a.level != b.level:
			return cmp.Compare(b.level, a.level)
		}
		return cmp.Compare(a.entry, b.entry)
	})
	for k, r := range order {
		victims[k] = r.entry
	}
}

// takeable is the part of a cell's excess that its leaf can lose now: make before break.
func (l *ledger[V]) takeable(e *entry[V], reason urgency) V {
	spare := l.leaves[e.leaf].spare
	// A guarantee may cost a victim a container that is only partly spare; mere surplus may not.
	if reason == forSurplus && !isZero(e.largest) && !isZero(spare) && !fits(minus(e.used, e.preempt), spare) {
		spare = plus(times(e.largest, containersIn(spare, e.largest)), minus(e.loss(), e.preempt))
	}
	return partWithin(e.excess(), spare)
}

// loss is what a cell may really lose, since its last container can cross the line.
func (e *entry[V]) loss() V { return roundedUp(e.preempt, e.largest, e.used) }

func (l *ledger[V]) preempt(e *entry[V], due V, reason urgency, over []V) {
	if isZero(due) {
		return
	}
	if isZero(e.preempt) {
		e.reason = reason
	}
	f, before := &l.leaves[e.leaf], e.loss()
	e.preempt = plus(e.preempt, due)
	f.spare = beyond(f.spare, minus(e.loss(), before))
	for q := f.queue; over != nil && q != root; q = l.tree.parent[q] {
		over[q] = beyond(over[q], due)
	}
}

// overMaxima returns how far each queue is over its maximum, counting what its leaves have claimed, or nil if
// none is.
func (l *ledger[V]) overMaxima() (over []V) {
	if !l.anyCapped() {
		return nil
	}
	over = make([]V, l.tree.size())
	total, cells := make([]V, l.tree.size()), make([]int64, l.tree.size())
	for i := range l.entries {
		e := &l.entries[i]
		q := e.queue
		over[q], total[q] = plus(over[q], greater(e.used, e.surplusClaim)), plus(total[q], e.ideal)
		cells[q]++
	}
	for q := l.tree.size() - 1; q > root; q-- {
		parent := l.tree.parent[q]
		if parent == none {
			continue
		}
		over[parent], total[parent] = plus(over[parent], over[q]), plus(total[parent], total[q])
		cells[parent] += cells[q]
		limit := l.amounts(l.maximum, q)
		for r := range l.counted {
			switch {
			case l.maximum[r][q] >= l.maximum[r][parent]:
				limit[r] = over[q][r]
			case limit[r]-total[q][r] <= cells[q]: // at its maximum, but for rounding
				limit[r] = total[q][r]
			}
		}
		over[q] = beyond(over[q], limit)
	}
	return over
}

func (l *ledger[V]) mostOver(q int32, over []V) (most V) {
	for ; q != root; q = l.tree.parent[q] {
		most = greater(most, over[q])
	}
	return most
}

// enforceMaxima lists the excess over maxima. An agent acts on it only for a claim, so every cell that waits
// beside such an excess gets one.
func (l *ledger[V]) enforceMaxima(over []V) {
	listed := make([]bool, len(l.sites))
	for i := range l.entries {
		if e := &l.entries[i]; !fits(e.used, e.ideal) {
			due := partCovering(l.takeable(e, forMaximum), l.mostOver(e.queue, over))
			l.preempt(e, due, forMaximum, over)
			listed[e.site] = listed[e.site] || e.reason == forMaximum
		}
	}
	for i := range l.entries {
		if e := &l.entries[i]; listed[e.site] && !l.settings.BalanceSurplus {
			e.surplusClaim = plus(e.surplusClaim, e.grant(e.surplusClaim, e.ideal))
		}
	}
}
