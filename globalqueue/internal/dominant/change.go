package dominant

import "slices"

// A site counts as settled while a refill moves less than these parts of its room, and of any guarantee that is
// not met. The start is judged more leniently, so that a plan which is fed back as usage is left alone.
const (
	settledSite      = 0.02
	settledGuarantee = 0.002
	leniency         = 2
)

func (s *state) differs() bool {
	moved, short := s.change()
	if s.unsettled {
		return moved > settledSite || short > settledGuarantee
	}
	return moved > leniency*settledSite || short > leniency*settledGuarantee
}

// change returns the part of the site that the refill takes from some cells for others, and the most that it
// raises the level of a leaf that is below its guarantee. Neither counts what rounding may have shifted.
func (s *state) change() (moved, short float64) {
	w := &s.scratch
	for r, room := range s.roomOf(w.site.number) {
		gained, lost := 0.0, 0.0
		for k, c := range w.site.cells {
			if position := w.seats[k].position; position != s.position[c] {
				path := &w.ramps[k*s.resources+r].Path
				if more := path.amountAt(position) - path.amountAt(s.position[c]); more > 0 {
					gained += more
				} else {
					lost -= more
				}
			}
		}
		moved = max(moved, (max(gained, lost)-1)/max(room, 1))
	}
	for k, c := range w.site.cells {
		if queue := &s.queues[s.Cells[c].Queue]; queue.amount < queue.weight && w.seats[k].position > s.position[c] {
			short = max(short, s.rise(c, w.seats[k].position))
		}
	}
	return moved, short
}

// rise returns how much nearer its guarantee a leaf comes when a cell grows to a position.
func (s *state) rise(c int32, position float64) float64 {
	q := s.Cells[c].Queue
	queue, yardstick, paths := &s.queues[q], row(s.yardstick, q, s.resources), s.pathsOf(c)
	gain := func(r int) float64 {
		return (paths[r].amountAt(position) - paths[r].amountAt(s.position[c])) / yardstick[r]
	}
	most, rounding := 0.0, 0.0
	for r := range paths {
		most = max(most, gain(r))
	}
	// Rounding may have shifted a unit in each of the leaf's cells. Only a large site can overlook that many.
	for r, room := range s.roomOf(s.Cells[c].Site) {
		if gain(r) >= most/2 {
			rounding = max(rounding, max(0.999, min(float64(queue.cells+1), room/1000))/yardstick[r])
		}
	}
	if s.unsettled {
		rounding /= 4
	}
	return min(most, 1-queue.amount/queue.weight) - rounding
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
