package subcluster

import (
	"slices"
	"time"

	"fedq/federation/api"
	"fedq/globalqueue"
)

// leastPatience is how long a gainer gets to take freed room, however short hold_freed_room is: it takes a
// node's heartbeat, and often a wait for a preferred host.
const leastPatience = 5 * time.Second

// uptake follows freed room until its gainer takes it, holds it meanwhile, and backs off where it does not.
type uptake struct {
	freed []freedRoom
	// seen holds the containers that each watched queue had at the last inventory, to tell which are new.
	seen map[globalqueue.QueuePath]map[ContainerID]bool
	backOffs
}

type freedRoom struct {
	*record
	since time.Time
}

func newUptake() uptake { return uptake{backOffs: backOffs{byDemand: map[demand]*backOff{}}} }

// dropHolds is for steps that take no inventory, and so cannot tell what becomes of room or of blocked demand.
func (u *uptake) dropHolds() {
	u.freed, u.seen = nil, nil
	clear(u.byCell)
}

func (u *uptake) queues() []globalqueue.QueuePath {
	queues := u.backOffs.queues()
	for _, room := range u.freed {
		queues = append(queues, room.gainer().Queue)
	}
	return queues
}

// follow takes in the room that the ended records freed, and gives each freed room its verdict once that is known.
func (u *uptake) follow(view *view, scope Scope, inventory Inventory, ended []*record, ledger *ledger) {
	for _, r := range ended {
		if r.GetGainerQueue() != "" && !r.GetReservation() {
			u.freed = append(u.freed, freedRoom{record: r, since: view.now})
		}
	}
	granted := u.newlyGranted(scope, inventory)
	credit := map[QueueInPartition]globalqueue.Resources{}
	for _, container := range granted {
		credit[container.cell()] = credit[container.cell()].Add(view.counted(container.Size))
	}
	free := make(map[NodeID]globalqueue.Resources, len(inventory.Nodes))
	for _, node := range inventory.Nodes {
		free[node.ID] = node.Free
	}
	rivalGrew := slices.ContainsFunc(granted, func(c *Container) bool { return view.targets.claims(c.cell()) })

	waiting := u.freed[:0]
	for _, room := range u.freed {
		gainer := room.gainer()
		stillFree := !view.exceeds(room.GetGainerSize().Value(), free[NodeID(room.GetNode())])
		switch {
		case !credit[gainer].IsZero():
			credit[gainer] = credit[gainer].Sub(room.GetSize().Value())
			room.Uptake = api.Uptake_UPTAKE_TAKEN
		case !view.claiming(gainer) || !stillAsks(inventory, room.demand()):
			room.Uptake = api.Uptake_UPTAKE_WITHDRAWN
		case ledger.stillClearing(room.record):
			room.since = view.now
		case !stillFree:
			room.Uptake = api.Uptake_UPTAKE_UNCLAIMED
			// Another gainer had as good a right to the room. Anyone else got it only because this one passed.
			if !rivalGrew {
				u.forAWhile(room.demand(), view)
			}
		case view.now.Sub(room.since) >= max(view.settings.HoldFreedRoom, leastPatience):
			room.Uptake = api.Uptake_UPTAKE_UNCLAIMED
			u.untilServed(room.demand())
		}
		if room.GetUptake() == api.Uptake_UPTAKE_UNSPECIFIED {
			waiting = append(waiting, room)
		} else {
			ledger.outbox.revise(room.record)
		}
	}
	u.freed = waiting
	u.review(view.now, inventory, granted)
}

func (u *uptake) newlyGranted(scope Scope, inventory Inventory) []*Container {
	seen := make(map[globalqueue.QueuePath]map[ContainerID]bool, len(scope.Gainers))
	for _, queue := range scope.Gainers {
		if _, listed := slices.BinarySearch(scope.Victims, queue); listed {
			seen[queue] = map[ContainerID]bool{}
		}
	}
	var granted []*Container
	for i := range inventory.Containers {
		container := &inventory.Containers[i]
		if seen[container.Queue] == nil || container.Phase == Reserved {
			continue
		}
		seen[container.Queue][container.ID] = true
		if before := u.seen[container.Queue]; before != nil && !before[container.ID] {
			granted = append(granted, container)
		}
	}
	u.seen = seen
	return granted
}

// stillClearing reports whether more containers must leave the node of ended before its gainer fits there.
func (l *ledger) stillClearing(ended *record) bool {
	if !ended.GetStrict() {
		return false
	}
	for _, r := range l.open {
		if r.GetNode() == ended.GetNode() && r.GetGainerQueue() == ended.GetGainerQueue() {
			return true
		}
	}
	return false
}

func (t *targets) claims(cell QueueInPartition) bool {
	target := t.byCell[cell]
	return target != nil && !target.guaranteeClaim.Add(target.surplusClaim).IsZero()
}

// services keeps freed room for its gainer. Victims are held back from their notice on, because an application may
// give a container up at once. Once room is free, so is every other queue that has its ideal.
func (u *uptake) services(view *view, clearings []clearing, ledger *ledger) map[QueueInPartition]Service {
	hold := view.settings.HoldFreedRoom
	if hold == 0 {
		return nil
	}
	var held []*record
	freedIn := map[globalqueue.Partition]bool{}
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
	services := map[QueueInPartition]Service{}
	for _, target := range view.targets.cells {
		if cell := view.cells[target.QueueInPartition]; cell != nil && freedIn[target.Partition] && !view.exceeds(target.ideal, cell.Used) {
			services[target.QueueInPartition] = Withheld
		}
	}
	for _, r := range held {
		services[r.victim()] = Withheld
	}
	for _, claim := range view.claims {
		delete(services, claim.cell.name())
	}
	for _, r := range held {
		services[r.gainer()] = First
	}
	return services
}
