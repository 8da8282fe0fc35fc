package demand

import (
	"math"
	"testing"

	"fedq/globalqueue"
	"fedq/subcluster"
)

func amounts(memory, cores int64) globalqueue.Resources {
	return globalqueue.Resources{Memory: memory, VCores: cores}
}

func TestLimitKeepsTheShapeOfTheRequests(t *testing.T) {
	for calculator, want := range map[globalqueue.Calculator]globalqueue.Resources{
		globalqueue.MemoryCalculator:   amounts(4096, 8),
		globalqueue.DominantCalculator: amounts(1024, 2),
	} {
		cell := subcluster.Cell{Cell: globalqueue.Cell{Pending: amounts(8192, 16)}}
		Limit(&cell, amounts(4096, 2), calculator, UserLimit)
		if cell.Pending != want || cell.Pending.Add(cell.Blocked) != amounts(8192, 16) || cell.BlockedBy != UserLimit {
			t.Errorf("%s: got %+v, want %v pending", calculator, cell, want)
		}
	}
}

func TestAReservedRequestStaysPending(t *testing.T) {
	cell := subcluster.Cell{Cell: globalqueue.Cell{Used: amounts(4096, 4), Reserved: amounts(1024, 1), Pending: amounts(3072, 3)}}
	LimitToMaximum(&cell, amounts(4096, 4), amounts(8192, 8), globalqueue.MemoryCalculator)
	if cell.Pending != amounts(1024, 1) || cell.Blocked != amounts(2048, 2) {
		t.Errorf("got %+v", cell)
	}
}

func TestAHugeFactorDoesNotOverflow(t *testing.T) {
	cell := subcluster.Cell{Cell: globalqueue.Cell{Pending: amounts(1024, 1)}}
	users := make([]User, 5000)
	for i := range users {
		users[i].Weight = 1
	}
	LimitToUsers(&cell, users, math.MaxFloat32, amounts(1<<30, 1<<20), globalqueue.DominantCalculator)
	if !cell.Blocked.IsZero() {
		t.Errorf("got %+v", cell)
	}
}

func TestAmount(t *testing.T) {
	for units, want := range map[string]int64{"": 3, "k": 3, "Mi": 3, "Gi": 3 << 10, "Ti": 3 << 20, "G": 3000, "P": 3e9} {
		if got := Amount(3, units); got != want {
			t.Errorf("3%s: got %d, want %d", units, got, want)
		}
	}
	if got := Amount(math.MaxInt64, "Gi"); got != math.MaxInt64 {
		t.Errorf("the largest amount became %d", got)
	}
}
