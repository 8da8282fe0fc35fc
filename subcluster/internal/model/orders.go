package model

import (
	"time"

	"fedq/federation/api"
	"fedq/globalqueue"
)

// Orders is all that the agent wants of the RM. Without a lease the RM must change nothing, and reads only
// Settings and each queue's Guaranteed, to tell which demand user limits would let run.
type Orders struct {
	// Lease is how much longer the orders hold.
	Lease time.Duration
	// Observing tells a sub-cluster that is not meant to be enforced from one that merely has no lease.
	Observing bool
	// Settings is zero until the agent has targets.
	Settings globalqueue.Settings
	// Queues gives the order of service. Siblings go by usage plus Next, over Ideal, with zero ideals last; a
	// parent has its leaves' sums and their smallest Next. A leaf that is not listed has a zero ideal.
	Queues []QueueOrder
	// Capped lists queues at or below which no leaf is served once it holds its ideal, or its Ceiling if it has one.
	Capped []QueueInPartition
	// Deferred lists applications that the RM passes over. It would otherwise serve nobody behind them in their queues,
	// or reserve the freed room for them, though their own requests cannot be met.
	Deferred []ApplicationID
	// Draining stops all service.
	Draining bool
	// Notices lists every open notice at each step. The driver delivers each once, when its container is a
	// running task, and forgets those that are no longer listed.
	Notices []Notice
	// Kills lists the containers to kill, or reservations to drop, now.
	Kills []ContainerID
	// Ask lists the likely victims. A driver that can asks them what their containers are doing, for as long as they are
	// listed, and never makes a step wait for an answer.
	Ask []ApplicationID
	// Routing is the planners' word on a YARN Federation's weights. It is nil without a lease.
	Routing *api.Routing
}

// QueueInPartition names a queue's part in one partition.
type QueueInPartition = globalqueue.QueueInPartition

// QueueOrder is the standing order for one leaf in one partition.
type QueueOrder struct {
	QueueInPartition
	Ideal      globalqueue.Resources
	Next       globalqueue.Resources
	Guaranteed globalqueue.Resources // in the whole federation
	Service    Service
	// Ceiling is zero, or at least Ideal. It has no part in the order.
	Ceiling globalqueue.Resources
}

// Service changes a leaf's place in the order while freed room is held for a gainer.
type Service string

// The kinds of service.
const (
	// InTurn is the plain order.
	InTurn Service = ""
	// First puts the leaf, and so its ancestors, ahead of all others while it is below its ideal.
	First Service = "first"
	// Withheld leaves the leaf out of the order.
	Withheld Service = "withheld"
)

// Notice tells an application that a container is going to be preempted.
type Notice struct {
	Container ContainerID
	// Grace is the least time between the notice and the kill. A later step may shorten it.
	Grace time.Duration
	// Strict means that giving up other containers will not save this one.
	Strict bool
}
