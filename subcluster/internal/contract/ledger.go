// Package contract keeps an agent's preemptions, from the notice to the gainer's taking the room. All that it must
// not forget is in the records that the leader commits, and Restore rebuilds it from them.
package contract

import (
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"fedq/federation/api"
	"fedq/globalqueue"
	"fedq/subcluster/internal/model"
	"fedq/subcluster/internal/view"
)

// record is a preemption, with what only this run of the agent knows of it.
type record struct {
	api.Preemption
	committed uint32 // the highest revision that the leader has confirmed
	// since is when the RM had the notice, or zero, and once the container is gone, when its room came free.
	since time.Time
	grace time.Duration
	phase model.Phase
	// told means that the application has had the notice, for all that is known.
	told, master, due, killSent bool
	// inherited marks a record from an earlier agent, until a step has looked at it.
	inherited bool
	// index is its container's place in the last inventory that listed it.
	index int
	// substituted is set once its application has offered another container, and moved once its notice has passed to one.
	substituted, moved bool
	// rivalled is set once another gainer has grown while its room was fresh, and alive once its own has grown.
	rivalled, alive bool
	// asked is how many containers a backed-off request was for at the last step.
	asked int
}

func (r *record) victim() model.QueueInPartition { return model.KeyOf(r.GetQueue(), r.GetPartition()) }

func (r *record) gainer() model.QueueInPartition {
	return model.KeyOf(r.GetGainerQueue(), r.GetPartition())
}

// IsOpen reports whether a record's container is still under contract.
func IsOpen(p *api.Preemption) bool {
	return p.GetStage() == api.Stage_STAGE_NOTICED || p.GetStage() == api.Stage_STAGE_CONDEMNED
}

// costsWork counts a container that ended under notice like a kill: some applications kill it on notice.
func costsWork(p *api.Preemption) bool {
	return !p.GetReservation() && (p.GetStage() == api.Stage_STAGE_KILLED || p.GetStage() == api.Stage_STAGE_RELEASED)
}

// Ledger is the open preemptions, the room that they have freed, the back-offs and the hourly budget.
type Ledger struct {
	open     map[model.ContainerID]*record
	order    []*record // the open records, oldest first
	freed    []*record
	backOffs map[demand]*record
	spent    budget
	turns    turns
	// listed has the open record, if any, of each container in the step's inventory.
	listed []*record
	// offered has a record, not yet written, for each container that is being given up in place of another.
	offered map[model.ContainerID]*record

	revised, ended      []*api.Preemption
	size, gainerSize    recent[globalqueue.Resources, api.Resources]
	noticedAt, deadline recent[time.Time, timestamppb.Timestamp]
}

// NewLedger returns an empty ledger.
func NewLedger() *Ledger {
	return &Ledger{
		open: map[model.ContainerID]*record{}, backOffs: map[demand]*record{}, spent: budget{}, turns: turns{},
		offered: map[model.ContainerID]*record{},
	}
}

// Restore takes in what the leader has committed. An agent that merely reconnects learns nothing from it, since its
// own records are as new. unconfirmed has the ids of those that it has revised since.
func (l *Ledger) Restore(welcome *api.Welcome, unconfirmed map[string]bool) {
	spent, queues := budget{}, welcome.GetSpentQueues()
	for i, at := range welcome.GetSpent() {
		if i >= len(queues) {
			queues = append(queues, "") // An earlier release names none.
		}
		if spent.add(at.AsTime(), queues[i]); i < len(welcome.GetSpentGainers()) {
			l.turns.add(at.AsTime(), queues[i], welcome.GetSpentGainers()[i])
		}
	}
	known := map[string]bool{}
	for _, r := range l.freed {
		known[r.GetId()] = true
	}
	for _, stored := range welcome.GetPreemptions() {
		r := &record{committed: stored.GetRevision(), inherited: true, told: true}
		proto.Merge(&r.Preemption, stored)
		container, unclaimed := model.ContainerID(r.GetContainer()), r.GetUptake() == api.Uptake_UPTAKE_UNCLAIMED
		if unclaimed {
			spent.add(r.GetEndedAt().AsTime(), r.GetQueue())
			l.turns.add(r.GetEndedAt().AsTime(), r.GetQueue(), r.GetGainerQueue())
		}
		switch {
		case known[r.GetId()] || unconfirmed[r.GetId()] || l.open[container] != nil:
		case IsOpen(stored):
			l.open[container], l.order = r, append(l.order, r)
		case !unclaimed:
			r.since, l.freed = r.GetEndedAt().AsTime(), append(l.freed, r)
		case r.GetBackOff() != nil && l.backOffs[r.demand()] == nil:
			l.backOffs[r.demand()] = r
		}
	}
	l.spent.merge(spent)
}

// Confirm notes that the leader has committed a revision.
func (l *Ledger) Confirm(p *api.Preemption) {
	if r := l.open[model.ContainerID(p.GetContainer())]; r != nil && r.GetId() == p.GetId() {
		r.committed = p.GetRevision()
	}
}

// Flush returns the revisions since the last call, and those among them that close a record.
func (l *Ledger) Flush() (revised, ended []*api.Preemption) {
	revised, ended, l.revised, l.ended = l.revised, l.ended, nil, nil
	return revised, ended
}

func (l *Ledger) revise(r *record) {
	r.Revision++
	l.revised = append(l.revised, shallowCopy(&r.Preemption))
}

// Open returns the number of containers that are under contract.
func (l *Ledger) Open() int { return len(l.open) }

// Noticed yields the place of each open record's container in the inventory that has just been settled, with its gainer.
func (l *Ledger) Noticed(yield func(int, model.QueueInPartition) bool) {
	for _, r := range l.order {
		if !yield(r.index, r.gainer()) {
			return
		}
	}
}

