package dominant

import (
	"slices"

	"fedq/globalqueue/internal/fill"
	"fedq/globalqueue/internal/scratch"
)

type site struct {
	number int32
	// crowded is set if demand does not fit. A site with neither that nor a capped queue is never refilled.
	crowded, refilled bool
	// Modest leaves keep all their demand wherever the guarantees fit, so a refill may leave them out if they have
	// it.
	modestServed, guaranteesClash bool
	seating
}

// seating lists the cells that a site's refills move. It repeats their queues and paths, which lie far apart.
type seating struct {
	cells, queues []int32
	paths         []Path
	// leftOut is the demand of the modest cells, by resource, or nil if they are listed too.
	leftOut  []float64
	tree     *fill.Tree
	branches []int32
}

func (s *state) describeSites() {
	left := slices.Clone(s.Room)
	for c, cell := range s.Cells {
		for r, path := range s.pathsOf(int32(c)) {
			row(left, cell.Site, s.resources)[r] -= path.Demand
		}
		s.sites[cell.Site].refilled = s.sites[cell.Site].refilled || s.queues[cell.Queue].capped
	}
	for number := range int32(len(s.sites)) {
		site := &s.sites[number]
		site.number, site.crowded = number, slices.Min(row(left, number, s.resources)) < 0
		if site.refilled = site.refilled || site.crowded; site.refilled {
			site.paths = scratch.Make[Path](s.Space, len(s.BySite.Of(number))*s.resources)
		}
	}
}

// markModest marks the leaves whose whole demand is clearly within their guarantee.
func (s *state) markModest() {
	const clearly = 0.999
	for c, cell := range s.Cells {
		for r, path := range s.pathsOf(int32(c)) {
			s.totalOf(cell.Queue)[r] += path.Demand
		}
	}
	for q := range s.queues {
		queue := &s.queues[q]
		queue.modest = queue.weight > 0 && queue.lacking == 0 && s.level(int32(q)) < clearly
	}
}

// arrange makes a site's seating fit what is known of its modest leaves.
func (s *state) arrange(site *site) {
	lean := site.modestServed && !site.guaranteesClash
	if site.tree != nil && lean == (site.leftOut != nil) {
		return
	}
	all := s.BySite.Of(site.number)
	site.seating = seating{cells: make([]int32, 0, len(all)), queues: make([]int32, 0, len(all)), paths: site.paths[:0]}
	if lean {
		site.leftOut = make([]float64, s.resources)
	}
	for _, c := range all {
		if q := s.Cells[c].Queue; !lean || !s.queues[q].modest {
			site.cells, site.queues, site.paths = append(site.cells, c), append(site.queues, q), append(site.paths, s.pathsOf(c)...)
			continue
		}
		for r, path := range s.pathsOf(c) {
			site.leftOut[r] += path.Demand
		}
	}
	site.tree = s.Spanner.Span(site.queues)
	site.branches = site.tree.AllBranches()
}
