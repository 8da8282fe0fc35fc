package simulate

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"
)

func TestNothingIsKilledOnSteady(t *testing.T) {
	scenario := mustLoad(t, "steady")
	scenario.Duration = duration(time.Duration(scale(5, 30)) * time.Minute)
	if m := compare(t, scenario, 7001, scale(1, 50), Federated).Measures[Federated]; m.ContainersKilled > 0 || m.Utilization < 0.9 {
		t.Errorf("%d containers were killed, at a utilization of %.3f", m.ContainersKilled, m.Utilization)
	}
}

// A random federation settles under constant demand. Then one queue starts to ask, and what follows is measured.
func TestKillsStopSoonAfterOneChangeAndTakeLittleMoreThanIsNeeded(t *testing.T) {
	const change = 5 * time.Minute
	worst, withKills := time.Duration(0), 0
	for seed := range uint64(scale(24, 2000)) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			s, largestGB := oneChange(rand.New(rand.NewPCG(seed, 1)), change)
			l := startText(t, s.text(), seed, Federated).to(change)
			before := len(l.meter.losses)
			if l.lastKill() > change-2*time.Minute {
				t.Fatalf("it had not settled before the change: %+v\n%s", l.meter.losses, s.text())
			}
			// What is needed is what each queue comes to hold, in each sub-cluster, beyond what it held there before.
			// Each queue that grows at some time is a link of the chain, be it a victim that has to move.
			start, links := l.cells(), map[string]bool{}
			for last := start; l.now < change+settled; {
				now := l.to(l.now + time.Second).cells()
				for cell, gb := range now {
					if gb > last[cell] {
						links[string(cell.Queue)] = true
					}
				}
				last = now
			}
			needed := 0
			for cell, gb := range l.cells() {
				needed += max(gb-start[cell], 0)
			}
			losses := l.meter.losses[before:]
			if len(losses) == 0 {
				return
			}
			withKills++
			worst = max(worst, (l.lastKill()-change)/time.Duration(len(links)))
			if l.lastKill()-change > time.Duration(len(links))*3*grace {
				t.Errorf("the last kill came %v after the change, with %d queues growing\n%s", l.lastKill()-change, len(links), s.text())
			}
			if taken := killedGB(losses); float64(taken) > 1.1*float64(needed)+float64(largestGB) {
				t.Errorf("%d GB were taken for %d\n%s", taken, needed, s.text())
			}
		})
	}
	if t.Logf("%d changes caused kills; the slowest link took %v", withKills, worst); withKills < scale(12, 1000) {
		t.Errorf("only %d changes caused kills", withKills)
	}
}

// oneChange returns a full federation in which queue a is idle until at.
func oneChange(random *rand.Rand, at time.Duration) (s setup, largestGB int) {
	ids := []string{"east", "west", "north"}[:1+random.IntN(3)]
	s = setup{settings: "total_preemption_per_round: 1", clusters: clusters(8, 16, ids...), more: "start: fair"}
	var weights []string
	for queue := range 3 + random.IntN(4) {
		weights = append(weights, fmt.Sprintf("%dw", 1+random.IntN(5)))
		sizeGB, fields := 1<<random.IntN(4), ""
		if queue == 0 {
			fields = "at: " + at.String()
		}
		largestGB = max(largestGB, sizeGB)
		for _, home := range random.Perm(len(ids))[:1+random.IntN(len(ids))] {
			s.jobs = append(s.jobs, wants(string(rune('a'+queue)), ids[home], 1+(32+random.IntN(128))/sizeGB, sizeGB, fields))
		}
	}
	s.queues = shares(weights...)
	return s, largestGB
}

// cells returns the GB that each queue holds in each sub-cluster.
func (l loop) cells() map[cellName]int {
	held := map[cellName]int{}
	for _, member := range l.members {
		for _, holding := range member.rm.Holdings() {
			held[cellName{member.id, holding.QueueInPartition}] = int(holding.Held.Memory / 1024)
		}
	}
	return held
}

// With nodes to spare, the youngest victims lie on different ones, and what each leaves over is of no use.
func TestVictimsThatAreNoMultipleOfTheGainerWasteLittle(t *testing.T) {
	for _, gb := range [][2]int{{4, 3}, {8, 5}, {8, 3}, {2, 3}, {4, 5}, {4, 7}} {
		for _, round := range []string{"0.02", "1"} {
			victimGB, gainerGB, count := gb[0], gb[1], 40
			l := setup{
				settings: "total_preemption_per_round: " + round, queues: shares("50%", "50%"), clusters: clusters(50, 32, "east"),
				jobs: []string{wants("a", "east", 50*32/victimGB, victimGB, ""), wants("b", "east", count, gainerGB, "at: 1m")},
			}.start(t).to(5 * time.Minute)
			need := count * gainerGB
			if taken := killedGB(l.meter.losses); taken < need || float64(taken) > 1.1*float64(need)+float64(max(victimGB, gainerGB)) {
				t.Errorf("containers of %d GB for ones of %d, in rounds of %s: %d GB were taken for %d", victimGB, gainerGB, round, taken, need)
			}
		}
	}
}

// b has 10 GB of each node, which is just its guarantee. The 6 that are left take one of a's containers, and a reservation.
func TestScatteredRoomIsGatheredThoughNobodyHasAnyToSpare(t *testing.T) {
	l := setup{
		queues: shares("37.5%", "62.5%"), clusters: clusters(20, 16, "east"),
		jobs: []string{wants("b", "east", 100, 2, ""), wants("a", "east", 60, 4, "at: 30s"), wants("b", "east", 100, 2, "at: 1m")},
	}.start(t).to(55 * time.Second)
	l.wantHeld("a", 80)
	l = l.to(5 * time.Minute)
	l.wantHeld("a", 120)
	l.wantHeld("b", 200)
	l.wantKills(10)
}
