package history

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// Verdict is one judge's finding.
type Verdict struct {
	Rule string
	// Checked counts what the judge looked at. One that had nothing to look at fails.
	Checked int
	Err     error
}

// The rules.
const (
	Linearizable   = "admin reads and writes are linearizable"
	NothingLost    = "no acknowledged change is lost"
	PlansRise      = "the current plan never goes back"
	OnlyCommitted  = "agents are sent committed plans only"
	NeverOlder     = "no agent acts on an older plan"
	WithinLease    = "no agent acts after its lease"
	FencedGetNone  = "a replaced agent gets no new lease"
	NoKillByFault  = "no fault causes a notice or a kill"
	KillsRecorded  = "every kill has a committed record"
	CurrentAtLast  = "after the faults, every agent has the current plan"
	shownPerJudge  = 3
	checkerTimeout = 2 * time.Minute
)

// findings gathers one judge's work.
type findings struct {
	checked    int
	violations []error
}

func (f *findings) check(holds bool, format string, args ...any) {
	f.checked++
	if !holds {
		f.violations = append(f.violations, fmt.Errorf(format, args...))
	}
}

// Judge gives a verdict on each rule.
func (h *History) Judge() []Verdict {
	var verdicts []Verdict
	for _, judge := range []struct {
		rule string
		run  func(*findings)
	}{
		{Linearizable, h.judgeLinearizable}, {NothingLost, h.judgeNothingLost}, {PlansRise, h.judgePlansRise},
		{OnlyCommitted, h.judgeOnlyCommitted}, {NeverOlder, h.judgeNeverOlder}, {WithinLease, h.judgeWithinLease},
		{FencedGetNone, h.judgeFenced}, {NoKillByFault, h.judgeNoKillByFault}, {KillsRecorded, h.judgeKillsRecorded},
		{CurrentAtLast, h.judgeCalms},
	} {
		var found findings
		judge.run(&found)
		verdict := Verdict{Rule: judge.rule, Checked: found.checked}
		if count := len(found.violations); count > 0 {
			verdict.Err = fmt.Errorf("%d violations: %w", count, errors.Join(found.violations[:min(count, shownPerJudge)]...))
		} else if found.checked == 0 {
			verdict.Err = ErrNothingToJudge
		}
		verdicts = append(verdicts, verdict)
	}
	return verdicts
}

// ErrNothingToJudge means that a run never came near a rule, so it shows nothing.
var ErrNothingToJudge = errors.New("the run recorded nothing that this rule applies to")

func (h *History) judgeNoKillByFault(f *findings) {
	for _, order := range h.Orders {
		wronged := slices.DeleteFunc(slices.Concat(order.Notices, order.Kills), func(victim Victim) bool { return !victim.Balanced })
		f.check(len(wronged) == 0, "at %v, %s preempted %v, though every queue had its share", order.At, order.Agent, wronged)
	}
}

func (h *History) judgeKillsRecorded(f *findings) {
	type container struct{ subCluster, id string }
	recorded, judged := map[container]bool{}, map[container]bool{}
	for _, era := range h.Eras {
		for subCluster, ids := range era.Recorded {
			for _, id := range ids {
				recorded[container{subCluster, id}] = true
			}
		}
	}
	for _, order := range h.Orders {
		for _, victim := range order.Kills {
			if killed := (container{order.SubCluster, victim.Container}); !judged[killed] {
				judged[killed] = true
				f.check(recorded[killed], "at %v, %s killed %s, of which there is no record", order.At, order.Agent, killed.id)
			}
		}
	}
}

func (h *History) judgeCalms(f *findings) {
	for _, calm := range h.Calms {
		for subCluster, held := range calm.Held {
			f.check(held == calm.Current && held.Number > 0, "at %v, %s had %v, not %v", calm.At, subCluster, held, calm.Current)
		}
	}
}
