package dominant

import (
	"math"
	"slices"

	"fedq/globalqueue/internal/fill"
)

// column is a move from a queue's key to a segment, or else the slack of a row.
type column struct{ index, queue int32 }

const slackColumn = -1

type basis struct {
	columns      []column
	inverse      []float64 // by row of the problem, then column of the basis
	slack, price []float64 // by row
	// effect is the entering column in terms of the basis.
	effect []float64
	work   int
}

func (b *basis) start() {
	rows := len(b.slack)
	b.columns, b.inverse = make([]column, rows), make([]float64, rows*rows)
	b.price, b.effect = make([]float64, rows), make([]float64, rows)
	for i := range rows {
		b.columns[i], b.inverse[i*rows+i], b.slack[i] = column{int32(i), slackColumn}, 1, max(b.slack[i], 0)
	}
}

func (b *basis) addRow(index int32, factor float64) {
	effect := b.effect
	for i, x := range row(b.inverse, index, len(effect)) {
		effect[i] += factor * x
	}
}

func (b *basis) pivot(at int, entering column, profit float64) {
	effect, scale := b.effect, 1/b.effect[at]
	for index := range b.price {
		line := row(b.inverse, int32(index), len(effect))
		if factor := line[at] * scale; math.Abs(factor) > 1e-13 {
			for i, x := range effect {
				line[i] -= factor * x
			}
			line[at] = factor
			b.price[index] += profit * factor
			b.work += len(effect)
		}
	}
	b.columns[at] = entering
}

func (e *exchange) addSegment(segment int32, sign float64) {
	if first := e.firstRow[e.Cells[segment/2].Site]; first >= 0 {
		for r, part := range e.directionOf(segment) {
			if part != 0 {
				e.basis.addRow(first+int32(r), sign*part)
			}
		}
	}
}

func (e *exchange) setRate(c column, rate float64) {
	e.moving = append(e.moving, c.index, e.keys[c.queue].segment)
	e.segments[c.index].rate += rate
	e.segments[e.keys[c.queue].segment].rate -= rate
}

// step moves along a column, in the direction of sign, until a segment or a row stops it.
func (e *exchange) step(entering column, sign, profit float64) {
	b := &e.basis
	clear(b.effect)
	b.work += 8 * (len(b.effect) + 1)
	if e.moving = e.moving[:0]; entering.queue == slackColumn {
		b.addRow(entering.index, 1)
	} else {
		e.addSegment(entering.index, 1)
		e.addSegment(e.keys[entering.queue].segment, -1)
		e.setRate(entering, sign)
	}
	distance, blocker := e.reach(sign)
	if math.IsInf(distance, 1) {
		distance = 0
	}
	for _, index := range e.moving {
		s := &e.segments[index]
		s.filled = fill.Clamp(s.filled+distance*s.rate, 0, s.length)
		if blocker.queue != slackColumn && blocker.index == index && s.rate != 0 {
			s.filled = math.Round(s.filled/s.length) * s.length
		}
		s.rate = 0
	}
	for i, c := range b.columns {
		if c.queue == slackColumn {
			b.slack[c.index] = max(b.slack[c.index]-sign*distance*b.effect[i], 0)
		}
	}
	if entering.queue == slackColumn {
		b.slack[entering.index] = distance
	}
	e.loss -= sign * distance * profit
	if blocker != entering && blocker.index >= 0 {
		e.swap(blocker, entering, profit)
	}
}

// reach returns how far the step can go, and what stops it.
func (e *exchange) reach(sign float64) (distance float64, blocker column) {
	b := &e.basis
	distance, blocker = math.Inf(1), column{-1, slackColumn}
	for i, c := range b.columns {
		switch rate := -sign * b.effect[i]; {
		case math.Abs(rate) < negligible:
		case c.queue != slackColumn:
			e.setRate(c, rate)
		case rate < 0 && b.slack[c.index] < -rate*distance:
			distance, blocker = b.slack[c.index]/-rate, c
		}
	}
	for _, index := range e.moving {
		s := &e.segments[index]
		left, speed := s.filled, math.Abs(s.rate)
		if s.rate > 0 {
			left = s.length - s.filled
		}
		if speed >= negligible && left < speed*distance {
			distance, blocker = left/speed, column{index, e.Cells[index/2].Queue}
		}
	}
	return distance, blocker
}

// swap puts the entering column into the basis, in place of what blocked it.
func (e *exchange) swap(leaving, entering column, profit float64) {
	b := &e.basis
	at := slices.Index(b.columns, leaving)
	if at < 0 {
		if e.keys[leaving.queue].columns == 0 {
			return
		}
		at = e.changeKey(leaving.queue, entering)
	}
	b.pivot(at, entering, profit)
	if leaving.queue != slackColumn {
		key := &e.keys[leaving.queue]
		key.columns--
		e.segments[leaving.index].basic, e.segments[key.segment].basic = false, key.columns > 0
	}
	if entering.queue != slackColumn {
		key := &e.keys[entering.queue]
		key.columns++
		e.segments[entering.index].basic, e.segments[key.segment].basic = true, true
	}
}

// changeKey makes another of a queue's segments its key, and returns the column that the old key then has.
func (e *exchange) changeKey(queue int32, entering column) int {
	b := &e.basis
	var own []int
	for i, c := range b.columns {
		if c.queue == queue {
			own = append(own, i)
		}
	}
	at := own[0]
	restate := func(line []float64) {
		sum := 0.0
		for _, i := range own {
			sum += line[i]
		}
		line[at] = -sum
	}
	for index := range b.price {
		restate(row(b.inverse, int32(index), len(b.effect)))
	}
	if restate(b.effect); entering.queue == queue {
		b.effect[at]++
	}
	b.columns[at].index, e.keys[queue].segment = e.keys[queue].segment, b.columns[at].index
	return at
}
