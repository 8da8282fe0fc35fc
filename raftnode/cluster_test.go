package raftnode

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/raft"
)

// journal is a state machine that lists its commands.
type journal struct {
	mutex sync.Mutex
	lines []string
	delay time.Duration
}

var errRefused = errors.New("refused")

func (j *journal) Apply(entry *raft.Log) any {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	time.Sleep(j.delay)
	if string(entry.Data) == "refuse" {
		return errRefused
	}
	j.lines = append(j.lines, string(entry.Data))
	return len(j.lines)
}

func (j *journal) read() []string {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	return slices.Clone(j.lines)
}

func (j *journal) Snapshot() (raft.FSMSnapshot, error) { return journalCopy(j.read()), nil }

func (j *journal) Restore(from io.ReadCloser) error {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	j.lines = nil
	return json.NewDecoder(from).Decode(&j.lines)
}

type journalCopy []string

func (c journalCopy) Persist(sink raft.SnapshotSink) error { return json.NewEncoder(sink).Encode(c) }
func (journalCopy) Release()                               {}

type member struct {
	*Node
	journal *journal
	options Options
}

func listen(t *testing.T, address string) (listener net.Listener) {
	t.Helper()
	// An outgoing connection of another process may hold the port for a moment.
	waitUntil(t, "the port is free", func() bool {
		listener, _ = net.Listen("tcp", address)
		return listener != nil
	})
	return listener
}

func newMember(t *testing.T) *member {
	listener := listen(t, "127.0.0.1:0")
	return &member{options: Options{
		Dir: t.TempDir(), Listener: listener, Advertise: listener.Addr().String(), ElectionTimeout: 400 * time.Millisecond,
	}}
}

func (m *member) address() string { return m.options.Advertise }

func (m *member) start(t *testing.T) *member {
	t.Helper()
	if m.Node != nil {
		m.options.Listener = listen(t, m.options.Advertise)
		m.options.Advertise = m.options.Listener.Addr().String()
	}
	m.journal = &journal{}
	node, err := Start(m.options, m.journal)
	if err != nil {
		t.Fatal(err)
	}
	m.Node = node
	t.Cleanup(func() { _ = node.close() })
	return m
}

// crash stops the node without handing over.
func (m *member) crash(t *testing.T) {
	t.Helper()
	if err := m.close(); err != nil {
		t.Fatal(err)
	}
}

func startCluster(t *testing.T, size int) []*member {
	t.Parallel()
	var members []*member
	var peers []string
	for range size {
		members = append(members, newMember(t))
		peers = append(peers, members[len(members)-1].address())
	}
	for _, m := range members {
		m.options.Peers = peers
		m.start(t)
	}
	commit(t, members, "first")
	waitForAll(t, members, "first")
	return members
}

func waitUntil(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited a minute until %s", what)
		}
	}
}

func leaderOf(t *testing.T, members []*member) (leader *member, followers []*member) {
	t.Helper()
	waitUntil(t, "one leads", func() bool {
		index := slices.IndexFunc(members, func(m *member) bool { return m.Confirm(t.Context()) == nil })
		if index >= 0 {
			leader, followers = members[index], slices.Delete(slices.Clone(members), index, index+1)
		}
		return index >= 0
	})
	return leader, followers
}

// commit may commit a line twice, if a busy machine causes an election.
func commit(t *testing.T, members []*member, line string) {
	t.Helper()
	waitUntil(t, "a command commits", func() bool {
		leader, _ := leaderOf(t, members)
		_, err := leader.Apply(t.Context(), []byte(line))
		return err == nil
	})
}

func waitForAll(t *testing.T, members []*member, lines ...string) {
	t.Helper()
	for _, m := range members {
		waitUntil(t, fmt.Sprint(m.address(), " holds ", lines), func() bool { return slices.Equal(slices.Compact(m.journal.read()), lines) })
	}
}
