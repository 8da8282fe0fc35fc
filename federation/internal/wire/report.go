package wire

import (
	"maps"
	"slices"
	"time"

	"fedq/federation/api"
	"fedq/federation/internal/round"
	"fedq/globalqueue"
	"fedq/store"
)

// Report gathers periods and preemption records into a report on the leaves at or below a queue.
type Report struct {
	top          globalqueue.QueuePath
	since, until time.Time
	means        store.Averager
	rows         map[round.Place]*api.QueueReportRow
}

// NewReport returns an empty report.
func NewReport(top globalqueue.QueuePath, since, until time.Time) *Report {
	return &Report{top: top, since: since, until: until, rows: map[round.Place]*api.QueueReportRow{}}
}

// AddPeriod counts a period in. Periods come oldest first.
func (r *Report) AddPeriod(period store.Period) {
	period.Queues = slices.DeleteFunc(period.Queues, func(queue store.QueueMeans) bool {
		return !queue.Leaf || !round.Within(queue.Path, r.top)
	})
	r.means.Add(period)
}

// AddRecord counts a preemption in, if it has taken anything or would have.
func (r *Report) AddRecord(p store.Preemption) {
	if p.Reservation || p.Stage != store.Killed && p.Stage != store.Released && p.Stage != store.Observed {
		return
	}
	if round.Within(p.Queue, r.top) {
		switch row := r.row(p.Partition, p.Queue); p.Stage {
		case store.Killed:
			row.Killed = plus(row.GetKilled(), p)
		case store.Released:
			row.Released = plus(row.GetReleased(), p)
		default:
			row.Observed = plus(row.GetObserved(), p)
		}
	}
	if p.Stage != store.Observed && p.GainerQueue != "" && round.Within(p.GainerQueue, r.top) {
		row := r.row(p.Partition, p.GainerQueue)
		row.Gained = plus(row.GetGained(), p)
	}
}

func plus(tally *api.Tally, p store.Preemption) *api.Tally {
	return &api.Tally{Count: tally.GetCount() + 1, Size: api.NewResources(tally.GetSize().Value().Add(p.Size.Resources))}
}

func (r *Report) row(partition globalqueue.Partition, queue globalqueue.QueuePath) *api.QueueReportRow {
	place := round.Place{Partition: partition, Queue: queue}
	if r.rows[place] == nil {
		r.rows[place] = &api.QueueReportRow{Queue: string(queue), Partition: string(partition)}
	}
	return r.rows[place]
}

// Send sends the report.
func (r *Report) Send(send func(*api.QueueReport) error) error {
	whole := r.means.Period()
	for _, queue := range whole.Queues {
		listed := r.rows[round.Place{Partition: queue.Partition, Queue: queue.Path}] != nil
		if listed || !queue.Used.IsZero() || !queue.Pending.IsZero() || queue.Below > 0 {
			r.row(queue.Partition, queue.Path).Period = Period(whole, queue)
		}
	}
	if err := send(&api.QueueReport{Since: Timestamp(r.since), Until: Timestamp(r.until)}); err != nil {
		return err
	}
	rows := batch[*api.QueueReportRow]{send: func(rows []*api.QueueReportRow) error { return send(&api.QueueReport{Rows: rows}) }}
	for _, place := range slices.SortedFunc(maps.Keys(r.rows), round.Place.Compare) {
		rows.add(r.rows[place])
	}
	return rows.flush()
}
