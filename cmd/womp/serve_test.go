//go:build unix

package main

import (
	"bufio"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server"
	"github.com/wompmq/womp/server/config"
	"github.com/wompmq/womp/store/vfs"
)

func mustSucceed(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// serverProcess is a womp serve process in a directory of its own.
type serverProcess struct {
	*exec.Cmd
	t         testing.TB
	log       *bufio.Scanner
	addresses map[string]string
}

func serveIn(t testing.TB, dir string) *serverProcess {
	t.Helper()
	s := &serverProcess{Cmd: exec.Command("womp", "serve", "--listen", "127.0.0.1:0", "--http", "off", "--stomp", "off"), t: t, addresses: map[string]string{}}
	s.Dir = dir
	log, err := s.StderrPipe()
	mustSucceed(t, err)
	mustSucceed(t, s.Start())
	t.Cleanup(func() {
		_ = s.Process.Kill()
		_ = s.Wait()
	})
	s.log = bufio.NewScanner(log)
	for s.addresses["womp"] == "" {
		match := s.awaitLog(`listening transport=(\w+) address=(\S+)`)
		s.addresses[match[1]] = match[2]
	}
	return s
}

// awaitLog reads the log up to the next line that matches.
func (s *serverProcess) awaitLog(pattern string) []string {
	s.t.Helper()
	watchdog := time.AfterFunc(10*time.Minute, func() { _ = s.Process.Kill() })
	defer watchdog.Stop()
	var skipped []string
	for s.log.Scan() {
		if match := regexp.MustCompile(pattern).FindStringSubmatch(s.log.Text()); match != nil {
			return match
		}
		skipped = append(skipped, s.log.Text())
	}
	s.t.Fatalf("the log ended without %q:\n%s", pattern, strings.Join(skipped, "\n"))
	return nil
}

// writeCertificate writes a self-signed certificate and its key, and adds the
// certificate to roots.
func writeCertificate(t *testing.T, dir, name string, roots *x509.CertPool) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	mustSucceed(t, err)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: name}, NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	mustSucceed(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	mustSucceed(t, err)
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	roots.AppendCertsFromPEM(certificate)
	mustSucceed(t, os.WriteFile(filepath.Join(dir, "server.pem"), certificate, 0o600))
	mustSucceed(t, os.WriteFile(filepath.Join(dir, "server.key"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
}

func TestAHangupReloadsSettingsAndCertificatesOrElseNothing(t *testing.T) {
	t.Parallel()
	dir, trust := t.TempDir(), &tls.Config{RootCAs: x509.NewCertPool()}
	configure := func(maxMessages int, more string) {
		mustSucceed(t, os.WriteFile(filepath.Join(dir, "config.xml"), fmt.Appendf(nil, `<config>
			<tls cert="server.pem" key="server.key" listen="127.0.0.1:0" http="127.0.0.1:0" stomp="127.0.0.1:0"/>
			<queues><queue name="q" max-messages="%d"/></queues>%s</config>`, maxMessages, more), 0o600))
	}
	writeCertificate(t, dir, "first", trust.RootCAs)
	configure(1, "")
	s := serveIn(t, dir)
	c, err := client.Dial(t.Context(), "womps://"+s.addresses["womps"], &client.Options{TLS: trust.Clone()})
	mustSucceed(t, err)
	defer c.Close()
	inForce := func(certificate string, maxMessages int) {
		t.Helper()
		for _, endpoint := range []string{"womps", "https", "stomps"} {
			conn, err := tls.Dial("tcp", s.addresses[endpoint], trust)
			mustSucceed(t, err)
			if shown := conn.ConnectionState().PeerCertificates[0].Subject.CommonName; conn.Close() != nil || shown != certificate {
				t.Errorf("%s shows the certificate %q, not %q", endpoint, shown, certificate)
			}
		}
		var err error
		for err == nil {
			_, err = c.Put(t.Context(), "q", client.Message{})
		}
		if !errors.Is(err, protocol.QueueFull) || !strings.HasSuffix(err.Error(), fmt.Sprint(" of ", maxMessages)) {
			t.Errorf("got %v, and max-messages should be %d", err, maxMessages)
		}
	}
	hangUp := func(logged ...string) {
		t.Helper()
		mustSucceed(t, s.Process.Signal(syscall.SIGHUP))
		for _, pattern := range logged {
			s.awaitLog(pattern)
		}
	}
	inForce("first", 1)

	writeCertificate(t, dir, "second", trust.RootCAs)
	configure(2, "<prot/>")
	hangUp(`old settings stay.*config.xml:3: .*<prot>`)
	inForce("first", 1)

	configure(2, "<data>elsewhere</data>")
	hangUp("only with a restart.*setting=data", "settings reloaded")
	inForce("second", 2)

	configure(3, "")
	mustSucceed(t, os.WriteFile(filepath.Join(dir, "server.key"), nil, 0o600))
	hangUp(`old settings stay.*server.key`)
	inForce("second", 2)

	mustSucceed(t, s.Process.Signal(syscall.SIGTERM))
	s.awaitLog("stopping")
	mustSucceed(t, s.Wait())
}

func TestASignalEndsALongRecovery(t *testing.T) {
	disk, cfg := vfs.NewMemory(), config.Default()
	cfg.Listen, cfg.HTTP, cfg.STOMP = "127.0.0.1:0", "off", "off"
	ctx, signal := context.WithCancel(t.Context())
	disk.Intercept(func(vfs.Call) error {
		signal()
		<-t.Context().Done()
		return vfs.ErrHalted
	})
	if d, err := start(ctx, server.Options{Config: cfg, FS: disk, Logger: slog.New(slog.DiscardHandler)}); d != nil || err != nil {
		t.Fatalf("got %v, %v", d, err)
	}
}
