package store

import (
	"fmt"
	"slices"
	"time"

	"fedq/globalqueue"
)

const (
	keptChanges   = 100_000
	keptRevisions = 100
	maxPauses     = 1_000
)

// Action says what a change does. Any action that is not listed here is only written to the audit trail.
type Action string

// The actions that the store carries out.
const (
	ApplyConfig    Action = "apply"
	RollbackConfig Action = "rollback"
	Enforce        Action = "enforce"
	Observe        Action = "observe"
	Deregister     Action = "deregister"
	Drain          Action = "drain"
	CancelDrain    Action = "cancel-drain"
	PauseScope     Action = "pause"
	ResumeScope    Action = "resume"
	// Restore and Recover follow a rewind of the state. They begin a new epoch with the federation paused, end
	// every registration, and close every open preemption.
	Restore Action = "restore"
	Recover Action = "recover"
)

// Author says who made a change, when and why.
type Author struct {
	Who string    `cbor:"1,keyasint,omitempty"`
	At  time.Time `cbor:"2,keyasint"`
	Why string    `cbor:"3,keyasint,omitempty"`
}

// Change is an entry of the audit trail.
type Change struct {
	Number uint64 `cbor:"1,keyasint"`
	Author Author `cbor:"2,keyasint"`
	Action Action `cbor:"3,keyasint"`
	// Subject is the sub-cluster, queue or planner that was acted on, if any.
	Subject string `cbor:"4,keyasint,omitempty"`
	Detail  string `cbor:"5,keyasint,omitempty"`
	// ConfigRevision is the revision that the change made, or 0.
	ConfigRevision uint64 `cbor:"6,keyasint,omitempty"`
}

// Request asks for a change. Each action reads only the fields that it needs.
type Request struct {
	Author Author `cbor:"1,keyasint"`
	Action Action `cbor:"2,keyasint"`
	Scope  Scope  `cbor:"3,keyasint,omitzero"`
	// Subject and Detail are for the audit trail, where the action supplies none of its own.
	Subject  string    `cbor:"4,keyasint,omitempty"`
	Detail   string    `cbor:"5,keyasint,omitempty"`
	Deadline time.Time `cbor:"6,keyasint,omitzero"`
	// Config is a configuration file, which the store does not read.
	Config []byte `cbor:"7,keyasint,omitempty"`
	// ExpectedRevision, if set, must be the current one.
	ExpectedRevision *uint64 `cbor:"8,keyasint,omitempty"`
	// Revision is the one to roll back to. The default is the one before the current.
	Revision *uint64 `cbor:"9,keyasint,omitempty"`
}

func (w *writer) change(request Request) (refusal error) {
	change := Change{
		Number: w.state.Changes + 1, Author: request.Author, Action: request.Action, Detail: request.Detail,
		Subject: request.Subject + string(request.Scope.SubCluster) + string(request.Scope.Queue),
	}
	switch request.Action {
	case ApplyConfig, RollbackConfig:
		refusal = w.configure(request, &change)
	case Enforce, Observe, Deregister, Drain, CancelDrain:
		refusal = w.changeSubCluster(request)
	case PauseScope:
		refusal = w.pause(request.Scope, request.Author)
	case ResumeScope:
		refusal = w.resume(request.Scope)
	case Restore, Recover:
		w.beginEpoch(request.Author)
	}
	if refusal != nil {
		return refusal
	}
	w.edit().Changes = change.Number
	w.put(changesTable, numberKey(change.Number), encode(change))
	if change.Number > keptChanges {
		w.delete(changesTable, numberKey(change.Number-keptChanges))
	}
	w.result.Change = change
	return nil
}

func (w *writer) configure(request Request, change *Change) error {
	current := w.state.ConfigRevision
	if expected := request.ExpectedRevision; expected != nil && *expected != current {
		return refuse(ErrConflict, "the configuration is at revision %d, not at the expected %d", current, *expected)
	}
	file := request.Config
	if request.Action == RollbackConfig {
		if current == 0 {
			return refuse(ErrNotNow, "no configuration has been applied, so there is nothing to roll back")
		}
		revision := current - 1
		if request.Revision != nil {
			revision = *request.Revision
		}
		earlier, err := w.config(revision)
		if err != nil {
			return err
		}
		file, change.Detail = earlier.File, fmt.Sprintf("to revision %d", revision)
	}
	change.ConfigRevision = current + 1
	w.edit().ConfigRevision = change.ConfigRevision
	w.put(revisionsTable, numberKey(change.ConfigRevision), encode(change))
	w.put(configsTable, numberKey(change.ConfigRevision), pack(file))
	if change.ConfigRevision > keptRevisions {
		w.delete(revisionsTable, numberKey(change.ConfigRevision-keptRevisions))
		w.delete(configsTable, numberKey(change.ConfigRevision-keptRevisions))
	}
	return nil
}

