package subcluster

import (
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"fedq/federation/api"
)

// advance moves each contract on by one step, given the victims that are due now, and returns the containers to
// kill. Every step chooses afresh, so the choice is itself the second look before a kill.
func (l *ledger) advance(view *view, clearings []clearing) []ContainerID {
	var kills []ContainerID
	due := map[ContainerID]bool{}
	for _, clearing := range clearings {
		ready := true
		for _, container := range clearing.victims {
			due[container.ID] = true
			r := l.pursue(view, clearing, container)
			ready = ready && r.GetStage() == api.Stage_STAGE_CONDEMNED && r.committed == r.GetRevision() && r.graceOver(view.now)
		}
		// Part of a clearing makes no room for the waiting container, so all of it goes or none.
		if ready {
			for _, container := range clearing.victims {
				kills = append(kills, container.ID)
			}
		}
	}
	// A notice cannot be withdrawn, so one that is not due now stays open, to be used before any new one.
	for _, r := range l.sorted() {
		if due[ContainerID(r.GetContainer())] || r.phase == Leaving {
			continue
		}
		if r.noticeSent.IsZero() || r.graceOver(view.now) {
			l.close(r, api.Stage_STAGE_SPARED, view.now)
		}
	}
	return kills
}

// pursue opens or updates the record of a container that is due.
func (l *ledger) pursue(view *view, clearing clearing, container *Container) *record {
	r := l.open[container.ID]
	changed := r == nil || r.termsDiffer(view, clearing)
	if r == nil {
		r = newRecord(view, clearing, container)
		l.open[container.ID] = r
	} else if changed || r.noticeSent.IsZero() {
		r.setTerms(view, clearing)
	}
	// Condemning two steps ahead lets the commit finish before the deadline.
	if r.GetStage() == api.Stage_STAGE_NOTICED && r.graceOver(view.now.Add(2*view.state.Interval)) {
		r.Stage, changed = api.Stage_STAGE_CONDEMNED, true
		r.setTerms(view, clearing)
	}
	if changed {
		l.outbox.revise(r)
	}
	return r
}

func (r *record) termsDiffer(view *view, clearing clearing) bool {
	return r.GetReason() != clearing.reasonFor(view, r.victim()) || r.GetGainerQueue() != string(clearing.request.Queue) ||
		r.GetStrict() != clearing.strict
}

// setTerms says why the container goes, for whom, and when.
func (r *record) setTerms(view *view, clearing clearing) {
	wasSurplus := r.GetReason() == api.Reason_REASON_SURPLUS
	r.Reason, r.Strict = clearing.reasonFor(view, r.victim()), clearing.strict
	r.Epoch, r.Plan = view.targets.plan.epoch, view.targets.plan.number
	r.GainerQueue, r.GainerApplication = string(clearing.request.Queue), string(clearing.request.Application)
	r.GainerSize = api.NewResources(clearing.request.Size)

	grace := graceFor(r.GetReason(), view.settings)
	switch {
	case r.GetReservation():
		r.Deadline = timestamppb.New(view.now)
		return
	case r.noticeSent.IsZero():
		r.grace, r.Deadline = grace, timestamppb.New(view.now.Add(grace))
		return
	case r.GetReason() == api.Reason_REASON_SURPLUS:
		r.grace = max(r.grace, grace)
	case wasSurplus:
		r.grace = min(r.grace, view.now.Add(grace).Sub(r.noticeSent))
	}
	r.Deadline = timestamppb.New(r.noticeSent.Add(r.grace))
}

// graceOver holds at once for a reservation, which has no work to save.
func (r *record) graceOver(now time.Time) bool {
	return r.GetReservation() || !r.noticeSent.IsZero() && now.Sub(r.noticeSent) >= r.grace
}

// notices lists the open notices that are committed.
func (l *ledger) notices() []Notice {
	var notices []Notice
	for _, r := range l.sorted() {
		if r.committed > 0 && !r.GetReservation() {
			notices = append(notices, Notice{Container: ContainerID(r.GetContainer()), Grace: r.grace, Strict: r.GetStrict()})
		}
	}
	return notices
}

// delivered starts the grace periods of the notices that the RM has just been given.
func (l *ledger) delivered(now time.Time, orders Orders) {
	for _, notice := range orders.Notices {
		if r := l.open[notice.Container]; r.noticeSent.IsZero() {
			r.noticeSent = now
		}
	}
	for _, container := range orders.Kills {
		l.open[container].killSent = true
	}
}
