package store

import (
	"testing"
	"time"

	"fedq/globalqueue"
)

func TestHigherRevisionHoldsAndKeepsItsPlansShares(t *testing.T) {
	s := founded(t)
	revision := func(number uint32, stage Stage, plan, sharesFrom uint64) Preemption {
		return Preemption{SubCluster: "east", ID: "p", Revision: number, Stage: stage, Plan: plan, Shares: Shares{Plan: sharesFrom}}
	}
	noticed, condemned := revision(1, Noticed, 7, 7), revision(2, Condemned, 20, 20)
	same(t, []Preemption{noticed, condemned}, execute(t, s, record(noon, noticed, condemned)).Advanced)
	same(t, nil, execute(t, s, record(noon, noticed, condemned)).Advanced)
	same(t, []Preemption{condemned}, records(t, s, ever))

	// By the time that the uptake is known, the leader has only later plans at hand.
	killed := revision(3, Killed, 20, 55)
	killed.Uptake = Unclaimed
	same(t, 1, execute(t, s, record(noon, killed)).Unclaimed)
	killed.Shares.Plan = 20
	same(t, []Preemption{killed}, records(t, s, ever))
}

func TestFencedAgentRecordsNothing(t *testing.T) {
	s := founded(t)
	execute(t, s, Command{Register: &Registration{SubCluster: "east", Instance: "two"}})
	refused(t, s, record(noon, Preemption{ID: "p", Stage: Condemned}), ErrConflict)
}

func TestRecall(t *testing.T) {
	s := founded(t)
	ago := func(age time.Duration) time.Time { return noon.Add(-age) }
	execute(t, s, record(ago(72*time.Hour),
		Preemption{ID: "long drain", Stage: Noticed},
		Preemption{ID: "unclaimed two days ago", Stage: Killed, Uptake: Unclaimed, EndedAt: ago(48 * time.Hour)},
		Preemption{ID: "unclaimed", Stage: Killed, Uptake: Unclaimed, EndedAt: ago(time.Second)},
		Preemption{ID: "killed long ago", Stage: Killed, EndedAt: ago(2 * time.Hour)},
		Preemption{ID: "killed", Stage: Killed, EndedAt: ago(2 * time.Minute)},
		Preemption{ID: "released", Stage: Released, EndedAt: ago(time.Minute)},
		Preemption{ID: "reservation", Stage: Killed, Reservation: true, EndedAt: ago(time.Minute)},
		Preemption{ID: "observed", Stage: Observed, EndedAt: ago(time.Minute)},
		Preemption{ID: "spared", Revision: 1, Stage: Noticed},
		Preemption{ID: "spared", Revision: 2, Stage: Spared, EndedAt: ago(time.Minute)},
	))
	open, spent, err := s.Recall("east", noon)
	must(0, err)
	same(t, []string{"long drain", "unclaimed"}, ids(open))
	same(t, []time.Time{ago(2 * time.Minute), ago(time.Minute)}, spent)
	if open, spent, _ := s.Recall("eas", noon); len(open)+len(spent) > 0 {
		t.Fatalf("another sub-cluster recalls %v and %v", open, spent)
	}
}

func TestRecallLossesNamesEachQueue(t *testing.T) {
	s := founded(t)
	lost := func(id string, queue globalqueue.QueuePath, age time.Duration, uptake Uptake) Preemption {
		return Preemption{
			SubCluster: "east", ID: id, Stage: Killed, Queue: queue, GainerQueue: "root.gainer", Uptake: uptake, EndedAt: noon.Add(-age),
			Victim: Victim{User: "etl", ApplicationName: id, Master: true, Activity: "idle", Choice: "offered", InPlaceOf: "another"},
		}
	}
	unclaimed, awaited := lost("unclaimed", "root.c", 2*time.Minute, Unclaimed), lost("awaited", "root.b", time.Minute, "")
	execute(t, s, record(noon,
		lost("an hour ago", "root.a", time.Hour, Taken), lost("never seen taken", "root.b", longestUptake, ""),
		lost("taken", "root.a", 3*time.Minute, Taken), unclaimed, awaited))

	whole, losses, err := s.RecallLosses("east", noon)
	must(0, err)
	same(t, []Preemption{unclaimed, awaited}, whole)
	gainer := awaited.GainerQueue
	same(t, []Loss{
		{noon.Add(-longestUptake), "root.b", gainer}, {noon.Add(-3 * time.Minute), "root.a", gainer}, {awaited.EndedAt, "root.b", gainer},
	}, losses)
}

func TestSearchAndRetention(t *testing.T) {
	s := founded(t)
	empty, later := contents(t, s), noon.Add(time.Hour)
	execute(t, s, record(noon,
		Preemption{ID: "1", Stage: Killed, Application: "app_1", Container: "container_1"},
		Preemption{ID: "2", Stage: Killed, Application: "app_11", Container: "container_2"}))
	execute(t, s, record(later, Preemption{ID: "3", Stage: Noticed, Application: "app_1", Container: "container_3"}))
	// A new leader's clock may be behind.
	execute(t, s, record(noon, Preemption{ID: "4", Stage: Observed}))

	same(t, []string{"4", "3", "2", "1"}, ids(records(t, s, ever)))
	same(t, []string{"3", "1"}, ids(records(t, s, Search{Name: "app_1", Before: ever.Before})))
	same(t, []string{"2"}, ids(records(t, s, Search{Name: "container_2", Before: ever.Before})))
	same(t, []string{"2", "1"}, ids(records(t, s, Search{Before: later})))
	same(t, []string{"3"}, ids(records(t, s, Search{Name: "app_1", Since: later, Before: ever.Before})))

	keptSince := func() time.Time { return must(s.Preemptions(ever, func(time.Time, Preemption) bool { return false })) }
	same(t, noon, keptSince())
	execute(t, s, Period{}.Commit(later, time.Minute))
	same(t, []string{"4", "3"}, ids(records(t, s, ever)))
	if since := keptSince(); !since.After(noon) || since.After(later) {
		t.Fatalf("kept since %v", since)
	}
	execute(t, s, Period{}.Commit(later.Add(time.Hour), time.Minute))
	same(t, empty, contents(t, s))
}
