// Package view sets one fresh state of a ResourceManager against the targets: who is short here, and who holds more
// than it may keep.
package view

import (
	"cmp"
	"slices"
	"time"

	"fedq/federation/api"
	"fedq/globalqueue"
	"fedq/subcluster/internal/model"
)

// Uptake is how long free room takes to find its holder: a node's heartbeat, and often a wait for a preferred host.
const Uptake = 5 * time.Second

// View is what one step of an agent starts from.
type View struct {
	Now      time.Time
	State    model.State
	Targets  *model.Targets // nil without any
	Settings globalqueue.Settings
	Leaves   []Leaf  // one for each of the state's cells
	Claims   []Claim // most urgent first
	// Doubted has the tasks here of each application whose proxy may leave requests that it no longer wants.
	Doubted map[model.ApplicationID]int
	// Ended has the applications that have ended at home, and whose requests here count for nothing.
	Ended map[model.ApplicationID]bool
	byKey map[model.QueueInPartition]*Leaf
}

// Leaf is a cell with its target, which is zero if it has none.
type Leaf struct {
	*model.Cell
	Target *model.Target
	// Running leaves out reservations, which may be waiting for the very room that preemption would free.
	Running globalqueue.Resources
	// Short is what it lacks of its claim to its guarantee.
	Short globalqueue.Resources
	// Claims is set if it has a claim of either kind, and Due if it holds more than the plan lets it keep.
	Claims, Due bool
	// Movable is set if it has a request that routing could send elsewhere.
	Movable bool
	// Granted and Ended are the least that it has been given, and that has ended, since the last step.
	Granted, Ended globalqueue.Resources
	// Demand is what it runs and asks for.
	Demand globalqueue.Resources
}

// Claim is a waiting cell's right to have others preempted, until its running work reaches Level.
type Claim struct {
	*Leaf
	Level  globalqueue.Resources
	Reason api.Reason
	// Fallback marks a claim to a guarantee that the plan has no part in.
	Fallback bool
}

// rank puts the plan's claims ahead of others with the same reason.
func (c Claim) rank() int {
	if c.Fallback {
		return 2*int(c.Reason) + 1
	}
	return 2 * int(c.Reason)
}

// New returns the view of a state. targets and last, the view of the step before, may be nil.
func New(now time.Time, state model.State, targets *model.Targets, last *View) *View {
	v := &View{
		Now: now, State: state, Targets: targets, Settings: globalqueue.DefaultSettings(),
		Leaves: make([]Leaf, len(state.Cells)), byKey: make(map[model.QueueInPartition]*Leaf, len(state.Cells)),
	}
	none, idle := &model.Target{}, &Leaf{}
	for i := range state.Cells {
		cell := &state.Cells[i]
		leaf, running := &v.Leaves[i], cell.Used.Sub(cell.Reserved)
		*leaf = Leaf{Cell: cell, Target: none, Running: running, Demand: running.Add(cell.Pending).Add(cell.Blocked)}
		if v.byKey[cell.Key()] = leaf; last != nil {
			// Room that a queue takes again at once shows only in its demand.
			before := cmp.Or(last.Leaf(cell.Key()), idle)
			leaf.Ended = before.Running.Sub(running).Max(before.Demand.Sub(leaf.Demand))
			leaf.Granted = running.Sub(before.Running)
		}
	}
	if targets == nil {
		return v
	}
	v.readMembership()
	v.Settings = targets.Settings
	for i := range targets.Cells {
		if leaf := v.byKey[targets.Cells[i].QueueInPartition]; leaf != nil {
			v.classify(leaf, &targets.Cells[i])
		}
	}
	// Large containers choose nodes first, since small ones fit in what they leave.
	slices.SortFunc(v.Claims, func(a, b Claim) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(v.Bulk(b.Next, b.Partition), v.Bulk(a.Next, a.Partition)), a.Key().Compare(b.Key()))
	})
	return v
}

func (v *View) readMembership() {
	v.Doubted, v.Ended = map[model.ApplicationID]int{}, map[model.ApplicationID]bool{}
	for _, application := range v.Targets.Routing.GetEndedApplications() {
		v.Ended[model.ApplicationID(application)] = true
	}
	for _, application := range v.Targets.Routing.GetDoubtedApplications() {
		v.Doubted[model.ApplicationID(application)] = 0
	}
	for _, part := range v.State.Membership.GetApplications() {
		if id := model.ApplicationID(part.GetApplication()); v.Doubts(id) {
			v.Doubted[id] = int(part.GetTasks())
		}
		for _, ask := range part.GetAsks() {
			if leaf := v.Leaf(model.KeyOf(part.GetQueue(), ask.GetPartition())); leaf != nil && !ask.GetPinned() {
				leaf.Movable = true
			}
		}
	}
}

