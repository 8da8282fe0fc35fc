package round

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"fedq/federation/api"
	"fedq/federation/internal/routing"
	"fedq/globalqueue"
	"fedq/store"
)

// Outcome is a plan with the means to look things up in it. Once it is shared it is only read.
type Outcome struct {
	*store.Plan
	// Config is nil in an outcome that can be shown, but neither explained nor followed.
	Config *Config
	// Shortfalls returns the queues that wait below their guarantees, in the order of the plan.
	Shortfalls func() []Shortfall

	enforced, whatIf *View
	// shares finds a place in the plan's queues, which the views have in common.
	shares          func() map[globalqueue.QueueInPartition]int
	parents         func() []int
	capped          func() []*api.QueueInPartition
	leeway          func() []globalqueue.Resources
	capacities      func() map[globalqueue.Partition]globalqueue.Resources
	routes          func() []routing.Route
	publishedRoutes func() []*api.Route
	// discounts is by the index of the sub-cluster. It is not committed.
	discounts []discounts
	// accrued is the debts at the time of the round. It is not committed either.
	accrued store.Debts
	// repeats is how many plans just before it had the same input.
	repeats int
	surplus func() []globalqueue.Debt
	// forget drops what whileCurrent has kept.
	forget []func()
}

// ViewKind picks one of a round's two calculations.
type ViewKind int

// The kinds of view.
const (
	// Default is Enforced, or WhatIf while no sub-cluster is in enforce mode.
	Default ViewKind = iota
	Enforced
	WhatIf
)

func (k ViewKind) resolve(plan *store.Plan) ViewKind {
	switch {
	case k != Default:
		return k
	case slices.ContainsFunc(plan.SubClusters, func(s store.PlannedSubCluster) bool { return s.Enforce }):
		return Enforced
	}
	return WhatIf
}

// View is one of the calculations.
type View struct {
	*globalqueue.Plan
	Kind ViewKind
	*viewIndex
}

type viewIndex struct {
	// Cells has the cell of each target, as it was reported.
	Cells []*globalqueue.Cell
	// Totals returns the sums of each of the plan's queues.
	Totals func() []globalqueue.Totals
	// shareOf returns each target's index among the queues, or -1.
	shareOf func() []int32
	floors  func() map[globalqueue.SubClusterID][]contest
	// bySubCluster lists each sub-cluster's targets.
	bySubCluster map[globalqueue.SubClusterID][]int32
	debts        []globalqueue.Debt
	feedback
}

// NewOutcome indexes a plan.
func NewOutcome(plan *store.Plan, config *Config) *Outcome {
	o := &Outcome{Plan: plan, Config: config}
	o.shares = sync.OnceValue(func() map[globalqueue.QueueInPartition]int {
		shares := make(map[globalqueue.QueueInPartition]int, len(plan.Enforced.Queues))
		for i, share := range plan.Enforced.Queues {
			shares[globalqueue.QueueInPartition{Queue: share.Path, Partition: share.Partition}] = i
		}
		return shares
	})
	o.capped, o.publishedRoutes = sync.OnceValue(o.topmostCapped), whileCurrent(o, o.wireRoutes)
	o.parents, o.leeway = whileCurrent(o, o.findParents), whileCurrent(o, o.findLeeway)
	o.capacities = sync.OnceValue(func() map[globalqueue.Partition]globalqueue.Resources { return sumCapacities(plan) })
	o.Shortfalls, o.surplus = sync.OnceValue(o.findShortfalls), whileCurrent(o, o.findSurplus)
	o.routes = sync.OnceValue(func() []routing.Route { return gatherRoutes(plan.Routing.Weights) })
	o.enforced = o.newView(Enforced, &plan.Enforced)
	o.whatIf = &View{Plan: o.enforced.Plan, Kind: WhatIf, viewIndex: o.enforced.viewIndex}
	if len(plan.WhatIf) > 0 {
		o.whatIf = o.newView(WhatIf, &globalqueue.Plan{Queues: plan.Enforced.Queues, Targets: plan.WhatIf})
	}
	return o
}

// whileCurrent is sync.OnceValue for the large values that are needed only while an outcome is the newest.
func whileCurrent[T any](o *Outcome, compute func() T) func() T {
	var kept atomic.Pointer[func() T]
	forget := func() { kept.Store(new(sync.OnceValue(compute))) }
	forget()
	o.forget = append(o.forget, forget)
	return func() T { return (*kept.Load())() }
}

// Prepare works out what all agents' targets have in common. Left to the first message, that would hold up every
// agent's lease, in a large federation for so long that they look for another leader.
func (o *Outcome) Prepare() {
	o.enforced.Totals()
	for _, planned := range o.SubClusters {
		if planned.Mode == store.Observing {
			o.whatIf.floors()
		} else {
			o.enforced.floors()
		}
	}
}

// Retire frees what an outcome needs only while agents follow it. It can still be used.
func (o *Outcome) Retire() {
	for _, forget := range o.forget {
		forget()
	}
}

