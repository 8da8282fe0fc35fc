package hadoop_test

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"fedq/globalqueue"
	"fedq/globalqueue/format"
	"fedq/subcluster"
	"fedq/subcluster/yarn"
	"fedq/test/internal/cluster"
	"fedq/test/internal/hadoop"
)

var restEverywhere = flag.Bool("rest-everywhere", false, "run all REST tests, on every release of Hadoop")

// restOnVersions runs a test on the default release, or on all.
func restOnVersions(t *testing.T, test func(t *testing.T, version string)) {
	if !*restEverywhere {
		test(t, "")
		return
	}
	for _, version := range hadoop.Versions {
		t.Run(version, func(t *testing.T) { test(t, version) })
	}
}

func restDriver(t *testing.T, options yarn.RESTOptions, addresses ...string) *yarn.RESTDriver {
	t.Helper()
	options.Addresses, options.Interval = addresses, 200*time.Millisecond
	driver, err := yarn.NewRESTDriver(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(driver.Close)
	return driver
}

func restContainers(n int64) globalqueue.Resources {
	return globalqueue.Resources{Memory: n * 1024, VCores: n}
}

func restAwaitCells(t *testing.T, driver subcluster.Driver, want ...subcluster.Cell) (state subcluster.State) {
	t.Helper()
	cluster.WaitUntil(t, "the driver reads the load", func() (err error) {
		if state, err = driver.Read(t.Context()); err == nil && !slices.Equal(want, state.Cells) {
			err = errors.New(cmp.Diff(want, state.Cells))
		}
		return err
	})
	return state
}

func restGet(t *testing.T, url, accept string) []byte {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Accept", accept)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return body
}

func restSave(t *testing.T, content []byte) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "saved")
	if err := os.WriteFile(file, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

func TestRESTReadsEachRelease(t *testing.T) {
	for _, version := range hadoop.Versions {
		t.Run(version, func(t *testing.T) { restReadRelease(t, version) })
	}
}

func restReadRelease(t *testing.T, version string) {
	// Two leaves have one short name, and each of the others meets another limit.
	c := hadoop.Start(t, hadoop.Options{
		Version: version, GPUsPerNode: 4, Nodes: []hadoop.Node{{MemoryMB: 16384}, {MemoryMB: 4096, Label: "ssd"}},
		Scheduler: map[string]string{
			"resource-calculator": "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator",
			"root.queues":         "etl,daily,small,users", "root.accessible-node-labels.ssd.capacity": "100",
			"root.maximum-capacity": "[memory=8192,vcores=8]", // which has no effect
			"root.etl.capacity":     "25", "root.etl.queues": "daily", "root.etl.daily.capacity": "100", "root.etl.priority": "2",
			"root.etl.accessible-node-labels.ssd.capacity": "100", "root.etl.daily.accessible-node-labels.ssd.capacity": "100",
			"root.daily.accessible-node-labels.idle.capacity": "100", "root.accessible-node-labels.idle.capacity": "100",
			"root.daily.capacity": "25", "root.daily.maximum-capacity": "25", "root.daily.user-limit-factor": "10",
			"root.small.capacity": "25", "root.small.maximum-am-resource-percent": "0.01",
			"root.users.capacity": "25", "root.users.auto-create-child-queue.enabled": "true", "root.users.leaf-queue-template.capacity": "50",
		},
	})
	c.Submit(t, hadoop.Load{Queue: "root.small", MasterMB: 1024, Containers: 1}).WaitToHold(t, 1)
	c.Submit(t, hadoop.Load{Queue: "root.small", MasterMB: 2048})
	c.Submit(t, hadoop.Load{Queue: "root.daily", Containers: 7})
	c.Submit(t, hadoop.Load{Queue: "root.etl.daily", Containers: 12})
	c.Submit(t, hadoop.Load{Queue: "root.etl.daily", Containers: 2, GPUs: 1, Label: "ssd"})

	driver := restDriver(t, yarn.RESTOptions{User: "fedq"}, c.RMs[0].URL)
	// The RM stops a user only once past the limit, so this one holds five containers, not four.
	limited := subcluster.Cell{
		Cell:    globalqueue.Cell{Queue: "root.etl.daily", Used: restContainers(5)},
		Blocked: restContainers(7), BlockedBy: "user-limit-factor",
	}
	cells := []subcluster.Cell{
		{Cell: globalqueue.Cell{Queue: "root.daily", Used: restContainers(4)}, Blocked: restContainers(3), BlockedBy: "the queue's local maximum"},
		limited,
		{Cell: globalqueue.Cell{Queue: "root.etl.daily", Partition: "ssd", Used: restContainers(2).With("yarn.io/gpu", 2)}},
		{
			Cell: globalqueue.Cell{Queue: "root.small", Used: restContainers(2)}, Masters: restContainers(1),
			Blocked: globalqueue.Resources{Memory: 2048, VCores: 1}, BlockedBy: "the limit on application masters",
		},
	}
	state := restAwaitCells(t, driver, cells...)
	sizes := map[globalqueue.Partition]globalqueue.Resources{
		"": restContainers(16).With("yarn.io/gpu", 4), "ssd": restContainers(4).With("yarn.io/gpu", 4), "idle": {},
	}
	if diff := cmp.Diff(sizes, state.Capacity); diff != "" {
		t.Errorf("capacity (-want +got):\n%s", diff)
	}
	if users := state.Queues[len(state.Queues)-1]; users.Leaf || !users.AutoCreates || state.Queues[1].Priority != 2 {
		t.Errorf("queues: %+v", state.Queues)
	}
	if !slices.ContainsFunc(state.Findings, func(f subcluster.Finding) bool { return strings.Contains(f.Problem, "monitor is off") }) {
		t.Errorf("findings: %+v", state.Findings)
	}

	t.Run("a global guarantee lets more of the demand count", func(t *testing.T) {
		order := subcluster.QueueOrder{QueueInPartition: subcluster.QueueInPartition{Queue: "root.etl.daily"}, Guaranteed: restContainers(8)}
		if err := driver.Steer(t.Context(), subcluster.Orders{Queues: []subcluster.QueueOrder{order}}); err != nil {
			t.Fatal(err)
		}
		cells[1].Pending, cells[1].Blocked = restContainers(3), restContainers(4)
		restAwaitCells(t, driver, cells...)
	})
	t.Run("saved replies", func(t *testing.T) { restCheckSavedReplies(t, c.RMs[0].URL) })
	t.Run("the imported tree gives what the RM gives", func(t *testing.T) {
		restCheckImport(t, filepath.Join(c.Folder, "rm1", "capacity-scheduler.xml"), c.RMs[0].URL, state)
	})
}

func restCheckSavedReplies(t *testing.T, url string) {
	var snapshots []string
	for _, syntax := range []string{"application/json", "application/xml"} {
		snapshots = append(snapshots, cluster.Run(t, "snapshot", "--from", "east="+restSave(t, restGet(t, url+"/ws/v1/cluster/scheduler", syntax))))
		applications, err := yarn.ReadApplications(strings.NewReader(string(restGet(t, url+"/ws/v1/cluster/apps", syntax))))
		if err != nil || len(applications) != 5 || applications[0].Submitted.IsZero() {
			t.Errorf("applications as %s: %+v, %v", syntax, applications, err)
		}
	}
	if diff := cmp.Diff(snapshots[0], snapshots[1]); diff != "" {
		t.Errorf("(-JSON +XML):\n%s", diff)
	}
	cluster.Run(t, "plan", restSave(t, []byte(snapshots[0])))
}

func restCheckImport(t *testing.T, file, url string, state subcluster.State) {
	config := restSave(t, []byte(cluster.Run(t, "config", "import", file)))
	snapshot, err := format.ParseSnapshot([]byte(cluster.Run(t, "snapshot", "--config", config, "--from", "east="+url)))
	if err != nil {
		t.Fatal(err)
	}
	plan, err := globalqueue.Calculate(snapshot, globalqueue.Federated)
	if err != nil {
		t.Fatal(err)
	}
	planned := map[string]globalqueue.QueueShare{}
	for _, share := range plan.Queues {
		planned[fmt.Sprint(share.Path, " in ", share.Partition)] = share
	}
	for _, queue := range state.Queues {
		for _, limit := range queue.Limits {
			place := fmt.Sprint(queue.Path, " in ", limit.Partition)
			if share := planned[place]; share.Guaranteed != limit.Guaranteed || !limit.Guaranteed.IsZero() && share.Maximum != limit.Maximum {
				t.Errorf("%s: planned %+v, but the RM has %+v", place, share, limit)
			}
		}
	}
}

func TestRESTAgreesWithTheImportOnMixedCapacities(t *testing.T) {
	if !*restEverywhere {
		t.Skip("runs with -rest-everywhere")
	}
	for _, version := range hadoop.Versions[1:] {
		t.Run(version, func(t *testing.T) {
			c := hadoop.Start(t, hadoop.Options{Version: version, Nodes: hadoop.Nodes(1, 65536), Scheduler: map[string]string{
				"legacy-queue-mode.enabled": "false", "half": "50",
				"root.queues": "fixed,part,light,heavy", "root.fixed.capacity": "[memory=16Gi,vcores=16]",
				"root.part.capacity": "${yarn.scheduler.capacity.half}", "root.part.maximum-capacity": "75",
				"root.light.capacity": "1w", "root.heavy.capacity": "[memory=3w,vcores=2w]", "root.heavy.maximum-capacity": "[memory=32Gi,vcores=32]",
				"root.part.queues": "a,b", "root.part.a.capacity": "[memory=4096,vcores=25%]", "root.part.b.capacity": "1w", "root.part.b.maximum-capacity": "50",
			}})
			state := restAwaitCells(t, restDriver(t, yarn.RESTOptions{}, c.RMs[0].URL))
			restCheckImport(t, filepath.Join(c.Folder, "rm1", "capacity-scheduler.xml"), c.RMs[0].URL, state)
		})
	}
}

func TestRESTFollowsAFailover(t *testing.T) { restOnVersions(t, restFollowFailover) }

func restFollowFailover(t *testing.T, version string) {
	c := hadoop.Start(t, hadoop.Options{Version: version, HA: true, Nodes: hadoop.Nodes(2, 4096)})
	c.Submit(t, hadoop.Load{Queue: "a", Containers: 3}).WaitToHold(t, 3)
	load := subcluster.Cell{Cell: globalqueue.Cell{Queue: "root.a", Used: restContainers(3)}}
	pair := restDriver(t, yarn.RESTOptions{}, c.RMs[1].URL, c.RMs[0].URL)
	restAwaitCells(t, pair, load)
	if _, err := restDriver(t, yarn.RESTOptions{}, c.RMs[1].URL).Read(t.Context()); !errors.Is(err, subcluster.ErrStandby) {
		t.Errorf("the standby alone: %v", err)
	}

	c.FailOver(t, 1)
	// The first state that the driver gives must be whole: half a cluster would move every guarantee.
	var state subcluster.State
	cluster.WaitUntil(t, "the new active RM is read", func() (err error) {
		if state, err = pair.Read(t.Context()); err != nil && !errors.Is(err, subcluster.ErrRecovering) {
			t.Errorf("after the failover: %v", err)
		}
		return err
	})
	if state.Capacity[""] != restContainers(8) || !slices.Equal(state.Cells, []subcluster.Cell{load}) {
		t.Errorf("after the failover: %v with %+v", state.Capacity, state.Cells)
	}
	if _, err := restDriver(t, yarn.RESTOptions{}, c.RMs[0].URL).Read(t.Context()); !errors.Is(err, subcluster.ErrStandby) {
		t.Errorf("the former active RM alone: %v", err)
	}
	c.RMs[0].Kill()
	restAwaitCells(t, restDriver(t, yarn.RESTOptions{}, c.RMs[0].URL, c.RMs[1].URL), load)
}
