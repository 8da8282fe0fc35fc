package pki

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"fedq/federation"
)

func newAuthority(t testing.TB) *Authority {
	dir := filepath.Join(t.TempDir(), "certs")
	if err := Create(dir, time.Hour); err != nil {
		t.Fatal(err)
	}
	authority, err := Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	return authority
}

func TestIssue(t *testing.T) {
	authority := newAuthority(t)
	want := federation.Identity{Role: federation.RolePlanner, Name: "Zoë's 100%"}
	issued, err := authority.Issue(want, []string{"p1.example.org", "::1"}, 48*time.Hour)
	if err != nil {
		t.Fatal(err)
	}
	pair, err := tls.LoadX509KeyPair(issued.Certificate, issued.Key)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := federation.IdentityOf(pair.Leaf); got != want {
		t.Errorf("the identity is %v, %v", got, err)
	}
	if pair.Leaf.VerifyHostname("p1.example.org") != nil || pair.Leaf.VerifyHostname("::1") != nil {
		t.Error("a host is missing")
	}
	if !issued.Expires.Equal(authority.certificate.NotAfter) {
		t.Errorf("it expires at %v, and its authority at %v", issued.Expires, authority.certificate.NotAfter)
	}
	for _, key := range []string{issued.Key, filepath.Join(authority.dir, CAKeyFile)} {
		if info, err := os.Stat(key); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("%s is not private", key)
		}
	}
}

func TestRefusals(t *testing.T) {
	authority := newAuthority(t)
	issue := func(role federation.Role, name string, validFor time.Duration, hosts ...string) error {
		_, err := authority.Issue(federation.Identity{Role: role, Name: name}, hosts, validFor)
		return err
	}
	foreign, _ := newAuthority(t).Token("page", time.Hour)
	_, revokeErr := authority.Revoke([]byte(foreign))
	for want, err := range map[string]error{
		"exists already":   Create(authority.dir, time.Hour),
		"unknown role":     issue("root", "a", time.Hour),
		"without a slash":  issue(federation.RoleAdmin, "../a", time.Hour),
		"must be positive": issue(federation.RoleAdmin, "a", 0),
		"only a planner's": issue(federation.RoleAdmin, "a", time.Hour, "host"),
		"takes no port":    issue(federation.RolePlanner, "a", time.Hour, "host:7600"),
		"did not sign":     revokeErr,
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if files, _ := os.ReadDir(authority.dir); len(files) != 2 {
		t.Errorf("the folder holds %v", files)
	}
}

func TestRevocationsAddUp(t *testing.T) {
	authority := newAuthority(t)
	token, _ := authority.Token("page", time.Hour)
	issued, _ := authority.Issue(federation.Identity{Role: federation.RoleAdmin, Name: "a"}, nil, time.Hour)
	certificate, _ := os.ReadFile(issued.Certificate)
	for _, credential := range [][]byte{[]byte(token + "\r\n"), certificate, bytes.ReplaceAll(certificate, []byte("\n"), []byte("\r\n"))} {
		if _, err := authority.Revoke(credential); err != nil {
			t.Fatal(err)
		}
	}
	others, entries, err := authority.takeRevocations(filepath.Join(authority.dir, CAFile))
	if len(entries) != 2 || err != nil || !x509.NewCertPool().AppendCertsFromPEM(others) {
		t.Errorf("the file holds %d revocations and %q, %v", len(entries), others, err)
	}
}
