package raftnode

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got %v, want an error with %q", err, want)
	}
}

// onLeader repeats a change that an election on a busy machine has cut short.
func onLeader(t *testing.T, members []*member, change func(leader *member) (Member, error)) (err error) {
	t.Helper()
	waitUntil(t, "the leader answers", func() bool {
		leader, _ := leaderOf(t, members)
		_, err = change(leader)
		return !errors.Is(err, ErrNotLeader) && !errors.Is(err, ErrUnknownOutcome)
	})
	return err
}

func add(t *testing.T, members []*member, joiner *member) {
	t.Helper()
	if err := onLeader(t, members, func(l *member) (Member, error) { return l.Add(t.Context(), joiner.address(), approveAll) }); err != nil {
		t.Fatal(err)
	}
}

func TestGrowFromSnapshotAndShrinkByRemovingTheLeader(t *testing.T) {
	t.Parallel()
	founder := newMember(t)
	founder.options.SnapshotEntries = 1
	members := []*member{founder.start(t)}
	commit(t, members, "first")
	commit(t, members, "second")
	if err := founder.core().Snapshot().Error(); err != nil {
		t.Fatal(err)
	}
	for range 2 {
		joiner := newMember(t)
		joiner.options.Peers = []string{founder.address()}
		add(t, members, joiner.start(t))
		members = append(members, joiner)
	}
	waitForAll(t, members, "first", "second")
	leader, rest := leaderOf(t, members)
	if err := onLeader(t, members, func(l *member) (Member, error) { return l.Remove(t.Context(), leader.address(), approveAll) }); err != nil {
		t.Fatal(err)
	}
	commit(t, rest, "third")
	waitForAll(t, rest, "first", "second", "third")
	if got := rest[0].Members(); len(got) != 2 || !got[0].Voter || !got[1].Voter {
		t.Errorf("members are %v, want two voters", got)
	}
	wantError(t, onLeader(t, rest, func(l *member) (Member, error) { return l.Add(t.Context(), leader.address(), approveAll) }), "before it was removed")
	// A folder that was filled from a snapshot must pass the check at start.
	rest[0].crash(t)
	rest[0].start(t)
	waitForAll(t, rest, "first", "second", "third")
}

// A member that has forgotten what it acknowledged could otherwise elect a leader that lacks it too.
func TestMemberThatLostItsFolderCountsForNothingUntilAdded(t *testing.T) {
	members := startCluster(t, 3)
	leader, followers := leaderOf(t, members)
	wiped := followers[0]
	wiped.crash(t)
	wiped.options.Dir = t.TempDir()
	wiped.start(t)
	wantError(t, wiped.tryFounding(), "waiting to be added")
	followers[1].crash(t)
	if err := leader.Confirm(t.Context()); !errors.Is(err, ErrNotLeader) {
		t.Fatalf("the wiped member made a quorum: %v", err)
	}
	followers[1].start(t)
	add(t, members, wiped)
	waitForAll(t, members, "first")
	if got := wiped.Members(); len(got) != 3 {
		t.Errorf("members are %v, want the wiped one replaced", got)
	}
}

func TestMovedMemberIsFoundAgainByAdd(t *testing.T) {
	members := startCluster(t, 3)
	_, followers := leaderOf(t, members)
	moved := followers[0]
	moved.crash(t)
	moved.options.Advertise = "127.0.0.1:0"
	add(t, members, moved.start(t))
	commit(t, members, "second")
	waitForAll(t, members, "first", "second")
	if got := moved.Members(); len(got) != 3 || !slices.Contains(got, Member{moved.Status().ID, moved.address(), true}) {
		t.Errorf("members are %v", got)
	}
}

func TestChangesThatWouldHarmTheClusterAreRefused(t *testing.T) {
	members := startCluster(t, 3)
	stranger := newMember(t).start(t)
	_, followers := leaderOf(t, members)
	dead, live := followers[0], followers[1]
	dead.crash(t)
	for want, change := range map[string]func(*member) (Member, error){
		"no quorum":       func(l *member) (Member, error) { return l.Remove(t.Context(), live.address(), approveAll) },
		"no member has":   func(l *member) (Member, error) { return l.Remove(t.Context(), "nobody", approveAll) },
		"not a voter":     func(l *member) (Member, error) { return l.Transfer(t.Context(), dead.address(), approveAll) },
		"another cluster": func(l *member) (Member, error) { return l.Add(t.Context(), stranger.address(), approveAll) },
	} {
		wantError(t, onLeader(t, members, change), want)
	}
	if got := live.Members(); len(got) != 3 {
		t.Errorf("members are %v", got)
	}
}

func TestNodesWithDifferentPeersFoundNothing(t *testing.T) {
	t.Parallel()
	a, b, c := newMember(t), newMember(t), newMember(t)
	a.options.Peers, b.options.Peers, c.options.Peers = []string{b.address()}, []string{a.address(), c.address()}, []string{b.address()}
	for _, m := range []*member{a, b, c} {
		m.start(t)
	}
	for _, m := range []*member{a, b, c} {
		wantError(t, m.tryFounding(), "the same peers")
	}
}

func TestSurvivorSeedsANewCluster(t *testing.T) {
	members := startCluster(t, 3)
	survivor := members[0]
	_, err := Replay(survivor.options.Dir, &journal{})
	wantError(t, err, "in use")
	for _, m := range members {
		m.crash(t)
	}
	state := &journal{}
	index, err := Replay(survivor.options.Dir, state)
	if err != nil {
		t.Fatal(err)
	}
	survivor.options.Dir = filepath.Join(t.TempDir(), "recovered")
	if err := Seed(survivor.options.Dir, state, index); err != nil {
		t.Fatal(err)
	}
	// The old members come back and elect a leader, which calls the survivor's address.
	for _, m := range members {
		m.start(t)
	}
	commit(t, members[1:], "old cluster")
	commit(t, members[:1], "new cluster")
	waitForAll(t, members[:1], "first", "new cluster")
	waitForAll(t, members[1:], "first", "old cluster")
}
