package main

import (
	"fmt"
	"strings"

	"fedq/globalqueue"
)

// planFigures are the columns that cells and queues have in common.
type planFigures struct {
	used, pending, ideal, preempt globalqueue.Resources
}

func (f planFigures) plus(o planFigures) planFigures {
	return planFigures{f.used.Add(o.used), f.pending.Add(o.pending), f.ideal.Add(o.ideal), f.preempt.Add(o.preempt)}
}

func (f planFigures) texts() []string {
	return []string{amountText(f.used), amountText(f.pending), amountText(f.ideal), amountText(f.preempt)}
}

// planPlace is a cell, or a queue in the whole federation if it has no sub-cluster.
type planPlace struct {
	subCluster globalqueue.SubClusterID
	queue      globalqueue.QueuePath
	partition  globalqueue.Partition
}

func sumPlanFigures(snapshot globalqueue.Snapshot, plan *globalqueue.Plan) map[planPlace]planFigures {
	figures := map[planPlace]planFigures{}
	add := func(place planPlace, more planFigures) {
		figures[place] = figures[place].plus(more)
		for place.subCluster = ""; place.queue != ""; {
			figures[place] = figures[place].plus(more)
			place.queue = place.queue[:max(strings.LastIndexByte(string(place.queue), '.'), 0)]
		}
	}
	counted := snapshot.Settings.Calculator.Counted
	for _, subCluster := range snapshot.SubClusters {
		for _, c := range subCluster.Cells {
			add(planPlace{subCluster.ID, c.Queue, c.Partition}, planFigures{used: counted(c.Used), pending: counted(c.Pending)})
		}
	}
	for _, t := range plan.Targets {
		add(planPlace{t.SubCluster, t.Queue, t.Partition}, planFigures{ideal: t.Ideal, preempt: t.Preempt})
	}
	return figures
}

func printOfflinePlan(w *page, snapshot globalqueue.Snapshot, plan *globalqueue.Plan) {
	figures, counted := sumPlanFigures(snapshot, plan), snapshot.Settings.Calculator.Counted
	t := w.table("QUEUE", "GUARANTEED", "MAXIMUM", "USED", "PENDING", "IDEAL", "PREEMPT")
	for _, q := range plan.Queues {
		name := inPartition(string(q.Path), string(q.Partition))
		if q.Unlisted {
			name += " (not in the tree)"
		}
		shares := []string{amountText(counted(q.Guaranteed)), amountText(counted(q.Maximum))}
		t.row(cells(name, shares, figures[planPlace{"", q.Path, q.Partition}].texts()...)...)
	}
	if len(plan.Targets) == 0 {
		return
	}
	w.blank()
	t = w.table("SUB-CLUSTER", "QUEUE", "USED", "PENDING", "IDEAL", "PREEMPT", "REASON", "FOR")
	gainers := map[globalqueue.Target]string{}
	for _, target := range plan.Targets {
		// All victims of one reason in one place have the same gainers.
		place := globalqueue.Target{SubCluster: target.SubCluster, Partition: target.Partition, Reason: target.Reason}
		if _, known := gainers[place]; !known {
			gainers[place] = gainersText(plan.Gainers(place))
		}
		row := cells(inPartition(string(target.Queue), string(target.Partition)),
			figures[planPlace{target.SubCluster, target.Queue, target.Partition}].texts(), string(target.Reason), gainers[place])
		t.row(cells(string(target.SubCluster), row)...)
	}
}

func gainersText(gainers []globalqueue.QueuePath) string {
	switch len(gainers) {
	case 0:
		return ""
	case 1:
		return string(gainers[0])
	case 2:
		return fmt.Sprintf("%s and %s", gainers[0], gainers[1])
	}
	return fmt.Sprintf("%s and %d more", gainers[0], len(gainers)-1)
}

func printOfflineExplanation(w *page, explanation globalqueue.Explanation) {
	for i, standing := range explanation.Standings {
		if i > 0 {
			w.blank()
		}
		w.line("%s", standing.Summary)
		for _, cell := range standing.Cells {
			w.blank()
			w.line("In %s: used %s; demand %s; ideal %s.", cell.SubCluster, amountText(cell.Used), amountText(cell.Demand), amountText(cell.Ideal))
			for _, note := range cell.Notes {
				w.line("  %s", note)
			}
		}
	}
}
