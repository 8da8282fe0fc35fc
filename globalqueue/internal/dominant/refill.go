package dominant

import (
	"math"
	"slices"

	"fedq/globalqueue/internal/fill"
)

type refillKind bool

const (
	anew     refillKind = false
	growOnly refillKind = true
)

// scratch holds the site that is being refilled.
type scratch struct {
	site  *site
	seats []seat
	ramps []ramp // by seat and resource
	load  []float64
	// exhausted has a bit for each resource that has run out, and that no seat can take more of.
	exhausted uint64
	tolerance float64
}

// seat is a cell's position and its bounds.
type seat struct{ low, position, high, perAmount float64 }

// ramp is a path, with the level that its resource would put the leaf at, at each of its three corners.
type ramp struct {
	Path
	floor, used, demand float64
}

// leastRise makes a level rise a little even where another resource sets it, so that it can be inverted.
const leastRise = 1 + 1e-6

func (r *ramp) levelAt(position float64) float64 {
	return along(r.floor, r.used, r.demand, position)
}

func (r *ramp) positionAt(level float64) float64 {
	switch {
	case level >= r.demand:
		return atDemand
	case level >= r.used:
		return atUsed + (level-r.used)/(r.demand-r.used)
	case level > r.floor:
		return (level - r.floor) / (r.used - r.floor)
	}
	return atFloor
}

// refill shares out one site, first up to guarantees and then by the tree. It reports whether that changed the
// site by more than the tolerance.
func (s *state) refill(site *site, kind refillKind) bool {
	if site.tree == nil {
		return false
	}
	s.try(site, kind)
	changed := s.differs()
	if changed || kind == growOnly || s.unsettled || s.overflows(site) {
		s.commit()
	}
	s.unsettled = s.unsettled || changed
	return changed
}

func (s *state) try(site *site, kind refillKind) {
	s.seat(site, kind)
	if kind == growOnly || s.raiseToGuarantees() {
		s.raiseByTree()
	}
}

func (s *state) seat(site *site, kind refillKind) {
	w := &s.scratch
	// A site with few cells is filled to the last unit. With many, rounding outweighs a looser tolerance.
	w.site, w.exhausted, w.tolerance = site, 0, min(1e-12*float64(len(site.cells)*len(site.cells)+1), 1e-5)
	w.seats = slices.Grow(w.seats[:0], len(site.cells))[:len(site.cells)]
	w.ramps = slices.Grow(w.ramps[:0], len(site.cells)*s.resources)[:len(site.cells)*s.resources]
	w.load = slices.Grow(w.load[:0], s.resources)[:s.resources]
	for k, c := range site.cells {
		q := s.Cells[c].Queue
		seat := seat{high: atDemand, perAmount: 1 / s.queues[q].share}
		if kind == growOnly {
			seat.low = s.position[c]
		}
		total, yardstick, ramps := s.totalOf(q), row(s.yardstick, q, s.resources), row(w.ramps, int32(k), s.resources)
		paths := s.pathsOf(c)
		for r := range paths {
			path := &paths[r]
			elsewhere, perUnit := total[r]-path.amountAt(s.position[c]), 1/yardstick[r]
			if elsewhere < 1e-6 {
				elsewhere = 0
			}
			ramp := &ramps[r]
			ramp.Path, ramp.floor = *path, (elsewhere+path.Floor)*perUnit
			ramp.used = fill.Clamp((elsewhere+path.Used)*perUnit, ramp.floor*leastRise, math.MaxFloat64)
			ramp.demand = fill.Clamp((elsewhere+path.Demand)*perUnit, ramp.used*leastRise, math.MaxFloat64)
			if s.queues[q].capped {
				seat.high = fill.Clamp(path.furthest(s.Maximum[r][q]-elsewhere), seat.low, seat.high)
			}
		}
		seat.position = seat.low
		w.seats[k] = seat
	}
	s.overflow()
	s.noteExhausted()
}

// moveToLevel puts a seat where its leaf reaches a level.
func (s *state) moveToLevel(k int, level float64) {
	seat, ramps := &s.scratch.seats[k], row(s.scratch.ramps, int32(k), s.resources)
	position := seat.high
	for r := range ramps {
		if p := ramps[r].positionAt(level); p < position {
			position = p
		}
	}
	seat.position = fill.Clamp(position, seat.low, seat.high)
}

// overflow adds up the load, and returns the largest fraction by which a resource that is left is overdrawn.
func (s *state) overflow() float64 {
	w, worst := &s.scratch, -1.0
	for r, room := range s.roomOf(w.site.number) {
		load := 0.0
		for k := range w.seats {
			load += w.ramps[k*s.resources+r].amountAt(w.seats[k].position)
		}
		if w.load[r] = load; w.exhausted>>r&1 == 0 {
			worst = max(worst, (load-room)/max(room, 1))
		}
	}
	return worst
}

