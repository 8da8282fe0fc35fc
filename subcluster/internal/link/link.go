// Package link is an agent's side of its talk with the leader: reports, targets and the lease, the records that await
// their commit, and the stream that carries them.
package link

import (
	"fmt"
	"sync"
	"time"

	"fedq/federation/api"
	"fedq/subcluster/internal/model"
)

// Link stands between the steps and the stream. A step takes the news before it decides and publishes afterwards, so
// reports and targets flow while it works. A Link reads no clock.
type Link struct {
	names names // only for the goroutine that steps

	mu       sync.Mutex
	reporter reporter
	outbox   outbox
	newest   model.PlanID // fences older targets, and outlives them
	news     News
}

// News is what a step must know of the leader.
type News struct {
	// Targets is nil until the first are accepted, and after a failover.
	Targets *model.Targets
	Stopped bool
	// The rest has come since the last step. Resigned came before Welcome.
	Resigned  bool
	Welcome   *api.Welcome
	Confirmed []*api.Preemption
	// Newer has the ids of the records that may have been revised since Welcome was written.
	Newer map[string]bool
}

// News returns what has come since the last call.
func (l *Link) News() News {
	l.mu.Lock()
	defer l.mu.Unlock()
	news := l.news
	if l.news = (News{Targets: news.Targets, Stopped: news.Stopped}); news.Welcome != nil {
		news.Newer = map[string]bool{}
		for _, entry := range l.outbox.entries {
			news.Newer[entry.revision.GetId()] = true
		}
		for _, revision := range news.Confirmed {
			news.Newer[revision.GetId()] = true
		}
	}
	return news
}

// Welcome begins a stream.
func (l *Link) Welcome(welcome *api.Welcome) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.reporter.resendAll()
	l.news.Welcome = welcome
}

// Accept adopts targets and renews the lease. It refuses targets that are older than those it has seen.
func (l *Link) Accept(now time.Time, message *api.Targets) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	plan := model.PlanID{Epoch: message.GetEpoch(), Number: message.GetPlan()}
	if plan.Before(l.newest) {
		return fmt.Errorf("refused %v: already at %v", plan, l.newest)
	}
	sentAt, ok := l.reporter.answered(message.GetAnswers())
	if !ok {
		return fmt.Errorf("refused %v: it answers report %d, which is not outstanding", plan, message.GetAnswers())
	}
	l.newest, l.news.Confirmed = plan, append(l.news.Confirmed, l.outbox.confirm(message.GetRecordedThrough())...)
	if message.GetRefusal() != "" {
		l.reporter.resendAll()
	}
	// Targets that answer a report from before a failover describe an RM that no longer exists.
	if !l.reporter.predatesFailover(message.GetAnswers()) {
		l.news.Targets = model.NewTargets(message, now, sentAt)
	}
	return nil
}

// Report returns the next report. Each must reach the leader in order, or be followed by a new Welcome.
func (l *Link) Report(now time.Time) *api.Report {
	l.mu.Lock()
	defer l.mu.Unlock()
	report := l.reporter.next(now)
	report.AcknowledgedEpoch, report.AcknowledgedPlan = l.newest.Epoch, l.newest.Number
	report.Preemptions, report.Stopped = l.outbox.send(report.GetSequence()), l.news.Stopped
	return report
}

// Publish sets what the next report says of the RM.
func (l *Link) Publish(now time.Time, state model.State, verdicts []*api.Verdict, drain *api.DrainProgress, underNotice bool) {
	wire := l.names.wireState(state, verdicts)
	wire.Drain, wire.UnderNotice = drain, underNotice
	l.mu.Lock()
	defer l.mu.Unlock()
	l.reporter.read(now, wire, state.Queues, state.Interval)
}

// Record queues revisions of records for their commit.
func (l *Link) Record(revisions []*api.Preemption) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, revision := range revisions {
		l.outbox.entries = append(l.outbox.entries, outboxEntry{revision: revision})
	}
	if l.news.Resigned {
		l.outbox.dropOpen()
	}
}

// Fail notes that the RM could not be read.
func (l *Link) Fail(err error, failover bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.reporter.failed(err, failover)
}

// Resign gives up the lease and the open records, for another agent to take.
func (l *Link) Resign() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.news = News{Resigned: true, Stopped: l.news.Stopped}
	l.outbox.dropOpen()
}

// SetStopped sets the agent's own stop switch.
func (l *Link) SetStopped(stopped bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.news.Stopped = stopped
}

// Status is where a link stands.
type Status struct {
	Plan     model.PlanID
	LeaseEnd time.Time // zero without targets
	// Backlog counts the revisions that are not confirmed.
	Backlog int
}

// Status returns where the link stands.
func (l *Link) Status() Status {
	l.mu.Lock()
	defer l.mu.Unlock()
	status := Status{Plan: l.newest, Backlog: len(l.outbox.entries)}
	if l.news.Targets != nil {
		status.LeaseEnd = l.news.Targets.LeaseEnd
	}
	return status
}
