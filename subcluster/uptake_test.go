package subcluster

import (
	"slices"
	"testing"
	"time"

	"fedq/federation/api"
	"fedq/globalqueue"
)

func TestFreedRoomIsHeldForItsGainerForAWhile(t *testing.T) {
	b := contested(t)
	b.rm.ask("root.c", 8, 1)
	b.plan(aKeeps(4), bClaims(4), holds("root.c", 0))
	want := func(a, gainer, c Service) {
		t.Helper()
		if got := [3]Service{b.rm.service("root.a"), b.rm.service("root.b"), b.rm.service("root.c")}; got != [3]Service{a, gainer, c} {
			t.Fatalf("services are %q", got)
		}
	}
	b.run(3 * time.Second)
	want(Withheld, First, InTurn)
	b.run(15 * time.Second)
	want(Withheld, First, Withheld)
	b.run(30 * time.Second)
	want(Withheld, First, Withheld)
	b.run(time.Second)
	want(InTurn, First, InTurn)
}

func TestDemandThatLeavesRoomUnclaimedCostsOneRound(t *testing.T) {
	b := contested(t)
	b.run(time.Minute)
	for _, record := range b.wantRecords(api.Stage_STAGE_KILLED, 4) {
		if record.GetUptake() != api.Uptake_UPTAKE_UNCLAIMED {
			t.Errorf("uptake is %v", record.GetUptake())
		}
	}
	b.rm.run("root.a", "n1", 4, 1, 0)
	b.run(time.Hour)
	b.restart()
	b.run(time.Hour)
	b.wantNotices(4)
	if cell := b.state.GetCells()[1]; cell.GetPending() != nil || cell.GetBlocked().Value() != gb(8) || cell.GetBlockedBy() == "" {
		t.Errorf("reported %v", cell)
	}

	// Once it has taken a container, it has shown that it can run.
	b.rm.end("c01")
	b.rm.run("root.b", "n1", 1, 1, 0)
	b.rm.requests[0].Count--
	b.run(3 * time.Second)
	b.wantNotices(7)
}

func TestRoomLostToAnotherQueueBacksOffForLongerEachTime(t *testing.T) {
	b := contested(t)
	b.plan(aKeeps(7), bClaims(1))
	var killedAt []time.Time
	for range 600 {
		b.run(time.Second)
		if len(b.rm.containers) < 8 {
			killedAt = append(killedAt, b.now)
			b.rm.run("root.a", "n1", 1, 1, 0)
		}
	}
	if len(killedAt) != 3 || killedAt[2].Sub(killedAt[1]) < 3*killedAt[1].Sub(killedAt[0]) {
		t.Errorf("killed at %v", killedAt)
	}
}

func TestASmallerGainerWaitsWhileRoomIsFreeForALargerOne(t *testing.T) {
	b := contested(t)
	b.rm.requests[0].Size = gb(4)
	b.rm.ask("root.c", 1, 1)
	small := bClaims(1)
	small.Queue = "root.c"
	b.run(10 * time.Second)
	b.plan(aKeeps(3), bClaims(4), small)
	for _, want := range []Service{First, Withheld} {
		if b.run(5 * time.Second); b.rm.service("root.c") != want || b.rm.service("root.b") != First {
			t.Fatalf("orders: %+v", b.rm.orders.Queues)
		}
	}
	b.rm.run("root.b", "n1", 1, 4, 0)
	if b.run(time.Second); b.rm.service("root.c") != First {
		t.Errorf("orders: %+v", b.rm.orders.Queues)
	}
}

func TestAQueueBelowItsIdealIsHeldBackOnlyForTheFirstSeconds(t *testing.T) {
	b := contested(t)
	b.rm.ask("root.c", 8, 1)
	b.plan(aKeeps(4), bClaims(4), holds("root.c", 2))
	b.run(10 * time.Second)
	for _, want := range []Service{Withheld, InTurn} {
		if b.run(10 * time.Second); b.rm.service("root.c") != want || b.rm.service("root.a") != Withheld {
			t.Fatalf("orders: %+v", b.rm.orders.Queues)
		}
	}
}

