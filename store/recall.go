package store

import (
	"math"
	"slices"
	"time"

	"fedq/globalqueue"
)

// longestUptake is for how long an agent that starts again is told of room that waited for its gainer.
const longestUptake = 10 * time.Minute

// recall is the little of a preemption that tells whether an agent that starts again needs to know of it.
type recall struct {
	Open      bool      `cbor:"1,keyasint,omitempty"`
	Unclaimed bool      `cbor:"2,keyasint,omitempty"`
	EndedAt   time.Time `cbor:"3,keyasint,omitzero"`
}

func (p *Preemption) recall() (_ recall, needed bool) {
	r := recall{Open: p.Stage == Noticed || p.Stage == Condemned, Unclaimed: p.Uptake == Unclaimed, EndedAt: p.EndedAt}
	spent := (p.Stage == Killed || p.Stage == Released) && !p.Reservation
	return r, r.Open || r.Unclaimed || spent
}

// Loss is a container that was killed or given up.
type Loss struct {
	At    time.Time
	Queue globalqueue.QueuePath
	// Gainer is the leaf that it was for, if any.
	Gainer globalqueue.QueuePath
}

// RecallLosses returns what an agent needs to carry on, oldest first. The records are its sub-cluster's open
// preemptions, the unclaimed ones of the last day, and recent ones whose uptake is not known. losses has those of the
// last hour, but for the unclaimed ones.
func (s *Store) RecallLosses(id globalqueue.SubClusterID, now time.Time) (records []Preemption, losses []Loss, err error) {
	err = s.view(func(t *transaction) {
		for key := range t.falling(preemptionRecalls, nameKey(id), math.MaxUint64) {
			recall, _ := load[recall](t, preemptionRecalls, key)
			age := now.Sub(recall.EndedAt)
			whole := recall.Open || recall.Unclaimed && age < 24*time.Hour
			if !whole && age >= time.Hour {
				continue
			}
			record, _ := load[Preemption](t, preemptionsTable, numberKey(keyNumber(key)))
			if !whole {
				losses = append(losses, Loss{At: recall.EndedAt, Queue: record.Queue, Gainer: record.GainerQueue})
			}
			if whole || age < longestUptake && record.GainerQueue != "" && record.Uptake == "" {
				records = append(records, record)
			}
		}
	})
	slices.Reverse(records)
	slices.Reverse(losses)
	return records, losses, err
}

// Recall is RecallLosses with only the time of each loss.
func (s *Store) Recall(id globalqueue.SubClusterID, now time.Time) (records []Preemption, spent []time.Time, err error) {
	records, losses, err := s.RecallLosses(id, now)
	for _, loss := range losses {
		spent = append(spent, loss.At)
	}
	return records, spent, err
}
