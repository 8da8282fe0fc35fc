package round

import (
	"testing"

	"fedq/federation/api"
	"fedq/store"
)

// cannotRun adds the agent's word that no node can be cleared for a queue's claims.
func cannotRun(report *api.Report, queue string) *api.Report {
	for _, fallback := range []bool{false, true} {
		report.State.Verdicts = append(report.GetState().GetVerdicts(), &api.Verdict{
			Queue: queue, Reason: api.Reason_REASON_GUARANTEE, Decision: api.Decision_DECISION_CANNOT_RUN, Cause: api.Cause_CAUSE_NO_NODE, Fallback: fallback,
		})
	}
	return report
}

// blockedParent has the plan give what root.p lacks to root.p.x in the east, where it cannot run.
func blockedParent(t *testing.T) *leader {
	l := newLeader(t)
	l.configure("[{path: root.p, capacity: 50%}, {path: root.p.x, capacity: 50%}, {path: root.p.y, capacity: 50%}, {path: root.a, capacity: 50%}]")
	l.report("east", state(cell("root.a", 100, 0), cell("root.p.x", 0, 50)))
	l.report("west", state(cell("root.a", 50, 0), cell("root.p.y", 50, 30)))
	l.step()
	equal(t, "a fallback claim before any verdict", true, l.target("west", "root.p.y").GetFallback() == nil)
	l.report("east", cannotRun(state(cell("root.a", 100, 0), cell("root.p.x", 0, 50)), "root.p.x"))
	return l
}

func TestWhatCannotRunInOneSubClusterIsClaimedInAnother(t *testing.T) {
	l := blockedParent(t)
	equal(t, "a verdict alone makes a new plan", true, l.step())
	claim := l.target("west", "root.p.y").GetFallback()
	equal(t, "the level", 80, claim.GetLevel().GetMemory()>>10)
	equal(t, "the creditor", "root.p", claim.GetCreditor())
	equal(t, "the victim's floor, which the east's stalled victims do not raise", 0, l.floorOf("west", "root.a")[0])
	equal(t, "the same verdict makes another", false, l.step())

	l.report("east", state(cell("root.a", 100, 0), cell("root.p.x", 0, 50)))
	l.step()
	equal(t, "a fallback claim once the plan's can run", true, l.target("west", "root.p.y").GetFallback() == nil)
}

func TestNoFallbackClaimWhereFedqMayNotAct(t *testing.T) {
	for name, restrain := range map[string]func(*store.State){
		"observed":          func(s *store.State) { s.SubClusters["west"] = store.SubCluster{} },
		"the gainer paused": func(s *store.State) { s.Pauses = []store.Pause{{Scope: store.Scope{Queue: "root.p.y"}}} },
		"the victim paused": func(s *store.State) { s.Pauses = []store.Pause{{Scope: store.Scope{Queue: "root.a"}}} },
	} {
		l := blockedParent(t)
		restrain(l.state)
		l.step()
		equal(t, name, true, l.target("west", "root.p.y").GetFallback() == nil)
	}
}
