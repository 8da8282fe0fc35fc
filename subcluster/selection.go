package subcluster

import (
	"cmp"
	"container/heap"
	"maps"
	"slices"

	"fedq/federation/api"
	"fedq/globalqueue"
)

// clearing is a set of containers on one node that go together, to make room for one waiting container.
type clearing struct {
	request Request // zero for a drain
	reason  api.Reason
	strict  bool
	victims []*Container
}

// reasonFor names a victim's maximum as the reason where that, and no guarantee, makes it due.
func (c clearing) reasonFor(view *view, victim QueueInPartition) api.Reason {
	if target := view.victims[victim]; c.reason == api.Reason_REASON_SURPLUS && target != nil && target.reason == api.Reason_REASON_MAXIMUM {
		return api.Reason_REASON_MAXIMUM
	}
	return c.reason
}

// selectionRules is what a choice of victims takes from earlier steps.
type selectionRules struct {
	noticed map[ContainerID]*record
	// blocked reports whether a request has left freed room unclaimed.
	blocked func(*Request) bool
	// newLimit is how many containers may be given notice.
	newLimit int
}

// selection places the claimed requests on nodes, on paper, to find the containers that are in their way.
type selection struct {
	selectionRules
	view  *view
	rooms []*room
	// allowance is each victim's running work above its keep, less what has been chosen.
	allowance map[QueueInPartition]globalqueue.Resources
	// placed is each gainer's running work, plus what has been placed.
	placed   map[QueueInPartition]globalqueue.Resources
	requests map[QueueInPartition][]*Request // copies, whose counts go down
	// reservations holds those that no claim has dropped yet.
	reservations []*Container
	// headroom is what is neither used nor reserved in each partition, less what has been placed.
	headroom map[globalqueue.Partition]globalqueue.Resources
	// usable is the part of that which the claim that is being placed can count on. Only where something is
	// reserved can it be less than a node has free.
	usable      globalqueue.Resources
	anyReserved bool
	// roundLeft is how much may be given notice in this step, beyond the first clearing.
	roundLeft globalqueue.Resources
	anyNew    bool
	clearings []clearing
}

// selectVictims returns the containers that are due now.
func selectVictims(view *view, inventory Inventory, rules selectionRules) []clearing {
	s := newSelection(view, inventory, rules)
	if view.drainDue() {
		return s.drain(inventory)
	}
	// Open notices are first matched with those they were sent for, so that a steady plan sends no others.
	for _, ownOnly := range []bool{true, false} {
		for _, claim := range view.claims {
			for _, request := range s.requests[claim.cell.name()] {
				s.place(claim, request, ownOnly)
			}
		}
	}
	return s.clearings
}

func newSelection(view *view, inventory Inventory, rules selectionRules) *selection {
	s := &selection{
		selectionRules: rules, view: view,
		allowance: map[QueueInPartition]globalqueue.Resources{},
		placed:    map[QueueInPartition]globalqueue.Resources{},
		requests:  map[QueueInPartition][]*Request{},
		headroom:  map[globalqueue.Partition]globalqueue.Resources{},
	}
	maps.Copy(s.headroom, view.state.Capacity)
	for _, cell := range view.state.Cells {
		// A gainer's own reservations are swapped for its containers.
		taken := cell.Used
		s.anyReserved = s.anyReserved || !cell.Reserved.IsZero()
		if !view.guaranteeGap(&cell).IsZero() {
			taken = cell.running()
		}
		s.headroom[cell.Partition] = s.headroom[cell.Partition].Sub(taken)
	}
	for cell, target := range view.victims {
		s.allowance[cell] = view.counted(view.cells[cell].running().Sub(target.keep))
	}
	for _, claim := range view.claims {
		s.placed[claim.cell.name()] = claim.cell.running()
	}
	for _, request := range inventory.Requests {
		if !rules.blocked(&request) && !view.counted(request.Size).IsZero() {
			s.requests[request.cell()] = append(s.requests[request.cell()], &request)
		}
	}
	var capacity globalqueue.Resources
	for _, size := range view.state.Capacity {
		capacity = capacity.Add(size)
	}
	s.roundLeft = scaled(capacity, view.settings.TotalPreemptionPerRound)
	s.surveyNodes(inventory)
	return s
}

func scaled(r globalqueue.Resources, factor float64) globalqueue.Resources {
	var result globalqueue.Resources
	for name, amount := range r.All() {
		result = result.With(name, int64(float64(amount)*factor))
	}
	return result
}

// drain takes all that is due. The admin has set the time, so no budget or minimum run time delays it.
func (s *selection) drain(inventory Inventory) []clearing {
	for i := range inventory.Containers {
		container := &inventory.Containers[i]
		if s.view.victims[container.cell()] != nil && container.Phase != Leaving && (!container.Master || s.view.settings.PreemptMasters) {
			s.clearings = append(s.clearings, clearing{reason: api.Reason_REASON_DRAIN, strict: true, victims: []*Container{container}})
		}
	}
	return s.clearings
}

