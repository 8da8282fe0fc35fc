package core

import (
	"fedq/globalqueue"
	"fedq/subcluster/internal/contract"
	"fedq/subcluster/internal/model"
)

// services steers room to those who are owed it:
//   - A queue below its guarantee goes first, so that containers that end by themselves spare the victims.
//   - A victim is left out while its room is held, and once that is free, so is every queue that has its ideal.
//   - While the room is fresh, only gainers that have room are served. One container of another's on each cleared node
//     would leave none that they fit on. For the same reason the gainers with the largest containers go first.
//   - While a gainer has room, a queue whose container fits nowhere is left out. The RM would save the room up for it.
//     A request further down a queue can do the same. So if the room stays free, only queues that have room go first.
func (s *Step) services() map[model.QueueInPartition]model.Service {
	if !s.Enforces() || s.Settings.HoldFreedRoom == 0 {
		return nil
	}
	type partition struct {
		idle                 globalqueue.Resources
		free, fresh, anyRoom bool
	}
	partitions := map[globalqueue.Partition]*partition{}
	for name, capacity := range s.State.Capacity {
		partitions[name] = &partition{idle: capacity}
	}
	// justLost and justGained have the parties to fresh room.
	services, justLost, justGained := map[model.QueueInPartition]model.Service{}, map[model.QueueInPartition]bool{}, map[model.QueueInPartition]bool{}
	gainers := map[model.QueueInPartition]bool{}
	var last contract.Hold
	for hold := range s.Ledger.Holds(s.View) {
		if services[hold.Victim] = model.Withheld; hold.Fresh {
			justLost[hold.Victim] = true
		}
		if hold.Victim = last.Victim; hold == last {
			continue
		}
		last = hold
		if leaf, p := s.Leaf(hold.Gainer), partitions[hold.Gainer.Partition]; leaf != nil && p != nil {
			gainers[hold.Gainer], s.hasRoom[leaf], justGained[hold.Gainer] = true, s.hasRoom[leaf] || hold.Free, justGained[hold.Gainer] || hold.Fresh
			p.free, p.fresh = p.free || hold.Free, p.fresh || hold.Fresh
		}
	}
	for i := range s.Leaves {
		if leaf, p := &s.Leaves[i], partitions[s.Leaves[i].Partition]; p != nil {
			p.idle, p.anyRoom = p.idle.Sub(leaf.Used), p.anyRoom || s.hasRoom[leaf]
		}
	}
	for i := range s.Leaves {
		leaf := &s.Leaves[i]
		switch key, p := leaf.Key(), partitions[leaf.Partition]; {
		case p == nil:
		case s.awaited.Outranks(s.View, leaf), justLost[key] && !justGained[key], !s.hasRoom[leaf] && (p.fresh || p.anyRoom && s.Exceeds(leaf.Next, p.idle)):
			services[key] = model.Withheld
		case gainers[key]:
			services[key] = model.First
		case services[key] != model.InTurn:
		case leaf.Short.IsZero() && p.free && !s.Exceeds(leaf.Target.Ideal, leaf.Used):
			services[key] = model.Withheld
		case s.blocked[leaf.Partition] && !s.hasRoom[leaf]:
		case !leaf.Short.IsZero():
			services[key] = model.First
		case !leaf.Target.Unmet.IsZero() && !leaf.Next.IsZero() && !s.Exceeds(leaf.Used.Add(leaf.Next), leaf.Target.Ideal):
			services[key] = model.First
		}
	}
	return services
}
