package store

import (
	"maps"
	"slices"
	"time"

	"fedq/globalqueue"
)

// State is the small part of the store that every round reads.
type State struct {
	// Epoch is 0 until the cluster is founded. It is the Unix time in milliseconds at which the epoch began, so
	// that it is also higher in a cluster that was made again from nothing or from an old backup.
	Epoch uint64 `cbor:"1,keyasint,omitempty"`
	// ConfigRevision, Changes and Registrations are the last numbers that were given out.
	ConfigRevision uint64 `cbor:"2,keyasint,omitempty"`
	Changes        uint64 `cbor:"3,keyasint,omitempty"`
	Registrations  uint64 `cbor:"4,keyasint,omitempty"`

	SubClusters map[globalqueue.SubClusterID]SubCluster `cbor:"5,keyasint,omitempty"`
	Pauses      []Pause                                 `cbor:"6,keyasint,omitempty"`
}

// SubCluster is an entry of the registry.
type SubCluster struct {
	Agent Registration `cbor:"1,keyasint"`
	// Registration numbers the one that holds, or is 0 where none does.
	Registration uint64 `cbor:"2,keyasint,omitempty"`
	Enforce      bool   `cbor:"3,keyasint,omitempty"`
	Deregistered bool   `cbor:"4,keyasint,omitempty"`
	// DrainDeadline is zero unless the sub-cluster drains.
	DrainDeadline time.Time `cbor:"5,keyasint,omitzero"`
}

// Registration makes an agent the one of its sub-cluster, and so fences the one before.
type Registration struct {
	SubCluster      globalqueue.SubClusterID `cbor:"1,keyasint"`
	Instance        string                   `cbor:"2,keyasint"`
	Version         string                   `cbor:"3,keyasint,omitempty"`
	ResourceManager string                   `cbor:"4,keyasint,omitempty"`
	At              time.Time                `cbor:"5,keyasint"`
}

// Scope is a sub-cluster, a queue with those below it or, if both are empty, the whole federation.
type Scope struct {
	SubCluster globalqueue.SubClusterID `cbor:"1,keyasint,omitempty"`
	Queue      globalqueue.QueuePath    `cbor:"2,keyasint,omitempty"`
}

// Pause stops preemption within a scope.
type Pause struct {
	Scope  Scope  `cbor:"1,keyasint"`
	Author Author `cbor:"2,keyasint"`
}

// Paused reports whether exactly this scope is paused.
func (s *State) Paused(scope Scope) bool {
	return slices.ContainsFunc(s.Pauses, func(pause Pause) bool { return pause.Scope == scope })
}

// edit returns a copy of the state, which replaces it when the transaction commits.
func (w *writer) edit() *State {
	next := *w.state
	next.SubClusters = map[globalqueue.SubClusterID]SubCluster{}
	maps.Copy(next.SubClusters, w.state.SubClusters)
	next.Pauses = slices.Clone(next.Pauses)
	w.state = &next
	return w.state
}

func (w *writer) found(at time.Time) {
	if w.state.Epoch == 0 {
		w.raiseEpoch(at)
		w.head.PreemptionsSince = at
	}
}

func (w *writer) raiseEpoch(at time.Time) {
	state := w.edit()
	state.Epoch = max(state.Epoch+1, uint64(max(at.UnixMilli(), 0)))
}

func (w *writer) register(agent Registration) error {
	entry, known := w.state.SubClusters[agent.SubCluster]
	if entry.Deregistered && entry.Agent.Instance == agent.Instance {
		return refuse(ErrNotNow, "sub-cluster %q was deregistered; restart its agent to bring it back", agent.SubCluster)
	}
	full := len(w.state.SubClusters) >= globalqueue.MaxSubClusters
	if !known && full && !w.forgetDeregistered() {
		return refuse(ErrNotNow, "past the limit of %d sub-clusters", globalqueue.MaxSubClusters)
	}
	state := w.edit()
	state.Registrations++
	entry.Agent, entry.Registration, entry.Deregistered = agent, state.Registrations, false
	state.SubClusters[agent.SubCluster] = entry
	w.result.Registration = entry.Registration
	return nil
}

// forgetDeregistered makes room in the registry, if it can.
func (w *writer) forgetDeregistered() bool {
	for _, id := range slices.Sorted(maps.Keys(w.state.SubClusters)) {
		if w.state.SubClusters[id].Deregistered {
			delete(w.edit().SubClusters, id)
			return true
		}
	}
	return false
}