func TestANodeThatIsHalfClearedForSurplusHoldsNobodyBack(t *testing.T) {
	b := contested(t)
	b.settings.BalanceSurplus, b.rm.requests[0].Size = true, gb(4)
	b.rm.ask("root.c", 8, 1)
	b.plan(aKeeps(4), bClaimsSurplus(5), holds("root.c", 0))
	b.run(time.Minute)
	b.wantNotices(4)
	b.rm.end("c08")
	if b.run(10 * time.Second); b.rm.service("root.c") != InTurn {
		t.Errorf("orders: %+v", b.rm.orders.Queues)
	}
}

func TestRoomLostToAnotherGainerIsPreemptedForAgainAtOnce(t *testing.T) {
	for name, phase := range map[string]Phase{"which runs there": Running, "which reserves the node": Reserved} {
		t.Run(name, func(t *testing.T) {
			b := contested(t)
			rival := bClaims(1)
			rival.Queue = "root.c"
			b.plan(aKeeps(4), bClaims(1), rival)
			for len(b.rm.killed) == 0 {
				b.run(time.Second)
			}
			b.rm.run("root.c", "n1", 1, 1, 0)
			b.rm.containers[7].Phase = phase
			b.run(time.Second)
			b.wantRecords(api.Stage_STAGE_KILLED, 1)
			b.rm.containers[7].Phase = Running
			b.run(5 * time.Second)
			b.wantNotices(2)
		})
	}
}

func TestAnotherGainersGrowthDoesNotExcuseRoomThatStoodFree(t *testing.T) {
	b := contested(t)
	b.rm.nodeGB["n2"] = 1
	b.rm.run("root.d", "n2", 1, 1, 0)
	rival := bClaims(1)
	rival.Queue = "root.c"
	b.plan(aKeeps(4), bClaims(1), rival)
	for len(b.rm.killed) == 0 {
		b.run(time.Second)
	}
	b.rm.containers[7].Queue = "root.c"
	b.run(10 * time.Second)
	b.rm.run("root.a", "n1", 1, 1, 0)
	b.run(30 * time.Second)
	b.wantNotices(1)
}

func TestABackOffOutlastsAFailoverOfTheRM(t *testing.T) {
	for _, newAgent := range []bool{false, true} {
		b := contested(t)
		b.run(70 * time.Second)
		if b.rm.run("root.a", "n1", 4, 1, 0); newAgent {
			b.restart()
		}
		b.rm.readError = ErrRecovering
		b.run(3 * time.Second)
		b.rm.readError = nil
		b.run(time.Minute)
		b.wantNotices(4)
	}
}

func (b *bench) wantNoBackOff() {
	b.t.Helper()
	for _, record := range b.records {
		if record.GetUptake() == api.Uptake_UPTAKE_UNCLAIMED {
			b.t.Errorf("record %v", record)
		}
	}
}

func TestAClaimThatShrinksIsNotHeldAgainstTheApplication(t *testing.T) {
	b := contested(t)
	b.rm.requests[0].Size = gb(2)
	b.plan(aKeeps(6), bClaims(2))
	b.run(19 * time.Second)
	b.wantKilled("c07", "c08")
	b.plan(aKeeps(6), bClaims(1))
	b.run(time.Minute)
	b.wantNoBackOff()
}

// A report misses the containers that are granted while it is read, so the next plan takes the demand to be less.
func TestAClaimThatDipsForOnePlanKeepsItsRoom(t *testing.T) {
	b := contested(t)
	b.run(19 * time.Second)
	b.wantKilled("c05", "c06", "c07", "c08")
	b.plan(holds("root.a", 6), bClaims(2))
	b.rm.run("root.b", "n1", 2, 1, 0)
	b.run(2 * time.Second)
	if b.rm.service("root.a") != Withheld || b.rm.service("root.b") != First {
		t.Errorf("orders: %+v", b.rm.orders.Queues)
	}
	if b.run(5 * time.Second); b.rm.service("root.a") != InTurn {
		t.Errorf("the claim has shrunk for good, and the orders are %+v", b.rm.orders.Queues)
	}
}

