package globalqueue

import (
	"math"
	"slices"

	"fedq/globalqueue/internal/scratch"
)

func (l *ledger[V]) findIdeals() {
	if len(l.entries) == 0 {
		return
	}
	shape, uniform := l.commonShape()
	if !uniform {
		l.roundIdeals(l.shareMixedShapes())
		return
	}
	// With one shape, the resource with the largest numbers stands for them all.
	unit := slices.Index(shape, 1)
	ideals := l.shareOneShape(shape, unit)
	if len(shape) == 1 {
		for i, ideal := range ideals {
			l.entries[i].ideal[0] = ideal
		}
		return
	}
	amounts := make([]float64, 0, len(ideals)*len(shape))
	for _, ideal := range ideals {
		for _, perUnit := range shape {
			amounts = append(amounts, float64(ideal)*perUnit)
		}
	}
	l.roundIdeals(amounts)
}

// commonShape returns the proportions of the resources, the largest as 1, if every amount has the same ones.
func (l *ledger[V]) commonShape() (shape []float64, uniform bool) {
	shape = make([]float64, len(l.counted))
	shape[0] = 1
	first := slices.IndexFunc(l.entries, func(e entry[V]) bool { return !isZero(e.demand) })
	if len(shape) == 1 || first < 0 {
		return shape, true
	}
	model, unit := l.entries[first].demand, 0
	for r := range shape {
		if model[r] > model[unit] {
			unit = r
		}
	}
	for r := range shape {
		shape[r] = float64(model[r]) / float64(model[unit])
	}
	for i := range l.entries {
		e := &l.entries[i]
		for _, v := range [...]V{e.demand, e.used, e.floor} {
			for r, perUnit := range shape {
				if math.Abs(float64(v[unit])*perUnit-float64(v[r])) > 1e-3 {
					return nil, false
				}
			}
		}
	}
	return shape, true
}

// shareOneShape returns each entry's ideal in one resource, in which it also measures every limit.
func (l *ledger[V]) shareOneShape(shape []float64, unit int) []int64 {
	stakes, hasPrevious := scratch.Unset[stake](l.space, len(l.entries)), false
	for i := range l.entries {
		e := &l.entries[i]
		stakes[i] = stake{site: e.site, leaf: e.leaf, floor: e.floor[unit], used: e.used[unit], demand: e.demand[unit]}
		if e.before != nil {
			stakes[i].previous, hasPrevious = max(e.before.Ideal.Get(l.counted[unit]), 0), true
		}
	}
	inUnits := func(table [][]float64, ignored uint64) func(int32) float64 {
		return func(q int32) float64 {
			least := math.Inf(1)
			for r, perUnit := range shape {
				if perUnit > 0 && ignored>>r&1 == 0 {
					least = min(least, table[r][q]/perUnit)
				}
			}
			if math.IsInf(least, 1) {
				return 0
			}
			return least
		}
	}
	capacity := make([]int64, len(l.sites))
	for s := range l.sites {
		capacity[s] = l.sites[s].room[unit]
		for r, perUnit := range shape {
			if room := float64(l.sites[s].room[r]); room < float64(capacity[s])*perUnit {
				capacity[s] = whole(room / perUnit)
			}
		}
	}
	rules := newFederatedRules(l.space, stakes, len(l.leaves), capacity)
	divideCapacity(l.spanner().Span(l.leafQueues()), inUnits(l.guarantee, l.unguaranteed), inUnits(l.maximum, 0), rules)
	return rules.ideals(hasPrevious)
}
