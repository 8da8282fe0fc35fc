package round

import (
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"fedq/federation/api"
	"fedq/globalqueue"
	"fedq/store"
)

var timings = Timings{Lease: 30 * time.Second, StaleAfter: 15 * time.Second, LostAfter: 10 * time.Minute}

func gb(count int64) *api.Resources { return &api.Resources{Memory: count << 10} }

// cell has containers of 1 GB.
func cell(queue string, used, pending int64) *api.Cell {
	return &api.Cell{Queue: queue, Used: gb(used), Pending: gb(pending), Next: gb(min(pending, 1)), Largest: gb(min(used, 1))}
}

// state is that of a sub-cluster of 100 GB.
func state(cells ...*api.Cell) *api.Report {
	return &api.Report{
		StateAge: durationpb.New(0), ReadInterval: durationpb.New(time.Second),
		State: &api.State{Partitions: []*api.PartitionSize{{Capacity: gb(100)}}, Cells: cells},
	}
}

// withTree gives root.a the stated part of the 100 GB, and root.b the rest.
func withTree(report *api.Report, a int64) *api.Report {
	leaf := func(path string, guaranteed int64) *api.LocalQueue {
		return &api.LocalQueue{Path: path, Leaf: true, Limits: []*api.LocalLimit{{Guaranteed: gb(guaranteed), Maximum: gb(100)}}}
	}
	report.State.Tree = &api.LocalTree{Queues: []*api.LocalQueue{leaf("root.a", a), leaf("root.b", 100-a)}}
	return report
}

// leader is a term on virtual time, whose commits always succeed.
type leader struct {
	t        testing.TB
	now      time.Time
	state    *store.State
	config   *Config
	registry *Registry
	outcome  *Outcome
}

// newLeader has two queues of 50%, and two sub-clusters that enforce.
func newLeader(t testing.TB) *leader {
	l := &leader{t: t, now: time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC), state: &store.State{
		Epoch: 1, SubClusters: map[globalqueue.SubClusterID]store.SubCluster{"east": {Enforce: true}, "west": {Enforce: true}},
	}}
	l.configure("[{path: root.a, capacity: 50%}, {path: root.b, capacity: 50%}]")
	l.registry = NewRegistry(l.now, timings, l.state, nil)
	return l
}

func (l *leader) configure(queues string) {
	l.t.Helper()
	var err error
	if l.config, err = ParseConfig([]byte("queues: " + queues)); err != nil {
		l.t.Fatal(err)
	}
	l.state.ConfigRevision++
}

// starve has root.a fill both sub-clusters while root.b, which is owed 100 GB, asks for 40 in each.
func (l *leader) starve() *leader {
	l.t.Helper()
	l.report("east", state(cell("root.a", 100, 0), cell("root.b", 0, 40)))
	l.report("west", state(cell("root.a", 100, 0), cell("root.b", 0, 40)))
	l.step()
	return l
}

func (l *leader) report(id globalqueue.SubClusterID, report *api.Report) {
	l.t.Helper()
	if err := l.registry.Report(l.now, id, report); err != nil {
		l.t.Fatal(err)
	}
}

// step runs a round, and reports whether it committed.
func (l *leader) step() bool {
	l.t.Helper()
	outcome, refusals, err := l.registry.Input(l.now, l.state, l.config, l.outcome).Run()
	if err != nil || len(refusals) > 0 {
		l.t.Fatal(err, refusals)
	}
	if !outcome.Supersedes(l.outcome) {
		return false
	}
	l.outcome = outcome
	return true
}

// failOver keeps only what is committed.
func (l *leader) failOver() { l.registry = NewRegistry(l.now, timings, l.state, l.outcome.Plan) }

func (l *leader) pass(d time.Duration) { l.now = l.now.Add(d) }

func (l *leader) eastLiveness() store.Liveness {
	return l.registry.Condition(l.now, l.state, "east").Liveness
}

func (l *leader) targets(id globalqueue.SubClusterID) *api.Targets {
	return l.registry.Targets(l.now, l.state, l.outcome, id)
}

func (l *leader) target(id globalqueue.SubClusterID, queue string) *api.Target {
	l.t.Helper()
	for _, target := range l.targets(id).GetTargets() {
		if target.GetQueue() == queue {
			return target
		}
	}
	l.t.Fatalf("%s has no target for %s", id, queue)
	return nil
}

// due returns how many GB of root.a's 100 an agent is told that it may preempt.
func (l *leader) due(id globalqueue.SubClusterID) int64 {
	l.t.Helper()
	if target := l.target(id, "root.a"); target.GetReason() != api.Reason_REASON_UNSPECIFIED {
		return 100 - target.GetKeep().GetMemory()>>10
	}
	return 0
}

func equal[T comparable](t testing.TB, what string, want, got T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}
