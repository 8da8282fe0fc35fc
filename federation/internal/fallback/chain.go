package fallback

// claimByChain serves a queue whose sites are held by queues that have nothing to spare. One of those first grows by a
// container in another site, and can then give one up. All containers in a chain are of one size, so each makes the
// room for the next on its own node. Only the chain's last link is claimed, and later rounds find what is left of it.
func (f *finder) claimByChain(creditor int) {
	q := &f.queues[creditor]
	if !q.short() {
		return
	}
	for _, c := range f.waitingUnder(creditor) {
		if f.effort--; f.effort < 0 || c.served() || c.granted && c.Fallback != Stuck {
			continue
		}
		// One that is stuck although it could take needs certain nodes, and no chain helps.
		if f.withinMaxima(c, q.owed(c.Next)) != c.Next || f.canTake(c, creditor, true) {
			continue
		}
		last := f.lastLink(c, creditor)
		if last == nil {
			continue
		}
		if !c.granted {
			f.grant(c, Claim{Amount: c.Next, Creditor: creditor})
		}
		// Until its agent gives up, containers that end by themselves may serve it.
		if c.Fallback == Stuck {
			if f.expect(c.Cell, c.Next); !last.granted && !last.served() {
				f.grantLink(last, creditor)
			}
		}
	}
}

// lastLink searches, breadth first, for a cell that can grow and so frees a container for the first. It may return nil.
func (f *finder) lastLink(first *cell, creditor int) *cell {
	sites, seenSites, seenQueues := []int{first.site}, map[int]bool{first.site: true}, map[int]bool{None: true}
	for ; len(sites) > 0 && f.effort > 0; sites = sites[1:] {
		cells := f.sites[sites[0]].Cells
		for i := range cells {
			holder := &cells[i]
			if f.effort--; holder.Largest != first.Next || f.within(holder.Queue, creditor) {
				continue
			}
			blocker := f.blocker(holder, creditor)
			if seenQueues[blocker] {
				continue
			}
			seenQueues[blocker] = true
			for _, c := range f.waitingUnder(blocker) {
				if f.effort--; c.Next != first.Next || seenSites[c.site] || f.withinMaxima(c, c.Next) != c.Next {
					continue
				}
				switch {
				case !f.canTake(c, f.creditorOfLink(c, creditor), true):
					seenSites[c.site], sites = true, append(sites, c.site)
				case c.served() || c.Fallback != Stuck:
					return c
				case !c.granted:
					f.grantLink(c, creditor)
				}
			}
		}
	}
	return nil
}

func (f *finder) grantLink(link *cell, short int) {
	f.grant(link, Claim{Amount: link.Next, Creditor: f.creditorOfLink(link, short)})
}

// creditorOfLink returns the highest queue that must grow with a link, since it has nothing to spare for the one that is short.
func (f *finder) creditorOfLink(link *cell, short int) int {
	creditor := link.Queue
	for q := link.Queue; q != None && !f.within(short, q); q = f.queues[q].Parent {
		if !f.queues[q].spares {
			creditor = q
		}
	}
	return creditor
}
