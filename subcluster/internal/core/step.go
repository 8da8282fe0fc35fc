// Package core is one step of an agent: a function from its memory, the ResourceManager's state and the targets to
// orders, records and a verdict for each claim. It reads no clock, calls no driver and takes no lock.
package core

import (
	"math"
	"slices"
	"time"

	"fedq/federation/api"
	"fedq/globalqueue"
	"fedq/subcluster/internal/contract"
	"fedq/subcluster/internal/model"
	"fedq/subcluster/internal/victims"
	"fedq/subcluster/internal/view"
	"fedq/subcluster/internal/wait"
)

// Memory is all that one step leaves for the next. Only the ledger must outlast the agent.
type Memory struct {
	Ledger   *contract.Ledger
	turnover wait.Turnover
	observer contract.Observer
	nextLook time.Time // of the observer
	last     *view.View
}

// Hear takes in the leader's word since the last step. An agent that has resigned leaves its open notices to
// whichever registers next. welcome may be nil, and newer has the records that were revised since it was written.
func (m *Memory) Hear(now time.Time, resigned bool, welcome *api.Welcome, newer map[string]bool, confirmed []*api.Preemption) {
	if resigned {
		m.Ledger.HandOver(now)
		*m = Memory{Ledger: m.Ledger}
	}
	if welcome != nil {
		m.Ledger.Restore(welcome, newer)
	}
	for _, revision := range confirmed {
		m.Ledger.Confirm(revision)
	}
}

// Step is a step that has seen the state, and may need an inventory to finish.
type Step struct {
	*Memory
	*view.View
	// Scope is what must be listed. It is empty in the usual step, which therefore costs the RM no listing.
	Scope model.Scope

	mode     api.Mode
	claims   []view.Claim // those that do not wait
	verdicts []*api.Verdict
	// hasRoom has the gainers for which a node has room now, or is about to.
	hasRoom map[*view.Leaf]bool
	// blocked has the partitions in which the RM leaves a gainer's room free.
	blocked map[globalqueue.Partition]bool
	awaited contract.Awaited
}

// Result is what a step has decided. Its records are in the ledger.
type Result struct {
	Orders model.Orders
	// Cells are the state's, as the planners should see them.
	Cells    []model.Cell
	Verdicts []*api.Verdict
	Drain    *api.DrainProgress
}

// Begin starts a step. targets may be nil, and stopped is the agent's own stop switch.
func (m *Memory) Begin(now time.Time, state model.State, targets *model.Targets, stopped bool) *Step {
	s := &Step{Memory: m, View: view.New(now, state, targets, m.last), hasRoom: map[*view.Leaf]bool{}}
	losers, gainers := m.Ledger.Parties()
	m.last = s.View
	m.turnover.Measure(s.View, losers, gainers)
	// Without a lease the agent may do nothing.
	if targets != nil && now.Before(targets.LeaseEnd) {
		if s.mode = targets.Mode; stopped || slices.ContainsFunc(state.Findings, func(f model.Finding) bool { return f.Severity == model.Blocker }) {
			s.mode = api.Mode_MODE_OBSERVE
		}
	}
	switch {
	case targets == nil: // A restarted agent keeps its notices until the first targets say what to do with them.
		return s
	case s.mode == api.Mode_MODE_ENFORCE:
		s.sortClaims(gainers)
		s.Scope.Gainers = m.Ledger.BackedOff()
	case s.mode == api.Mode_MODE_OBSERVE && !now.Before(m.nextLook):
		s.claims = s.Claims
	}
	s.setScope(losers, gainers)
	return s
}

// sortClaims sets aside the claims that wait. One that is being preempted for sees that through.
func (s *Step) sortClaims(gainers map[model.QueueInPartition]bool) {
	anyDue := map[globalqueue.Partition]bool{}
	for i := range s.Leaves {
		if s.Leaves[i].Due {
			anyDue[s.Leaves[i].Partition] = true
		}
	}
	for _, claim := range s.Claims {
		cause, until := s.turnover.Wait(s.View, claim)
		if cause == api.Cause_CAUSE_UNSPECIFIED && !anyDue[claim.Partition] && !claim.Fallback && !s.turnover.Stalled(s.View, claim) {
			cause = api.Cause_CAUSE_FREE_ROOM
		}
		if cause == api.Cause_CAUSE_UNSPECIFIED || gainers[claim.Key()] {
			s.claims = append(s.claims, claim)
		} else {
			s.verdicts = append(s.verdicts, wait.Verdict(s.View, claim, cause, until))
		}
	}
}

func (s *Step) setScope(losers, gainers map[model.QueueInPartition]bool) {
	contested := map[globalqueue.Partition]bool{}
	for _, claim := range s.claims {
		contested[claim.Partition], gainers[claim.Key()] = true, true
	}
	draining := s.mode == api.Mode_MODE_ENFORCE && !s.Targets.DrainEnd.IsZero()
	for i := range s.Leaves {
		if leaf := &s.Leaves[i]; draining || contested[leaf.Partition] && (leaf.Due || !leaf.Reserved.IsZero() || s.AboveFloor(leaf)) {
			losers[leaf.Key()] = true
		}
	}
	for key := range losers {
		s.Scope.Victims = append(s.Scope.Victims, key.Queue)
	}
	for key := range gainers {
		s.Scope.Gainers = append(s.Scope.Gainers, key.Queue)
	}
	slices.Sort(s.Scope.Victims)
	slices.Sort(s.Scope.Gainers)
	s.Scope = model.Scope{Victims: slices.Compact(s.Scope.Victims), Gainers: slices.Compact(s.Scope.Gainers)}
}

