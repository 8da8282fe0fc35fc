package dominant

import "math"

// Path is a cell's amounts of one resource. The search begins at Start.
type Path struct{ Floor, Used, Demand, Start float64 }

const (
	atFloor  = 0.0
	atUsed   = 1.0
	atDemand = 2.0
)

func (p *Path) amountAt(position float64) float64 {
	return along(p.Floor, p.Used, p.Demand, position)
}

// along interpolates between three corners. It has no branch, which would be mispredicted half the time.
func along(floor, used, demand, position float64) float64 {
	offset := position - atUsed
	beyond := (offset + math.Abs(offset)) / 2
	return used + beyond*(demand-used) + (offset-beyond)*(used-floor)
}

// furthest returns the last position that takes no more than an amount, or the floor.
func (p *Path) furthest(amount float64) float64 {
	switch {
	case amount >= p.Demand || p.Demand == p.Floor:
		return atDemand
	case amount >= p.Used:
		return atUsed + (amount-p.Used)/(p.Demand-p.Used)
	case p.Used == p.Floor:
		return atUsed
	case amount > p.Floor:
		return (amount - p.Floor) / (p.Used - p.Floor)
	}
	return atFloor
}

// startOf returns a cell's first position. An earlier plan was rounded, so its resource with the largest numbers
// says best where it was.
func startOf(paths []Path) float64 {
	finest := 0
	for r, path := range paths {
		if path.Demand-path.Floor > paths[finest].Demand-paths[finest].Floor {
			finest = r
		}
	}
	position := paths[finest].furthest(paths[finest].Start)
	rounded := paths[finest].Start != paths[finest].Used
	for _, path := range paths {
		if rounded {
			path.Start++
		}
		position = min(position, path.furthest(path.Start))
	}
	return position
}
