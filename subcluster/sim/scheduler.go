package sim

import (
	"cmp"
	"math"
	"slices"

	"fedq/subcluster"
)

// maxAssignments is the CapacityScheduler's bound on containers per heartbeat.
const maxAssignments = 100

// offer is the outcome of offering a node to a queue.
type offer struct {
	taken    bool
	locality locality
	// blocked is headroom that a queue could not use because its next container is larger. The queues behind it
	// do not get it either, so that large containers are not starved.
	blocked resources
}

// heartbeat collects a node's finished containers and hands out its room.
func (rm *RM) heartbeat(n *node) {
	for _, c := range n.exited {
		rm.release(c, succeeded)
	}
	n.exited = nil
	n.toStop, n.stopping = resources{}, n.toStop
	if n.reservation != nil {
		rm.serveReservation(n)
		return
	}
	root := n.partition.shares[0]
	remote := 0
	for range maxAssignments {
		if root.waiting == 0 || n.used.Memory+n.stopping.Memory >= n.Size.Memory || rm.draining && rm.Leased() {
			return
		}
		result := rm.offerTo(root, n, n.partition.capacity.Sub(root.used))
		if result.locality == offSwitch {
			remote++
		}
		if !result.taken || n.reservation != nil || remote >= rm.config.AssignmentsPerHeartbeat {
			return
		}
	}
}

// serveReservation bypasses the order of service, as the real scheduler does.
func (rm *RM) serveReservation(n *node) {
	r := n.reservation.request
	switch {
	case r.total.count == 0:
		rm.release(n.reservation, aborted)
	case rm.fits(r.size, n.free()):
		rm.release(n.reservation, aborted)
		level, _ := r.accepts(n, len(rm.nodes))
		rm.grant(r, n, level)
	}
}

// offerTo offers a node to a queue that may grow by headroom.
func (rm *RM) offerTo(s *share, n *node, headroom resources) offer {
	if s.queue.leaf {
		return rm.offerToLeaf(s, n, headroom)
	}
	var buffer [32]place
	line := buffer[:0]
	for _, child := range s.children {
		if child.waiting > 0 && rm.inLine(child) {
			line = append(line, rm.placeOf(child))
		}
	}
	var blocked resources
	// The first in line nearly always takes the offer, so picking beats sorting.
	for len(line) > 0 {
		first := 0
		for i := range line {
			if line[i].before(line[first]) {
				first = i
			}
		}
		child := line[first].share
		line = slices.Delete(line, first, first+1)
		result := rm.offerTo(child, n, headroom.Sub(blocked).Min(child.maximum.Sub(child.used)))
		if result.taken {
			return result
		}
		blocked = blocked.Add(result.blocked)
	}
	return offer{blocked: blocked}
}

func (rm *RM) offerToLeaf(s *share, n *node, headroom resources) offer {
	if headroom.Memory == 0 && s.reserved.Memory == 0 {
		return offer{}
	}
	for _, app := range s.queue.applications {
		for _, r := range app.requests {
			if r.total.count == 0 || r.share != s || !rm.fits(r.size, n.Size) {
				continue
			}
			if !rm.withinUserLimit(r) {
				break
			}
			if !rm.fits(r.size, headroom) && len(r.reservations) == 0 {
				return offer{blocked: headroom}
			}
			level, accepted := r.accepts(n, len(rm.nodes))
			if !accepted && r.total.relax {
				break // An application that waits for locality does not skip to its next priority.
			}
			if accepted && rm.place(r, n, level, headroom) {
				return offer{taken: true, locality: level}
			}
		}
	}
	return offer{}
}

// place grants a container, or reserves the node for one.
func (rm *RM) place(r *request, n *node, level locality, headroom resources) bool {
	roomy := rm.fits(r.size, headroom)
	if rm.fits(r.size, n.free()) {
		if !roomy || len(r.reservations) >= r.total.count {
			rm.release(r.reservations[0], aborted)
		}
		rm.grant(r, n, level)
		return true
	}
	if roomy && len(r.reservations) < r.total.count {
		rm.create(r, n, subcluster.Reserved)
		return true
	}
	return false
}

func (rm *RM) grant(r *request, n *node, level locality) {
	r.adjust(n, level, -1)
	c := rm.create(r, n, subcluster.Unlaunched)
	c.locality = level
	r.application.granted(c)
}

// withinUserLimit lets a user go one container past the limit, as the real scheduler does.
func (rm *RM) withinUserLimit(r *request) bool {
	s := r.share
	if s.queue.limits.UserLimitFactor == 0 {
		return true
	}
	limit := scaled(s.guaranteed.Max(r.size), s.queue.limits.UserLimitFactor)
	if rm.Leased() && rm.liftsUserLimits() {
		limit = limit.Max(s.order.ideal)
	}
	return rm.fits(s.byUser[r.application.job.User], limit)
}

// place is a queue's position among its siblings. Lower values go first.
type place struct {
	share    *share
	tier     int
	priority int
	level    float64
}

func (p place) before(other place) bool {
	if p.tier != other.tier {
		return p.tier < other.tier
	}
	return cmp.Or(
		cmp.Compare(p.priority, other.priority),
		cmp.Compare(p.level, other.level),
		cmp.Compare(other.share.guaranteed.Memory, p.share.guaranteed.Memory),
	) < 0
}

// placeOf follows the agent's orders under a lease, and Hadoop's priority-utilization policy otherwise.
func (rm *RM) placeOf(s *share) place {
	if rm.Leased() {
		return rm.orderedPlace(s)
	}
	if s.guaranteed.Memory == 0 {
		return place{share: s, tier: math.MaxInt, priority: -s.queue.priority, level: float64(s.used.Memory)}
	}
	level := rm.ratio(s.used, s.guaranteed)
	return place{share: s, tier: min(int(level), 1), priority: -s.queue.priority, level: level}
}
