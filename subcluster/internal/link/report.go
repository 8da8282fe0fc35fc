package link

import (
	"cmp"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"fedq/federation/api"
	"fedq/globalqueue"
)

// maxOutstandingReports bounds the memory spent on a leader that reads reports and never answers.
const maxOutstandingReports = 1024

// reporter keeps what the next report says, and when earlier ones were sent.
type reporter struct {
	state     *api.State // without the tree
	tree      []globalqueue.LocalQueue
	readAt    time.Time
	interval  time.Duration
	fault     string
	stateSent bool
	treeSent  bool

	sequence uint64
	sentAt   []time.Time // of the newest reports, ending with sequence
	// failingOver holds from a failover until the first report of a fresh state, which is firstFresh.
	failingOver bool
	firstFresh  uint64
}

func (r *reporter) next(now time.Time) *api.Report {
	r.sequence++
	r.sentAt = append(r.sentAt[max(len(r.sentAt)-maxOutstandingReports, 0):], now)
	report := &api.Report{Sequence: r.sequence, Fault: r.fault}
	if r.state == nil {
		report.Fault = cmp.Or(r.fault, "the ResourceManager has not been read yet")
		return report
	}
	report.StateAge, report.ReadInterval = durationpb.New(now.Sub(r.readAt)), durationpb.New(r.interval)
	if r.failingOver && r.fault == "" {
		r.failingOver, r.firstFresh = false, r.sequence
	}
	if !r.stateSent {
		report.State = &api.State{
			Partitions: r.state.GetPartitions(), Cells: r.state.GetCells(), Findings: r.state.GetFindings(),
			Membership: r.state.GetMembership(), Verdicts: r.state.GetVerdicts(), Drain: r.state.GetDrain(), Waiting: r.state.GetWaiting(),
			UnderNotice: r.state.GetUnderNotice(),
		}
		if !r.treeSent {
			report.State.Tree = wireTree(r.tree)
		}
		r.stateSent, r.treeSent = true, true
	}
	return report
}

// answered returns when a report was sent, and forgets earlier ones, so that their late answers are refused.
func (r *reporter) answered(sequence uint64) (time.Time, bool) {
	if sequence > r.sequence || r.sequence-sequence >= uint64(len(r.sentAt)) {
		return time.Time{}, false
	}
	r.sentAt = r.sentAt[len(r.sentAt)-1-int(r.sequence-sequence):]
	return r.sentAt[0], true
}

func (r *reporter) predatesFailover(sequence uint64) bool {
	return r.failingOver || sequence < r.firstFresh
}

func (r *reporter) resendAll() { r.stateSent, r.treeSent = false, false }

func (r *reporter) failed(err error, failover bool) {
	r.fault = err.Error()
	if failover {
		// Another RM may have been active since, so the last state here is not the last known one.
		r.state, r.failingOver = nil, true
	}
}

func (r *reporter) read(now time.Time, state *api.State, tree []globalqueue.LocalQueue, interval time.Duration) {
	r.state, r.readAt, r.interval, r.fault, r.stateSent = state, now, interval, "", false
	if !slices.EqualFunc(r.tree, tree, sameQueue) {
		r.tree, r.treeSent = slices.Clone(tree), false
	}
}

func sameQueue(a, b globalqueue.LocalQueue) bool {
	return a.Path == b.Path && a.Leaf == b.Leaf && a.Priority == b.Priority && a.AutoCreates == b.AutoCreates &&
		a.PreemptionDisabled == b.PreemptionDisabled && a.Dynamic == b.Dynamic && slices.Equal(a.Limits, b.Limits)
}
