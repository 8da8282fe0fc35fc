package globalqueue

import (
	"math"

	"fedq/globalqueue/internal/fill"
	"fedq/globalqueue/internal/flow"
)

// stake is a cell in one resource.
type stake struct {
	site, leaf          int32
	floor, used, demand int64
	previous            int64
}

// federatedRules finds the totals of one resource over all sub-clusters.
//
// It raises the offers until some set of sites is full, however their holders move. Those sites are then
// retired: no leaf can grow past what it has, or past its demand outside them. The rest go on.
type federatedRules struct {
	stakes []stake // by leaf
	room   []int64 // of each site, above the floors
	size   float64
	offers *fill.Tree
	// sure is what each leaf can have whatever the others do: its floors, and its demand in sites with room for all.
	floor, sure []float64
	// The network holds the rest. Its amounts are in fixed point, so that balancing is exact and must end.
	network *flow.Network
	scale   float64
	open    []int32 // the sites that may yet fill
	retired []int32 // for each site, how many were open when it filled, or 0
}

func newFederatedRules(stakes []stake, leaves int, capacity []int64) *federatedRules {
	f := &federatedRules{
		stakes: stakes, room: capacity, floor: make([]float64, leaves), sure: make([]float64, leaves),
		retired: make([]int32, len(capacity)),
	}
	for _, amount := range capacity {
		f.size += float64(amount)
	}
	_, exponent := math.Frexp(f.size)
	f.scale = math.Ldexp(1, 52-exponent)
	wanted, count := make([]int64, len(capacity)), make([]int, len(capacity))
	for _, s := range stakes {
		f.room[s.site] -= s.floor
		wanted[s.site] += s.demand - s.floor
		count[s.site]++
	}
	scaledRoom, contended := make([]int64, len(capacity)), 0
	for site, room := range f.room {
		if wanted[site] > room {
			f.open, scaledRoom[site] = append(f.open, int32(site)), room*int64(f.scale)
			contended += count[site]
		}
	}
	arcs := make([]flow.Arc, 0, contended)
	for _, s := range stakes {
		f.floor[s.leaf] += float64(s.floor)
		if room := f.room[s.site]; wanted[s.site] <= room {
			f.sure[s.leaf] += float64(s.demand)
		} else {
			f.sure[s.leaf] += float64(s.floor)
			arcs = append(arcs, flow.Arc{Site: s.site, Leaf: s.leaf, High: min(s.demand-s.floor, room) * int64(f.scale)})
		}
	}
	f.network = flow.New(arcs, leaves, scaledRoom)
	return f
}

func (f *federatedRules) rootIdeal() float64 { return f.size }

func (f *federatedRules) capLeaves(offers *fill.Tree) {
	f.offers = offers
	for leaf, node := range offers.Leaves {
		n := &offers.Nodes[node]
		demand, _ := f.outside(int32(leaf), nil)
		n.High = fill.Clamp(n.High, f.floor[leaf], demand)
	}
}

// initialIdeals raises all leaves together to their guarantees.
func (f *federatedRules) initialIdeals(offers *fill.Tree) {
	for leaf, node := range offers.Leaves {
		offers.Nodes[node].Low = f.floor[leaf]
	}
	toGuarantees := func(level float64, within *region) {
		for _, leaf := range within.leaves {
			n := &offers.Nodes[offers.Leaves[leaf]]
			n.Offer = fill.Clamp(level*n.Weight, n.Low, n.High)
		}
	}
	f.raise(toGuarantees, 0, 1)
	for _, node := range offers.Leaves {
		n := &offers.Nodes[node]
		n.Low = fill.Clamp(n.Weight, n.Low, n.High)
	}
}

func (f *federatedRules) accept(offers *fill.Tree, amount float64) {
	all := offers.AllBranches()
	offers.RollUp(all)
	f.raise(func(amount float64, within *region) { offers.Offer(amount, within.branches) }, offers.Nodes[0].Low, amount)
	offers.Offer(amount, all)
}

// outside returns the most that a leaf can have without the marked sites, and whether it has demand in them.
func (f *federatedRules) outside(leaf int32, marked []bool) (most float64, inside bool) {
	var amount int64
	for _, arc := range f.network.ArcsOf(leaf) {
		if marked == nil || !marked[arc.Site] {
			amount += arc.High
		} else if arc.High > 0 {
			inside = true
		}
	}
	return f.sure[leaf] + float64(amount)/f.scale, inside
}

// region is a set of sites, with the part of the tree that works in them.
type region struct {
	sites, leaves, branches []int32
}

