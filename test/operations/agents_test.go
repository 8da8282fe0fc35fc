package operations

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	"fedq/federation/api"
	"fedq/globalqueue"
	"fedq/subcluster"
	"fedq/subcluster/sim"
	"fedq/test/internal/cluster"
)

// agent is a real agent in the test's process, on a simulated RM whose tasks keep ending and starting.
type agent struct {
	mutex    sync.Mutex
	received []receipt
}

// receipt is one Targets message, and the stream that it came on.
type receipt struct {
	*api.Targets
	at     time.Time
	stream grpc.ClientStream
}

func startAgent(t *testing.T, id string, planners []string) *agent {
	return startAgentWith(t, id, planners, insecure.NewCredentials())
}

func startAgentWith(t *testing.T, id string, planners []string, creds credentials.TransportCredentials) *agent {
	size := globalqueue.Resources{Memory: 1024, VCores: 1}
	rm, err := sim.New(sim.Config{
		Nodes:  sim.Nodes(id, 2, size.Times(8)),
		Queues: []globalqueue.Queue{{Path: "root.etl", Capacity: "50"}, {Path: "root.adhoc", Capacity: "50"}},
	})
	must(t, err)
	// Each task starts later than the one before, and soon ends, so that plans keep changing.
	job := sim.Batch("root.etl", 1000, size, 2500*time.Millisecond)
	for i := range job.Tasks {
		job.Tasks[i].Delay = time.Duration(i*i%7+2*i) * time.Second / 2
	}
	_, err = rm.Submit(job)
	must(t, err)
	a := &agent{}
	conn, err := api.Dial(planners, creds, grpc.WithStreamInterceptor(a.intercept))
	must(t, err)
	var running sync.WaitGroup
	running.Go(func() {
		defer conn.Close()
		options := subcluster.Options{ID: globalqueue.SubClusterID(id), Driver: sim.NewPaced(rm, 200*time.Millisecond), Planners: conn}
		if err := subcluster.Run(t.Context(), options); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(running.Wait)
	return a
}

func (a *agent) intercept(ctx context.Context, description *grpc.StreamDesc, conn *grpc.ClientConn, method string,
	open grpc.Streamer, options ...grpc.CallOption,
) (grpc.ClientStream, error) {
	stream, err := open(ctx, description, conn, method, options...)
	if err != nil {
		return nil, err
	}
	return watchedStream{stream, a}, nil
}

type watchedStream struct {
	grpc.ClientStream
	agent *agent
}

func (s watchedStream) RecvMsg(into any) error {
	err := s.ClientStream.RecvMsg(into)
	if targets := into.(*api.PlannerMessage).GetTargets(); targets.GetPlan() > 0 {
		s.agent.mutex.Lock()
		defer s.agent.mutex.Unlock()
		s.agent.received = append(s.agent.received, receipt{targets, time.Now(), s.ClientStream})
	}
	return err
}

func (a *agent) receipts() []receipt {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	return a.received
}

// await returns the first targets since a moment that fit.
func (a *agent) await(t *testing.T, what string, since time.Time, fits func(receipt) bool) (found receipt) {
	t.Helper()
	cluster.WaitUntil(t, what, func() error {
		var last receipt
		for _, last = range a.receipts() {
			if last.at.After(since) && fits(last) {
				found = last
				return nil
			}
		}
		return fmt.Errorf("the last targets were %v", last.Targets)
	})
	return found
}

func (a *agent) awaitMode(t *testing.T, mode api.Mode) receipt {
	t.Helper()
	return a.await(t, "the agent is in "+mode.String(), time.Now(), func(r receipt) bool { return r.GetMode() == mode })
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
