package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"fedq/federation/api"
)

func newPauseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pause",
		Short: "Stop preemption in the federation, a sub-cluster or a queue",
		Long: "Stops preemption until fedq resume, in the whole federation unless a flag narrows it. Queues are still served\n" +
			"in the plan's order. Nothing is preempted from a paused queue, nor for it.",
		Example: "fedq pause --queue root.etl --reason 'month-end close'",
	}
	return withPauseScope(cmd, func(ctx context.Context, s *session, request *api.PauseRequest) error {
		change, err := s.admin.Pause(ctx, request)
		return s.changed(change, err, "Preemption is paused for "+scopeText(request.GetSubcluster(), request.GetQueue())+".")
	})
}

func newResumeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "resume", Short: "Lift a pause", Long: "Lifts the pause that fedq pause set with the same flags. Other pauses stay."}
	return withPauseScope(cmd, func(ctx context.Context, s *session, request *api.PauseRequest) error {
		change, err := s.admin.Resume(ctx, request)
		outcome := []string{"There is now no pause of " + scopeText(request.GetSubcluster(), request.GetQueue()) + "."}
		if err == nil {
			// The change is made, so a failure to list the others must not fail the command.
			status, _ := s.admin.GetStatus(ctx, &api.GetStatusRequest{})
			for _, pause := range status.GetPauses() {
				outcome = append(outcome, "Still paused: "+pauseText(pause))
			}
		}
		return s.changed(change, err, outcome...)
	})
}

func withPauseScope(cmd *cobra.Command, run func(context.Context, *session, *api.PauseRequest) error) *cobra.Command {
	cmd.Args = exactly(0)
	subCluster := cmd.Flags().String("subcluster", "", "only this sub-cluster")
	queue := cmd.Flags().String("queue", "", "only this queue and those below it")
	cmd.MarkFlagsMutuallyExclusive("subcluster", "queue")
	reason := addReasonFlag(cmd)
	return online(cmd, func(ctx context.Context, s *session, _ []string) error {
		// An unset shell variable must not widen the command to the whole federation.
		if (cmd.Flags().Changed("subcluster") || cmd.Flags().Changed("queue")) && *subCluster+*queue == "" {
			return errors.New("the name is empty; leave the flag out to mean the whole federation")
		}
		return run(ctx, s, &api.PauseRequest{Subcluster: *subCluster, Queue: *queue, Why: *reason})
	})
}

func scopeText(subCluster, queue string) string {
	switch {
	case subCluster != "":
		return "sub-cluster " + subCluster
	case queue != "":
		return "queue " + queue
	default:
		return "the whole federation"
	}
}

func pauseText(pause *api.PauseInForce) string {
	return scopeText(pause.GetSubcluster(), pause.GetQueue()) + ", " + authorText(pause.GetAuthor())
}
