// Package fallback finds claims for the guarantees that a plan leaves short. A plan knows amounts, and not nodes, so it
// may spend what a queue is owed on a container that no node can take. In whole containers it can also miss a chain of moves.
//
// A fallback claim is for room that is idle, or that others hold above their guarantees. It leaves the plan as it is.
package fallback

import (
	"fedq/globalqueue"
)

type resources = globalqueue.Resources

// None is the parent of root, and of the queues just below it.
const None = -1

// Queue is a parent or leaf in one partition of the whole federation. Its amounts have only the resources that count.
type Queue struct {
	// Parent is an index, and is lower than the queue's own.
	Parent                       int
	Guaranteed, Maximum, Running resources
	Capped                       bool
}

// Site is one partition of one sub-cluster.
type Site struct {
	Idle  resources
	Cells []Cell
}

// Cell is a leaf in a site.
type Cell struct {
	Queue int
	// Next and Pending are zero where nothing may be preempted for it, and Largest where it may lose nothing.
	Next, Pending, Largest resources
	Reserved               resources
	// Claimed is what the plan adds to its running work, and Due what the plan is taking from it.
	Claimed, Due resources
	// Planned and Fallback say how its two claims fare.
	Planned, Fallback Progress
}

// Progress is an agent's last word on a claim.
type Progress uint8

// The kinds of progress.
const (
	// Waiting is also for a claim that the agent has not had yet.
	Waiting Progress = iota
	// Preempting means that containers are under notice for it.
	Preempting
	// Stuck means that the agent can do nothing about it.
	Stuck
)

// served reports whether the plan has a claim for the cell that may yet be met, and no fallback claim has got further.
func (c *Cell) served() bool {
	return !c.Claimed.IsZero() && c.Planned != Stuck && c.Fallback != Preempting
}

// couldUse reports whether one of a cell's containers may fit in an amount. Next is the smallest, but one that needs
// other resources may need less of Next's.
func (c *Cell) couldUse(amount resources) bool {
	for name := range amount.All() {
		if c.Next.Get(name) == 0 {
			return true
		}
	}
	return c.Next.Fits(amount)
}

// Claim lets a cell grow by an amount, at the cost of queues outside its creditor. With None it is only for idle room.
type Claim struct {
	Site, Cell, Creditor int
	Amount               resources
}
