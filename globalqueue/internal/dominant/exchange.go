package dominant

import (
	"math"
	"slices"
)

// exchange keeps as much running work as it can without changing any leaf's total, by the primal simplex method.
//
// Its only rows are the crowded sites' resources. A leaf's total needs none, because every column is a move from
// one of the leaf's segments, its key, to another. The search starts from the present positions and is feasible
// throughout, so it can stop when its budget is spent.
type exchange struct {
	*state
	firstRow    []int32 // by site, or -1 for one that is not crowded
	keys        []key   // by queue
	basis       basis
	loss        float64
	leastProfit float64 // of a step that is worth its time
	moving      []int32 // the segments that have a rate
}

// segment is measured in the largest part of any resource that it takes.
type segment struct {
	filled, length, value float64
	rate                  float64 // in the step that is being taken
	basic                 bool    // or a key
}

type key struct{ segment, columns int32 }

const (
	// maxRows bounds the dense inverse, and maxWork the multiplications spent on it: about a second's worth.
	maxRows   = 2000
	maxWork   = 1 << 30
	maxPasses = 40
	// Rates and gains below this are floating-point noise.
	negligible = 1e-7
)

func newExchange(s *state) *exchange {
	e := &exchange{
		state: s, firstRow: make([]int32, len(s.sites)), keys: make([]key, len(s.queues)),
	}
	if e.leastProfit = negligible; !s.small() {
		e.leastProfit = 0.01
	}
	for number, site := range s.sites {
		if e.firstRow[number] = -1; site.crowded {
			e.firstRow[number] = int32(len(e.basis.slack))
			for r, room := range s.roomOf(site.number) {
				e.basis.slack = append(e.basis.slack, room/max(s.Size[r], 1))
			}
		}
	}
	for c, cell := range s.Cells {
		running, waiting := &e.segments[2*c], &e.segments[2*c+1]
		*running, *waiting = segment{}, segment{}
		toUsed, toDemand := e.directionOf(int32(2*c)), e.directionOf(int32(2*c+1))
		for r, path := range s.pathsOf(int32(c)) {
			part := 1 / max(s.Size[r], 1)
			toUsed[r], toDemand[r] = (path.Used-path.Floor)*part, (path.Demand-path.Used)*part
			if first := e.firstRow[cell.Site]; first >= 0 {
				e.basis.slack[int(first)+r] -= path.amountAt(s.position[c]) * part
			}
		}
		running.length, waiting.length = normalize(toUsed), normalize(toDemand)
		running.filled, waiting.filled = min(s.position[c], atUsed)*running.length, max(s.position[c]-atUsed, 0)*waiting.length
		// Running work is worth its memory, and a little even if it has none.
		running.value = max(toUsed[0], 1e-3)
		e.loss += running.value * (running.length - running.filled)
	}
	return e
}

func normalize(direction []float64) (length float64) {
	for _, part := range direction {
		length = max(length, part)
	}
	for r := 0; r < len(direction) && length > 0; r++ {
		direction[r] /= length
	}
	return length
}

func (e *exchange) directionOf(segment int32) []float64 {
	return row(e.direction, segment, e.resources)
}

// run returns the new positions and the part of the loss that they save.
func (e *exchange) run() (positions []float64, saved float64) {
	before := e.loss
	if before == 0 || len(e.basis.slack) > maxRows {
		return nil, 0
	}
	e.basis.start()
	movable := e.movableLeaves()
	// The refills that follow will undo some of the saving.
	_, forced := e.losses()
	goal := (1 + nearEnough) / 2 * forced
	for pass := 0; pass < maxPasses; pass++ {
		atStart, steps := e.loss, e.basis.work
		for i := 0; i < len(movable) && e.basis.work < maxWork; i++ {
			first := movable[i]
			end := first + e.queues[e.Cells[first].Queue].cells
			for tries := end - first; tries > 0 && e.improveLeaf(first, end); tries-- {
				e.releaseRows()
			}
		}
		// Small problems run to the end, since their steps are often degenerate and cost nothing.
		if steps == e.basis.work || !e.small() && (e.loss <= goal || atStart-e.loss < 0.001*e.loss) {
			break
		}
	}
	positions = make([]float64, len(e.Cells))
	for c := range positions {
		running, waiting := &e.segments[2*c], &e.segments[2*c+1]
		if positions[c] = atUsed; running.filled < running.length {
			positions[c] = running.filled / running.length
		} else if waiting.length > 0 {
			positions[c] += waiting.filled / waiting.length
		}
		if math.IsNaN(positions[c]) {
			return nil, 0
		}
	}
	return positions, 1 - e.loss/before
}

// movableLeaves returns the first cell of each leaf that has several, and lacks some of its demand.
func (e *exchange) movableLeaves() (firstCells []int32) {
	for first, end := int32(0), int32(0); int(first) < len(e.Cells); first = end {
		end += e.queues[e.Cells[first].Queue].cells
		if end-first > 1 && slices.ContainsFunc(e.segments[2*first:2*end], func(s segment) bool { return s.filled < s.length }) {
			firstCells = append(firstCells, first)
		}
	}
	return firstCells
}

// profit is what one more unit of a segment is worth at the present prices.
func (e *exchange) profit(segment int32) float64 {
	profit := e.segments[segment].value
	if first := e.firstRow[e.Cells[segment/2].Site]; first >= 0 {
		for r, part := range e.directionOf(segment) {
			profit -= part * e.basis.price[int(first)+r]
		}
	}
	return profit
}

// improveLeaf takes the most profitable step among a leaf's cells, if there is one.
func (e *exchange) improveLeaf(first, end int32) bool {
	grow, shrink, best, worst := int32(-1), int32(-1), math.Inf(-1), math.Inf(1)
	for c := first; c < end; c++ {
		running, waiting := &e.segments[2*c], &e.segments[2*c+1]
		if running.basic || waiting.basic {
			continue
		}
		up, down := 2*c+1, 2*c
		if running.filled < running.length {
			up--
		} else if waiting.filled > 0 {
			down++
		}
		if s := &e.segments[up]; s.filled < s.length {
			if profit := e.profit(up); profit > best {
				grow, best = up, profit
			}
		}
		if e.segments[down].filled > 0 {
			if profit := e.profit(down); profit < worst {
				shrink, worst = down, profit
			}
		}
	}
	queue := e.Cells[first].Queue
	key := &e.keys[queue]
	if key.columns == 0 {
		if best-worst < e.leastProfit || grow/2 == shrink/2 {
			return false
		}
		key.segment = shrink
		e.step(column{grow, queue}, 1, best-worst)
		return true
	}
	switch level := e.profit(key.segment); {
	case max(best-level, level-worst) < e.leastProfit:
		return false
	case best-level > level-worst:
		e.step(column{grow, queue}, 1, best-level)
	default:
		e.step(column{shrink, queue}, -1, worst-level)
	}
	return true
}

// releaseRows lets go of resources that are used up at a negative price.
func (e *exchange) releaseRows() {
	for row := range e.basis.price {
		if price := e.basis.price[row]; price < -negligible {
			e.step(column{int32(row), slackColumn}, 1, -price)
		}
	}
}
