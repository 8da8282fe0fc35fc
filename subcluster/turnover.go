package subcluster

import (
	"math"
	"slices"
	"time"

	"fedq/federation/api"
	"fedq/globalqueue"
)

const (
	// turnoverMemory is the time over which the rate of ending work is averaged.
	turnoverMemory = time.Minute
	// A shortfall is mere drift while it stays within this many containers, or this part of the queue's guarantee.
	driftContainers = 3
	driftFraction   = 0.1
	// Demand that grows by this factor at once is new, and whatever it lacks is no drift.
	riseFactor = 1.5
	// Tasks are short where this part of a partition comes free within two grace periods.
	briskFraction = 0.2
	// disturbance is how long freed room usually takes to find its next holder.
	disturbance = 8 * time.Second
	// regainMemory is how long a cell that has been preempted, and then preempted for, is safe from drift.
	regainMemory = time.Hour
)

// turnover tells drift from real shortfalls. As tasks end and others take their room, a queue with steady demand
// falls a container or two short now and then. The order of service repairs that for nothing, while a kill would
// only leave its victim as short in turn.
type turnover struct {
	measuredAt time.Time
	cells      map[QueueInPartition]cellHistory
	partitions map[globalqueue.Partition]*endings
}

// endings is the memory that has ended by itself in a partition, over seconds. Both fade with turnoverMemory.
type endings struct {
	ended, seconds float64
	// disturbedUntil is when the last preemption will have played out. Until then applications ask again, ask twice
	// and hand containers back, all of which looks like work that ends.
	disturbedUntil time.Time
}

func (t *turnover) in(partition globalqueue.Partition) *endings {
	if t.partitions[partition] == nil {
		t.partitions[partition] = &endings{}
	}
	return t.partitions[partition]
}

type cellHistory struct {
	running, demand, guaranteed int64 // in MB
	// usual is its highest recent demand, and rose is when demand last went well past that.
	usual          float64
	rose, lastSeen time.Time
	// peak is its highest recent running work, and grew is when it last went past that. A growing application asks twice.
	peak float64
	grew time.Time
	// stalledSince is when it last grew or became short, and zero unless it is short.
	stalledSince time.Time
	// urgent holds from when a shortfall is more than drift until it is over.
	urgent bool
	// lost is when it last lost a container to preemption, and regained when it gained one after that.
	lost, regained time.Time
}

func (t *turnover) measure(view *view) {
	first := t.cells == nil
	if first {
		*t = turnover{measuredAt: view.now, cells: map[QueueInPartition]cellHistory{}, partitions: map[globalqueue.Partition]*endings{}}
	}
	elapsed := view.now.Sub(t.measuredAt).Seconds()
	fading := math.Exp(-elapsed / turnoverMemory.Seconds())
	t.measuredAt = view.now
	for partition := range view.state.Capacity {
		if e := t.in(partition); view.now.After(e.disturbedUntil) {
			e.ended, e.seconds = e.ended*fading, e.seconds*fading+elapsed
		}
	}
	for i := range view.state.Cells {
		cell := &view.state.Cells[i]
		history := t.cells[cell.name()]
		running, demand := cell.running().Memory, cell.running().Memory+cell.Pending.Memory
		// An application may ask for a task's successor before the RM has seen the task end, and may ask twice.
		overlap := 2 * min(float64(cell.Next.Memory), history.usual)
		if !first && float64(demand) > history.usual*riseFactor+overlap {
			history.rose = view.now
		}
		history.usual = max(float64(demand), history.usual*fading+float64(demand)*(1-fading))
		// Room that a queue takes again at once shows only as a fall in its demand. A whole job that ends says
		// nothing of the next seconds, so one step counts for one container at most.
		if e := t.in(cell.Partition); view.now.After(e.disturbedUntil) && view.now.Sub(history.grew) > disturbance {
			e.ended += float64(min(max(history.running-running, history.demand-demand, 0), cell.Largest.Memory))
		}
		if !first && float64(running) > history.peak+float64(driftContainers*cell.Largest.Memory)/2 {
			history.grew = view.now
		}
		history.peak = max(float64(running), history.peak*fading+float64(running)*(1-fading))
		if !first && running > history.running {
			view.grown = append(view.grown, cell.name())
		}
		history.follow(view, cell)
		history.running, history.demand, history.lastSeen = running, demand, view.now
		t.cells[cell.name()] = history
	}
	for name, history := range t.cells {
		if view.now.Sub(history.lastSeen) > turnoverMemory {
			delete(t.cells, name)
		}
	}
}

