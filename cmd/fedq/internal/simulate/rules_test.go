package simulate

import (
	"testing"
	"time"
)

// Each test here shows one rule that makes whole containers settle on a plan, with the production planner and agent.

const (
	grace = 15 * time.Second
	// reaction is the time that a request takes to reach the RM, the planner and the agent, and a notice to be committed.
	reaction = 4 * time.Second
	// settled is long enough for any repeated killing to show.
	settled = 10 * time.Minute
)

func TestNoKillForAContainerThatIsOnlyPartlyOwed(t *testing.T) {
	l := setup{
		queues: shares("50", "50"), clusters: clusters(1, 20, "east"),
		jobs: []string{wants("a", "east", 9, 4, "running: 3"), wants("b", "east", 9, 4, "running: 2")},
	}.start(t).to(settled)
	l.wantKills(0)
}

func TestAVictimMayLoseAContainerThatIsOnlyPartlyExcess(t *testing.T) {
	l := setup{
		queues: shares("50", "50"), clusters: clusters(1, 20, "east"),
		jobs: []string{wants("a", "east", 9, 4, "running: 3"), wants("b", "east", 20, 1, "running: 8")},
	}.start(t).to(settled)
	l.wantKills(1)
	l.wantHeld("a", 8)
}

func TestFractionsOfAGuaranteeArePooledIntoAWholeContainer(t *testing.T) {
	s := setup{queues: shares("90", "10"), clusters: clusters(3, 8, "east", "west", "north")}
	for _, cluster := range []string{"east", "west", "north"} {
		s.jobs = append(s.jobs, wants("a", cluster, 40, 1, "running: 24"), wants("b", cluster, 1, 4, ""))
	}
	l := s.start(t).to(settled)
	l.wantHeld("b", 4)
	l.wantKills(4)
}

func TestAQueueMovesWithinItsGuaranteeToMakeRoom(t *testing.T) {
	l := setup{
		queues: shares("50", "20", "30"), clusters: clusters(25, 4, "east", "west"),
		jobs: []string{
			wants("a", "east", 100, 1, "running: 100"), wants("c", "west", 100, 1, "running: 100"),
			wants("a", "west", 100, 1, ""), wants("b", "east", 40, 1, ""),
		},
	}.start(t)
	for l.now < settled {
		if l.to(l.now+time.Second).held("a") < 100 {
			t.Fatalf("at %v, a is below its guarantee: it must grow in the west before it shrinks in the east", l.now)
		}
	}
	l.wantHeld("b", 40)
	l.wantHeld("c", 60)
	l.wantKills(80)
	if l.lastKill() > 2*3*grace {
		t.Errorf("a chain of two links took until %v", l.lastKill())
	}
}

func TestTheDeadZoneNeverDelaysAGuarantee(t *testing.T) {
	l := setup{
		queues: shares("50", "50"), clusters: clusters(10, 10, "east"),
		jobs: []string{wants("a", "east", 100, 1, "running: 55"), wants("b", "east", 100, 1, "running: 45")},
	}.start(t).to(settled)
	l.wantHeld("a", 50)
	l.wantHeld("b", 50)
	l.wantKills(5)
}

func TestTheOrderOfServiceKeepsAFairStateFairAsTasksEnd(t *testing.T) {
	const small = `
based_on: steady
duration: 20m
subclusters: [{id: c, copies: 3, nodes: [{count: 4, size: {memory: 32768, vcores: 32}}]}]
bursts: {leaves: 6, mean_task: 120s}`
	if killed := compare(t, mustParse(t, small), 1, scale(6, 60), Federated).Measures[Federated].ContainersKilled; killed > 0 {
		t.Errorf("%d containers were killed", killed)
	}
}

func TestAGlobalMaximumHoldsAcrossIdleSubClusters(t *testing.T) {
	ids := []string{"east", "west", "north", "south"}
	s := setup{queues: shares("5, maximum: 10", "95"), clusters: clusters(10, 10, ids...), more: "resource_manager: {maxima: global}"}
	for _, cluster := range ids {
		s.jobs = append(s.jobs, wants("a", cluster, 100, 1, "at: 5s"))
	}
	l := s.start(t).to(settled)
	l.wantHeld("a", 40)
	l.wantKills(0)
}

