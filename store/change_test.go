package store

import (
	"fmt"
	"testing"
	"time"

	"fedq/globalqueue"
)

var east = Scope{SubCluster: "east"}

func TestRevisionsAndRollback(t *testing.T) {
	s := founded(t)
	rollback := func(revision *uint64) Command {
		command := change(RollbackConfig, Scope{})
		command.Change.Revision = revision
		return command
	}
	current := func() string { return string(must(s.Config(s.State().ConfigRevision)).File) }
	refused(t, s, rollback(nil), ErrNotNow)
	execute(t, s, configure("first"))

	second := configure("second")
	second.Change.ExpectedRevision = new(uint64(0))
	refused(t, s, second, ErrConflict)
	second.Change.ExpectedRevision = new(uint64(1))
	same(t, uint64(2), execute(t, s, second).Change.ConfigRevision)

	same(t, "to revision 1", execute(t, s, rollback(nil)).Change.Detail)
	same(t, "first", current())
	execute(t, s, rollback(new(uint64(0))))
	same(t, "", current())
	refused(t, s, rollback(new(uint64(9))), ErrNotFound)

	for i := range keptRevisions {
		execute(t, s, configure(fmt.Sprint(i)))
	}
	same(t, keptRevisions, len(must(s.Revisions(all, 1000))))
	refused(t, s, rollback(new(uint64(4))), ErrNotFound)
}

func TestAuditTrailSaysWhoWhenAndWhy(t *testing.T) {
	s := founded(t)
	execute(t, s, change(Enforce, east))
	refused(t, s, change(Enforce, Scope{SubCluster: "west"}), ErrNotFound)
	backup := change("backup", Scope{})
	backup.Change.Subject = "127.0.0.1:7600"
	execute(t, s, backup)

	author := Author{Who: "admin/ops", At: noon, Why: "test"}
	want := []Change{
		{Number: 2, Author: author, Action: "backup", Subject: "127.0.0.1:7600"},
		{Number: 1, Author: author, Action: Enforce, Subject: "east"},
	}
	same(t, want, must(s.Changes(all, 10)))
	same(t, want[:1], must(s.Changes(all, 1)))
	same(t, want[1:], must(s.Changes(2, 10)))
}

func TestDrainNeedsEnforceModeAndEndsWithIt(t *testing.T) {
	s := founded(t)
	drain := change(Drain, east)
	drain.Change.Deadline = noon.Add(time.Hour)
	refused(t, s, drain, ErrNotNow)
	execute(t, s, change(Enforce, east))
	refused(t, s, change(CancelDrain, east), ErrNotNow)
	for _, ending := range []Action{CancelDrain, Observe} {
		execute(t, s, drain)
		same(t, drain.Change.Deadline, s.State().SubClusters["east"].DrainDeadline)
		execute(t, s, change(ending, east))
		same(t, time.Time{}, s.State().SubClusters["east"].DrainDeadline)
	}
}

func TestDeregisteredSubClusterComesBackOnlyWithANewAgentAndObserves(t *testing.T) {
	s := founded(t)
	execute(t, s, change(Enforce, east))
	execute(t, s, change(PauseScope, east))
	execute(t, s, change(Deregister, east))
	refused(t, s, change(Enforce, east), ErrNotNow)
	refused(t, s, record(noon, Preemption{ID: "late", Stage: Noticed}), ErrConflict)
	refused(t, s, Command{Register: &Registration{SubCluster: "east", Instance: "one"}}, ErrNotNow)

	agent := Registration{SubCluster: "east", Instance: "two", At: noon}
	execute(t, s, Command{Register: &agent})
	same(t, SubCluster{Agent: agent, Registration: 2}, s.State().SubClusters["east"])
	same(t, nil, s.State().Pauses)
}

func TestFullRegistryForgetsOnlyDeregisteredSubClusters(t *testing.T) {
	s := founded(t)
	for i := 1; i < globalqueue.MaxSubClusters; i++ {
		s.State().SubClusters[globalqueue.SubClusterID(fmt.Sprint(i))] = SubCluster{}
	}
	another := Command{Register: &Registration{SubCluster: "west", Instance: "one"}}
	refused(t, s, another, ErrNotNow)
	execute(t, s, change(Deregister, east))
	execute(t, s, another)
	same(t, globalqueue.MaxSubClusters, len(s.State().SubClusters))
}

func TestPausesAreSeparate(t *testing.T) {
	s, queue := founded(t), Scope{Queue: "root.a"}
	before := s.State()
	execute(t, s, change(ResumeScope, Scope{}))
	execute(t, s, change(PauseScope, Scope{}))
	refused(t, s, change(ResumeScope, east), ErrNotFound)
	refused(t, s, change(PauseScope, Scope{SubCluster: "west"}), ErrNotFound)
	execute(t, s, change(PauseScope, queue))
	execute(t, s, change(PauseScope, queue))
	execute(t, s, change(ResumeScope, Scope{}))
	if state := s.State(); len(state.Pauses) != 1 || !state.Paused(queue) {
		t.Fatalf("pauses: %v", state.Pauses)
	}
	if len(before.Pauses) > 0 || before.Changes > 0 {
		t.Fatal("a state that a reader holds was changed")
	}
}

func TestRestoreBeginsAHigherEpochPaused(t *testing.T) {
	s := founded(t)
	same(t, uint64(noon.UnixMilli()), s.State().Epoch)
	execute(t, s, Command{Found: new(noon.Add(time.Hour))})
	same(t, uint64(noon.UnixMilli()), s.State().Epoch)
	execute(t, s, record(noon, Preemption{ID: "open", Revision: 1, Stage: Condemned}))

	restore := change(Restore, Scope{})
	restore.Change.Author.At = noon.Add(-time.Hour) // a clock that is behind
	execute(t, s, restore)
	same(t, uint64(noon.UnixMilli())+1, s.State().Epoch)
	restore.Change.Author.At = noon.Add(time.Hour)
	execute(t, s, restore)
	same(t, uint64(noon.Add(time.Hour).UnixMilli()), s.State().Epoch)

	same(t, true, s.State().Paused(Scope{}))
	refused(t, s, record(noon, Preemption{ID: "late", Stage: Noticed}), ErrConflict)
	same(t, Spared, records(t, s, ever)[0].Stage)
}