// A victim that has lost all has no cell until its master asks again, and so no target in the next plan.
func TestAVictimThatThePlanLeavesOutIsStillNotServed(t *testing.T) {
	b := contested(t)
	b.plan(aKeeps(0), bClaims(8))
	b.run(19 * time.Second)
	b.wantRecords(api.Stage_STAGE_KILLED, 8)
	b.plan(bClaims(8))
	if b.run(2 * time.Second); b.rm.service("root.a") != Withheld {
		t.Errorf("orders: %+v", b.rm.orders.Queues)
	}
}

func TestRoomThatNobodyWatchedIsNotHeldAgainstTheApplication(t *testing.T) {
	b := contested(t)
	b.run(19 * time.Second)
	b.targets.Mode = api.Mode_MODE_PAUSED
	b.run(5 * time.Minute)
	b.targets.Mode = api.Mode_MODE_ENFORCE
	b.restart()
	b.run(5 * time.Second)
	b.wantRecords(api.Stage_STAGE_KILLED, 4)
	b.wantNoBackOff()
}

func TestASmallContainerWaitsWhileALargeOneTakesItsNode(t *testing.T) {
	b := newBench(t, map[NodeID]int{"n1": 4, "n2": 4})
	b.rm.run("root.a", "n1", 4, 1, time.Minute)
	b.rm.run("root.a", "n2", 4, 1, time.Hour)
	b.rm.ask("root.b", 1, 4)
	b.rm.ask("root.c", 1, 1)
	small := bClaims(1)
	small.Queue = "root.c"
	b.plan(aKeeps(3), bClaims(4), small)
	for len(b.rm.killed) == 0 {
		b.run(time.Second)
	}
	if large, small := b.rm.service("root.b"), b.rm.service("root.c"); large != First || small != Withheld {
		t.Errorf("as the node is cleared, the services are %q and %q", large, small)
	}
	b.rm.requests = b.rm.requests[1:]
	b.rm.run("root.b", "n1", 1, 4, 0)
	if b.run(time.Second); b.rm.service("root.c") != First {
		t.Errorf("once it is taken, the small one's is %q", b.rm.service("root.c"))
	}
}

func TestASmallContainerOfTheSameQueueSpoilsNoRoomForALargeOne(t *testing.T) {
	b := newBench(t, map[NodeID]int{"n1": 3, "n2": 3, "n3": 3})
	for i, node := range []NodeID{"n1", "n2", "n3"} {
		b.rm.run("root.a", node, 1, 3, time.Duration(i+1)*time.Minute)
	}
	b.rm.ask("root.b", 3, 1)
	b.rm.ask("root.b", 1, 3)
	b.rm.requests[0].Application = "small"
	b.plan(aKeeps(0), bClaims(6))
	for len(b.rm.killed) == 0 {
		b.run(time.Second)
	}
	if !slices.Equal(b.rm.orders.Deferred, []ApplicationID{"small"}) {
		t.Errorf("as the room is freed, the RM passes over %v", b.rm.orders.Deferred)
	}
	b.run(3 * time.Second)
	b.wantNotices(2)
	b.wantNoBackOff()
	b.rm.requests = b.rm.requests[:1]
	b.rm.run("root.b", "n2", 1, 3, 0)
	if b.run(time.Second); len(b.rm.orders.Deferred) > 0 {
		t.Errorf("once it is taken, the RM passes over %v", b.rm.orders.Deferred)
	}
}

