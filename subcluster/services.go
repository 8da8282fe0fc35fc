package subcluster

import (
	"fedq/federation/api"
	"fedq/globalqueue"
)

// services keeps freed room for its gainer. Victims are held back from their notice on, because an application may
// give a container up at once. Once room is free, so is every queue that is owed nothing. Queues below their
// guarantee go first all along, so that containers that end by themselves spare the victims.
func (u *uptake) services(view *view, clearings []clearing, ledger *ledger) map[QueueInPartition]Service {
	if view.settings.HoldFreedRoom == 0 {
		return nil
	}
	held, freedIn := u.holds(view, clearings, ledger)
	services := map[QueueInPartition]Service{}
	for _, target := range view.targets.cells {
		if freedIn[target.Partition] {
			services[target.QueueInPartition] = Withheld
		}
	}
	for _, r := range held {
		services[r.victim()] = Withheld
	}
	for _, claim := range view.claims {
		if claim.reason == api.Reason_REASON_GUARANTEE {
			services[claim.cell.name()] = First
		}
	}
	for _, r := range held {
		services[r.gainer()] = First
	}
	return services
}

// holds returns the preemptions whose room is held, and the partitions in which some of it is free or about to be.
func (u *uptake) holds(view *view, clearings []clearing, ledger *ledger) (held []*record, freedIn map[globalqueue.Partition]bool) {
	hold := view.settings.HoldFreedRoom
	freedIn = map[globalqueue.Partition]bool{}
	for _, clearing := range clearings {
		for _, victim := range clearing.victims {
			r := ledger.open[victim.ID]
			if r.noticeSent.IsZero() || view.now.Sub(r.noticeSent) < hold || r.GetStage() == api.Stage_STAGE_CONDEMNED {
				held = append(held, r)
			}
			freedIn[victim.Partition] = freedIn[victim.Partition] || !r.GetReservation() && r.graceOver(view.now)
		}
	}
	for _, room := range u.freed {
		if view.now.Sub(room.since) < hold {
			held, freedIn[room.gainer().Partition] = append(held, room.record), true
		}
	}
	return held, freedIn
}
