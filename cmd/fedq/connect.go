package main

import (
	"github.com/spf13/cobra"

	"fedq/federation/api"
)

const defaultPlannerAddress = "127.0.0.1:7600"

// connectFlags say how to reach the planners.
type connectFlags struct {
	addresses []string
	tls       *tlsFlags
}

func addConnectFlags(cmd *cobra.Command) *connectFlags {
	flags := &connectFlags{tls: addTLSFlags(cmd)}
	cmd.Flags().StringSliceVar(&flags.addresses, "planner", []string{defaultPlannerAddress},
		"`address` of any planner; list several to do without one that is down")
	return flags
}

func (f *connectFlags) dial() (*api.Conn, error) {
	creds, err := f.tls.clientCredentials(f.addresses)
	if err != nil {
		return nil, err
	}
	return api.Dial(f.addresses, creds)
}
