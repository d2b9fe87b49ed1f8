//go:build unix

package cluster_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/internal/testwait"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/openwire/openwiretest"
)

// steady keeps a busy machine from causing elections, where a test depends on who leads.
var steady = []string{"--election-timeout", "2s"}

func TestAFollowerPointsEachTransportToTheLeader(t *testing.T) {
	t.Parallel()
	c, openWire := newCluster(t, 2), map[*node]string{}
	for _, n := range c {
		openWire[n] = freeAddress()
		n.flags = append([]string{"--openwire", openWire[n]}, steady...)
	}
	leader := c.start().leader()
	follower := c.without(leader)[0]
	follower.says("the leader is " + leader.name)

	openwiretest.Dial(t, openWire[follower]).ExpectClosed()
	openwiretest.Dial(t, openWire[leader]).Negotiate()

	wire := dialRaw(t, follower.wire)
	for _, request := range []string{"<connect/>", "<ping/>", "<message><headers><destination>q</destination></headers><body>refused</body></message>"} {
		if r := wire.ask(request); r == nil || r.Err == nil || r.Err.Code != protocol.NotLeader || r.Err.Leader != leader.wire {
			t.Errorf("%s got %+v", request, r)
		}
	}
	if r := wire.ask("<cluster/>"); r == nil || r.Stats == nil || len(r.Stats.Nodes) != 2 {
		t.Errorf("its own view is %+v", r)
	}

	stomp := dialRaw(t, follower.stomp)
	stomp.send("CONNECT\naccept-version:1.0\n\n\x00")
	refusal, err := io.ReadAll(stomp)
	check(t, err)
	wantText(t, string(refusal), "ERROR\n", "not-leader", "leader:"+leader.stomp)

	const path = "/queues/a%2Fb?priority=7"
	response, err := browser.Post("http://"+follower.http+path, "text/plain", strings.NewReader("refused"))
	check(t, err)
	response.Body.Close()
	if location := response.Header.Get("Location"); response.StatusCode != http.StatusTemporaryRedirect || location != "http://"+leader.http+path {
		t.Errorf("a POST got %s, to %q", response.Status, location)
	}
	response, err = http.Post("http://"+follower.http+"/queues/q", "text/plain", strings.NewReader("redirected"))
	check(t, err)
	response.Body.Close()
	wantBodies(t, cluster{follower}.dial(nil), "q", "redirected")

	for _, probe := range []struct {
		node   *node
		path   string
		status int
		texts  []string
	}{
		{leader, "/readyz", 200, []string{"leader"}},
		{follower, "/readyz", 503, []string{"is a follower", leader.http}},
		{follower, "/healthz", 200, nil},
		{follower, "/", 307, nil},
		{leader, "/metrics", 200, []string{"womp_cluster_leader 1", `destination="queue://q"`}},
		{follower, "/metrics", 200, []string{"womp_cluster_leader 0", fmt.Sprintf(`womp_cluster_node_role{node=%q,role="leader"} 1`, leader.name)}},
	} {
		status, body := probe.node.get(probe.path)
		wantText(t, body, probe.texts...)
		if status != probe.status {
			t.Errorf("%s of %s is %d", probe.path, probe.node.name, status)
		}
	}

	if _, metrics := follower.get("/metrics"); strings.Contains(metrics, "womp_store_free_bytes") {
		t.Error("a follower has the metrics of a broker")
	}

	leader.kill()
	follower.says("knows no leader")
	if status, _ := follower.get("/queues"); status != http.StatusServiceUnavailable {
		t.Errorf("without a leader, /queues is %d", status)
	}
	_, nodes := follower.get("/console/api/nodes")
	wantText(t, nodes, `"role":"unreachable"`)
}

func selfSigned(t *testing.T) (certificate, key string, roots *x509.CertPool) {
	public, private, err := ed25519.GenerateKey(nil)
	check(t, err)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(24 * time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	check(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(private)
	check(t, err)
	certificate = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
	roots = x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(certificate))
	return certificate, string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})), roots
}

func TestASecuredClusterAdmitsOnlyItsOwn(t *testing.T) {
	t.Parallel()
	binary, err := womp()
	check(t, err)
	passwd := exec.Command(binary, "passwd")
	passwd.Stdin, passwd.Env = strings.NewReader("pears"), environment()
	hash, err := passwd.Output()
	check(t, err)
	certificate, key, roots := selfSigned(t)
	secret, secure := rand.Text()+rand.Text(), map[*node]string{}
	c := newCluster(t, 2, append(steady, "--cluster-key", "cluster.key")...)
	for _, n := range c {
		secure[n] = freeAddress()
		n.write("server.pem", certificate)
		n.write("server.key", key)
		n.write("config.xml", fmt.Sprintf(`<config><tls cert="server.pem" key="server.key" listen=%q/>
			<user name="clerk" hash=%q><allow send="q" receive="q"/></user></config>`, secure[n], strings.TrimSpace(string(hash))))
	}
	a, b := c[0], c[1]
	a.write("cluster.key", secret)
	a.start()
	b.write("cluster.key", "other"+secret)
	b.start()
	a.says("it has another --cluster-key")
	b.kill()
	flags := b.flags
	b.flags = steady
	b.start()
	b.says("with the same --cluster-key?")
	b.kill()
	b.flags = flags
	b.write("cluster.key", secret+"\r\n")
	b.start()

	leader := c.leader()
	follower := c.without(leader)[0]
	follower.says("the leader is")
	conn, err := client.Dial(testContext(t), "womps://clerk:pears@"+secure[follower], &client.Options{TLS: &tls.Config{RootCAs: roots}})
	check(t, err)
	defer conn.Close()
	put(t, conn, "q", "sealed")
	wantText(t, fmt.Sprint(conn.RemoveNode(testContext(t), follower.name)), "forbidden", `admin=">"`)
	if r := dialRaw(t, follower.wire).ask("<cluster/>"); r == nil || r.Err == nil || r.Err.Code != protocol.Unauthenticated {
		t.Errorf("without a login, CLUSTER got %+v", r)
	}
	if status, _ := follower.get("/metrics"); status != http.StatusUnauthorized {
		t.Errorf("without a login, a follower's metrics are %d", status)
	}
	follower.http = "clerk:pears@" + follower.http
	testwait.Until(t, "a follower's metrics", func() bool {
		_, metrics := follower.get("/metrics")
		return strings.Contains(metrics, "womp_cluster_leader 0")
	})
}