// place finds room for as many of the request's containers as fit wholly within the claim.
func (s *selection) place(claim claim, request *Request, ownOnly bool) {
	gainer := claim.cell.name()
	wanted := func() bool {
		return request.Count > 0 && !s.view.exceeds(s.placed[gainer].Add(request.Size), claim.level)
	}
	if !wanted() {
		return
	}
	s.reckonHeadroom(claim)
	var options optionHeap
	for _, room := range s.rooms {
		if option, ok := s.clear(room, claim, request, ownOnly); ok {
			options = append(options, option)
		}
	}
	heap.Init(&options)
	for wanted() && len(options) > 0 {
		// Earlier choices may have used up this option's room or allowance, which only makes it dearer.
		option, ok := s.clear(options[0].room, claim, request, ownOnly)
		switch {
		case !ok:
			heap.Pop(&options)
		case option.compare(options[0]) > 0:
			options[0] = option
			heap.Fix(&options, 0)
		default:
			s.take(claim, request, option)
			s.reckonHeadroom(claim)
		}
	}
}

// reckonHeadroom works out how much of its partition the RM would let a claim's cell have. It counts reservations
// against that: those that do not give way, and those of other gainers for which no room has been found.
func (s *selection) reckonHeadroom(claim claim) {
	partition := claim.cell.Partition
	s.usable = s.headroom[partition]
	for _, reservation := range s.reservations {
		if reservation.Partition == partition && s.givesWay(reservation, claim) {
			s.usable = s.usable.Add(reservation.Size)
		}
	}
	for _, other := range s.view.claims {
		if cell := other.cell; other.reason == api.Reason_REASON_GUARANTEE && cell != claim.cell && cell.Partition == partition {
			s.usable = s.usable.Sub(cell.Used.Sub(s.placed[cell.name()]))
		}
	}
}

func (s *selection) take(claim claim, request *Request, option option) {
	gainer, room := claim.cell.name(), option.room
	request.Count--
	room.placed++
	s.placed[gainer] = s.placed[gainer].Add(request.Size)
	for _, victim := range option.victims {
		room.free = room.free.Add(victim.Size)
		s.allowance[victim.cell()] = s.allowance[victim.cell()].Sub(victim.Size)
	}
	room.free = room.free.Sub(request.Size)
	room.candidates = slices.DeleteFunc(room.candidates, func(c *Container) bool { return slices.Contains(option.victims, c) })
	if option.newCount > 0 {
		s.anyNew, s.newLimit, s.roundLeft = true, s.newLimit-option.newCount, s.roundLeft.Sub(option.newSize)
	}
	s.dropReservations(claim, request, option)
	if len(option.victims) > 0 {
		// Where no one victim makes the room, containers given up on other nodes would not make it either.
		strict := request.Strict || len(option.victims) > 1 || s.view.exceeds(request.Size, option.victims[0].Size)
		s.clearings = append(s.clearings, clearing{request: *request, reason: claim.reason, strict: strict, victims: option.victims})
	}
}

// dropReservations takes the victims' reservations, which lose no work, and those of other queues that are in the
// way: on the node, or because the RM counts them against the partition's room.
func (s *selection) dropReservations(claim claim, request *Request, option option) {
	headroom := s.headroom[request.Partition]
	for _, victim := range option.victims {
		headroom = headroom.Add(victim.Size)
	}
	s.reservations = slices.DeleteFunc(s.reservations, func(reservation *Container) bool {
		inTheWay := reservation == option.room.reservation || s.view.exceeds(request.Size, headroom)
		if !s.givesWay(reservation, claim) || !inTheWay && s.view.victims[reservation.cell()] == nil {
			return false
		}
		headroom = headroom.Add(reservation.Size)
		s.clearings = append(s.clearings, clearing{request: *request, reason: claim.reason, victims: []*Container{reservation}})
		return true
	})
	s.headroom[request.Partition] = headroom.Sub(request.Size)
}

// option is the cheapest way to fit one container on one node.
type option struct {
	room     *room
	victims  []*Container
	workLost float64
	// displaces means that another queue has reserved the node.
	displaces bool
	// queued breaks ties toward other nodes, since a node takes one container in each heartbeat.
	queued int
	// The rest describes the victims that have no notice yet.
	newCount        int
	newSize         globalqueue.Resources
	masters         int
	highestPriority int
}

func (o option) compare(other option) int {
	return cmp.Or(
		cmp.Compare(min(o.newCount, 1), min(other.newCount, 1)),
		cmp.Compare(o.masters, other.masters),
		cmp.Compare(o.highestPriority, other.highestPriority),
		cmp.Compare(o.workLost, other.workLost),
		cmp.Compare(len(o.victims), len(other.victims)),
		compareBools(o.displaces, other.displaces),
		cmp.Compare(o.queued, other.queued),
		cmp.Compare(o.room.id, other.room.id),
	)
}

type optionHeap []option

func (h optionHeap) Len() int           { return len(h) }
func (h optionHeap) Less(i, j int) bool { return h[i].compare(h[j]) < 0 }
func (h optionHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *optionHeap) Push(x any)        { *h = append(*h, x.(option)) }

func (h *optionHeap) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}
