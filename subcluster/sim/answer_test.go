package sim

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"fedq/subcluster"
)

// mapsAndReducers runs two maps and then three reducers, in order of age, each for 1000 s.
func mapsAndReducers(t *testing.T, answer Answer, strict bool) (fixture, *Application, []*container) {
	f := start(t, Config{Nodes: nodes(1, 8), StrictContracts: strict})
	job := Batch(queueA, 5, gb(1), 1000*time.Second)
	job.Answer, job.CheckpointTime, job.Started = answer, 5*time.Second, 5
	job.Tasks[2].Reducer, job.Tasks[3].Reducer, job.Tasks[4].Reducer = true, true, true
	app := f.submit(job)
	f.wait(100)
	return f, app, append([]*container{}, app.containers...)
}

func gone(containers []*container) []int {
	var indexes []int
	for i, c := range containers {
		if c.gone {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

func TestAnswersToANoticeForAMapAndTheOldestReducer(t *testing.T) {
	tests := map[string]struct {
		answer          Answer
		strict          bool
		gone            []int
		killed, yielded int
		lostSeconds     float64
	}{
		"noop, strict":           {Noop, true, nil, 0, 0, 0},
		"noop, negotiable":       {Noop, false, nil, 0, 0, 0},
		"kill, strict":           {Kill, true, []int{0, 2}, 2, 0, 202},
		"kill, negotiable":       {Kill, false, []int{0, 2}, 2, 0, 202},
		"checkpoint, strict":     {Checkpoint, true, []int{2}, 0, 1, 5},
		"checkpoint, negotiable": {Checkpoint, false, []int{3, 4}, 0, 2, 10},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			f, _, containers := mapsAndReducers(t, test.answer, test.strict)
			f.steer(subcluster.Orders{Notices: notices(containers[0], containers[2])})
			f.wait(10)
			got := f.Totals()
			if !cmp.Equal(gone(containers), test.gone) || got.Killed != test.killed || got.Yielded != test.yielded || got.WorkLost != test.lostSeconds*1024 {
				t.Errorf("gone: %v, totals: %+v", gone(containers), got)
			}
		})
	}
}

func TestCheckpointsUnderWayAreDeducted(t *testing.T) {
	f, _, containers := mapsAndReducers(t, Checkpoint, false)
	f.steer(subcluster.Orders{Notices: notices(containers[0])})
	f.wait(2)
	f.steer(subcluster.Orders{Notices: notices(containers[0], containers[1])})
	f.wait(10)
	if got := gone(containers); !cmp.Equal(got, []int{4}) {
		t.Errorf("gone: %v", got)
	}
}

func TestCheckpointsCoverCoresAsWellAsMemory(t *testing.T) {
	f, app, containers := mapsAndReducers(t, Checkpoint, false)
	app.master.answer(contract{named: containers[:1], amount: resources{Memory: 1024, VCores: 2}})
	f.wait(10)
	if got := gone(containers); !cmp.Equal(got, []int{3, 4}) {
		t.Errorf("gone: %v", got)
	}
}

func TestAKilledTaskStartsAgainAndACheckpointedOneResumes(t *testing.T) {
	for answer, want := range map[Answer]time.Duration{Noop: 1118 * time.Second, Kill: 1103 * time.Second, Checkpoint: 1007 * time.Second} {
		f, app, containers := mapsAndReducers(t, answer, true)
		orders := subcluster.Orders{Notices: notices(containers[4])}
		f.steer(orders)
		f.wait(15)
		orders.Kills = []subcluster.ContainerID{containers[4].id}
		f.steer(orders)
		f.wait(2000)
		if at, done := app.Finished(); !done || at != want {
			t.Errorf("%q: finished %v at %v, want %v", answer, done, at, want)
		}
	}
}

func TestACheckpointThatIsCutShortSavesNothing(t *testing.T) {
	f, app, containers := mapsAndReducers(t, Checkpoint, true)
	orders := subcluster.Orders{Notices: []subcluster.Notice{{Container: containers[4].id, Grace: 3 * time.Second}}}
	f.steer(orders)
	f.wait(3)
	orders.Kills = []subcluster.ContainerID{containers[4].id}
	f.steer(orders)
	f.wait(2000)
	if at, _ := app.Finished(); at != 1106*time.Second || f.Totals().WorkLost != 103*1024 {
		t.Errorf("finished at %v with %+v", at, f.Totals())
	}
}

func TestPreemptionIsNoFailureHoweverOften(t *testing.T) {
	f, app, _ := mapsAndReducers(t, Kill, false)
	for range 10 {
		f.steer(subcluster.Orders{Notices: notices(app.containers...)})
		f.wait(10)
	}
	f.wait(1000)
	if _, done := app.Finished(); !done || f.Totals().Killed != 50 || f.Totals().WorkDone != 5*1000*1024 {
		t.Errorf("finished: %v, with %+v", done, f.Totals())
	}
}
