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
	c, err := Write(t.TempDir(), name)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// Write puts a certificate that is good for a day in dir.
func Write(dir, name string) (Certificate, error) {
	c := Certificate{CertFile: filepath.Join(dir, "cert.pem"), KeyFile: filepath.Join(dir, "key.pem"), Pool: x509.NewCertPool()}
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return c, err
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: name},
		NotAfter:    time.Now().Add(24 * time.Hour),
		DNSNames:    []string{"localhost"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback},
	}
	cert, certErr := x509.CreateCertificate(rand.Reader, template, template, public, private)
	key, keyErr := x509.MarshalPKCS8PrivateKey(private)
	err = errors.Join(certErr, keyErr,
		os.WriteFile(c.CertFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), 0o600),
		os.WriteFile(c.KeyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	if err != nil {
		return c, err
	}
	if c.Pair, err = tls.LoadX509KeyPair(c.CertFile, c.KeyFile); err == nil {
		c.Pool.AddCert(c.Pair.Leaf)
	}
	return c, err
}
