package subcluster

import (
	"testing"
	"time"

	"fedq/federation/api"
	"fedq/globalqueue"
)

func TestVictims(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*bench)
		want   []ContainerID
	}{
		"the application of lowest priority goes first": {
			func(b *bench) { b.rm.containers[0].ApplicationPriority = -1 }, []ContainerID{"c01", "c06", "c07", "c08"},
		},
		"a master stays": {
			func(b *bench) { b.rm.containers[7].Master = true }, []ContainerID{"c04", "c05", "c06", "c07"},
		},
		"a master that may go, goes last": {
			func(b *bench) { b.rm.containers[7].Master, b.settings.PreemptMasters = true, true }, []ContainerID{"c04", "c05", "c06", "c07"},
		},
		"what is leaving counts as gone": {
			func(b *bench) { b.rm.containers[0].Phase = Leaving }, []ContainerID{"c06", "c07", "c08"},
		},
		"young containers get their minimum run time": {
			func(b *bench) { b.settings.MinRunTime = 7 * time.Minute }, []ContainerID{"c01", "c02"},
		},
		"no more than the victim's excess": {
			func(b *bench) { b.plan(aKeeps(7), bClaims(4)) }, []ContainerID{"c08"},
		},
		"no more than waits": {
			func(b *bench) { b.rm.requests[0].Count = 1 }, []ContainerID{"c08"},
		},
		"none for a container that is larger than the claim": {
			func(b *bench) { b.rm.requests[0].Size = gb(5) }, nil,
		},
		"none where nobody claims the room": {
			func(b *bench) { b.plan(aKeeps(4), holds("root.b", 4)) }, nil,
		},
		"none for a request that only another node suits": {
			func(b *bench) { b.rm.requests[0].Strict, b.rm.requests[0].Nodes = true, []NodeID{"n9"} }, nil,
		},
		"none on a node that a third queue has reserved": {
			func(b *bench) {
				b.rm.run("root.c", "n1", 1, 4, 0)
				b.rm.containers[8].Phase = Reserved
			}, nil,
		},
		"a third queue's reservation gives way, if the planner lets it": {
			func(b *bench) {
				b.rm.run("root.c", "n1", 1, 4, 0)
				b.rm.containers[8].Phase = Reserved
				b.plan(aKeeps(4), bClaims(4), holds("root.c", 4))
			}, []ContainerID{"c05", "c06", "c07", "c08", "c09"},
		},
		"a third queue's reservation stays where there is room beside it": {
			func(b *bench) {
				b.rm.nodeGB["n2"], b.rm.nodeGB["n3"] = 4, 4
				b.rm.run("root.c", "n3", 1, 4, 0)
				b.rm.containers[8].Phase = Reserved
				b.plan(aKeeps(4), bClaims(4), holds("root.c", 4))
			}, nil,
		},
		"another gainer's reservation gives way if no node has room for it": {
			func(b *bench) {
				b.rm.nodeGB["n1"], b.rm.nodeGB["n2"], b.rm.requests[0].Size = 10, 7, gb(4)
				b.rm.run("root.c", "n2", 1, 8, 0)
				b.rm.containers[8].Phase = Reserved
				stuck := bClaims(8)
				stuck.Queue = "root.c"
				b.rm.ask("root.c", 1, 8)
				b.plan(aKeeps(4), bClaims(4), stuck)
			}, []ContainerID{"c09"},
		},
		"a master stays while its application has tasks": {
			func(b *bench) {
				b.rm.containers[0].Master, b.settings.PreemptMasters = true, true
				b.plan(aKeeps(0), bClaims(8))
			}, []ContainerID{"c02", "c03", "c04", "c05", "c06", "c07", "c08"},
		},
		"a victim's reservation goes too": {
			func(b *bench) {
				b.rm.run("root.a", "n1", 1, 4, 0)
				b.rm.containers[8].Phase = Reserved
			}, []ContainerID{"c05", "c06", "c07", "c08", "c09"},
		},
		"a gainer's own reservation does not fill its claim": {
			func(b *bench) {
				b.rm.run("root.b", "n1", 1, 4, 0)
				b.rm.containers[8].Phase, b.rm.requests[0].Size = Reserved, gb(4)
			}, []ContainerID{"c05", "c06", "c07", "c08"},
		},
		"a gainer's reservation for a container that cannot run gives way to one that can": {
			func(b *bench) {
				b.rm.run("root.b", "n1", 1, 8, 0)
				b.rm.containers[8].Phase = Reserved
			}, []ContainerID{"c05", "c06", "c07", "c08", "c09"},
		},
		"none for an application that has ended at home": {
			func(b *bench) { b.targets.Routing = &api.Routing{EndedApplications: []string{"app-root.b"}} }, nil,
		},
		"one at first for a request that a proxy may have left": {
			func(b *bench) { b.targets.Routing = &api.Routing{DoubtedApplications: []string{"app-root.b"}} }, []ContainerID{"c08"},
		},
		"then as many as it has shown that it keeps": {
			func(b *bench) {
				b.targets.Routing = &api.Routing{DoubtedApplications: []string{"app-root.b"}}
				b.rm.membership = &api.Membership{Applications: []*api.ApplicationPart{{Application: "app-root.b", Tasks: 2}}}
			}, []ContainerID{"c07", "c08"},
		},
		"a master whose tasks run elsewhere stays": {
			func(b *bench) {
				b.rm.containers[7].Master, b.rm.containers[7].Application, b.settings.PreemptMasters = true, "spread", true
				b.targets.Routing = &api.Routing{BusyMasters: []string{"spread"}}
				b.plan(aKeeps(0), bClaims(8))
			}, []ContainerID{"c01", "c02", "c03", "c04", "c05", "c06", "c07"},
		},
		"none that would take the victim below its floor": {
			func(b *bench) { b.floor("root.a", 6) }, []ContainerID{"c07", "c08"},
		},
		"one large victim serves in place of small ones": {
			func(b *bench) {
				b.rm.end("c04", "c05", "c06", "c07")
				b.rm.run("root.a", "n1", 1, 4, 2*time.Minute)
				b.rm.requests[0].Size = gb(4)
			}, []ContainerID{"c09"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := contested(t)
			test.change(b)
			b.run(25 * time.Second)
			b.wantKilled(test.want...)
		})
	}
}

