package fallback

// claimHoles serves a queue that has reserved scattered room, where nobody has a container to spare. That room is
// missing from its own guarantee, so the others may hold exactly theirs. One with smaller containers first fills half
// of it, and can then give up as much on the other nodes.
func (f *finder) claimHoles(creditor int) {
	if !f.queues[creditor].short() {
		return
	}
	for _, c := range f.waitingUnder(creditor) {
		stuck := !c.served() && c.Fallback != Preempting && (c.Planned == Stuck || c.Fallback == Stuck)
		if !stuck || f.filling[c.site] || !c.Next.Times(2).Fits(c.Reserved) || f.queues[creditor].owed(c.Next) != c.Next {
			continue
		}
		half := f.sites[c.site].Idle.Min(c.Reserved)
		for name, amount := range half.All() {
			half = half.With(name, (amount+1)/2)
		}
		for i := 0; i < len(f.cells[c.site]) && f.effort > 0 && !f.filling[c.site]; i++ {
			filler := &f.cells[c.site][i]
			if f.effort--; filler.granted || filler.Next.IsZero() || filler.Next == c.Next || !filler.Next.Fits(c.Next) {
				continue
			}
			if amount := f.withinMaxima(filler, half.Min(filler.Pending)); filler.Next.Fits(amount) && f.comesToSpare(filler, amount, creditor) {
				f.grant(filler, Claim{Amount: amount, Creditor: None})
				f.filling[c.site] = filler.Fallback != Stuck
			}
		}
	}
}

// comesToSpare reports whether a cell has nothing to spare for a creditor, and would have with a gain.
func (f *finder) comesToSpare(c *cell, gain resources, creditor int) bool {
	if c.Largest.IsZero() || f.within(c.Queue, creditor) || f.blocker(c.Cell, creditor) == None {
		return false
	}
	for at := c.Queue; at != None && !f.within(creditor, at); at = f.queues[at].Parent {
		if q := &f.queues[at]; !q.isAbove(q.kept.Add(gain)) {
			return false
		}
	}
	return true
}
