package victims

import (
	"cmp"
	"slices"

	"fedq/federation/api"
	"fedq/globalqueue"
	"fedq/subcluster/internal/model"
)

// attempt is all that decides whether a search for a gainer without reservations finds a room.
type attempt struct {
	shape
	leeway
	parent, owed *account
	anywhere     bool
}

// place finds room for as many of an ask's containers as fit wholly within the claim.
func (s *selection) place(k *ask, result *Result) {
	wanted := func() bool {
		return k.requests[0].Count > 0 && !s.Exceeds(result.Running.Add(k.account.placed).Add(k.size), result.Level)
	}
	var obstacle api.Cause
	for k.obstacle, k.anywhere = &obstacle, false; wanted(); {
		if s.fill(k, wanted, result) {
			continue
		}
		if full, _ := s.overLimit(k, nil); k.anywhere || full == nil {
			break
		}
		k.anywhere = true
	}
	within := s.matures
	switch full, _ := s.overLimit(k, nil); {
	case k.ownNotices || k.requests[0].Count == 0:
		return
	case !wanted():
		result.Obstacle = cmp.Or(result.Obstacle, api.Cause_CAUSE_TOO_LARGE)
		return
	case obstacle != api.Cause_CAUSE_UNSPECIFIED:
	case s.onlyTurnsForbid(k):
		obstacle, within = api.Cause_CAUSE_LATELY_LOST, k.account.turnsLeft
	case full != nil && full.parent != nil:
		obstacle = api.Cause_CAUSE_MAXIMUM
	default:
		obstacle = api.Cause_CAUSE_NO_NODE
	}
	if result.Obstacle == api.Cause_CAUSE_UNSPECIFIED || result.Obstacle == api.Cause_CAUSE_TOO_LARGE {
		result.Obstacle, result.Within = obstacle, within
	}
	for _, request := range k.requests {
		s.note(request.Application, hasNoNode)
	}
}

// onlyTurnsForbid reports whether there would be room for an ask, had its queue lost nothing lately.
func (s *selection) onlyTurnsForbid(k *ask) bool {
	lostTo := k.account.lostTo
	if lostTo == nil || !k.guarantee {
		return false
	}
	k.account.lostTo = nil
	f := s.newSearch(k)
	found := s.makeHeadroom(f.next(), k).room != nil
	f.end()
	k.account.lostTo = lostTo
	return found
}

func (s *selection) note(application model.ApplicationID, o outcome) {
	s.outcomes[application] = max(s.outcomes[application], o)
}

// fill places an ask's containers for as long as its shape stays the same, and reports whether it placed any.
func (s *selection) fill(k *ask, wanted func() bool, result *Result) (placed bool) {
	s.takeStock(k)
	tried := attempt{k.shape, k.leeway, k.account.parent, k.owed, k.anywhere}
	if k.owed == k.account {
		tried.owed = nil
	}
	plain := !k.ownNotices && !k.requests[0].Strict && len(k.account.reserved) == 0 && k.account.lostTo == nil && !k.fallback
	if obstacle, known := s.hopeless[tried]; known && plain {
		*k.obstacle = cmp.Or(*k.obstacle, obstacle)
		return false
	}
	f := s.newSearch(k)
	defer f.end()
	for ; wanted() && k.shape == tried.shape; placed = true {
		o := s.makeHeadroom(f.next(), k)
		if o.room == nil {
			if plain && !placed {
				s.hopeless[tried] = *k.obstacle
			}
			break
		}
		got := awaitsRoom
		if result.Free = result.Free || len(o.victims) == 0; len(o.victims) == 0 && k.size.Fits(o.room.idle) {
			if got = hasRoom; !slices.Contains(result.Idle, k.size) {
				result.Idle = append(result.Idle, k.size)
			}
		}
		s.take(k, o, got)
		s.takeStock(k)
	}
	return placed
}

// takeStock works out what an ask's next container may take.
func (s *selection) takeStock(k *ask) {
	k.owed, k.unfunded = k.account.owed(), !k.size.Fits(k.account.root.pool)
	if k.fallback {
		k.owed = cmp.Or(s.accounts[model.QueueInPartition{Queue: k.account.leaf.Target.Creditor, Partition: k.partition}], k.account.root)
	}
	if k.atLimit, k.over = s.overLimit(k, nil); k.anywhere {
		k.atLimit = nil
	}
	if k.full = k.atLimit; len(k.account.reserved) > 0 || k.full != nil && k.full.parent == nil {
		k.full = nil
	}
	k.crosses = k.owed.floor != nil && k.owed.passes(k.gain(), k.owed.floor.Level)
	k.rich = k.crosses && k.owed.passes(resources{}, k.owed.floor.Level)
}

