package hadoop_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"fedq/globalqueue"
	"fedq/subcluster"
	"fedq/subcluster/yarn"
	"fedq/test/internal/cluster"
	"fedq/test/internal/hadoop"
)

// These tests stand in the agent's place, and give the plug-in orders that no agent should.

// hand steers an RM through the real driver.
type hand struct {
	*yarn.PluginDriver
}

func takeHold(t *testing.T, rm *hadoop.RM, address, secretFile string) hand {
	t.Helper()
	rest, err := yarn.NewRESTDriver(yarn.RESTOptions{Addresses: []string{rm.URL}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(rest.Close)
	driver, err := yarn.NewPluginDriver(yarn.PluginOptions{Listen: address, SecretFile: secretFile, REST: rest})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(driver.Close)
	return hand{driver}
}

// step makes one whole exchange, in which decide sees the containers and requests of all leaves.
func (h hand) step(t *testing.T, decide func(subcluster.State, subcluster.Inventory) subcluster.Orders) {
	t.Helper()
	cluster.WaitUntil(t, "an exchange with the plug-in", func() error {
		state, err := h.Read(t.Context())
		if err != nil {
			return err
		}
		var scope subcluster.Scope
		for _, cell := range state.Cells {
			scope.Victims, scope.Gainers = append(scope.Victims, cell.Queue), append(scope.Gainers, cell.Queue)
		}
		inventory, err := h.Inventory(t.Context(), scope)
		if err != nil {
			return err
		}
		return h.Steer(t.Context(), decide(state, inventory))
	})
}

// give repeats orders for so many steps, and returns what the last one saw.
func (h hand) give(t *testing.T, steps int, orders subcluster.Orders) (state subcluster.State, inventory subcluster.Inventory) {
	t.Helper()
	for range steps {
		h.step(t, func(s subcluster.State, i subcluster.Inventory) subcluster.Orders {
			state, inventory = s, i
			return orders
		})
	}
	return state, inventory
}

// running waits until so many containers run, and returns them.
func (h hand) running(t *testing.T, count int) (running []subcluster.Container) {
	t.Helper()
	until(t, fmt.Sprintf("%d containers run", count), func() bool {
		_, inventory := h.give(t, 1, leased(subcluster.Orders{}))
		running = slices.DeleteFunc(inventory.Containers, func(c subcluster.Container) bool { return c.Phase != subcluster.Running })
		return len(running) == count
	})
	return running
}

func leased(orders subcluster.Orders) subcluster.Orders {
	orders.Lease, orders.Settings = time.Minute, globalqueue.DefaultSettings()
	return orders
}

// condemn gives notice to containers and orders their kill in one breath.
func condemn(containers []subcluster.Container, grace time.Duration) subcluster.Orders {
	orders := leased(subcluster.Orders{})
	for _, container := range containers {
		orders.Notices = append(orders.Notices, subcluster.Notice{Container: container.ID, Grace: grace})
		orders.Kills = append(orders.Kills, container.ID)
	}
	return orders
}

func containers(count int64) globalqueue.Resources {
	return globalqueue.Resources{Memory: 1024, VCores: 1}.Times(count)
}

func order(queue globalqueue.QueuePath, ideal int64) subcluster.QueueOrder {
	return subcluster.QueueOrder{
		QueueInPartition: subcluster.QueueInPartition{Queue: queue},
		Ideal:            globalqueue.Resources{Memory: 1024 * ideal}, Guaranteed: containers(64),
	}
}

// The tree has a plain leaf, one that may not be preempted, one with a local maximum, one with no capacity, and a
// parent that makes leaves.
var mixedTree = with(hadoop.Queues("a", "safe", "small", "team"),
	// An asynchronous scheduler proposes several containers before any counts as used, and so may pass a cap.
	"schedule-asynchronously.enable", "false",
	"root.queues", "a,safe,small,none,team", "root.none.capacity", "0", "root.none.maximum-applications", "10",
	"root.safe.disable_preemption", "true",
	"root.small.maximum-capacity", "25", "root.small.user-limit-factor", "10",
	"root.team.auto-create-child-queue.enabled", "true",
	"root.team.leaf-queue-template.capacity", "50", "root.team.leaf-queue-template.user-limit-factor", "1.5",
	"queue-mappings", "u:analyst:team.analyst", "queue-mappings-override.enable", "true")

var quickTicks = map[string]string{"yarn.resourcemanager.monitor.capacity.preemption.monitoring_interval": "200"}

func TestPlugin(t *testing.T) {
	t.Parallel()
	for _, version := range hadoop.Versions {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			yarn := hadoop.Start(t, hadoop.Options{Version: version, Plugin: true, Nodes: hadoop.Nodes(2, 8192), Scheduler: mixedTree, Site: quickTicks})
			// The RM reads the secret as an editor on Windows would leave it.
			if err := os.WriteFile(yarn.SecretFile, []byte("\ufeffa secret of some length\r\n"), 0o600); err != nil {
				t.Fatal(err)
			}
			h := takeHold(t, yarn.RMs[0], yarn.RMs[0].AgentAddress, yarn.SecretFile)
			for name, test := range map[string]func(*testing.T, *hadoop.Cluster, hand){
				"reports only demand that could run": reportsRunnableDemand,
				"refuses unsafe kills":               refusesUnsafeKills,
				"lifts and restores user limits":     liftsUserLimits,
				"caps and drains":                    capsAndDrains,
				"says which notices it holds":        tracksNotices,
				"passes over deferred applications":  defers,
				"knows the user limit of a leaf with no capacity": func(t *testing.T, yarn *hadoop.Cluster, h hand) {
					limitsALeafWithNoCapacity(t, yarn, h, version == hadoop.Versions[0])
				},
				"is warned of when orders come too late": warnsOfLateOrders,
				"drops reservations":                     dropsReservations,
			} {
				t.Run(name, func(t *testing.T) {
					until(t, "the cluster is empty", func() bool {
						state, _ := h.give(t, 1, subcluster.Orders{Observing: true})
						return len(state.Cells) == 0
					})
					test(t, yarn, h)
				})
			}
		})
	}
}

