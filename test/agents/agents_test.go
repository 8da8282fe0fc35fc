// Package agents_test checks how agents join and leave, against real planner processes.
package agents_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"fedq/federation/api"
	"fedq/globalqueue"
	"fedq/subcluster"
	"fedq/subcluster/sim"
	"fedq/test/internal/cluster"
)

// countedRM lets a test wait for an agent to have taken many steps, where nothing else is meant to happen.
type countedRM struct {
	*sim.Paced
	reads atomic.Int64
}

func (rm *countedRM) Read(ctx context.Context) (subcluster.State, error) {
	defer rm.reads.Add(1)
	return rm.Paced.Read(ctx)
}

func (rm *countedRM) waitForSteps(t *testing.T, count int64) {
	goal := rm.reads.Load() + count
	cluster.WaitUntil(t, "the agent has gone on", func() error { return unless(rm.reads.Load() >= goal, "it has not") })
}

func (rm *countedRM) waitForLease(t *testing.T, want bool) {
	t.Helper()
	cluster.WaitUntil(t, fmt.Sprint("the RM's lease is ", want), func() (err error) {
		rm.Do(func(rm *sim.RM) { err = unless(rm.Leased() == want, "it is not") })
		return err
	})
}

func unless(holds bool, otherwise any) error {
	if holds {
		return nil
	}
	return fmt.Errorf("%v", otherwise)
}

func startPlanner(t *testing.T) *cluster.Cluster {
	t.Parallel()
	return cluster.Start(t, cluster.Options{Flags: []string{"--interval=100ms"}})
}

// startAgent runs an agent on a new RM whose reads fail with fault. Its name shows as the sub-cluster's RM.
func startAgent(t *testing.T, c *cluster.Cluster, fault error, options subcluster.Options) (rm *countedRM, stop func()) {
	simulated, err := sim.New(sim.Config{
		Nodes:  sim.Nodes("node", 2, globalqueue.Resources{Memory: 8192, VCores: 8}),
		Queues: []globalqueue.Queue{{Path: "root.a", Capacity: "100"}},
	})
	if err != nil {
		t.Fatal(err)
	}
	rm = &countedRM{Paced: sim.NewPaced(simulated, 100*time.Millisecond)}
	rm.SetFault(fault)
	options.Driver, options.Planners = rm, cluster.Dial(t, c.Addresses()...)
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		if err := subcluster.Run(ctx, options); err != nil {
			t.Error(err)
		}
	})
	stop = func() { cancel(); running.Wait() }
	t.Cleanup(stop)
	return rm, stop
}

func waitFor(t *testing.T, c *cluster.Cluster, id, what string, holds func(*api.SubCluster) bool) (found *api.SubCluster) {
	t.Helper()
	cluster.WaitUntil(t, id+" "+what, func() error {
		list, err := c.Admin.ListSubClusters(t.Context(), &api.ListSubClustersRequest{})
		for _, found = range list.GetSubclusters() {
			if found.GetId() == id {
				return unless(holds(found), found)
			}
		}
		return errors.Join(errors.New("it is not registered"), err)
	})
	return found
}

func waitForEastOn(t *testing.T, c *cluster.Cluster, rm string) (registration uint64) {
	t.Helper()
	return waitFor(t, c, "east", "runs on "+rm, func(s *api.SubCluster) bool {
		return s.GetResourceManager() == rm && s.GetState() == api.SubClusterState_SUB_CLUSTER_STATE_RUNNING && s.GetAcknowledgedPlan() > 0
	}).GetRegistration()
}

func TestOnlyTheAgentOfTheActiveRMRegisters(t *testing.T) {
	for name, inactive := range map[string]error{"on standby": subcluster.ErrStandby, "down": errors.New("connection refused")} {
		t.Run(name, func(t *testing.T) {
			c := startPlanner(t)
			first, _ := startAgent(t, c, nil, subcluster.Options{ID: "east", ResourceManager: "rm1"})
			registration := waitForEastOn(t, c, "rm1")
			second, _ := startAgent(t, c, inactive, subcluster.Options{ID: "east", ResourceManager: "rm2"})
			second.waitForSteps(t, 10)
			if waitForEastOn(t, c, "rm1") != registration {
				t.Error("the inactive RM's agent took the registration")
			}

			first.SetFault(inactive)
			second.SetFault(nil)
			waitForEastOn(t, c, "rm2")
			second.SetFault(inactive)
			first.SetFault(nil)
			waitForEastOn(t, c, "rm1")
		})
	}
}

