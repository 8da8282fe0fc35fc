package main

import (
	"errors"
	"log/slog"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/credentials"

	"fedq/federation"
)

// tlsFlags are the flags that secure a connection to or between planners.
type tlsFlags struct {
	files          federation.TLSFiles
	allowPlaintext bool
	// logger, if set, is told when the files are reloaded, or cannot be.
	logger *slog.Logger
}

func addTLSFlags(cmd *cobra.Command) *tlsFlags {
	flags := &tlsFlags{}
	cmd.Flags().StringVar(&flags.files.CA, "tls-ca", "", "PEM `file` of the federation's certificate authorities")
	cmd.Flags().StringVar(&flags.files.Certificate, "tls-cert", "", "PEM `file` of the certificate to show")
	cmd.Flags().StringVar(&flags.files.Key, "tls-key", "", "PEM `file` of that certificate's key")
	cmd.Flags().BoolVar(&flags.allowPlaintext, "allow-plaintext", false, "allow connections without TLS beyond loopback")
	return flags
}

func (f *tlsFlags) security() (federation.Security, error) {
	security := federation.Security{AllowPlaintext: f.allowPlaintext}
	if f.files == (federation.TLSFiles{}) {
		return security, nil
	}
	if f.files.CA == "" || f.files.Certificate == "" || f.files.Key == "" {
		return security, errors.New("TLS needs all of --tls-ca, --tls-cert and --tls-key")
	}
	var err error
	security.TLS, err = federation.LoadTLS(f.files, f.logger)
	return security, err
}

func (f *tlsFlags) clientCredentials(addresses []string) (credentials.TransportCredentials, error) {
	security, err := f.security()
	if err != nil {
		return nil, err
	}
	return security.ClientCredentials(addresses)
}
