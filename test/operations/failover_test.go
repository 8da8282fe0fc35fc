package operations

import (
	"flag"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"fedq/federation/api"
	"fedq/test/internal/cluster"
)

var leaderKills = flag.Int("leader-kills", 2, "how many times to kill the leader")

// The planners run on their default timings. The times are reported, and not judged: a busy machine would fail.
func TestKilledLeaderIsReplacedAndNoPlanGoesBack(t *testing.T) {
	t.Parallel()
	planners := cluster.Start(t, cluster.Options{Planners: 3})
	agents := []*agent{startAgent(t, "east", planners.Addresses()), startAgent(t, "west", planners.Addresses()[1:2])}
	var renewals []time.Duration
	for range *leaderKills {
		planners.WaitHealthy(t)
		var before []receipt
		for _, agent := range agents {
			before = append(before, agent.awaitMode(t, api.Mode_MODE_OBSERVE))
		}
		leader := planners.Leader(t)
		time.Sleep(rand.N(time.Second)) // so that the kill falls anywhere in a round
		killedAt := time.Now()
		leader.Kill()
		var slowest time.Duration
		for i, agent := range agents {
			renewed := agent.await(t, "the targets are renewed", killedAt, func(r receipt) bool { return r.stream != before[i].stream })
			slowest = max(slowest, renewed.at.Sub(killedAt))
			agent.await(t, "the new leader plans", killedAt, func(r receipt) bool { return r.GetPlan() > renewed.GetPlan() })
		}
		renewals = append(renewals, slowest.Round(time.Millisecond))
		leader.Start(t)
	}
	for _, agent := range agents {
		receipts := agent.receipts()
		for i, next := range receipts[1:] {
			if last := receipts[i]; next.GetEpoch() != last.GetEpoch() || next.GetPlan() < last.GetPlan() {
				t.Errorf("plan %d of epoch %d came after plan %d of epoch %d", next.GetPlan(), next.GetEpoch(), last.GetPlan(), last.GetEpoch())
			}
		}
	}
	slices.Sort(renewals)
	t.Logf("from kill -9 until both agents have renewed targets, %d kills: least %v, median %v, most %v",
		len(renewals), renewals[0], renewals[len(renewals)/2], renewals[len(renewals)-1])
}
