package sim

import (
	"context"
	"slices"

	"fedq/globalqueue"
	"fedq/subcluster"
)

// The causes for which demand cannot run.
const (
	blockedByUserLimit = "the user limit"
	blockedByMaximum   = "the queue's local maximum"
	blockedByNodes     = "no node can run it"
	blockedByMasters   = "the limit on application masters"
)

// Read returns the state at the current virtual time, without waiting.
func (rm *RM) Read(context.Context) (subcluster.State, error) {
	state := subcluster.State{Capacity: rm.capacity(), Queues: rm.localTree, Interval: rm.config.Heartbeat}
	state.Cells = make([]subcluster.Cell, 0, rm.countActiveLeaves())
	for s := range rm.activeLeaves {
		state.Cells = append(state.Cells, rm.cell(s))
	}
	return state, nil
}

func (rm *RM) cell(s *share) subcluster.Cell {
	cell := subcluster.Cell{Masters: s.masters, Cell: globalqueue.Cell{
		Queue: s.queue.path, Partition: s.partition.name, Used: s.used, Reserved: s.reserved, Largest: s.largest(),
	}}
	if s.queue.unpreempted {
		cell.Protected = s.used
	}
	rm.demand(s, func(r *request, runnable int, cause string) {
		if runnable > 0 && cell.Pending.IsZero() {
			cell.Next = r.size
		}
		cell.Pending = cell.Pending.Add(r.size.Times(int64(runnable)))
		if runnable < r.total.count {
			cell.Blocked, cell.BlockedBy = cell.Blocked.Add(r.size.Times(int64(r.total.count-runnable))), cause
		}
	})
	for _, app := range s.queue.applications {
		if !app.activated && s.partition.name == "" {
			cell.Blocked, cell.BlockedBy = cell.Blocked.Add(app.job.Master), blockedByMasters
		}
	}
	return cell
}

// demand visits a leaf's requests in the order of service, with how many of each could run and what blocks the rest.
func (rm *RM) demand(s *share, visit func(r *request, runnable int, cause string)) {
	if s.waiting == 0 {
		return
	}
	room := s.partition.capacity
	for above := s; above != nil; above = above.parent {
		room = room.Min(above.maximum)
	}
	capped := room != s.partition.capacity
	room = room.Sub(s.used.Sub(s.reserved))
	counted := map[string]resources{}
	for _, app := range s.queue.applications {
		for _, r := range app.requests {
			if r.share != s || r.total.count == 0 {
				continue
			}
			runnable, cause := rm.placeable(r), blockedByNodes
			if allowed := rm.howMany(r.size, room, runnable); capped && allowed < runnable {
				runnable, cause = allowed, blockedByMaximum
			}
			if s.queue.limits.UserLimitFactor > 0 {
				user, reserved := app.job.User, r.size.Times(int64(len(r.reservations)))
				left := rm.reportedUserLimit(r).Add(reserved).Sub(s.byUser[user]).Sub(counted[user])
				if allowed := rm.howMany(r.size, left, runnable); allowed < runnable {
					runnable, cause = allowed, blockedByUserLimit
				}
				counted[user] = counted[user].Add(r.size.Times(int64(runnable)).Sub(reserved))
			}
			room = room.Sub(r.size.Times(int64(runnable)))
			visit(r, runnable, cause)
		}
	}
}

// reportedUserLimit is the limit that would hold once the agent lifts it.
func (rm *RM) reportedUserLimit(r *request) resources {
	guarantee := r.share.guaranteed
	if rm.liftsUserLimits() {
		guarantee = guarantee.Max(r.share.order.globalGuarantee)
	}
	return scaled(guarantee.Max(r.size), r.share.queue.limits.UserLimitFactor)
}

// placeable returns how many of a request's containers the nodes that it accepts could hold if they were empty.
func (rm *RM) placeable(r *request) int {
	if r.total.relax {
		if slices.ContainsFunc(r.share.partition.nodeSizes, func(size resources) bool { return rm.fits(r.size, size) }) {
			return r.total.count
		}
		return 0
	}
	count := 0
	for _, n := range rm.strictNodes(r) {
		room := n.Size
		for _, c := range n.containers {
			if c.request.share == r.share {
				room = room.Sub(c.size())
			}
		}
		count += rm.howMany(r.size, room, max(r.local[location{host: n.ID}].count, r.relaxedRack(n)))
	}
	return min(count, r.total.count)
}

// relaxedRack returns how many containers the request takes on any host of the node's rack.
func (r *request) relaxedRack(n *node) int {
	if rack := r.local[location{rack: n.Rack}]; rack.relax {
		return rack.count
	}
	return 0
}

func (rm *RM) strictNodes(r *request) []*node {
	var nodes []*node
	for _, n := range rm.nodes {
		if n.partition == r.share.partition && (r.local[location{host: n.ID}].count > 0 || r.relaxedRack(n) > 0) {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// Inventory lists the nodes, the victims' containers and the gainers' requests.
func (rm *RM) Inventory(_ context.Context, scope subcluster.Scope) (subcluster.Inventory, error) {
	inventory := subcluster.Inventory{Nodes: make([]subcluster.Node, len(rm.nodes))}
	for i, n := range rm.nodes {
		inventory.Nodes[i] = subcluster.Node{ID: n.ID, Partition: n.Partition, Free: n.Size.Sub(n.used)}
		if n.reservation != nil {
			inventory.Nodes[i].ReservedFor = n.reservation.application.job.Queue
		}
	}
	var victims []*Application
	count := 0
	for _, q := range rm.queuesAt(scope.Victims) {
		for _, app := range q.applications {
			victims, count = append(victims, app), count+len(app.containers)
		}
	}
	inventory.Containers = make([]subcluster.Container, 0, count)
	for _, app := range victims {
		for _, c := range app.containers {
			inventory.Containers = append(inventory.Containers, subcluster.Container{
				ID: c.id, Application: app.id, Queue: app.job.Queue, Partition: c.node.Partition, Node: c.node.ID,
				Size: c.size(), Phase: c.phase, Master: c.isMaster(), Priority: max(c.request.priority, 0), Age: rm.now - c.created,
				ApplicationPriority: app.job.Priority, ApplicationAge: rm.now - app.submitted,
			})
		}
	}
	for _, q := range rm.queuesAt(scope.Gainers) {
		for _, p := range rm.partitions {
			inventory.Requests = rm.appendRequests(inventory.Requests, p.shares[q.index])
		}
	}
	return inventory, nil
}

func (rm *RM) queuesAt(paths []globalqueue.QueuePath) []*queue {
	var queues []*queue
	for _, path := range paths {
		if q := rm.queueAt[path]; q != nil && !slices.Contains(queues, q) {
			queues = append(queues, q)
		}
	}
	return queues
}

func (rm *RM) appendRequests(requests []subcluster.Request, s *share) []subcluster.Request {
	rm.demand(s, func(r *request, runnable int, _ string) {
		if runnable == 0 {
			return
		}
		listed := subcluster.Request{
			Application: r.application.id, Queue: s.queue.path, Partition: s.partition.name,
			Size: r.size, Count: runnable, Strict: !r.total.relax,
		}
		if listed.Strict {
			for _, n := range rm.strictNodes(r) {
				listed.Nodes = append(listed.Nodes, n.ID)
			}
		}
		requests = append(requests, listed)
	})
	return requests
}
