package victims

import (
	"time"

	"fedq/globalqueue"
	"fedq/subcluster/internal/model"
	"fedq/subcluster/internal/view"
)

type resources = globalqueue.Resources

// account is a queue, parent or leaf, as it will stand once the choices so far are carried out.
type account struct {
	path   globalqueue.QueuePath
	parent *account // nil for root
	root   *account
	// pool is the room that the plan provides under root, idle or due, less what has been placed.
	pool resources
	// running is its running work, less the victims that were taken for gainers outside it.
	running resources
	// floor is nil where the planner sent none. Then only the plan's own victims may go.
	floor *model.Floor
	// The RM grants nothing that would take used past limit. yielding is the reservations in used that give way.
	limit, used, yielding resources
	limited               bool
	// inside lists the candidates under a limit, cheapest first.
	inside []*candidate

	leaf *view.Leaf // nil for a parent
	// settings and graceSeconds are a leaf's own.
	settings     model.LeafSettings
	graceSeconds float64
	// due is a leaf's running work above its keep, and reserved a gainer's reservations by their size.
	due      resources
	reserved map[resources]int64
	// reservations are a leaf's own. Those that are dropped or traded are marked as taken.
	reservations []*candidate
	// placed sums a gainer's containers that have been given a place, and freed the victims that were chosen for them.
	placed, freed resources
	// stuck marks a gainer for which no room can be made, so that its reservations give way to the next.
	stuck bool
	// lostTo has the leaves that have lately had a container of this one's.
	lostTo    map[globalqueue.QueuePath]bool
	turnsLeft time.Duration
	// gained is set if it has lately had one of another's.
	gained bool
	// promised lists the nodes on which notices are open, or room has been freed, for it.
	promised []*room
}

func (s *selection) openAccounts() {
	s.accounts = make(map[model.QueueInPartition]*account, 2*len(s.Leaves))
	for i := range s.Leaves {
		leaf := &s.Leaves[i]
		own := s.account(leaf.Key())
		own.settings = s.Targets.SettingsOf(leaf.Queue)
		own.graceSeconds = own.settings.MaxWaitBeforeKill.Seconds()
		if own.leaf = leaf; leaf.Due {
			own.due = s.Counted(leaf.Running.Sub(leaf.Target.Keep))
			// Its last container may cross its keep.
			own.root.pool = own.root.pool.Add(own.due).Add(leaf.Largest)
		}
		for a := own; a != nil; a = a.parent {
			a.running, a.used = a.running.Add(leaf.Running), a.used.Add(leaf.Used)
		}
	}
	for partition, capacity := range s.State.Capacity {
		root := s.account(model.QueueInPartition{Queue: "root", Partition: partition})
		root.limit, root.limited = capacity, true
		root.pool = root.pool.Add(capacity).Sub(root.running)
	}
	for _, queue := range s.State.Queues {
		for _, limit := range queue.Limits {
			a := s.accounts[model.QueueInPartition{Queue: queue.Path, Partition: limit.Partition}]
			if a != nil && s.Exceeds(s.State.Capacity[limit.Partition], limit.Maximum) {
				a.limit, a.limited = limit.Maximum, true
			}
		}
	}
}

func (s *selection) noteTurns() {
	for _, turn := range s.Turns {
		for partition := range s.State.Capacity {
			if a := s.accounts[model.QueueInPartition{Queue: turn.Victim, Partition: partition}]; a != nil {
				if a.lostTo == nil {
					a.lostTo = map[globalqueue.QueuePath]bool{}
				}
				a.lostTo[turn.Gainer], a.turnsLeft = true, max(a.turnsLeft, turn.Left)
			}
			if a := s.accounts[model.QueueInPartition{Queue: turn.Gainer, Partition: partition}]; a != nil {
				a.gained = true
			}
		}
	}
}

func (s *selection) account(key model.QueueInPartition) *account {
	a := s.accounts[key]
	if a != nil {
		return a
	}
	a = &account{path: key.Queue}
	if floor, sent := s.Targets.Floors[key]; sent {
		a.floor = &floor
	}
	if s.accounts[key], a.root = a, a; key.Queue.Parent() != "" {
		a.parent = s.account(model.QueueInPartition{Queue: key.Queue.Parent(), Partition: key.Partition})
		a.root = a.parent.root
	}
	return a
}

func (a *account) within(ancestor *account) bool {
	for a != nil && a != ancestor {
		a = a.parent
	}
	return a != nil
}

// owed returns the lowest queue at or above a leaf that is below its guarantee. The leaf's claim stems from that
// guarantee, so it takes nothing from inside that queue.
func (a *account) owed() *account {
	for above := a; above.parent != nil && above.floor != nil; above = above.parent {
		if level := above.floor.Level; !globalqueue.Unmet(level, above.running.Add(a.placed), level).IsZero() {
			return above
		}
	}
	return a
}

// above reports whether a queue is still above a level, in any guaranteed resource, once the chosen are gone.
// So only the last container may cross the level. No level guards what is owed to the ask and not to the queue.
func (a *account) above(level resources, c *candidate, k *ask, chosen []*candidate) bool {
	if a.floor.Passed(level, a.less(a.running, chosen)) {
		return true
	}
	wanted := k.size.Min(c.size)
	if k.owed != nil && k.owed.floor != nil {
		wanted = wanted.Min(k.owed.floor.LocalShare)
	}
	// Work that holds a guaranteed resource cannot do without memory and cores.
	if !c.size.Min(a.floor.LocalShare).IsZero() {
		wanted.Memory, wanted.VCores = 0, 0
	}
	for name := range wanted.All() {
		if a.floor.LocalShare.Get(name) == 0 {
			return true
		}
	}
	return false
}

func (a *account) less(amount resources, chosen []*candidate) resources {
	for _, other := range chosen {
		if other.account.within(a) {
			amount = amount.Sub(other.size)
		}
	}
	return amount
}

// release takes a container off the books, but for the running work of the queues that gain it back.
func (a *account) release(size resources, gainer *account) {
	for a.due = a.due.Sub(size); a != nil; a = a.parent {
		if a.used = a.used.Sub(size); !gainer.within(a) {
			a.running = a.running.Sub(size)
		}
	}
}

func (a *account) giveUp() {
	for size, count := range a.reserved {
		for above := a; above != nil; above = above.parent {
			above.yielding = above.yielding.Add(size.Times(count))
		}
	}
	a.stuck, a.reserved = true, nil
}

// overLimit returns the lowest queue at or above a leaf whose limit keeps it from a container, once the chosen are
// gone, and by how much. The leaf's own reservations, and those that give way, are no obstacle.
func (s *selection) overLimit(k *ask, chosen []*candidate) (*account, resources) {
	for a := k.account; a != nil && k.account.reserved[k.size] == 0; a = a.parent {
		if !a.limited {
			continue
		}
		if over := overBy(a, k, chosen); !over.Min(k.size).IsZero() {
			return a, over
		}
	}
	return nil, resources{}
}

func overBy(a *account, k *ask, chosen []*candidate) resources {
	used := a.less(a.used, chosen).Add(k.size)
	if k.guarantee {
		used = used.Sub(a.yielding)
	}
	if k.account != nil {
		for size, count := range k.account.reserved {
			used = used.Sub(size.Times(count))
		}
	}
	return used.Sub(a.limit)
}
