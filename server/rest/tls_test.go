package rest_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/daemon"
)

// certify returns a <tls> element, and the settings of a client that trusts it.
func certify(t *testing.T) (string, *tls.Config) {
	source := httptest.NewTLSServer(nil)
	source.Close()
	pair := source.TLS.Certificates[0]
	key, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	check(t, err)
	file := filepath.Join(t.TempDir(), "server.pem")
	check(t, os.WriteFile(file, append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...), 0o600))
	roots := x509.NewCertPool()
	roots.AddCert(source.Certificate())
	return fmt.Sprintf(`<tls cert="%s" key="%[1]s" http="127.0.0.1:0"/>`, file), &tls.Config{RootCAs: roots}
}

func startDaemon(t *testing.T, elements string) *daemon.Daemon {
	d, err := daemon.Start(optionsOf(t, elements))
	check(t, err)
	t.Cleanup(func() { check(t, d.Close()) })
	return d
}

func TestHTTPSServesTheSameDeliveriesUnderAnyName(t *testing.T) {
	element, trust := certify(t)
	d := startDaemon(t, element)
	plain, secure := caller{t: t, addr: d.Addr("http")}, caller{t: t, addr: d.Addr("https"), tls: trust}
	body := strings.Repeat("péars ", 100_000)
	secure.do(201, "POST /queues/q", body, "Host: broker.example", "Origin: https://broker.example")
	delivery := secure.do(200, "POST /queues/q/poller", "").is(body)
	if listed := plain.do(200, "GET /console/api/connections", "").body; !strings.Contains(listed, `"transport":"https"`) {
		t.Errorf("the connections are %s", listed)
	}
	plain.settle(204, delivery, "acknowledge=true")
	secure.do(403, "POST /queues/q", "", "Origin: https://elsewhere.example").refused(protocol.Forbidden, "another origin")
	secure.holds("q")
}

func TestPlainTextOnTheTLSPortIsToldSoAndNotRun(t *testing.T) {
	element, trust := certify(t)
	d := startDaemon(t, element)
	caller{t: t, addr: d.Addr("https")}.do(400, "POST /queues/q", "x").is("this port speaks TLS; use https://\n")
	caller{t: t, addr: d.Addr("https"), tls: trust}.holds("q")
}

func TestAReloadEndsAStreamAndALoginThatAreNoLongerAllowed(t *testing.T) {
	element, trust := certify(t)
	root := user(t, "root", `send=">" receive=">" admin=">"`)
	d := startDaemon(t, element+root+user(t, "leaver", `receive=">"`))
	c := caller{t: t, addr: d.Addr("https"), tls: trust}
	c.do(401, "GET /queues", "")
	c.as("root").send("/queues/q", "job")
	held := c.as("leaver").do(200, "POST /queues/q/poller?ack-timeout=1h", "")
	events, _ := c.as("leaver").listen("/topics/t/events")

	check(t, d.Reload(optionsOf(t, element+root).Config))
	c.as("root").send("/topics/t", "secret")
	if rest, _ := events.ReadString(0); !strings.HasPrefix(rest, "event: error\ndata: unauthenticated") || strings.Contains(rest, "secret") {
		t.Errorf("the stream went on with %q", rest)
	}
	c.as("leaver").settle(401, held, "acknowledge=true")
	c.as("root").do(200, "POST /queues/q/poller?wait=1m", "").is("job")
}
