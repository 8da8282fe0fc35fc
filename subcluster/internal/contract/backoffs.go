package contract

import (
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"fedq/globalqueue"
	"fedq/subcluster/internal/model"
	"fedq/subcluster/internal/view"
)

// The ladder of back-offs: each is four times the last, up to the time for which the leader recalls a record. A request
// that loses its claim just after a kill starts one step lower, with no wait.
const firstBackOff, longestBackOff = time.Minute, 24 * time.Hour

// demand names the requests of one size that one application has in one cell.
type demand struct {
	model.QueueInPartition
	application model.ApplicationID
	size        globalqueue.Resources
}

func demandOf(r *model.Request) demand { return demand{r.Key(), r.Application, r.Size} }

func (r *record) demand() demand {
	return demand{r.gainer(), model.ApplicationID(r.GetGainerApplication()), r.GetGainerSize().Value()}
}

// backOff takes a request one step up the ladder, or to its top if it took none of the room that stood free for it.
func (l *Ledger) backOff(now time.Time, r *record, seemsDead bool) {
	length, last := firstBackOff, l.backOffs[r.demand()]
	if last != nil && now.Before(last.retryAt()) {
		return
	}
	if last != nil {
		length = min(max(4*last.GetBackOff().AsDuration(), firstBackOff), longestBackOff)
		l.lift(last)
	}
	if seemsDead {
		length = longestBackOff
	}
	r.BackOff, l.backOffs[r.demand()] = durationpb.New(length), r
}

// wasInVainBefore reports whether a record's request has had nothing of an earlier round of kills either.
func (l *Ledger) wasInVainBefore(r *record) bool {
	last := l.backOffs[r.demand()]
	return last != nil && r.GetNoticedAt().AsTime().After(last.GetEndedAt().AsTime())
}

func (r *record) retryAt() time.Time { return r.GetEndedAt().AsTime().Add(r.GetBackOff().AsDuration()) }

func (l *Ledger) lift(r *record) {
	delete(l.backOffs, r.demand())
	if r.GetBackOff() != nil {
		r.BackOff = nil
		l.revise(r)
	}
}

// reviewBackOffs takes requests off the ladder once they are served or withdrawn.
func (l *Ledger) reviewBackOffs(v *view.View, asked map[demand]int) {
	for d, r := range l.backOffs {
		served := asked[d] < r.asked && v.Leaf(d.QueueInPartition) != nil && !v.Leaf(d.QueueInPartition).Granted.IsZero()
		count, listed := asked[d]
		if r.asked = count; served || !listed || v.Now.Sub(r.GetEndedAt().AsTime()) >= longestBackOff {
			l.lift(r)
		}
	}
}

// RetryAt returns when a request that has left room unclaimed may be preempted for again, or else the zero time.
func (l *Ledger) RetryAt(request *model.Request) time.Time {
	if r := l.backOffs[demandOf(request)]; r != nil {
		return r.retryAt()
	}
	return time.Time{}
}

// BackedOff returns the queues that have a request on the ladder.
func (l *Ledger) BackedOff() (queues []globalqueue.QueuePath) {
	for d := range l.backOffs {
		queues = append(queues, d.Queue)
	}
	return queues
}
