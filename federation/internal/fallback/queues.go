package fallback

import (
	"fedq/globalqueue"
)

// queue is a Queue as it will stand once the claims that can be served have been.
type queue struct {
	Queue
	// expected counts its gains, and kept its losses.
	expected, kept resources
	// spares is set if it is above its guarantee without them, so that a container of its may go.
	spares bool
	// waiting has the cells at or below it that ask for anything. It is only listed for a queue that a search reaches.
	waiting  []*cell
	children []int
	listed   bool
}

// short reports whether a queue is below its guarantee in every resource that the guarantee names.
func (q *queue) short() bool {
	return !globalqueue.Unmet(q.Guaranteed, q.expected, q.Guaranteed).IsZero()
}

// isAbove reports whether an amount is above a queue's guarantee, in any resource that the guarantee names.
func (q *queue) isAbove(amount resources) bool {
	return q.Guaranteed.IsZero() || !amount.Sub(q.Guaranteed).Min(q.Guaranteed).IsZero()
}

// owed returns the part of a demand that a queue lacks. Memory and cores that its guarantee does not name come with
// the resources that it does.
func (q *queue) owed(demand resources) resources {
	owed := globalqueue.Unmet(q.Guaranteed, q.expected, demand)
	if !owed.IsZero() && q.Guaranteed.Memory == 0 {
		owed.Memory = demand.Memory
	}
	if !owed.IsZero() && q.Guaranteed.VCores == 0 {
		owed.VCores = demand.VCores
	}
	return owed
}

func (f *finder) within(q, ancestor int) bool {
	for q > ancestor {
		q = f.queues[q].Parent
	}
	return q == ancestor
}

func (f *finder) waitingUnder(at int) []*cell {
	q := &f.queues[at]
	if !q.listed {
		for _, child := range q.children {
			q.waiting = append(q.waiting, f.waitingUnder(child)...)
		}
		q.listed = true
	}
	return q.waiting
}

// withinMaxima returns the part of a gain that the federation's maxima allow a cell.
func (f *finder) withinMaxima(c *cell, gain resources) resources {
	for at := c.Queue; at != None; at = f.queues[at].Parent {
		if q := &f.queues[at]; q.Capped {
			gain = gain.Min(q.Maximum.Sub(q.expected))
		}
	}
	return gain
}
