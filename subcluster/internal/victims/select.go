// Package victims chooses the containers to preempt. It places the gainers' waiting containers on nodes, on paper,
// and the containers that are in their way are the victims.
package victims

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"fedq/federation/api"
	"fedq/globalqueue"
	"fedq/subcluster/internal/model"
	"fedq/subcluster/internal/view"
)

// Clearing is a set of containers that go together, to make room for one waiting container.
type Clearing struct {
	Request *model.Request // an empty one for a drain
	Reason  api.Reason
	// Fallback marks one for a fallback claim.
	Fallback bool
	// Strict means that other containers would not make that room.
	Strict  bool
	Victims []Victim
}

// Victim is a container that is due.
type Victim struct {
	*model.Container
	// Index is its place in the inventory.
	Index int
	// InPlaceOf is another container of its application, which has more to lose, if that one was chosen first.
	InPlaceOf *model.Container
	// Sharer is a request of the queue that its notice was sent for, if that one gets a place on its node too.
	Sharer    *model.Request
	candidate *candidate
}

// Turn is one leaf's loss to another.
type Turn struct {
	Victim, Gainer globalqueue.QueuePath
	// Left is how much longer it counts.
	Left time.Duration
}

// Freed is room on a node that a victim has left for a gainer.
type Freed struct {
	Node   model.NodeID
	Gainer model.QueueInPartition
	// Awaited is the container that it is for, until that has had its chance.
	Awaited resources
}

// Terms is what a choice takes from earlier steps.
type Terms struct {
	// Claims are those of the view that do not wait.
	Claims []view.Claim
	// Noticed yields the place in the inventory of each container that has an open notice, with its gainer.
	Noticed iter.Seq2[int, model.QueueInPartition]
	// MayMove reports whether an open notice may pass to another container. It may be nil.
	MayMove func(model.ContainerID) bool
	// Stalled reports whether a claim has had time to take free room, and has not. It may be nil.
	Stalled func(view.Claim) bool
	// Blocked has the partitions in which the RM leaves a gainer's room free.
	Blocked map[globalqueue.Partition]bool
	// Cleared yields the room that has been freed.
	Cleared iter.Seq[Freed]
	// Turns lists who has lately lost a container to whom.
	Turns []Turn
	// Most returns how many of a request's containers may be preempted for.
	Most func(*model.Request) int
	// Budget is how many containers may be given notice, and Round which part of the sub-cluster.
	Budget int
	Round  float64
	// QueueBudgets is the same for the queues that have a budget of their own. The choice draws on it.
	QueueBudgets map[globalqueue.QueuePath]int
}

// Choice is what is due, with a result for each claim, and the applications that the RM must pass over.
type Choice struct {
	Clearings []Clearing
	Results   []Result
	Deferred  []model.ApplicationID
	// Ask has the applications that are to lose a container, and could lose another instead.
	Ask []model.ApplicationID
}

// Result is what came of one claim.
type Result struct {
	view.Claim
	// Free is set if a container needed no victim of its own. Idle lists the sizes of those whose room is free already.
	Free bool
	Idle []globalqueue.Resources
	// Obstacle is what kept a container from being placed. Within is how soon a minimum run time, or a turn, is over.
	Obstacle api.Cause
	Within   time.Duration
}

// shape is all that the price of a room depends on, but for the gainer.
type shape struct {
	partition globalqueue.Partition
	size      resources
	reason    api.Reason
	guarantee bool
	// fallback means that the plan has no part in the claim.
	fallback bool
	// full is the gainer's lowest ancestor that is at its maximum, if any is.
	full *account
	// ownNotices allows only free room, and the notices that were sent for this gainer.
	ownNotices bool
}

// ask is a gainer's requests for containers that would do on the same nodes.
type ask struct {
	shape
	requests      []*model.Request // copies, whose counts go down
	lastServed    *model.Request
	lastOutcome   outcome
	account, owed *account
	leeway
	// opened lists the rooms in which its victims have left something over, the latest last.
	opened []*room
	// anywhere lets room under a limit be freed on other nodes than the container's own.
	anywhere bool
	// atLimit is the lowest queue, root included, whose limit its next container would pass, and over by how much.
	atLimit  *account
	over     resources
	obstacle *api.Cause
}

// outcome is the best that any of an application's containers has had. It is zero if none was tried.
type outcome uint8

const (
	hasNoNode outcome = iota + 1
	awaitsRoom
	hasRoom
)

type selection struct {
	*view.View
	Terms
	accounts map[model.QueueInPartition]*account
	rooms    map[model.NodeID]*room
	byIndex  []room
	roomsIn  map[globalqueue.Partition][]*room
	// anyAnswer is set if any application has said what its tasks do.
	anyAnswer bool
	rankings  map[shape]*ranking
	search    search
	// changed lists the rooms that have become cheaper, by what a victim left over.
	changed []*room
	// hopeless has the searches that have found nothing.
	hopeless map[attempt]api.Cause
	// idleRooms has up to two nodes that have room for a container of each size.
	idleRooms map[shape][]*room
	// reservations holds those that have not given way yet. dueReservations is set while a victim may have one.
	reservations    []*candidate
	dueReservations bool
	outcomes        map[model.ApplicationID]outcome
	// matures is how soon a container will have had its minimum run time, or zero.
	matures time.Duration
	// roundLeft is how much may be given notice in this step, beyond the first clearing.
	roundLeft resources
	anyNew    bool
	clearings []Clearing
	toAsk     []model.ApplicationID
	// victims is the memory behind the clearings, and scratch that behind an option.
	victims []Victim
	scratch []*candidate
}

