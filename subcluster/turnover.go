package subcluster

import (
	"math"
	"time"

	"fedq/globalqueue"
)

// turnoverMemory is the time over which the rate of ending work is averaged.
const turnoverMemory = time.Minute

// turnover measures how fast containers end by themselves. Where that covers a shortfall soon, waiting is
// cheaper than killing.
type turnover struct {
	measuredAt time.Time
	running    map[QueueInPartition]globalqueue.Resources
	// ended is the memory that has ended in each partition, fading with turnoverMemory.
	ended map[globalqueue.Partition]float64
	// stalledSince is when each gainer last grew, or became short.
	stalledSince map[QueueInPartition]time.Time
}

func (t *turnover) measure(view *view) {
	fading := math.Exp(-view.now.Sub(t.measuredAt).Seconds() / turnoverMemory.Seconds())
	ended := make(map[globalqueue.Partition]float64, len(view.state.Capacity))
	for partition, amount := range t.ended {
		ended[partition] = amount * fading
	}
	running := make(map[QueueInPartition]globalqueue.Resources, len(view.cells))
	for name, cell := range view.cells {
		running[name] = cell.running()
	}
	// Whole numbers add up alike in any order, which keeps a simulation repeatable.
	fallen := map[globalqueue.Partition]int64{}
	for name, before := range t.running {
		fallen[name.Partition] += before.Sub(running[name]).Memory
	}
	for partition, amount := range fallen {
		ended[partition] += float64(amount)
	}
	stalledSince := make(map[QueueInPartition]time.Time, len(view.claims))
	for _, claim := range view.claims {
		name := claim.cell.name()
		since, known := t.stalledSince[name]
		if !known || view.exceeds(running[name], t.running[name]) {
			since = view.now
		}
		stalledSince[name] = since
	}
	*t = turnover{measuredAt: view.now, running: running, ended: ended, stalledSince: stalledSince}
}

// discount takes out what ended because of preemption.
func (t *turnover) discount(preempted []*record) {
	for _, r := range preempted {
		if partition := r.victim().Partition; !r.GetReservation() {
			t.ended[partition] = max(t.ended[partition]-float64(r.GetSize().GetMemory()), 0)
		}
	}
}

// patient returns the gainers that can wait: their partition's shortfall will soon be covered, and the room
// that comes free does reach them.
func (t *turnover) patient(view *view) map[QueueInPartition]bool {
	wait := view.settings.WaitForTurnover
	shortfall := map[globalqueue.Partition]int64{}
	patient := map[QueueInPartition]bool{}
	for _, claim := range view.claims {
		name := claim.cell.name()
		shortfall[name.Partition] += claim.level.Sub(claim.cell.running()).Memory
	}
	for _, claim := range view.claims {
		name := claim.cell.name()
		expected := t.ended[name.Partition] * wait.Seconds() / turnoverMemory.Seconds()
		patient[name] = float64(shortfall[name.Partition]) <= expected && view.now.Sub(t.stalledSince[name]) < wait
	}
	return patient
}
