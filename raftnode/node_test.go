package raftnode

import (
	"bytes"
	"errors"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/raft"
)

func TestApplyTellsAnswersFromRefusals(t *testing.T) {
	node := startCluster(t, 1)[0]
	if answer, err := node.Apply(t.Context(), []byte("second")); answer != 2 || err != nil {
		t.Errorf("got %v, %v; want the machine's answer, 2", answer, err)
	}
	if _, err := node.Apply(t.Context(), []byte("refuse")); !errors.Is(err, errRefused) {
		t.Errorf("got %v, want the machine's refusal", err)
	}
	if _, err := node.Apply(t.Context(), make([]byte, MaxCommandSize+1)); err == nil || len(node.journal.read()) != 2 {
		t.Errorf("a command over the limit gave %v", err)
	}
	if _, canPreVote := raft.Transport(node.transport).(raft.WithPreVote); !canPreVote {
		t.Error("the transport turns pre-vote off")
	}
	if _, err := node.transport.AppendEntriesPipeline("", ""); !errors.Is(err, raft.ErrPipelineReplicationNotSupported) {
		t.Errorf("the transport allows pipelining: %v", err)
	}
}

func TestLoneNodeLeadsAtOnceAndRestartsElsewhere(t *testing.T) {
	t.Parallel()
	node := newMember(t)
	node.options.ElectionTimeout = time.Hour
	members := []*member{node.start(t)}
	commit(t, members, "before the snapshot")
	if err := node.core().Snapshot().Error(); err != nil {
		t.Fatal(err)
	}
	commit(t, members, "after it")
	id := node.Status().ID
	node.crash(t)
	node.options.Advertise = "127.0.0.1:0"
	if _, err := node.start(t).AwaitTerm(t.Context()); err != nil {
		t.Fatal(err)
	}
	if got := node.journal.read(); !slices.Equal(got, []string{"before the snapshot", "after it"}) {
		t.Errorf("the term began with %q", got)
	}
	if got, want := node.Members(), []Member{{ID: id, Address: node.address(), Voter: true}}; !slices.Equal(got, want) {
		t.Errorf("members are %v, want %v", got, want)
	}
}

func TestTermBeginsOnlyWhenTheMachineHasCaughtUp(t *testing.T) {
	members := startCluster(t, 3)
	leader, followers := leaderOf(t, members)
	for _, follower := range followers {
		follower.journal.mutex.Lock()
		follower.journal.delay = 100 * time.Millisecond
		follower.journal.mutex.Unlock()
	}
	const count = 20
	for i := range count {
		commit(t, members, strconv.Itoa(i))
	}
	leader.crash(t)
	waitUntil(t, "a follower leads", func() bool {
		return slices.ContainsFunc(followers, func(m *member) bool {
			leads := m.Term() != nil
			if lines := m.journal.read(); leads && len(lines) < 1+count {
				t.Errorf("a term began with only %q", lines)
			}
			return leads
		})
	})
}

func TestLeaderWithoutQuorumConfirmsNothingAndEndsItsTerm(t *testing.T) {
	leader, followers := leaderOf(t, startCluster(t, 3))
	if _, err := followers[0].Apply(t.Context(), nil); !errors.Is(err, ErrNotLeader) {
		t.Errorf("a follower's Apply gave %v", err)
	}
	term := leader.Term()
	for _, follower := range followers {
		follower.crash(t)
	}
	if err := leader.Confirm(t.Context()); !errors.Is(err, ErrNotLeader) {
		t.Errorf("Confirm gave %v", err)
	}
	waitUntil(t, "the term ends", func() bool { return term.Err() != nil })
}

func TestCloseHandsOver(t *testing.T) {
	members := startCluster(t, 3)
	leader, followers := leaderOf(t, members)
	// With this timeout, nobody would stand for election unasked.
	for _, follower := range followers {
		config := follower.core().ReloadableConfig()
		config.HeartbeatTimeout, config.ElectionTimeout = time.Hour, time.Hour
		if err := follower.core().ReloadConfig(config); err != nil {
			t.Fatal(err)
		}
	}
	if err := leader.Close(); err != nil {
		t.Fatal(err)
	}
	commit(t, followers, "second")
	waitForAll(t, followers, "first", "second")
}

func TestClientsShareThePort(t *testing.T) {
	node := startCluster(t, 1)[0]
	client, err := net.Dial("tcp", node.address())
	if err != nil {
		t.Fatal(err)
	}
	const request = "PRI * HTTP/2.0"
	if _, err := io.WriteString(client, request); err != nil {
		t.Fatal(err)
	}
	client.Close()
	served, err := node.Clients().Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer served.Close()
	if got, err := io.ReadAll(served); string(got) != request || err != nil {
		t.Errorf("read %q, %v", got, err)
	}
}

func TestBadAddressesAreRefused(t *testing.T) {
	for address, want := range map[string]string{
		"planner1": "host:port", "planner1:0": "host:port", "planner1:http": "host:port", "": "host:port",
		":7600": "advertise", "0.0.0.0:7600": "advertise", "[::]:7600": "advertise",
	} {
		if err := checkAddress(address); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v", address, err)
		}
	}
}

func FuzzGreeting(f *testing.F) {
	f.Add([]byte(`{"from":"127.0.0.1:1","to":"abc"}`))
	f.Add([]byte(`{"to":`))
	f.Fuzz(func(t *testing.T, input []byte) {
		var first, second greeting
		if receive(bytes.NewReader(input), &first) != nil {
			return
		}
		var wire bytes.Buffer
		if err := send(&wire, first); err != nil || wire.Len() > maxGreetingBytes {
			return
		}
		if err := receive(&wire, &second); err != nil || second != first || wire.Len() > 0 {
			t.Errorf("%v came back as %v, %v", first, second, err)
		}
	})
}

func TestEntriesWaitForAMemberThatIsDownUntilItIsRemoved(t *testing.T) {
	members := startCluster(t, 3)
	leader, followers := leaderOf(t, members)
	down := followers[0]
	offer := func() <-chan error {
		id, outcome := down.Status().ID, make(chan error, 1)
		down.crash(t)
		request := &raft.AppendEntriesRequest{RPCHeader: raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax}, Term: leader.Status().Term, PrevLogEntry: 1, PrevLogTerm: 1}
		go func() {
			outcome <- leader.transport.AppendEntries(raft.ServerID(id), route(id, down.address()), request, new(raft.AppendEntriesResponse))
		}()
		commit(t, members, "meanwhile")
		return outcome
	}
	term, outcome := leader.Term(), offer()
	down.start(t)
	if err := <-outcome; err != nil && term.Err() == nil {
		t.Errorf("the member came back, and the offer ended with %v", err)
	}
	outcome = offer()
	if err := onLeader(t, members, func(l *member) (Member, error) { return l.Remove(t.Context(), down.address(), approveAll) }); err != nil {
		t.Fatal(err)
	}
	if err := <-outcome; err == nil {
		t.Error("a member that is down took entries")
	}
}

func TestFewLargeEntriesLeadToASnapshot(t *testing.T) {
	members := startCluster(t, 1)
	members[0].disk.log.written.Store(snapshotBytes - MaxCommandSize)
	commit(t, members, strings.Repeat("x", MaxCommandSize))
	waitUntil(t, "there is a snapshot", func() bool {
		snapshot, err := newestSnapshot(members[0].options.Dir)
		return err == nil && snapshot.Index > 0
	})
}
