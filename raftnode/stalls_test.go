package raftnode

import (
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/raft"
)

// lockingMachine cannot restore while a snapshot is open, like any machine on bbolt.
type lockingMachine struct {
	raft.FSM
	raft.FSMSnapshot
	open sync.Mutex
}

func (m *lockingMachine) Snapshot() (raft.FSMSnapshot, error) {
	m.open.Lock()
	return m, nil
}

func (m *lockingMachine) Release() { m.open.Unlock() }

func (m *lockingMachine) Restore(io.ReadCloser) error {
	m.open.Lock()
	defer m.open.Unlock()
	return nil
}

func TestRestoreDoesNotWaitForEverOnAnUnsavedSnapshot(t *testing.T) {
	t.Parallel()
	machine := guardedMachine{&lockingMachine{}}
	snapshot, _ := machine.Snapshot()
	if err := machine.Restore(nil); err != nil {
		t.Fatal(err)
	}
	wantError(t, snapshot.Persist(nil), "given up")
	snapshot.Release() // a second release would panic
}

func TestOnlyAStalledRequestTimesOut(t *testing.T) {
	leader, end := net.Pipe()
	defer leader.Close()
	const patience = 20 * time.Millisecond
	conn, buffer := &requestConn{Conn: end, patience: patience}, make([]byte, 1)
	go func() {
		for range 2 {
			time.Sleep(5 * patience)
			_, _ = leader.Write([]byte{1})
			_, _ = leader.Read(make([]byte, 1))
		}
	}()
	for request := range 2 {
		if _, err := conn.Read(buffer); err != nil {
			t.Fatalf("waiting for request %d gave %v", request, err)
		}
		if _, err := conn.Read(buffer); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Fatalf("waiting within request %d gave %v", request, err)
		}
		if _, err := conn.Write(buffer); err != nil {
			t.Fatal(err)
		}
	}
}

func TestVoteReachesAMemberThatHasRestarted(t *testing.T) {
	_, followers := leaderOf(t, startCluster(t, 3))
	asker, voter := followers[0], followers[1]
	for range 2 {
		id, request := voter.Status().ID, &raft.RequestPreVoteRequest{RPCHeader: raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax}}
		if err := asker.transport.RequestPreVote(raft.ServerID(id), route(id, voter.address()), request, new(raft.RequestPreVoteResponse)); err != nil {
			t.Fatal(err)
		}
		voter.crash(t)
		voter.start(t)
	}
}
