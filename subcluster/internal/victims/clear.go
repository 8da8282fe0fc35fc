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
	// Under a queue that is at its limit, only room that is freed inside it is of use.
	free, full, over := r.Free, k.atLimit, k.over
	if k.account == nil && k.full != nil {
		full, over = k.full, overBy(k.full, k, nil)
	}
	if full != nil {
		free = free.Min(k.size.Sub(over))
	}
	victims, left, crowdedOut := s.gather(r, k, full, free, s.scratch[:0])
	// Only a queue's last container may cross its floor, so cheap ones can use up what a large one needs.
	if !k.size.Fits(left) && crowdedOut != nil {
		victims, left, _ = s.gather(r, k, full, free.Add(crowdedOut.size), append(victims[:0], crowdedOut))
	}
	if s.scratch, free = victims, left; !k.size.Fits(free) {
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

// gather adds victims, cheapest first, until the container fits. It also returns what is then free, and the largest
// container that could have gone but for those before it. full is nil, or the queue that they must lie under.
func (s *selection) gather(r *room, k *ask, full *account, free resources, victims []*candidate) (_ []*candidate, _ resources, crowdedOut *candidate) {
	given := len(victims)
	for i, fits := 0, k.size.Fits(free); i < len(r.candidates) && !fits; i++ {
		c := &r.candidates[i]
		if k.ownNotices && !c.noticed() {
			break
		}
		switch {
		case c.taken, k.ownNotices && c.noticedFor != k.account, given > 0 && c == victims[0]:
		case k.size.Sub(free).Min(c.size).IsZero(), full != nil && !c.account.within(full):
		case s.mayTake(c, k, victims) && s.withinBudget(c, k, victims):
			victims, free = append(victims, c), free.Add(c.size)
			fits = k.size.Fits(free)
		case len(victims) > 0 && !c.size.Fits(victims[len(victims)-1].size) && (crowdedOut == nil || !c.size.Fits(crowdedOut.size)):
			if s.mayTake(c, k, nil) && s.withinBudget(c, k, nil) {
				crowdedOut = c
			}
		}
	}
	return victims, free, crowdedOut
}