func TestTheBoundOnARoundCountsOnlyNewNotices(t *testing.T) {
	l := setup{
		queues: shares("50", "50"), clusters: clusters(25, 4, "east"),
		jobs: []string{wants("a", "east", 100, 1, "running: 100"), wants("b", "east", 50, 1, "")},
	}.start(t)
	for notices := 0; l.now < time.Minute; notices = l.meter.Notices {
		if l.to(l.now + time.Second); l.meter.Notices-notices > 10 {
			t.Errorf("at %v, %d notices went out at once", l.now, l.meter.Notices-notices)
		}
	}
	l.wantHeld("b", 50)
	l.wantKills(50)
	if l.lastKill() > reaction+grace+5*time.Second {
		t.Errorf("five rounds of notices took until %v", l.lastKill())
	}
}

func TestOneContainerMayGoHoweverLarge(t *testing.T) {
	l := setup{
		queues: shares("50", "50"), clusters: clusters(2, 16, "east"),
		jobs: []string{wants("a", "east", 2, 16, "running: 2"), wants("b", "east", 1, 16, "")},
	}.start(t).to(time.Minute)
	l.wantHeld("b", 16)
}

func TestFreedRoomGoesToTheGainerAndNotToAQueueThatWantsSurplus(t *testing.T) {
	l := setup{
		queues: shares("20", "20", "10", "50"), clusters: clusters(10, 10, "east"),
		jobs: []string{
			wants("a", "east", 100, 1, "running: 80"), wants("b", "east", 100, 1, "running: 20"),
			wants("c", "east", 10, 1, "at: 10s; prefers: host"),
		},
	}.start(t).to(settled)
	l.wantHeld("c", 10)
	l.wantKills(10)
}

func TestAGuaranteeBringsASurplusNoticeForward(t *testing.T) {
	const arrival = 25 * time.Second
	l := setup{
		settings: "balance_surplus: true, total_preemption_per_round: 1", queues: shares("20", "20", "60"), clusters: clusters(25, 4, "east"),
		jobs: []string{
			wants("a", "east", 100, 1, "running: 80"), wants("b", "east", 100, 1, "running: 20"),
			wants("c", "east", 30, 1, "at: "+arrival.String()),
		},
	}.start(t).to(arrival)
	if l.wantKills(0); l.meter.Notices != 30 {
		t.Fatalf("%d notices for surplus, want 30", l.meter.Notices)
	}
	l.to(arrival + reaction + grace + 5*time.Second)
	l.wantHeld("c", 30)
	l.wantKills(30)
}

func TestThePlanStaysWithOneOfTwoEqualPlacements(t *testing.T) {
	s := setup{queues: shares("80", "20"), clusters: clusters(25, 4, "east", "west")}
	for _, cluster := range []string{"east", "west"} {
		s.jobs = append(s.jobs, wants("a", cluster, 200, 1, "running: 100"), wants("b", cluster, 100, 1, ""))
	}
	l := s.start(t).to(settled)
	l.wantHeld("b", 40)
	if l.wantKills(40); l.meter.Notices != 40 {
		t.Errorf("%d notices for 40 kills", l.meter.Notices)
	}
}

func TestTheLastContainerMayCrossAGuaranteeOnlyIfMostlyOwedAndWithinTheIdeal(t *testing.T) {
	// Of 64 GB, b is guaranteed a GB for each unit of weight. The idle queue c leaves it an ideal beyond that.
	for _, test := range []struct {
		weights []string
		wantGB  int
	}{{[]string{"17w", "15w", "32w"}, 16}, {[]string{"21w", "11w", "32w"}, 8}, {[]string{"49w", "15w"}, 8}} {
		setup{
			queues: shares(test.weights...), clusters: clusters(4, 16, "east"),
			jobs: []string{wants("a", "east", 100, 1, "running: 64"), wants("b", "east", 8, 8, "")},
		}.start(t).to(settled).wantHeld("b", test.wantGB)
	}
}