func TestALargeContainerGetsOneNodeCleared(t *testing.T) {
	b := newBench(t, map[NodeID]int{"n1": 4, "n2": 4, "n3": 4})
	for _, node := range []NodeID{"n1", "n2", "n3"} {
		b.rm.run("root.a", node, 2, 1, time.Second)
		b.rm.run("root.a", node, 2, 1, time.Hour)
	}
	b.rm.containers[6].Age = time.Minute
	b.rm.ask("root.b", 1, 4)
	b.plan(aKeeps(8), bClaims(4))
	b.run(25 * time.Second)
	b.wantKilled("c05", "c06", "c07", "c08")
}

func TestOnlyTheDominantCalculatorPreemptsForGPUs(t *testing.T) {
	gpu := gb(1).With("yarn.io/gpu", 1)
	for calculator, want := range map[globalqueue.Calculator][]ContainerID{globalqueue.MemoryCalculator: nil, globalqueue.DominantCalculator: {"c01"}} {
		b := newBench(t, map[NodeID]int{"n1": 8})
		b.settings.Calculator, b.rm.gpus = calculator, 1
		b.rm.run("root.a", "n1", 2, 1, time.Minute)
		b.rm.containers[0].Size, b.rm.containers[0].Age = gpu, time.Hour
		b.rm.requests = []Request{{Queue: "root.b", Size: gpu, Count: 1}}
		gainer := bClaims(1)
		gainer.GuaranteeClaim = api.NewResources(gpu)
		b.plan(aKeeps(0), gainer)
		b.run(25 * time.Second)
		b.wantKilled(want...)
	}
}

func TestTheRoundBoundsOnlyNewNotices(t *testing.T) {
	b := contested(t)
	b.settings.TotalPreemptionPerRound = 0.01
	b.run(2 * time.Second)
	for want := 1; want <= 4; want++ {
		b.run(time.Second)
		b.wantNotices(want)
	}
	b.run(15 * time.Second)
	b.wantKilled("c05", "c06", "c07", "c08")
}

func TestASettledClusterIsNotListed(t *testing.T) {
	b := contested(t)
	b.plan(holds("root.a", 8), holds("root.b", 0))
	b.run(time.Minute)
	if b.rm.inventories != 0 {
		t.Errorf("%d inventories", b.rm.inventories)
	}
}

