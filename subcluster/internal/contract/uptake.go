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
	if len(l.freed) > 0 {
		l.freed = slices.DeleteFunc(l.freed, l.newFollower(v, asked, results).follow)
	}
	l.reviewBackOffs(v, asked)
}

// follower is what one step shows of the freed room.
type follower struct {
	*Ledger
	*view.View
	asked map[demand]int
	// free has the sizes for which room stands free, and credit the growth that no record has been matched with yet.
	free   map[model.QueueInPartition][]globalqueue.Resources
	credit map[model.QueueInPartition]globalqueue.Resources
	// grown counts the claimants that have just grown.
	claimants, grown map[globalqueue.Partition]int
	clearing         map[[2]string]bool
	awaited          Awaited
}

func (l *Ledger) newFollower(v *view.View, asked map[demand]int, results []victims.Result) *follower {
	f := &follower{
		Ledger: l, View: v, asked: asked, clearing: l.nodesBeingCleared(), awaited: l.Awaited(v),
		free: map[model.QueueInPartition][]globalqueue.Resources{}, credit: map[model.QueueInPartition]globalqueue.Resources{},
		claimants: map[globalqueue.Partition]int{}, grown: map[globalqueue.Partition]int{},
	}
	for _, result := range results {
		f.free[result.Key()] = append(f.free[result.Key()], result.Idle...)
	}
	for _, leaf := range v.Leaves {
		if f.credit[leaf.Key()] = v.Counted(leaf.Granted); !leaf.Target.Claimed().IsZero() {
			f.claimants[leaf.Partition]++
			if !leaf.Granted.IsZero() {
				f.grown[leaf.Partition]++
			}
		}
	}
	return f
}

// follow looks at one record's room, and reports whether its hold is over.
func (f *follower) follow(r *record) bool {
	d, age, was := r.demand(), f.Now.Sub(r.since), r.GetUptake()
	leaf, hold := f.Leaf(d.QueueInPartition), max(f.Settings.HoldFreedRoom, view.Uptake)
	count, listed := f.asked[d]
	wanted := count > 0 && leaf != nil && !f.Exceeds(leaf.Running.Add(d.size), leaf.Target.Claimed())
	stands := slices.Contains(f.free[d.QueueInPartition], f.Counted(d.size))
	// Two steps ahead, so that a back-off is committed before the victim can have the room back.
	overdue, nearlyOverdue := age >= hold, age >= max(hold-2*f.State.Interval, view.Uptake)
	rivalGrew := wanted && (f.grown[d.Partition] > 1 || f.grown[d.Partition] == 1 && leaf.Granted.IsZero())
	r.rivalled, r.alive = r.rivalled || rivalGrew && age < view.Uptake, r.alive || wanted && !leaf.Granted.IsZero()
	switch {
	case r.GetReservation(): // No work was lost, so its queue is only kept from reserving the room again at once.
		return !wanted || age >= view.Uptake
	case was == api.Uptake_UPTAKE_UNCLAIMED && nearlyOverdue:
		return overdue
	case was != api.Uptake_UPTAKE_UNSPECIFIED:
	case r.inherited && (!wanted || !stands || age > hold+view.Uptake):
		return true // Nobody saw what became of the room.
	case !f.credit[d.QueueInPartition].IsZero():
		r.Uptake, f.credit[d.QueueInPartition] = api.Uptake_UPTAKE_TAKEN, f.credit[d.QueueInPartition].Sub(r.GetSize().Value())
	case wanted && (f.clearing[[2]string{r.GetNode(), r.GetGainerQueue()}] || !leaf.Granted.IsZero() || stands && f.awaited.Outranks(f.View, leaf)):
		r.since = f.Now // The room is not whole yet, or the gainer is still taking other room, or must let another go first.
	case !wanted && listed && age < view.Uptake:
		// A report misses what is granted while it is read, so a claim dips just as its gainer takes the room.
	case !wanted && listed && f.wasInVainBefore(r):
		r.Uptake = api.Uptake_UPTAKE_UNCLAIMED
		f.backOff(f.Now, r, false)
	case !wanted:
		if r.Uptake = api.Uptake_UPTAKE_WITHDRAWN; listed && f.backOffs[d] == nil {
			f.backOffs[d] = r
		}
	case !stands && !regained(f.View, r) && (rivalGrew || r.rivalled || age < view.Uptake && f.claimants[d.Partition] > 1):
		r.Uptake = api.Uptake_UPTAKE_PASSED_ON
	case !stands || nearlyOverdue:
		r.Uptake = api.Uptake_UPTAKE_UNCLAIMED
		// One that took the rest is only slow: an RM makes a request for a rack pass up 40 offers before each container.
		f.backOff(f.Now, r, stands && !r.alive)
	}
	if r.inherited = false; r.GetUptake() != was {
		f.revise(r)
	}
	// The hold outlasts the uptake while room is left, since an application may hand a container back.
	return r.GetUptake() != api.Uptake_UPTAKE_UNSPECIFIED && (overdue || !wanted || !stands && !f.Doubts(d.application))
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