func reportsRunnableDemand(t *testing.T, yarn *hadoop.Cluster, h hand) {
	yarn.Submit(t, hadoop.Load{Queue: "safe", Containers: 1, MemoryMB: 2048, MasterMB: 1024}).WaitToHold(t, 1)
	// Nothing more is served, so that demand stays as it is.
	draining := leased(subcluster.Orders{Draining: true, Queues: []subcluster.QueueOrder{order("root.a", 0)}})
	draining.Queues[0].Guaranteed = containers(6)
	h.give(t, 1, draining)
	yarn.Submit(t, hadoop.Load{Queue: "a", Containers: 10})
	yarn.Submit(t, hadoop.Load{Queue: "a", Containers: 2, Hosts: []string{"localhost"}, StrictHosts: true})
	choosy := yarn.Submit(t, hadoop.Load{Queue: "small", Containers: 3, MemoryMB: 2048, Hosts: yarn.NodeIDs[:1], StrictHosts: true})

	double := globalqueue.Resources{Memory: 2048, VCores: 1}
	held := double.Add(containers(1))
	want := []subcluster.Cell{
		{Cell: globalqueue.Cell{Queue: "root.a", Pending: containers(6), Next: containers(1)},
			Smallest: containers(1), Blocked: containers(6), BlockedBy: "user-limit-factor, no node that could fit it"},
		{Cell: globalqueue.Cell{Queue: "root.safe", Used: held, Protected: held, Largest: double}, Masters: containers(1)},
		{Cell: globalqueue.Cell{Queue: "root.small", Pending: double.Times(2), Next: double}, Smallest: double, Blocked: double, BlockedBy: "the queue's local maximum"},
	}
	cluster.WaitUntil(t, "the report shows the load", func() error {
		if state, _ := h.give(t, 1, draining); !cmp.Equal(want, state.Cells) {
			return errors.New(cmp.Diff(want, state.Cells))
		}
		return nil
	})
	_, inventory := h.give(t, 1, draining)
	request := subcluster.Request{Application: subcluster.ApplicationID(choosy.ID), Queue: "root.small", Size: double, Count: 2,
		Strict: true, Nodes: []subcluster.NodeID{subcluster.NodeID(yarn.NodeIDs[0])}}
	if diff := cmp.Diff(request, inventory.Requests[len(inventory.Requests)-1]); diff != "" {
		t.Errorf("the strict request: %s", diff)
	}
}

func refusesUnsafeKills(t *testing.T, yarn *hadoop.Cluster, h hand) {
	plain := yarn.Submit(t, hadoop.Load{Queue: "a", Containers: 1, MasterMB: 1024})
	safe := yarn.Submit(t, hadoop.Load{Queue: "safe", Containers: 1})
	all := h.running(t, 3)
	expect := func(after string, orders subcluster.Orders, survivors int) {
		t.Helper()
		_, inventory := h.give(t, 4, orders)
		alive := slices.DeleteFunc(inventory.Containers, func(c subcluster.Container) bool {
			return c.Phase == subcluster.Leaving || !slices.Contains(condemn(all, 0).Kills, c.ID)
		})
		if len(alive) != survivors {
			t.Fatalf("%d containers are left after %s, want %d", len(alive), after, survivors)
		}
	}
	unleased, unnoticed, masters := condemn(all, 0), condemn(all, 0), condemn(all, 0)
	unleased.Lease, unnoticed.Notices, masters.Settings.PreemptMasters = 0, nil, true
	expect("kills without a lease", unleased, 3)
	expect("kills without notice", unnoticed, 3)
	expect("kills within the grace period", condemn(all, time.Hour), 3)
	until(t, "the task's notice arrives", func() bool { return plain.Status(t).Notices > 0 })
	expect("the grace period", condemn(all, 0), 2)
	checkKills(t, plain, 1)
	if task, other := plain.Status(t).Notices, safe.Status(t).Notices; task != 1 || other != 0 {
		t.Errorf("%d notices in the plain queue and %d in the safe one, want one for the task alone", task, other)
	}
	expect("masters were allowed", masters, 1)
}

