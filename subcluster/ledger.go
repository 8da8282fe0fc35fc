package subcluster

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"fedq/federation/api"
	"fedq/globalqueue"
)

// record is a preemption, with what only this run of the agent knows of it.
type record struct {
	*api.Preemption
	committed uint32 // the highest revision that the leader has confirmed

	// noticeSent is zero until the RM has had the notice. The grace period runs from then, on the monotonic clock.
	noticeSent time.Time
	grace      time.Duration
	phase      Phase
	killSent   bool
	// inherited marks a record from an earlier agent, until its container has been seen alive.
	inherited bool
	// heldAtNotice is the victim's running work when the container was chosen.
	heldAtNotice globalqueue.Resources
}

func (r *record) victim() QueueInPartition { return cellNamed(r.GetQueue(), r.GetPartition()) }

func (r *record) gainer() QueueInPartition { return cellNamed(r.GetGainerQueue(), r.GetPartition()) }

// ledger keeps the open preemptions and the hourly budget.
type ledger struct {
	open   map[ContainerID]*record
	outbox outbox
	spent  []time.Time
	// onEnd is told of each record that closes. It may be nil.
	onEnd func(*api.Preemption)
}

func newLedger() ledger { return ledger{open: map[ContainerID]*record{}} }

// restore adopts open records and spent budget from the leader. What is still in the outbox is newer.
func (l *ledger) restore(welcome *api.Welcome) {
	l.spent = l.spent[:0]
	for _, at := range welcome.GetSpent() {
		l.spent = append(l.spent, at.AsTime())
	}
	unconfirmed := map[string]bool{}
	for _, entry := range l.outbox.entries {
		unconfirmed[entry.revision.GetId()] = true
		if costsWork(entry.revision) && entry.revision.GetUptake() == api.Uptake_UPTAKE_UNSPECIFIED {
			l.spent = append(l.spent, entry.revision.GetEndedAt().AsTime())
		}
	}
	for _, stored := range welcome.GetPreemptions() {
		container := ContainerID(stored.GetContainer())
		if isOpen(stored) && !unconfirmed[stored.GetId()] && l.open[container] == nil {
			// Nothing shows whether the notice reached the RM, so it is sent again and has its full grace period.
			l.open[container] = &record{Preemption: proto.CloneOf(stored), committed: stored.GetRevision(), inherited: true}
		}
	}
}

// costsWork counts a container that ended under notice like a kill: some applications kill it on notice.
func costsWork(p *api.Preemption) bool {
	return !p.GetReservation() && (p.GetStage() == api.Stage_STAGE_KILLED || p.GetStage() == api.Stage_STAGE_RELEASED)
}

// budgetLeft returns how many more containers may be given notice.
func (l *ledger) budgetLeft(now time.Time, settings globalqueue.Settings) int {
	l.spent = slices.DeleteFunc(l.spent, func(at time.Time) bool { return now.Sub(at) >= time.Hour })
	if settings.KillsPerHour < 0 {
		return math.MaxInt
	}
	left := settings.KillsPerHour - len(l.spent)
	for _, r := range l.open {
		if !r.GetReservation() {
			left--
		}
	}
	return max(left, 0)
}

func (l *ledger) sorted() []*record {
	return slices.SortedFunc(maps.Values(l.open), func(a, b *record) int {
		return cmp.Compare(a.GetContainer(), b.GetContainer())
	})
}

// queues returns the victims and gainers of the open records.
func (l *ledger) queues() []globalqueue.QueuePath {
	var queues []globalqueue.QueuePath
	for _, r := range l.open {
		queues = append(queues, r.victim().Queue)
		if r.GetGainerQueue() != "" {
			queues = append(queues, r.gainer().Queue)
		}
	}
	return queues
}