func TestWithoutBalancingAClaimToSurplusReachesOnlyWhatIsOverAMaximum(t *testing.T) {
	for reason, want := range map[api.Reason]int{api.Reason_REASON_GUARANTEE: 0, api.Reason_REASON_MAXIMUM: 4} {
		b := contested(t)
		victim := aKeeps(4)
		victim.Reason = reason
		b.plan(victim, bClaimsSurplus(4))
		b.run(5 * time.Second)
		b.wantNotices(want)

		b = contested(t)
		b.plan(victim, bClaimsSurplus(4))
		b.targets.Mode, b.rm.noInventory = api.Mode_MODE_OBSERVE, true
		b.run(time.Minute)
		b.wantRecords(api.Stage_STAGE_OBSERVED, min(want, 1))
	}
}

func TestEqualVictimsAreTakenFromDifferentNodes(t *testing.T) {
	b := newBench(t, map[NodeID]int{"n1": 2, "n2": 2})
	b.rm.run("root.a", "n1", 2, 1, time.Minute)
	b.rm.run("root.a", "n2", 2, 1, time.Minute)
	b.rm.ask("root.b", 2, 1)
	b.plan(aKeeps(2), bClaims(2))
	b.run(25 * time.Second)
	b.wantKilled("c02", "c04")
}

func TestWhenFewerAreDueTheOldestUnderNoticeAreSpared(t *testing.T) {
	b := newBench(t, map[NodeID]int{"n1": 1, "n2": 1})
	b.rm.run("root.a", "n1", 1, 1, time.Hour)
	b.rm.run("root.a", "n2", 1, 1, time.Minute)
	b.rm.ask("root.b", 2, 1)
	b.plan(aKeeps(0), bClaims(2))
	b.run(5 * time.Second)
	b.wantNotices(2)
	b.plan(aKeeps(1), bClaims(1))
	b.run(20 * time.Second)
	b.wantKilled("c02")
}

func TestWorkWithinAGuaranteeOfGPUsAloneIsSafe(t *testing.T) {
	b := newBench(t, map[NodeID]int{"n1": 8, "n2": 8})
	b.rm.gpus, b.settings.Calculator = 2, globalqueue.DominantCalculator
	for i, node := range []NodeID{"n1", "n2"} {
		b.rm.run("root.a", node, 1, 4, time.Hour)
		b.rm.containers[i].Size = gb(4).With("yarn.io/gpu", 1)
	}
	b.rm.ask("root.b", 1, 7)
	b.plan(holds("root.a", 8), bClaims(7))
	b.floor("root.b", 8)
	gpus := &api.Resources{Others: map[string]int64{"yarn.io/gpu": 4}}
	b.targets.Floors = append(b.targets.Floors, &api.Floor{Queue: "root.a", Level: gpus, LocalShare: gpus})
	b.run(30 * time.Second)
	b.wantKilled()

	b.rm.containers[0].Size = gb(4)
	b.run(30 * time.Second)
	b.wantKilled("c01")
}

func TestUnderAParentAtItsMaximumRoomIsFreedInsideItOnAnyNode(t *testing.T) {
	b := newBench(t, map[NodeID]int{"n1": 1, "n2": 1, "idle": 8})
	b.rm.queues = []globalqueue.LocalQueue{{Path: "root.p", Limits: []globalqueue.LocalLimit{{Maximum: gb(2)}}}}
	b.rm.run("root.p.a", "n1", 1, 1, time.Minute)
	b.rm.run("root.p.a", "n2", 1, 1, time.Minute)
	b.rm.ask("root.p.b", 1, 2)
	victim, gainer := aKeeps(1), bClaims(2)
	victim.Queue, gainer.Queue = "root.p.a", "root.p.b"
	b.plan(victim, gainer)
	b.run(10 * time.Second)
	b.wantVerdict(api.Decision_DECISION_CANNOT_RUN, api.Cause_CAUSE_MAXIMUM, 0)
	victim.Keep = nil
	b.run(25 * time.Second)
	b.wantKilled("c01", "c02")
}

func TestCheapVictimsDoNotUseUpWhatAQueueCanSpareOfALargeOne(t *testing.T) {
	b := newBench(t, map[NodeID]int{"n1": 8})
	b.rm.run("root.a", "n1", 2, 1, time.Minute)
	b.rm.run("root.a", "n1", 1, 6, time.Hour)
	b.floor("root.a", 6)
	b.rm.ask("root.b", 1, 6)
	b.plan(aKeeps(6), bClaims(6))
	b.run(20 * time.Second)
	b.wantKilled("c03")
}