func (f *federatedRules) region(sites []int32) *region {
	r := &region{sites: f.unretired(sites)}
	r.leaves = f.network.LeavesIn(r.sites)
	r.branches = f.offers.Above(r.leaves)
	return r
}

func (f *federatedRules) unretired(sites []int32) (open []int32) {
	for _, site := range sites {
		if f.retired[site] == 0 {
			open = append(open, site)
		}
	}
	return open
}

// offering sets the offers of a region's leaves at some point of their rise.
type offering func(point float64, within *region)

// raise takes the offers from one point to another, and retires each set of sites at the point where it fills.
func (f *federatedRules) raise(offer offering, from, to float64) {
	// Sets that overflowed once are likely to fill next, and trying the smallest first saves most of the search.
	var suspects []*region
	everywhere := f.region(f.open)
	for len(everywhere.sites) > 0 {
		point, full := to, (*region)(nil)
		for full == nil && len(suspects) > 0 {
			suspect := suspects[len(suspects)-1]
			suspect.sites = f.unretired(suspect.sites)
			if at, fills := f.fillPoint(offer, suspect, from, to); fills {
				point, full = at, suspect
			} else {
				suspects = suspects[:len(suspects)-1]
			}
		}
		// Each cut lies within the one before, so only the first placement need look at every site.
		for within := everywhere; ; within = full {
			blocked := f.place(offer, point, within)
			if blocked == nil || within == full && len(blocked) == len(within.sites) {
				break
			}
			full = f.region(blocked)
			suspects = append(suspects, full)
			point, _ = f.fillPoint(offer, full, from, point)
		}
		if full == nil {
			return
		}
		offer(point, full)
		f.retire(full)
		from, everywhere.sites = point, f.unretired(everywhere.sites)
		if len(full.sites) > len(everywhere.sites)/8 {
			everywhere = f.region(everywhere.sites)
		}
	}
}

// place returns the sites that block the offers at a point, if any do.
func (f *federatedRules) place(offer offering, point float64, within *region) []int32 {
	offer(point, within)
	f.network.Focus(within.sites)
	for _, leaf := range within.leaves {
		f.network.Resize(leaf, max(0, int64((f.offers.Nodes[f.offers.Leaves[leaf]].Offer-f.sure[leaf])*f.scale)))
	}
	return f.network.Balance()
}

// fillPoint finds the point at which what leaves cannot have outside a region just fills it.
func (f *federatedRules) fillPoint(offer offering, r *region, from, to float64) (point float64, fills bool) {
	if len(r.sites) == 0 {
		return to, false
	}
	marked, room := make([]bool, len(f.room)), 0.0
	for _, site := range r.sites {
		marked[site], room = true, room+float64(f.room[site])
	}
	// Only the leaves that can outgrow the other sites matter.
	pressing := &region{leaves: make([]int32, 0, len(r.leaves))}
	outside := make([]float64, 0, len(r.leaves))
	for _, leaf := range r.leaves {
		if amount, inside := f.outside(leaf, marked); inside && amount < f.offers.Nodes[f.offers.Leaves[leaf]].High {
			pressing.leaves, outside = append(pressing.leaves, leaf), append(outside, amount)
		}
	}
	pressing.branches = f.offers.Above(pressing.leaves)
	overflow := func(point float64) float64 {
		offer(point, pressing)
		inside := 0.0
		for i, leaf := range pressing.leaves {
			if beyond := f.offers.Nodes[f.offers.Leaves[leaf]].Offer - outside[i]; beyond > 0 {
				inside += beyond
			}
		}
		return inside - room
	}
	atEnd := overflow(to)
	if atEnd <= 0 {
		return to, false
	}
	return fill.Reach(overflow, fill.Sample{At: from, Value: overflow(from)}, fill.Sample{At: to, Value: atEnd}, f.tolerance()), true
}

// tolerance is how nearly full counts as full: well above the error of the sums, and far below one unit.
func (f *federatedRules) tolerance() float64 { return 1e-12 * f.size }

func (f *federatedRules) retire(full *region) {
	open := int32(len(f.unretired(f.open)))
	for _, site := range full.sites {
		f.retired[site] = open
		f.network.Close(site)
	}
	for _, leaf := range full.leaves {
		n := &f.offers.Nodes[f.offers.Leaves[leaf]]
		outside, _ := f.outside(leaf, nil)
		n.High = fill.Clamp(outside, n.Offer, n.High)
		f.sure[leaf] += max(n.Offer-outside, 0)
	}
	f.offers.RollUp(full.branches)
}
