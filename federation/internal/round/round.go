package round

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"fedq/globalqueue"
	"fedq/store"
)

// Input is all that one round reads. It is fixed once it is taken, so it can be planned more than once.
type Input struct {
	// Config is nil for the default settings, and the RMs' own trees added up.
	Config *Config

	now      time.Time
	state    *store.State
	previous *Outcome
	registry *Registry
	check    Check
	accrued  store.Debts
	ids      []globalqueue.SubClusterID
	sites    []Site
}

// Input takes the registered sub-clusters as they stand now. previous is the last committed outcome, or nil.
func (r *Registry) Input(now time.Time, state *store.State, config *Config, previous *Outcome) Input {
	in := Input{Config: config, now: now, state: state, previous: previous, registry: r}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	in.check, in.accrued = r.check, r.accrued
	for _, id := range slices.Sorted(maps.Keys(state.SubClusters)) {
		if !state.SubClusters[id].Deregistered {
			in.ids, in.sites = append(in.ids, id), append(in.sites, r.sites[id])
		}
	}
	return in
}

// Run plans the input as one round of the leader's, and returns an outcome that has passed the check.
//
// A state that is valid alone can still make planning fail, for instance by taking the federation past a limit.
// Run then finds the sub-clusters to blame, refuses their new states, and plans with their last good ones. It
// returns why each was refused. A fault of fedq's own fails the round instead, and refuses nobody.
func (in Input) Run() (outcome *Outcome, refusals []error, err error) {
	if outcome, err = in.Plan(); err != nil && !isOwnFault(err) {
		all := in
		in.sites = slices.Clone(in.sites)
		outcome, refusals, err = in.salvage(all)
	}
	if err == nil {
		err = in.addFeedback(outcome)
	}
	if err == nil {
		err = in.route(outcome)
	}
	if err != nil {
		if isOwnFault(err) {
			in.registry.noteFault(in.now, err)
		}
		return nil, refusals, err
	}
	for i, id := range in.ids {
		in.registry.update(id, func(site *Site) {
			if site.Reading != nil {
				site.planned, site.Discounts = in.sites[i].Reading, outcome.discounts[i]
			}
		})
	}
	in.registry.mutex.Lock()
	defer in.registry.mutex.Unlock()
	in.registry.accrued = outcome.accrued
	return outcome, refusals, nil
}

// salvage goes back to the readings that were last planned, and from there towards those of all.
func (in Input) salvage(all Input) (_ *Outcome, refusals []error, err error) {
	var changed []int
	for i := range in.sites {
		if site := &in.sites[i]; site.Reading != site.planned {
			site.Reading, changed = site.planned, append(changed, i)
		}
	}
	outcome, err := in.Plan()
	if err != nil {
		return nil, nil, err
	}
	return in.admit(all, changed, outcome)
}

// admit brings in the new readings of as many of the candidates as can be planned, by halving. It is given the
// outcome without them, and returns the one with them.
func (in Input) admit(all Input, candidates []int, outcome *Outcome) (_ *Outcome, refusals []error, err error) {
	for _, i := range candidates {
		in.sites[i].Reading = all.sites[i].Reading
	}
	tried, err := in.Plan()
	if err == nil || isOwnFault(err) {
		return tried, nil, err
	}
	for _, i := range candidates {
		in.sites[i].Reading = in.sites[i].planned
	}
	if len(candidates) == 1 {
		id := in.ids[candidates[0]]
		err = fmt.Errorf("sub-cluster %q: the federation cannot be planned with its state: %w", id, err)
		in.registry.update(id, func(site *Site) {
			site.Reading, site.Refusal, site.readOnStream = site.planned, Clip(err.Error()), false
			site.treeRefused = all.sites[candidates[0]].Reading.tree != nil
		})
		return outcome, []error{err}, nil
	}
	for half := range slices.Chunk(candidates, max((len(candidates)+1)/2, 1)) {
		var refused []error
		outcome, refused, err = in.admit(all, half, outcome)
		if refusals = append(refusals, refused...); err != nil {
			return nil, refusals, err
		}
	}
	return outcome, refusals, nil
}

// Plan calculates and checks both views, and changes nothing.
func (in Input) Plan() (*Outcome, error) {
	plan, config, err := in.draft()
	if err != nil {
		return nil, err
	}
	discounts, accrued := in.joinDemand(plan), in.addDebts(plan, config)
	repeats := in.previous.repeatsFor(plan, config)
	if repeats >= mostRepeats {
		plan.Enforced, plan.WhatIf = in.previous.Enforced, in.previous.WhatIf
	} else if err := in.calculateViews(plan, config); err != nil {
		return nil, err
	}
	outcome := NewOutcome(plan, config)
	outcome.discounts, outcome.accrued, outcome.repeats = discounts, accrued, repeats
	return outcome, nil
}

func (in Input) calculateViews(plan *store.Plan, config *Config) error {
	enforced, err := in.calculate(in.snapshot(plan, config, Enforced))
	if err != nil {
		return err
	}
	plan.Enforced = *enforced
	if holdsBack(plan) {
		whatIf, err := in.calculate(in.snapshot(plan, config, WhatIf))
		if err != nil {
			return fmt.Errorf("what-if: %w", err)
		}
		plan.WhatIf = whatIf.Targets
	}
	return nil
}

