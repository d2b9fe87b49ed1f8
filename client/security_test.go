package client_test

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/auth"
	"github.com/wompmq/womp/server/servertest"
)

func TestLoginComesFromTheOptionsOrTheURL(t *testing.T) {
	t.Parallel()
	hash, err := auth.Hash("p@ss")
	check(t, err)
	srv := servertest.Start(t, servertest.Options{
		Config: fmt.Sprintf(`<config><user name="billing" hash=%q><allow send="queue://q"/></user></config>`, hash),
	})
	dial(t, srv.Addr(), &client.Options{Login: "billing", Passcode: "p@ss"}).put("q", "a")
	c := dial(t, "womp://billing:p%40ss@"+srv.Addr(), nil)
	srv.Restart()
	c.put("q", "b")
	_, err = c.Get(c.ctx, "q", nil)
	wantError(t, err, protocol.Forbidden)

	_, err = client.Dial(c.ctx, "womp://billing:hunter2@"+srv.Addr(), nil)
	wantError(t, err, protocol.Unauthenticated)
	if strings.Contains(err.Error(), "hunter2") {
		t.Errorf("the passcode is in %q", err)
	}
}

func TestLoginComesFromTheEnvironmentUnlessOneIsGiven(t *testing.T) {
	hash, err := auth.Hash("pears")
	check(t, err)
	srv := servertest.Start(t, servertest.Options{
		Config: fmt.Sprintf(`<config><user name="billing" hash=%q><allow send="queue://q"/></user></config>`, hash),
	})
	t.Setenv("WOMP_LOGIN", "billing")
	t.Setenv("WOMP_PASSCODE", "pears")
	dial(t, srv.Addr(), nil).put("q", "a")
	_, err = client.Dial(t.Context(), srv.Addr(), &client.Options{Login: "billing"})
	wantError(t, err, protocol.Unauthenticated)

	withoutUsers := servertest.Start(t, servertest.Options{})
	dial(t, withoutUsers.Addr(), nil).put("q", "a")
}

// startTLS puts TLS in front of a server, and returns the roots that trust it.
func startTLS(t *testing.T, target string) (address string, roots *x509.CertPool) {
	issuer := httptest.NewTLSServer(nil) // for its certificate, which is valid for 127.0.0.1
	issuer.Close()
	roots = x509.NewCertPool()
	roots.AddCert(issuer.Certificate())
	config := &tls.Config{Certificates: issuer.TLS.Certificates}

	return listen(t, func(socket net.Conn) {
		serverSide, err := net.Dial("tcp", target)
		if err != nil {
			return
		}
		defer serverSide.Close()
		clientSide := tls.Server(socket, config)
		go func() { _, _ = io.Copy(clientSide, serverSide) }()
		_, _ = io.Copy(serverSide, clientSide)
	}).Addr().String(), roots
}

func TestTLSVerifiesTheCertificate(t *testing.T) {
	srv, direct := start(t, "")
	address, roots := startTLS(t, srv.Addr())
	if _, err := client.Dial(direct.ctx, "womps://"+address, nil); !errors.As(err, new(*tls.CertificateVerificationError)) {
		t.Errorf("an unknown certificate gave %v", err)
	}
	dial(t, "womps://"+address, &client.Options{TLS: &tls.Config{RootCAs: roots}}).put("q", "sealed")
	wantBodies(t, direct.bodies("q"), "sealed")
}

func TestARedirectionNeverLeavesTLS(t *testing.T) {
	t.Parallel()
	firstBytes := make(chan byte, 100)
	leader := listen(t, func(socket net.Conn) {
		var first [1]byte
		if _, err := socket.Read(first[:]); err == nil {
			firstBytes <- first[0]
		}
	}).Addr().String()
	follower, roots := startTLS(t, startScripted(t, func(*protocol.Request) *protocol.Reply { return refuse(protocol.NotLeader, leader) }))

	ctx := testContext(t)
	go func() {
		_, _ = client.Dial(ctx, "womps://"+follower, &client.Options{TLS: &tls.Config{RootCAs: roots}})
	}()
	const tlsHandshake = 22
	if first := <-firstBytes; first != tlsHandshake {
		t.Errorf("the leader was greeted with %q", first)
	}
}
