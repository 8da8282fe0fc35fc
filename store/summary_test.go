package store

import (
	"testing"
	"time"

	"fedq/globalqueue"
)

func TestAveragerWeighsByTime(t *testing.T) {
	gpus := func(count int64) globalqueue.Resources { return gb(count).With("yarn.io/gpu", count) }
	var averager Averager
	averager.Add(Period{Start: noon, Covered: time.Minute, Queues: []QueueMeans{
		{Path: "root.b", Used: gb(4)}, {Path: "root.a", Leaf: true, Used: gpus(8), Below: time.Minute},
	}})
	averager.Add(Period{Start: noon.Add(time.Hour), Covered: 3 * time.Minute, Queues: []QueueMeans{
		{Path: "root.a", Leaf: true, Used: gpus(4), Below: time.Second},
	}})
	same(t, Period{Start: noon, Covered: 4 * time.Minute, Queues: []QueueMeans{
		{Path: "root.a", Leaf: true, Used: gpus(5), Below: time.Minute + time.Second}, {Path: "root.b", Used: gb(1)},
	}}, averager.Period())
}

func TestSummariesCoarsenWithAgeAndLoseNoTime(t *testing.T) {
	const step, retention, days = 5 * time.Minute, 48 * time.Hour, 3
	s, now := founded(t), noon
	for i := range int64(days * 24 * time.Hour / step) {
		period := Period{Start: now, Covered: step, Queues: []QueueMeans{
			{Path: "root.a", Used: gb(3 * (i % 3)), Below: time.Minute}, {Path: "root.b", Used: gb(1)},
		}}
		now = now.Add(step)
		execute(t, s, period.Commit(now, retention))
	}
	var lengths []time.Duration
	var covered, below time.Duration
	for _, period := range periods(t, s, "root.a") {
		if len(lengths) == 0 || lengths[len(lengths)-1] != period.Covered {
			lengths = append(lengths, period.Covered)
		}
		same(t, 1, len(period.Queues))
		covered, below = covered+period.Covered, below+period.Queues[0].Below
		if period.Covered > step {
			same(t, gb(3), period.Queues[0].Used)
		}
	}
	same(t, []time.Duration{3 * time.Hour, 15 * time.Minute, step}, lengths)
	same(t, retention, covered)
	same(t, retention/5, below)
	same(t, 2, len(periods(t, s, "")[0].Queues))
}

func TestPeriodsThatOverlapTheSpan(t *testing.T) {
	s := founded(t)
	minute := func(i int) time.Time { return noon.Add(time.Duration(i) * time.Minute) }
	for i := range 5 {
		execute(t, s, Period{Start: minute(i), Covered: time.Minute}.Commit(minute(i+1), time.Hour))
	}
	var starts []time.Time
	must(0, s.Periods(minute(1).Add(time.Second), minute(3), "", func(period Period) bool {
		starts = append(starts, period.Start)
		return true
	}))
	same(t, []time.Time{minute(1), minute(2)}, starts)
}

func TestSummaryOutlivesItsRetentionUntilItsEnd(t *testing.T) {
	s := founded(t)
	execute(t, s, Period{Start: noon, Covered: time.Hour}.Commit(noon.Add(time.Hour), time.Minute))
	same(t, 1, len(periods(t, s, "")))
}