func (w *writer) registered(id globalqueue.SubClusterID) (SubCluster, error) {
	entry, known := w.state.SubClusters[id]
	switch {
	case !known:
		return entry, refuse(ErrNotFound, "no sub-cluster %q has registered", id)
	case entry.Deregistered:
		return entry, refuse(ErrNotNow, "sub-cluster %q is deregistered", id)
	}
	return entry, nil
}

func (w *writer) changeSubCluster(request Request) error {
	id := request.Scope.SubCluster
	entry, err := w.registered(id)
	if err != nil {
		return err
	}
	switch request.Action {
	case Enforce:
		entry.Enforce = true
	case Observe:
		entry.Enforce, entry.DrainDeadline = false, time.Time{}
	case Deregister:
		entry = SubCluster{Agent: entry.Agent, Deregistered: true}
		w.unpause(Scope{SubCluster: id})
	case Drain:
		if !entry.Enforce {
			return refuse(ErrNotNow, "sub-cluster %q is in observe mode, in which fedq changes nothing; enforce it first", id)
		}
		entry.DrainDeadline = request.Deadline
	case CancelDrain:
		if entry.DrainDeadline.IsZero() {
			return refuse(ErrNotNow, "sub-cluster %q is not draining", id)
		}
		entry.DrainDeadline = time.Time{}
	}
	w.edit().SubClusters[id] = entry
	return nil
}

func (w *writer) pause(scope Scope, author Author) error {
	if scope.SubCluster != "" {
		if _, err := w.registered(scope.SubCluster); err != nil {
			return err
		}
	}
	// The stop switch of the whole federation always works.
	if scope != (Scope{}) && !w.state.Paused(scope) && len(w.state.Pauses) >= maxPauses {
		return refuse(ErrNotNow, "past the limit of %d pauses", maxPauses)
	}
	w.unpause(scope)
	state := w.edit()
	state.Pauses = append(state.Pauses, Pause{Scope: scope, Author: author})
	return nil
}

// resume does nothing to a federation that runs, but refuses any other scope that is not paused: it may be
// misspelt, or lie within a wider pause that would go on.
func (w *writer) resume(scope Scope) error {
	if scope != (Scope{}) && !w.state.Paused(scope) {
		return refuse(ErrNotFound, "%q has no pause of its own", string(scope.SubCluster)+string(scope.Queue))
	}
	w.unpause(scope)
	return nil
}

func (w *writer) unpause(scope Scope) {
	state := w.edit()
	state.Pauses = slices.DeleteFunc(state.Pauses, func(pause Pause) bool { return pause.Scope == scope })
}

func (w *writer) beginEpoch(author Author) {
	w.raiseEpoch(author.At)
	w.unpause(Scope{})
	state := w.edit()
	state.Pauses = append(state.Pauses, Pause{Author: author})
	for id, entry := range state.SubClusters {
		entry.Registration = 0
		state.SubClusters[id] = entry
	}
	w.abandonPreemptions(author.At)
}

// Config is one revision of the federation's configuration.
type Config struct {
	Change Change
	// File is empty where no configuration holds: in revision 0, and after a rollback to it.
	File []byte
}

// Config returns a revision, or ErrNotFound.
func (s *Store) Config(revision uint64) (config Config, err error) {
	if failure := s.view(func(t *transaction) { config, err = t.config(revision) }); failure != nil {
		return Config{}, failure
	}
	return config, err
}

func (t *transaction) config(revision uint64) (Config, error) {
	if revision == 0 {
		return Config{}, nil
	}
	change, _ := load[Change](t, revisionsTable, numberKey(revision))
	packed, found := t.get(configsTable, numberKey(revision))
	if !found {
		return Config{}, refuse(ErrNotFound, "there is no revision %d; the last %d are kept", revision, keptRevisions)
	}
	file, err := unpack[[]byte](packed)
	t.fail(err)
	return Config{Change: change, File: file}, nil
}

// Changes returns up to limit entries of the audit trail with numbers less than below, newest first.
func (s *Store) Changes(below uint64, limit int) ([]Change, error) {
	return newest[Change](s, changesTable, below, limit)
}

// Revisions returns up to limit of the changes that made revisions less than below, newest first.
func (s *Store) Revisions(below uint64, limit int) ([]Change, error) {
	return newest[Change](s, revisionsTable, below, limit)
}

func newest[T any](s *Store, name table, below uint64, limit int) (values []T, err error) {
	err = s.view(func(t *transaction) {
		for key := range t.falling(name, nil, below) {
			if len(values) == limit {
				break
			}
			value, _ := load[T](t, name, key)
			values = append(values, value)
		}
	})
	return values, err
}
