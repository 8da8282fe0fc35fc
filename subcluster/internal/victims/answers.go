package victims

import (
	"cmp"
	"slices"
	"time"

	"fedq/subcluster/internal/model"
)

// spareTheBusy trades victims for containers that have less to lose, by their application's own word. That word is not
// trusted. So it counts only after the choice is made, and only among the application's own containers of one size.
func (s *selection) spareTheBusy() {
	for i := 0; i < len(s.clearings) && s.anyAnswer; i++ {
		victims := s.clearings[i].Victims
		s.trade(victims)
		for j := 0; j < len(victims) && len(victims) > 1; j++ {
			s.trade(victims[j : j+1])
		}
	}
}

// trade replaces victims on one node by as many on one node, if those lose less and make the same room.
func (s *selection) trade(victims []Victim) {
	first, lost := victims[0].candidate, time.Duration(0)
	for _, victim := range victims {
		c := victim.candidate
		if c.Activity == nil || c.Substitute != nil || c.Phase != model.Running || c.master || !c.alike(first) || c.room != first.room ||
			c.noticed() && (s.MayMove == nil || !s.MayMove(c.ID)) {
			return
		}
		lost += loss(c)
	}
	a, found := first.application, map[*room][]*candidate{}
	if !a.sorted {
		a.sorted = true
		slices.SortFunc(a.answered, func(x, y *candidate) int { return cmp.Or(cmp.Compare(loss(x), loss(y)), compareCandidates(x, y)) })
	}
	for _, c := range a.answered {
		if loss(c) >= lost {
			return
		}
		if c.taken || !c.alike(first) {
			continue
		}
		found[c.room] = append(found[c.room], c)
		others, instead := found[c.room], time.Duration(0)
		for _, other := range others {
			instead += loss(other)
		}
		if len(others) != len(victims) || instead >= lost || !s.moveGuests(first.room, c.room, c.size.Times(int64(len(others)))) {
			continue
		}
		for i, other := range others {
			other.taken, victims[i] = true, Victim{
				Container: other.Container, Index: int(other.index), InPlaceOf: cmp.Or(victims[i].InPlaceOf, victims[i].Container), candidate: other,
			}
		}
		return
	}
}

func (c *candidate) alike(other *candidate) bool {
	return c.application == other.application && c.account == other.account && c.size == other.size
}

// loss is the work that a kill would undo. How long held data took to compute is not known, so it counts as a task
// that is just under a second old: more than nothing, and less than any that runs.
func loss(c *candidate) time.Duration {
	const mostTasks, longest = 1 << 10, 24 * time.Hour // A lie must not overflow.
	tasks, age := min(max(c.Activity.Tasks, 0), mostTasks), min(max(c.Activity.TaskAge, 0), longest)
	return time.Duration(tasks)*(age+time.Second) + time.Duration(bit(c.Activity.HoldsData))*(time.Second-1)
}

// moveGuests frees an amount on one node instead of another, if the containers that were to use it can follow.
func (s *selection) moveGuests(from, to *room, amount resources) bool {
	if from == to {
		return true
	}
	staying, moved := len(from.guests), resources{}
	for staying > 0 && !from.guests[staying-1].Strict && s.Exceeds(amount, from.Free.Add(moved)) {
		staying--
		moved = moved.Add(s.Counted(from.guests[staying].Size))
	}
	if to.ReservedFor != "" || from.ReservedFor != "" || s.Exceeds(amount, from.Free.Add(moved)) || s.Exceeds(moved, to.Free.Add(amount)) {
		return false
	}
	from.Free, to.Free = from.Free.Add(moved).Sub(amount), to.Free.Add(amount).Sub(moved)
	from.guests, to.guests = from.guests[:staying], append(to.guests, from.guests[staying:]...)
	return true
}
