package main

import (
	"errors"

	"github.com/spf13/cobra"

	"fedq/globalqueue/format"
)

// syntaxFlag is the -o flag of a command that prints a file for another command to read.
type syntaxFlag format.Syntax

func addSyntaxFlag(cmd *cobra.Command) *syntaxFlag {
	value := syntaxFlag(format.YAML)
	cmd.Flags().VarP(&value, "output", "o", "yaml for people, or json for scripts")
	completeFlag(cmd, "output", cobra.FixedCompletions([]string{string(format.YAML), string(format.JSON)}, cobra.ShellCompDirectiveNoFileComp))
	return &value
}

func (s *syntaxFlag) String() string { return string(*s) }

func (s *syntaxFlag) Type() string { return "format" }

func (s *syntaxFlag) Set(value string) error {
	switch value {
	case string(format.JSON):
		*s = syntaxFlag(format.JSON)
	// FEDQ_OUTPUT=table reaches every command, and asks for the form for people.
	case string(format.YAML), string(tableOutput):
		*s = syntaxFlag(format.YAML)
	default:
		return errors.New("use yaml or json")
	}
	return nil
}
