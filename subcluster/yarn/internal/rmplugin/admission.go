package rmplugin

import (
	"math"
	"slices"
	"strings"

	"fedq/globalqueue"
	"fedq/subcluster"
	"fedq/subcluster/yarn/internal/demand"
	"fedq/subcluster/yarn/internal/exchange"
)

const noNode = "no node that could fit it"

// mostCounted bounds one ask, which may be for 2^31 containers, so that sums cannot overflow.
const mostCounted = 1 << 20

// admission tells, container by container, which requests the RM would grant if there were room.
type admission struct {
	*Reading
	// informed is false until the planners have said what the global guarantees are.
	informed   bool
	guarantees map[subcluster.QueueInPartition]globalqueue.Resources
	// taken is each queue's running work, with the demand that has been admitted so far.
	taken map[subcluster.QueueInPartition]globalqueue.Resources
	// placeable remembers the answer for requests that any node would do for.
	placeable map[shape]bool
}

type shape struct {
	partition string
	size      globalqueue.Resources
}

type userInPartition struct{ user, partition string }

func newAdmission(r *Reading, orders subcluster.Orders) *admission {
	a := &admission{
		Reading:    r,
		informed:   orders.Settings != globalqueue.Settings{},
		guarantees: map[subcluster.QueueInPartition]globalqueue.Resources{},
		taken:      map[subcluster.QueueInPartition]globalqueue.Resources{},
		placeable:  map[shape]bool{},
	}
	if orders.Settings.UserLimits != globalqueue.LocalUserLimits {
		for _, order := range orders.Queues {
			a.guarantees[order.QueueInPartition] = order.Guaranteed
		}
	}
	for path, work := range r.work {
		for _, application := range work.Applications {
			for partition, holding := range application.Holdings {
				a.take(subcluster.QueueInPartition{Queue: path, Partition: globalqueue.Partition(partition)}, r.units.resources(holding.Used))
			}
		}
	}
	return a
}

func (a *admission) take(place subcluster.QueueInPartition, amount globalqueue.Resources) {
	for more := !amount.IsZero(); more; place.Queue, more = parent(place.Queue) {
		a.taken[place] = a.taken[place].Add(amount)
	}
}

// admit adds a leaf's asks to its cells, as pending or as blocked, and returns the pending ones.
func (a *admission) admit(work *exchange.Work, cells leafCells) (requests []subcluster.Request) {
	factor := work.UserLimitFactor
	if !a.informed {
		// A restarted agent goes by the former one's lease, or the demand behind its open notices would seem to be gone.
		factor = work.FactorInForce
	}
	held := map[userInPartition]globalqueue.Resources{}
	for _, application := range work.Applications {
		for partition, holding := range application.Holdings {
			user := userInPartition{application.User, partition}
			held[user] = held[user].Add(a.units.resources(holding.Used))
		}
	}
	for _, application := range work.Applications {
		for _, ask := range application.Asks {
			cell, user := cells.in(ask.Partition), userInPartition{application.User, ask.Partition}
			place := subcluster.QueueInPartition{Queue: cell.Queue, Partition: cell.Partition}
			size, count := a.units.resources(ask.Size), min(ask.Count, mostCounted)
			allow := func(most int64, cause string) {
				if count > most {
					block(cell, size.Times(count-most), cause)
					count = most
				}
			}
			if application.Inactive {
				allow(0, demand.MasterLimit)
				continue
			}
			nodes, placeable := a.nodesFor(ask, size, application.Blacklist)
			if !placeable {
				allow(0, noNode)
				continue
			}
			allow(a.underUserLimit(place, size, held[user], factor*application.UserWeight), demand.UserLimit)
			allow(a.underMaxima(place, size), demand.LocalMaximum)
			if count == 0 {
				continue
			}
			total := size.Times(count)
			if cell.Pending.IsZero() {
				cell.Next = size
			}
			cell.Pending, held[user] = cell.Pending.Add(total), held[user].Add(total)
			a.take(place, total)
			requests = append(requests, subcluster.Request{
				Application: subcluster.ApplicationID(application.ID), Queue: cell.Queue, Partition: cell.Partition,
				Size: size, Count: int(count), Strict: nodes != nil, Nodes: nodes,
			})
		}
	}
	return requests
}