// Snapshot returns what the calculator would be given for a view.
func (in Input) Snapshot(kind ViewKind) (globalqueue.Snapshot, error) {
	plan, config, err := in.draft()
	if err != nil {
		return globalqueue.Snapshot{}, err
	}
	in.joinDemand(plan)
	in.addDebts(plan, config)
	return in.snapshot(plan, config, kind.resolve(plan)), nil
}

func (in Input) snapshot(plan *store.Plan, config *Config, kind ViewKind) globalqueue.Snapshot {
	snapshot := snapshotOf(plan, config, kind)
	if in.previous != nil {
		snapshot.Previous = in.previous.View(kind).Plan
	}
	return snapshot
}

func (in Input) calculate(snapshot globalqueue.Snapshot) (plan *globalqueue.Plan, err error) {
	defer recoverAsFault("the calculator", &err)
	if plan, err = globalqueue.Calculate(snapshot, globalqueue.Federated); err != nil {
		return nil, err
	}
	if err := in.check(snapshot, plan); err != nil {
		return nil, ownFault{fmt.Errorf("the plan failed its check: %w", err)}
	}
	return plan, nil
}

// draft returns the next plan without its targets, and the configuration to calculate them with.
func (in Input) draft() (*store.Plan, *Config, error) {
	plan := &store.Plan{
		Header:       store.PlanHeader{Epoch: in.state.Epoch, Number: 1, At: in.now, ConfigRevision: in.state.ConfigRevision},
		PausedQueues: pausedQueues(in.state),
	}
	if in.previous != nil {
		plan.Header.Number = in.previous.Header.Number + 1
	}
	var trees []*globalqueue.LocalTree
	treesKnown := true
	for i, id := range in.ids {
		site := in.sites[i]
		planned := store.PlannedSubCluster{Condition: site.condition(in.now, in.registry.timings, in.state, id)}
		// A stale sub-cluster is planned exactly as last known. Even protecting its usage would move the shortfalls
		// that it covers elsewhere, and so cause kills.
		if Counts(planned.Liveness) {
			planned.SubCluster = site.Reading.SubCluster
			treesKnown = treesKnown && !site.Reading.inherited
			if site.Reading.tree != nil {
				trees = append(trees, site.Reading.tree)
			}
		}
		planned.ID, planned.Draining = id, !in.state.SubClusters[id].DrainDeadline.IsZero()
		plan.SubClusters = append(plan.SubClusters, planned)
	}
	config, err := in.config(trees, treesKnown)
	if err != nil {
		return nil, nil, err
	}
	plan.Tree, plan.Header.Calculator = config.Summed, config.Settings.Calculator
	return plan, config, nil
}

func (in Input) config(trees []*globalqueue.LocalTree, treesKnown bool) (*Config, error) {
	settings := globalqueue.DefaultSettings()
	if in.Config != nil {
		if settings = in.Config.Settings; !in.Config.SettingsOnly {
			return in.Config, nil
		}
	}
	// Without a silent RM's tree the sum would have other guarantees, and a change of leader would cause kills.
	if !treesKnown && in.previous != nil && in.previous.Config != nil && in.previous.Config.Summed != nil {
		return in.previous.Config.withSettings(settings)
	}
	return in.registry.trees.add(trees, settings)
}

// Trees returns the RMs' own trees, or nil unless that of every sub-cluster in the plan is known.
func (in Input) Trees() (trees []*globalqueue.LocalTree) {
	for _, site := range in.sites {
		if !Counts(site.liveness(in.now, in.registry.timings)) {
			continue
		}
		if site.Reading.tree == nil {
			return nil
		}
		trees = append(trees, site.Reading.tree)
	}
	return trees
}

// Counts reports whether a sub-cluster's capacity and usage are part of the plan.
func Counts(liveness store.Liveness) bool {
	return liveness == store.Running || liveness == store.Stale
}

func pausedQueues(state *store.State) (paths []globalqueue.QueuePath) {
	for _, pause := range state.Pauses {
		if pause.Scope.Queue != "" {
			paths = append(paths, pause.Scope.Queue)
		}
	}
	slices.Sort(paths)
	return paths
}

// holdsBack reports whether the enforced view protects any usage that the what-if view does not.
func holdsBack(plan *store.Plan) bool {
	return len(plan.PausedQueues) > 0 || slices.ContainsFunc(plan.SubClusters, func(s store.PlannedSubCluster) bool {
		return len(s.Cells) > 0 && s.Mode != store.Enforcing
	})
}

func snapshotOf(plan *store.Plan, config *Config, kind ViewKind) globalqueue.Snapshot {
	snapshot := globalqueue.Snapshot{Config: config.Config, Debts: plan.Debts.Rows}
	paused := queueSet(plan.PausedQueues)
	for _, planned := range plan.SubClusters {
		if !Counts(planned.Liveness) {
			continue
		}
		if held := planned.Mode != store.Enforcing; kind == Enforced && (held || len(paused) > 0) {
			planned.Cells = slices.Clone(planned.Cells)
			for i := range planned.Cells {
				if cell := &planned.Cells[i]; held || inherited(paused, cell.Queue) {
					cell.Protected = cell.Used
				}
			}
		}
		snapshot.SubClusters = append(snapshot.SubClusters, planned.SubCluster)
	}
	return snapshot
}
