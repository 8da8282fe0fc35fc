package subcluster

import (
	"slices"
	"time"

	"fedq/federation/api"
	"fedq/globalqueue"
)

const (
	firstBackOff   = time.Minute
	longestBackOff = time.Hour
)

// demand names the requests of one size that one application has in one cell.
type demand struct {
	QueueInPartition
	application ApplicationID
	size        globalqueue.Resources
}

func (r *record) demand() demand {
	return demand{r.gainer(), ApplicationID(r.GetGainerApplication()), r.GetGainerSize().Value()}
}

func (r *Request) demand() demand { return demand{r.cell(), r.Application, r.Size} }

func stillAsks(inventory Inventory, d demand) bool {
	return slices.ContainsFunc(inventory.Requests, func(r Request) bool { return r.demand() == d })
}

// backOffs holds the demand that has left freed room unclaimed. Nothing is preempted for it, and it is left out
// of reports, so that the planner meets the queue's guarantee elsewhere. The RM still serves it from idle room.
type backOffs struct {
	byDemand map[demand]*backOff
	byCell   map[QueueInPartition]blockedDemand
}

type backOff struct {
	active bool
	until  time.Time // zero for as long as the demand is not served
	length time.Duration
}

type blockedDemand struct {
	amount globalqueue.Resources
	next   globalqueue.Resources // the first request that is not blocked
}

// untilServed is for demand that let the room stand free: it cannot run, and a second try would kill for nothing.
func (b *backOffs) untilServed(d demand) { b.byDemand[d] = &backOff{active: true} }

// forAWhile is for demand that lost the room to another queue, which does not prove that it cannot run.
func (b *backOffs) forAWhile(d demand, view *view) {
	last := b.byDemand[d]
	if last != nil && last.active {
		return
	}
	length := firstBackOff
	if last != nil {
		length = min(4*last.length, longestBackOff)
	}
	b.byDemand[d] = &backOff{active: true, until: view.now.Add(length), length: length}
}

// restore gives a restarted agent its back-offs. An agent that merely reconnects knows better than the records.
func (b *backOffs) restore(records []*api.Preemption) {
	if b.byCell != nil {
		return
	}
	for _, stored := range records {
		if stored.GetUptake() == api.Uptake_UPTAKE_UNCLAIMED {
			b.untilServed((&record{Preemption: stored}).demand())
		}
	}
}

func (b *backOffs) blocks(request *Request) bool {
	backOff := b.byDemand[request.demand()]
	return backOff != nil && backOff.active
}

func (b *backOffs) queues() []globalqueue.QueuePath {
	var queues []globalqueue.QueuePath
	for d := range b.byDemand {
		queues = append(queues, d.Queue)
	}
	return queues
}

// review ends the back-offs of demand that has been served or withdrawn, and measures the rest.
func (b *backOffs) review(now time.Time, inventory Inventory, granted []*Container) {
	for _, container := range granted {
		delete(b.byDemand, demand{container.cell(), container.Application, container.Size})
	}
	for d, backOff := range b.byDemand {
		if !stillAsks(inventory, d) {
			delete(b.byDemand, d)
		}
		backOff.active = backOff.until.IsZero() || now.Before(backOff.until)
	}
	b.byCell = map[QueueInPartition]blockedDemand{}
	if len(b.byDemand) == 0 {
		return
	}
	for i := range inventory.Requests {
		request := &inventory.Requests[i]
		cell := b.byCell[request.cell()]
		if b.blocks(request) {
			cell.amount = cell.amount.Add(request.Size.Times(int64(request.Count)))
		} else if cell.next.IsZero() {
			cell.next = request.Size
		}
		b.byCell[request.cell()] = cell
	}
}

func (b *backOffs) withoutBlocked(cell Cell) Cell {
	blocked := b.byCell[cell.name()]
	amount := blocked.amount.Min(cell.Pending)
	if amount.IsZero() {
		return cell
	}
	cell.Pending, cell.Blocked, cell.Next = cell.Pending.Sub(amount), cell.Blocked.Add(amount), blocked.next
	if cell.BlockedBy != "" {
		cell.BlockedBy += "; "
	}
	cell.BlockedBy += "an application left freed room unclaimed"
	return cell
}