// makeHeadroom adds victims on any node, until no limit above the gainer is in the way of its container.
func (s *selection) makeHeadroom(o option, k *ask) option {
	if o.room == nil {
		return o
	}
	for full, over := s.overLimit(k, o.victims); full != nil; full, over = s.overLimit(k, o.victims) {
		at := slices.IndexFunc(s.inside(full, k.partition), func(c *candidate) bool {
			return k.ownNotices && !c.noticed() || !c.taken && !over.Min(c.size).IsZero() && !slices.Contains(o.victims, c) &&
				s.mayTake(c, k, o.victims) && s.withinBudget(c, k, o.victims)
		})
		// Those under notice come first.
		if at < 0 || k.ownNotices && !full.inside[at].noticed() {
			return option{}
		}
		if o = s.price(o.room, append(o.victims, full.inside[at]), k); o.room == nil {
			break
		}
	}
	return o
}

func (s *selection) inside(a *account, partition globalqueue.Partition) []*candidate {
	if a.inside == nil {
		a.inside = []*candidate{}
		for _, r := range s.roomsIn[partition] {
			for i := range r.candidates {
				if c := &r.candidates[i]; c.account.within(a) {
					a.inside = append(a.inside, c)
				}
			}
		}
		slices.SortFunc(a.inside, compareCandidates)
	}
	for len(a.inside) > 0 && a.inside[0].taken {
		a.inside = a.inside[1:]
	}
	return a.inside
}

func (s *selection) take(k *ask, o option, got outcome) {
	request := k.requests[0]
	if k.lastServed != request || got > k.lastOutcome {
		k.lastServed, k.lastOutcome = request, got
		s.note(request.Application, got)
	}
	if request.Count--; request.Count == 0 && len(k.requests) > 1 {
		k.requests = k.requests[1:]
	}
	for _, c := range o.victims {
		c.room.vacate(c)
		c.account.release(c.size, k.account)
		k.account.freed = k.account.freed.Add(s.Counted(c.size))
		for _, budget := range c.account.settings.Budgets {
			if _, limited := s.QueueBudgets[budget.Queue]; limited && !c.noticed() {
				s.QueueBudgets[budget.Queue]--
			}
		}
	}
	if len(o.victims) > 0 {
		// Where no one victim makes the room, containers given up on other nodes would not make it either.
		s.addClearing(request, k, request.Strict || len(o.victims) > 1 || s.Exceeds(k.size, o.victims[0].size), o.victims...)
	}
	if s.anyAnswer || o.room.promised {
		o.room.guests = append(o.room.guests, request)
	}
	o.room.Free, o.room.idle, o.room.placed = o.room.Free.Sub(k.size), o.room.idle.Sub(k.size), min(o.room.placed+1, mostPlaced)
	if len(o.victims) > 0 && !s.Counted(o.room.Free).IsZero() {
		s.changed, k.opened = append(s.changed, o.room), append(k.opened, o.room)
	}
	k.account.placed, k.account.root.pool = k.account.placed.Add(k.size), k.account.root.pool.Sub(k.size)
	if o.newCount > 0 {
		s.anyNew, s.Budget, s.roundLeft = true, s.Budget-o.newCount, s.roundLeft.Sub(o.newSize)
	}
	if reservation := s.traded(k, request, o.room); reservation != nil {
		k.account.reserved[k.size]--
		reservation.giveWay()
	} else {
		for a := k.account; a != nil; a = a.parent {
			a.used = a.used.Add(k.size)
		}
	}
	s.dropReservations(k, request, o.room)
}

func (s *selection) addClearing(request *model.Request, k *ask, strict bool, victims ...*candidate) {
	first := len(s.victims)
	for _, c := range victims {
		s.victims = append(s.victims, Victim{Container: c.Container, Index: int(c.index), Sharer: c.sharer(k.account), candidate: c})
		if c.running && !c.master && !c.application.asked {
			c.application.asked, s.toAsk = true, append(s.toAsk, c.application.id)
		}
	}
	s.clearings = append(s.clearings, Clearing{Request: request, Reason: k.reason, Fallback: k.fallback, Strict: strict, Victims: slices.Clip(s.victims[first:])})
}
