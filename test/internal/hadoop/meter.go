package hadoop

import (
	"strings"
	"testing"
	"time"
)

// Cost is what threads of an RM have spent. It leaves out the garbage collector, whose work follows Allocated.
type Cost struct {
	CPU       time.Duration
	Allocated int64 // bytes
}

// Spent returns what the RM's threads whose names start with prefix spend while work runs.
func (rm *RM) Spent(t testing.TB, prefix string, work func()) (spent Cost) {
	t.Helper()
	read := func() map[int64]Cost {
		var threads []struct {
			ID   int64
			Name string
			Cost
		}
		must(t, rm.jvm.call("threads", nil, &threads))
		costs := map[int64]Cost{}
		for _, thread := range threads {
			if strings.HasPrefix(thread.Name, prefix) && thread.CPU >= 0 {
				costs[thread.ID] = thread.Cost
			}
		}
		return costs
	}
	before := read()
	work()
	for id, after := range read() {
		spent.CPU += after.CPU - before[id].CPU
		spent.Allocated += after.Allocated - before[id].Allocated
	}
	return spent
}

// TimeOrdering returns the mean CPU time in which each ordering policy orders the children of all these parents.
func (rm *RM) TimeOrdering(t testing.TB, parents []string, calls int) (stock, federated time.Duration) {
	t.Helper()
	var times [2]time.Duration
	must(t, rm.jvm.call("time-ordering", struct {
		Parents []string
		Calls   int
	}{parents, calls}, &times))
	return times[0], times[1]
}
