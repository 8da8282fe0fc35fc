package round

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"fedq/federation/api"
	"fedq/globalqueue"
	"fedq/store"
)

// BenchmarkLargeRound plans 200 full sub-clusters and 50,000 leaves, each of which wants room in about three.
func BenchmarkLargeRound(b *testing.B) {
	const sites, branching, leavesEach, cellsEach = 200, 50, 20, 800
	var queues, leaves []string
	for i := range branching * branching * leavesEach {
		top := fmt.Sprintf("root.t%d", i/leavesEach/branching)
		parent := fmt.Sprintf("%s.p%d", top, i/leavesEach%branching)
		leaves = append(leaves, fmt.Sprintf("%s.l%d", parent, i%leavesEach))
		for path, isFirst := range map[string]bool{top: i%(leavesEach*branching) == 0, parent: i%leavesEach == 0, leaves[i]: true} {
			if isFirst {
				queues = append(queues, "{path: "+path+", capacity: 1w}")
			}
		}
	}
	l, random := newLeader(b), rand.New(rand.NewPCG(1, 1))
	l.configure("[" + strings.Join(queues, ", ") + "]")
	clear(l.state.SubClusters)
	for s := range sites {
		id, report, used := globalqueue.SubClusterID(fmt.Sprint("s", s)), state(), int64(0)
		for _, leaf := range random.Perm(len(leaves))[:cellsEach] {
			held := random.Int64N(40)
			report.State.Cells, used = append(report.GetState().GetCells(), cell(leaves[leaf], held, random.Int64N(40))), used+held
		}
		report.State.Partitions, l.state.SubClusters[id] = []*api.PartitionSize{{Capacity: gb(used)}}, store.SubCluster{Enforce: true}
		l.report(id, report)
	}
	b.ReportAllocs()
	for b.Loop() {
		outcome, _, err := l.registry.Input(l.now, l.state, l.config, l.outcome).Run()
		if err != nil {
			b.Fatal(err)
		}
		outcome.Prepare()
	}
}