func TestAFencedAgentLetsGoUntilItsSuccessorLeaves(t *testing.T) {
	c := startPlanner(t)
	first, _ := startAgent(t, c, nil, subcluster.Options{ID: "east", ResourceManager: "first"})
	waitForEastOn(t, c, "first")
	c.Run(t, "subclusters", "enforce", "east")
	first.waitForLease(t, true)

	second, stopSecond := startAgent(t, c, nil, subcluster.Options{ID: "east", ResourceManager: "second"})
	registration := waitForEastOn(t, c, "second")
	second.waitForLease(t, true)
	first.waitForLease(t, false)
	first.waitForSteps(t, 45) // longer than it waits between tries
	if waitForEastOn(t, c, "second") != registration {
		t.Error("the agents took turns")
	}

	stopSecond()
	first.waitForLease(t, true)
}

func TestTheStopFileWorksWithoutAPlanner(t *testing.T) {
	t.Parallel()
	c := cluster.Start(t, cluster.Options{Flags: []string{"--interval=100ms", "--lease=10m"}})
	stopFile := filepath.Join(t.TempDir(), "stop")
	rm, _ := startAgent(t, c, nil, subcluster.Options{ID: "east", ResourceManager: "rm", StopFile: stopFile})
	waitForEastOn(t, c, "rm")
	c.Run(t, "subclusters", "enforce", "east")
	rm.waitForLease(t, true)

	c.Planners[0].Kill()
	if err := os.WriteFile(stopFile, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	rm.waitForLease(t, false)
	c.Planners[0].Start(t)
	waitFor(t, c, "east", "shows as stopped", (*api.SubCluster).GetStopped)
	if err := os.Remove(stopFile); err != nil {
		t.Fatal(err)
	}
	rm.waitForLease(t, true)
}

const schedulerReply = `{"scheduler": {"schedulerInfo": {"type": "capacityScheduler", "queueName": "root",
  "capacities": {"queueCapacitiesByPartition": [{"partitionName": "", "effectiveMaxResource": {"memory": 8192, "vCores": 8}}]},
  "queues": {"queue": [{"queueName": "a", "numActiveApplications": 0, "userLimitFactor": 1,
    "capacities": {"queueCapacitiesByPartition": [{"partitionName": "", "absoluteCapacity": 100, "absoluteMaxCapacity": 100,
      "effectiveMinResource": {"memory": 8192, "vCores": 8}, "effectiveMaxResource": {"memory": 8192, "vCores": 8}}]}}]}}}}`

func TestAnRMThatAnswersNonsenseOrNothingGoesStaleAlone(t *testing.T) {
	c := startPlanner(t)
	var nonsense atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case nonsense.Load():
			fmt.Fprint(w, "<html>Back soon</html>")
		case r.URL.Path == "/ws/v1/cluster/info":
			fmt.Fprint(w, `{"clusterInfo": {"state": "STARTED", "haState": "ACTIVE", "startedOn": 1}}`)
		default:
			fmt.Fprint(w, schedulerReply)
		}
	}))
	defer server.Close()
	c.StartAgent(t, "west", "--rm", server.URL, "--rm-interval=100ms")
	east, _ := startAgent(t, c, nil, subcluster.Options{ID: "east", ResourceManager: "rm"})
	running := func(s *api.SubCluster) bool { return s.GetState() == api.SubClusterState_SUB_CLUSTER_STATE_RUNNING }
	staleAsLastKnown := func(s *api.SubCluster) bool {
		return s.GetState() == api.SubClusterState_SUB_CLUSTER_STATE_STALE && s.GetFault() != "" &&
			s.GetPartitions()[0].GetCapacity().GetMemory() == 8192
	}

	waitFor(t, c, "west", "runs", running)
	nonsense.Store(true)
	waitFor(t, c, "west", "is stale", staleAsLastKnown)
	nonsense.Store(false)
	waitFor(t, c, "west", "runs again", running)
	server.Close()
	last := waitFor(t, c, "west", "is stale again", staleAsLastKnown).GetAcknowledgedPlan()

	east.Do(func(rm *sim.RM) {
		if _, err := rm.Submit(sim.Batch("root.a", 4, globalqueue.Resources{Memory: 1024, VCores: 1}, sim.Forever)); err != nil {
			t.Error(err)
		}
	})
	waitFor(t, c, "east", "is planned for", func(s *api.SubCluster) bool {
		return running(s) && s.GetPartitions()[0].GetUsed().GetMemory() == 4096 && s.GetAcknowledgedPlan() > last
	})
}
