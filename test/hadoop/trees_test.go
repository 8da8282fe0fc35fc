package hadoop_test

import (
	"fmt"
	"testing"

	"fedq/test/internal/cluster"
	"fedq/test/internal/hadoop"
)

// The cluster has four nodes of four containers. Queue p has a maximum of half of it.
var deepTree = map[string]string{
	"root.queues": "org,other,p", "root.org.capacity": "50", "root.other.capacity": "12.5", "root.p.capacity": "37.5",
	"root.org.queues": "x,y", "root.org.x.capacity": "25", "root.org.y.capacity": "75",
	"root.p.queues": "a,b", "root.p.a.capacity": "50", "root.p.b.capacity": "50", "root.p.maximum-capacity": "50",
	"root.other.user-limit-factor": "10", "root.org.x.user-limit-factor": "10", "root.org.y.user-limit-factor": "10",
	"root.p.a.user-limit-factor": "10", "root.p.b.user-limit-factor": "10",
	"schedule-asynchronously.enable": "false",
}

var deepConfig = fmt.Sprintf(`
settings: {max_wait_before_kill: %v, total_preemption_per_round: 1}
queues:
  - {path: root.org, capacity: 50%%}
  - {path: root.org.x, capacity: 25%%}
  - {path: root.org.y, capacity: 75%%}
  - {path: root.other, capacity: 12.5%%}
  - {path: root.p, capacity: 37.5%%}
  - {path: root.p.a, capacity: 50%%}
  - {path: root.p.b, capacity: 50%%}`, grace)

func TestGuaranteesInATree(t *testing.T) {
	t.Parallel()
	yarn := hadoop.Start(t, hadoop.Options{Plugin: true, Nodes: hadoop.Nodes(4, 4096), Scheduler: deepTree})
	hold := func(t *testing.T, load hadoop.Load) *hadoop.Application {
		application := yarn.Submit(t, load)
		application.WaitToHold(t, load.Containers)
		return application
	}
	f := federate(t, deepConfig, cluster.Options{})
	f.join(t, "east", yarn)
	run := func(name string, test func(*testing.T)) {
		t.Run(name, func(t *testing.T) {
			f.Run(t, "subclusters", "observe", "east")
			until(t, "the cluster is empty", func() bool { return loadOf(t, yarn) == shownLoad{} })
			test(t)
		})
	}
	// enforce waits until the masters have handed back what they were given too much.
	enforce := func(t *testing.T, held int) {
		until(t, "the cluster is still", func() bool { return loadOf(t, yarn) == shownLoad{ContainersAllocated: held} })
		f.enforce(t, "east")
	}

	run("a parent gets its guarantee back", func(t *testing.T) {
		victim := hold(t, hadoop.Load{Queue: "other", Containers: 16})
		enforce(t, 16)
		// The leaf's own guarantee is 2, and its parent's is 8.
		hold(t, hadoop.Load{Queue: "x", Containers: 8})
		staysQuiet(t, quietTime/2, victim)
		checkKills(t, victim, 8)
	})

	run("a sibling under a parent at its maximum gets its own", func(t *testing.T) {
		victim := hold(t, hadoop.Load{Queue: "a", Containers: 8})
		enforce(t, 8)
		hold(t, hadoop.Load{Queue: "b", Containers: 3})
		staysQuiet(t, quietTime/2, victim)
		checkKills(t, victim, 3)
	})

	run("a large container gets a node cleared though there is idle room", func(t *testing.T) {
		var victims []*hadoop.Application
		for _, node := range yarn.NodeIDs {
			victims = append(victims, hold(t, hadoop.Load{Queue: "other", Containers: 2, Hosts: []string{node}, StrictHosts: true}))
		}
		enforce(t, 8)
		hold(t, hadoop.Load{Queue: "y", Containers: 1, MemoryMB: 4096})
		checkTotalKills(t, 2, 2, victims)
	})

	run("a request that is too large does not hide those behind it", func(t *testing.T) {
		victim := hold(t, hadoop.Load{Queue: "other", Containers: 11})
		sibling := hold(t, hadoop.Load{Queue: "a", Containers: 5})
		enforce(t, 16)
		// The guarantee of b is 3, and all that its parent's maximum leaves.
		tooLarge := yarn.Submit(t, hadoop.Load{Queue: "b", Containers: 1, MemoryMB: 4096})
		until(t, "the large request waits", func() bool { return loadOf(t, yarn).ContainersPending == 1 })
		hold(t, hadoop.Load{Queue: "b", Containers: 2})
		checkTotalKills(t, 2, 2, []*hadoop.Application{victim, sibling})
		tooLarge.WaitToHold(t, 0)
	})

	run("what a leaf cannot use of a parent's guarantee goes to its sibling", func(t *testing.T) {
		onlyNode := yarn.NodeIDs[:1]
		safe := hold(t, hadoop.Load{Queue: "a", Containers: 1, Hosts: onlyNode, StrictHosts: true})
		victim := hold(t, hadoop.Load{Queue: "other", Containers: 15})
		enforce(t, 16)
		// The plan gives it half of its parent's 8, but a queue within its guarantee is in the way.
		stuck := yarn.Submit(t, hadoop.Load{Queue: "y", Containers: 1, MemoryMB: 4096, Hosts: onlyNode, StrictHosts: true})
		until(t, "the large request waits", func() bool { return loadOf(t, yarn).ContainersPending == 1 })
		hold(t, hadoop.Load{Queue: "x", Containers: 8})
		staysQuiet(t, quietTime/2, victim, safe)
		checkKills(t, victim, 8)
		checkKills(t, safe, 0)
		stuck.WaitToHold(t, 0)
	})
}