// Select returns the containers that are due now.
func Select(v *view.View, inventory model.Inventory, terms Terms) Choice {
	if v.DrainDue(len(inventory.Containers)) {
		return Choice{Clearings: drain(v, inventory)}
	}
	s := &selection{
		View: v, Terms: terms, roomsIn: map[globalqueue.Partition][]*room{}, rankings: map[shape]*ranking{}, idleRooms: map[shape][]*room{},
		hopeless: map[attempt]api.Cause{}, outcomes: map[model.ApplicationID]outcome{},
	}
	for _, capacity := range v.State.Capacity {
		for name, amount := range capacity.All() {
			s.roundLeft = s.roundLeft.With(name, s.roundLeft.Get(name)+int64(float64(amount)*terms.Round))
		}
	}
	s.openAccounts()
	s.noteTurns()
	s.openRooms(inventory.Nodes)
	s.findCandidates(inventory.Containers)
	asks, results := s.gatherAsks(inventory), make([]Result, len(terms.Claims))
	// Open notices are first matched with those they were sent for, so that a steady plan sends no others.
	s.placeAll(asks, results, true)
	// A reservation that turns out to be in vain may have been in the way of an earlier claim.
	if s.placeAll(asks, results, false) {
		clear(s.hopeless)
		s.placeAll(asks, results, false)
	}
	for _, result := range results {
		if len(result.Idle) > 0 && !result.Reserved.IsZero() && s.Stalled != nil && s.Stalled(result.Claim) {
			s.dropVainReservations(asks[s.accounts[result.Key()]])
		}
	}
	s.spareTheBusy()
	return Choice{s.clearings, results, s.inTheWay(inventory.Requests), s.toAsk}
}

// placeAll gives each claim a turn, and reports whether any had to give up reservations.
func (s *selection) placeAll(asks map[*account][]*ask, results []Result, ownNotices bool) (gaveUp bool) {
	for i, claim := range s.Terms.Claims {
		a := s.accounts[claim.Key()]
		results[i] = Result{Claim: claim, Free: results[i].Free, Idle: results[i].Idle}
		for _, k := range asks[a] {
			k.reason, k.guarantee, k.ownNotices = claim.Reason, claim.Reason == api.Reason_REASON_GUARANTEE, ownNotices
			k.fallback = claim.Fallback
			s.place(k, &results[i])
		}
		if !ownNotices && a.placed.IsZero() && claim.Target.Preemptable {
			gaveUp = gaveUp || len(a.reserved) > 0
			a.giveUp()
		}
	}
	return gaveUp
}

// drain takes the tasks, and then their masters. The admin has set the time, so no budget or minimum run time delays it.
func drain(v *view.View, inventory model.Inventory) (clearings []Clearing) {
	nobody := &model.Request{}
	for _, masters := range []bool{false, true} {
		for i := range inventory.Containers {
			c := &inventory.Containers[i]
			if leaf := v.Leaf(c.Key()); c.Master == masters && leaf != nil && leaf.Due && c.Phase != model.Leaving {
				clearings = append(clearings, Clearing{Request: nobody, Reason: api.Reason_REASON_DRAIN, Strict: true, Victims: []Victim{{Container: c, Index: i}}})
			}
		}
	}
	return clearings
}

// gatherAsks keeps the order in which the RM serves each gainer's requests.
func (s *selection) gatherAsks(inventory model.Inventory) map[*account][]*ask {
	asks, waiting := map[*account][]*ask{}, 0
	for _, request := range inventory.Requests {
		a, size := s.accounts[request.Key()], s.Counted(request.Size)
		if request.Count = s.Most(&request); a == nil || size.IsZero() || request.Count == 0 {
			continue
		}
		at := len(asks[a]) - 1
		if at < 0 || asks[a][at].size != size || asks[a][at].requests[0].Strict || request.Strict {
			at, asks[a] = at+1, append(asks[a], &ask{shape: shape{partition: request.Partition, size: size}, account: a})
		}
		asks[a][at].requests, waiting = append(asks[a][at].requests, &request), waiting+request.Count
	}
	for _, own := range asks {
		fullestNodesFirst(own)
	}
	most := min(waiting, len(inventory.Containers))
	s.clearings, s.victims = make([]Clearing, 0, most), make([]Victim, 0, most)
	return asks
}

// fullestNodesFirst orders an application's equal requests for certain nodes, which the RM serves wherever there is room.
// A victim that is larger than the containers then leaves less unused.
func fullestNodesFirst(asks []*ask) {
	for len(asks) > 0 {
		first, count := asks[0].requests[0], 1
		for ; first.Strict && count < len(asks); count++ {
			if next := asks[count].requests[0]; !next.Strict || next.Application != first.Application || next.Size != first.Size {
				break
			}
		}
		slices.SortStableFunc(asks[:count], func(a, b *ask) int { return cmp.Compare(b.requests[0].Count, a.requests[0].Count) })
		asks = asks[count:]
	}
}

// inTheWay returns the applications that get nothing while another in their queue does, and that the RM would serve
// before that one, or reserve its room for. Where the RM is blocked, any gainer's that has no room yet may be the cause.
func (s *selection) inTheWay(requests []model.Request) (applications []model.ApplicationID) {
	behind := map[model.QueueInPartition]bool{}
	for _, request := range slices.Backward(requests) {
		a, outcome := s.accounts[request.Key()], s.outcomes[request.Application]
		gains := a != nil && !a.placed.IsZero()
		if gains && s.Blocked[request.Partition] && outcome < hasRoom || outcome < awaitsRoom && (behind[request.Key()] || gains && outcome == hasNoNode) {
			applications = append(applications, request.Application)
		}
		if outcome >= awaitsRoom {
			behind[request.Key()] = true
		}
	}
	return slices.Compact(applications)
}
