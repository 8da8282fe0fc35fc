// Command fedq makes the queues of a YARN federation behave as one set of global queues.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

func main() {
	os.Exit(run())
}

func run() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A second signal ends a slow shutdown at once.
	context.AfterFunc(ctx, stop)
	if err := newRootCommand().ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "fedq:", err)
		return 1
	}
	return 0
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "fedq",
		Short:         "Global queues for a Hadoop YARN federation",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(newPlanCommand(), newSnapshotCommand(), newSimulateCommand(), newAgentCommand(), newPlannerCommand())
	root.AddCommand(operatorCommands()...)
	config := &cobra.Command{Use: "config", Short: "Import, preview and change the federation's configuration"}
	config.AddCommand(newConfigImportCommand())
	root.AddCommand(config)
	return root
}
