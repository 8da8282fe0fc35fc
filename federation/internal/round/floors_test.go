package round

import (
	"testing"

	"fedq/federation/api"
	"fedq/globalqueue"
)

func (l *leader) sentFloor(id globalqueue.SubClusterID, queue string) *api.Floor {
	l.t.Helper()
	for _, floor := range l.targets(id).GetFloors() {
		if floor.GetQueue() == queue {
			return floor
		}
	}
	l.t.Fatalf("%s has no floor for %s", id, queue)
	return nil
}

// floorOf returns a queue's level and local share in a sub-cluster, in GB.
func (l *leader) floorOf(id globalqueue.SubClusterID, queue string) [2]int64 {
	l.t.Helper()
	floor := l.sentFloor(id, queue)
	return [2]int64{floor.GetLevel().GetMemory() >> 10, floor.GetLocalShare().GetMemory() >> 10}
}

func TestWhatAQueueCanSpareIsNotOfferedTwice(t *testing.T) {
	l := newLeader(t)
	l.report("east", state(cell("root.a", 80, 0), cell("root.b", 0, 10)))
	l.report("west", state(cell("root.a", 40, 0), cell("root.b", 0, 10)))
	l.step()
	east, west := l.floorOf("east", "root.a"), l.floorOf("west", "root.a")
	equal(t, "the floor in the east", [2]int64{66, 50}, east)
	equal(t, "the floor in the west", [2]int64{33, 50}, west)

	l.report("west", state(cell("root.a", 40, 0)))
	l.step()
	equal(t, "the floor in the only contested sub-cluster", [2]int64{60, 50}, l.floorOf("east", "root.a"))
	equal(t, "floors where nobody claims", 0, len(l.targets("west").GetFloors()))
}

func TestAParentsFloorCountsItsLeavesEverywhere(t *testing.T) {
	l := newLeader(t)
	l.configure("[{path: root.p, capacity: 50%}, {path: root.p.x, capacity: 10%}, {path: root.p.y, capacity: 90%}, {path: root.b, capacity: 50%}]")
	l.report("east", state(cell("root.p.x", 60, 0), cell("root.b", 0, 10)))
	l.report("west", state(cell("root.p.y", 30, 0)))
	l.step()
	equal(t, "the parent's floor", [2]int64{70, 50}, l.floorOf("east", "root.p"))
	equal(t, "the leaf's floor", [2]int64{10, 5}, l.floorOf("east", "root.p.x"))
}

func TestOnlyOneSubClusterMayCrossAGuarantee(t *testing.T) {
	l := newLeader(t).starve()
	equal(t, "firm in the east and west", [2]bool{false, true}, [2]bool{l.sentFloor("east", "root.a").GetFirm(), l.sentFloor("west", "root.a").GetFirm()})
}

func TestALevelIsCountedOnWhileAnotherSubClusterTakes(t *testing.T) {
	for askedInTheWest, countedOn := range map[int64]bool{0: false, 10: true} {
		l := newLeader(t)
		l.report("east", state(cell("root.a", 100, 0), cell("root.b", 0, 10)))
		l.report("west", state(cell("root.a", 20, 0), cell("root.b", 80, askedInTheWest)))
		l.step()
		equal(t, "the east's level is counted on", countedOn, l.sentFloor("east", "root.a").GetCountedOn())
	}
}

func TestAStalledSubClusterKeepsNoSurplusFromAnother(t *testing.T) {
	l := newLeader(t)
	east := func() *api.Report { return cannotRun(state(cell("root.a", 80, 0), cell("root.b", 0, 10)), "root.b") }
	l.report("east", east())
	l.report("west", state(cell("root.a", 40, 0), cell("root.b", 0, 10)))
	l.step()
	equal(t, "the floor in the west", 20, l.floorOf("west", "root.a")[0])

	noticed := east()
	noticed.State.UnderNotice = true
	l.report("east", noticed)
	l.step()
	equal(t, "the floors once the east has a notice open", [2]int64{66, 33}, [2]int64{l.floorOf("east", "root.a")[0], l.floorOf("west", "root.a")[0]})
}

func TestWhatAQueueIsOwedCountsOnNoPreemption(t *testing.T) {
	l := newLeader(t).starve()
	owed := map[string]int64{}
	for _, floor := range l.targets("east").GetFloors() {
		owed[floor.GetQueue()] = floor.GetOwed().GetMemory() >> 10
	}
	equal(t, "what root.a and root.b are owed", [2]int64{0, 100}, [2]int64{owed["root.a"], owed["root.b"]})
}