// settle closes and returns the records whose containers are gone.
func (l *ledger) settle(now time.Time, inventory Inventory) []*record {
	alive := make(map[ContainerID]bool, len(l.open))
	for i := range inventory.Containers {
		container := &inventory.Containers[i]
		r := l.open[container.ID]
		if r == nil {
			continue
		}
		alive[container.ID], r.inherited = true, false
		if r.GetReservation() && container.Phase != Reserved && container.Phase != Leaving {
			l.close(r, api.Stage_STAGE_SPARED, now) // It is real work now, and needs a notice of its own.
			continue
		}
		if r.phase == Unlaunched && container.Phase == Running {
			r.noticeSent = time.Time{} // Only now can the application be told.
		}
		// An RM may refuse a kill, and then the container's end is no longer this agent's doing.
		r.phase, r.killSent = container.Phase, r.killSent && container.Phase == Leaving
	}
	var ended []*record
	for _, r := range l.sorted() {
		if !alive[ContainerID(r.GetContainer())] {
			l.close(r, r.ending(api.Stage_STAGE_RELEASED), now)
			ended = append(ended, r)
		}
	}
	return ended
}

// ending returns the last stage of a record. An earlier agent may have killed what it had condemned, and where
// that cannot be ruled out, it is better to own a kill too many than to deny one.
func (r *record) ending(unlessKilled api.Stage) api.Stage {
	if r.killSent || r.inherited && r.GetStage() == api.Stage_STAGE_CONDEMNED {
		return api.Stage_STAGE_KILLED
	}
	return unlessKilled
}

// dropAll withdraws every notice. An inherited one that may have ended in a kill waits a while for an inventory.
func (l *ledger) dropAll(now time.Time) {
	for _, r := range l.sorted() {
		if r.inherited && r.GetStage() == api.Stage_STAGE_CONDEMNED && now.Sub(r.GetDeadline().AsTime()) < time.Minute {
			continue
		}
		l.close(r, r.ending(api.Stage_STAGE_SPARED), now)
	}
}

// handOver forgets the open records without closing them, since the next agent may carry them on.
func (l *ledger) handOver(now time.Time) {
	for _, r := range l.sorted() {
		if r.killSent {
			l.close(r, api.Stage_STAGE_KILLED, now)
		}
	}
	clear(l.open)
	l.outbox.entries = slices.DeleteFunc(l.outbox.entries, func(entry outboxEntry) bool { return isOpen(entry.revision) })
}

func isOpen(p *api.Preemption) bool {
	return p.GetStage() == api.Stage_STAGE_NOTICED || p.GetStage() == api.Stage_STAGE_CONDEMNED
}

func (l *ledger) close(r *record, stage api.Stage, now time.Time) {
	delete(l.open, ContainerID(r.GetContainer()))
	l.record(r, stage, now)
}

// record gives r its last stage.
func (l *ledger) record(r *record, stage api.Stage, now time.Time) {
	r.Stage, r.EndedAt = stage, timestamppb.New(now)
	if costsWork(r.Preemption) {
		l.spent = append(l.spent, now)
	}
	l.outbox.revise(r)
	if l.onEnd != nil {
		l.onEnd(r.Preemption)
	}
}

// newRecord describes the preemption of container, which is one of those that clearing takes.
func newRecord(view *view, clearing clearing, container *Container) *record {
	r := &record{
		Preemption: &api.Preemption{
			Id:          fmt.Sprintf("%s@%d", container.ID, view.now.UnixMilli()),
			Stage:       api.Stage_STAGE_NOTICED,
			Container:   string(container.ID),
			Application: string(container.Application),
			Queue:       string(container.Queue),
			Partition:   string(container.Partition),
			Node:        string(container.Node),
			Size:        api.NewResources(container.Size),
			StartedAt:   timestamppb.New(view.now.Add(-container.Age)),
			NoticedAt:   timestamppb.New(view.now),
			Reservation: container.Phase == Reserved,
		},
		phase: container.Phase,
	}
	if cell := view.cells[container.cell()]; cell != nil {
		r.heldAtNotice = cell.running()
	}
	r.setTerms(view, clearing)
	return r
}
