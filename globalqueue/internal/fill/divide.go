package fill

import (
	"math"
	"sort"
)

func (t *Tree) divide(b *Branch) {
	children, amount := t.Nodes[b.First:b.End], Clamp(t.Nodes[b.Node].Offer-b.Base, b.low, b.high)
	if amount == b.divided {
		return
	}
	switch b.divided = amount; {
	case len(children) == 1:
		children[0].Offer = amount
	case amount == b.high:
		for i := range children {
			children[i].Offer = children[i].High
		}
	case amount == b.low:
		for i := range children {
			children[i].Offer = children[i].Low
		}
	case b.ranks == 1 && amount < b.weighted:
		b.level = pour(children, amount, b.level)
	default:
		t.divideInTiers(b, amount)
	}
}

// divideInTiers finds the tier in which the amount runs out, and levels only that one.
func (t *Tree) divideInTiers(b *Branch, amount float64) {
	// holding is what a child has once the given number of tiers are served.
	holding := func(node, tiers int32) float64 {
		switch c, turn := &t.Nodes[node], tiers-t.rank[node]; {
		case turn > 2*b.ranks || c.Weight > 0 && turn > b.ranks:
			return c.High
		case turn > 0:
			return Clamp(c.Weight, c.Low, c.High)
		default:
			return c.Low
		}
	}
	tier := int32(sort.Search(int(3*b.ranks)-1, func(tier int) bool {
		sum := 0.0
		for node := b.First; node < b.End; node++ {
			sum += holding(node, int32(tier)+1)
		}
		return sum >= amount
	}))
	t.pieces = t.pieces[:0]
	for node := b.First; node < b.End; node++ {
		piece := Node{Low: holding(node, tier), High: holding(node, tier+1), Weight: t.Nodes[node].Weight}
		if tier >= 2*b.ranks {
			piece.Weight = 1
		}
		t.pieces = append(t.pieces, piece)
	}
	b.level = pour(t.pieces, amount, b.level)
	for i, piece := range t.pieces {
		t.Nodes[b.First+int32(i)].Offer = piece.Offer
	}
}

const (
	precision = 1e-14
	// maxSteps is a guard: each step leaves one linear piece behind for good, and a few steps are usual.
	maxSteps = 300
)

// pour sets the offers at the level where they add up to amount, and returns it. It takes Newton steps from a
// guess, which needs no sorting and usually lands at once when the amount has changed little.
func pour(nodes []Node, amount, level float64) float64 {
	under, over := 0.0, math.Inf(1)
	for range maxSteps {
		sum, slope := 0.0, 0.0
		for i := range nodes {
			n := &nodes[i]
			switch offer := level * n.Weight; {
			case offer >= n.High:
				n.Offer = n.High
			case offer <= n.Low:
				n.Offer = n.Low
			default:
				n.Offer, slope = offer, slope+n.Weight
			}
			sum += n.Offer
		}
		if math.Abs(sum-amount) <= precision*amount {
			break
		}
		if sum < amount {
			under = level
		} else {
			over = level
		}
		next := level + (amount-sum)/slope
		if !(next > under && next < over) {
			if next = relaxed(nodes, amount, under, over); !(next > under && next < over) {
				break
			}
		}
		level = next
	}
	return level
}

// relaxed returns the level that would do if the nodes that can still move between two levels had no bounds.
// Short of the answer itself, it lies strictly between the two.
func relaxed(nodes []Node, amount, under, over float64) float64 {
	slope := 0.0
	for _, n := range nodes {
		switch {
		case n.Weight == 0 || n.Low >= n.High || over*n.Weight <= n.Low:
			amount -= n.Low
		case under*n.Weight >= n.High:
			amount -= n.High
		default:
			slope += n.Weight
		}
	}
	return amount / slope
}
