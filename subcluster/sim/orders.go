package sim

import (
	"cmp"
	"context"
	"slices"

	"fedq/globalqueue"
	"fedq/subcluster"
)

// order is a queue's part of the agent's standing orders.
type order struct {
	ideal, next      resources
	ceiling          resources
	globalGuarantee  resources
	withheld, capped bool
	first            []*share // the leaves at or below the queue that go first
}

// Steer replaces the standing orders, and delivers notices and kills. Like the plug-in in a real RM, it does
// nothing without a lease, and refuses to kill a running task without notice and grace.
func (rm *RM) Steer(_ context.Context, orders subcluster.Orders) error {
	if orders.Lease <= 0 && orders.Settings == (globalqueue.Settings{}) {
		return nil // A restarted agent has no targets yet, and leaves the former one's lease alone.
	}
	rm.settings, rm.leaseEnd, rm.draining = orders.Settings, rm.now+orders.Lease, orders.Draining
	rm.setOrder(orders)
	clear(rm.deferred)
	for _, id := range orders.Deferred {
		rm.deferred[id] = true
	}
	if rm.member != nil {
		rm.member.publish(orders.Routing)
	}
	if !rm.Leased() {
		orders.Notices, orders.Kills = nil, nil
	}
	for _, id := range orders.Kills {
		if c := rm.containers[id]; c != nil && rm.mayKill(c) {
			rm.preempt(c)
		} else if c != nil {
			rm.totals.Refused++
		}
	}
	for _, notice := range orders.Notices {
		c := rm.containers[notice.Container]
		if c != nil {
			c.listedAt = rm.orderings
		}
		switch {
		case c == nil || c.phase != subcluster.Running || c.isMaster():
		case c.underNotice:
			c.grace = min(c.grace, notice.Grace)
		default:
			rm.notify(c, notice.Grace)
		}
	}
	rm.forgetNotices(func(c *container) bool { return c.listedAt != rm.orderings })
	rm.askApplications(orders.Ask)
	return nil
}

func (rm *RM) mayKill(c *container) bool {
	switch {
	case c.application.queue.unpreempted:
		return false
	case c.phase != subcluster.Reserved && c.isMaster():
		return rm.settings.PreemptMasters
	case c.phase == subcluster.Running:
		return c.underNotice && rm.now >= c.noticedAt+c.grace
	}
	return true
}

func (rm *RM) setOrder(orders subcluster.Orders) {
	rm.reorder()
	for _, p := range rm.partitions {
		for _, s := range p.shares {
			s.order, s.queue.liftedFactor = order{}, 0
		}
	}
	for _, given := range orders.Queues {
		leaf := rm.shareAt(given.QueueInPartition)
		if leaf == nil || !leaf.queue.leaf {
			continue
		}
		leaf.order.globalGuarantee, leaf.order.ceiling = given.Guaranteed, cmp.Or(given.Ceiling, given.Ideal)
		if q := leaf.queue; q.limits.UserLimitFactor > 0 && rm.liftsUserLimits() {
			factor, _ := rm.rule.LiftedFactor(given, q.limits.UserLimitFactor, 1)
			q.liftedFactor = max(q.liftedFactor, factor)
		}
		leaf.order.withheld = given.Service == subcluster.Withheld
		for s := leaf; s != nil; s = s.parent {
			s.order.ideal = s.order.ideal.Add(given.Ideal)
			if given.Next.Memory > 0 && (s.order.next.Memory == 0 || given.Next.Memory < s.order.next.Memory) {
				s.order.next = given.Next
			}
			if given.Service == subcluster.First {
				s.order.first = append(s.order.first, leaf)
			}
		}
	}
	for _, key := range orders.Capped {
		if s := rm.shareAt(key); s != nil {
			s.setCapped()
		}
	}
}

func (s *share) setCapped() {
	s.order.capped = true
	for _, child := range s.children {
		child.setCapped()
	}
}

func (rm *RM) shareAt(key subcluster.QueueInPartition) *share {
	q := rm.queueAt[key.Queue]
	for _, p := range rm.partitions {
		if q != nil && p.name == key.Partition {
			return p.shares[q.index]
		}
	}
	return nil
}

func (rm *RM) liftsUserLimits() bool { return rm.settings.UserLimits == globalqueue.GlobalUserLimits }

// below looks at every resource of a level, as the plug-in does.
func (s *share) below(level resources) bool {
	return !level.IsZero() && dominantShare(s.used, level) < 1
}

func (s *share) belowIdeal() bool { return s.below(s.order.ideal) }

// inLine reports whether the orders let a queue be served.
func (rm *RM) inLine(s *share) bool {
	if !rm.Leased() || !s.queue.leaf {
		return true
	}
	return !s.order.withheld && (!s.order.capped || s.below(s.order.ceiling))
}

func (s *share) orderedPlace() place {
	if s.order.ideal.IsZero() {
		return place{share: s, tier: 2, level: float64(s.used.Memory)}
	}
	p := place{share: s, tier: 1, level: dominantShare(s.used.Add(s.order.next), s.order.ideal)}
	if slices.ContainsFunc(s.order.first, (*share).belowIdeal) {
		p.tier = 0
	}
	return p
}
