package flow

import "slices"

// Place sets the arcs' flows so that each leaf has its total and no site overflows. Of all such placements it
// takes those that fall least short of the first list of marks, of those the ones that fall least short of the
// second, and so on. Each list has a mark for each arc. Totals that cannot be placed are cut.
func Place(arcs []Arc, totals, room []int64, marks ...[]int64) []Arc {
	// One more leaf takes up all idle room. Every site is then exactly full, and so bounds on arcs are all that
	// it takes to keep a later list from undoing what an earlier one won.
	given, idle := len(arcs), int64(0)
	sites := make([]int32, len(room))
	for site, amount := range room {
		arcs = append(arcs, Arc{Site: int32(site), Leaf: int32(len(totals)), High: amount})
		sites[site] = int32(site)
		idle += amount
	}
	for _, total := range totals {
		idle -= total
	}
	totals = append(totals, max(idle, 0))
	p := placer{
		Network: New(arcs, len(totals), room), totals: totals, ranges: make([]bounds, len(arcs)),
		leafPrice: make([]int32, len(totals)), sitePrice: make([]int32, len(room)),
	}
	p.Focus(sites)
	for _, list := range marks {
		p.approach(list)
	}
	if slices.Min(p.Free) < 0 {
		for a := len(arcs) - 1; a >= 0; a-- {
			p.add(int32(a), min(0, max(p.Free[arcs[a].Site], -arcs[a].Flow)))
		}
	}
	return arcs[:given]
}

// placer finds a min-cost flow by the primal-dual method. A unit of flow costs 0 up to an arc's mark and 1
// beyond it. The network's bounds are those within which an arc's flow is optimal at the current prices.
type placer struct {
	*Network
	totals               []int64
	ranges               []bounds
	leafPrice, sitePrice []int32
}

type bounds struct{ low, mark, high int64 }

func (p *placer) approach(marks []int64) {
	clear(p.sitePrice)
	for leaf, total := range p.totals {
		first, end := p.first[leaf], p.first[leaf+1]
		for a := first; a < end; a++ {
			arc := &p.Arcs[a]
			p.ranges[a] = bounds{arc.Low, arc.Low, arc.High}
			if int(a) < len(marks) {
				p.ranges[a].mark = min(max(marks[a], arc.Low), arc.High)
			}
			total -= p.ranges[a].mark
		}
		if p.leafPrice[leaf] = 0; total > 0 {
			p.leafPrice[leaf] = 1
		}
		for a := first; a < end; a++ {
			p.narrow(a)
			p.add(a, p.Arcs[a].Low-p.Arcs[a].Flow)
		}
	}
	for leaf, total := range p.totals {
		p.fillInOrder(int32(leaf), total)
	}
	for p.Balance() != nil {
		if !p.raisePrices() {
			return
		}
	}
}

// fillInOrder places a leaf's total in its first sites with room, and what is left in its first sites. Unlike a
// choice of the emptiest site, that changes little when the amounts change little.
func (p *placer) fillInOrder(leaf int32, total int64) {
	arcs := p.ArcsOf(leaf)
	for i := range arcs {
		total -= arcs[i].Flow
	}
	for i := 0; i < len(arcs) && total > 0; i++ {
		total -= p.move(p.first[leaf]+int32(i), min(total, max(p.Free[arcs[i].Site], 0)))
	}
	for i := 0; i < len(arcs) && total > 0; i++ {
		total -= p.move(p.first[leaf]+int32(i), total)
	}
}

func (p *placer) narrow(a int32) {
	arc, r := &p.Arcs[a], p.ranges[a]
	switch gain := p.leafPrice[arc.Leaf] - p.sitePrice[arc.Site]; {
	case gain < 0:
		arc.Low, arc.High = r.low, r.low
	case gain == 0:
		arc.Low, arc.High = r.low, r.mark
	case gain == 1:
		arc.Low, arc.High = r.mark, r.high
	default:
		arc.Low, arc.High = r.high, r.high
	}
	p.relink(a)
}

// raisePrices makes the blocked sites dearer, and with them the leaves that have no way out of them. It reports
// whether any price would let flow out.
func (p *placer) raisePrices() (wayOut bool) {
	for _, site := range p.blocked {
		p.sitePrice[site]++
	}
	for _, leaf := range p.LeavesIn(p.blocked) {
		trapped := !slices.ContainsFunc(p.linksOf(leaf), func(l link) bool { return p.distance[l.site()] != cutOff && l&canGrow != 0 })
		if trapped {
			p.leafPrice[leaf]++
		}
		for a := p.first[leaf]; a < p.first[leaf+1]; a++ {
			if arc := &p.Arcs[a]; trapped != (p.distance[p.links[a].site()] == cutOff) {
				p.narrow(a)
				wayOut = wayOut || trapped && arc.Flow < p.ranges[a].high || !trapped && arc.Flow > p.ranges[a].low
			}
		}
	}
	return wayOut
}
