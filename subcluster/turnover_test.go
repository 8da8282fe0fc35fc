package subcluster

import (
	"testing"
	"time"

	"fedq/federation/api"
)

// churn runs the bench while a third queue finishes one of its tasks in each second, and starts the next in its place.
func (b *bench) churn(length time.Duration) {
	for range length / time.Second {
		b.rm.requests[1].Count--
		b.run(time.Second)
	}
}

// drifting is contested, beside a queue whose tasks end. Queue root.b has been asking all along, with no claim yet.
func drifting(t *testing.T, othersGB int) *bench {
	b := contested(t)
	b.settings.WaitForTurnover = 5 * time.Minute
	b.rm.nodeGB["n2"] = othersGB
	b.rm.run("root.c", "n2", othersGB, 1, 0)
	b.rm.ask("root.c", 10_000, 1)
	b.plan(holds("root.a", 8), holds("root.b", 0))
	b.churn(2 * time.Minute)
	return b
}

func TestDriftIsLeftToContainersThatEndUntilTheWaitIsOver(t *testing.T) {
	b := drifting(t, 300)
	b.plan(aKeeps(6), bClaims(2))
	b.churn(5 * time.Minute)
	if b.wantNotices(0); b.rm.service("root.b") != First {
		t.Error("the room that comes free must go to the queue that waits for it")
	}
	b.churn(5 * time.Second)
	b.wantNotices(2)
}

func TestWhatIsNotDriftIsPreemptedForAtOnce(t *testing.T) {
	for name, test := range map[string]struct {
		change  func(*bench)
		notices int
	}{
		"a large shortfall":           {func(b *bench) { b.plan(aKeeps(4), bClaims(4)) }, 4},
		"a victim with a real excess": {func(b *bench) { b.plan(aKeeps(0), bClaims(2)) }, 2},
		"new demand":                  {func(b *bench) { b.rm.requests[0].Count = 30; b.plan(aKeeps(6), bClaims(2)) }, 2},
		"nothing ends":                {func(b *bench) { b.run(10 * time.Minute); b.plan(aKeeps(6), bClaims(2)) }, 2},
		"waiting is switched off":     {func(b *bench) { b.settings.WaitForTurnover = 0; b.plan(aKeeps(6), bClaims(2)) }, 2},
	} {
		t.Run(name, func(t *testing.T) {
			b := drifting(t, 300)
			test.change(b)
			b.run(4 * time.Second)
			b.wantNotices(test.notices)
		})
	}
}

func TestAQueueBelowItsGuaranteeGoesFirstWithoutAClaim(t *testing.T) {
	b := contested(t)
	short := holds("root.b", 4)
	b.plan(holds("root.a", 4), short)
	for _, want := range []Service{InTurn, First} {
		if b.run(2 * time.Second); b.rm.service("root.b") != want {
			t.Errorf("with %v unmet, its service is %q", short.GetUnmet(), b.rm.service("root.b"))
		}
		short.Unmet = &api.Resources{Memory: 512}
	}
	b.wantNotices(0)
}

func TestWhereTasksAreShortNothingIsPreemptedUntilTheGainerStalls(t *testing.T) {
	b := drifting(t, 50)
	b.rm.requests[0].Count = 30
	b.plan(aKeeps(0), bClaims(8))
	b.churn(22 * time.Second)
	b.wantNotices(0)
	b.churn(5 * time.Second)
	b.wantNotices(8)
}

func TestAskingTwiceWhileGrowingIsNotTakenForWorkThatEnds(t *testing.T) {
	b := contested(t)
	b.settings.WaitForTurnover = 5 * time.Minute
	b.rm.nodeGB["n2"] = 20
	b.rm.ask("root.c", 100, 1)
	b.plan(holds("root.a", 8), holds("root.b", 0))
	b.run(2 * time.Minute)
	for range 5 {
		b.rm.run("root.c", "n2", 4, 1, 0)
		b.run(time.Second)
		b.rm.requests[1].Count -= 4
		b.run(time.Second)
	}
	b.plan(aKeeps(6), bClaims(2))
	b.run(4 * time.Second)
	b.wantNotices(2)
}