func (h *cellHistory) follow(view *view, cell *Cell) {
	if view.targets != nil && view.targets.byCell[cell.name()] != nil {
		// A guarantee that has been raised counts like new demand.
		guaranteed := view.targets.byCell[cell.name()].guaranteed.Memory
		if h.guaranteed > 0 && guaranteed >= h.guaranteed+max(cell.Next.Memory, 1) {
			h.rose = view.now
		}
		h.guaranteed = guaranteed
	}
	gap := view.guaranteeGap(cell)
	if gap.IsZero() {
		h.stalledSince, h.urgent = time.Time{}, false
		return
	}
	if h.stalledSince.IsZero() || cell.running().Memory > h.running {
		h.stalledSince = view.now
	}
	h.urgent = h.urgent || !view.isDrift(gap, cell.Next, view.targets.byCell[cell.name()]) || view.now.Sub(h.rose) < turnoverMemory
}

// isDrift reports whether a cell with containers of a size may be off its target by amount through chance alone.
func (v *view) isDrift(amount, size globalqueue.Resources, target *target) bool {
	return !v.exceeds(amount, size.Times(driftContainers).Max(scaled(target.guaranteed, driftFraction)))
}

// discount takes out what ended because of preemption, and notes who lost and gained.
func (t *turnover) discount(preempted []*record) {
	preempted = slices.DeleteFunc(slices.Clone(preempted), (*record).GetReservation)
	for _, r := range preempted {
		if e := t.in(r.victim().Partition); t.measuredAt.After(e.disturbedUntil) {
			e.ended = max(e.ended-float64(r.GetSize().GetMemory()), 0)
		}
	}
	for _, r := range preempted {
		t.in(r.victim().Partition).disturbedUntil = t.measuredAt.Add(disturbance)
		if victim, known := t.cells[r.victim()]; known {
			victim.lost = t.measuredAt
			t.cells[r.victim()] = victim
		}
		if gainer := t.cells[r.gainer()]; t.measuredAt.Sub(gainer.lost) < regainMemory {
			gainer.regained = t.measuredAt
			t.cells[r.gainer()] = gainer
		}
	}
}

// markPatient marks the claims that are drift. Those are patient if containers end fast enough to cover them within
// wait_for_turnover, and they have not waited that long in vain. It also marks the victims that have regained room.
func (t *turnover) markPatient(view *view) {
	view.regained = map[QueueInPartition]bool{}
	for name := range view.victims {
		view.regained[name] = view.now.Sub(t.cells[name].regained) < regainMemory
	}
	wait := view.settings.WaitForTurnover
	for i := range view.claims {
		claim := &view.claims[i]
		history := t.cells[claim.cell.name()]
		expected := t.in(claim.cell.Partition).ended / max(t.in(claim.cell.Partition).seconds, 1) * wait.Seconds()
		claim.covered = t.coversSoon(view, claim.cell)
		claim.drift = claim.reason == api.Reason_REASON_GUARANTEE && !history.urgent
		claim.patient = claim.drift && view.now.Sub(history.stalledSince) < wait && float64(view.guaranteeGap(claim.cell).Memory) <= expected
	}
}

// coversSoon reports whether tasks are so short that a cell's shortfall will be over by about the time a victim
// would die. That holds for new demand too, for as long as the cell keeps growing.
func (t *turnover) coversSoon(view *view, cell *Cell) bool {
	grace := view.settings.MaxWaitBeforeKill
	expected := t.in(cell.Partition).ended / max(t.in(cell.Partition).seconds, turnoverMemory.Seconds()/2) * 2 * grace.Seconds()
	needed := max(float64(view.guaranteeGap(cell).Memory), briskFraction*float64(view.state.Capacity[cell.Partition].Memory))
	return expected >= needed && view.now.Sub(t.cells[cell.name()].stalledSince) < min(grace+grace/2, view.settings.WaitForTurnover)
}
