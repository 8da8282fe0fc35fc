package contract

import (
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"fedq/federation/api"
	"fedq/globalqueue"
	"fedq/subcluster/internal/model"
	"fedq/subcluster/internal/victims"
	"fedq/subcluster/internal/view"
)

// The ladder of back-offs: each is four times the last, up to the time for which the leader recalls a record.
const firstBackOff, longestBackOff = time.Minute, 24 * time.Hour

// demand names the requests of one size that one application has in one cell.
type demand struct {
	model.QueueInPartition
	application model.ApplicationID
	size        globalqueue.Resources
}

func demandOf(r *model.Request) demand { return demand{r.Key(), r.Application, r.Size} }

func (r *record) demand() demand {
	return demand{r.gainer(), model.ApplicationID(r.GetGainerApplication()), r.GetGainerSize().Value()}
}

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
	claimants, grown := map[globalqueue.Partition]int{}, map[globalqueue.Partition]bool{}
	for _, leaf := range v.Leaves {
		if credit[leaf.Key()] = v.Counted(leaf.Granted); !leaf.Target.Claimed().IsZero() {
			claimants[leaf.Partition]++
			grown[leaf.Partition] = grown[leaf.Partition] || !leaf.Granted.IsZero()
		}
	}
	clearing, awaited := l.nodesBeingCleared(), sync.OnceValue(func() Awaited { return l.Awaited(v) })
	l.freed = slices.DeleteFunc(l.freed, func(r *record) bool {
		d, age, was := r.demand(), v.Now.Sub(r.since), r.GetUptake()
		leaf, hold := v.Leaf(d.QueueInPartition), max(v.Settings.HoldFreedRoom, view.Uptake)
		wanted := asked[d] > 0 && leaf != nil && !v.Exceeds(leaf.Running.Add(d.size), leaf.Target.Claimed())
		stands, overdue := slices.Contains(free[d.QueueInPartition], v.Counted(d.size)), age >= hold
		switch {
		case r.GetReservation(): // No work was lost, so its queue is only kept from reserving the room again at once.
			return !wanted || age >= view.Uptake
		case was != api.Uptake_UPTAKE_UNSPECIFIED:
		case r.inherited && (!wanted || !stands || age > hold+view.Uptake):
			return true // Nobody saw what became of the room.
		case !credit[d.QueueInPartition].IsZero():
			r.Uptake, credit[d.QueueInPartition] = api.Uptake_UPTAKE_TAKEN, credit[d.QueueInPartition].Sub(r.GetSize().Value())
		case wanted && (clearing[[2]string{r.GetNode(), r.GetGainerQueue()}] || !leaf.Granted.IsZero() || stands && awaited().Outranks(v, leaf)):
			r.since = v.Now // The room is not whole yet, or the gainer is still taking other room, or must let another go first.
		case !wanted && asked[d] > 0 && age < view.Uptake:
			// A report misses what is granted while it is read, so a claim dips just as its gainer takes the room.
		case !wanted:
			r.Uptake = api.Uptake_UPTAKE_WITHDRAWN
		case !stands && !regained(v, r) && (grown[d.Partition] || age < view.Uptake && claimants[d.Partition] > 1):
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

// Cleared yields the nodes on which room has been freed, each with its gainer.
func (l *Ledger) Cleared(yield func(model.NodeID, model.QueueInPartition) bool) {
	for _, r := range l.freed {
		if !yield(model.NodeID(r.GetNode()), r.gainer()) {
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

// backOff takes a request one step up the ladder, or to its top if it let the room stand free for the whole hold.
func (l *Ledger) backOff(now time.Time, r *record, stoodFree bool) {
	length, last := firstBackOff, l.backOffs[r.demand()]
	if last != nil && now.Before(last.retryAt()) {
		return
	}
	if last != nil {
		length = min(4*last.GetBackOff().AsDuration(), longestBackOff)
		l.lift(last)
	}
	if stoodFree {
		length = longestBackOff
	}
	r.BackOff, l.backOffs[r.demand()] = durationpb.New(length), r
}

func (r *record) retryAt() time.Time { return r.GetEndedAt().AsTime().Add(r.GetBackOff().AsDuration()) }

func (l *Ledger) lift(r *record) {
	delete(l.backOffs, r.demand())
	r.BackOff = nil
	l.revise(r)
}

// reviewBackOffs takes requests off the ladder once they are served or withdrawn.
func (l *Ledger) reviewBackOffs(v *view.View, asked map[demand]int) {
	for d, r := range l.backOffs {
		served := asked[d] < r.asked && v.Leaf(d.QueueInPartition) != nil && !v.Leaf(d.QueueInPartition).Granted.IsZero()
		if r.asked = asked[d]; served || r.asked == 0 || v.Now.Sub(r.GetEndedAt().AsTime()) >= longestBackOff {
			l.lift(r)
		}
	}
}

// RetryAt returns when a request that has left room unclaimed may be preempted for again, or else the zero time.
func (l *Ledger) RetryAt(request *model.Request) time.Time {
	if r := l.backOffs[demandOf(request)]; r != nil {
		return r.retryAt()
	}
	return time.Time{}
}

// BackedOff returns the queues that have a request on the ladder.
func (l *Ledger) BackedOff() (queues []globalqueue.QueuePath) {
	for d := range l.backOffs {
		queues = append(queues, d.Queue)
	}
	return queues
}
