package store

import (
	"hash/crc32"
	"testing"
	"time"
)

// FuzzCommand holds that no entry panics: one that did would stop every replica, at every start.
func FuzzCommand(f *testing.F) {
	s := founded(f)
	period := Period{Start: noon, Covered: time.Minute, Queues: []QueueMeans{{Path: "root.a", Used: gb(1)}}}
	execute(f, s, period.Commit(noon.Add(time.Minute), time.Hour))
	execute(f, s, configure("first"))
	period.Start = noon.Add(time.Minute)
	for _, command := range []Command{
		{Found: &noon}, {Register: &Registration{SubCluster: "west", Instance: "one", At: noon}},
		configure("second"), change(RollbackConfig, Scope{}), change(PauseScope, east), change(Restore, Scope{}),
		record(noon, Preemption{ID: "p", Stage: Noticed, Container: "c", Size: Amounts{gb(1).With("gpu", 1)}, Deadline: noon}),
		widePlan(s, 1, 2).Commit(nil, time.Hour), period.Commit(noon.Add(5*time.Hour), 24*time.Hour),
	} {
		f.Add(encode(command))
	}
	f.Fuzz(func(t *testing.T, command []byte) {
		bolt := must(s.db.Begin(true))
		defer func() { must(0, bolt.Rollback()) }()
		w := &writer{transaction: begin(bolt), state: s.State()}
		before := w.head
		refusal := w.applyEntry(encode(entry{Format: format, Checksum: crc32.Checksum(command, castagnoli), Last: true, Piece: command}))
		if refusal != nil && (w.head != before || w.state != s.State()) {
			t.Fatalf("a command wrote before it was refused with %v", refusal)
		}
		if w.err != nil {
			return
		}
		if _, err := decode[State](encode(w.state)); err != nil {
			t.Fatalf("the state cannot be read back: %v", err)
		}
		_, _ = w.plan(w.head.Plan) // an error is fine
	})
}

// FuzzDifference holds that a difference is either refused, or leads to a plan that can be stored in turn.
func FuzzDifference(f *testing.F) {
	s := founded(f)
	before, after := widePlan(s, 1, 3), widePlan(s, 2, 4)
	after.Enforced.Targets[1].Ideal = gb(7).With("gpu", 2)
	f.Add(encode(diffPlans(before, after)))
	f.Add(encode(diffPlans(before, &Plan{SubClusters: []PlannedSubCluster{{}}})))
	f.Fuzz(func(t *testing.T, data []byte) {
		difference, err := decode[planDifference](data)
		if err != nil {
			return
		}
		patched, err := patchPlan(before, difference)
		if err != nil {
			return
		}
		same(t, patched, must(patchPlan(&Plan{}, diffPlans(&Plan{}, patched))))
	})
}
