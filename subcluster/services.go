package subcluster

import (
	"fedq/federation/api"
	"fedq/globalqueue"
)

// heldRoom is the room that is kept for gainers.
type heldRoom struct {
	records []*record
	// freedIn lists the partitions in which some of it is free, or about to be.
	freedIn map[globalqueue.Partition]bool
	// hasRoom lists the gainers of that room.
	hasRoom map[QueueInPartition]bool
	// justFreedFor is the largest container for which room has been free for less than leastPatience, or whose
	// queue has begun to take it.
	justFreedFor map[globalqueue.Partition]globalqueue.Resources
}

// services keeps freed room for its gainer. Victims are held back from their notice on, because an application may
// give a container up at once. Once room is free, so is every queue that has its ideal, and for the first seconds
// every queue that is owed nothing: longer only for a gainer that has begun to take it, or one that never comes would
// stall its partition. Queues below their guarantee go first all along, so that containers that end by themselves spare the victims.
func (u *uptake) services(view *view, clearings []clearing, ledger *ledger) map[QueueInPartition]Service {
	if view.settings.HoldFreedRoom == 0 {
		return nil
	}
	held := u.holds(view, clearings, ledger)
	services := map[QueueInPartition]Service{}
	for _, target := range view.targets.cells {
		switch cell := view.cells[target.QueueInPartition]; {
		case cell == nil:
		case !held.justFreedFor[target.Partition].IsZero(), held.freedIn[target.Partition] && !view.exceeds(target.ideal, cell.Used):
			services[target.QueueInPartition] = Withheld
		case !target.unmet.IsZero() && !cell.Next.IsZero() && !view.exceeds(cell.Used.Add(cell.Next), target.ideal):
			services[target.QueueInPartition] = First
		}
	}
	for _, r := range held.records {
		services[r.victim()] = Withheld
	}
	for _, claim := range view.claims {
		if claim.reason == api.Reason_REASON_GUARANTEE {
			services[claim.cell.name()] = First
		}
	}
	for _, r := range held.records {
		services[r.gainer()] = First
	}
	for _, claim := range view.claims {
		if held.wouldSpoil(claim.cell) {
			services[claim.cell.name()] = Withheld
		}
	}
	return services
}

// wouldSpoil reports whether a cell waits for smaller containers than room has just been freed for. One of them on
// each cleared node would leave none that the larger ones fit on. A cell whose own room is free too must be served,
// or the larger ones would take that as well.
func (h heldRoom) wouldSpoil(cell *Cell) bool {
	return cell.Next.Memory < h.justFreedFor[cell.Partition].Memory && !h.hasRoom[cell.name()]
}

func (u *uptake) holds(view *view, clearings []clearing, ledger *ledger) heldRoom {
	hold := view.settings.HoldFreedRoom
	h := heldRoom{
		freedIn: map[globalqueue.Partition]bool{}, hasRoom: map[QueueInPartition]bool{},
		justFreedFor: map[globalqueue.Partition]globalqueue.Resources{},
	}
	free := func(r *record, just bool) {
		partition := r.gainer().Partition
		if h.freedIn[partition], h.hasRoom[r.gainer()] = true, true; just {
			h.justFreedFor[partition] = h.justFreedFor[partition].Max(r.GetGainerSize().Value())
		}
	}
	for _, clearing := range clearings {
		for _, victim := range clearing.victims {
			r := ledger.open[victim.ID]
			if r.noticeSent.IsZero() || view.now.Sub(r.noticeSent) < hold || r.GetStage() == api.Stage_STAGE_CONDEMNED {
				h.records = append(h.records, r)
			}
			// A kill that the RM keeps refusing frees nothing.
			if !r.GetReservation() && r.graceOver(view.now) {
				free(r, !r.graceOver(view.now.Add(-leastPatience)))
			}
		}
	}
	coming := map[QueueInPartition]bool{}
	for _, room := range u.freed {
		coming[room.gainer()] = coming[room.gainer()] || room.GetUptake() == api.Uptake_UPTAKE_TAKEN
	}
	for _, room := range u.freed {
		// The rest of a node that is cleared for surplus takes minutes to go, which is too long to hold anyone back.
		early := room.GetReason() == api.Reason_REASON_SURPLUS && ledger.stillClearing(room.record)
		if age := view.now.Sub(room.since); age < hold && !early {
			h.records = append(h.records, room.record)
			free(room.record, age < leastPatience || coming[room.gainer()])
		}
	}
	return h
}