func block(cell *subcluster.Cell, amount globalqueue.Resources, cause string) {
	cell.Blocked = cell.Blocked.Add(amount)
	if !strings.Contains(cell.BlockedBy, cause) {
		cell.BlockedBy = strings.TrimPrefix(cell.BlockedBy+", "+cause, ", ")
	}
}

// nodesFor reports whether an empty node could take the request. It lists the nodes if the request is choosy.
func (a *admission) nodesFor(ask exchange.Ask, size globalqueue.Resources, blacklist []string) (nodes []subcluster.NodeID, placeable bool) {
	suits := func(node exchange.Node) bool {
		return node.Partition == ask.Partition && !node.Closed && a.calculator.Counted(size).Fits(a.units.resources(node.Size))
	}
	if !ask.Strict && len(blacklist) == 0 {
		key := shape{ask.Partition, size}
		if _, known := a.placeable[key]; !known {
			a.placeable[key] = slices.ContainsFunc(a.report.Nodes, suits)
		}
		return nil, a.placeable[key]
	}
	wanted, refused := naming(ask.Places), naming(blacklist)
	for _, node := range a.report.Nodes {
		if (!ask.Strict || wanted(node)) && !refused(node) && suits(node) {
			nodes = append(nodes, subcluster.NodeID(node.ID))
		}
	}
	slices.Sort(nodes)
	return nodes, len(nodes) > 0
}

// naming returns a test of whether a node or its rack is among the places.
func naming(places []string) func(exchange.Node) bool {
	named := make(map[string]bool, len(places))
	for _, place := range places {
		named[place] = true
	}
	return func(node exchange.Node) bool { return named[node.Name] || named[node.Rack] }
}

// underUserLimit returns how many more containers a user gets before reaching factor times the guarantee. The RM
// compares dominant shares, and grants one more to a user who is exactly at the limit, which is no cause to kill.
func (a *admission) underUserLimit(place subcluster.QueueInPartition, size, held globalqueue.Resources, factor float64) int64 {
	if factor < 0 {
		return mostCounted
	}
	capacity := a.State.Capacity[place.Partition]
	limit := factor * max(a.ratio(a.userLimitBase(place), capacity), a.ratio(a.guarantees[place], capacity))
	if a.ratio(held, capacity) >= limit {
		return 0
	}
	const roundingError = 1e-6
	count := float64(mostCounted)
	for name, amount := range a.calculator.Counted(size).All() {
		room := limit*float64(capacity.Get(name)) - float64(held.Get(name))
		count = min(count, math.Ceil(room/float64(amount)-roundingError))
	}
	return int64(max(count, 0))
}

// underMaxima returns how many more containers fit under the maxima of a leaf and of the queues above it. Up to its
// local guarantee a leaf may ask even under a full parent, since its siblings then hold what it is owed.
func (a *admission) underMaxima(leaf subcluster.QueueInPartition, size globalqueue.Resources) int64 {
	above := int64(mostCounted)
	for path, more := parent(leaf.Queue); more; path, more = parent(path) {
		above = min(above, a.under(subcluster.QueueInPartition{Queue: path, Partition: leaf.Partition}, size))
	}
	owed := int64(mostCounted)
	room := a.limits[leaf].Guaranteed.Sub(a.taken[leaf])
	for name, amount := range a.calculator.Counted(size).All() {
		owed = min(owed, room.Get(name)/amount)
	}
	return min(a.under(leaf, size), max(above, owed))
}

// under takes a maximum of the whole partition as no limit of the queue's, and leaves it to the calculator.
func (a *admission) under(place subcluster.QueueInPartition, size globalqueue.Resources) int64 {
	count := int64(mostCounted)
	limit, known := a.limits[place]
	if !known {
		return count
	}
	room := limit.Maximum.Sub(a.taken[place])
	for name, amount := range a.calculator.Counted(size).All() {
		if limit.Maximum.Get(name) < a.State.Capacity[place.Partition].Get(name) {
			count = min(count, room.Get(name)/amount)
		}
	}
	return count
}