// noteExhausted stops the seats that need a resource which has now run out. It reports whether any can go on.
func (s *state) noteExhausted() (growing bool) {
	w := &s.scratch
	for r, room := range s.roomOf(w.site.number) {
		if w.exhausted>>r&1 == 1 || w.load[r] < room-2*w.tolerance*max(room, 1) {
			continue
		}
		w.exhausted |= 1 << r
		for k := range w.seats {
			seat, path := &w.seats[k], &w.ramps[k*s.resources+r].Path
			if seat.position < atUsed && path.Used > path.Floor {
				seat.high = seat.position
			} else if path.Demand > path.Used {
				seat.high = fill.Clamp(atUsed, seat.position, seat.high)
			}
		}
	}
	for k := range w.seats {
		seat := &w.seats[k]
		seat.low = seat.position
		growing = growing || seat.high > seat.low && s.takesMore(k)
	}
	return growing
}

func (s *state) takesMore(k int) bool {
	seat := &s.scratch.seats[k]
	ramps := row(s.scratch.ramps, int32(k), s.resources)
	for r := range ramps {
		if ramps[r].amountAt(seat.high) > ramps[r].amountAt(seat.low) {
			return true
		}
	}
	return false
}

// raiseToGuarantees reports whether any seat can go further.
func (s *state) raiseToGuarantees() bool {
	w := &s.scratch
	overflowAt := func(level float64) float64 {
		for k, c := range w.site.cells {
			queue := &s.queues[s.Cells[c].Queue]
			if s.moveToLevel(k, level); queue.lacking == 0 {
				continue
			}
			seat := &w.seats[k]
			for r, ramp := range row(w.ramps, int32(k), s.resources) {
				if queue.lacking>>r&1 == 1 {
					seat.position = fill.Clamp(ramp.furthest(0), seat.low, seat.position)
				}
			}
		}
		return s.overflow()
	}
	for range s.resources + 1 {
		over := fill.Sample{At: 1, Value: overflowAt(1)}
		if over.Value <= 0 {
			return s.noteExhausted()
		}
		overflowAt(fill.Reach(overflowAt, fill.Sample{Value: overflowAt(0)}, over, w.tolerance))
		if !s.noteExhausted() {
			break
		}
	}
	return false
}

func (s *state) raiseByTree() {
	w := &s.scratch
	tree := w.site.tree
	var last fill.Sample
	overflowAt := func(amount float64) float64 {
		tree.Offer(amount, w.site.all)
		for k, node := range tree.Leaves {
			switch n, seat := &tree.Nodes[node], &w.seats[k]; {
			case n.Offer >= n.High:
				seat.position = seat.high
			case n.Offer <= n.Low:
				seat.position = seat.low
			default:
				s.moveToLevel(k, n.Offer*seat.perAmount)
			}
		}
		last = fill.Sample{At: amount, Value: s.overflow()}
		return last.Value
	}
	for range s.resources {
		s.boundTree()
		root := tree.Nodes[0]
		amount := s.search(overflowAt, root.Low, root.High)
		if amount != last.At {
			overflowAt(amount)
		}
		if amount == root.High || !s.noteExhausted() {
			break
		}
	}
}

// search returns the root's amount at which the site is full, or high. It looks near the present one first.
func (s *state) search(overflowAt func(float64) float64, low, high float64) float64 {
	sample := func(amount float64) fill.Sample {
		amount = fill.Clamp(amount, low, high)
		return fill.Sample{At: amount, Value: overflowAt(amount)}
	}
	size := 0.0
	for r, room := range s.roomOf(s.scratch.site.number) {
		size = max(size, max(room, 1)/max(s.Size[r], 1))
	}
	near := sample(s.queues[0].amount)
	for step := -2 * size * (near.Value + s.scratch.tolerance/2); math.Abs(step) < math.MaxFloat64 && step != 0; step *= 4 {
		if near.Value <= 0 && (near.Value >= -s.scratch.tolerance || near.At == high) || near.Value > 0 && near.At == low {
			return near.At
		}
		switch far := sample(near.At + step); {
		case near.Value <= 0 && far.Value > 0:
			return fill.Reach(overflowAt, near, far, s.scratch.tolerance)
		case near.Value > 0 && far.Value <= 0:
			return fill.Reach(overflowAt, far, near, s.scratch.tolerance)
		default:
			near = far
		}
	}
	return near.At
}

func (s *state) boundTree() {
	w := &s.scratch
	tree := w.site.tree
	for k, node := range tree.Leaves {
		queue, seat := &s.queues[tree.Queues[node]], &w.seats[k]
		var low, high float64
		ramps := row(w.ramps, int32(k), s.resources)
		for r := range ramps {
			ramp := &ramps[r]
			low, high = fill.Clamp(ramp.levelAt(seat.low), low, math.MaxFloat64), fill.Clamp(ramp.levelAt(seat.high), high, math.MaxFloat64)
		}
		tree.Nodes[node] = fill.Node{Low: low * queue.share, High: high * queue.share, Weight: queue.weight}
	}
	for b := range tree.Branches {
		branch := &tree.Branches[b]
		queue := &s.queues[tree.Queues[branch.Node]]
		branch.Base, branch.Maximum, tree.Nodes[branch.Node].Weight = queue.amount, queue.maximum, queue.weight
		for _, child := range tree.Queues[branch.First:branch.End] {
			branch.Base -= s.queues[child].amount
		}
	}
	tree.RollUp(w.site.all)
}
