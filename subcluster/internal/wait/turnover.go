// Package wait decides which claims wait instead of preempting, and gives each claim its verdict.
package wait

import (
	"math"
	"time"

	"fedq/federation/api"
	"fedq/globalqueue"
	"fedq/subcluster/internal/model"
	"fedq/subcluster/internal/view"
)

const (
	// memory is the time over which demand and the rate of ending work are averaged.
	memory = time.Minute
	// Demand that grows by this factor at once is new.
	rise = 1.5
)

// Turnover holds the one rule for waiting: a claim to a guarantee waits while the containers that are expected to end
// within its patience cover its shortfall, and its queue has grown within that patience.
//
// Under steady demand a queue falls short only as its tasks end, and the order of service repairs that for nothing,
// so its patience is wait_for_turnover. New demand waits only for the seconds that free room takes to reach it.
type Turnover struct {
	began, at time.Time
	cells     map[model.QueueInPartition]*history
	// ended is how much of each resource has ended by itself in each partition, over seconds. Both fade.
	ended   map[resource]float64
	seconds float64
}

type resource struct {
	partition globalqueue.Partition
	name      string
}

type history struct {
	// usual and peak are the highest recent demand and running work, as parts of the partition.
	usual, peak float64
	guaranteed  globalqueue.Resources
	// rose is when demand last went well past the usual, and stirred when the cell last grew past its peak or had a
	// part in a preemption. Applications then ask twice and hand containers back, which looks like work that ends.
	rose, stirred, seen time.Time
	// shortSince is zero unless the cell has a claim. grew is when it last grew, or else shortSince.
	shortSince, grew time.Time
	isNew            bool
	// roomSince is when the cell's room came free, if it has stood so ever since. hasRoom is set in each such step.
	roomSince time.Time
	hasRoom   bool
}

// Measure takes in a step's view, and the cells that have a part in a preemption.
func (t *Turnover) Measure(v *view.View, losers, gainers map[model.QueueInPartition]bool) {
	if t.cells == nil {
		*t = Turnover{began: v.Now, at: v.Now, cells: map[model.QueueInPartition]*history{}, ended: map[resource]float64{}}
	}
	elapsed := v.Now.Sub(t.at).Seconds()
	fading := math.Exp(-elapsed / memory.Seconds())
	t.at, t.seconds = v.Now, t.seconds*fading+elapsed
	for key := range t.ended {
		t.ended[key] *= fading
	}
	for i := range v.Leaves {
		leaf := &v.Leaves[i]
		key, demand, running := leaf.Key(), v.Bulk(leaf.Running.Add(leaf.Pending), leaf.Partition), v.Bulk(leaf.Running, leaf.Partition)
		h := t.cells[key]
		if h == nil {
			if h = (&history{}); v.Now.Equal(t.began) {
				h.usual, h.peak = demand, running
			}
			t.cells[key] = h
		}
		h.usual, h.peak = h.usual*fading+demand*(1-fading), h.peak*fading+running*(1-fading)
		if running > h.peak && !leaf.Granted.IsZero() || losers[key] || gainers[key] {
			h.stirred, h.peak = v.Now, running
		}
		h.follow(v, leaf, demand)
		for name, amount := range leaf.Ended.All() {
			if v.Now.Sub(h.stirred) > view.Uptake {
				t.ended[resource{leaf.Partition, name}] += float64(amount)
			}
		}
	}
	for key, h := range t.cells {
		if v.Now.Sub(h.seen) > memory {
			delete(t.cells, key)
		}
	}
}

func (h *history) follow(v *view.View, leaf *view.Leaf, demand float64) {
	// An application may ask for a task's successor before the RM has seen the task end, and may ask twice.
	overlap := 2 * min(v.Bulk(leaf.Next, leaf.Partition), h.usual)
	if demand > h.usual*rise+overlap || !h.guaranteed.IsZero() && v.Exceeds(leaf.Target.Guaranteed, h.guaranteed.Add(leaf.Next)) {
		h.rose = v.Now
	}
	h.usual, h.guaranteed, h.seen = max(demand, h.usual), leaf.Target.Guaranteed, v.Now
	if !h.hasRoom || !leaf.Granted.IsZero() {
		h.roomSince = time.Time{}
	}
	h.hasRoom = false
	switch {
	case !leaf.Claims:
		h.shortSince, h.isNew = time.Time{}, false
		return
	case h.shortSince.IsZero():
		h.shortSince, h.grew = v.Now, v.Now
	case !leaf.Granted.IsZero():
		h.grew = v.Now
	}
	h.isNew = h.isNew || v.Now.Sub(h.rose) < memory
}

// Stalled reports whether a claim has had time to take idle room, and has not.
func (t *Turnover) Stalled(v *view.View, claim view.Claim) bool {
	return v.Now.Sub(t.cells[claim.Key()].grew) >= view.Uptake
}

// NoteRoom notes that room stands free for a claim in this step.
func (t *Turnover) NoteRoom(v *view.View, claim view.Claim) {
	h := t.cells[claim.Key()]
	if h.hasRoom = true; h.roomSince.IsZero() {
		h.roomSince = v.Now
	}
}

// Blocked returns the partitions in which a claim's room has stood free for longer than it takes to be granted.
func (t *Turnover) Blocked(v *view.View) map[globalqueue.Partition]bool {
	blocked := map[globalqueue.Partition]bool{}
	for _, claim := range v.Claims {
		if since := t.cells[claim.Key()].roomSince; !since.IsZero() && v.Now.Sub(since) >= view.Uptake {
			blocked[claim.Partition] = true
		}
	}
	return blocked
}

// Wait returns what a claim waits for and until when, or no cause if it does not.
func (t *Turnover) Wait(v *view.View, claim view.Claim) (api.Cause, time.Time) {
	h, patience := t.cells[claim.Key()], v.Settings.WaitForTurnover
	if until := h.shortSince.Add(v.Targets.Routing.GetHeadStart().AsDuration()); claim.Movable && v.Now.Before(until) {
		return api.Cause_CAUSE_ROUTING, until
	}
	if h.isNew {
		patience = min(patience, view.Uptake)
	}
	until := h.grew.Add(patience)
	for name, amount := range claim.Short.All() {
		if t.ended[resource{claim.Partition, name}]*patience.Seconds() < float64(amount)*max(t.seconds, 1) {
			until = time.Time{}
		}
	}
	// An agent that has just started cannot tell yet what ends.
	if until.IsZero() && !h.isNew {
		until = t.began.Add(min(patience, v.Settings.MaxWaitBeforeKill))
	}
	if claim.Reason != api.Reason_REASON_GUARANTEE || !v.Now.Before(until) {
		return api.Cause_CAUSE_UNSPECIFIED, time.Time{}
	}
	return api.Cause_CAUSE_TURNOVER, until
}
