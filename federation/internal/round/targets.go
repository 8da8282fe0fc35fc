package round

import (
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"fedq/federation/api"
	"fedq/globalqueue"
	"fedq/store"
)

// Reasons gives each reason's wire form.
var Reasons = map[globalqueue.Reason]api.Reason{
	globalqueue.ForGuarantee: api.Reason_REASON_GUARANTEE,
	globalqueue.ForSurplus:   api.Reason_REASON_SURPLUS,
	globalqueue.ForMaximum:   api.Reason_REASON_MAXIMUM,
	globalqueue.ForDrain:     api.Reason_REASON_DRAIN,
}

// Modes gives each mode's wire form.
var Modes = map[store.Mode]api.Mode{
	store.Observing: api.Mode_MODE_OBSERVE,
	store.Enforcing: api.Mode_MODE_ENFORCE,
	store.Pausing:   api.Mode_MODE_PAUSED,
}

// Targets returns a sub-cluster's part of a committed outcome, which may be nil. The caller says which report it
// answers. A sub-cluster that has no part is told to observe.
//
// The mode and the pauses are those of now, not those of the plan, so that a stop takes effect with the next push
// however long the next round takes. That is safe in both directions: what a plan held back is protected in it.
func (r *Registry) Targets(now time.Time, state *store.State, outcome *Outcome, id globalqueue.SubClusterID) *api.Targets {
	site := r.Site(id)
	targets := &api.Targets{Epoch: state.Epoch, Lease: durationpb.New(r.timings.Lease), Mode: api.Mode_MODE_OBSERVE, Refusal: site.Refusal}
	if outcome == nil || outcome.Header.Epoch != state.Epoch {
		return targets
	}
	if targets.Plan = outcome.Header.Number; outcome.Config == nil {
		return targets
	}
	targets.Settings = api.NewSettings(outcome.Config.Settings)
	planned := outcome.SubCluster(id)
	if !Counts(planned.Liveness) {
		return targets
	}
	condition := site.condition(now, r.timings, state, id)
	targets.Routing = r.routingFor(outcome, id, condition.Mode)
	deadline := state.SubClusters[id].DrainDeadline
	limits := restraint{
		// Levels that were worked out from an old state say nothing about what runs there now.
		all:      condition.Mode == store.Pausing || condition.Liveness != store.Running || planned.Liveness != store.Running,
		draining: !deadline.IsZero(),
	}
	view := outcome.whatIf
	if condition.Mode != store.Observing {
		view, limits.pausedQueues = outcome.enforced, queueSet(pausedQueues(state))
		if limits.draining {
			targets.DrainLeft = durationpb.New(max(deadline.Sub(now), 0))
		}
	}
	targets.Mode, targets.Capped = Modes[condition.Mode], outcome.capped()
	targets.Floors = outcome.wireFloors(view, planned.SubCluster)
	targets.Targets = make([]*api.Target, len(view.bySubCluster[id]))
	for i, index := range view.bySubCluster[id] {
		targets.Targets[i] = outcome.wireTarget(view, index, limits)
	}
	return targets
}

// restraint says which of a plan's preemptions must not go ahead.
type restraint struct {
	all          bool
	draining     bool
	pausedQueues map[globalqueue.QueuePath]bool
}

func (o *Outcome) wireTarget(view *View, index int32, limits restraint) *api.Target {
	target, cell, at := &view.Targets[index], view.Cells[index], view.shareOf()[index]
	wire := &api.Target{Queue: string(target.Queue), Partition: string(target.Partition), Ideal: api.NewResources(target.Ideal)}
	wire.Settings, wire.Ceiling = inherited(o.Config.queueSettings, target.Queue), api.NewResources(o.ceiling(view, index))
	listed := at >= 0
	if listed {
		share := &o.Enforced.Queues[at]
		wire.Guaranteed, listed = api.NewResources(share.Guaranteed), !share.Unlisted
		wire.Unmet = api.NewResources(o.enforced.Totals()[at].Unmet)
	}
	if limits.all || inherited(limits.pausedQueues, target.Queue) {
		return wire
	}
	wire.Preemptable = listed && !inherited(o.Config.disabled, target.Queue)
	wire.GuaranteeClaim, wire.SurplusClaim = api.NewResources(target.GuaranteeClaim), api.NewResources(target.SurplusClaim)
	if claim, found := view.fallbacks[index]; found {
		wire.Fallback = &api.FallbackClaim{Level: api.NewResources(claim.level), Creditor: string(claim.creditor)}
	}
	switch {
	case target.Reason == "":
	case target.Reason == globalqueue.ForDrain && !limits.draining:
	case target.Reason == globalqueue.ForMaximum && !o.overMaximum(int(at)):
		// The plan counts claims against a maximum, and those may never be served.
	default:
		wire.Reason, wire.Keep = Reasons[target.Reason], api.NewResources(keep(target, cell))
	}
	return wire
}

// overMaximum reports whether a queue, or one above it, holds more than its maximum now.
func (o *Outcome) overMaximum(queue int) bool {
	for ; queue >= 0; queue = o.parents()[queue] {
		if !o.Header.Calculator.Counted(o.enforced.Totals()[queue].Used).Fits(o.Enforced.Queues[queue].Maximum) {
			return true
		}
	}
	return false
}

// topmostCapped lists the queues with a global maximum that lie below no other. An unlisted queue has none: its
// ideal is whatever it uses, so a cap would keep it from ever starting a container.
func (o *Outcome) topmostCapped() (capped []*api.QueueInPartition) {
	covered := map[globalqueue.QueueInPartition]bool{}
	for _, share := range o.Enforced.Queues {
		below := covered[globalqueue.QueueInPartition{Queue: share.Path.Parent(), Partition: share.Partition}]
		own := share.Capped && !share.Unlisted
		if below || own {
			covered[globalqueue.QueueInPartition{Queue: share.Path, Partition: share.Partition}] = true
		}
		if own && !below {
			capped = append(capped, &api.QueueInPartition{Queue: string(share.Path), Partition: string(share.Partition)})
		}
	}
	return capped
}
