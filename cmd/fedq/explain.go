package main

import (
	"context"

	"github.com/spf13/cobra"

	"fedq/federation/api"
)

func newExplainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "explain QUEUE",
		Short:   "Say why a queue gets what it gets, and why it waits",
		Example: "fedq explain root.etl",
		Args:    exactly(1),
	}
	view := addViewFlags(cmd)
	return online(cmd, func(ctx context.Context, s *session, args []string) error {
		explanation, err := s.admin.Explain(ctx, &api.ExplainRequest{Queue: args[0], View: view()})
		if err != nil {
			return err
		}
		return s.print(explanation, func(w *page) {
			w.line("%s under plan %d (%s).", explanation.GetQueue(), explanation.GetPlan(), viewText(explanation.GetView()))
			for _, partition := range explanation.GetPartitions() {
				printPartitionExplanation(w, partition)
			}
		})
	})
}

func printPartitionExplanation(w *page, explanation *api.PartitionExplanation) {
	q := explanation.GetShare()
	amounts := shownFor(q.GetIdeal())
	w.blank()
	w.line("%s: guaranteed %s; maximum %s; used %s; pending %s; ideal %s.", inPartition("Globally", q.GetPartition()), amounts.text(q.GetGuaranteed()),
		amounts.text(q.GetMaximum()), amounts.text(q.GetUsed()), amounts.text(q.GetPending()), amounts.text(q.GetIdeal()))
	for _, reason := range explanation.GetReasons() {
		w.line("  %s", reason)
	}
	for _, here := range explanation.GetTargets() {
		target := here.GetTarget()
		w.blank()
		w.line("In %s: used %s; pending %s; ideal %s; to preempt %s.", inPartition(target.GetSubcluster(), target.GetPartition()),
			amounts.text(target.GetUsed()), amounts.text(target.GetPending()), amounts.text(target.GetIdeal()), amounts.text(target.GetPreempt()))
		for _, reason := range here.GetReasons() {
			w.line("  %s", reason)
		}
		for _, cause := range here.GetWaiting() {
			w.line("  Waiting: %s", cause)
		}
	}
}
