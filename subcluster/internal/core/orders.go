package core

import (
	"maps"
	"slices"

	"fedq/federation/api"
	"fedq/globalqueue"
	"fedq/subcluster/internal/model"
	"fedq/subcluster/internal/view"
)

// orders returns the standing orders, with a lease only where the agent may steer.
func (s *Step) orders() model.Orders {
	if s.Targets == nil {
		return model.Orders{}
	}
	orders := model.Orders{Settings: s.Settings, Observing: s.mode == api.Mode_MODE_OBSERVE, Queues: make([]model.QueueOrder, len(s.Targets.Cells))}
	services := s.services()
	for i, target := range s.Targets.Cells {
		orders.Queues[i] = model.QueueOrder{
			QueueInPartition: target.QueueInPartition, Ideal: target.Ideal, Guaranteed: target.Guaranteed, Service: services[target.QueueInPartition],
		}
		if leaf := s.Leaf(target.QueueInPartition); leaf != nil {
			orders.Queues[i].Next, orders.Queues[i].Ideal = leaf.Next, s.servedUpTo(leaf)
		}
		if !target.Ceiling.IsZero() {
			orders.Queues[i].Ceiling = target.Ceiling.Max(orders.Queues[i].Ideal)
		}
		delete(services, target.QueueInPartition)
	}
	// The plan has no target for a victim that has lost all and not asked again, nor for a queue that has just come.
	for _, key := range slices.SortedFunc(maps.Keys(services), model.QueueInPartition.Compare) {
		if services[key] == model.Withheld {
			orders.Queues = append(orders.Queues, model.QueueOrder{QueueInPartition: key, Service: model.Withheld})
		}
	}
	if s.Enforces() || s.mode == api.Mode_MODE_PAUSED {
		orders.Lease, orders.Capped, orders.Routing = s.Targets.LeaseEnd.Sub(s.Now), s.Targets.Capped, s.Targets.Routing
		orders.Draining, orders.Settings.PreemptMasters = !s.Targets.DrainEnd.IsZero(), s.mastersMayGo()
	}
	return orders
}

// servedUpTo returns the ideal that the RM is given. It counts reservations against that, and takes a queue to have
// reached it once any one resource has. That must not stop a gainer that has room, nor work that needs none of that resource.
func (s *Step) servedUpTo(leaf *view.Leaf) globalqueue.Resources {
	ideal, gains := leaf.Target.Ideal, s.hasRoom[leaf]
	if gains {
		ideal = ideal.Add(s.Counted(leaf.Reserved))
	}
	for name, amount := range s.Counted(leaf.Used).All() {
		if gains || !leaf.Pending.IsZero() && leaf.Pending.Get(name) == 0 {
			ideal = ideal.With(name, max(ideal.Get(name), amount+1))
		}
	}
	return ideal
}

// mastersMayGo holds in any drain, which could not end otherwise.
func (s *Step) mastersMayGo() bool {
	return s.Settings.PreemptMasters || s.Targets != nil && !s.Targets.DrainEnd.IsZero()
}