// Enforces reports whether the step may preempt, and so cannot do without its inventory.
func (s *Step) Enforces() bool { return s.mode == api.Mode_MODE_ENFORCE }

// Abandon ends a step whose inventory could not be had. One that enforces has no orders, since any without the open
// notices would make the driver forget them.
func (s *Step) Abandon() Result {
	if s.Enforces() {
		return Result{Cells: s.cells(nil)}
	}
	s.nextLook = s.Now.Add(max(s.Settings.MaxWaitBeforeKill, time.Second))
	return s.Finish(nil)
}

// Finish decides. inventory is nil if the scope was empty, or the driver cannot list containers.
func (s *Step) Finish(inventory *model.Inventory) Result {
	if inventory != nil {
		s.Ledger.Settle(s.View, *inventory)
	}
	switch {
	case s.Enforces() && inventory != nil:
		return s.enforce(*inventory)
	case s.Enforces():
		return Result{Orders: s.orders(), Cells: s.cells(nil), Verdicts: s.verdicts, Drain: s.drainProgress(nil)}
	case s.Targets != nil:
		s.Ledger.Withdraw(s.Now)
	}
	if s.mode == api.Mode_MODE_OBSERVE && !s.Now.Before(s.nextLook) {
		s.observe(inventory)
	}
	return Result{Orders: s.orders(), Cells: s.cells(nil)}
}

func (s *Step) enforce(inventory model.Inventory) Result {
	s.observer = contract.Observer{}
	budget, queueBudgets := s.Ledger.Budget(s.View)
	s.blocked = s.turnover.Blocked(s.View)
	choice := victims.Select(s.View, inventory, victims.Terms{
		Claims: s.claims, Noticed: s.Ledger.Noticed, Cleared: s.Ledger.Cleared, Most: s.most, Turns: s.Ledger.Turns(s.View), Blocked: s.blocked,
		Stalled: func(claim view.Claim) bool { return s.turnover.Stalled(s.View, claim) },
		MayMove: func(id model.ContainerID) bool { return s.Ledger.MayMove(s.View, id) },
		Budget:  budget, QueueBudgets: queueBudgets, Round: s.Settings.TotalPreemptionPerRound,
	})
	s.Ledger.FollowRoom(s.View, inventory, choice.Results)
	clearings := slices.DeleteFunc(choice.Clearings, func(c victims.Clearing) bool { return s.Now.Before(s.Ledger.RetryAt(c.Request)) })
	notices, kills, deadlines := s.Ledger.Advance(s.View, clearings, inventory.Applications)
	s.awaited = s.Ledger.Awaited(s.View)

	for _, result := range choice.Results {
		s.hasRoom[result.Leaf] = s.hasRoom[result.Leaf] || result.Free
		if len(result.Idle) > 0 {
			s.turnover.NoteRoom(s.View, result.Claim)
		}
	}
	result := Result{Orders: s.orders(), Cells: s.cells(inventory.Requests), Drain: s.drainProgress(inventory.Containers)}
	result.Orders.Notices, result.Orders.Kills, result.Orders.Ask = notices, kills, choice.Ask
	result.Orders.Deferred = slices.Concat(choice.Deferred, s.awaited.Spoilers(s.View, inventory.Requests))
	retries := map[model.QueueInPartition]time.Time{}
	for i := range inventory.Requests {
		if at := s.Ledger.RetryAt(&inventory.Requests[i]); s.Now.Before(at) {
			retries[inventory.Requests[i].Key()] = at
		}
	}
	result.Verdicts = slices.Concat(s.verdicts, wait.Verdicts(s.View, choice.Results, clearings, deadlines, s.Ledger.Refill(), retries))
	for i := 0; i < len(s.Leaves) && len(retries) > 0; i++ {
		// The planners grant no claim for a request that is backed off, but its queue still waits.
		if leaf := &s.Leaves[i]; !leaf.Claims && !retries[leaf.Key()].IsZero() {
			claim := view.Claim{Leaf: leaf, Level: leaf.Demand, Reason: api.Reason_REASON_GUARANTEE}
			result.Verdicts = append(result.Verdicts, wait.Verdict(s.View, claim, api.Cause_CAUSE_BACK_OFF, retries[leaf.Key()]))
		}
	}
	return result
}

// most returns how many of a request's containers may be preempted for. One that is in doubt must first show, with
// a few, that it takes them.
func (s *Step) most(request *model.Request) int {
	tasks, doubted := s.Doubted[request.Application]
	switch retryAt := s.Ledger.RetryAt(request); {
	case s.Now.Before(retryAt), s.Ended[request.Application]:
		return 0
	case !retryAt.IsZero():
		return min(request.Count, 1)
	case doubted:
		return min(request.Count, max(tasks, 1))
	}
	return request.Count
}

// observe looks once in each grace period, which spares the RM a listing at every step.
func (s *Step) observe(inventory *model.Inventory) {
	if len(s.claims) > 0 {
		s.nextLook = s.Now.Add(s.Settings.MaxWaitBeforeKill)
	}
	if inventory == nil {
		s.observer.Containers(s.View, nil, nil, s.Ledger)
		s.observer.Amounts(s.View, s.Ledger)
		return
	}
	// The look stands for all the rounds of a grace period, so the bound on one round does not apply.
	choice := victims.Select(s.View, *inventory, victims.Terms{
		Claims: s.claims, Cleared: s.Ledger.Cleared, Most: s.most, Budget: math.MaxInt, Round: 1,
		Noticed: s.observer.Noticed(inventory.Containers),
	})
	s.observer.Containers(s.View, choice.Clearings, inventory.Applications, s.Ledger)
}
