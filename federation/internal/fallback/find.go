package fallback

type cell struct {
	*Cell
	site, index int
	granted     bool
}

type finder struct {
	queues []queue
	sites  []Site
	cells  [][]cell // by site
	// filling is set for the sites in which a cell is to fill scattered room.
	filling []bool
	// holders has each site's cells whose leaves are above their guarantees.
	holders [][]*Cell
	// effort is how many more cells may be looked at.
	effort int
	claims []Claim
}

// A round looks at each cell only so often, since every search in a crowded federation may fail.
const looksPerCell, leastEffort = 16, 1 << 16

// Find returns the claims, at most one for a cell. A claim that is stuck stays and counts for nothing, so its agent
// keeps trying it while the next cell has its turn.
func Find(queues []Queue, sites []Site) []Claim {
	f := newFinder(queues, sites)
	// Claims that have notices out go first, so that none is wasted.
	for _, underWay := range []bool{true, false} {
		f.expectPlanned(underWay)
		// The deepest queues go first, since what they gain counts for their ancestors.
		for q := len(queues) - 1; q >= 0; q-- {
			f.claimDirectly(q, underWay)
		}
	}
	for q := len(queues) - 1; q >= 0; q-- {
		f.claimByChain(q)
		f.claimHoles(q)
	}
	return f.claims
}

func newFinder(queues []Queue, sites []Site) *finder {
	f := &finder{queues: make([]queue, len(queues)), sites: sites, holders: make([][]*Cell, len(sites)), effort: leastEffort}
	f.cells, f.filling = make([][]cell, len(sites)), make([]bool, len(sites))
	for i, q := range queues {
		if f.queues[i] = (queue{Queue: q, expected: q.Running, kept: q.Running}); q.Parent != None {
			f.queues[q.Parent].children = append(f.queues[q.Parent].children, i)
		}
	}
	for s, site := range sites {
		f.effort += looksPerCell * len(site.Cells)
		f.cells[s] = make([]cell, len(site.Cells))
		for i := range site.Cells {
			c := &site.Cells[i]
			f.cells[s][i] = cell{Cell: c, site: s, index: i}
			if leaf := &f.queues[c.Queue]; !c.Next.IsZero() && c.Due.IsZero() {
				leaf.waiting = append(leaf.waiting, &f.cells[s][i])
			}
			for q := c.Queue; q != None && !c.Due.IsZero(); q = queues[q].Parent {
				f.queues[q].kept = f.queues[q].kept.Sub(c.Due)
			}
		}
	}
	for i := range f.queues {
		q := &f.queues[i]
		q.spares = q.isAbove(q.kept)
	}
	for s, site := range sites {
		for i := range site.Cells {
			if c := &site.Cells[i]; !c.Largest.IsZero() && f.queues[c.Queue].spares {
				f.holders[s] = append(f.holders[s], c)
			}
		}
	}
	return f
}

func (f *finder) expectPlanned(underWay bool) {
	for _, site := range f.sites {
		for i := range site.Cells {
			if c := &site.Cells[i]; c.served() && (c.Planned == Preempting) == underWay {
				f.expect(c, c.Claimed)
			}
		}
	}
}

func (f *finder) expect(c *Cell, gain resources) {
	for q := c.Queue; q != None; q = f.queues[q].Parent {
		f.queues[q].expected = f.queues[q].expected.Add(gain)
	}
}

func (f *finder) grant(c *cell, claim Claim) {
	claim.Site, claim.Cell = c.site, c.index
	c.granted, f.claims = true, append(f.claims, claim)
	if c.Fallback != Stuck {
		f.expect(c.Cell, claim.Amount)
	}
}

// claimDirectly gives what a queue is owed to cells under it in whose sites there is room or surplus.
func (f *finder) claimDirectly(creditor int, underWay bool) {
	q := &f.queues[creditor]
	if !q.short() {
		return
	}
	for _, c := range f.waitingUnder(creditor) {
		if c.granted || underWay && c.Fallback != Preempting || c.served() {
			continue
		}
		if f.effort--; f.effort < 0 {
			return
		}
		if amount := f.withinMaxima(c, q.owed(c.Pending)); c.couldUse(amount) && f.canTake(c, creditor, false) {
			f.grant(c, Claim{Amount: amount, Creditor: creditor})
		}
	}
}

// canTake reports whether a cell's site has idle room, or a container that could go for a creditor. Only the agent can
// tell whether that makes room, unless it is alike in size.
func (f *finder) canTake(c *cell, creditor int, alike bool) bool {
	if c.Next.Fits(f.sites[c.site].Idle) {
		return true
	}
	for _, holder := range f.holders[c.site] {
		if f.effort--; (!alike || holder.Largest == c.Next) && !f.within(holder.Queue, creditor) && f.blocker(holder, creditor) == None {
			return true
		}
	}
	return false
}

// blocker returns the lowest queue whose guarantee keeps a holder's container from going for a creditor, or None.
func (f *finder) blocker(holder *Cell, creditor int) int {
	for q := holder.Queue; q != None && !f.within(creditor, q); q = f.queues[q].Parent {
		if !f.queues[q].spares {
			return q
		}
	}
	return None
}
