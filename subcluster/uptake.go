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
	// contested is set once another gainer has grown since.
	contested bool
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
	rivalGrew := slices.ContainsFunc(view.grown, view.targets.claims) ||
		slices.ContainsFunc(granted, func(c *Container) bool { return view.targets.claims(c.cell()) })
	fits := map[demand]bool{}

	kept := u.freed[:0]
	for _, room := range u.freed {
		gainer, judged := room.gainer(), room.GetUptake() != api.Uptake_UPTAKE_UNSPECIFIED
		if _, known := fits[room.demand()]; !known {
			fits[room.demand()] = fitsSomewhere(view, inventory, room.demand())
		}
		room.contested = room.contested || rivalGrew
		wanted := view.claiming(gainer) && stillAsks(inventory, room.demand())
		overdue := view.now.Sub(room.since) >= max(view.settings.HoldFreedRoom, leastPatience)
		switch {
		case judged:
		case !credit[gainer].IsZero():
			credit[gainer] = credit[gainer].Sub(room.GetSize().Value())
			room.Uptake = api.Uptake_UPTAKE_TAKEN
		case !wanted:
			room.Uptake = api.Uptake_UPTAKE_WITHDRAWN
		case ledger.stillClearing(room.record):
			room.since = view.now
		case !fits[room.demand()]:
			room.Uptake = api.Uptake_UPTAKE_UNCLAIMED
			// Another gainer had as good a right to the room. Anyone else got it only because this one passed, as it
			// has if the room stood free for a while.
			snatched := view.now.Sub(room.since) < leastPatience && (room.contested || reservedByRival(view, inventory, room.record))
			if !snatched && !rivalGrew {
				u.forAWhile(room.demand(), view)
			}
		case overdue:
			room.Uptake = api.Uptake_UPTAKE_UNCLAIMED
			u.untilServed(room.demand())
		}
		open := room.GetUptake() == api.Uptake_UPTAKE_UNSPECIFIED
		if !open && !judged {
			ledger.outbox.revise(room.record)
		}
		// The hold outlasts the verdict while room is left, since an application may hand a container back as
		// surplus and then ask again.
		if open || wanted && fits[room.demand()] && !overdue {
			kept = append(kept, room)
		}
	}
	u.freed = kept
	u.review(view.now, inventory, granted)
}

func reservedByRival(view *view, inventory Inventory, freed *record) bool {
	return slices.ContainsFunc(inventory.Nodes, func(n Node) bool {
		return n.ID == NodeID(freed.GetNode()) && n.ReservedFor != freed.gainer().Queue &&
			view.targets.claims(QueueInPartition{Queue: n.ReservedFor, Partition: n.Partition})
	})
}

// fitsSomewhere reports whether a node that the demand accepts has room for it. Which node was cleared does not
// matter, since a gainer takes them in any order.
func fitsSomewhere(view *view, inventory Inventory, d demand) bool {
	return slices.ContainsFunc(inventory.Requests, func(r Request) bool {
		return r.demand() == d && slices.ContainsFunc(inventory.Nodes, func(n Node) bool {
			return n.Partition == d.Partition && !view.exceeds(d.size, n.Free) &&
				(n.ReservedFor == "" || n.ReservedFor == d.Queue) && (!r.Strict || slices.Contains(r.Nodes, n.ID))
		})
	})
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
