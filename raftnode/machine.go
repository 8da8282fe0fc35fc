package raftnode

import (
	"errors"
	"time"

	"github.com/hashicorp/raft"
)

// snapshotPatience is far more than Raft needs between taking a snapshot and saving it, unless it is stuck.
const snapshotPatience = 2 * time.Second

// guardedMachine breaks a deadlock. Between taking a snapshot and saving it, Raft waits for its main loop. That
// may be waiting for the machine to restore or apply, which may be waiting for the snapshot to be released.
type guardedMachine struct{ raft.FSM }

func (m guardedMachine) Snapshot() (raft.FSMSnapshot, error) {
	snapshot, err := m.FSM.Snapshot()
	if err != nil {
		return nil, err
	}
	return &expiringSnapshot{snapshot: snapshot, expiry: time.AfterFunc(snapshotPatience, snapshot.Release)}, nil
}

// expiringSnapshot is released by whichever stops the timer, or else by the timer.
type expiringSnapshot struct {
	snapshot raft.FSMSnapshot
	expiry   *time.Timer
}

func (s *expiringSnapshot) Persist(sink raft.SnapshotSink) error {
	if !s.expiry.Stop() {
		return errors.New("the snapshot was given up while Raft was busy; another will follow")
	}
	defer s.snapshot.Release()
	return s.snapshot.Persist(sink)
}

func (s *expiringSnapshot) Release() {
	if s.expiry.Stop() {
		s.snapshot.Release()
	}
}
