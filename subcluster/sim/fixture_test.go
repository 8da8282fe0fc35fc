package sim

import (
	"testing"
	"time"

	"fedq/globalqueue"
	"fedq/subcluster"
)

const (
	queueA globalqueue.QueuePath = "root.a"
	queueB globalqueue.QueuePath = "root.b"
)

func gb(n int64) resources { return resources{Memory: n * 1024, VCores: 1} }

func halves() []globalqueue.Queue {
	return []globalqueue.Queue{{Path: queueA, Capacity: "50"}, {Path: queueB, Capacity: "50"}}
}

type fixture struct {
	*RM
	t *testing.T
}

// start returns an RM with two equal queues, unless config has its own.
func start(t *testing.T, config Config) fixture {
	t.Helper()
	if config.Queues == nil {
		config.Queues = halves()
	}
	rm, err := New(config)
	if err != nil {
		t.Fatal(err)
	}
	return fixture{rm, t}
}

func nodes(count int, sizeGB int64) []Node {
	return Nodes("n", count, resources{Memory: sizeGB * 1024, VCores: sizeGB})
}

// twoRacks has the hosts left-1, left-2, right-1 and right-2.
func twoRacks(sizeGB int64) []Node {
	return append(Nodes("left", 2, gb(sizeGB)), Nodes("right", 2, gb(sizeGB))...)
}

func (f fixture) submit(job Job) *Application {
	f.t.Helper()
	app, err := f.Submit(job)
	if err != nil {
		f.t.Fatal(err)
	}
	return app
}

func (f fixture) endless(queue globalqueue.QueuePath, count int, sizeGB int64) *Application {
	f.t.Helper()
	return f.submit(Batch(queue, count, gb(sizeGB), Forever))
}

func (f fixture) wait(seconds float64) {
	f.Advance(f.Now() + time.Duration(seconds*float64(time.Second)))
}

func (f fixture) wantHeld(queue globalqueue.QueuePath, wantGB int64) {
	f.t.Helper()
	if got := f.Held(queue).Memory / 1024; got != wantGB {
		f.t.Fatalf("at %v, %s holds %d GB, want %d", f.Now(), queue, got, wantGB)
	}
}

func (f fixture) cellOf(queue globalqueue.QueuePath) subcluster.Cell {
	state, _ := f.Read(f.t.Context())
	for _, cell := range state.Cells {
		if cell.Queue == queue {
			return cell
		}
	}
	return subcluster.Cell{}
}

// steer gives the orders an hour's lease and the default settings, unless they have their own.
func (f fixture) steer(orders subcluster.Orders) {
	f.t.Helper()
	if orders.Lease == 0 {
		orders.Lease = time.Hour
	}
	if orders.Settings.Calculator == "" {
		orders.Settings = globalqueue.DefaultSettings()
	}
	if err := f.Steer(f.t.Context(), orders); err != nil {
		f.t.Fatal(err)
	}
}

func ideal(queue globalqueue.QueuePath, idealGB int64, service subcluster.Service) subcluster.QueueOrder {
	return subcluster.QueueOrder{QueueInPartition: subcluster.QueueInPartition{Queue: queue}, Ideal: resources{Memory: idealGB * 1024}, Service: service}
}

func notices(containers ...*container) []subcluster.Notice {
	var list []subcluster.Notice
	for _, c := range containers {
		list = append(list, subcluster.Notice{Container: c.id, Grace: 15 * time.Second})
	}
	return list
}

// where returns the nodes that an application's tasks run on, as a count for each.
func where(app *Application) map[subcluster.NodeID]int {
	hosts := map[subcluster.NodeID]int{}
	for _, c := range app.containers {
		if c.task != nil {
			hosts[c.node.ID]++
		}
	}
	return hosts
}
