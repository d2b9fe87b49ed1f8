package forward_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/internal/testwait"
	"github.com/wompmq/womp/server/config"
	"github.com/wompmq/womp/server/forward"
)

// certificate returns the files of a new certificate for loopback, and of its key.
func certificate(t *testing.T) (cert, key string) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	check(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(private)
	check(t, err)
	return writeFile(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))),
		writeFile(t, string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})))
}

func TestALinkChecksItsTargetsCertificateAndLogsIn(t *testing.T) {
	t.Parallel()
	cert, key := certificate(t)
	untrusted, _ := certificate(t)
	b := start(t, `<tls cert=%q key=%q listen="127.0.0.1:0" stomp="127.0.0.1:0" openwire="127.0.0.1:0"/>%s`, cert, key, users(t, `send="q"`))
	for _, scheme := range []string{"womps", "stomps", "openwires"} {
		passcode := writeFile(t, "wrong")
		settings := func(ca string) string {
			return fmt.Sprintf(`<forward to="%s://%s" mode="store" login="link" passcode-file=%q ca=%q/>%s`, scheme, b.daemon.Addr(scheme), passcode, ca, users(t, ""))
		}
		a := start(t, "%s", settings(untrusted))
		a.put("q", scheme)
		a.link("down", "certificate")
		check(t, a.daemon.Reload(a.settings(settings(cert))))
		a.link("down", "passcode")
		check(t, os.WriteFile(passcode, []byte("\uFEFF"+password+"\r\n"), 0o600))
		if got := b.take("q").Body; got != scheme {
			t.Errorf("got %q", got)
		}
		a.put("private", "stays")
		a.link(map[string]string{"womps": "up", "stomps": "down", "openwires": "down"}[scheme], "no send permission")
		a.holds("private", "stays")
	}
}

func TestARemoteWildcardYieldsNothingForbiddenToItsUserOrToTheLinks(t *testing.T) {
	t.Parallel()
	b := start(t, "%s", users(t, `send="a.lent, a.open" receive="a.open, a.hidden"`))
	a := start(t, `<forward to=%q login="link" passcode-file=%q/>`, b.address(), writeFile(t, password))
	for _, queue := range []string{"a.hidden", "a.lent", "a.open"} {
		a.put(queue, queue)
	}
	worker, err := client.Dial(t.Context(), b.address(), &client.Options{Login: "link", Passcode: password})
	check(t, err)
	defer worker.Close()
	sub, err := worker.Subscribe(t.Context(), "a.>", nil)
	check(t, err)
	d, err := sub.Next(t.Context())
	check(t, err)
	if d.Body != "a.open" {
		t.Errorf("got %q", d.Body)
	}
	a.take("a.hidden")
	a.take("a.lent")
}

func TestAFileThatALinkCannotUseStopsTheStart(t *testing.T) {
	for attributes, cause := range map[string]string{
		`login="u" passcode-file="absent"`:                                "passcode-file",
		fmt.Sprintf(`login="u" passcode-file=%q`, writeFile(t, "a\nb\n")): "one line",
		fmt.Sprintf(`ca=%q`, writeFile(t, "text")):                        "no certificate",
	} {
		cfg, err := config.Parse("config.xml", []byte(`<config><forward to="womps://127.0.0.1" `+attributes+`/></config>`))
		check(t, err)
		if err := forward.Check(cfg); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v", attributes, err)
		}
	}
}

func TestASilentPeerIsNoticedAtBothEnds(t *testing.T) {
	t.Parallel()
	b := start(t, "")
	p := newProxy(t, b.address(), 0)
	a := start(t, `<forward to=%q heartbeat="300ms"/>`, p.address)
	a.put("q", "1")
	_, err := b.Get(t.Context(), "q", &client.GetOptions{Wait: testwait.Timeout})
	check(t, err)
	p.discard(true)
	a.take("q")
	a.link("down", "")
	testwait.UntilState(t, "the target to have only its client", func() (bool, any) {
		connections, err := b.Connections(t.Context())
		return err == nil && !strings.Contains(fmt.Sprint(connections), " link "), connections
	})
	p.discard(false)
	p.cut()
	a.put("q", "2")
	b.take("q")
}

func TestTheWrongPortIsNamedAsTheCause(t *testing.T) {
	t.Parallel()
	b := start(t, "")
	start(t, `<forward to=%q/>`, b.daemon.Addr("stomp")).link("down", "does not speak WOMP")
	start(t, `<forward to="stomp://%s"/>`, b.address()).link("down", "STOMP")
}

