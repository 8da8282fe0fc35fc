// Package flow places leaves' totals in sites, each of which has limited room.
//
// Every leaf always has its whole total placed, and sites may overflow. Balancing then moves flow from site to
// site, through leaves that work in both. There are few sites (at most 16,384) and each has many leaves, so only sites are given
// distances, and a search is over as soon as it has met them all.
package flow

import (
	"slices"

	"fedq/globalqueue/internal/index"
)

// Arc is one leaf's place in one site. Its flow stays from Low to High.
type Arc struct {
	Site, Leaf      int32
	Flow, Low, High int64
}

// Network holds a placement.
type Network struct {
	Arcs []Arc // by leaf
	// Free is each site's room less its flow, and is negative where it overflows.
	Free   []int64
	room   []int64
	first  []int32
	bySite index.Groups // of arcs
	leafAt []int32      // the leaf of each of its members
	links  []link       // by arc
	// rigid marks leaves that cannot move flow.
	rigid    []bool
	focus    []int32
	distance []int32 // in sites, to the nearest that has room
	reached  []int32 // the sites that have a distance, nearest first
	blocked  []int32 // the sites that are known to have none
	leaves   []visit
	asked    []int64 // the total that each leaf was last resized to, or -1
	clock    int32
}

// link is an arc's site, and which ways its flow can change. Searches read these, which fit in the processor's cache
// where the arcs do not.
type link uint16

const (
	canGrow link = 1 << iota
	canShrink
	linkFlags = iota
)

func (l link) site() int32 { return int32(l >> linkFlags) }

// relink must follow any change to an arc.
func (n *Network) relink(a int32) {
	arc := &n.Arcs[a]
	n.links[a] = link(arc.Site)<<linkFlags | link(uint64(arc.Flow-arc.High)>>63)*canGrow | link(uint64(arc.Low-arc.Flow)>>63)*canShrink
}

func (n *Network) linksOf(leaf int32) []link { return n.links[n.first[leaf]:n.first[leaf+1]] }

// visit is what the search or push at some time of the clock knows of a leaf.
type visit struct{ time, nextArc int32 }

const (
	outOfFocus = -3
	cutOff     = -2
	unreached  = -1
)

// New returns a network whose sites have free room beyond the arcs' flows. The arcs must be in the order of their leaves.
func New(arcs []Arc, leaves int, free []int64) *Network {
	n := &Network{
		Arcs: arcs, links: make([]link, len(arcs)), Free: free, room: slices.Clone(free), first: make([]int32, leaves+1),
		distance: make([]int32, len(free)), leaves: make([]visit, leaves), asked: make([]int64, leaves),
	}
	sites := make([]int32, len(arcs))
	for a, arc := range arcs {
		sites[a] = arc.Site
		n.relink(int32(a))
		n.room[arc.Site] += arc.Flow
		n.first[arc.Leaf+1]++
	}
	for leaf := range leaves {
		n.first[leaf+1] += n.first[leaf]
	}
	n.bySite, n.leafAt, n.rigid = index.GroupBy(nil, sites, len(free)), sites, make([]bool, leaves)
	for i, a := range n.bySite.Members {
		n.leafAt[i] = arcs[a].Leaf
	}
	return n
}

// Keep returns the network of some leaves, given in order, with their present flows. Every other leaf's arcs are
// filled for good.
func (n *Network) Keep(leaves []int32) *Network {
	free, count := slices.Clone(n.Free), 0
	for _, arc := range n.Arcs {
		free[arc.Site] -= arc.High - arc.Flow
	}
	for _, leaf := range leaves {
		count += len(n.ArcsOf(leaf))
	}
	arcs := make([]Arc, 0, count)
	for k, leaf := range leaves {
		for _, arc := range n.ArcsOf(leaf) {
			if arc.Leaf = int32(k); arc.High > 0 {
				arcs, free[arc.Site] = append(arcs, arc), free[arc.Site]+arc.High-arc.Flow
			}
		}
	}
	kept := New(arcs, len(leaves), free)
	for leaf := range kept.asked {
		kept.asked[leaf] = -1
	}
	return kept
}

