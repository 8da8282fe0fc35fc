package operations

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/protobuf/types/known/emptypb"

	"fedq/federation"
	"fedq/test/internal/cluster"
)

// authority is a folder of fedq certs.
type authority string

func newAuthority(t *testing.T) authority {
	dir := t.TempDir()
	cluster.Run(t, "certs", "ca", "--dir", dir)
	return authority(dir)
}

func (a authority) file(name string) string { return filepath.Join(string(a), name) }

// issue returns the flags that use the new certificate.
func (a authority) issue(t *testing.T, role, name string) []string {
	cluster.Run(t, "certs", "issue", role, name, "--dir", string(a))
	base := a.file(role + "-" + name)
	return []string{"--tls-ca", a.file("ca.pem"), "--tls-cert", base + ".pem", "--tls-key", base + ".key"}
}

func (a authority) certificate(t *testing.T, role, name string) *tls.Certificate {
	flags := a.issue(t, role, name)
	pair, err := tls.LoadX509KeyPair(flags[3], flags[5])
	must(t, err)
	return &pair
}

func (a authority) token(t *testing.T, name string) string {
	return strings.TrimSpace(cluster.Run(t, "certs", "token", name, "--dir", string(a)))
}

// signByHand makes what fedq certs would not: an expired certificate, or one without exactly one identity.
func (a authority) signByHand(t *testing.T, expiry time.Time, identities ...federation.Identity) *tls.Certificate {
	signer, err := tls.LoadX509KeyPair(a.file("ca.pem"), a.file("ca.key"))
	must(t, err)
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{NotBefore: time.Now().Add(-2 * time.Hour), NotAfter: expiry}
	for _, identity := range identities {
		template.URIs = append(template.URIs, identity.URI())
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, signer.Leaf, key.Public(), signer.PrivateKey)
	must(t, err)
	return &tls.Certificate{Certificate: [][]byte{signed}, PrivateKey: key}
}

// clientConfig checks the planner as a browser would, and shows the certificate whether or not it is welcome.
func (a authority) clientConfig(t *testing.T, certificate *tls.Certificate) *tls.Config {
	bundle, err := os.ReadFile(a.file("ca.pem"))
	must(t, err)
	config := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: "localhost"}
	config.RootCAs.AppendCertsFromPEM(bundle)
	if certificate != nil {
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return certificate, nil }
	}
	return config
}

// securePlanners is a cluster under TLS.
type securePlanners struct {
	authority
	planners  []*cluster.Planner
	addresses []string
	// asAdmin holds the flags with which admin/oncall reaches the planners.
	asAdmin []string
}

func startSecurePlanners(t *testing.T, names ...string) *securePlanners {
	s := &securePlanners{authority: newAuthority(t)}
	for range names {
		s.addresses = append(s.addresses, cluster.FreeAddress(t))
	}
	for i, name := range names {
		planner := &cluster.Planner{Address: s.addresses[i], HTTP: cluster.FreeAddress(t)}
		planner.Process = cluster.StartProcess(t, name, slices.Concat([]string{
			cluster.Binary(t), "planner", "--data", t.TempDir(), "--listen", planner.Address, "--http", planner.HTTP,
			"--peers", strings.Join(s.addresses, ","), "--interval=200ms",
		}, s.issue(t, "planner", name))...)
		s.planners = append(s.planners, planner)
	}
	s.asAdmin = append(s.issue(t, "admin", "oncall"), "--planner", strings.Join(s.addresses, ","))
	s.awaitAdmin(t, "status")
	return s
}

func (s *securePlanners) awaitAdmin(t *testing.T, args ...string) (output string) {
	t.Helper()
	cluster.WaitUntil(t, "an admin can run "+args[0], func() (err error) {
		output, err = cluster.Try(t, slices.Concat(args, s.asAdmin)...)
		return err
	})
	return output
}

func (s *securePlanners) dial(t *testing.T, certificate *tls.Certificate) *grpc.ClientConn {
	return dialWith(t, s.addresses[0], credentials.NewTLS(s.clientConfig(t, certificate)))
}

func dialWith(t *testing.T, address string, creds credentials.TransportCredentials) *grpc.ClientConn {
	conn, err := grpc.NewClient("passthrough:///"+address, grpc.WithTransportCredentials(creds), grpc.WithNoProxy())
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn
}

// call sends an empty request to a method of any kind, and returns the outcome of its first answer.
func call(t *testing.T, conn *grpc.ClientConn, method string) error {
	ctx, cancel := context.WithTimeout(t.Context(), cluster.Patience)
	defer cancel()
	stream, err := conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, method)
	if err != nil {
		return err
	}
	_, _ = stream.SendMsg(&emptypb.Empty{}), stream.CloseSend() // a failure shows in RecvMsg
	return stream.RecvMsg(&emptypb.Empty{})
}

// fetch returns the status, or 0 if the connection was refused.
func fetch(t *testing.T, config *tls.Config, method, url string, prepare func(*http.Request)) int {
	request, err := http.NewRequestWithContext(t.Context(), method, url, nil)
	must(t, err)
	if prepare != nil {
		prepare(request)
	}
	response, err := (&http.Client{Transport: &http.Transport{TLSClientConfig: config, DisableKeepAlives: true}}).Do(request)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body) // only the status counts
	return response.StatusCode
}

func bearing(token string) func(*http.Request) {
	return func(request *http.Request) {
		if token != "" {
			request.Header.Set("Authorization", "Bearer "+token)
		}
	}
}
