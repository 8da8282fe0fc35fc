package globalqueue

// findClaims works out how far each waiting cell may grow at others' cost: first for guarantees, then for surplus.
func (l *ledger[V]) findClaims() {
	for s := range l.sites {
		site := &l.sites[s]
		site.unplanned, site.free = site.room, beyond(site.idle, *new(V))
	}
	for f := range l.leaves {
		l.takeStock(&l.leaves[f])
	}
	var containers *wholeContainers[V]
	if l.sized {
		containers = newWholeContainers(l)
		containers.settleStraddlers()
	}
	for f := range l.leaves {
		l.claimGuarantee(&l.leaves[f])
	}
	if l.sized {
		containers.poolFractions()
		containers.finishShortfalls()
	}
	for f := range l.leaves {
		l.claimSurplus(&l.leaves[f])
	}
}

func (l *ledger[V]) takeStock(f *leaf[V]) {
	entries := l.entriesOf(f)
	for i := range entries {
		e := &entries[i]
		e.guaranteeClaim = e.running
		f.used, f.total = plus(f.used, e.used), plus(f.total, e.ideal)
		l.sites[e.site].unplanned = minus(l.sites[e.site].unplanned, e.ideal)
	}
	l.measure(f)
	spare := f.spare
	for i := range entries {
		if e := &entries[i]; !fits(e.used, e.ideal) {
			due := partWithin(e.excess(), spare)
			spare, l.sites[e.site].supply = beyond(spare, due), plus(l.sites[e.site].supply, due)
		}
	}
}

// held is the running work that is in place. A container that straddles the ideal counts in full.
func (e *entry[V]) held() V {
	if isZero(e.largest) || fits(e.running, e.ideal) {
		return lesser(e.running, e.ideal)
	}
	if isZero(e.ideal) || containersIn(minus(e.running, e.ideal), e.largest) > 0 {
		return lesser(e.running, roundedUp(e.ideal, e.largest, e.running))
	}
	return e.running
}

// measure works out what a leaf holds in place, is owed and can spare.
func (l *ledger[V]) measure(f *leaf[V]) {
	var held, claimed, inPlace V
	entries := l.entriesOf(f)
	for i := range entries {
		e := &entries[i]
		held, inPlace = plus(held, e.held()), plus(inPlace, lesser(e.used, e.ideal))
		claimed = plus(claimed, minus(e.guaranteeClaim, e.running))
	}
	entitled := l.entitlement(f)
	f.held, f.owed, f.spare = held, beyond(entitled, plus(held, claimed)), beyond(f.used, entitled)
	// A leaf that has its guarantee of its dominant resource is owed none of the others.
	if len(held) > 1 && l.level(held, f.queue) >= 1 {
		f.owed = *new(V)
	}
	if len(held) > 1 && l.level(inPlace, f.queue) >= 1 {
		f.spare = beyond(f.used, inPlace)
	}
}

// entitlement is the smaller of a leaf's guarantee and its total.
func (l *ledger[V]) entitlement(f *leaf[V]) V {
	entitled := lesser(f.guarantee, f.total)
	for r := 1; r < len(entitled); r++ {
		if l.unguaranteed>>r&1 == 1 {
			entitled[r] = f.total[r]
		}
	}
	return entitled
}

// grant returns how far past a level a cell can grow, within its ideal and a limit, in whole waiting containers.
func (e *entry[V]) grant(level, limit V) V {
	gap := partWithin(beyond(e.ideal, level), limit)
	if isZero(e.next) || fits(e.demand, plus(level, gap)) {
		return gap
	}
	return times(e.next, containersIn(gap, e.next))
}

// claimGuarantee chooses where a leaf makes up its shortfall: where victims are already under notice for it, then
// where room is idle, then where something can be preempted.
func (l *ledger[V]) claimGuarantee(f *leaf[V]) {
	const (
		asBefore = iota
		fromIdle
		fromExcess
		anywhere
	)
	entries := l.entriesOf(f)
	for source := asBefore; source <= anywhere && !isZero(f.owed); source++ {
		for i := range entries {
			e := &entries[i]
			site, limit := &l.sites[e.site], f.owed
			switch {
			case fits(e.ideal, e.guaranteeClaim):
				continue
			case source == asBefore:
				if e.before == nil {
					continue
				}
				before := toVector[V](&e.before.GuaranteeClaim, l.counted)
				limit = lesser(lesser(limit, beyond(before, e.running)), plus(l.usableIdle(e), site.supply))
			case source == fromIdle:
				limit = lesser(limit, l.usableIdle(e))
			case source == fromExcess:
				limit = lesser(limit, plus(l.usableIdle(e), site.supply))
			}
			if grant := e.grant(e.guaranteeClaim, limit); !isZero(grant) {
				l.claim(f, e, grant)
			}
		}
	}
}

func (l *ledger[V]) claim(f *leaf[V], e *entry[V], grant V) {
	site := &l.sites[e.site]
	site.supply, site.free = beyond(site.supply, beyond(grant, site.free)), beyond(site.free, grant)
	e.guaranteeClaim, f.owed = plus(e.guaranteeClaim, grant), beyond(f.owed, grant)
}

// usableIdle is the room that a cell can expect without any preemption.
func (l *ledger[V]) usableIdle(e *entry[V]) V {
	if l.scattered(e) {
		return *new(V)
	}
	return l.sites[e.site].free
}

// scatteredPart is the largest part of a sub-cluster, as a divisor, that is taken to lie idle in useless scraps.
const scatteredPart = 8

// scattered reports whether a cell's sub-cluster is nearly full and its next container has waited since the
// previous plan, so that the idle room is probably spread too thinly over the nodes.
func (l *ledger[V]) scattered(e *entry[V]) bool {
	if e.before == nil || isZero(e.next) {
		return false
	}
	site := &l.sites[e.site]
	claimed := e.before.GuaranteeClaim.Max(e.before.SurplusClaim)
	if !fits(plus(e.running, e.next), toVector[V](&claimed, l.counted)) {
		return false
	}
	for r := range l.counted {
		if e.next[r] > 0 && site.idle[r] < site.room[r]/scatteredPart {
			return true
		}
	}
	return false
}

func (l *ledger[V]) claimSurplus(f *leaf[V]) {
	wanted := l.settings.BalanceSurplus && !l.inDeadZone(f)
	entries := l.entriesOf(f)
	owed := beyond(f.total, f.held)
	for i := range entries {
		owed = beyond(owed, minus(entries[i].guaranteeClaim, entries[i].running))
	}
	for i := range entries {
		e := &entries[i]
		if e.surplusClaim = e.guaranteeClaim; fits(e.ideal, e.surplusClaim) {
			continue
		}
		if wanted {
			grant := e.grant(e.surplusClaim, owed)
			e.surplusClaim, owed = plus(e.surplusClaim, grant), beyond(owed, grant)
		}
		if !fits(e.ideal, e.surplusClaim) {
			l.sites[e.site].partial = true
		}
	}
}

// inDeadZone reports whether a leaf is so near its total that surplus is not worth preempting for.
func (l *ledger[V]) inDeadZone(f *leaf[V]) bool {
	for r := range l.counted {
		if float64(f.total[r]-f.held[r]) > l.settings.MaxIgnoredOverCapacity*float64(f.total[r]) {
			return false
		}
	}
	return true
}
