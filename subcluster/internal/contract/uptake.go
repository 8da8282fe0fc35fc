package contract

import (
	"slices"

	"fedq/federation/api"
	"fedq/globalqueue"
	"fedq/subcluster/internal/model"
	"fedq/subcluster/internal/victims"
	"fedq/subcluster/internal/view"
)

// FollowRoom gives freed room its uptake once that is known, and backs off where the gainer passed it up. The results
// say where room still stands free.
func (l *Ledger) FollowRoom(v *view.View, inventory model.Inventory, results []victims.Result) {
	asked := map[demand]int{}
	for i := range inventory.Requests {
		asked[demandOf(&inventory.Requests[i])] += inventory.Requests[i].Count
	}
	free, credit := map[model.QueueInPartition][]globalqueue.Resources{}, map[model.QueueInPartition]globalqueue.Resources{}
	for _, result := range results {
		free[result.Key()] = append(free[result.Key()], result.Idle...)
	}
	claimants, grown := map[globalqueue.Partition]int{}, map[globalqueue.Partition]int{}
	for _, leaf := range v.Leaves {
		if credit[leaf.Key()] = v.Counted(leaf.Granted); !leaf.Target.Claimed().IsZero() {
			claimants[leaf.Partition]++
			if !leaf.Granted.IsZero() {
				grown[leaf.Partition]++
			}
		}
	}
	clearing, awaited := l.nodesBeingCleared(), Awaited{}
	if len(l.freed) > 0 {
		awaited = l.Awaited(v)
	}
	l.freed = slices.DeleteFunc(l.freed, func(r *record) bool {
		d, age, was := r.demand(), v.Now.Sub(r.since), r.GetUptake()
		leaf, hold := v.Leaf(d.QueueInPartition), max(v.Settings.HoldFreedRoom, view.Uptake)
		_, listed := asked[d]
		wanted := asked[d] > 0 && leaf != nil && !v.Exceeds(leaf.Running.Add(d.size), leaf.Target.Claimed())
		stands, overdue := slices.Contains(free[d.QueueInPartition], v.Counted(d.size)), age >= hold
		rivalGrew := wanted && (grown[d.Partition] > 1 || grown[d.Partition] == 1 && leaf.Granted.IsZero())
		r.rivalled = r.rivalled || rivalGrew && age < view.Uptake
		switch {
		case r.GetReservation(): // No work was lost, so its queue is only kept from reserving the room again at once.
			return !wanted || age >= view.Uptake
		case was != api.Uptake_UPTAKE_UNSPECIFIED:
		case r.inherited && (!wanted || !stands || age > hold+view.Uptake):
			return true // Nobody saw what became of the room.
		case !credit[d.QueueInPartition].IsZero():
			r.Uptake, credit[d.QueueInPartition] = api.Uptake_UPTAKE_TAKEN, credit[d.QueueInPartition].Sub(r.GetSize().Value())
		case wanted && (clearing[[2]string{r.GetNode(), r.GetGainerQueue()}] || !leaf.Granted.IsZero() || stands && awaited.Outranks(v, leaf)):
			r.since = v.Now // The room is not whole yet, or the gainer is still taking other room, or must let another go first.
		case !wanted && listed && age < view.Uptake:
			// A report misses what is granted while it is read, so a claim dips just as its gainer takes the room.
		case !wanted && listed && l.wasInVainBefore(r):
			r.Uptake = api.Uptake_UPTAKE_UNCLAIMED
			l.backOff(v.Now, r, false)
		case !wanted:
			if r.Uptake = api.Uptake_UPTAKE_WITHDRAWN; listed && l.backOffs[d] == nil {
				l.backOffs[d] = r
			}
		case !stands && !regained(v, r) && (rivalGrew || r.rivalled || age < view.Uptake && claimants[d.Partition] > 1):
			r.Uptake = api.Uptake_UPTAKE_PASSED_ON
		case !stands || overdue:
			r.Uptake = api.Uptake_UPTAKE_UNCLAIMED
			l.backOff(v.Now, r, stands)
		}
		if r.inherited = false; r.GetUptake() != was {
			l.revise(r)
		}
		// The hold outlasts the uptake while room is left, since an application may hand a container back.
		return r.GetUptake() != api.Uptake_UPTAKE_UNSPECIFIED && (overdue || !wanted || !stands && !v.Doubts(d.application))
	})
	l.reviewBackOffs(v, asked)
}

// regained reports whether a record's victim has just grown again. To kill once more would then do no better.
func regained(v *view.View, r *record) bool {
	leaf := v.Leaf(r.victim())
	return leaf != nil && !leaf.Granted.IsZero()
}

// Cleared yields the room that has been freed.
func (l *Ledger) Cleared(yield func(victims.Freed) bool) {
	for _, r := range l.freed {
		freed := victims.Freed{Node: model.NodeID(r.GetNode()), Gainer: r.gainer()}
		if r.GetUptake() == api.Uptake_UPTAKE_UNSPECIFIED {
			freed.Awaited = r.GetGainerSize().Value()
		}
		if !yield(freed) {
			return
		}
	}
}

// nodesBeingCleared lists the nodes, each with a gainer, from which more containers must go before that one fits.
func (l *Ledger) nodesBeingCleared() map[[2]string]bool {
	nodes := map[[2]string]bool{}
	for _, r := range l.order {
		if len(l.freed) > 0 && r.GetStrict() {
			nodes[[2]string{r.GetNode(), r.GetGainerQueue()}] = true
		}
	}
	return nodes
}
