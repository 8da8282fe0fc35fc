// Command fedq makes the queues of a YARN federation behave as one set of global queues.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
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
		fmt.Fprintln(os.Stderr, "fedq:", printableLines(err.Error()))
		return 1
	}
	return 0
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "fedq",
		Short: "Global queues for a Hadoop YARN federation",
		Long: "fedq makes the queues of a Hadoop YARN federation behave as one set of global queues.\n\n" +
			"Any flag, such as --tls-ca, may also be given as an environment variable (FEDQ_TLS_CA) or in\n" +
			"the --flags-file. The command line overrides the environment, which overrides the file.",
		Version:           buildInfo().Version,
		SilenceUsage:      true,
		SilenceErrors:     true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return fillFlags(cmd) },
	}
	root.PersistentFlags().String(flagsFileFlag, "", "YAML `file` that gives values to flags")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w (see %s --help)", err, cmd.CommandPath())
	})

	plan := newPlanCommand()
	plan.AddCommand(newPlanShowCommand(), newPlanHistoryCommand(), newPlanWatchCommand())

	addGroup(root, "Try it", newSimulateCommand())
	addGroup(root, "Look and ask", newStatusCommand(), plan, newExplainCommand(), newWhyCommand(), newPreemptionsCommand(),
		newReportCommand(), newAuditCommand(), newSnapshotCommand())
	addGroup(root, "Change", newConfigCommand(), newSubClustersCommand(), newPauseCommand(), newResumeCommand())
	addGroup(root, "Run and maintain", append([]*cobra.Command{newPlannerCommand(), newAgentCommand()}, operatorCommands()...)...)
	root.AddCommand(newVersionCommand())
	root.InitDefaultCompletionCmd()
	refuseUnknownCommands(root)
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

// refuseUnknownCommands makes a mistyped subcommand an error. Left alone, cobra prints help and exits 0,
// which a script would take for success.
func refuseUnknownCommands(parent *cobra.Command) {
	for _, cmd := range parent.Commands() {
		refuseUnknownCommands(cmd)
	}
	if parent.HasSubCommands() && !parent.Runnable() {
		parent.Args = noSubcommand
		parent.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
		// The flags of the mistyped command would otherwise be blamed for the mistake.
		parent.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
			if cmd == parent && cmd.Flags().NArg() > 0 {
				return noSubcommand(cmd, cmd.Flags().Args())
			}
			return fmt.Errorf("%w (see %s --help)", err, cmd.CommandPath())
		})
	}
}

// noSubcommand is the Args of a command whose only arguments are its subcommands' names.
func noSubcommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	hint := "see " + cmd.CommandPath() + " --help"
	cmd.SuggestionsMinimumDistance = 2
	if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
		hint = "did you mean " + strings.Join(near, " or ") + "?"
	}
	return fmt.Errorf("unknown command %q for %q (%s)", args[0], cmd.CommandPath(), hint)
}

// exactly returns the Args of a command that takes the arguments named in its Use line.
func exactly(n int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != n {
			return fmt.Errorf("%s given; usage: %s", plural(len(args), "argument"), cmd.UseLine())
		}
		return nil
	}
}
