//go:build linux

package faults

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/rpc"
	"net/rpc/jsonrpc"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"fedq/globalqueue"
	"fedq/subcluster"
	"fedq/subcluster/sim"
	"fedq/test/faults/internal/history"
	"fedq/test/internal/cluster"
)

// Each sub-cluster has two partitions. In the default one, root.a fills east and root.b fills west, and each
// waits in the other: that is fair, but would call for kills if either sub-cluster were forgotten. In the busy
// one root.a wants everything and root.b comes and goes, so that plans change and containers are really preempted.
const (
	busy            = globalqueue.Partition("busy")
	containersInAll = 8 // of one partition of one sub-cluster
)

var (
	containerSize = globalqueue.Resources{Memory: 1024, VCores: 1}
	queues        = []globalqueue.QueuePath{"root.a", "root.b"}
)

// subCluster is a simulated RM, which outlives its agents.
type subCluster struct {
	id      string
	rig     *rig
	rm      *sim.Paced
	server  *rpc.Server
	address string
	// agents lists every run. The last is the one that faults act on.
	agents []*agent

	// These are guarded by rm.
	down     int
	visitor  *sim.Application
	balanced map[subcluster.ContainerID]bool
}

func newSubCluster(t *testing.T, r *rig, id string, holder int) *subCluster {
	config := sim.Config{Heartbeat: 50 * time.Millisecond}
	for _, partition := range []globalqueue.Partition{"", busy} {
		config.Nodes = append(config.Nodes, sim.Node{
			ID: subcluster.NodeID(id + "-" + string(partition)), Partition: partition, Size: containerSize.Times(containersInAll),
		})
	}
	for _, path := range queues {
		config.Queues = append(config.Queues, globalqueue.Queue{
			Path: path, Capacity: "50", Partitions: map[globalqueue.Partition]globalqueue.PartitionShare{busy: {Capacity: "50"}},
		})
	}
	rm, err := sim.New(config)
	must(t, err)
	holding := sim.Batch(queues[holder], containersInAll, containerSize, sim.Forever)
	holding.Started = containersInAll
	waiting := sim.Batch(queues[1-holder], containersInAll, containerSize, sim.Forever)
	for _, job := range []sim.Job{holding, waiting, busyJob(queues[0], containersInAll)} {
		_, err = rm.Submit(job)
		must(t, err)
	}
	s := &subCluster{id: id, rig: r, rm: sim.NewPaced(rm, 0), server: rpc.NewServer(), balanced: map[subcluster.ContainerID]bool{}}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	s.address = listener.Addr().String()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go s.server.ServeCodec(jsonrpc.NewServerCodec(conn))
		}
	}()
	return s
}

func busyJob(queue globalqueue.QueuePath, containers int) sim.Job {
	job := sim.Batch(queue, containers, containerSize, sim.Forever)
	job.Groups[0].Partition = busy
	return job
}

// comeOrGo stops root.b's job in the busy partition or, if it has none, starts one.
func (s *subCluster) comeOrGo(containers int) (err error) {
	s.rm.Do(func(rm *sim.RM) {
		if s.visitor == nil {
			s.visitor, err = rm.Submit(busyJob(queues[1], containers))
			return
		}
		s.visitor.Stop()
		s.visitor = nil
	})
	return err
}

func (s *subCluster) takeDown() (bringUp func()) {
	s.rm.Do(func(*sim.RM) { s.down++ })
	return func() { s.rm.Do(func(*sim.RM) { s.down-- }) }
}

// agent is one run of the recording agent, and the RM's end of its calls.
type agent struct {
	*cluster.Process
	home   *subCluster
	name   string
	events string

	// These are guarded by the RM.
	readAt, leaseEnd time.Duration

	offset int64
	noted  []history.Event
}

func (s *subCluster) agent() *agent { return s.agents[len(s.agents)-1] }

func (s *subCluster) startAgent(t *testing.T) {
	a := &agent{home: s, name: fmt.Sprintf("%s-%d", s.id, len(s.agents)), events: filepath.Join(t.TempDir(), "events")}
	must(t, s.server.RegisterName(a.name, a))
	a.Process = cluster.StartProcess(t, "agent "+a.name, s.rig.programs.agent, "-name", a.name, "-id", s.id,
		"-rm", s.address, "-events", a.events, "-planners", strings.Join(s.rig.Addresses(), ","))
	s.agents = append(s.agents, a)
}

func (a *agent) Read(interval time.Duration, state *subcluster.State) (err error) {
	a.home.rm.Do(func(rm *sim.RM) {
		if a.home.down > 0 {
			err = errors.New("the RM is down")
			return
		}
		a.readAt = history.Now()
		*state, err = rm.Read(context.Background())
		state.Interval = interval
	})
	return err
}

func (a *agent) Inventory(scope subcluster.Scope, inventory *subcluster.Inventory) (err error) {
	a.home.rm.Do(func(rm *sim.RM) {
		*inventory, err = rm.Inventory(context.Background(), scope)
		for _, container := range inventory.Containers {
			a.home.balanced[container.ID] = container.Partition != busy
		}
	})
	return err
}

func (a *agent) Steer(orders subcluster.Orders, _ *bool) (err error) {
	a.home.rm.Do(func(rm *sim.RM) {
		order := history.Order{Agent: a.name, SubCluster: a.home.id, ReadAt: a.readAt, At: history.Now(), Lease: orders.Lease, Ideals: history.Ideals{}}
		for _, queue := range orders.Queues {
			order.Ideals.Add(string(queue.Queue), string(queue.Partition), queue.Ideal.Memory)
		}
		for _, notice := range orders.Notices {
			order.Notices = append(order.Notices, history.Victim{Container: string(notice.Container), Balanced: a.home.balanced[notice.Container]})
		}
		for _, kill := range orders.Kills {
			order.Kills = append(order.Kills, history.Victim{Container: string(kill), Balanced: a.home.balanced[kill]})
		}
		if order.Lease != 0 || len(order.Notices)+len(order.Kills) > 0 {
			a.home.rig.record(func(h *history.History) { h.Orders = append(h.Orders, order) })
		}
		a.leaseEnd = order.ReadAt + order.Lease
		orders.Lease = max(a.leaseEnd-order.At, 0)
		err = rm.Steer(context.Background(), orders)
	})
	return err
}

// readEvents returns all that the agent has noted, but for a last line that it is still writing.
func (a *agent) readEvents(t *testing.T) []history.Event {
	content, _ := os.ReadFile(a.events) // an agent that is killed at once leaves none
	for line := range bytes.Lines(content[a.offset:]) {
		if !bytes.HasSuffix(line, []byte("\n")) {
			break
		}
		var event history.Event
		must(t, json.Unmarshal(line, &event))
		a.noted, a.offset = append(a.noted, event), a.offset+int64(len(line))
	}
	return a.noted
}

// held returns the plan that the agent last acknowledged, if it is giving orders under a lease.
func (a *agent) held(t *testing.T) (plan history.PlanID) {
	for _, event := range a.readEvents(t) {
		if event.Report != nil {
			plan = event.Report.Acknowledged
		}
	}
	a.home.rm.Do(func(*sim.RM) {
		if a.leaseEnd <= history.Now() {
			plan = history.PlanID{}
		}
	})
	return plan
}
