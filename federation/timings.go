package federation

import (
	"cmp"
	"fmt"
	"time"

	"fedq/federation/internal/round"
)

// Timings are a planner's intervals and limits on time. Each one that is zero has its default.
type Timings struct {
	// Interval is the time from one round to the next.
	Interval time.Duration
	// Lease is how long an agent may act on targets that are not renewed.
	Lease time.Duration
	// StaleAfter and LostAfter are how long an RM may go unread. StaleAfter is also how long a new leader waits
	// for reports.
	StaleAfter, LostAfter time.Duration
	// PlanRetention is how long plans are kept, and RecordRetention how long preemption records and summaries are.
	PlanRetention, RecordRetention time.Duration
	// SummaryInterval is the length of the newest periods in a queue's history.
	SummaryInterval time.Duration
}

// DefaultTimings returns the defaults.
func DefaultTimings() Timings {
	return Timings{
		Interval: time.Second, Lease: 30 * time.Second, StaleAfter: 15 * time.Second, LostAfter: 10 * time.Minute,
		PlanRetention: 10 * time.Minute, RecordRetention: 14 * 24 * time.Hour, SummaryInterval: time.Minute,
	}
}

// complete fills in the defaults, and refuses timings that cannot work together.
func (t *Timings) complete() error {
	defaults := DefaultTimings()
	for _, timing := range []struct {
		name      string
		value     *time.Duration
		byDefault time.Duration
	}{
		{"interval", &t.Interval, defaults.Interval},
		{"lease", &t.Lease, defaults.Lease},
		{"stale-after", &t.StaleAfter, defaults.StaleAfter},
		{"lost-after", &t.LostAfter, defaults.LostAfter},
		{"plan-retention", &t.PlanRetention, defaults.PlanRetention},
		{"record-retention", &t.RecordRetention, defaults.RecordRetention},
		{"summary-interval", &t.SummaryInterval, defaults.SummaryInterval},
	} {
		if *timing.value = cmp.Or(*timing.value, timing.byDefault); *timing.value < time.Millisecond {
			return fmt.Errorf("%s is %v, and must be at least 1ms", timing.name, *timing.value)
		}
	}
	if t.LostAfter < t.StaleAfter {
		return fmt.Errorf("lost-after (%v) must be at least stale-after (%v)", t.LostAfter, t.StaleAfter)
	}
	return nil
}

func (t Timings) forRound() round.Timings {
	return round.Timings{Lease: t.Lease, StaleAfter: t.StaleAfter, LostAfter: t.LostAfter}
}
