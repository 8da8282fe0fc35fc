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
		UserLimitFactors: map[string]float64{}, Notices: map[string]exchange.Milliseconds{}, Routing: r.routing(orders.Routing),
	}
	for _, order := range orders.Queues {
		sent.Shares = append(sent.Shares, exchange.Share{
			Place: place(order.QueueInPartition), Ideal: r.units.amounts(order.Ideal), Next: r.units.amounts(order.Next),
			Ceiling: r.units.amounts(order.Ceiling),
			First:   order.Service == subcluster.First, Withheld: order.Service == subcluster.Withheld,
		})
		if factor, lifted := r.liftedFactor(order); lifted && orders.Settings.UserLimits != globalqueue.LocalUserLimits {
			sent.UserLimitFactors[string(order.Queue)] = max(sent.UserLimitFactors[string(order.Queue)], factor)
		}
	}
	for _, capped := range orders.Capped {
		sent.Capped = append(sent.Capped, place(capped))
	}
	for _, application := range orders.Deferred {
		sent.Deferred = append(sent.Deferred, string(application))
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
