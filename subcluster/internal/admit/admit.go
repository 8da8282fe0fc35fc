package admit

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"fedq/globalqueue"
	"fedq/subcluster"
)

// unlimited also bounds one ask, which may be for 2^31 containers, so that sums cannot overflow.
const unlimited = float64(1 << 20)

// Leaf is one leaf queue in one partition.
type Leaf struct {
	// Cell comes with what the leaf holds. Admit fills in what it wants.
	Cell *subcluster.Cell
	// UserLimitFactor is negative for no limit. It multiplies the larger of the local guarantee and GlobalGuarantee.
	UserLimitFactor float64
	GlobalGuarantee resources
	Users           []User
	// Asks is in the order of service, and includes what is reserved for.
	Asks []Ask
}

// Ask is a number of equal containers that an application waits for.
type Ask struct {
	Application subcluster.ApplicationID
	// User is an index into the leaf's Users.
	User  int
	Size  resources
	Count int64
	// Bulk means that Size is the sum of containers of unknown sizes, which any of the leaf's users may want. Count is 1.
	Bulk bool
	// HeldBack means that the limit on masters or on running applications keeps the application from starting.
	HeldBack bool
	// Strict means that only the nodes and racks in Places will do. Those in Blacklist never do.
	Strict            bool
	Places, Blacklist []string

	placeable float64
	nodes     []subcluster.NodeID
	admitted  float64
	// alone is how many of those that need certain nodes could run, if the leaf's other asks did not.
	alone float64
	cause string // why not all are admitted
}

// Admit sets Pending, Blocked, BlockedBy, Next and Smallest in each leaf's cell. It needs every leaf that holds or
// wants anything, since they share their parents' maxima. Each may ask for all the room that is left under one: which
// of them gets it is for the plan to say.
func (r *Rule) Admit(leaves []Leaf) {
	held := taken{}
	for i := range leaves {
		cell := leaves[i].Cell
		held.add(r.queues[cell.Key()], cell.Used.Sub(cell.Reserved))
	}
	for i := range leaves {
		leaf, cell := &leaves[i], leaves[i].Cell
		if len(leaf.Asks) > 0 {
			r.admitLeaf(leaf, held)
		}
		// A reserved request is pending, even one that is blocked by now.
		if !cell.Reserved.IsZero() {
			cell.Pending, cell.Blocked = cell.Pending.Max(cell.Reserved), cell.Blocked.Sub(cell.Reserved.Sub(cell.Pending))
		}
	}
}

// AppendRequests appends the asks, in the order of service, each with the count that Admit found able to run. One of
// which none can run is listed too, since the RM may stop at it. Under a limit they may add up to more than the
// cell's Pending: the smaller ones then stand in for a larger one, should that one not start, and those for some nodes
// stand in for those for others.
func (l *Leaf) AppendRequests(requests []subcluster.Request) []subcluster.Request {
	for i := range l.Asks {
		ask := &l.Asks[i]
		if ask.HeldBack {
			continue
		}
		request := subcluster.Request{Application: ask.Application, Queue: l.Cell.Queue, Partition: l.Cell.Partition, Size: ask.Size, Count: int(max(ask.admitted, ask.alone))}
		if request.Count > 0 {
			request.Strict, request.Nodes = ask.nodes != nil, ask.nodes
		}
		requests = append(requests, request)
	}
	return requests
}

// AppendWaiting appends a row for each application that asks. An application's asks must be next to each other.
func (l *Leaf) AppendWaiting(rows []subcluster.WaitingApplication) []subcluster.WaitingApplication {
	for i := range l.Asks {
		ask := &l.Asks[i]
		if i == 0 || ask.Application != l.Asks[i-1].Application {
			rows = append(rows, subcluster.WaitingApplication{QueueInPartition: l.Cell.Key(), Application: ask.Application})
		}
		row := &rows[len(rows)-1]
		row.Pending = withinLimit(row.Pending.Add(ask.amount(ask.admitted)))
		if rest := min(float64(ask.Count), unlimited) - ask.admitted; rest > 0 {
			row.Blocked, row.BlockedBy = withinLimit(row.Blocked.Add(ask.amount(rest))), withCause(row.BlockedBy, ask.cause)
		}
	}
	return rows
}

func (r *Rule) admitLeaf(leaf *Leaf, held taken) {
	cell, q := leaf.Cell, r.queues[leaf.Cell.Key()]
	var wanted resources
	limited, inTurn := false, r.newAllowance(leaf, q, held)
	for i := range leaf.Asks {
		ask := &leaf.Asks[i]
		wanted = wanted.Add(ask.amount(min(float64(ask.Count), unlimited)))
		r.place(ask, cell.Partition)
		var limit string
		ask.alone = 0
		ask.admitted, limit = inTurn.take(ask)
		ask.cause, limited = withCause(ask.cause, limit), limited || limit != ""
		cell.BlockedBy = withCause(cell.BlockedBy, ask.cause)
		if ask.admitted > 0 && !ask.Bulk && cell.Next.IsZero() {
			cell.Next = ask.Size
		}
	}
	cell.Pending = inTurn.total
	if limited {
		cell.Pending = cell.Pending.Max(r.admitSmallestFirst(leaf, q, held))
	}
	cell.Pending, cell.Blocked = withinLimit(cell.Pending), withinLimit(wanted.Sub(cell.Pending))
	for i := range leaf.Asks {
		ask := &leaf.Asks[i]
		if ask.admitted > 0 && !ask.Bulk && (cell.Smallest.IsZero() || r.compareSizes(ask.Size, cell.Smallest, cell.Partition) < 0) {
			cell.Smallest = ask.Size
		}
	}
}

