package listen

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
)

// TLS names the PEM files behind tls:// addresses.
type TLS struct {
	// CertFile holds the server's certificate, then any intermediate ones.
	CertFile string
	KeyFile  string
	// ClientCAFile holds the authorities whose client certificates are accepted.
	// Without it, none is asked for.
	ClientCAFile string
	// RequireClientCert refuses a client that shows no certificate.
	RequireClientCert bool
}

// reloadInterval is how often, at most, a handshake looks for changed files.
const reloadInterval = time.Second

// Certificates follow their files, so that renewing them needs no restart.
type Certificates struct {
	files   TLS
	logger  *zap.Logger
	current atomic.Pointer[tls.Config]

	reloading sync.Mutex // only ever tried: no handshake waits for another's I/O
	checked   time.Time  // guarded by reloading
	seen      pemFiles   // guarded by reloading; the last that were read, good or bad
}

type pemFiles struct{ cert, key, clientCA string }

// LoadCertificates reads the files. It returns nil if none is named.
func LoadCertificates(files TLS, logger *zap.Logger) (*Certificates, error) {
	switch {
	case files == TLS{}:
		return nil, nil
	case files.CertFile == "" || files.KeyFile == "":
		return nil, errors.New("TLS needs both --tls-cert and --tls-key")
	case files.RequireClientCert && files.ClientCAFile == "":
		return nil, errors.New("--tls-require-client-cert needs --tls-client-ca, to check the certificates against")
	}
	c := &Certificates{files: files, logger: logger, checked: time.Now()}
	contents, err := files.read()
	if err == nil {
		err = c.use(contents)
	}
	if err != nil {
		return nil, err
	}
	return c, nil
}

// Expiry returns when the server's certificate expires.
func (c *Certificates) Expiry() time.Time {
	c.reload()
	return c.current.Load().Certificates[0].Leaf.NotAfter
}

func (c *Certificates) serverConfig(protocols []string) *tls.Config {
	return &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		c.reload()
		config := c.current.Load().Clone()
		config.NextProtos = protocols
		return config, nil
	}}
}

// reload keeps what it has if the files are bad, as when only one of a pair has
// been replaced so far.
func (c *Certificates) reload() {
	if !c.reloading.TryLock() {
		return
	}
	defer c.reloading.Unlock()
	if time.Since(c.checked) < reloadInterval {
		return
	}
	c.checked = time.Now()
	contents, err := c.files.read()
	if contents == c.seen {
		return
	}
	if c.seen = contents; err == nil {
		err = c.use(contents)
	}
	if err != nil {
		c.logger.Warn("keeping the previous TLS certificates", zap.Error(err))
		return
	}
	c.logger.Info("reloaded the TLS certificates", zap.String("file", c.files.CertFile))
}

func (c *Certificates) use(contents pemFiles) error {
	pair, err := tls.X509KeyPair([]byte(contents.cert), []byte(contents.key))
	if err != nil {
		return fmt.Errorf("certificate %s with key %s: %w", c.files.CertFile, c.files.KeyFile, err)
	}
	config := &tls.Config{Certificates: []tls.Certificate{pair}}
	if c.files.ClientCAFile != "" {
		config.ClientCAs = x509.NewCertPool()
		if !config.ClientCAs.AppendCertsFromPEM([]byte(contents.clientCA)) {
			return fmt.Errorf("%s holds no certificate in PEM form", c.files.ClientCAFile)
		}
		config.ClientAuth = tls.VerifyClientCertIfGiven
		if c.files.RequireClientCert {
			config.ClientAuth = tls.RequireAndVerifyClientCert
		}
	}
	c.seen = contents
	c.current.Store(config)
	return nil
}

func (t TLS) read() (contents pemFiles, err error) {
	read := func(path string) string {
		if path == "" {
			return ""
		}
		data, readErr := os.ReadFile(path)
		err = errors.Join(err, readErr)
		return string(data)
	}
	contents = pemFiles{read(t.CertFile), read(t.KeyFile), read(t.ClientCAFile)}
	return contents, err
}
