package sim

import (
	"container/heap"
	"time"
)

// event is something that happens at a virtual time. Events of one time keep the order of their scheduling.
type event struct {
	at       time.Duration
	sequence uint64
	run      func()
}

type agenda []event

func (a agenda) Len() int      { return len(a) }
func (a agenda) Swap(i, j int) { a[i], a[j] = a[j], a[i] }
func (a agenda) Less(i, j int) bool {
	return a[i].at < a[j].at || a[i].at == a[j].at && a[i].sequence < a[j].sequence
}
func (a *agenda) Push(e any) { *a = append(*a, e.(event)) }
func (a *agenda) Pop() any {
	last := len(*a) - 1
	(*a)[last] = event{}
	*a = (*a)[:last]
	return nil
}

// after schedules run. Nothing is scheduled for Forever, so that endless tasks leave no events behind.
func (rm *RM) after(delay time.Duration, run func()) {
	if delay < Forever/2 {
		rm.events++
		heap.Push(&rm.agenda, event{rm.now + delay, rm.events, run})
	}
}

// Now returns the virtual time since the RM started.
func (rm *RM) Now() time.Duration { return rm.now }

// Advance runs everything that happens up to the given virtual time. An earlier time does nothing.
func (rm *RM) Advance(to time.Duration) {
	for {
		// Nodes call in turn, evenly spread over the period, so they need no place on the agenda.
		if rm.turn >= max(len(rm.nodes), 1) {
			rm.turn = 0
			rm.period += rm.config.Heartbeat
		}
		beat := rm.period + rm.config.Heartbeat*time.Duration(rm.turn+1)/time.Duration(len(rm.nodes)+1)
		rm.runEvents(min(beat, to))
		if beat > to {
			rm.now = max(rm.now, to)
			return
		}
		rm.now = max(rm.now, beat)
		if rm.turn < len(rm.nodes) {
			rm.heartbeat(rm.nodes[rm.turn])
		}
		rm.turn++
	}
}

func (rm *RM) runEvents(through time.Duration) {
	for len(rm.agenda) > 0 && rm.agenda[0].at <= through {
		next := rm.agenda[0]
		heap.Pop(&rm.agenda)
		rm.now = next.at
		next.run()
	}
}
