package sim

import (
	"testing"
	"time"

	"fedq/subcluster"
)

func session(settings Session, tasks ...Task) Job {
	return Job{Queue: queueA, Groups: []Group{{Size: gb(1)}}, Tasks: tasks, Session: &settings}
}

// later is a task that keeps a session open.
var later = Task{Duration: time.Second, Stage: 9, Delay: time.Hour}

func short(count int) []Task { return Batch(queueA, count, gb(1), 10*time.Second).Tasks }

func TestAContainerOutlivesItsTaskAndServesTheNext(t *testing.T) {
	f := start(t, Config{Nodes: nodes(1, 1)})
	app := f.submit(session(Session{}, short(3)...))
	f.wait(60)
	if at, _ := app.Finished(); f.containerCount != 1 || at != 32*time.Second {
		t.Errorf("it used %d containers and ended at %v", f.containerCount, at)
	}
}

func TestIdleContainersCountAsUsedUntilTheirTimeout(t *testing.T) {
	for minimum := range int64(3) {
		f := start(t, Config{Nodes: nodes(4, 1)})
		f.submit(session(Session{IdleTimeout: 20 * time.Second, MinimumHeld: int(minimum)}, append(short(4), later)...))
		f.wait(30)
		f.wantHeld(queueA, 4)
		f.wait(300)
		f.wantHeld(queueA, minimum)
	}
}

// The session holds a container on left-1, the only node with room, from second 16. Its next task wants another host.
func TestAHeldContainerRelaxesLocalityAfterEachDelay(t *testing.T) {
	tests := map[string]struct {
		host     subcluster.NodeID
		settings Session
		after    float64 // seconds until it is reused, or released
		reused   bool
	}{
		"node-local at once":            {"left-1", Session{}, 0, true},
		"rack-local after one delay":    {"left-2", Session{}, 5, true},
		"anywhere after two":            {"right-1", Session{}, 10, true},
		"not anywhere if switched off":  {"right-1", Session{NoAnyReuse: true}, 5, false},
		"not in the rack if that's off": {"left-2", Session{NoRackReuse: true, NoAnyReuse: true}, 0, false},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			f := start(t, Config{Nodes: twoRacks(1)})
			f.fill("left-2", "right-1", "right-2")
			test.settings.LocalityDelay, test.settings.IdleTimeout = 5*time.Second, time.Hour
			app := f.submit(session(test.settings, Task{Duration: 10 * time.Second}, Task{Duration: Forever, Stage: 1, Host: test.host}))
			f.wait(11)
			held := app.containers[0]
			if f.wait(test.after); test.after > 0 && (held.task != nil || held.gone) {
				t.Fatal("it did not wait")
			}
			f.wait(2)
			if reused := held.task != nil; reused != test.reused || held.gone == reused {
				t.Errorf("reused: %v, released: %v", reused, held.gone)
			}
		})
	}
}

func TestANewContainerIsTriedAtAllLevelsAtOnce(t *testing.T) {
	f := start(t, Config{Nodes: twoRacks(1)})
	f.fill("left-2", "right-1", "right-2")
	app := f.submit(session(Session{LocalityDelay: time.Hour, NoRackReuse: true, NoAnyReuse: true}, Task{Duration: Forever, Host: "right-1"}))
	f.wait(5)
	wantHosts(t, app, hosts{"left-1": 1})
}

func TestANewContainerWithNoWorkIsReleasedAtOnce(t *testing.T) {
	f := start(t, Config{Nodes: nodes(1, 4)})
	app := f.submit(session(Session{IdleTimeout: time.Hour, MinimumHeld: 4}, Task{Duration: Forever}))
	f.wait(5)
	app.requests[0].setCount(1)
	f.wait(2)
	if f.wantHeld(queueA, 1); f.containerCount != 2 {
		t.Errorf("%d containers were granted", f.containerCount)
	}
}

func twoPriorities(tasks ...Task) Job {
	job := session(Session{}, tasks...)
	job.Groups = []Group{{Name: "low", Priority: 9, Size: gb(1)}, {Name: "high", Priority: 1, Size: gb(1)}}
	return job
}

func TestANewContainerIsKeptForThePriorityItWasGrantedFor(t *testing.T) {
	f := start(t, Config{Nodes: nodes(1, 1)})
	// The urgent task turns up between the grant and its delivery.
	app := f.submit(twoPriorities(Task{Group: "low", Duration: Forever}, Task{Group: "high", Duration: Forever, Delay: 1700 * time.Millisecond}))
	f.wait(60)
	kept := app.containers[0]
	if kept.number != 1 || kept.task != nil {
		t.Fatalf("container %d runs %+v", kept.number, kept.task)
	}
	if err := f.AddNodes(Node{ID: "more", Size: gb(1)}); err != nil {
		t.Fatal(err)
	}
	f.wait(5)
	if kept.task == nil || kept.task.Group != "low" || f.containerCount != 2 {
		t.Errorf("it runs %+v, and %d were granted", kept.task, f.containerCount)
	}
}

func TestAReusedContainerServesAnyPriority(t *testing.T) {
	f := start(t, Config{Nodes: nodes(1, 1)})
	app := f.submit(twoPriorities(
		Task{Group: "low", Duration: 10 * time.Second}, Task{Group: "low", Duration: Forever}, Task{Group: "high", Duration: Forever, Delay: 5 * time.Second}))
	f.wait(20)
	if c := app.containers[0]; c.number != 1 || c.task.Group != "high" {
		t.Errorf("container %d runs %+v", c.number, c.task)
	}
}

func TestASessionMeetsOnlyANegotiableContractWithIdleContainers(t *testing.T) {
	for strict, want := range map[bool]Totals{false: {Yielded: 1, Killed: 1}, true: {Killed: 2}} {
		f := start(t, Config{Nodes: nodes(3, 1), StrictContracts: strict})
		job := session(Session{IdleTimeout: time.Hour}, Task{Duration: Forever}, Task{Duration: Forever}, Task{Duration: time.Second})
		job.Answer = Kill
		app := f.submit(job)
		f.wait(10)
		f.steer(subcluster.Orders{Notices: notices(app.containers[0], app.containers[1])})
		f.wait(1)
		if got := f.Totals(); got.Yielded != want.Yielded || got.Killed != want.Killed {
			t.Errorf("strict %v: %+v", strict, got)
		}
	}
}
