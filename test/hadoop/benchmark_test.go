package hadoop_test

import (
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	"fedq/globalqueue"
	"fedq/subcluster"
	"fedq/test/internal/hadoop"
)

var (
	measure    = flag.Bool("measure", false, "measure what the plug-in costs a ResourceManager with 5,000 leaves")
	busyLeaves = flag.Int("busy-leaves", 200, "how many of the leaves have an application")
)

const (
	parentCount     = 50
	leavesPerParent = 100
	// Each figure is the median of so many rounds, after those that warm the JVM up.
	rounds = 3
	warmUp = 2
)

func largeTree() (scheduler map[string]string, parents, leaves []string) {
	scheduler = map[string]string{
		// Allocation is not what is measured: it should be over soon, and then be still.
		"per-node-heartbeat.maximum-offswitch-assignments": "100",
		"schedule-asynchronously.enable":                   "false",
	}
	add := func(parent string, count int) (children []string) {
		var names []string
		for i := range count {
			names = append(names, strings.ReplaceAll(parent[len("root"):], ".", "")+"q"+strconv.Itoa(i))
			children = append(children, parent+"."+names[i])
			scheduler[children[i]+".capacity"] = strconv.Itoa(100 / count)
		}
		scheduler[parent+".queues"] = strings.Join(names, ",")
		return children
	}
	parents = add("root", parentCount)
	for _, parent := range parents {
		leaves = append(leaves, add(parent, leavesPerParent)...)
	}
	return scheduler, parents, leaves
}

func median(values []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

func TestCostAtFiveThousandLeaves(t *testing.T) {
	if !*measure {
		t.Skip("run with -measure")
	}
	scheduler, parents, leaves := largeTree()
	yarn := hadoop.Start(t, hadoop.Options{
		Plugin: true, Nodes: hadoop.Nodes(10, 8<<20), Scheduler: scheduler,
		Site:     with(quickTicks, "fedq.agent.timeout", "1m", "yarn.resourcemanager.rm.container-allocation.expiry-interval-ms", "36000000"),
		JVMFlags: []string{"-XX:TieredStopAtLevel=4", "-Xms3g", "-Xmx3g"},
	})
	rm := yarn.RMs[0]
	// Every leaf has a target, as if all were busy elsewhere in the federation.
	enforcing := leased(subcluster.Orders{})
	enforcing.Lease = time.Hour
	for i, leaf := range leaves {
		enforcing.Queues = append(enforcing.Queues, order(globalqueue.QueuePath(leaf), int64(1+i*7919%31)))
		enforcing.Queues[i].Next = containers(1)
	}
	var applications []*hadoop.Application
	load := func(i int) int { return 1 + i*7%15 }
	for i := range *busyLeaves {
		applications = append(applications,
			yarn.Submit(t, hadoop.Load{Queue: leaves[i*len(leaves) / *busyLeaves], Containers: load(i), NeverLaunch: true, Dormant: true}))
	}
	for i, application := range applications {
		application.WaitToHold(t, load(i))
	}

	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	defer table.Flush()
	h := takeHold(t, rm, rm.AgentAddress, yarn.SecretFile)
	measureReports(t, table, rm, h, enforcing)
	fmt.Fprintln(table, "\nOrdering\tLease\tStock\tPlug-in\tPlug-in over stock")
	for _, orders := range []subcluster.Orders{enforcing, {Observing: true}} {
		h.give(t, 1, orders)
		for _, siblings := range []struct {
			count   int
			parents []string
		}{{parentCount, []string{"root"}}, {leavesPerParent, parents[:1]}, {len(leaves), parents}} {
			var stock, federated []time.Duration
			for range warmUp + rounds {
				s, f := rm.TimeOrdering(t, siblings.parents, 500_000/siblings.count)
				stock, federated = append(stock, s), append(federated, f)
			}
			s, f := median(stock[warmUp:]), median(federated[warmUp:])
			fmt.Fprintf(table, "%d siblings\t%v\t%.1f µs\t%.1f µs\t%.2f\n",
				siblings.count, orders.Lease > 0, s.Seconds()*1e6, f.Seconds()*1e6, float64(f)/float64(s))
		}
	}
}

func measureReports(t *testing.T, table io.Writer, rm *hadoop.RM, h hand, enforcing subcluster.Orders) {
	exchange := func(orders subcluster.Orders) func() {
		return func() {
			state, err := h.Read(t.Context())
			if err == nil {
				err = h.Steer(t.Context(), orders)
			}
			if err != nil || len(state.Queues) != parentCount*(1+leavesPerParent) || len(state.Cells) != *busyLeaves {
				t.Fatalf("%d queues, %d cells and the error %v", len(state.Queues), len(state.Cells), err)
			}
		}
	}
	const monitor = "SchedulingMonitor"
	ways := []struct {
		name, threads string
		times         int64
		once          func()
	}{
		{"REST reply", "qtp", 1, func() { fetch(t, rm.URL+"/ws/v1/cluster/scheduler") }},
		{"plug-in's report", monitor, 15, exchange(subcluster.Orders{Observing: true})},
		{"report, and orders for every leaf", monitor, 15, exchange(enforcing)},
	}
	cpu, allocated := make([][]time.Duration, len(ways)), make([]int64, len(ways))
	for range warmUp + rounds {
		for i, way := range ways {
			// The plug-in waits with one report made while nobody reads. This takes that one, so that the next are paid for.
			if way.threads == monitor {
				way.once()
				way.once()
			}
			cost := rm.Spent(t, way.threads, func() {
				for range way.times {
					way.once()
				}
			})
			cpu[i], allocated[i] = append(cpu[i], cost.CPU/time.Duration(way.times)), cost.Allocated/way.times
		}
	}
	fmt.Fprintln(table, "One reading\tRM's CPU\tAllocated\tREST's CPU over it")
	for i, way := range ways {
		spent := median(cpu[i][warmUp:])
		fmt.Fprintf(table, "%s\t%.1f ms\t%.1f MB\t%.0f\n",
			way.name, spent.Seconds()*1e3, float64(allocated[i])/1e6, float64(median(cpu[0][warmUp:]))/float64(spent))
	}
}

func fetch(t *testing.T, url string) {
	t.Helper()
	response, err := http.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if _, err := io.Copy(io.Discard, response.Body); err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s, %v", url, response.Status, err)
	}
}
