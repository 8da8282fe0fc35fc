package federation

import (
	"context"
	"maps"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"fedq/federation/api"
	"fedq/federation/internal/round"
	"fedq/globalqueue"
	"fedq/store"
)

// longestSilence is how long agents go without targets while no round ends: well inside the 3 s after which they
// look for another leader, and just over the usual interval, so that rounds alone normally set the pace.
const longestSilence = 1200 * time.Millisecond

var (
	errFenced       = status.Error(codes.Aborted, "a newer registration has replaced this one")
	errDeregistered = status.Error(codes.FailedPrecondition, "this sub-cluster was deregistered")
)

// session is one registration's stream.
type session struct {
	id           globalqueue.SubClusterID
	registration uint64
	end          context.CancelCauseFunc
	// mailbox holds the newest delivery that has not been sent, so a slow agent delays nobody and costs nothing.
	mailbox chan delivery
	// reporting is held while a report is taken in.
	reporting sync.Mutex

	// The sessions' mutex guards these.
	receipt receipt
	pushDue bool
}

// receipt says how far a session's reports have been dealt with.
type receipt struct {
	answers, recordedThrough uint64
	// refusal is why records were refused.
	refusal string
}

// delivery is what one message of targets is made from.
type delivery struct {
	receipt
	state   *store.State
	outcome *round.Outcome
}

// sessions holds the newest session of each sub-cluster whose agent is connected.
type sessions struct {
	mutex sync.Mutex
	byID  map[globalqueue.SubClusterID]*session
	due   signal
}

func (s *sessions) get(id globalqueue.SubClusterID) *session {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.byID[id]
}

// add returns the session that has lost its place, if one has. That may be the new one.
func (s *sessions) add(added *session) (replaced *session) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	replaced = s.byID[added.id]
	if replaced != nil && replaced.registration > added.registration {
		return added
	}
	s.byID[added.id] = added
	return replaced
}

func (s *sessions) remove(removed *session) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.byID[removed.id] == removed {
		delete(s.byID, removed.id)
	}
}

// note keeps a session's receipt for the next push, which it asks for at once if it is urgent.
func (s *sessions) note(session *session, receipt receipt, urgent bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	session.receipt, session.pushDue = receipt, session.pushDue || urgent
	if urgent {
		s.due.raise()
	}
}

func (s *sessions) receipt(id globalqueue.SubClusterID) (_ receipt, connected bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if session := s.byID[id]; session != nil {
		return session.receipt, true
	}
	return receipt{}, false
}

func (s *sessions) pushToAll() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, session := range s.byID {
		session.pushDue = true
	}
	s.due.raise()
}

// takeDue returns the receipts of the sessions that are due a push, and whether that is all of them.
func (s *sessions) takeDue() (due map[*session]receipt, all bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	due = map[*session]receipt{}
	for _, session := range s.byID {
		if session.pushDue {
			due[session], session.pushDue = session.receipt, false
		}
	}
	return due, len(due) == len(s.byID)
}

// push renews the agents' leases until the term ends. It runs beside the rounds, so that neither a slow round nor
// a new leader's wait for reports lets a lease run out.
func (t *term) push() {
	silence := min(longestSilence, t.options.Timings.Lease/3)
	overdue := time.NewTimer(silence)
	defer overdue.Stop()
	for {
		select {
		case <-t.ctx.Done():
			return
		case <-overdue.C:
			overdue.Reset(silence)
			t.sessions.pushToAll()
		case <-t.sessions.due:
			if due, all := t.sessions.takeDue(); t.deliver(due) && all {
				overdue.Reset(silence)
			}
		}
	}
}

// deliver reports whether it could. The receipts were taken before the quorum is checked, so each lease counts
// from a moment at which this planner still led.
func (t *term) deliver(due map[*session]receipt) bool {
	maps.DeleteFunc(due, func(_ *session, receipt receipt) bool { return receipt.answers == 0 })
	if len(due) == 0 {
		return false
	}
	if _, err := t.leading(t.ctx); err != nil {
		return false
	}
	state, outcome := t.store.State(), t.outcomeToSend(time.Now())
	for session, receipt := range due {
		switch entry := state.SubClusters[session.id]; {
		case entry.Deregistered:
			session.end(errDeregistered)
		case entry.Registration != session.registration:
			session.end(errFenced)
		default:
			select {
			case <-session.mailbox:
			default:
			}
			session.mailbox <- delivery{receipt, state, outcome}
		}
	}
	return true
}

// sendTargets is the only sender on a stream once the welcome has gone.
func (t *term) sendTargets(ctx context.Context, session *session, stream api.AgentService_ConnectServer) error {
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case delivery := <-session.mailbox:
			var targets *api.Targets
			t.writing.pass(func() {
				select {
				case delivery = <-session.mailbox: // a newer one came during the wait
				default:
				}
				targets = t.registry.Targets(time.Now(), delivery.state, delivery.outcome, session.id)
			})
			targets.Answers, targets.RecordedThrough = delivery.answers, delivery.recordedThrough
			if targets.GetRefusal() == "" {
				targets.Refusal = delivery.refusal
			}
			if err := stream.Send(&api.PlannerMessage{Body: &api.PlannerMessage_Targets{Targets: targets}}); err != nil {
				return err
			}
		}
	}
}
