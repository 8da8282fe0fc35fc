package subcluster

import (
	"cmp"
	"slices"

	"fedq/globalqueue"
)

// room is one node, as a place for waiting containers.
type room struct {
	id        NodeID
	partition globalqueue.Partition
	free      globalqueue.Resources
	// reservedFor is the only queue that the RM serves here, unless it is empty.
	reservedFor globalqueue.QueuePath
	reservation *Container // if it was listed
	// promisedTo lists the gainers for which notices are open here.
	promisedTo []globalqueue.QueuePath
	candidates []*Container // cheapest first
	// placed counts the waiting containers that have been given a place here.
	placed int
}

func (s *selection) surveyNodes(inventory Inventory) {
	rooms := make(map[NodeID]*room, len(inventory.Nodes))
	for _, node := range inventory.Nodes {
		rooms[node.ID] = &room{id: node.ID, partition: node.Partition, free: node.Free, reservedFor: node.ReservedFor}
		s.rooms = append(s.rooms, rooms[node.ID])
	}
	hasTasks := map[ApplicationID]bool{}
	for i := 0; i < len(inventory.Containers) && s.view.settings.PreemptMasters; i++ {
		if container := &inventory.Containers[i]; !container.Master && (container.Phase == Running || container.Phase == Unlaunched) {
			hasTasks[container.Application] = true
		}
	}
	for i := range inventory.Containers {
		container := &inventory.Containers[i]
		room := rooms[container.Node]
		switch {
		case room == nil: // Its node accepts no containers, so taking it would help nobody.
		case container.Phase == Leaving:
			room.free, s.headroom[room.partition] = room.free.Add(container.Size), s.headroom[room.partition].Add(container.Size)
			s.allowance[container.cell()] = s.allowance[container.cell()].Sub(container.Size)
		case container.Phase == Reserved:
			room.reservation, s.reservations = container, append(s.reservations, container)
		case container.Master && hasTasks[container.Application]: // They would all die with it.
		case s.eligible(container):
			room.candidates = append(room.candidates, container)
			if r := s.noticed[container.ID]; r != nil {
				room.promisedTo = append(room.promisedTo, r.gainer().Queue)
			}
		}
	}
	for _, room := range s.rooms {
		slices.SortFunc(room.candidates, s.compareVictims)
	}
}

func (s *selection) eligible(container *Container) bool {
	settings := s.view.settings
	if container.Master && !settings.PreemptMasters || container.Phase == Running && container.Age < settings.MinRunTime {
		return false
	}
	return s.view.victims[container.cell()] != nil || s.boundByStrictContract(container)
}

// boundByStrictContract reports whether container stays due although its queue is back within its keep, because
// what the queue gave up instead lies on other nodes. It does not once the queue is owed a container itself.
func (s *selection) boundByStrictContract(container *Container) bool {
	r, cell, target := s.noticed[container.ID], s.view.cells[container.cell()], s.view.targets.byCell[container.cell()]
	return r != nil && r.GetStrict() && cell != nil && target != nil && target.preemptable &&
		s.view.exceeds(cell.Used, cell.Protected) && s.view.exceeds(r.heldAtNotice, cell.running()) &&
		s.view.guaranteeGap(cell).IsZero()
}

// compareVictims orders containers by:
//  1. those under notice;
//  2. tasks before application masters;
//  3. the application's priority, lowest first;
//  4. the work lost for each unit of room, which is the container's age;
//  5. the newest application, then the least important container.
func (s *selection) compareVictims(a, b *Container) int {
	return cmp.Or(
		compareBools(s.noticed[a.ID] == nil, s.noticed[b.ID] == nil),
		compareBools(a.Master, b.Master),
		cmp.Compare(a.ApplicationPriority, b.ApplicationPriority),
		cmp.Compare(a.secondsWorked(), b.secondsWorked()),
		cmp.Compare(a.ApplicationAge, b.ApplicationAge),
		cmp.Compare(b.Priority, a.Priority),
		cmp.Compare(b.ID, a.ID),
	)
}

func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

func (c *Container) secondsWorked() int64 {
	if c.Phase != Running {
		return 0
	}
	return int64(c.Age.Seconds())
}

// clear returns the cheapest victims that let one container of request fit in room. With ownOnly it uses only
// free room and the notices that were sent for the request's queue.
func (s *selection) clear(room *room, claim claim, request *Request, ownOnly bool) (option, bool) {
	open := room.reservedFor == "" || room.reservedFor == request.Queue || s.givesWay(room.reservation, claim)
	if !open || !room.suits(request, ownOnly) {
		return option{}, false
	}
	size := s.view.counted(request.Size)
	free := room.free
	if s.anyReserved {
		free = free.Min(s.usable)
	}
	var victims []*Container
	for _, candidate := range room.candidates {
		if size.Fits(free) {
			break
		}
		r := s.noticed[candidate.ID]
		usable := !ownOnly || r != nil && r.gainer().Queue == request.Queue
		helps := !size.Sub(free).Min(candidate.Size).IsZero()
		if usable && helps && candidate.Queue != request.Queue && s.view.mayTake(claim, candidate.cell()) && s.allowed(candidate, victims) {
			victims, free = append(victims, candidate), free.Add(candidate.Size)
		}
	}
	if !size.Fits(free) {
		return option{}, false
	}
	// A large victim that came late may make smaller ones before it needless.
	for i := len(victims) - 2; i >= 0; i-- {
		if without := free.Sub(victims[i].Size); size.Fits(without) {
			victims, free = slices.Delete(victims, i, i+1), without
		}
	}
	option := s.price(room, victims)
	option.displaces = room.reservedFor != "" && room.reservedFor != request.Queue
	withinRound := !s.anyNew || !s.view.exceeds(option.newSize, s.roundLeft)
	return option, option.newCount <= s.newLimit && withinRound
}

func (s *selection) givesWay(reservation *Container, claim claim) bool {
	return reservation != nil && s.view.cells[reservation.cell()] != nil && s.view.yieldsReservations(claim, s.view.cells[reservation.cell()])
}

func (r *room) suits(request *Request, ownOnly bool) bool {
	return r.partition == request.Partition &&
		(!request.Strict || slices.Contains(request.Nodes, r.id)) &&
		(!ownOnly || len(r.promisedTo) == 0 || slices.Contains(r.promisedTo, request.Queue))
}

// allowed reports whether the candidate's queue is still above its keep once chosen are gone. So only the last
// container may cross it.
func (s *selection) allowed(candidate *Container, chosen []*Container) bool {
	allowance := s.allowance[candidate.cell()]
	for _, other := range chosen {
		if other.Queue == candidate.Queue {
			allowance = allowance.Sub(other.Size)
		}
	}
	return !allowance.Min(candidate.Size).IsZero() || s.boundByStrictContract(candidate)
}

func (s *selection) price(room *room, victims []*Container) option {
	o := option{room: room, victims: victims, queued: room.placed}
	for _, victim := range victims {
		// A victim also loses what it does during the grace period.
		o.workLost += float64(victim.Size.Memory) * (float64(victim.secondsWorked()) + s.view.settings.MaxWaitBeforeKill.Seconds())
		if s.noticed[victim.ID] != nil {
			continue
		}
		if o.newCount == 0 || victim.ApplicationPriority > o.highestPriority {
			o.highestPriority = victim.ApplicationPriority
		}
		if victim.Master {
			o.masters++
		}
		o.newCount++
		o.newSize = o.newSize.Add(victim.Size)
	}
	return o
}
