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

// Awaited has, by partition, the largest container for which a node has just been cleared, and that has yet to start.
type Awaited map[globalqueue.Partition]demand

// Awaited looks at the clearings of the last seconds, and at those that are being killed.
func (l *Ledger) Awaited(v *view.View) Awaited {
	awaited := Awaited{}
	note := func(r *record) {
		if d := r.demand(); v.Bulk(d.size, d.Partition) > v.Bulk(awaited[d.Partition].size, d.Partition) {
			awaited[d.Partition] = d
		}
	}
	for _, r := range l.order {
		if r.due && r.GetStrict() && !r.GetReservation() && r.graceOver(v.Now) && !r.graceOver(v.Now.Add(-view.Uptake)) {
			note(r)
		}
	}
	for _, r := range l.freed {
		if r.GetStrict() && r.GetUptake() == api.Uptake_UPTAKE_UNSPECIFIED && v.Now.Sub(r.GetEndedAt().AsTime()) < view.Uptake {
			note(r)
		}
	}
	return awaited
}

// Outranks reports whether a leaf's next container, were it served now, could spoil a node for a larger one.
func (a Awaited) Outranks(v *view.View, leaf *view.Leaf) bool {
	d, found := a[leaf.Partition]
	return found && d.Queue != leaf.Queue && v.Bulk(leaf.Next, leaf.Partition) < v.Bulk(d.size, leaf.Partition)
}
