package flow

// Balance moves overflow to sites with room. If some cannot be moved, it returns sites from which no room can
// be reached: a minimum cut. Each round is one wave of push-relabel with exact distances.
func (n *Network) Balance() (blocked []int32) {
	n.blocked = nil
	for _, site := range n.focus {
		n.distance[site] = unreached
	}
	for n.measureDistances() {
		distance := int32(0)
		for i := len(n.reached) - 1; i >= 0; i-- {
			if site := n.reached[i]; n.Free[site] < 0 {
				if n.distance[site] != distance {
					distance = n.distance[site]
					n.clock++
				}
				n.push(site)
			}
		}
	}
	return n.blocked
}

// measureDistances searches outward from the sites with room, until it has met all that overflow. It reports
// whether it met any. If it cannot meet them all, the sites that it has not met are cut off for good.
func (n *Network) measureDistances() bool {
	n.reached = n.reached[:0]
	overflowing := 0
	for _, site := range n.focus {
		if n.distance[site] == cutOff {
			continue
		}
		if n.distance[site] = unreached; n.Free[site] > 0 {
			n.distance[site], n.reached = 0, append(n.reached, site)
		} else if n.Free[site] < 0 {
			overflowing++
		}
	}
	n.clock++
	left := overflowing
	for start := 0; left > 0 && start < len(n.reached); {
		// A step reads the arcs of one side or the other, whichever has fewer sites left.
		frontier := n.reached[start:]
		start = len(n.reached)
		for ; left > 0 && len(frontier) > 0 && len(frontier) < len(n.focus)-len(n.blocked)-len(n.reached); frontier = frontier[1:] {
			left = n.stepOutward(frontier[0], left)
		}
		if left > 0 && len(frontier) > 0 {
			left = n.stepInward(n.distance[frontier[0]], left)
		}
	}
	for i := 0; left > 0 && i < len(n.focus); i++ {
		if site := n.focus[i]; n.distance[site] == unreached {
			n.distance[site], n.blocked = cutOff, append(n.blocked, site)
		}
	}
	return left < overflowing
}

// reach gives a site its distance, and returns 1 if it overflows.
func (n *Network) reach(site, distance int32) int {
	n.distance[site], n.reached = distance, append(n.reached, site)
	if n.Free[site] < 0 {
		return 1
	}
	return 0
}

func (n *Network) stepOutward(site int32, left int) int {
	members := n.bySite.Of(site)
	for i, leaf := range n.leavesOf(site) {
		if n.links[members[i]]&canGrow == 0 || n.rigid[leaf] || n.leaves[leaf].time == n.clock {
			continue
		}
		n.leaves[leaf].time = n.clock
		for _, from := range n.linksOf(leaf) {
			if n.distance[from.site()] == unreached && from&canShrink != 0 {
				left -= n.reach(from.site(), n.distance[site]+1)
			}
		}
		if left == 0 {
			break
		}
	}
	return left
}

func (n *Network) stepInward(distance int32, left int) int {
	// The leaves that have no way to the frontier are marked for this step only.
	n.clock++
	for _, site := range n.focus {
		if n.distance[site] == unreached && n.leadsTo(site, distance) {
			left -= n.reach(site, distance+1)
		}
	}
	n.clock++
	return left
}

// leadsTo reports whether some leaf can move flow from a site to one at a given distance.
func (n *Network) leadsTo(site, distance int32) bool {
	members := n.bySite.Of(site)
	for i, leaf := range n.leavesOf(site) {
		if n.links[members[i]]&canShrink == 0 || n.rigid[leaf] || n.leaves[leaf].time == n.clock {
			continue
		}
		for _, into := range n.linksOf(leaf) {
			if n.distance[into.site()] == distance && into&canGrow != 0 {
				return true
			}
		}
		n.leaves[leaf].time = n.clock
	}
	return false
}

// push moves a site's overflow one step nearer to room.
func (n *Network) push(site int32) {
	nearer, members := n.distance[site]-1, n.bySite.Of(site)
	for i, leaf := range n.leavesOf(site) {
		a := members[i]
		if n.links[a]&canShrink == 0 || n.rigid[leaf] {
			continue
		}
		v := &n.leaves[leaf]
		if v.time != n.clock {
			*v = visit{n.clock, n.first[leaf]}
		}
		for ; v.nextArc < n.first[leaf+1]; v.nextArc++ {
			link := n.links[v.nextArc]
			if n.distance[link.site()] != nearer || link&canGrow == 0 || nearer == 0 && n.Free[link.site()] == 0 {
				continue
			}
			from, into := &n.Arcs[a], &n.Arcs[v.nextArc]
			amount := min(-n.Free[site], from.Flow-from.Low, into.High-into.Flow)
			if nearer == 0 {
				amount = min(amount, n.Free[into.Site])
			}
			n.add(a, -n.add(v.nextArc, amount))
			if n.Free[site] == 0 {
				return
			}
			if from.Flow == from.Low {
				break
			}
		}
	}
}
