// Package history is the record of one run of the fault suite, and the judges that read it afterwards.
package history

import (
	"cmp"
	"fmt"
	"maps"
	"time"

	"golang.org/x/sys/unix"
)

// Now reads a monotonic clock that all processes of the machine share.
func Now() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // this clock always exists
	return time.Duration(now.Nano())
}

// History is all that a run recorded. Times are from Now.
type History struct {
	Faults []Fault
	Calls  []Call
	// Eras has one entry for the first cluster, and one for each restore or recovery.
	Eras   []Era
	Agents []Agent
	Orders []Order
	Calms  []Calm
}

// Fault is one fault that was caused.
type Fault struct {
	At           time.Duration
	Kind, Target string
}

// PlanID places a plan in the order of all plans.
type PlanID struct{ Epoch, Number uint64 }

func (p PlanID) before(other PlanID) bool {
	return cmp.Or(cmp.Compare(p.Epoch, other.Epoch), cmp.Compare(p.Number, other.Number)) < 0
}

func (p PlanID) String() string { return fmt.Sprintf("plan %d of epoch %d", p.Number, p.Epoch) }

// Ideals is a sub-cluster's part of a plan: the memory of each queue in each partition, where it is not zero.
type Ideals map[string]int64

// Add notes one target.
func (i Ideals) Add(queue, partition string, memory int64) {
	if memory != 0 {
		i[queue+"/"+partition] = memory
	}
}

func (i Ideals) equal(other Ideals) bool { return maps.Equal(i, other) }

// CallKind is what an admin asked for.
type CallKind string

// The kinds of call. A write applies a configuration, and a backup counts as a read of what it later restores.
const (
	Read   CallKind = "read"
	Write  CallKind = "write"
	Status CallKind = "status"
)

// Outcome says what an admin learnt of a call.
type Outcome string

// The outcomes. A read that fails is not recorded.
const (
	Done     Outcome = "done"
	Conflict Outcome = "conflict"
	Unknown  Outcome = "unknown"
)

// Call is one admin's call.
type Call struct {
	Era, Client int
	Kind        CallKind
	Start, End  time.Duration
	Outcome     Outcome
	// Expected, if set, is the revision that a write must replace.
	Expected *uint64
	// Config is what was read, or what was written and the revision that it got.
	Config Config
	// Plan is the current plan, for a status.
	Plan PlanID
}

// Config is a revision of the configuration. Each write has a value of its own.
type Config struct {
	Revision uint64
	Value    int
}

// Era is the life of one cluster.
type Era struct {
	Epoch uint64
	// First is the configuration that it began with.
	First Config
	// Trail, Plans and Recorded are what it had committed at its end: the revisions after First, each plan that
	// an agent had been sent, and the containers that have a preemption record, by sub-cluster.
	Trail    []Config
	Plans    map[uint64]map[string]Ideals
	Recorded map[string][]string
}

// Agent is one run of one agent.
type Agent struct {
	Name, SubCluster string
	Events           []Event
}

// Event is a message between an agent and a planner, as the agent's end saw it. One pointer is set.
type Event struct {
	At      time.Duration
	Welcome *Welcome `json:",omitempty"`
	Report  *Report  `json:",omitempty"`
	Targets *Targets `json:",omitempty"`
}

// Welcome is a registration.
type Welcome struct{ Epoch, Registration uint64 }

// Report is noted just before it is sent.
type Report struct {
	Sequence     uint64
	Acknowledged PlanID
}

// Targets are noted before the agent sees them.
type Targets struct {
	Plan    PlanID
	Answers uint64
	Lease   time.Duration
	// Observe means that they are not to be acted on.
	Observe bool
	Ideals  Ideals
}

// Order is what an RM was told under a lease, or told to preempt.
type Order struct {
	Agent, SubCluster string
	// ReadAt is when the RM gave the state that the order answers. Like the plug-in, it counts the lease from then.
	ReadAt, At time.Duration
	Lease      time.Duration
	Ideals     Ideals
	Notices    []Victim `json:",omitempty"`
	Kills      []Victim `json:",omitempty"`
}

// Victim is a container.
type Victim struct {
	Container string
	// Balanced means that it is in the partition where every queue has its share, and nothing is ever due.
	Balanced bool
}

// Calm is how things stood after the faults had ended and the run had waited for them to settle.
type Calm struct {
	At      time.Duration
	Current PlanID
	// Held is the plan that each sub-cluster's agent had acknowledged, where its RM was under a lease.
	Held map[string]PlanID
}