func tracksNotices(t *testing.T, yarn *hadoop.Cluster, h hand) {
	moved := yarn.Submit(t, hadoop.Load{Queue: "a", Containers: 1})
	unlaunched := yarn.Submit(t, hadoop.Load{Queue: "a", Containers: 1, NeverLaunch: true})
	unlaunched.WaitToHold(t, 1)
	task := h.running(t, 1)[0]
	if id := moved.Status(t).Held()[0].ID; string(task.ID) != id || string(task.Application) != moved.ID {
		t.Fatalf("%s of %s is listed as %+v", id, moved.ID, task)
	}
	_, inventory := h.give(t, 1, leased(subcluster.Orders{}))
	notices := condemn(inventory.Containers, time.Hour)
	notices.Kills = nil
	_, inventory = h.give(t, 3, notices)
	for _, c := range inventory.Containers {
		if told := c.ID == task.ID; !inventory.TracksNotices || c.UnderNotice != told || (c.NoticeAge > 0) != told {
			t.Errorf("only the running container can have been told, and one is listed as %+v", c)
		}
	}

	// Nothing is steered until the move shows, as the agent would not ask for the new queue.
	moved.Move(t, "small")
	cluster.WaitUntil(t, "the moved container is listed", func() error {
		if _, err := h.Read(t.Context()); err != nil {
			return err
		}
		inventory, err := h.Inventory(t.Context(), subcluster.Scope{Victims: []globalqueue.QueuePath{"root.a"}})
		if err == nil && !slices.ContainsFunc(inventory.Containers, func(c subcluster.Container) bool { return c.ID == task.ID && c.Queue == "root.small" }) {
			return fmt.Errorf("the list is %+v", inventory.Containers)
		}
		return err
	})
}

func liftsUserLimits(t *testing.T, yarn *hadoop.Cluster, h hand) {
	rm := yarn.RMs[0]
	// The leaves' local guarantees are 4 and 2 containers.
	fixed := yarn.Submit(t, hadoop.Load{Queue: "a", Containers: 8})
	made := yarn.Submit(t, hadoop.Load{Queue: "default", User: "analyst", Containers: 8})
	expect := func(when string, orders subcluster.Orders, ofMade float64) {
		t.Helper()
		const ofFixed = 2 // Lifted at first, and then configured.
		cluster.WaitUntil(t, "the factors are right "+when, func() error {
			h.give(t, 1, orders)
			if a, analyst := userLimitFactor(t, rm, "a"), userLimitFactor(t, rm, "analyst"); a != ofFixed || analyst != ofMade {
				return fmt.Errorf("they are %v and %v, want %v and %v", a, analyst, ofFixed, ofMade)
			}
			return nil
		})
	}
	lift := leased(subcluster.Orders{Queues: []subcluster.QueueOrder{order("root.a", 8), order("root.team.analyst", 8)}})
	expect("under a lease", lift, 4)
	fixed.WaitToHold(t, 8)
	made.WaitToHold(t, 8)

	// The new factor is the very one that the plug-in had set, so only the configuration tells them apart.
	yarn.RefreshQueues(t, with(mixedTree, "root.a.user-limit-factor", "2"), nil)
	t.Cleanup(func() { yarn.RefreshQueues(t, mixedTree, nil) })
	expect("after a refresh", lift, 4)
	local := lift
	local.Settings.UserLimits = globalqueue.LocalUserLimits
	expect("under user_limits: local", local, 1.5)
	expect("under a lease again", lift, 4)
	lift.Lease = 2 * time.Second
	h.give(t, 1, lift)
	until(t, "the lease's end restores the factor", func() bool { return userLimitFactor(t, rm, "analyst") == 1.5 })
}

func limitsALeafWithNoCapacity(t *testing.T, yarn *hadoop.Cluster, h hand, limited bool) {
	draining := leased(subcluster.Orders{Draining: true})
	h.give(t, 1, draining)
	application := yarn.Submit(t, hadoop.Load{Queue: "none", Containers: 6})
	pending, granted := int64(6), 6
	if limited {
		// The limit is one container, and a user who is exactly at it gets one more.
		pending, granted = 1, 2
	}
	until(t, "the report shows the request", func() bool {
		state, _ := h.give(t, 1, draining)
		return len(state.Cells) == 1 && state.Cells[0].Pending == containers(pending) && state.Cells[0].Blocked == containers(6-pending)
	})
	h.give(t, 4, leased(subcluster.Orders{}))
	application.WaitToHold(t, granted)
}

