package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
)

var unindentedLine = regexp.MustCompile(`(?m)^(\S)`)

// polish gives cmd and all below it the same manners. Above all, a mistyped subcommand becomes an error:
// left alone, cobra prints help and exits 0, which a script would take for success.
func polish(cmd *cobra.Command) {
	cmd.SuggestionsMinimumDistance = 2
	cmd.Example = unindentedLine.ReplaceAllString(cmd.Example, "  $1")
	switch {
	case cmd.Name() == "help":
		cmd.Args = knownCommand
	case cmd.HasSubCommands() && !cmd.Runnable():
		cmd.Args = noSubcommand
		cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	}
	for _, child := range cmd.Commands() {
		polish(child)
	}
}

func flagError(cmd *cobra.Command, err error) error {
	// The flags of a mistyped subcommand would otherwise be blamed for the mistake.
	if args := cmd.Flags().Args(); cmd.HasSubCommands() && len(args) > 0 {
		if mistake := cmd.ValidateArgs(args[:1]); mistake != nil {
			return mistake
		}
	}
	return fmt.Errorf("%w (see %s --help)", err, cmd.CommandPath())
}

// noSubcommand is the Args of a command whose only arguments are its subcommands' names.
func noSubcommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	hint := "see " + cmd.CommandPath() + " --help"
	if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
		hint = "did you mean " + strings.Join(near, " or ") + "?"
	}
	return fmt.Errorf("unknown command %q for %q (%s)", args[0], cmd.CommandPath(), hint)
}

// fileOrSubcommand is part of the Args of a command that takes a file and has subcommands too.
func fileOrSubcommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return fmt.Errorf("%s needs a file or a subcommand (see %[1]s --help)", cmd.CommandPath())
	}
	if _, err := os.Stat(args[0]); errors.Is(err, fs.ErrNotExist) && len(cmd.SuggestionsFor(args[0])) > 0 {
		return fmt.Errorf("no such file, and %w", noSubcommand(cmd, args))
	}
	return nil
}

func knownCommand(cmd *cobra.Command, args []string) error {
	parent, rest, err := cmd.Root().Find(args)
	if err != nil {
		return err
	}
	return noSubcommand(parent, rest)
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