// Room returns what a site has for the leaves of this network.
func (n *Network) Room(site int32) int64 { return n.room[site] }

// ArcsOf returns a leaf's arcs.
func (n *Network) ArcsOf(leaf int32) []Arc { return n.Arcs[n.first[leaf]:n.first[leaf+1]] }

func (n *Network) leavesOf(site int32) []int32 {
	return n.leafAt[n.bySite.Start[site]:n.bySite.Start[site+1]]
}

// LeavesIn returns the leaves that have an arc to any of the sites, in order.
func (n *Network) LeavesIn(sites []int32) []int32 {
	n.clock++
	count := 0
	for _, site := range sites {
		for _, leaf := range n.leavesOf(site) {
			n.leaves[leaf].time = n.clock
			count++
		}
	}
	leaves := make([]int32, 0, min(count, len(n.leaves)))
	for leaf, v := range n.leaves {
		if v.time == n.clock {
			leaves = append(leaves, int32(leaf))
		}
	}
	return leaves
}

// Close empties a site and shuts its arcs.
func (n *Network) Close(site int32) {
	for _, a := range n.bySite.Of(site) {
		n.Arcs[a].Flow, n.Arcs[a].High, n.asked[n.Arcs[a].Leaf] = 0, 0, -1
		n.relink(a)
	}
	n.Free[site] = 0
}

// Focus limits balancing to some sites.
func (n *Network) Focus(sites []int32) {
	n.focus = sites
	for site := range n.distance {
		n.distance[site] = outOfFocus
	}
	for _, site := range sites {
		n.distance[site] = unreached
	}
}

func (n *Network) add(a int32, amount int64) int64 {
	n.Arcs[a].Flow += amount
	n.Free[n.Arcs[a].Site] -= amount
	n.relink(a)
	return amount
}

// Resize brings a leaf's flow as near to total as its arcs allow. It grows where there is most room and shrinks
// where there is least, which leaves little to balance. Within the focus it shrinks first.
func (n *Network) Resize(leaf int32, total int64) {
	if n.asked[leaf] == total {
		return
	}
	n.asked[leaf] = total
	arcs, first := n.ArcsOf(leaf), n.first[leaf]
	var low, high int64
	flow, choices := int64(0), 0
	for i := range arcs {
		if low, flow, high = low+arcs[i].Low, flow+arcs[i].Flow, high+arcs[i].High; arcs[i].Low < arcs[i].High {
			choices++
		}
	}
	n.rigid[leaf], total = choices < 2 || total <= low || total >= high, min(max(total, low), high)-flow
	for tries := 0; total != 0 && tries < searchedArcs; tries++ {
		best, bestFree := -1, int64(0)
		for i, link := range n.linksOf(leaf) {
			switch free := n.Free[link.site()]; {
			case total > 0 && link&canGrow != 0 && (best < 0 || free > bestFree),
				total < 0 && link&canShrink != 0 && n.distance[link.site()] != outOfFocus && (best < 0 || free < bestFree):
				best, bestFree = i, free
			}
		}
		if best < 0 {
			break
		}
		total -= n.move(first+int32(best), total)
	}
	for i := 0; total != 0 && i < 2*len(arcs); i++ {
		if k := i % len(arcs); i >= len(arcs) || n.distance[arcs[k].Site] != outOfFocus {
			total -= n.move(first+int32(k), total)
		}
	}
}

// searchedArcs keeps Resize linear for a leaf that works in very many sites.
const searchedArcs = 4

// move changes an arc's flow by as much of an amount as its bounds allow, and returns that.
func (n *Network) move(a int32, amount int64) int64 {
	arc := &n.Arcs[a]
	return n.add(a, min(max(amount, arc.Low-arc.Flow), arc.High-arc.Flow))
}