func capsAndDrains(t *testing.T, yarn *hadoop.Cluster, h hand) {
	orders := leased(subcluster.Orders{Queues: []subcluster.QueueOrder{order("root.a", 2)}, Capped: []subcluster.QueueInPartition{{Queue: "root.a"}}})
	h.give(t, 1, orders)
	application, held := yarn.Submit(t, hadoop.Load{Queue: "a", Containers: 4}), 2
	application.WaitToHold(t, held)
	expect := func(why string) {
		t.Helper()
		if _, inventory := h.give(t, 3, orders); len(inventory.Containers) != held {
			t.Fatalf("the queue holds %d containers while %s, want %d", len(inventory.Containers), why, held)
		}
	}
	expect("it is capped")
	orders.Queues[0].Ceiling, held = containers(3), 3
	h.give(t, 1, orders)
	application.WaitToHold(t, held)
	expect("it has a ceiling")
	orders.Capped, orders.Queues[0].Service = nil, subcluster.Withheld
	expect("it is withheld")
	orders.Queues, orders.Draining = nil, true
	expect("the sub-cluster drains")

	// A refresh takes the edit policy away without a word, and the ordering policy must see the lease end by itself.
	orders.Lease = 3 * time.Second
	h.give(t, 1, orders)
	yarn.RefreshQueues(t, mixedTree, map[string]string{"yarn.resourcemanager.scheduler.monitor.enable": "false"})
	application.WaitToHold(t, 4)
	yarn.RefreshQueues(t, mixedTree, map[string]string{"yarn.resourcemanager.scheduler.monitor.enable": "true"})
}

func warnsOfLateOrders(t *testing.T, _ *hadoop.Cluster, h hand) {
	const pastTheTimeout = 4 * time.Second
	late := true
	h.step(t, func(state subcluster.State, _ subcluster.Inventory) subcluster.Orders {
		if late {
			time.Sleep(pastTheTimeout)
		} else if !slices.ContainsFunc(state.Findings, func(f subcluster.Finding) bool {
			return strings.Contains(f.Problem, "exchange with the plug-in failed")
		}) {
			t.Errorf("the next reading has only %v", state.Findings)
		}
		late = false
		return leased(subcluster.Orders{})
	})
}

func defers(t *testing.T, yarn *hadoop.Cluster, h hand) {
	h.give(t, 1, leased(subcluster.Orders{Draining: true}))
	first := yarn.Submit(t, hadoop.Load{Queue: "a", Containers: 1})
	first.WaitToHold(t, 0)
	orders := leased(subcluster.Orders{Draining: true, Deferred: []subcluster.ApplicationID{subcluster.ApplicationID(first.ID)}})
	h.give(t, 1, orders)
	orders.Draining = false
	h.give(t, 1, orders)
	yarn.Submit(t, hadoop.Load{Queue: "a", Containers: 2}).WaitToHold(t, 2)
	if held := first.Status(t).Held(); len(held) > 0 {
		t.Errorf("the deferred application holds %v", held)
	}
	orders.Lease = time.Second
	h.give(t, 1, orders)
	first.WaitToHold(t, 1)
}

func dropsReservations(t *testing.T, yarn *hadoop.Cluster, h hand) {
	for _, node := range yarn.NodeIDs {
		yarn.Submit(t, hadoop.Load{Queue: "safe", User: node[len("localhost:"):], Containers: 1, Hosts: []string{node}, StrictHosts: true}).WaitToHold(t, 1)
	}
	yarn.Submit(t, hadoop.Load{Queue: "a", Containers: 1, MemoryMB: 8192})
	reservations := func(orders subcluster.Orders) []subcluster.Container {
		_, inventory := h.give(t, 1, orders)
		return slices.DeleteFunc(inventory.Containers, func(c subcluster.Container) bool { return c.Phase != subcluster.Reserved })
	}
	until(t, "a node is reserved", func() bool {
		state, inventory := h.give(t, 1, leased(subcluster.Orders{}))
		return slices.ContainsFunc(inventory.Nodes, func(n subcluster.Node) bool { return n.ReservedFor == "root.a" }) &&
			slices.ContainsFunc(state.Cells, func(c subcluster.Cell) bool { return c.Reserved.Memory == 8192 && c.Pending.Memory == 8192 })
	})
	until(t, "the reservations are dropped", func() bool {
		reserved := reservations(leased(subcluster.Orders{Draining: true}))
		drop := condemn(reserved, time.Hour)
		drop.Draining = true
		h.give(t, 1, drop)
		return len(reserved) == 0
	})
}
