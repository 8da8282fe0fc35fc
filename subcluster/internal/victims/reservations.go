package victims

import (
	"slices"

	"fedq/subcluster/internal/model"
)

func (s *selection) addReservation(r *room, c *candidate) {
	r.reservation, s.reservations, c.account.reservations = c, append(s.reservations, c), append(c.account.reservations, c)
	if !s.givesWay(c.account) {
		if c.account.reserved == nil {
			c.account.reserved = map[resources]int64{}
		}
		c.account.reserved[s.Counted(c.size)]++
		return
	}
	s.dueReservations = s.dueReservations || c.account.leaf.Due
	for a := c.account; a != nil; a = a.parent {
		a.yielding = a.yielding.Add(c.size)
	}
}

// open reports whether the RM would offer a room to an ask. It serves a reserved node only to the reservation.
func (s *selection) open(r *room, k *ask) bool {
	own := r.ReservedFor == k.account.path && (r.reservation == nil || s.Counted(r.reservation.size) == k.size)
	return r.ReservedFor == "" || own || r.reservation != nil && s.yields(r.reservation, k)
}

// yields reports whether a reservation gives way to an ask. It holds no work, so for a guarantee any may.
func (s *selection) yields(c *candidate, k *ask) bool {
	if size := s.Counted(c.size); c.account == k.account {
		return size != k.size && (k.account.reserved[size] > 0 || s.givesWay(c.account))
	}
	return s.Reaches(k.reason, c.account.leaf) || k.guarantee && (c.account.stuck || s.Preemptable(c.account.leaf))
}

// givesWay reports whether a leaf's reservations are among those that count against no limit.
func (s *selection) givesWay(a *account) bool { return a.leaf.Due || a.stuck || s.Preemptable(a.leaf) }

// traded returns the reservation that the RM would give up for a container, if any: the node's, or else one of the
// same application's.
func (s *selection) traded(k *ask, request *model.Request, r *room) (found *candidate) {
	for i := 0; i < len(k.account.reservations) && k.account.reserved[k.size] > 0; i++ {
		c := k.account.reservations[i]
		if !c.taken && s.Counted(c.size) == k.size && (c == r.reservation || found == nil && c.Application == request.Application) {
			found = c
		}
	}
	return found
}

// dropReservations takes the victims' reservations, and any other that is in the way, the gainer's own too: on the
// node, or because the RM counts it against a limit.
func (s *selection) dropReservations(k *ask, request *model.Request, r *room) {
	overfull := func(c *candidate) bool {
		for a := k.account; a != nil; a = a.parent {
			if a.limited && s.Exceeds(a.used, a.limit) && (c == nil || c.account.within(a)) {
				return true
			}
		}
		return false
	}
	if r.reservation == nil && !s.dueReservations && !overfull(nil) {
		return
	}
	s.dueReservations = false
	s.reservations = slices.DeleteFunc(s.reservations, func(c *candidate) bool {
		due := c.account.leaf.Due
		// Another application of the gainer's could not trade it for the container.
		untraded := c.account == k.account && c != r.reservation && c.Application != request.Application && k.account.reserved[k.size] > 0
		if c.Partition != k.partition || c.taken || !untraded && !s.yields(c, k) || c != r.reservation && !due && !overfull(c) {
			s.dueReservations = s.dueReservations || due
			return false
		}
		yielding := s.givesWay(c.account)
		if !yielding {
			k.account.reserved[s.Counted(c.size)]--
		}
		for a := c.account; a != nil; a = a.parent {
			if a.used = a.used.Sub(c.size); yielding {
				a.yielding = a.yielding.Sub(c.size)
			}
		}
		s.drop(c, request, k)
		return true
	})
}

// giveWay opens a reservation's node to others.
func (c *candidate) giveWay() { c.taken, c.room.reservation, c.room.ReservedFor = true, nil, "" }

// drop also has the RM pass over a gainer's own application, which would reserve again before the others were served.
func (s *selection) drop(reservation *candidate, request *model.Request, k *ask) {
	reservation.giveWay()
	s.addClearing(request, k, false, reservation)
	if reservation.account == k.account {
		s.note(reservation.Application, hasNoNode)
	}
}

// dropVainReservations is for a gainer that leaves free room alone. What it has reserved for containers that got no
// place counts against its user limit.
func (s *selection) dropVainReservations(asks []*ask) {
	k := asks[slices.IndexFunc(asks, func(k *ask) bool { return k.lastServed != nil })]
	for _, c := range k.account.reservations {
		if !c.taken && s.outcomes[c.Application] < awaitsRoom {
			s.drop(c, k.lastServed, k)
		}
	}
}
