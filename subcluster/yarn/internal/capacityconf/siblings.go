package capacityconf

import (
	"slices"

	"fedq/globalqueue"
)

// nearlyNothing is the size of a parent that is guaranteed nothing, whose children must still divide it.
const nearlyNothing = 1e-18

// siblings is the capacities of one parent's children in one partition, as each tree gives them.
type siblings struct {
	capacities [][]share // by child, then by tree
	// sizes is the parent's part of each tree, or 0 where the tree gives the children nothing.
	sizes []float64
	// percentages and weights are each tree's totals over the children whose capacity is uniform.
	percentages, weights []float64
	uniform              bool
}

func newSiblings(rows [][]*queue, partition globalqueue.Partition, parentSizes []float64) siblings {
	trees := len(parentSizes)
	s := siblings{sizes: make([]float64, trees), percentages: make([]float64, trees), weights: make([]float64, trees), uniform: true}
	for _, row := range rows {
		capacities := make([]share, trees)
		for tree, version := range row {
			if version == nil {
				continue
			}
			capacity := version.shares[partition].capacity
			capacities[tree] = capacity
			if slices.ContainsFunc(capacity, func(p portion) bool { return p.value > 0 }) {
				s.sizes[tree] = max(parentSizes[tree], nearlyNothing)
			}
			switch p, _ := capacity.of(""); {
			case !capacity.isUniform():
				s.uniform = false
			case p.kind == weight:
				s.weights[tree] += p.value
			default:
				s.percentages[tree] += p.value
			}
		}
		s.capacities = append(s.capacities, capacities)
	}
	return s
}

// fraction returns a child's part of its parent in one tree, where all capacities are uniform.
func (s siblings) fraction(child, tree int) float64 {
	p, _ := s.capacities[child][tree].of("")
	if p.kind == weight && p.value > 0 {
		return p.value / s.weights[tree] * max(100-s.percentages[tree], 0) / 100
	}
	return p.value / 100
}

// sizesOf returns a child's part of each tree. Under amounts that is not known, and the parent's stands in.
func (s siblings) sizesOf(child int) []float64 {
	sizes := slices.Clone(s.sizes)
	for tree := range sizes {
		if s.uniform {
			sizes[tree] *= s.fraction(child, tree)
		}
	}
	return sizes
}

// say weighs a tree by the parent's size there, so that a queue's part of the federation is the mean of its
// parts of the sub-clusters.
func (s siblings) say(tree int) float64 {
	var total float64
	for _, size := range s.sizes {
		total += size
	}
	return s.sizes[tree] / max(total, nearlyNothing)
}

func (s siblings) mean(value func(tree int) float64) (sum float64) {
	for tree := range s.sizes {
		sum += s.say(tree) * value(tree)
	}
	return sum
}

// merge returns each child's capacity, and whether the trees' capacities could be combined at all.
func (s siblings) merge() (merged []share, combined bool) {
	first := max(slices.IndexFunc(s.sizes, func(size float64) bool { return size > 0 }), 0)
	merged = make([]share, len(s.capacities))
	agree := true
	for child, capacities := range s.capacities {
		merged[child] = capacities[first]
		for tree, capacity := range capacities {
			agree = agree && (s.sizes[tree] == 0 || slices.Equal(capacity, capacities[first]))
		}
	}
	switch {
	case s.uniform && agree:
		return merged, true
	case s.uniform:
		return s.mergeUniform(), true
	}
	if lists, combined := s.mergeLists(); combined {
		return lists, true
	}
	return merged, false
}

// mergeUniform keeps weights where no tree has percentages, since queues that are created later need them.
func (s siblings) mergeUniform() []share {
	whole, kind := 100.0, percentage
	if slices.Max(s.percentages) == 0 {
		whole, kind = s.mean(func(tree int) float64 { return s.weights[tree] }), weight
	}
	merged := make([]share, len(s.capacities))
	for child := range merged {
		merged[child] = uniform(whole*s.mean(func(tree int) float64 { return s.fraction(child, tree) }), kind)
	}
	return merged
}

// mergeLists adds amounts up and takes the mean of the rest. It needs each number to be of one kind in all trees.
func (s siblings) mergeLists() (merged []share, combined bool) {
	merged = make([]share, len(s.capacities))
	for child, capacities := range s.capacities {
		for tree, capacity := range capacities {
			if slices.Equal(capacity, uniform(0, percentage)) {
				continue // This is also what a queue without a capacity has.
			}
			for _, p := range capacity {
				if p.kind != amount {
					p.value *= s.say(tree)
				}
				switch i := slices.IndexFunc(merged[child], func(sum portion) bool { return sum.resource == p.resource }); {
				case i >= 0 && merged[child][i].kind == p.kind:
					merged[child][i].value += p.value
				case i >= 0 || merged[child] != nil && merged[child].isUniform() != capacity.isUniform():
					return nil, false
				default:
					merged[child] = append(merged[child], p)
				}
			}
		}
	}
	return merged, true
}