// Parties returns the victims of the open records, and the gainers that have open records or freed room.
func (l *Ledger) Parties() (victims, gainers map[model.QueueInPartition]bool) {
	victims, gainers = map[model.QueueInPartition]bool{}, map[model.QueueInPartition]bool{}
	for _, r := range l.order {
		victims[r.victim()] = true
	}
	for _, r := range l.offered {
		victims[r.victim()] = true
	}
	var last model.QueueInPartition
	for _, r := range slices.Concat(l.order, l.freed) {
		if r.GetGainerQueue() != "" && r.gainer() != last {
			last, gainers[r.gainer()] = r.gainer(), true
		}
	}
	return victims, gainers
}

// sweep closes the open records for which ending gives a stage.
func (l *Ledger) sweep(now time.Time, ending func(*record) api.Stage) {
	l.order = slices.DeleteFunc(l.order, func(r *record) bool {
		stage := ending(r)
		if stage == api.Stage_STAGE_UNSPECIFIED {
			return false
		}
		delete(l.open, model.ContainerID(r.GetContainer()))
		r.Unsent = !r.told && !r.GetReservation()
		l.end(r, stage, now)
		return true
	})
}

func (l *Ledger) end(r *record, stage api.Stage, now time.Time) {
	r.Stage, r.EndedAt, r.since, r.inherited = stage, timestamppb.New(now), now, false
	if costsWork(&r.Preemption) {
		l.spent.add(now, r.GetQueue())
		l.turns.add(now, r.GetQueue(), r.GetGainerQueue())
	}
	if r.GetGainerQueue() != "" && (costsWork(&r.Preemption) || stage == api.Stage_STAGE_KILLED) {
		l.freed = append(l.freed, r)
	}
	l.revise(r)
	l.ended = append(l.ended, l.revised[len(l.revised)-1])
}

// Settle closes the records whose containers are gone, and takes the RM's word on the others.
func (l *Ledger) Settle(v *view.View, inventory model.Inventory) {
	l.listed = slices.Grow(l.listed[:0], len(inventory.Containers))[:len(inventory.Containers)]
	clear(l.listed)
	for i := 0; i < len(inventory.Containers) && len(l.open) > 0; i++ {
		if l.listed[i] = l.open[inventory.Containers[i].ID]; l.listed[i] != nil {
			l.listed[i].index = i
		}
	}
	l.sweep(v.Now, func(r *record) api.Stage {
		var c *model.Container
		if r.index < len(l.listed) && l.listed[r.index] == r {
			c = &inventory.Containers[r.index]
		}
		if c != nil && c.Substitute != nil && !r.substituted {
			l.offer(v, r, c.Substitute)
		}
		switch {
		case c == nil && r.told:
			return r.ending(v.Now, api.Stage_STAGE_RELEASED)
		case c == nil:
			return r.ending(v.Now, api.Stage_STAGE_SPARED)
		case c.Key() != r.victim(), r.GetReservation() && c.Phase != model.Reserved && c.Phase != model.Leaving:
			return api.Stage_STAGE_SPARED // It is other work now, and needs a notice of its own.
		case c.UnderNotice && r.inherited:
			r.since = v.Now.Add(-c.NoticeAge)
			r.grace = r.GetDeadline().AsTime().Sub(r.since)
			if r.GetInPlaceOf() == "" {
				r.grace = max(r.grace, v.Grace(r.GetReason(), c.Queue))
			}
		case c.UnderNotice && v.Now.Sub(r.since) > c.NoticeAge:
			r.since = v.Now.Add(-c.NoticeAge) // The RM counts from when it had the notice, and refuses an earlier kill.
		case c.Phase == model.Running && !c.Master && (r.phase == model.Unlaunched || inventory.TracksNotices && !c.UnderNotice):
			r.since, r.told = time.Time{}, false // The application has yet to be told.
		}
		// An RM may refuse a kill, and then the container's end is no longer this agent's doing.
		r.phase, r.master, r.inherited, r.killSent = c.Phase, c.Master, false, r.killSent && c.Phase == model.Leaving
		return api.Stage_STAGE_UNSPECIFIED
	})
	l.settleOffers(v.Now, inventory)
}

// ending returns the last stage of a record. An earlier agent may have killed what it had condemned, and where
// that cannot be ruled out, it is better to own a kill too many than to deny one.
func (r *record) ending(now time.Time, unlessKilled api.Stage) api.Stage {
	if r.killSent || r.perhapsKilled(now) {
		return api.Stage_STAGE_KILLED
	}
	return unlessKilled
}

// perhapsKilled allows for the last agent's clock, which may have been ahead.
func (r *record) perhapsKilled(now time.Time) bool {
	return r.inherited && r.GetStage() == api.Stage_STAGE_CONDEMNED && r.GetDeadline().AsTime().Sub(now) < view.Uptake
}

// Withdraw drops every notice and hold. An inherited notice that may have ended in a kill waits a while for an
// inventory.
func (l *Ledger) Withdraw(now time.Time) {
	l.sweep(now, func(r *record) api.Stage {
		if r.perhapsKilled(now) && now.Sub(r.GetDeadline().AsTime()) < time.Minute {
			return api.Stage_STAGE_UNSPECIFIED
		}
		return r.ending(now, api.Stage_STAGE_SPARED)
	})
	l.freed = nil
	clear(l.offered)
}

// HandOver forgets the open records without closing them, since the next agent to register may carry them on.
func (l *Ledger) HandOver(now time.Time) {
	for _, r := range l.order {
		if r.killSent {
			l.end(r, api.Stage_STAGE_KILLED, now)
		}
	}
	l.order, l.freed = nil, nil
	clear(l.open)
	clear(l.offered)
}
