package main

import "github.com/spf13/cobra"

func newConfigImportCommand() *cobra.Command {
	return &cobra.Command{Use: "import"}
}
