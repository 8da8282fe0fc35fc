// Package dominant shares several resources among cells whose requests differ in shape.
//
// A cell grows along a path: from its floor to its usage, and on to its demand. Its position on that path runs
// from 0 through 1 to 2. Sites are refilled one at a time, counting what each queue holds elsewhere, until none
// changes. A linear program then moves each leaf's total to where it takes least from running work.
package dominant

import (
	"math"
	"slices"

	"fedq/globalqueue/internal/fill"
	"fedq/globalqueue/internal/index"
)

// Problem is one partition. A list "by x and resource" has the resources of each x side by side; memory is first.
type Problem struct {
	Size               []float64   // by resource
	Guarantee, Maximum [][]float64 // by resource, then queue
	// Unguaranteed has a bit for each resource that no queue has any guarantee of.
	Unguaranteed uint64
	Parent       []int32
	Spanner      *fill.Spanner
	Room         []float64 // by site and resource
	Cells        []Cell    // by queue
	Paths        []Path    // by cell and resource
	BySite       index.Groups
	// Guess returns a rough answer, as positions. It is asked for where the start is far from fair.
	Guess func() []float64
}

// Cell is one leaf in one site.
type Cell struct{ Queue, Site int32 }

const (
	maxSweeps    = 60
	maxExchanges = 6
	// An exchange that saves less than this part of the loss is not worth unsettling the totals.
	worthwhile = 0.15
)

// Share returns the amounts by cell and resource.
func Share(p *Problem) []float64 {
	s := newState(p)
	if s.farFromFair() {
		s.unsettled = true
		s.moveTo(p.Guess())
		// The exchange is about to move things again, so the guess need only be made to fit.
		s.settle(2)
		if positions, saved := newExchange(s).run(); saved > 0 {
			s.moveTo(positions)
		}
	}
	s.settle(maxSweeps)
	for range maxExchanges {
		positions, saved := newExchange(s).run()
		if saved < worthwhile {
			break
		}
		s.moveTo(positions)
		s.settle(maxSweeps)
	}
	// A start that was left alone may have idle room, and so may a queue whose maximum was set too low.
	if !s.unsettled || s.capped {
		s.linearize(1)
		for site := range s.sites {
			s.refill(&s.sites[site], growOnly)
		}
	}
	s.enforceMaxima()
	amounts := make([]float64, len(p.Paths))
	for i := range amounts {
		amounts[i] = p.Paths[i].amountAt(s.position[i/s.resources])
	}
	return amounts
}

// state is the search. To the tree each queue has a single amount: a leaf's is its level times its weight, and a
// parent's is its children's sum. A parent's weight and maximum follow from the mix of resources that it holds.
type state struct {
	*Problem
	resources int
	position  []float64
	// By queue and resource: what it holds, and what it holds at level 1.
	total, yardstick []float64
	queues           []queue
	parents          []int32
	sites            []site
	// unsettled is set once the start has turned out not to be fair already.
	unsettled bool
	capped    bool // some queue is
	scratch   scratch
}

type queue struct {
	amount, weight, maximum float64
	// share is the largest part of any resource that the queue is guaranteed, or 1 if it has no guarantee.
	share float64
	// lacking has a bit for each resource that the queue has no guarantee of, while others have.
	lacking        uint64
	cells          int32
	parent, capped bool
}

type site struct {
	number int32
	cells  []int32
	// crowded is set if demand does not fit. A site with neither that nor a capped queue has no tree.
	crowded bool
	tree    *fill.Tree
	all     []int32
}

func newState(p *Problem) *state {
	resources := len(p.Size)
	s := &state{
		Problem: p, resources: resources, queues: make([]queue, len(p.Parent)), sites: make([]site, len(p.Room)/resources),
		total: make([]float64, len(p.Parent)*resources), yardstick: make([]float64, len(p.Parent)*resources),
	}
	for q := range s.queues {
		s.describe(q)
	}
	positions := make([]float64, len(p.Cells))
	for c, cell := range p.Cells {
		s.queues[cell.Queue].cells++
		positions[c] = startOf(s.pathsOf(int32(c)))
	}
	for number := range int32(len(s.sites)) {
		s.sites[number] = s.newSite(number)
	}
	s.moveTo(positions)
	return s
}

