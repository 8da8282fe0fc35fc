package rmplugin

import (
	"fedq/globalqueue"
	"fedq/subcluster"
	"fedq/subcluster/yarn/internal/exchange"
)

// Orders puts the agent's orders into the terms of this RM. Without a lease they say nothing else.
func (r *Reading) Orders(orders subcluster.Orders) exchange.Orders {
	lease := exchange.Milliseconds(orders.Lease.Milliseconds())
	if lease <= 0 {
		return exchange.Orders{Observing: orders.Observing}
	}
	sent := exchange.Orders{
		Lease: lease, Draining: orders.Draining, PreemptMasters: orders.Settings.PreemptMasters,
		UserLimitFactors: map[string]float64{}, Notices: map[string]exchange.Milliseconds{},
	}
	for _, order := range orders.Queues {
		sent.Shares = append(sent.Shares, exchange.Share{
			Place: place(order.QueueInPartition), Ideal: r.units.amounts(order.Ideal), Next: r.units.amounts(order.Next),
			First: order.Service == subcluster.First, Withheld: order.Service == subcluster.Withheld,
		})
		if factor, lifted := r.liftedFactor(order); lifted && orders.Settings.UserLimits != globalqueue.LocalUserLimits {
			sent.UserLimitFactors[string(order.Queue)] = max(sent.UserLimitFactors[string(order.Queue)], factor)
		}
	}
	for _, capped := range orders.Capped {
		sent.Capped = append(sent.Capped, place(capped))
	}
	for _, notice := range orders.Notices {
		sent.Notices[string(notice.Container)] = exchange.Milliseconds(notice.Grace.Milliseconds())
	}
	for _, kill := range orders.Kills {
		sent.Kills = append(sent.Kills, string(kill))
	}
	return sent
}

func place(p subcluster.QueueInPartition) exchange.Place {
	return exchange.Place{Queue: string(p.Queue), Partition: string(p.Partition)}
}

// liftedFactor returns the user-limit-factor that lets one user hold the leaf's ideal, but no more than the
// configured factor times the global guarantee.
func (r *Reading) liftedFactor(order subcluster.QueueOrder) (factor float64, lifted bool) {
	work := r.work[order.Queue]
	if work == nil || work.UserLimitFactor < 0 {
		return 0, false
	}
	lightest := 1.0
	for _, application := range work.Applications {
		if application.UserWeight > 0 {
			lightest = min(lightest, application.UserWeight)
		}
	}
	base, capacity := r.userLimitBase(order.QueueInPartition), r.State.Capacity[order.Partition]
	multiple := func(amount globalqueue.Resources) float64 {
		// A resource of which the leaf is guaranteed nothing has no ratio, but the RM compares only dominant shares.
		if share := r.ratio(base, capacity); share > 0 {
			return max(r.ratio(amount, base), r.ratio(amount, capacity)/share)
		}
		return 0
	}
	factor = min(multiple(order.Ideal)/lightest, work.UserLimitFactor*multiple(order.Guaranteed))
	return factor, factor > work.UserLimitFactor
}

// userLimitBase returns what the RM multiplies by the factor: the local guarantee, or one container if that is more.
func (r *Reading) userLimitBase(leaf subcluster.QueueInPartition) globalqueue.Resources {
	guaranteed, least := r.limits[leaf].Guaranteed, r.units.resources(r.report.Setup.MinimumAllocation)
	if capacity := r.State.Capacity[leaf.Partition]; r.ratio(guaranteed, capacity) < r.ratio(least, capacity) {
		return least
	}
	return guaranteed
}

// ratio returns the largest ratio of amount to whole, over the resources that count and that whole has.
func (r *Reading) ratio(amount, whole globalqueue.Resources) (largest float64) {
	for name, total := range r.calculator.Counted(whole).All() {
		largest = max(largest, float64(amount.Get(name))/float64(total))
	}
	return largest
}