// admitSmallestFirst keeps a large request from using up the allowance of those behind it. Only the agent can tell
// that no node can be cleared for the large one, or that its queue is not owed as much.
func (r *Rule) admitSmallestFirst(leaf *Leaf, q *queue, held taken) resources {
	asks := make([]*Ask, len(leaf.Asks))
	for i := range asks {
		asks[i] = &leaf.Asks[i]
	}
	// Of equal sizes, one that needs certain nodes is the less likely to start.
	slices.SortStableFunc(asks, func(a, b *Ask) int {
		return cmp.Or(r.compareSizes(a.Size, b.Size, leaf.Cell.Partition), cmp.Compare(min(len(a.nodes), 1), min(len(b.nodes), 1)))
	})
	allowance := r.newAllowance(leaf, q, held)
	for _, ask := range asks {
		if ask.nodes != nil {
			ask.alone, _ = allowance.allows(ask)
		}
	}
	for _, ask := range asks {
		count, _ := allowance.take(ask)
		ask.admitted = max(ask.admitted, count)
	}
	return allowance.total
}

// compareSizes goes by dominant share, and then by memory.
func (r *Rule) compareSizes(a, b resources, partition globalqueue.Partition) int {
	if a == b {
		return 0
	}
	capacity := r.rm.Capacity[partition]
	return cmp.Or(cmp.Compare(r.ratio(a, capacity), r.ratio(b, capacity)), cmp.Compare(a.Memory, b.Memory))
}

// place works out how many of an ask's containers could run if no limit of a queue or a user stood in the way.
func (r *Rule) place(ask *Ask, partition globalqueue.Partition) {
	ask.placeable, ask.cause = min(float64(ask.Count), unlimited), ""
	switch {
	case ask.HeldBack:
		ask.placeable, ask.cause = 0, MasterLimit
	case !ask.Bulk:
		var most float64
		if most, ask.nodes = r.nodes.place(ask, r.rm.Calculator.Counted(ask.Size), partition); most < ask.placeable {
			ask.placeable, ask.cause = most, NoNode
		}
	}
}

// allowance is what one leaf's limits still let its asks have.
type allowance struct {
	rule      *Rule
	queue     *queue
	held      taken
	capacity  resources
	users     []User // nil for no limit
	userShare float64
	total     resources // of what has been taken
}

func (r *Rule) newAllowance(leaf *Leaf, q *queue, held taken) allowance {
	a := allowance{rule: r, queue: q, held: held}
	if share, limited := r.userShare(leaf); limited {
		a.users, a.userShare, a.capacity = slices.Clone(leaf.Users), share, r.rm.Capacity[leaf.Cell.Partition]
	}
	return a
}

// allows returns how many of an ask's containers the limits let run, and which limit stops the rest.
func (a *allowance) allows(ask *Ask) (count float64, cause string) {
	const roundingError = 1e-6
	size := a.rule.rm.Calculator.Counted(ask.Size)
	byUsers, byMaxima := unlimited, a.held.underMaxima(a.queue, size, a.total)
	switch {
	case a.users == nil:
	case ask.Bulk:
		byUsers = 0
		for _, user := range a.users {
			byUsers += a.rule.underUserLimit(user, a.userShare, size, a.capacity)
		}
	default:
		// A user's last container may cross the limit.
		byUsers = math.Ceil(a.rule.underUserLimit(a.users[ask.User], a.userShare, size, a.capacity) - roundingError)
	}
	if !ask.Bulk {
		byMaxima = math.Floor(byMaxima)
	}
	count = ask.placeable
	if byUsers < count {
		count, cause = max(byUsers, 0), UserLimit
	}
	if byMaxima < count {
		count, cause = byMaxima, LocalMaximum
	}
	return count, cause
}

// take uses up what the limits allow an ask.
func (a *allowance) take(ask *Ask) (count float64, cause string) {
	count, cause = a.allows(ask)
	amount := ask.amount(count)
	a.total = a.total.Add(amount)
	if a.users != nil && !ask.Bulk {
		a.users[ask.User].Held = a.users[ask.User].Held.Add(amount)
	}
	return count, cause
}

// amount returns count times the ask's size. A part of a bulk keeps its shape.
func (a *Ask) amount(count float64) resources {
	if !a.Bulk {
		return a.Size.Times(int64(count))
	}
	part := a.Size
	for name, amount := range a.Size.All() {
		part = part.With(name, int64(math.Round(float64(min(amount, globalqueue.MaxAmount))*count)))
	}
	return part
}

// withCause adds to a list of causes those that it lacks.
func withCause(list, causes string) string {
	if list == "" || causes == "" {
		return list + causes
	}
	for cause := range strings.SplitSeq(causes, ", ") {
		if !strings.Contains(list, cause) {
			list += ", " + cause
		}
	}
	return list
}

// withinLimit keeps absurd requests, which any user may make, from having the whole report refused.
func withinLimit(amounts resources) resources {
	for name, amount := range amounts.All() {
		if amount > globalqueue.MaxAmount {
			amounts = amounts.With(name, globalqueue.MaxAmount)
		}
	}
	return amounts
}
