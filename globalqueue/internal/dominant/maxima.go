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

// enforceMaxima takes back what the linear maxima let parents have beyond their real ones: from leaves above
// their guarantee if that will do, and otherwise from all.
func (s *state) enforceMaxima() {
	for _, surplusOnly := range []bool{true, false} {
		for r := range s.resources {
			s.enforceMaximum(r, surplusOnly)
		}
	}
}

func (s *state) enforceMaximum(r int, surplusOnly bool) {
	// By queue: what it holds above its floors or at all, how much of that may go, and the part of this that does.
	held, loose, cut := make([]float64, len(s.queues)), make([]float64, len(s.queues)), make([]float64, len(s.queues))
	aboveFloor := make([]float64, len(s.queues))
	for c, cell := range s.Cells {
		path := &s.pathsOf(int32(c))[r]
		aboveFloor[cell.Queue] += path.amountAt(s.position[c]) - path.Floor
	}
	over := false
	for q := int32(len(s.queues)) - 1; q > 0; q-- {
		if queue := &s.queues[q]; queue.cells > 0 {
			held[q], loose[q] = aboveFloor[q], aboveFloor[q]
			if surplusOnly {
				held[q] = s.totalOf(q)[r]
			}
			// Rounding can put a leaf a hair above its guarantee, and that is no surplus.
			if surplusOnly && queue.weight > 0 {
				loose[q] = min(loose[q], held[q]*(1-1/max(s.level(q)-leniency*settledGuarantee, 1)))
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
		if q := cell.Queue; cut[q] > 0 && aboveFloor[q] > 0 {
			path := &s.pathsOf(int32(c))[r]
			amount := path.amountAt(s.position[c])
			s.position[c] = min(s.position[c], path.furthest(amount-(amount-path.Floor)*cut[q]*loose[q]/aboveFloor[q]))
		}
	}
	s.moveTo(s.position)
}
