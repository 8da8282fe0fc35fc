package victims

import (
	"slices"

	"fedq/federation/api"
)

// leeway is how a gainer stands, as far as that decides how far down it may take others.
type leeway struct {
	// crosses means that its next container takes the queue that is owed it past its guarantee.
	crosses bool
	// rich means that that queue is above its guarantee already, and claims only in order to give up room elsewhere.
	rich bool
	// unfunded means that the plan provides no room for the container.
	unfunded bool
}

// mayTake reports whether a container may go after those that are chosen already.
func (s *selection) mayTake(c *candidate, k *ask, chosen []*candidate) bool {
	a := c.account
	if k.ownNotices && (k.account == nil || c.noticedFor != k.account) || k.account != nil && a.within(k.owed) {
		return false
	}
	if k.guarantee && k.takesTurn(c) && !k.owedBy(c) {
		return false
	}
	planned := s.planned(c, k, chosen)
	if !planned && (!s.goesBeyondPlan(k, a) || !a.above(s.line(a, c, k, false), c, k, chosen)) {
		return false
	}
	if k.account == nil || planned && !k.guarantee && a.leaf.Target.Reason == api.Reason_REASON_MAXIMUM {
		return true
	}
	if !planned || s.Settings.BalanceSurplus {
		a = a.parent
	}
	for ; !k.account.within(a); a = a.parent {
		if a.floor != nil && !a.above(s.line(a, c, k, planned), c, k, chosen) {
			return false
		}
	}
	return true
}

// goesBeyondPlan reports whether an ask may take from a leaf what the plan does not list.
func (s *selection) goesBeyondPlan(k *ask, victim *account) bool {
	if !k.guarantee || victim.floor == nil || k.unfunded && k.crosses && !k.fallback {
		return false
	}
	// A claim that cannot be served is no shelter from a fallback claim.
	return s.Preemptable(victim.leaf) || k.fallback && (k.account == nil || victim.stuck) && s.Unprotected(victim.leaf)
}

// line returns the level that a queue must be above to lose a container. Whoever is taken below a guarantee will claim
// it back, so that is allowed only where the gainer cannot be the next victim.
func (s *selection) line(a *account, c *candidate, k *ask, planned bool) resources {
	level := a.floor.Level
	if a.floor.Firm {
		level = a.wholly(c)
	}
	switch {
	case planned:
	case k.fallback && s.Counted(c.size) == k.size && (k.account == nil || s.staysTaken(c, k)):
		return level // It ends less short than the gainer was.
	case k.fallback, k.unfunded, k.crosses:
		return a.wholly(c)
	case a.floor.Firm || a.floor.CountedOn || c.bulk >= s.Bulk(k.size, k.partition) || !s.fitsElsewhere(c):
		return level // Only a smaller container that can start again in idle room goes further, unasked by the plan.
	}
	if k.guarantee && k.mayTakeToLocalShare(c) {
		return level.Min(a.floor.LocalShare)
	}
	return level
}

// staysTaken reports whether a victim that ends below its guarantee could not claim its container back: the plan gives
// it no room for that here, or the gainer is safe within its local share.
func (s *selection) staysTaken(c *candidate, k *ask) bool {
	return s.Exceeds(c.account.running, c.account.leaf.Target.Ideal) || k.staysSafe()
}

// staysSafe reports whether the queue that is owed an ask's next container is within its local share with it.
func (k *ask) staysSafe() bool {
	return k.owed.floor != nil && !k.owed.passes(k.gain(), k.owed.floor.LocalShare)
}

// gain is what the gainer will have gained once its next container has a place.
func (k *ask) gain() resources { return k.account.placed.Add(k.size) }

// passes reports whether a gain takes a queue that has a floor above a level, in any guaranteed resource.
func (a *account) passes(gain, level resources) bool {
	return a.floor.Passed(level, a.running.Add(gain))
}

// mayTakeToLocalShare reports whether an ask may leave a queue short of its global guarantee. That queue will claim the
// room back, so a gainer that has lately lost room itself must be owed this, and be safe with it.
func (k *ask) mayTakeToLocalShare(c *candidate) bool {
	return !k.rich && (k.account == nil || k.account.lostTo == nil || k.owedBy(c) && k.staysSafe())
}

// owedBy reports whether the gainer, or a queue above it that a candidate is not under, lacks the whole of its container.
func (k *ask) owedBy(c *candidate) bool {
	for a := k.account; !c.account.within(a); a = a.parent {
		if a.floor == nil || !a.passes(k.gain(), a.floor.Owed) {
			return true
		}
	}
	return false
}

// takesTurn reports whether room may be going round in a circle: the container's leaf has lately had one of the
// gainer's, or the gainer has lately both gained and lost.
func (k *ask) takesTurn(c *candidate) bool {
	return k.account != nil && k.account.lostTo != nil && (k.account.gained || k.account.lostTo[c.account.path])
}

// wholly returns the level above which a queue can lose a container and keep its guarantee.
func (a *account) wholly(c *candidate) resources {
	level := a.floor.Level
	for name, amount := range c.size.All() {
		level = level.With(name, level.Get(name)+amount-1)
	}
	return level
}

func (s *selection) fitsElsewhere(c *candidate) bool {
	key := shape{partition: c.Partition, size: s.Counted(c.size)}
	rooms, known := s.idleRooms[key]
	for i := 0; !known && i < len(s.roomsIn[c.Partition]) && len(rooms) < 2; i++ {
		if r := s.roomsIn[c.Partition][i]; key.size.Fits(r.Free) && r.ReservedFor == "" && r.placed == 0 {
			rooms = append(rooms, r)
		}
	}
	s.idleRooms[key] = rooms
	return slices.ContainsFunc(rooms, func(r *room) bool { return r != c.room })
}

func (s *selection) planned(c *candidate, k *ask, chosen []*candidate) bool {
	return !k.fallback && s.Reaches(k.reason, c.account.leaf) && !c.account.less(c.account.due, chosen).Min(c.size).IsZero()
}
