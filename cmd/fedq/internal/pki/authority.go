// Package pki is a small certificate authority in a folder, for sites that have none of their own.
package pki

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"math/big"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"fedq/federation"
)

// The authority's files in its folder. The first is public, and holds the revocation list too.
const (
	CAFile    = "ca.pem"
	CAKeyFile = "ca.key"
)

// clockSkew lets a new certificate pass on a host whose clock is behind.
const clockSkew = 5 * time.Minute

// Authority signs certificates.
type Authority struct {
	dir         string
	certificate *x509.Certificate
	key         crypto.Signer
}

// Create makes an authority in dir. It never replaces one.
func Create(dir string, validFor time.Duration) error {
	for _, name := range []string{CAFile, CAKeyFile} {
		if _, err := os.Stat(filepath.Join(dir, name)); !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%s exists already: make a new authority in another folder", filepath.Join(dir, name))
		}
	}
	template, key, err := newTemplate("fedq CA "+rand.Text()[:8], validFor)
	if err != nil {
		return err
	}
	template.IsCA, template.BasicConstraintsValid, template.MaxPathLenZero = true, true, true
	template.KeyUsage = x509.KeyUsageCertSign | x509.KeyUsageCRLSign
	encoded, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return err
	}
	return writePair(filepath.Join(dir, CAFile), filepath.Join(dir, CAKeyFile), encoded, key)
}

// Open reads the authority in dir.
func Open(dir string) (*Authority, error) {
	pair, err := tls.LoadX509KeyPair(filepath.Join(dir, CAFile), filepath.Join(dir, CAKeyFile))
	if err != nil {
		return nil, fmt.Errorf("read the authority in %s (fedq certs ca makes one): %w", dir, err)
	}
	key, canSign := pair.PrivateKey.(crypto.Signer)
	if !canSign || !pair.Leaf.IsCA {
		return nil, fmt.Errorf("%s is not an authority's certificate", filepath.Join(dir, CAFile))
	}
	return &Authority{dir: dir, certificate: pair.Leaf, key: key}, nil
}

// Issued names the files of a certificate.
type Issued struct {
	Certificate string    `json:"certificate"`
	Key         string    `json:"key"`
	Expires     time.Time `json:"expires"`
}

// Issue writes a certificate and its key beside the authority, in place of any that the identity had. Hosts are
// the names and addresses under which browsers and Prometheus reach a planner.
func (a *Authority) Issue(identity federation.Identity, hosts []string, validFor time.Duration) (Issued, error) {
	certificate, key, err := a.sign(identity, hosts, validFor)
	if err != nil {
		return Issued{}, err
	}
	base := filepath.Join(a.dir, string(identity.Role)+"-"+identity.Name)
	issued := Issued{Certificate: base + ".pem", Key: base + ".key", Expires: certificate.NotAfter}
	return issued, writePair(issued.Certificate, issued.Key, certificate.Raw, key)
}

// Token makes a viewer's bearer token. It is a certificate whose key is thrown away, so that it expires, is
// revoked and changes authority as the others do.
func (a *Authority) Token(name string, validFor time.Duration) (string, error) {
	certificate, _, err := a.sign(federation.Identity{Role: federation.RoleToken, Name: name}, nil, validFor)
	if err != nil {
		return "", err
	}
	return base64.RawURLEncoding.EncodeToString(certificate.Raw), nil
}

