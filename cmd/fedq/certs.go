package main

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"fedq/cmd/fedq/internal/pki"
	"fedq/federation"
	"fedq/globalqueue/format"
)

func newCertsCommand() *cobra.Command {
	certs := &cobra.Command{Use: "certs", Short: "Make a certificate authority, certificates and viewer tokens"}
	dir := certs.PersistentFlags().String("dir", "certs", "the authority's `folder`")
	certs.AddCommand(newCertsCACommand(dir), newCertsIssueCommand(dir), newCertsTokenCommand(dir), newCertsRevokeCommand(dir))
	return certs
}

func addValidForFlag(cmd *cobra.Command, days time.Duration) *time.Duration {
	return cmd.Flags().Duration("valid-for", days*24*time.Hour, "how long it is valid")
}

func newCertsCACommand(dir *string) *cobra.Command {
	cmd := &cobra.Command{Use: "ca", Short: "Make the federation's certificate authority", Args: exactly(0)}
	validFor := addValidForFlag(cmd, 3650)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := pki.Create(*dir, *validFor); err != nil {
			return err
		}
		_, err := fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s, for every host, and %s, which must stay secret.\n",
			printable(filepath.Join(*dir, pki.CAFile)), printable(filepath.Join(*dir, pki.CAKeyFile)))
		return err
	}
	return cmd
}

func newCertsIssueCommand(dir *string) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "issue planner|agent|admin|viewer NAME",
		Short: "Make or renew a certificate",
		Long: "Writes ROLE-NAME.pem and ROLE-NAME.key in the authority's folder. An agent's NAME is its sub-cluster's id.\n" +
			"An admin's NAME is what the audit trail shows.",
		Example: "  fedq certs issue planner p1 --host p1.example.org\n  fedq certs issue agent east",
		Args:    exactly(2),
	}
	hosts := cmd.Flags().StringSlice("host", []string{}, "a planner's host names and IP addresses, for browsers and Prometheus (default NAME and loopback)")
	validFor, form := addValidForFlag(cmd, 365), addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		identity := federation.Identity{Role: federation.Role(args[0]), Name: args[1]}
		if identity.Role == federation.RoleToken {
			return fmt.Errorf("a token is made by %s token", cmd.Parent().CommandPath())
		}
		if identity.Role == federation.RolePlanner && len(*hosts) == 0 {
			*hosts = []string{identity.Name, "localhost", "127.0.0.1", "::1"}
		}
		authority, err := pki.Open(*dir)
		if err != nil {
			return err
		}
		issued, err := authority.Issue(identity, *hosts, *validFor)
		if err != nil {
			return err
		}
		if *form == jsonOutput {
			return printJSON(cmd.OutOrStdout(), issued)
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s and %s, valid until %s.\n",
			printable(issued.Certificate), printable(issued.Key), issued.Expires.Format(time.RFC3339))
		return err
	}
	return cmd
}

func newCertsTokenCommand(dir *string) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "token NAME",
		Short:   "Print a viewer's token for the page, /v1 and /metrics",
		Long:    "The token is a secret, and is kept nowhere. Save it: it is needed to revoke it.",
		Example: "  fedq certs token prometheus > prometheus.token",
		Args:    exactly(1),
	}
	validFor := addValidForFlag(cmd, 90)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		authority, err := pki.Open(*dir)
		if err != nil {
			return err
		}
		token, err := authority.Token(args[0], *validFor)
		if err != nil {
			return err
		}
		_, err = fmt.Fprintln(cmd.OutOrStdout(), token)
		return err
	}
	return cmd
}

func newCertsRevokeCommand(dir *string) *cobra.Command {
	return &cobra.Command{
		Use:   "revoke FILE",
		Short: "Revoke the certificate or token in a file",
		Long:  "Adds it to the revocation list in the authority's ca.pem. It takes effect wherever that file is copied to.",
		Args:  exactly(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			authority, err := pki.Open(*dir)
			if err != nil {
				return err
			}
			credential, err := os.ReadFile(args[0])
			if err != nil {
				return err
			}
			if credential, err = format.Text(credential); err != nil {
				return fmt.Errorf("%s: %w", args[0], err)
			}
			identity, err := authority.Revoke(credential)
			if err != nil {
				return fmt.Errorf("%s: %w", args[0], err)
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "Revoked %s. Copy %s to every planner and agent.\n",
				identity, printable(filepath.Join(*dir, pki.CAFile)))
			return err
		},
	}
}
