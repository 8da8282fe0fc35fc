package dominant

import (
	"math"
	"slices"
)

// The parts of a leaf's level by which a cell may move and still count as settled. The start is judged more
// leniently, so that a plan which is fed back as usage is left alone.
const (
	settled        = 0.002
	settledAtStart = 3 * settled
)

// differs reports whether the refill moves any cell by more than the tolerance.
func (s *state) differs() bool {
	w := &s.scratch
	for k, c := range w.site.cells {
		if w.seats[k].position == s.position[c] {
			continue
		}
		q := s.Cells[c].Queue
		yardstick, paths := row(s.yardstick, q, s.resources), s.pathsOf(c)
		moved := func(r int) float64 {
			return math.Abs(paths[r].amountAt(w.seats[k].position)-paths[r].amountAt(s.position[c])) / yardstick[r]
		}
		most, rounding := 0.0, 0.0
		for r := range paths {
			most = max(most, moved(r))
		}
		// Rounding may have shifted a unit in each of the leaf's cells. Only a large site can overlook that many.
		for r, room := range s.roomOf(w.site.number) {
			if moved(r) >= most/2 {
				rounding = max(rounding, max(0.999, min(float64(s.queues[q].cells+1), room/1000))/yardstick[r])
			}
		}
		level := s.queues[q].amount / s.queues[q].share
		if s.unsettled && most > settled*level+rounding/4 || most > settledAtStart*level+rounding {
			return true
		}
	}
	return false
}

func (s *state) overflows(site *site) bool {
	for r, room := range s.roomOf(site.number) {
		for _, c := range site.cells {
			room -= s.pathsOf(c)[r].amountAt(s.position[c])
		}
		if room < -1e-3 {
			return true
		}
	}
	return false
}

// commit takes over the refill's positions.
func (s *state) commit() {
	w := &s.scratch
	tree := w.site.tree
	for b := range tree.Branches {
		branch := &tree.Branches[b]
		for _, child := range tree.Queues[branch.First:branch.End] {
			s.queues[tree.Queues[branch.Node]].amount -= s.queues[child].amount
		}
	}
	for k, c := range w.site.cells {
		if position := w.seats[k].position; position != s.position[c] {
			q := s.Cells[c].Queue
			for r, path := range s.pathsOf(c) {
				s.totalOf(q)[r] += path.amountAt(position) - path.amountAt(s.position[c])
			}
			s.position[c], s.queues[q].amount = position, s.level(q)*s.queues[q].share
		}
	}
	for _, branch := range slices.Backward(tree.Branches) {
		for _, child := range tree.Queues[branch.First:branch.End] {
			s.queues[tree.Queues[branch.Node]].amount += s.queues[child].amount
		}
	}
}
