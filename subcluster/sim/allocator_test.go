package sim

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"fedq/subcluster"
)

type hosts = map[subcluster.NodeID]int

func wantHosts(t *testing.T, app *Application, want hosts) {
	t.Helper()
	if got := where(app); !cmp.Equal(got, want) {
		t.Fatalf("at %v, tasks run on %v, want %v", app.rm.now, got, want)
	}
}

// on returns a job with one endless task of 1 GB for each of the hosts.
func on(preferred ...subcluster.NodeID) Job {
	job := Batch(queueA, len(preferred), gb(1), Forever)
	for i, host := range preferred {
		job.Tasks[i].Host = host
	}
	return job
}

// fill takes all of each host for the other queue.
func (f fixture) fill(full ...subcluster.NodeID) *Application {
	job := on(full...)
	job.Queue, job.Groups[0].Strict, job.Groups[0].Size = queueB, true, f.nodes[0].Size
	app := f.submit(job)
	f.wait(4)
	return app
}

func TestAHeartbeatCarriesIDsProgressAndResults(t *testing.T) {
	f := start(t, Config{Nodes: nodes(1, 4)})
	job := Batch(queueA, 2, gb(1), Forever)
	job.Tasks[0].Duration = 2 * time.Second
	app := f.submit(job)
	f.wait(2)
	if got := app.lastReply; got.responseID != 2 || len(got.allocated) != 1 {
		t.Fatalf("the first call asks and the second is given a container: %+v", got)
	}
	f.wait(3)
	if got := app.lastReply; len(got.completed) == 0 || got.completed[0].status != succeeded || app.progress != 0.5 {
		t.Fatalf("reply %+v at progress %v", got, app.progress)
	}
	last := app.lastReply
	again := app.allocate(call{responseID: last.responseID - 1, releases: app.containers})
	if again.responseID != last.responseID || len(again.completed) != len(last.completed) || len(app.containers) != 1 {
		t.Errorf("a repeated call must get the same reply and change nothing: %+v", again)
	}
}

func TestContainersAreMatchedToGroupsByPriority(t *testing.T) {
	f := start(t, Config{Nodes: nodes(1, 16)})
	app := f.submit(Job{
		Queue:  queueA,
		Groups: []Group{{Name: "default", Priority: 5, Size: gb(1)}, {Name: "large", Priority: 2, Size: gb(4)}},
		Tasks:  []Task{{Group: "misspelt", Duration: Forever}, {Group: "large", Duration: Forever}},
	})
	f.wait(2)
	f.wantHeld(queueA, 4) // The lower number is served first.
	f.wait(2)
	for _, c := range app.containers {
		if want := map[string]resources{"misspelt": gb(1), "large": gb(4)}[c.task.Group]; c.size() != want {
			t.Errorf("the task of group %q runs in %v", c.task.Group, c.size())
		}
	}
	f.wantHeld(queueA, 5)
}

func TestRequestsAreAbsoluteCountsSentAfterAChange(t *testing.T) {
	f := start(t, Config{Nodes: twoRacks(4)})
	m := f.submit(on("left-1", "left-1", "left-2", "")).master
	counts := func() map[location]int {
		rows := map[location]int{}
		for _, a := range m.nextCall(0).asks {
			rows[a.at] = a.count
		}
		return rows
	}
	if got, want := counts(), (map[location]int{anywhere: 4, {rack: "left"}: 3, {host: "left-1"}: 2, {host: "left-2"}: 1}); !cmp.Equal(got, want) {
		t.Errorf("first call: %v", got)
	}
	if got := counts(); len(got) != 0 {
		t.Errorf("nothing changed, yet it sent %v", got)
	}
	m.groups[0].take(0)
	if got, want := counts(), (map[location]int{anywhere: 3, {rack: "left"}: 2, {host: "left-1"}: 1}); !cmp.Equal(got, want) {
		t.Errorf("after one task: %v", got)
	}
}

func TestOnlyTheAnyRowIsPending(t *testing.T) {
	f := start(t, Config{Nodes: twoRacks(4)})
	f.submit(on("left-1", "left-2", "right-1"))
	f.wait(1)
	if got := f.cellOf(queueA).Pending.Memory; got != 3*1024 {
		t.Errorf("pending is %d MB", got)
	}
}

func TestLocalityIsPreferredThenRelaxed(t *testing.T) {
	f := start(t, Config{Nodes: twoRacks(8)})
	app := f.submit(on("right-2", "right-2", "right-2", "right-2", "right-2", "right-2", "right-2", "right-2"))
	f.wait(3)
	wantHosts(t, app, hosts{"right-2": 8})

	f = start(t, Config{Nodes: twoRacks(4)})
	f.fill("left-1", "right-1", "right-2")
	app = f.submit(on("left-1"))
	f.wait(4)
	wantHosts(t, app, hosts{})
	f.wait(4)
	wantHosts(t, app, hosts{"left-2": 1})

	f = start(t, Config{Nodes: twoRacks(4)})
	f.fill("left-1", "left-2", "right-1")
	app = f.submit(on("left-1"))
	f.wait(10)
	wantHosts(t, app, hosts{"right-2": 1})
}

func TestStrictLocalityTakesOnlyItsHosts(t *testing.T) {
	f := start(t, Config{Nodes: twoRacks(4)})
	blocker := f.fill("left-1")
	job := on("left-1")
	job.Groups[0].Strict = true
	app := f.submit(job)
	f.wait(300)
	wantHosts(t, app, hosts{})
	if r := app.requests[0]; r.total.relax || r.local[location{rack: "left"}].relax || !r.local[location{host: "left-1"}].relax {
		t.Errorf("only the host's row may be relaxed: %+v, %+v", r.total, r.local)
	}
	blocker.Stop()
	f.wait(3)
	wantHosts(t, app, hosts{"left-1": 1})
}

func TestASurplusContainerIsReleasedAndHidden(t *testing.T) {
	f := start(t, Config{Nodes: nodes(1, 4)})
	app := f.endless(queueA, 1, 1)
	f.wait(5)
	// The RM's count is out of date, as when a grant crosses an update.
	app.requests[0].setCount(1)
	f.wait(1)
	f.wantHeld(queueA, 2)
	if answer := app.master.poll(0); len(answer.completed) != 0 || len(app.lastReply.completed) != 1 {
		t.Errorf("the RM reported %d completions, and the application saw %d", len(app.lastReply.completed), len(answer.completed))
	}
	f.wantHeld(queueA, 1)
}

func TestStagesAndDelays(t *testing.T) {
	f := start(t, Config{Nodes: nodes(2, 4)})
	app := f.submit(Job{Queue: queueA, Groups: []Group{{Size: gb(1)}}, Tasks: []Task{
		{Duration: 10 * time.Second, Stage: 1, Delay: 20 * time.Second}, {Duration: 10 * time.Second}, {Duration: 30 * time.Second},
	}})
	f.wait(45)
	f.wantHeld(queueA, 0)
	f.wait(100)
	if at, done := app.Finished(); !done || at != 64*time.Second || f.Totals().WorkDone != 50*1024 {
		t.Errorf("finished: %v at %v, with %+v", done, at, f.Totals())
	}
}
