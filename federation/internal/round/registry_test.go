package round

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"fedq/federation/api"
	"fedq/store"
)

func TestLiveness(t *testing.T) {
	l := newLeader(t)
	l.report("east", &api.Report{Fault: "not read yet"})
	equal(t, "before a state", store.New, l.eastLiveness())
	l.report("east", state())
	l.pass(timings.StaleAfter)
	equal(t, "at the limit", store.Running, l.eastLiveness())
	l.pass(time.Second)
	equal(t, "past it", store.Stale, l.eastLiveness())
	l.pass(timings.LostAfter)
	equal(t, "long past it", store.Lost, l.eastLiveness())
	l.report("east", state())
	equal(t, "back", store.Running, l.eastLiveness())
	l.report("east", &api.Report{Fault: "connection refused"})
	equal(t, "with a fault", store.Stale, l.eastLiveness())
	l.report("east", &api.Report{})
	equal(t, "with no word of a read since the fault", store.Stale, l.eastLiveness())
}

func TestStalenessFollowsTheReadsAndNotTheReports(t *testing.T) {
	l := newLeader(t)
	heartbeat := func(age time.Duration) {
		l.report("east", &api.Report{StateAge: durationpb.New(age), ReadInterval: durationpb.New(time.Minute)})
	}
	l.report("east", state())
	heartbeat(2 * time.Minute)
	equal(t, "two reads missed", store.Running, l.eastLiveness())
	heartbeat(4 * time.Minute)
	equal(t, "four reads missed", store.Stale, l.eastLiveness())

	// Another agent's reads say nothing of the state that this one left.
	l.registry.Connected("east")
	heartbeat(0)
	equal(t, "on a new stream", store.Stale, l.eastLiveness())
}

func TestBadReportNamesItsFaultAndChangesNothing(t *testing.T) {
	for _, test := range []struct {
		want  []string
		spoil func(*api.Report)
	}{
		{[]string{"root.b", "pending", "negative"}, func(r *api.Report) { r.State.Cells[1].Pending = gb(-1) }},
		{[]string{"root.b", "used", "limit"}, func(r *api.Report) { r.State.Cells[1].Used = gb(1 << 50) }},
		{[]string{"root.a", "reserved"}, func(r *api.Report) { r.State.Cells[0].Reserved = gb(99) }},
		{[]string{"root.a", "blocked", "negative"}, func(r *api.Report) { r.State.Cells[0].Blocked = gb(-1) }},
		{[]string{"root.a", "twice"}, func(r *api.Report) { r.State.Cells[1].Queue = "root.a" }},
		{[]string{"root..b", "path"}, func(r *api.Report) { r.State.Cells[1].Queue = "root..b" }},
		{[]string{"capacity", "negative"}, func(r *api.Report) { r.State.Partitions[0].Capacity = gb(-1) }},
		{[]string{"partitions", "twice"}, func(r *api.Report) { r.State.Partitions = append(r.State.Partitions, r.State.Partitions[0]) }},
		{[]string{"tree", "root.b", "guaranteed"}, func(r *api.Report) { withTree(r, 101) }},
		{[]string{"tree", "root.a", "twice"}, func(r *api.Report) { withTree(r, 50).State.Tree.Queues[1].Path = "root.a" }},
		{[]string{"state_age"}, func(r *api.Report) { r.StateAge = durationpb.New(-time.Hour) }},
	} {
		t.Run(strings.Join(test.want, " "), func(t *testing.T) {
			l := newLeader(t).starve()
			before := l.registry.Site("east").Reading
			report := state(cell("root.a", 1, 1), cell("root.b", 1, 1))
			test.spoil(report)
			err := l.registry.Report(l.now, "east", report)
			for _, word := range append(test.want, "east") {
				if err == nil || !strings.Contains(err.Error(), word) {
					t.Fatalf("%v does not name %s", err, word)
				}
			}
			equal(t, "refusal", err.Error(), l.targets("east").GetRefusal())
			l.report("east", &api.Report{StateAge: durationpb.New(0)})
			equal(t, "reading", before, l.registry.Site("east").Reading)
			equal(t, "a new plan", false, l.step())
		})
	}
}

func TestTreeOfARefusedStateMustBeSentAgain(t *testing.T) {
	l := newLeader(t)
	l.report("east", withTree(state(), 50))
	for _, report := range []*api.Report{withTree(state(cell("root.a", -1, 0)), 80), state()} {
		if l.registry.Report(l.now, "east", report) == nil {
			t.Fatal("the planner would go on with the old tree")
		}
	}
	l.report("east", withTree(state(), 80))
	l.report("east", state())
	equal(t, "refusal", "", l.targets("east").GetRefusal())
}

func TestStateThatBreaksTheWholeIsRefusedAlone(t *testing.T) {
	l := newLeader(t)
	withResources := func(prefix string) *api.Report {
		report := state(cell("root.a", 1, 0))
		report.State.Partitions[0].Capacity.Others = map[string]int64{}
		for i := range 20 {
			report.State.Partitions[0].Capacity.Others[fmt.Sprint(prefix, i)] = 1
		}
		return report
	}
	l.report("east", state(cell("root.a", 7, 0)))
	l.report("west", withResources("west"))
	l.step()
	l.report("east", withResources("east"))
	changed := withResources("west")
	changed.State.Cells[0].Used = gb(9)
	l.report("west", changed)

	outcome, refusals, err := l.registry.Input(l.now, l.state, l.config, l.outcome).Run()
	if err != nil || len(refusals) != 1 || !strings.Contains(l.targets("east").GetRefusal(), "limit of 32 resources") {
		t.Fatal(err, refusals)
	}
	equal(t, "east's usage", 7<<10, outcome.SubCluster("east").Cells[0].Used.Memory)
	equal(t, "west's usage", 9<<10, outcome.SubCluster("west").Cells[0].Used.Memory)
	equal(t, "west's refusal", "", l.targets("west").GetRefusal())
}

// FuzzReport holds that whatever one agent sends, the others go on getting a plan.
func FuzzReport(f *testing.F) {
	labelled := state(&api.Cell{Queue: "root.c.d", Partition: "gpu", Used: &api.Resources{Others: map[string]int64{"yarn.io/gpu": 1}}, Blocked: gb(1)})
	labelled.State.Findings = []*api.Finding{{Severity: api.Severity_SEVERITY_BLOCKER}}
	for _, report := range []*api.Report{withTree(state(cell("root.a", 100, 0), cell("root.b", 0, 40)), 50), labelled, {Fault: "down"}} {
		data, err := proto.Marshal(report)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data, true)
		f.Add(data, false)
	}
	f.Fuzz(func(t *testing.T, data []byte, summed bool) {
		var report api.Report
		if proto.Unmarshal(data, &report) != nil {
			return
		}
		l := newLeader(t)
		if summed {
			l.config = nil
		}
		l.report("west", withTree(state(cell("root.a", 100, 0), cell("root.b", 0, 40)), 50))
		l.step()
		_ = l.registry.Report(l.now, "east", &report) // a refusal is fine
		var err error
		if l.outcome, _, err = l.registry.Input(l.now, l.state, l.config, l.outcome).Run(); err != nil {
			t.Fatal(err)
		}
		equal(t, "west's targets", 2, len(l.targets("west").GetTargets()))
		if _, err := proto.Marshal(l.targets("east")); err != nil {
			t.Fatal(err)
		}
		if _, err := ParseSummed(l.outcome.Tree); summed && err != nil {
			t.Fatalf("the next leader could not take this plan over: %v", err)
		}
	})
}
