package daemon

import (
	"crypto/tls"
	"fmt"
	"sync/atomic"

	"github.com/wompmq/womp/server/config"
)

// certificate holds the certificate that new TLS connections are shown.
type certificate struct {
	atomic.Pointer[tls.Certificate]
}

func (c *certificate) load(t *config.TLS) error {
	if t == nil {
		return nil
	}
	pair, err := tls.LoadX509KeyPair(t.CertFile, t.KeyFile)
	if err != nil {
		return fmt.Errorf("the certificate %s with the key %s: %w", t.CertFile, t.KeyFile, err)
	}
	c.Store(&pair)
	return nil
}

func (c *certificate) config() *tls.Config {
	return &tls.Config{
		MinVersion:     tls.VersionTLS12,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return c.Load(), nil },
	}
}
