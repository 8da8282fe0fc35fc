package victims

import (
	"slices"

	"fedq/federation/api"
)

// clear returns the cheapest victims that let one container fit in a room. They last until the next call. Without the
// ask's account it leaves out all that depends on the gainer, and so gives a lower bound for every ask of that shape.
func (s *selection) clear(r *room, k *ask) option {
	if k.account != nil && !s.open(r, k) {
		return option{cost: noCost}
	}
	victims := s.scratch[:0]
	// Under a queue that is at its limit, only room that is freed inside it is of use.
	free, full, over := r.Free, k.atLimit, k.over
	if k.account == nil && k.full != nil {
		full, over = k.full, overBy(k.full, k, nil)
	}
	if full != nil {
		free = free.Min(k.size.Sub(over))
	}
	for i, fits := 0, k.size.Fits(free); i < len(r.candidates) && !fits; i++ {
		c := &r.candidates[i]
		if k.ownNotices && !c.noticed() {
			break
		}
		if c.taken || k.ownNotices && c.noticedFor != k.account {
			continue
		}
		if !k.size.Sub(free).Min(c.size).IsZero() && (full == nil || c.account.within(full)) && s.mayTake(c, k, victims) && s.withinBudget(c, k, victims) {
			victims, free = append(victims, c), free.Add(c.size)
			fits = k.size.Fits(free)
		}
	}
	if s.scratch = victims; !k.size.Fits(free) {
		if r.young && *k.obstacle == api.Cause_CAUSE_UNSPECIFIED {
			*k.obstacle = api.Cause_CAUSE_MIN_RUN_TIME
		}
		return option{cost: noCost}
	}
	// A large victim that came late may make smaller ones before it needless.
	for i := len(victims) - 2; i >= 0; i-- {
		if without := free.Sub(victims[i].size); k.size.Fits(without) {
			victims, free = slices.Delete(victims, i, i+1), without
		}
	}
	return s.price(r, victims, k)
}

// mayTake reports whether a container may go after those that are chosen already.
func (s *selection) mayTake(c *candidate, k *ask, chosen []*candidate) bool {
	a := c.account
	if k.ownNotices && (k.account == nil || c.noticedFor != k.account) || k.account != nil && a.within(k.owed) {
		return false
	}
	planned := s.planned(c, k, chosen)
	if !planned && (!k.scattered || a.floor == nil || !s.Preemptable(a.leaf) || !a.above(s.line(a, c, k, false), c, k, chosen)) {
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

// line returns the level that a queue must be above to lose a container. Only the plan may take it below its global
// guarantee, or else a smaller container that can start again in idle room. So two queues cannot take turns.
func (s *selection) line(a *account, c *candidate, k *ask, planned bool) resources {
	switch {
	case !planned && k.crosses:
		return a.floor.Level.Add(c.size) // A gainer that ends above its guarantee could spare it back.
	case k.guarantee && (planned || c.bulk < s.Bulk(k.size, k.partition) && s.fitsElsewhere(c)):
		return a.floor.Safe()
	}
	return a.floor.Level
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
	return s.Reaches(k.reason, c.account.leaf) && !c.account.less(c.account.due, chosen).Min(c.size).IsZero()
}
