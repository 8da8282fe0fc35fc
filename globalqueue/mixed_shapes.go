package globalqueue

import (
	"math"

	"fedq/globalqueue/internal/dominant"
	"fedq/globalqueue/internal/scratch"
)

// shareMixedShapes returns the ideals by entry and resource. The search starts from the previous plan, and where
// that has nothing to say from the usage.
func (l *ledger[V]) shareMixedShapes() []float64 {
	resources := len(l.counted)
	problem := dominant.Problem{
		Size: l.size, Guarantee: l.guarantee, Maximum: l.maximum, Unguaranteed: l.unguaranteed,
		Parent: l.tree.parent, Spanner: l.spanner(), Space: l.space, BySite: l.bySite, Guess: l.guessPositions,
		Cells: scratch.Make[dominant.Cell](l.space, len(l.entries)), Paths: scratch.Make[dominant.Path](l.space, len(l.entries)*resources)[:0],
	}
	for s := range l.sites {
		for r := range resources {
			problem.Room = append(problem.Room, float64(l.sites[s].room[r]))
		}
	}
	for i := range l.entries {
		e := &l.entries[i]
		start := e.used
		if e.before != nil {
			start = toVector[V](&e.before.Ideal, l.counted)
		}
		problem.Cells[i] = dominant.Cell{Queue: e.queue, Site: e.site}
		for r := range resources {
			problem.Paths = append(problem.Paths, dominant.Path{
				Floor: float64(e.floor[r]), Used: float64(e.used[r]), Demand: float64(e.demand[r]), Start: float64(start[r]),
			})
		}
	}
	return dominant.Share(&problem)
}

// wholeFederation is the unit of dominantShare.
const wholeFederation = 1 << 36

// dominantShare is the largest part of any of the federation's resources that an amount takes, up to a bound that
// keeps sums from overflowing.
func (l *ledger[V]) dominantShare(amount V) int64 {
	share := 0.0
	for r := range l.counted {
		if part := float64(amount[r]) / (l.size[r] + 1); part > share {
			share = part
		}
	}
	return int64(min(share, 16) * wholeFederation)
}

// guessPositions plans in one resource, the dominant share, and returns how far along its path that takes each
// entry. It gets the totals about right and spares running work, but only estimates what fits in a site.
func (l *ledger[V]) guessPositions() []float64 {
	stakes := scratch.Make[stake](l.space, len(l.entries))
	for i := range l.entries {
		e, s := &l.entries[i], &stakes[i]
		s.site, s.leaf, s.floor = e.site, e.leaf, l.dominantShare(e.floor)
		s.used = s.floor + l.dominantShare(minus(e.used, e.floor))
		s.demand = s.used + l.dominantShare(minus(e.demand, e.used))
	}
	guarantee := func(q int32) float64 { return float64(l.dominantShare(l.amounts(l.guarantee, q))) }
	maximum := func(q int32) float64 {
		if !l.capped(q) {
			return math.Inf(1)
		}
		return float64(l.dominantShare(l.amounts(l.maximum, q)))
	}
	rules := newFederatedRules(l.space, stakes, len(l.leaves), l.estimateCapacity(stakes))
	divideCapacity(l.spanner().Span(l.leafQueues()), guarantee, maximum, rules)
	positions := make([]float64, len(stakes))
	for i, ideal := range rules.ideals(false) {
		if s := &stakes[i]; ideal < s.used {
			positions[i] = float64(ideal-s.floor) / float64(s.used-s.floor)
		} else {
			positions[i] = 1 + float64(ideal-s.used)/float64(max(s.demand-s.used, 1))
		}
	}
	return positions
}

// estimateCapacity returns the dominant shares that each site holds of the mix of shapes it is likely to get.
func (l *ledger[V]) estimateCapacity(stakes []stake) []int64 {
	const likelyLevel = 2
	resources := len(l.counted)
	shares, amounts := make([]float64, len(l.sites)), make([]float64, len(l.sites)*resources)
	capacity := make([]int64, len(l.sites))
	for _, f := range l.leaves {
		demand := 1.0
		for _, s := range stakes[f.first:f.end] {
			demand += float64(s.demand)
		}
		part := min(1, likelyLevel*float64(l.dominantShare(f.guarantee)+1)/demand)
		for i := f.first; i < f.end; i++ {
			site := int(stakes[i].site)
			shares[site], capacity[site] = shares[site]+part*float64(stakes[i].demand), capacity[site]+stakes[i].floor
			for r := range resources {
				amounts[site*resources+r] += part * float64(l.entries[i].demand[r])
			}
		}
	}
	for site := range l.sites {
		fitting := float64(resources * wholeFederation)
		for r := range resources {
			if amount := amounts[site*resources+r]; amount > 0 {
				fitting = min(fitting, shares[site]*float64(l.sites[site].room[r])/amount)
			}
		}
		capacity[site] = max(capacity[site], int64(fitting))
	}
	return capacity
}
