package main

import (
	"errors"

	"github.com/spf13/cobra"
)

// output is the value of the -o flag.
type output string

const (
	tableOutput output = "table"
	jsonOutput  output = "json"
)

func addOutputFlag(cmd *cobra.Command) *output {
	value := tableOutput
	cmd.Flags().VarP(&value, "output", "o", "table for people, or json for scripts")
	return &value
}

func (o *output) String() string { return string(*o) }

func (o *output) Type() string { return "format" }

func (o *output) Set(value string) error {
	if output(value) != tableOutput && output(value) != jsonOutput {
		return errors.New("use table or json")
	}
	*o = output(value)
	return nil
}
