package round

import (
	"bytes"
	"cmp"
	"iter"
	"maps"
	"slices"
	"time"

	"fedq/globalqueue"
	"fedq/store"
)

// settleAfter is how long a plan may be off by less than a container.
const settleAfter = 10 * time.Second

// mostRepeats bounds the plans for one input. Each starts from the last, and with mixed proportions two can lead to each
// other. No notice would then stand long enough to be sent.
const mostRepeats = 8

// Supersedes reports whether the outcome is worth committing after previous, which may be nil. If it is, it
// completes the plan's header.
func (o *Outcome) Supersedes(previous *Outcome) bool {
	if previous == nil {
		previous = NewOutcome(&store.Plan{}, nil)
	}
	changed, far := movement(previous.enforced, o.enforced)
	if len(previous.WhatIf)+len(o.WhatIf) > 0 {
		whatIfChanged, whatIfFar := movement(previous.whatIf, o.whatIf)
		changed, far = max(changed, whatIfChanged), far || whatIfFar
	}
	settled := changed > 0 && o.Header.At.Sub(previous.Header.At).Abs() >= settleAfter
	if !far && !settled && sameFrame(previous.Plan, o.Plan) && slices.Equal(previous.Enforced.Queues, o.Enforced.Queues) &&
		sameRouting(previous.Routing, o.Routing) && previous.enforced.equal(o.enforced.feedback) {
		return false
	}
	o.Header.ChangedTargets = changed
	o.sumUp()
	return true
}

// repeatsFor returns how many plans in a row, up to this one, had the input of the next. The outcome may be nil.
func (o *Outcome) repeatsFor(next *store.Plan, config *Config) int {
	sameCells := func(a, b store.PlannedSubCluster) bool { return slices.Equal(a.Cells, b.Cells) }
	if o == nil || o.Config != config || !sameFrame(o.Plan, next) || !slices.EqualFunc(o.SubClusters, next.SubClusters, sameCells) {
		return 0
	}
	return o.repeats + 1
}

// sameFrame compares all that two plans were calculated from, but for their cells.
func sameFrame(a, b *store.Plan) bool {
	return a.Header.Epoch == b.Header.Epoch && a.Header.ConfigRevision == b.Header.ConfigRevision &&
		bytes.Equal(a.Tree, b.Tree) && slices.Equal(a.PausedQueues, b.PausedQueues) && a.Debts.At.Equal(b.Debts.At) &&
		slices.EqualFunc(a.SubClusters, b.SubClusters, func(a, b store.PlannedSubCluster) bool {
			a.ReadAt, b.ReadAt = time.Time{}, time.Time{}
			return a.ID == b.ID && a.Condition == b.Condition && a.Draining == b.Draining &&
				a.Capacity == b.Capacity && maps.Equal(a.Partitions, b.Partitions)
		})
}

// Pairs yields the indexes of the items that two sorted lists have in common, and -1 for the side that lacks one.
func Pairs[Item any](before, after []Item, compare func(a, b *Item) int) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for i, j, more := 0, 0, true; more && (i < len(before) || j < len(after)); {
			var order int
			switch {
			case i == len(before):
				order = 1
			case j == len(after):
				order = -1
			default:
				order = compare(&before[i], &after[j])
			}
			switch {
			case order < 0:
				more, i = yield(i, -1), i+1
			case order > 0:
				more, j = yield(-1, j), j+1
			default:
				more, i, j = yield(i, j), i+1, j+1
			}
		}
	}
}

// CompareTargets is the order of a plan's targets.
func CompareTargets(a, b *globalqueue.Target) int {
	return cmp.Or(cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.SubCluster, b.SubCluster), cmp.Compare(a.Queue, b.Queue))
}

// movement counts the targets that differ, and reports whether any differs in a way that cannot wait.
func movement(before, after *View) (changed int, far bool) {
	for i, j := range Pairs(before.Targets, after.Targets, CompareTargets) {
		switch {
		case i < 0 || j < 0:
			changed, far = changed+1, true
		case before.Targets[i] != after.Targets[j] || *before.Cells[i] != *after.Cells[j]:
			changed++
			far = far || movedFar(&before.Targets[i], &after.Targets[j], before.Cells[i], after.Cells[j])
		}
	}
	return changed, far
}

// movedFar lets a move of less than a container wait, unless it bears on a preemption: there the last megabyte of
// a level decides whether a container lives.
func movedFar(old, target *globalqueue.Target, oldCell, cell *globalqueue.Cell) bool {
	if old.Reason != target.Reason || old.GuaranteeClaim != target.GuaranteeClaim || old.SurplusClaim != target.SurplusClaim ||
		keep(old, oldCell) != keep(target, cell) {
		return true
	}
	container := cmp.Or(cell.Next, cell.Largest)
	if !cell.Largest.IsZero() {
		container = container.Min(cell.Largest)
	}
	far := func(a, b globalqueue.Resources) bool {
		if a.IsZero() != b.IsZero() {
			return true
		}
		for name, distance := range a.Sub(b).Add(b.Sub(a)).All() {
			if distance >= container.Get(name) {
				return true
			}
		}
		return false
	}
	return far(old.Ideal, target.Ideal) || far(oldCell.Used, cell.Used) || far(oldCell.Pending, cell.Pending)
}

// keep is the level above which a cell may be preempted. It is zero where nothing is due.
func keep(target *globalqueue.Target, cell *globalqueue.Cell) globalqueue.Resources {
	if target.Reason == "" {
		return globalqueue.Resources{}
	}
	return cell.Used.Sub(target.Preempt)
}

func (o *Outcome) sumUp() {
	header := &o.Header
	header.Targets = len(o.enforced.Targets)
	add := func(sum *store.Amounts, amounts globalqueue.Resources) { sum.Resources = sum.Add(amounts) }
	for _, planned := range o.SubClusters {
		if Counts(planned.Liveness) {
			header.SubClusters++
		}
		add(&header.Capacity, planned.Capacity)
		for _, capacity := range planned.Partitions {
			add(&header.Capacity, capacity)
		}
	}
	for i, cell := range o.enforced.Cells {
		add(&header.Used, cell.Used)
		add(&header.Pending, cell.Pending)
		add(&header.Preempt, o.enforced.Targets[i].Preempt)
	}
	for i := range o.whatIf.Targets {
		add(&header.WhatIfPreempt, o.whatIf.Targets[i].Preempt)
	}
}
