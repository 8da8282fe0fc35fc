package subcluster

import (
	"testing"
	"time"

	"fedq/federation/api"
)

func bFallsBack(levelGB int, creditor string) *api.Target {
	target := holds("root.b", 0)
	target.Fallback = &api.FallbackClaim{Level: api.NewResources(gb(levelGB)), Creditor: creditor}
	return target
}

// holdsTwos has root.a fill a node with four containers of 2 GB, and be guaranteed 5.
func holdsTwos(t *testing.T) *bench {
	b := newBench(t, map[NodeID]int{"n1": 8})
	b.rm.run("root.a", "n1", 4, 2, time.Minute)
	b.floor("root.a", 5)
	b.floor("root.b", 8)
	return b
}

func (b *bench) wantKills(want int) {
	b.t.Helper()
	if len(b.rm.killed) != want {
		b.t.Fatalf("killed %v, want %d", b.rm.killed, want)
	}
}

func TestAFallbackClaimCrossesAGuaranteeOnlyLikeForLike(t *testing.T) {
	for sizeGB, kills := range map[int]int{1: 1, 2: 2} {
		b := holdsTwos(t)
		b.rm.ask("root.b", 8, sizeGB)
		b.plan(holds("root.a", 8), bFallsBack(8, "root.b"))
		b.run(20 * time.Second)
		b.wantKills(kills)
		if b.rm.service("root.b") != First || !b.state.GetVerdicts()[0].GetFallback() {
			t.Errorf("the gainer's service is %q, and its verdicts %v", b.rm.service("root.b"), b.state.GetVerdicts())
		}
	}
}

func TestAFallbackClaimTakesNothingFromUnderItsCreditor(t *testing.T) {
	b := holdsTwos(t)
	b.rm.ask("root.b", 4, 2)
	b.plan(holds("root.a", 8), bFallsBack(8, "root"))
	b.run(20 * time.Second)
	b.wantNotices(0)
	b.wantVerdict(api.Decision_DECISION_CANNOT_RUN, api.Cause_CAUSE_NO_NODE, 0)
}

func TestNoContainerCrossesAFirmFloor(t *testing.T) {
	for firm, kills := range map[bool]int{false: 2, true: 1} {
		b := holdsTwos(t)
		b.targets.Floors[0].Firm, b.targets.Floors[0].LocalShare = firm, api.NewResources(gb(8))
		b.rm.ask("root.b", 4, 2)
		b.plan(aKeeps(5), bClaims(4))
		b.run(3 * time.Second)
		if !b.state.GetUnderNotice() {
			t.Error("the report tells of no notice")
		}
		b.run(17 * time.Second)
		b.wantKills(kills)
	}
}

func TestNoNodeIsClearedBelowALevelThatAnotherSubClusterCountsOn(t *testing.T) {
	for countedOn, kills := range map[bool]int{false: 2, true: 0} {
		b := newBench(t, map[NodeID]int{"n1": 8, "n2": 8})
		b.rm.run("root.a", "n1", 6, 1, time.Minute)
		b.rm.run("root.a", "n2", 6, 1, time.Hour)
		b.floor("root.a", 12)
		b.floor("root.b", 8)
		b.targets.Floors[0].CountedOn, b.targets.Floors[0].LocalShare = countedOn, api.NewResources(gb(8))
		b.rm.ask("root.b", 1, 4)
		b.plan(holds("root.a", 12), bClaims(4))
		b.run(30 * time.Second)
		b.wantKills(kills)
	}
}

func TestAQueueTakesBackOnlyWhatItIsOwedForAnHour(t *testing.T) {
	b := contested(t)
	b.run(20 * time.Second)
	b.rm.requests = nil
	b.rm.run("root.b", "n1", 4, 1, 0)
	b.run(time.Minute)
	b.wantKills(4)

	// The plan would move root.a, which has its guarantee, back to where it was.
	b.rm.ask("root.a", 1, 1)
	b.floor("root.a", 4)
	b.floor("root.b", 2)
	claim, victim := bClaims(5), aKeeps(3)
	claim.Queue, victim.Queue = "root.a", "root.b"
	b.plan(claim, victim)
	b.run(10 * time.Minute)
	b.restart()
	b.run(45 * time.Minute)
	b.wantKills(4)
	const lastKill, elapsed = 19 * time.Second, 56*time.Minute + 20*time.Second
	b.wantVerdict(api.Decision_DECISION_CANNOT_RUN, api.Cause_CAUSE_LATELY_LOST, lastKill+time.Hour-elapsed)
	b.run(5 * time.Minute)
	b.wantKills(5)
}