func (a *Authority) sign(identity federation.Identity, hosts []string, validFor time.Duration) (*x509.Certificate, crypto.Signer, error) {
	if err := identity.Validate(); err != nil {
		return nil, nil, err
	}
	if time.Now().After(a.certificate.NotAfter) {
		return nil, nil, fmt.Errorf("the authority in %s has expired", a.dir)
	}
	template, key, err := newTemplate(identity.String(), validFor)
	if err != nil {
		return nil, nil, err
	}
	if template.NotAfter.After(a.certificate.NotAfter) {
		template.NotAfter = a.certificate.NotAfter
	}
	template.URIs = append(template.URIs, identity.URI())
	template.KeyUsage = x509.KeyUsageDigitalSignature
	template.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}
	if identity.Role == federation.RolePlanner {
		template.ExtKeyUsage = append(template.ExtKeyUsage, x509.ExtKeyUsageServerAuth)
	} else if len(hosts) > 0 {
		return nil, nil, errors.New("only a planner's certificate names hosts")
	}
	for _, host := range hosts {
		if address := net.ParseIP(host); address != nil {
			template.IPAddresses = append(template.IPAddresses, address)
		} else if hostName.MatchString(host) {
			template.DNSNames = append(template.DNSNames, host)
		} else {
			return nil, nil, fmt.Errorf("the host %q is neither a name nor an IP address; it takes no port", host)
		}
	}
	encoded, err := x509.CreateCertificate(rand.Reader, template, a.certificate, key.Public(), a.key)
	if err != nil {
		return nil, nil, err
	}
	certificate, err := x509.ParseCertificate(encoded)
	return certificate, key, err
}

var hostName = regexp.MustCompile(`^(\*\.)?[\w-]+(\.[\w-]+)*$`)

// newTemplate uses P-256, since browsers accept no Ed25519.
func newTemplate(name string, validFor time.Duration) (*x509.Certificate, crypto.Signer, error) {
	if validFor <= 0 {
		return nil, nil, errors.New("the time of validity must be positive")
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	now := time.Now()
	return &x509.Certificate{Subject: pkix.Name{CommonName: name}, NotBefore: now.Add(-clockSkew), NotAfter: now.Add(validFor)}, key, err
}

// Revoke adds a certificate in PEM form, or a token, to the revocation list in the authority's public file.
func (a *Authority) Revoke(credential []byte) (federation.Identity, error) {
	certificate, err := parseCredential(credential)
	if err != nil {
		return federation.Identity{}, err
	}
	if certificate.CheckSignatureFrom(a.certificate) != nil {
		return federation.Identity{}, fmt.Errorf("the authority in %s did not sign it", a.dir)
	}
	identity, err := federation.IdentityOf(certificate)
	if err != nil {
		return identity, err
	}
	path := filepath.Join(a.dir, CAFile)
	bundle, entries, err := a.takeRevocations(path)
	if err != nil {
		return identity, err
	}
	entries = slices.DeleteFunc(entries, func(entry x509.RevocationListEntry) bool {
		return entry.SerialNumber.Cmp(certificate.SerialNumber) == 0
	})
	now := time.Now()
	list, err := x509.CreateRevocationList(rand.Reader, &x509.RevocationList{
		Number: big.NewInt(now.UnixNano()), ThisUpdate: now, NextUpdate: a.certificate.NotAfter,
		RevokedCertificateEntries: append(entries, x509.RevocationListEntry{SerialNumber: certificate.SerialNumber, RevocationTime: now}),
	}, a.certificate, a.key)
	if err != nil {
		return identity, err
	}
	return identity, replaceFile(path, append(bundle, pem.EncodeToMemory(&pem.Block{Type: "X509 CRL", Bytes: list})...), 0o644)
}

// takeRevocations splits a bundle into what this authority has revoked and all else.
func (a *Authority) takeRevocations(path string) (others []byte, entries []x509.RevocationListEntry, err error) {
	bundle, err := os.ReadFile(path)
	if err != nil {
		return nil, nil, err
	}
	for block, rest := pem.Decode(bundle); block != nil; block, rest = pem.Decode(rest) {
		if list, err := x509.ParseRevocationList(block.Bytes); err == nil && bytes.Equal(list.RawIssuer, a.certificate.RawSubject) {
			entries = append(entries, list.RevokedCertificateEntries...)
		} else {
			others = append(others, pem.EncodeToMemory(block)...)
		}
	}
	return others, entries, nil
}

func parseCredential(credential []byte) (*x509.Certificate, error) {
	encoded, _ := base64.RawURLEncoding.DecodeString(string(bytes.TrimSpace(credential))) // a token, unless it is PEM
	if block, _ := pem.Decode(credential); block != nil {
		encoded = block.Bytes
	}
	certificate, err := x509.ParseCertificate(encoded)
	if err != nil {
		return nil, errors.New("it holds neither a certificate nor a token")
	}
	return certificate, nil
}
