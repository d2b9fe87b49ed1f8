package forward

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"os"
	"strings"
	"time"

	"github.com/wompmq/womp/protocol/xmlscan"
	"github.com/wompmq/womp/server/config"
)

// connectTime bounds the dial, and then each wait for an answer to the login.
const connectTime = 10 * time.Second

// Check reads the files that the links name, so that a mistake shows at the start.
func Check(cfg *config.Config) error {
	for i := range cfg.Links {
		if _, _, err := readAccess(&cfg.Links[i].LinkAccess); err != nil {
			return fmt.Errorf("the link to %s: %w", cfg.Links[i].URL(), err)
		}
	}
	return nil
}

// readAccess reads a link's passcode and CA files. It runs for each connection, so that a renewed file needs no
// restart.
func readAccess(a *config.LinkAccess) (passcode string, roots *x509.CertPool, err error) {
	if a.PasscodeFile != "" {
		data, err := os.ReadFile(a.PasscodeFile)
		if err != nil {
			return "", nil, fmt.Errorf("passcode-file: %w", err)
		}
		passcode = strings.TrimRight(strings.TrimPrefix(string(data), "\uFEFF"), "\r\n")
		if passcode == "" || strings.ContainsAny(passcode, "\r\n") || !xmlscan.IsText(passcode) {
			return "", nil, fmt.Errorf("passcode-file: %s must hold one line of UTF-8 text", a.PasscodeFile)
		}
	}
	if a.CAFile != "" {
		data, err := os.ReadFile(a.CAFile)
		if err != nil {
			return "", nil, fmt.Errorf("ca: %w", err)
		}
		roots = x509.NewCertPool()
		if !roots.AppendCertsFromPEM([]byte(strings.TrimPrefix(string(data), "\uFEFF"))) {
			return "", nil, fmt.Errorf("ca: %s holds no certificate in PEM", a.CAFile)
		}
	}
	return passcode, roots, nil
}

func (l *link) dial(ctx context.Context) (*connection, error) {
	passcode, roots, err := readAccess(&l.LinkAccess)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, connectTime)
	defer cancel()
	address := l.addresses[0]
	raw, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	c := &connection{link: l, passcode: passcode, raw: raw, socket: raw, readTimeout: connectTime, closed: make(chan struct{}), ended: make(chan struct{})}
	if l.IsSecure() {
		host, _, _ := net.SplitHostPort(address)
		secure := tls.Client(raw, &tls.Config{MinVersion: tls.VersionTLS12, ServerName: host, RootCAs: roots})
		if err := secure.HandshakeContext(ctx); err != nil {
			c.closeSocket()
			return nil, fmt.Errorf("TLS with %s: %w", address, err)
		}
		c.socket = secure
	}
	return c, nil
}
