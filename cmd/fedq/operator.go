package main

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"fedq/federation/api"
)

const memberPollInterval = 200 * time.Millisecond

func operatorCommands() []*cobra.Command {
	return []*cobra.Command{newPlannersCommand(), newBackupCommand(), newRestoreCommand(), newRecoverCommand(), newCertsCommand()}
}

func newPlannersCommand() *cobra.Command {
	planners := newPlannersListCommand("planners", "List, add and remove planners, and hand over leadership")
	planners.Args = noSubcommand
	planners.AddCommand(newPlannersListCommand("list", "List the planners and their health"),
		newPlannersWaitCommand(), newPlannersAddCommand(), newPlannersRemoveCommand(), newPlannersTransferCommand())
	return planners
}

func newPlannersListCommand(name, short string) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, Args: exactly(0)}
	local := cmd.Flags().Bool("local", false, "ask the first planner that answers, not the leader; this works without a quorum")
	return online(cmd, func(ctx context.Context, s *session, _ []string) error {
		list, err := api.NewOperatorServiceClient(s.conn).ListPlanners(ctx, &api.ListPlannersRequest{Local: *local})
		if err != nil {
			return err
		}
		return printMembers(s, list)
	})
}

func newPlannersWaitCommand() *cobra.Command {
	return online(&cobra.Command{
		Use:   "wait",
		Short: "Wait until a planner leads and all have caught up",
		Long:  "Fails after --timeout, and says which planner was not ready. Run it before stopping the next planner.",
		Args:  exactly(0),
	}, func(ctx context.Context, s *session, _ []string) error {
		var lacking error
		for {
			list, err := api.NewOperatorServiceClient(s.conn).ListPlanners(ctx, &api.ListPlannersRequest{})
			switch code := status.Code(err); {
			case err == nil:
				if lacking = unreadyMember(list); lacking == nil {
					return printMembers(s, list)
				}
			case code == codes.Unavailable:
				lacking = err
			case code != codes.DeadlineExceeded || lacking == nil:
				return err
			}
			select {
			case <-ctx.Done():
				return lacking
			case <-time.After(memberPollInterval):
			}
		}
	})
}

func unreadyMember(list *api.PlannerList) error {
	for _, planner := range list.GetPlanners() {
		if !planner.GetVoter() || !planner.GetCaughtUp() {
			return fmt.Errorf("%s is not ready: %s", planner.GetAddress(), memberHealth(planner))
		}
	}
	return nil
}

func printMembers(s *session, list *api.PlannerList) error {
	return s.print(list, func(w *page) {
		if len(list.GetPlanners()) == 0 {
			w.line("This planner is in no cluster yet. Its log says what it waits for.")
			return
		}
		rows := w.table("ADDRESS", "ID", "ROLE", "TERM", "LOG", "HEALTH")
		for _, planner := range list.GetPlanners() {
			rows.row(planner.GetAddress(), planner.GetId(), planner.GetRole(),
				unlessZero(planner.GetTerm()), unlessZero(planner.GetLastIndex()), memberHealth(planner))
		}
	})
}

func unlessZero(number uint64) string {
	if number == 0 {
		return ""
	}
	return strconv.FormatUint(number, 10)
}

func memberHealth(planner *api.Planner) string {
	switch {
	case planner.GetFault() != "":
		return "down: " + planner.GetFault()
	case !planner.GetVoter():
		return "no vote yet"
	case !planner.GetCaughtUp():
		return "catching up"
	default:
		return "ok"
	}
}

// membershipCommand makes cmd a change to the planners. The outcome is a format for the planner's address.
func membershipCommand(cmd *cobra.Command, outcome string,
	change func(ctx context.Context, operator api.OperatorServiceClient, name, why string) (*api.Planner, error),
) *cobra.Command {
	why := addReasonFlag(cmd)
	return online(cmd, func(ctx context.Context, s *session, args []string) error {
		var name string
		if len(args) > 0 {
			name = args[0]
		}
		planner, err := change(ctx, api.NewOperatorServiceClient(s.conn), name, *why)
		if err != nil {
			return err
		}
		return s.print(planner, func(w *page) { w.line(outcome, planner.GetAddress()) })
	})
}

func newPlannersAddCommand() *cobra.Command {
	return membershipCommand(&cobra.Command{
		Use:   "add ADDRESS",
		Short: "Give a running planner a vote, once it has caught up",
		Long: "Start the planner first, on an empty data folder, with the cluster's planners as its --peers.\n" +
			"The same command tells the cluster of a member's new address, and replaces a member that has lost its\n" +
			"data folder. If it is cut short, run it again.",
		Args: exactly(1),
	}, "%s has caught up and votes.", func(ctx context.Context, operator api.OperatorServiceClient, name, why string) (*api.Planner, error) {
		return operator.AddPlanner(ctx, &api.AddPlannerRequest{Address: name, Why: why})
	})
}

func newPlannersRemoveCommand() *cobra.Command {
	return membershipCommand(&cobra.Command{
		Use:   "remove ADDRESS|ID",
		Short: "Take a planner out of the cluster",
		Long:  "Refuses if the others could not make a quorum. The leader hands over before it is removed.",
		Args:  exactly(1),
	}, "Removed %s. Stop it and delete its data folder.", func(ctx context.Context, operator api.OperatorServiceClient, name, why string) (*api.Planner, error) {
		return operator.RemovePlanner(ctx, &api.RemovePlannerRequest{Planner: name, Why: why})
	})
}

func newPlannersTransferCommand() *cobra.Command {
	return membershipCommand(&cobra.Command{
		Use:   "transfer [ADDRESS|ID]",
		Short: "Hand leadership to a planner, or to any that has caught up",
		Args:  cobra.MaximumNArgs(1),
	}, "%s leads.", func(ctx context.Context, operator api.OperatorServiceClient, name, why string) (*api.Planner, error) {
		return operator.TransferLeadership(ctx, &api.TransferLeadershipRequest{Planner: name, Why: why})
	})
}
