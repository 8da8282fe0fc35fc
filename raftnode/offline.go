package raftnode

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
)

// Replay loads a stopped node's snapshot and log into an empty state machine, and returns the last index.
// It writes nothing to dir. A node cannot know alone which of its last entries were committed, so all count.
func Replay(dir string, machine raft.FSM) (last uint64, err error) {
	if _, err := readIdentity(dir); err != nil {
		return 0, err
	}
	if err := Verify(dir); err != nil {
		return 0, err
	}
	log, err := openLog(dir, true)
	if err != nil {
		return 0, err
	}
	defer log.Close()
	snapshot, err := newestSnapshot(dir)
	if err != nil {
		return 0, err
	}
	if snapshot.Index > 0 {
		state, err := os.Open(filepath.Join(snapshot.path, snapshotStateFile))
		if err != nil {
			return 0, err
		}
		defer state.Close()
		if err := machine.Restore(state); err != nil {
			return 0, fmt.Errorf("load %s: %w", snapshot.path, err)
		}
	}
	if last, err = log.LastIndex(); err != nil {
		return 0, err
	}
	for index := snapshot.Index + 1; index <= last; index++ {
		var entry raft.Log
		if err := log.GetLog(index, &entry); err != nil {
			return 0, err
		}
		if entry.Type == raft.LogCommand {
			machine.Apply(&entry) // a refusal was a refusal the first time, too
		}
	}
	return max(last, snapshot.Index), nil
}

// Seed makes dir, which must not exist, the folder of a new cluster of one that holds the machine's state.
// The log goes on after index. The node has a new id, so members of an earlier cluster cannot disturb it.
func Seed(dir string, machine raft.FSM, index uint64) error {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	seeded, err := openDisk(dir, hclog.NewNullLogger())
	if err != nil {
		return err
	}
	defer seeded.log.Close()
	// The node records its real address when it first leads.
	address, transport := raft.NewInmemTransport(route(seeded.id, "unstarted:0"))
	configuration := raft.Configuration{Servers: []raft.Server{{ID: raft.ServerID(seeded.id), Address: address}}}
	const term = 1
	if err := seeded.log.SetUint64([]byte(currentTermKey), term); err != nil {
		return err
	}
	state, err := machine.Snapshot()
	if err != nil {
		return err
	}
	defer state.Release()
	sink, err := seeded.snapshots.Create(raft.SnapshotVersionMax, max(index, 1), term, configuration, 1, transport)
	if err != nil {
		return err
	}
	if err := state.Persist(sink); err != nil {
		return errors.Join(err, sink.Cancel())
	}
	return sink.Close()
}
