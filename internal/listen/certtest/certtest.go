// Package certtest makes certificates for tests. They are good for nothing else.
package certtest

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// A Certificate is self-signed, so it is its own authority. It serves a server
// on loopback or a client.
type Certificate struct {
	CertFile, KeyFile string
	Pair              tls.Certificate
	Pool              *x509.CertPool // trusts only this certificate
}

// New writes a certificate with this common name to a temporary directory.
func New(t testing.TB, name string) Certificate {
	t.Helper()
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	public, private, err := ed25519.GenerateKey(nil)
	check(err)
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: name},
		NotAfter:    time.Now().Add(time.Hour),
		DNSNames:    []string{"localhost"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback},
	}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	check(err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	check(err)

	dir := t.TempDir()
	c := Certificate{CertFile: filepath.Join(dir, "cert.pem"), KeyFile: filepath.Join(dir, "key.pem"), Pool: x509.NewCertPool()}
	check(errors.Join(
		os.WriteFile(c.CertFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), 0o600),
		os.WriteFile(c.KeyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600)))
	c.Pair, err = tls.LoadX509KeyPair(c.CertFile, c.KeyFile)
	check(err)
	c.Pool.AddCert(c.Pair.Leaf)
	return c
}
