package simulate

import (
	"fmt"
	"testing"
	"time"

	"fedq/federation/api"
)

// All guarantees could be met, if the parents swapped room. But each holds exactly its guarantee and its local shares,
// so whichever lost a container first would be below both.
func TestSafetyOutranksAGuaranteeThatOnlyASwapCouldMeet(t *testing.T) {
	job := func(leaf, cluster string, count int, at string) string {
		return fmt.Sprintf("{queue: root.%s, subcluster: %s, at: %s, tasks: [{count: %d, size: {memory: 2048, vcores: 1}, duration: forever}]}", leaf, cluster, at, count)
	}
	w := &world{plain: true, leaves: []string{"root.a.x", "root.a.y", "root.b"}, setup: setup{
		queues:   append(shares("50%", "50%"), "{path: root.a.x, capacity: 5w}", "{path: root.a.y, capacity: 1w}"),
		clusters: clusters(1, 12, "east", "west"),
		jobs: []string{
			job("a.x", "east", 3, "0s"), job("a.y", "west", 3, "0s"), job("b", "east", 3, "0s"), job("b", "west", 3, "0s"),
			job("a.x", "east", 2, "45s"), job("b", "west", 2, "45s"),
		},
	}}
	broken := brokenPromises(t, w, 1, func(*api.Targets) {})
	if len(broken) != 1 || len(broken["guarantee"]) != 1 {
		t.Errorf("want only root.a.x to be short, got %v", broken)
	}
}

// Where containers land depends on which node's heartbeat comes first. This says how often that
// alone breaks the comparison with stock.
func TestStockAgainstItself(t *testing.T) {
	requireFull(t)
	worse := func(ours, theirs *judge) int {
		clear(ours.broken)
		ours.judgeAgainst(theirs)
		return len(ours.broken)
	}
	var compared, thanItself, thanFedq int
	for seed := *firstWorld; seed < *firstWorld+*worlds; seed++ {
		if w := randomWorld(seed); len(w.clusters) == 1 {
			run := func(w *world, policy Policy) *judge {
				return settle(t, startText(t, w.text(), seed, policy), func() bool { return false })
			}
			stock, later := run(w, Stock), run(delayedWorld(seed, time.Second/2), Stock)
			compared, thanItself, thanFedq = compared+1, thanItself+worse(later, stock), thanFedq+worse(stock, run(w, Federated))
		}
	}
	t.Logf("%d federations of one sub-cluster: stock, half a second later, is worse than stock in %d; stock is worse than fedq in %d",
		compared, thanItself, thanFedq)
}