func TestRoomThatARivalTookEarlierIsNotHeldAgainstTheApplication(t *testing.T) {
	b := contested(t)
	b.rm.ask("root.c", 2, 1)
	rival := bClaims(0)
	rival.Queue, rival.SurplusClaim = "root.c", api.NewResources(gb(2))
	b.plan(aKeeps(4), bClaims(4), rival)
	for len(b.rm.killed) == 0 {
		b.run(time.Second)
	}
	b.rm.run("root.c", "n1", 2, 1, 0)
	b.rm.requests = b.rm.requests[:1]
	b.run(time.Second)
	b.plan(aKeeps(2), bClaims(4), holds("root.c", 2))
	b.rm.run("root.b", "n1", 2, 1, 0)
	b.run(5 * time.Second)
	b.wantNoBackOff()
}

func TestAClaimThatVanishesAtEachKillBacksOff(t *testing.T) {
	b := contested(t)
	for end := b.now.Add(10 * time.Minute); b.now.Before(end); {
		b.plan(aKeeps(7), bClaims(1))
		if b.run(time.Second); len(b.rm.containers) < 8 {
			b.plan(holds("root.a", 8), holds("root.b", 0))
			b.run(10 * time.Second)
			b.rm.run("root.a", "n1", 1, 1, 0)
		}
	}
	// The first is free, and the others come after waits of 1 and 4 minutes.
	b.wantKills(4)
}

func TestAQueueThatHasItsGPUsIsStillServedWorkThatNeedsNone(t *testing.T) {
	for asked, wantGPUs := range map[int64]int64{0: 3, 1: 2} {
		b := newBench(t, map[NodeID]int{"n1": 8})
		b.settings.Calculator, b.rm.gpus = globalqueue.DominantCalculator, 4
		b.rm.run("root.a", "n1", 1, 1, time.Minute)
		b.rm.containers[0].Size = gb(1).With("yarn.io/gpu", 2)
		b.rm.ask("root.a", 1, 1)
		b.rm.requests[0].Size = gb(1).With("yarn.io/gpu", asked)
		b.plan(&api.Target{Queue: "root.a", Ideal: api.NewResources(gb(2).With("yarn.io/gpu", 2))})
		if b.run(2 * time.Second); b.rm.orders.Queues[0].Ideal != gb(2).With("yarn.io/gpu", wantGPUs) {
			t.Errorf("asking for %d GPUs, it is served up to %v", asked, b.rm.orders.Queues[0].Ideal)
		}
	}
}

func TestRoomThatGoesBackToItsVictimIsNotExcusedByARival(t *testing.T) {
	b := contested(t)
	rival := bClaims(1)
	rival.Queue = "root.c"
	b.rm.run("root.c", "n1", 1, 0, 0)
	b.plan(aKeeps(7), bClaims(1), rival)
	for len(b.rm.killed) == 0 {
		b.run(time.Second)
	}
	b.run(time.Second)
	b.rm.run("root.a", "n1", 1, 1, 0)
	b.run(time.Second)
	if uptake := b.wantRecords(api.Stage_STAGE_KILLED, 1)[0].GetUptake(); uptake != api.Uptake_UPTAKE_UNCLAIMED {
		t.Errorf("uptake is %v", uptake)
	}
}

func TestABackOffIsRecordedBeforeItsHoldEnds(t *testing.T) {
	b := contested(t)
	b.run(20 * time.Second)
	for b.wantRecords(api.Stage_STAGE_KILLED, 4)[0].GetUptake() == api.Uptake_UPTAKE_UNSPECIFIED {
		b.run(time.Second)
	}
	if b.rm.service("root.a") != Withheld {
		t.Errorf("the victim's service is %q", b.rm.service("root.a"))
	}
}

func TestARequestThatTookPartOfItsRoomIsTriedAgainSoon(t *testing.T) {
	b := contested(t)
	b.run(20 * time.Second)
	b.rm.run("root.b", "n1", 3, 1, 0)
	b.rm.requests[0].Count -= 3
	b.run(35 * time.Second)
	b.rm.run("root.a", "n1", 1, 1, 0)
	b.wantNotices(4)
	b.run(30 * time.Second)
	b.wantNotices(5)
}
