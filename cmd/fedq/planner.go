package main

import "github.com/spf13/cobra"

func newPlannerCommand() *cobra.Command {
	return &cobra.Command{Use: "planner"}
}