func (s *state) describe(q int) {
	queue := &s.queues[q]
	for r, size := range s.Size {
		if size > 0 {
			queue.weight = max(queue.weight, s.Guarantee[r][q]/size)
		}
		queue.capped = queue.capped || s.Maximum[r][q] < size
	}
	s.capped = s.capped || queue.capped && s.Parent[q] >= 0
	if queue.share, queue.maximum = queue.weight, math.Inf(1); queue.share == 0 {
		queue.share = 1
	}
	for r, size := range s.Size {
		if s.yardstick[q*s.resources+r] = s.Guarantee[r][q]; s.Guarantee[r][q] == 0 {
			s.yardstick[q*s.resources+r] = queue.share * max(size, 1)
			queue.lacking |= 1 << r &^ s.Unguaranteed
		}
	}
	if parent := s.Parent[q]; parent >= 0 && !s.queues[parent].parent {
		s.queues[parent].parent, s.parents = true, append(s.parents, parent)
	}
}

func (s *state) newSite(number int32) site {
	site := site{number: number, cells: s.BySite.Of(number)}
	leaves, left, capped := make([]int32, len(site.cells)), slices.Clone(s.roomOf(number)), false
	for k, c := range site.cells {
		leaves[k] = s.Cells[c].Queue
		capped = capped || s.queues[leaves[k]].capped
		for r, path := range s.pathsOf(c) {
			left[r] -= path.Demand
		}
	}
	if site.crowded = slices.Min(left) < 0; site.crowded || capped {
		site.tree = s.Spanner.Span(leaves)
		site.all = site.tree.AllBranches()
	}
	return site
}

func row[T any](table []T, i int32, width int) []T { return table[int(i)*width:][:width] }

func (s *state) pathsOf(cell int32) []Path   { return row(s.Paths, cell, s.resources) }
func (s *state) roomOf(site int32) []float64 { return row(s.Room, site, s.resources) }
func (s *state) totalOf(q int32) []float64   { return row(s.total, q, s.resources) }

// moveTo takes over positions, but gives all their demand to the cells of sites that are never refilled.
func (s *state) moveTo(positions []float64) {
	s.position = positions
	clear(s.total)
	for c, cell := range s.Cells {
		if s.sites[cell.Site].tree == nil {
			positions[c] = atDemand
		}
		total := s.totalOf(cell.Queue)
		for r, path := range s.pathsOf(int32(c)) {
			total[r] += path.amountAt(positions[c])
		}
	}
}

func (s *state) level(q int32) (level float64) {
	yardstick := row(s.yardstick, q, s.resources)
	for r, amount := range s.totalOf(q) {
		if amount > level*yardstick[r] {
			level = amount / yardstick[r]
		}
	}
	return level
}

// farFromFair tries a refill of one crowded site. With one site there is nothing to gain from a guess.
func (s *state) farFromFair() bool {
	const far = 0.1
	crowded := slices.IndexFunc(s.sites, func(site site) bool { return site.crowded })
	if crowded < 0 || len(s.sites) == 1 {
		return false
	}
	s.linearize(1)
	s.try(&s.sites[crowded], anew)
	moved, _ := s.change()
	return moved > far
}

func (s *state) settle(sweeps int) {
	// Weights and maxima move only half way after the first sweeps, which stops them from swinging.
	const undamped = 4
	for sweep, changed := 0, true; changed && sweep < sweeps; sweep++ {
		if changed = false; sweep < undamped {
			s.linearize(1)
		} else {
			s.linearize(0.5)
		}
		for site := range s.sites {
			changed = s.refill(&s.sites[site], anew) || changed
		}
	}
}

// linearize adds the totals up the tree, and moves each parent's weight and maximum a step toward those that
// its present mix of resources implies.
func (s *state) linearize(step float64) {
	for _, q := range s.parents {
		clear(s.totalOf(q))
		s.queues[q].amount = 0
	}
	for q := int32(len(s.queues)) - 1; q > 0; q-- {
		queue, parent := &s.queues[q], s.Parent[q]
		if parent < 0 {
			continue
		}
		level := s.level(q)
		if !queue.parent {
			queue.amount = level * queue.share
		} else if level > 0 {
			if queue.weight > 0 {
				queue.weight += step * (queue.amount/level - queue.weight)
			}
			s.linearizeMaximum(q, step)
		}
		s.queues[parent].amount += queue.amount
		for r, amount := range s.totalOf(q) {
			s.totalOf(parent)[r] += amount
		}
	}
}
