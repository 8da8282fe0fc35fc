package contract

import (
	"iter"

	"fedq/federation/api"
	"fedq/globalqueue"
	"fedq/subcluster/internal/model"
	"fedq/subcluster/internal/view"
)

// Hold is room that is kept for a gainer.
type Hold struct {
	Victim, Gainer model.QueueInPartition
	// Free is set once the room is free, or about to be, and Fresh for its first seconds.
	Free, Fresh bool
}

// Holds yields the room that is kept. That begins with the notice, since an application may give way at once.
func (l *Ledger) Holds(v *view.View) iter.Seq[Hold] {
	length, clearing := v.Settings.HoldFreedRoom, l.nodesBeingCleared()
	return func(yield func(Hold) bool) {
		for _, r := range l.order {
			held := r.due && (r.since.IsZero() || v.Now.Sub(r.since) < length || r.GetStage() == api.Stage_STAGE_CONDEMNED)
			// A kill that the RM keeps refusing frees nothing.
			free := !r.GetReservation() && r.graceOver(v.Now)
			if held && !yield(Hold{r.victim(), r.gainer(), free, free && !r.graceOver(v.Now.Add(-view.Uptake))}) {
				return
			}
		}
		for _, r := range l.freed {
			// The rest of a node that is cleared for surplus takes minutes to go, which is too long to hold anyone back.
			early := r.GetReason() == api.Reason_REASON_SURPLUS && clearing[[2]string{r.GetNode(), r.GetGainerQueue()}]
			age, free := v.Now.Sub(r.since), !r.GetReservation()
			if age < length && !early && !yield(Hold{r.victim(), r.gainer(), free, free && (age < view.Uptake || r.GetUptake() == api.Uptake_UPTAKE_TAKEN)}) {
				return
			}
		}
	}
}

// Awaited has the largest containers for which room has just been freed, and that have yet to start.
type Awaited struct {
	byLeaf map[model.QueueInPartition]demand
	// byPartition has only those for which a node was cleared. Kills for others are so common that nobody else would be served.
	byPartition map[globalqueue.Partition]demand
}

// Awaited looks at the kills of the last seconds, and at those that are being made.
func (l *Ledger) Awaited(v *view.View) Awaited {
	a := Awaited{map[model.QueueInPartition]demand{}, map[globalqueue.Partition]demand{}}
	note := func(r *record) {
		d := r.demand()
		if smaller(v, a.byLeaf[d.QueueInPartition].size, d) {
			a.byLeaf[d.QueueInPartition] = d
		}
		if r.GetStrict() && smaller(v, a.byPartition[d.Partition].size, d) {
			a.byPartition[d.Partition] = d
		}
	}
	for _, r := range l.order {
		if r.due && !r.GetReservation() && r.graceOver(v.Now) && !r.graceOver(v.Now.Add(-view.Uptake)) {
			note(r)
		}
	}
	for _, r := range l.freed {
		if r.GetUptake() == api.Uptake_UPTAKE_UNSPECIFIED && v.Now.Sub(r.GetEndedAt().AsTime()) < view.Uptake {
			note(r)
		}
	}
	return a
}

func smaller(v *view.View, size globalqueue.Resources, than demand) bool {
	return v.Bulk(size, than.Partition) < v.Bulk(than.size, than.Partition)
}

// Outranks reports whether a leaf's next container, were it served now, could spoil a node for another leaf's.
func (a Awaited) Outranks(v *view.View, leaf *view.Leaf) bool {
	d, found := a.byPartition[leaf.Partition]
	return found && d.Queue != leaf.Queue && smaller(v, leaf.Next, d)
}

// Spoilers returns the applications that could do the same to another in their own leaf.
func (a Awaited) Spoilers(v *view.View, requests []model.Request) (applications []model.ApplicationID) {
	for i := 0; i < len(requests) && len(a.byLeaf) > 0; i++ {
		request := &requests[i]
		if d, found := a.byLeaf[request.Key()]; found && d.application != request.Application && smaller(v, request.Size, d) {
			applications = append(applications, request.Application)
		}
	}
	return applications
}
