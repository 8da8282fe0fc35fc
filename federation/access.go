package federation

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strings"
	"syscall"

	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	"fedq/raftnode"
)

// Security says how a planner, or a client of one, protects its connections. The zero value is plain text
// on loopback only, where every caller may do everything.
type Security struct {
	// TLS turns on mutual TLS and roles.
	TLS *TLS
	// AllowPlaintext allows plain text beyond loopback.
	AllowPlaintext bool
}

// ClientCredentials gives the credentials for connecting to planners, or says why one of the addresses may not
// be used. The rule for plain text also holds for the addresses that a client is redirected to.
func (s Security) ClientCredentials(addresses []string) (credentials.TransportCredentials, error) {
	for _, address := range addresses {
		if err := s.checkAddress(address); err != nil {
			return nil, err
		}
	}
	if s.TLS != nil {
		return credentials.NewTLS(s.TLS.ClientConfig()), nil
	}
	return plaintextCredentials{insecure.NewCredentials(), s}, nil
}

func (s Security) checkAddress(address string) error {
	if s.TLS != nil || s.AllowPlaintext || isLoopback(address) {
		return nil
	}
	return fmt.Errorf("%s is not a loopback address: set up TLS, or allow plain text with --allow-plaintext", address)
}

// isLoopback takes a host, with or without a port. It looks up no name, since DNS may be another's to answer.
func isLoopback(address string) bool {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		host = strings.Trim(address, "[]")
	}
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

type plaintextCredentials struct {
	credentials.TransportCredentials
	security Security
}

func (c plaintextCredentials) ClientHandshake(ctx context.Context, authority string, conn net.Conn) (net.Conn, credentials.AuthInfo, error) {
	if err := c.security.checkAddress(conn.RemoteAddr().String()); err != nil {
		return nil, nil, err
	}
	return c.TransportCredentials.ClientHandshake(ctx, authority, &plaintextConn{Conn: conn})
}

// plaintextConn explains what a planner under TLS does to a caller without it: it hangs up.
type plaintextConn struct {
	net.Conn
	answered bool
}

func (c *plaintextConn) Read(buffer []byte) (int, error) {
	count, err := c.Conn.Read(buffer)
	if c.answered = c.answered || count > 0; !c.answered && (errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET)) {
		return 0, fmt.Errorf("%s hung up; if it uses TLS, give --tls-ca, --tls-cert and --tls-key", c.RemoteAddr())
	}
	return count, err
}

func (c plaintextCredentials) Clone() credentials.TransportCredentials { return c }

// guard stands before everything that a planner serves: Raft, gRPC and HTTP.
type guard struct {
	Security
	logger *slog.Logger
	quotas *quotas
}

// newGuard refuses a set-up that would serve plain text at one of the listeners' addresses without leave.
func newGuard(security Security, logger *slog.Logger, listeners ...net.Addr) (*guard, error) {
	for _, listener := range listeners {
		if listener == nil {
			continue
		}
		if err := security.checkAddress(listener.String()); err != nil {
			return nil, err
		}
	}
	if security.TLS != nil {
		if identity := security.TLS.current().identity; identity.Role != RolePlanner {
			return nil, fmt.Errorf("%s is the certificate of %s, not of a planner", security.TLS.files.Certificate, identity)
		}
	}
	return &guard{Security: security, logger: cmp.Or(logger, slog.New(slog.DiscardHandler)), quotas: newQuotas()}, nil
}

func (g *guard) secureRaft(options *raftnode.Options) {
	options.CheckDial = g.checkAddress
	if g.TLS != nil {
		options.ClientTLS = g.TLS.ClientConfig()
		options.ServerTLS = g.TLS.serverConfig(tls.RequireAndVerifyClientCert, g.TLS.requirePlanner(x509.ExtKeyUsageClientAuth))
	}
}

// clientCredentials lets a planner read from the leader for its page.
func (g *guard) clientCredentials() credentials.TransportCredentials {
	creds, _ := g.ClientCredentials(nil) // only an address can be refused
	return creds
}

// plaintextCaller names a caller that has shown nothing but its address.
func plaintextCaller(address string) string {
	host, _, _ := net.SplitHostPort(address)
	return "anonymous@" + host
}
