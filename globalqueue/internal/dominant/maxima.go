package dominant

import "math"

func (s *state) linearizeMaximum(q int32, step float64) {
	queue, maximum := &s.queues[q], math.Inf(1)
	for r, amount := range s.totalOf(q) {
		if limit := s.Maximum[r][q]; amount > 0 && limit < s.Maximum[r][s.Parent[q]] {
			maximum = min(maximum, queue.amount*limit/amount)
		}
	}
	if !math.IsInf(queue.maximum+maximum, 1) {
		maximum = queue.maximum + step*(maximum-queue.maximum)
	}
	queue.maximum = maximum
}

// enforceMaxima takes back what the linear maxima let parents have beyond their real ones: first surplus that
// does not run yet, then any surplus, and then whatever is not protected.
func (s *state) enforceMaxima() {
	if !s.capped {
		return
	}
	for _, pass := range []struct {
		kept        float64
		surplusOnly bool
	}{{atUsed, true}, {atFloor, true}, {atFloor, false}} {
		for r := range s.resources {
			s.enforceMaximum(r, pass.kept, pass.surplusOnly)
		}
	}
}

// enforceMaximum moves no cell back past the position kept.
func (s *state) enforceMaximum(r int, kept float64, surplusOnly bool) {
	// By queue: what counts against its maximum, how much of that may go, and the part of this that does.
	held, loose, cut := make([]float64, len(s.queues)), make([]float64, len(s.queues)), make([]float64, len(s.queues))
	movable := make([]float64, len(s.queues))
	for c, cell := range s.Cells {
		path := &s.pathsOf(int32(c))[r]
		movable[cell.Queue] += max(path.amountAt(s.position[c])-path.amountAt(kept), 0)
	}
	over := false
	for q := int32(len(s.queues)) - 1; q > 0; q-- {
		if queue := &s.queues[q]; queue.cells > 0 {
			held[q], loose[q] = movable[q], movable[q]
			if surplusOnly {
				held[q] = s.totalOf(q)[r]
			}
			// Rounding can put running work a hair above its guarantee, and that is no surplus.
			if surplusOnly && queue.weight > 0 {
				loose[q] = min(loose[q], held[q]*(1-1/max(s.level(q)-(atUsed-kept)*leniency*settledGuarantee, 1)))
			}
		}
		if excess := min(held[q]-s.Maximum[r][q], loose[q]); excess > 1e-9*held[q] {
			cut[q], over = excess/loose[q], true
			held[q] -= excess
		}
		if parent := s.Parent[q]; parent >= 0 {
			held[parent] += held[q]
			loose[parent] += loose[q] * (1 - cut[q])
		}
	}
	if !over {
		return
	}
	for q, parent := range s.Parent {
		if parent >= 0 {
			cut[q] = 1 - (1-cut[q])*(1-cut[parent])
		}
	}
	for c, cell := range s.Cells {
		if q := cell.Queue; cut[q] > 0 && movable[q] > 0 && s.position[c] > kept {
			path := &s.pathsOf(int32(c))[r]
			amount := path.amountAt(s.position[c])
			s.position[c] = min(s.position[c], path.furthest(amount-max(amount-path.amountAt(kept), 0)*cut[q]*loose[q]/movable[q]))
		}
	}
	s.moveTo(s.position)
}
