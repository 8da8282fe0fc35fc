package round

import (
	"testing"

	"fedq/federation/api"
)

const cappedParent = "[{path: root.p, capacity: 20%, maximum: 40%}, {path: root.p.x, capacity: 50%}, {path: root.p.y, capacity: 50%}, {path: root.b, capacity: 80%}]"

func TestNothingGoesForAMaximumUntilItIsPassed(t *testing.T) {
	l := newLeader(t)
	l.configure(cappedParent)
	for held, want := range []api.Reason{api.Reason_REASON_UNSPECIFIED, api.Reason_REASON_MAXIMUM} {
		l.report("east", state(cell("root.p.x", 80, 0)))
		l.report("west", state(cell("root.p.y", int64(held), 10)))
		l.step()
		equal(t, "the reason", want, l.target("east", "root.p.x").GetReason())
	}
}

func TestWaitingCellsShareWhatIdealsLeaveOfAMaximum(t *testing.T) {
	l := newLeader(t)
	l.configure(cappedParent)
	l.report("east", state(cell("root.p.x", 10, 10), cell("root.b", 0, 10)))
	l.report("west", state(cell("root.p.x", 20, 0), cell("root.p.y", 0, 10)))
	l.step()
	ceilings := func() [4]int64 {
		var gb [4]int64
		for i, target := range []*api.Target{l.target("east", "root.p.x"), l.target("west", "root.p.y"), l.target("west", "root.p.x"), l.target("east", "root.b")} {
			gb[i] = target.GetCeiling().GetMemory() >> 10
		}
		return gb
	}
	equal(t, "the ceilings", [4]int64{35, 25, 0, 0}, ceilings())

	l.report("west", state(cell("root.p.x", 49, 0), cell("root.p.y", 0, 10)))
	l.step()
	equal(t, "the ceilings where less than a container is left for each", [4]int64{}, ceilings())
}
