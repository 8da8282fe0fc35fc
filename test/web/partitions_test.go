package web

import (
	"testing"

	"fedq/globalqueue"
	"fedq/subcluster"
	"fedq/test/internal/cluster"
)

func TestPartitionsResourcesAndFindings(t *testing.T) {
	t.Parallel()
	b := startBrowser(t)
	c := cluster.Start(t, cluster.Options{Flags: []string{"--interval=200ms"}})
	applyConfig(t, c, `
settings: {calculator: dominant}
queues:
  - {path: root.ml, capacity: 100, partitions: {gpu: {capacity: 100}}}
`)
	cards := func(n int64) globalqueue.Resources { return gibibytes(8*n).With("yarn.io/gpu", n) }
	runAgent(t, c, "east", &readOnlyRM{state: func() subcluster.State {
		return subcluster.State{
			Capacity: map[globalqueue.Partition]globalqueue.Resources{"": gibibytes(100), "gpu": cards(8)},
			Cells: []subcluster.Cell{
				{Cell: globalqueue.Cell{Queue: "root.ml", Used: gibibytes(10), Pending: gibibytes(6), Reserved: gibibytes(4)}},
				{Cell: globalqueue.Cell{Queue: "root.ml", Partition: "gpu", Used: cards(3)}},
				{Cell: globalqueue.Cell{Queue: "root.lost.found", Used: gibibytes(5)}},
			},
			Findings: []subcluster.Finding{{Severity: subcluster.Blocker, Problem: "The monitor is off.", Fix: markup}},
		}
	}})

	b.open("http://" + c.Planners[0].HTTP + "/#/tree")
	b.see(rowOf("root.lost.found"), "root.lost.found", "5 GiB", "not in the tree")
	// The reservation is counted once in the demand.
	b.seeExactly(rowOf("root.ml")+" .number", "100 GiB", "10 GiB", "12 GiB", "12 GiB", "100 GiB")
	b.press("1")
	b.seeExactly(rowOf("root.ml")+" .cell", "10 GiB")
	b.choose("partition", "gpu")
	b.seeExactly(rowOf("root.ml")+" .cell", "24 GiB")
	b.choose("resource", "yarn.io/gpu")
	b.seeExactly(rowOf("root.ml")+" .cell", "3")
	b.click(rowOf("root.ml") + " .cell")
	b.see(".tiles", "Guarantee8", "Used3")
	b.press("4")
	b.see("#subclusters", "blocker", "The monitor is off.", markup)
}