func (o *Outcome) newView(kind ViewKind, plan *globalqueue.Plan) *View {
	view := &View{Plan: plan, Kind: kind, viewIndex: &viewIndex{
		Cells: make([]*globalqueue.Cell, len(plan.Targets)), bySubCluster: map[globalqueue.SubClusterID][]int32{},
		debts: o.Debts.Rows,
	}}
	for i := range plan.Targets {
		id := plan.Targets[i].SubCluster
		view.bySubCluster[id] = append(view.bySubCluster[id], int32(i))
	}
	for id, indexes := range view.bySubCluster {
		cells := o.SubCluster(id).Cells
		for _, i := range indexes {
			place := globalqueue.QueueInPartition{Queue: plan.Targets[i].Queue, Partition: plan.Targets[i].Partition}
			for len(cells) > 0 && cells[0].Key().Compare(place) < 0 {
				cells = cells[1:]
			}
			if len(cells) > 0 && cells[0].Key() == place {
				view.Cells[i], cells = &cells[0], cells[1:]
			} else {
				view.Cells[i] = &globalqueue.Cell{}
			}
		}
	}
	view.shareOf = sync.OnceValue(func() []int32 { return o.findShares(plan.Targets) })
	view.floors = whileCurrent(o, func() map[globalqueue.SubClusterID][]contest { return o.findFloors(view) })
	view.Totals = sync.OnceValue(func() []globalqueue.Totals {
		subClusters := make([]globalqueue.SubCluster, len(o.SubClusters))
		for i := range subClusters {
			subClusters[i] = o.SubClusters[i].SubCluster
		}
		return globalqueue.RollUp(o.Header.Calculator, plan, subClusters)
	})
	return view
}

func (o *Outcome) findShares(targets []globalqueue.Target) []int32 {
	indexes := make([]int32, len(targets))
	for i := range targets {
		at, found := o.Share(globalqueue.QueueInPartition{Queue: targets[i].Queue, Partition: targets[i].Partition})
		if indexes[i] = int32(at); !found {
			indexes[i] = -1
		}
	}
	return indexes
}

// findParents returns the index of each queue's parent, which is -1 for root.
func (o *Outcome) findParents() []int {
	parents := make([]int, len(o.Enforced.Queues))
	for i, share := range o.Enforced.Queues {
		at, listed := o.Share(globalqueue.QueueInPartition{Queue: share.Path.Parent(), Partition: share.Partition})
		if parents[i] = at; !listed || share.Path.Parent().Parent() == "" {
			parents[i] = -1
		}
	}
	return parents
}

// View returns a view, whose kind is never Default.
func (o *Outcome) View(kind ViewKind) *View {
	if kind.resolve(o.Plan) == WhatIf {
		return o.whatIf
	}
	return o.enforced
}

// Snapshot returns what a view was calculated from, apart from the plan before.
func (o *Outcome) Snapshot(view *View) globalqueue.Snapshot {
	return snapshotOf(o.Plan, o.Config, view.Kind)
}

// SubCluster returns a sub-cluster as it was planned, or the zero one.
func (o *Outcome) SubCluster(id globalqueue.SubClusterID) store.PlannedSubCluster {
	at, found := slices.BinarySearchFunc(o.SubClusters, id, func(s store.PlannedSubCluster, id globalqueue.SubClusterID) int {
		return cmp.Compare(s.ID, id)
	})
	if !found {
		return store.PlannedSubCluster{}
	}
	return o.SubClusters[at]
}

// Share finds a place among the queues of either view.
func (o *Outcome) Share(place globalqueue.QueueInPartition) (index int, found bool) {
	index, found = o.shares()[place]
	return index, found
}

// Target finds a cell among the view's targets.
func (v *View) Target(id globalqueue.SubClusterID, place globalqueue.QueueInPartition) (index int, found bool) {
	indexes := v.bySubCluster[id]
	at, found := slices.BinarySearchFunc(indexes, place, func(i int32, place globalqueue.QueueInPartition) int {
		return globalqueue.QueueInPartition{Queue: v.Targets[i].Queue, Partition: v.Targets[i].Partition}.Compare(place)
	})
	if !found {
		return 0, false
	}
	return int(indexes[at]), true
}

// Shares returns how the two queues of a preemption stand, in the view that its agent was following.
func (o *Outcome) Shares(id globalqueue.SubClusterID, p store.Preemption) store.Shares {
	view := o.enforced
	if p.Stage == store.Observed {
		view = o.whatIf
	}
	return store.Shares{
		Plan:   o.Header.Number,
		Victim: o.standing(view, id, globalqueue.QueueInPartition{Queue: p.Queue, Partition: p.Partition}),
		Gainer: o.standing(view, id, globalqueue.QueueInPartition{Queue: p.GainerQueue, Partition: p.Partition}),
	}
}

func (o *Outcome) standing(view *View, id globalqueue.SubClusterID, place globalqueue.QueueInPartition) (standing store.Standing) {
	if i, found := view.Target(id, place); found {
		standing.UsedHere.Resources, standing.PendingHere.Resources = view.Cells[i].Used, view.Cells[i].Pending
		standing.IdealHere.Resources = view.Targets[i].Ideal
	}
	if i, found := o.Share(place); found {
		totals := view.Totals()[i]
		standing.Guaranteed.Resources, standing.Ideal.Resources = view.Queues[i].Guaranteed, totals.Ideal
		standing.Used.Resources, standing.Pending.Resources = totals.Used, totals.Pending
	}
	return standing
}

// Period sums up the queues as if they stood like this for a time. It leaves out those with nothing to show.
func (o *Outcome) Period(start time.Time, length time.Duration) store.Period {
	view := o.View(Default)
	period := store.Period{Start: start, Covered: length, Queues: make([]store.QueueMeans, 0, len(view.Queues))}
	for i, totals := range view.Totals() {
		share := &view.Queues[i]
		if totals == (globalqueue.Totals{}) && share.Guaranteed.IsZero() {
			continue
		}
		means := store.QueueMeans{
			Path: share.Path, Partition: share.Partition, Leaf: share.Leaf, Guaranteed: share.Guaranteed,
			Used: totals.Running(), Pending: totals.Pending, Ideal: totals.Ideal, Unmet: totals.Unmet,
		}
		if !means.Unmet.IsZero() {
			means.Below = length
		}
		period.Queues = append(period.Queues, means)
	}
	return period
}
