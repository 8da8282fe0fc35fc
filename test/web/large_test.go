package web

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"text/tabwriter"

	"github.com/chromedp/chromedp/kb"

	"fedq/globalqueue"
	"fedq/subcluster"
	"fedq/test/internal/cluster"
)

var measure = flag.Bool("measure", false, "time the page on a small and on a large federation")

const leavesPerParent = 50

func leafPath(leaf int) string {
	return fmt.Sprintf("root.team%03d.job%04d", leaf/leavesPerParent, leaf)
}

// startLarge returns the page of a federation in which each leaf has work in homes of the sub-clusters.
func startLarge(t *testing.T, leaves, subClusters, homes int) string {
	t.Helper()
	c := cluster.Start(t, cluster.Options{})
	var tree strings.Builder
	tree.WriteString("queues:\n")
	for leaf := range leaves {
		if leaf%leavesPerParent == 0 {
			fmt.Fprintf(&tree, "- {path: root.team%03d, capacity: 1w}\n", leaf/leavesPerParent)
		}
		fmt.Fprintf(&tree, "- {path: %s, capacity: %dw}\n", leafPath(leaf), 1+leaf%7)
	}
	applyConfig(t, c, tree.String())
	for i := range subClusters {
		var state subcluster.State
		var used globalqueue.Resources
		for leaf := range leaves {
			if (leaf+i)%subClusters < homes {
				cell := globalqueue.Cell{Queue: globalqueue.QueuePath(leafPath(leaf)), Used: gibibytes(int64(1 + (leaf+i)%5)), Pending: gibibytes(int64(leaf % 3))}
				state.Cells, used = append(state.Cells, subcluster.Cell{Cell: cell}), used.Add(cell.Used)
			}
		}
		state.Capacity = map[globalqueue.Partition]globalqueue.Resources{"": used}
		runAgent(t, c, fmt.Sprintf("sc-%02d", i), &readOnlyRM{state: func() subcluster.State { return state }})
	}
	return "http://" + c.Planners[0].HTTP + "/"
}

func TestFiveThousandQueuesDrawOnlyWhatIsInSight(t *testing.T) {
	t.Parallel()
	b := startBrowser(t)
	b.open(startLarge(t, 5000, 2, 1))
	b.seeExactly(".heat .head b", "sc-00", "sc-01")
	b.waitFor(`document.querySelector(".rows").ariaRowCount === "5102"`)
	b.press("/", kb.Enter, kb.End)
	b.seeExactly(".cursor", "job4999")
	b.waitFor(`document.querySelector(".cursor").getBoundingClientRect().bottom < document.querySelector(".rows").getBoundingClientRect().bottom + 1`)
	if rows := len(b.texts(".body .row")); rows > 50 {
		t.Errorf("%d rows are in the document", rows)
	}
	b.press("/", "job2345")
	b.seeExactly(".body .name", "root", "team046", "job2345")
}

// timings runs in the page. Each figure is a median in milliseconds, and ends when the layout is done.
const timings = `(async () => {
	const rows = document.querySelector(".rows");
	const median = async (count, step) => {
		const times = [];
		for (let i = 0; i < count; i++) {
			await new Promise(requestAnimationFrame);
			const start = performance.now();
			await step(i);
			rows.offsetHeight;
			times.push(performance.now() - start);
		}
		return times.sort((a, b) => a - b)[count >> 1];
	};
	const key = (name) => rows.dispatchEvent(new KeyboardEvent("keydown", { key: name }));
	const go = (hash, drawn) => new Promise((done) => {
		const observer = new MutationObserver(() => drawn() && (observer.disconnect(), done()));
		observer.observe(document.querySelector("main"), { subtree: true, childList: true, attributes: true });
		location.hash = hash;
	});
	const jump = await median(21, (i) => key(i % 2 ? "Home" : "End"));
	const step = await median(41, () => key("ArrowUp"));
	key("Home");
	const search = await median(11, (i) => go("#/heatmap?q=" + (i % 2 ? "" : "job004"), () => (rows.ariaRowCount < 20) === !(i % 2)));
	const open = await median(7, async () => {
		await go("#/nowhere", () => !document.querySelector(".rows"));
		await go("#/heatmap", () => document.querySelector(".cell"));
		document.body.offsetHeight;
	});
	return [open, search, jump, step];
})()`

func TestMeasure(t *testing.T) {
	if !*measure {
		t.Skip("give -measure to run this")
	}
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(out, "leaves\tcells\topen\tsearch\tjump\tarrow key")
	var smallest []float64
	for _, size := range []struct{ leaves, homes int }{{100, 20}, {5000, 4}, {5000, 20}} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			b := startBrowser(t)
			b.open(startLarge(t, size.leaves, 20, size.homes))
			b.waitFor(`document.querySelectorAll(".heat .head b").length === 20`)
			times := evaluate[[]float64](b, timings)
			if smallest == nil {
				smallest = times
			}
			fmt.Fprintf(out, "%d\t%d", size.leaves, size.leaves*size.homes)
			for i, milliseconds := range times {
				fmt.Fprintf(out, "\t%.0f ms (%.1fx)", milliseconds, milliseconds/smallest[i])
			}
			fmt.Fprintln(out)
		})
	}
	if err := out.Flush(); err != nil {
		t.Fatal(err)
	}
}