func (v *View) classify(leaf *Leaf, target *model.Target) {
	leaf.Target = target
	leaf.Due = target.Reason != api.Reason_REASON_UNSPECIFIED && v.Exceeds(leaf.Used, target.Keep) && v.Exceeds(leaf.Used, leaf.Protected)
	if leaf.Pending.IsZero() {
		return
	}
	leaf.Short = v.Counted(target.GuaranteeClaim.Max(target.FallbackClaim).Sub(leaf.Running))
	for _, claim := range [...]Claim{
		{leaf, target.GuaranteeClaim, api.Reason_REASON_GUARANTEE, false},
		{leaf, target.FallbackClaim, api.Reason_REASON_GUARANTEE, true},
		{leaf, target.SurplusClaim, api.Reason_REASON_SURPLUS, false},
	} {
		if v.Exceeds(claim.Level, leaf.Running) {
			v.Claims, leaf.Claims = append(v.Claims, claim), true
		}
	}
}

// Leaf returns nil for a cell that holds and wants nothing.
func (v *View) Leaf(key model.QueueInPartition) *Leaf { return v.byKey[key] }

// Counted returns the resources that the calculator looks at.
func (v *View) Counted(r globalqueue.Resources) globalqueue.Resources {
	return v.Settings.Calculator.Counted(r)
}

// Exceeds reports whether a is above b in any resource that counts.
func (v *View) Exceeds(a, b globalqueue.Resources) bool { return !v.Counted(a).Fits(b) }

// Bulk is the largest part of a partition that an amount takes, in any resource that counts.
func (v *View) Bulk(amount globalqueue.Resources, partition globalqueue.Partition) (bulk float64) {
	capacity := v.State.Capacity[partition]
	for name, part := range v.Counted(amount).All() {
		bulk = max(bulk, float64(part)/float64(max(capacity.Get(name), 1)))
	}
	return bulk
}

// Reaches reports whether a claim may take what the plan lists of a leaf. Unless surplus is balanced, a claim to it
// reaches only what is over a maximum.
func (v *View) Reaches(reason api.Reason, victim *Leaf) bool {
	return victim.Due && (reason == api.Reason_REASON_GUARANTEE || v.Settings.BalanceSurplus || victim.Target.Reason == api.Reason_REASON_MAXIMUM)
}

// Preemptable reports whether a leaf may lose more than the plan lists, where its floor allows that.
func (v *View) Preemptable(leaf *Leaf) bool {
	return v.Unprotected(leaf) && (leaf.Pending.IsZero() || !v.Exceeds(leaf.Target.GuaranteeClaim, leaf.Running))
}

// Unprotected is Preemptable for a leaf whose own claim is of no account.
func (v *View) Unprotected(leaf *Leaf) bool {
	return leaf.Target.Preemptable && v.Exceeds(leaf.Used, leaf.Protected)
}

// timeToCommit is what a drain allows for each container's record, which is committed before its grace period starts.
const timeToCommit = 250 * time.Microsecond

// DrainDue reports whether notices must go out now for a drain of so many containers to end on time.
func (v *View) DrainDue(containers int) bool {
	return !v.Targets.DrainEnd.IsZero() && v.Targets.DrainEnd.Sub(v.Now) <= v.Settings.MaxWaitBeforeKill+time.Duration(containers)*timeToCommit
}

// Grace returns the time between a notice to a queue's container and its kill. A drain goes by the admin's deadline.
func (v *View) Grace(reason api.Reason, victim globalqueue.QueuePath) time.Duration {
	var own model.LeafSettings
	differs := false
	if v.Targets != nil {
		own, differs = v.Targets.Leaves[victim]
	}
	switch {
	case reason == api.Reason_REASON_SURPLUS:
		return max(v.Settings.SurplusWaitBeforeKill, own.MaxWaitBeforeKill)
	case reason == api.Reason_REASON_DRAIN && v.Targets != nil:
		return max(v.Settings.MaxWaitBeforeKill, v.Targets.DrainEnd.Sub(v.Now))
	case !differs:
		return v.Settings.MaxWaitBeforeKill
	}
	return own.MaxWaitBeforeKill
}

// Doubts reports whether an application's requests may be ones that a proxy has left behind. Those are preempted for
// a little at a time.
func (v *View) Doubts(application model.ApplicationID) bool {
	_, doubted := v.Doubted[application]
	return doubted
}

// AboveFloor reports whether a leaf may have containers to spare beyond the plan's.
func (v *View) AboveFloor(leaf *Leaf) bool {
	floor, sent := v.Targets.Floors[leaf.Key()]
	return sent && v.Unprotected(leaf) && v.Exceeds(leaf.Running, floor.Safe())
}