func TestLargeMessagesCrossBothWaysAtOnce(t *testing.T) {
	t.Parallel()
	b := start(t, "")
	a := start(t, `<forward to=%q/>`, b.address())
	replies, err := a.TempQueue(t.Context())
	check(t, err)
	body := strings.Repeat("x", 1<<20)
	const count = 12
	for range count {
		_, err := a.Put(t.Context(), "q", client.Message{Body: body, ReplyTo: replies})
		check(t, err)
	}
	sub, err := b.Subscribe(t.Context(), "q", &client.SubscribeOptions{Prefetch: count})
	check(t, err)
	for range count {
		d, err := sub.Next(t.Context())
		check(t, err)
		check(t, d.Reply(t.Context(), client.Message{Body: d.Body}))
	}
	for range count {
		if got := a.take(replies).Body; got != body {
			t.Fatalf("a reply has %d bytes", len(got))
		}
	}
}

func TestAReloadStartsAndStopsOnlyTheLinksThatChanged(t *testing.T) {
	t.Parallel()
	b, c := start(t, ""), start(t, "")
	toB := fmt.Sprintf(`<forward to=%q mode="store" destinations="b"/>`, b.address())
	a := start(t, "%s", toB)
	before := a.link("up", "")
	check(t, a.daemon.Reload(a.settings(fmt.Sprintf(`%s<forward to=%q mode="store" destinations="c"/>`, toB, c.address()))))
	a.put("c", "moved")
	c.holds("c", "moved")
	a.holds("c")
	check(t, a.daemon.Reload(a.settings(toB)))
	a.put("c", "stays")
	a.take("c")
	if a.link("up", "").Connection != before.Connection {
		t.Error("the link that did not change was made again")
	}
}

// startCluster returns its nodes, which share one client.
func startCluster(t *testing.T, elements string) (nodes []*broker, addresses []string) {
	peers := fmt.Sprintf("a=%s,b=%s,c=%s", freeAddress(t), freeAddress(t), freeAddress(t))
	for _, name := range []string{"a", "b", "c"} {
		node := serve(t, fmt.Sprintf("<node>%s</node><peers>%s</peers>%s", name, peers, elements))
		nodes, addresses = append(nodes, node), append(addresses, node.address())
	}
	nodes[0].dial(strings.Join(addresses, ","))
	return nodes, addresses
}

func leaderOf(t *testing.T, nodes []*broker) (leader int) {
	testwait.UntilState(t, "a leader", func() (bool, any) {
		all, err := nodes[0].Nodes(t.Context())
		for _, n := range all {
			leader = int(n.Name[0] - 'a')
			if n.Role == "leader" {
				return true, nil
			}
		}
		return false, err
	})
	return leader
}

func TestALinkFollowsItsTargetsLeader(t *testing.T) {
	t.Parallel()
	nodes, addresses := startCluster(t, "")
	leader := leaderOf(t, nodes)
	a := start(t, `<forward to=%q mode="store"/>`, addresses[(leader+1)%3])
	a.put("q", "0")
	a.holds("q")
	a.put("q", numbers(1, 500)...)
	nodes[leader].stop()
	a.put("q", numbers(500, 600)...)
	a.holds("q")
	nodes[0].holds("q", numbers(0, 600)...)
}

func TestAClustersLinksMoveWithItsLeader(t *testing.T) {
	t.Parallel()
	b := start(t, "")
	p := newProxy(t, b.address(), 20*time.Millisecond)
	nodes, _ := startCluster(t, fmt.Sprintf(`<forward to=%q mode="store"/>`, p.address))
	nodes[0].link("up", "")
	leader := leaderOf(t, nodes)
	nodes[0].put("q", numbers(0, 500)...)
	nodes[leader].stop()
	nodes[0].put("q", numbers(500, 600)...)
	nodes[0].holds("q")
	b.holds("q", numbers(0, 600)...)
}

func TestTheManualsExamplesAreValidAndItListsExactlyTheMetrics(t *testing.T) {
	manual, err := os.ReadFile("../../docs/forwarding.md")
	check(t, err)
	examples := regexp.MustCompile("(?s)```xml\n(.*?)```").FindAllSubmatch(manual, -1)
	for _, example := range examples {
		_, err := config.Parse("config.xml", fmt.Appendf(nil, "<config>%s</config>", example[1]))
		check(t, err)
	}

	silent := listen(t).Addr().String()
	a := start(t, `<forward to=%q mode="store"/>`, silent)
	a.put("q", "1", "2")
	response, err := http.Get("http://" + a.daemon.Addr("http") + "/metrics")
	check(t, err)
	defer response.Body.Close()
	served, err := io.ReadAll(response.Body)
	check(t, err)
	names := regexp.MustCompile(`womp_link_\w+`)
	for _, texts := range [][2][]byte{{served, manual}, {manual, served}} {
		for _, name := range names.FindAllString(string(texts[0]), -1) {
			if !strings.Contains(string(texts[1]), name) {
				t.Errorf("%s is not both served and documented", name)
			}
		}
	}
	if want := `womp_link_waiting_messages{mode="store",target="womp://` + silent + `"} 2`; len(examples) == 0 || !strings.Contains(string(served), want) {
		t.Errorf("there are %d examples, and the metrics lack %s", len(examples), want)
	}
}
