package forward_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/stompwire"
)

const activeMQHome = "/usr/share/activemq"

// ActiveMQ may serve a new wildcard subscriber only when it next looks for expired messages, by default after 30 s.
const activeMQConfig = `<beans xmlns="http://www.springframework.org/schema/beans" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
  xsi:schemaLocation="http://www.springframework.org/schema/beans http://www.springframework.org/schema/beans/spring-beans-2.0.xsd
  http://activemq.apache.org/schema/core http://activemq.apache.org/schema/core/activemq-core.xsd">
  <broker xmlns="http://activemq.apache.org/schema/core" persistent="false" useJmx="false" advisorySupport="false">
    <destinationPolicy><policyMap><defaultEntry><policyEntry expireMessagesPeriod="500"/></defaultEntry></policyMap></destinationPolicy>
    <transportConnectors><transportConnector uri="stomp://%s"/></transportConnectors>
  </broker>
</beans>`

// startActiveMQ returns its address for STOMP, once that answers.
func startActiveMQ(t *testing.T) string {
	jar := filepath.Join(activeMQHome, "bin", "activemq.jar")
	_, err := os.Stat(jar)
	if err == nil {
		_, err = exec.LookPath("java")
	}
	if err != nil && os.Getenv("WOMP_TEST_ALL") == "1" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip("the Debian package activemq, or java, is not installed")
	}
	address, dir := freeAddress(t), t.TempDir()
	java := exec.Command("java", "-Xmx256M", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Dactivemq.home="+activeMQHome,
		"-Dactivemq.base="+dir, "-Dactivemq.conf="+dir, "-Dactivemq.data="+dir,
		"-jar", jar, "start", "xbean:file:"+writeFile(t, fmt.Sprintf(activeMQConfig, address)))
	java.Dir, java.Stdout, java.Stderr = dir, t.Output(), t.Output()
	check(t, java.Start())
	t.Cleanup(func() {
		_ = java.Process.Kill()
		_ = java.Wait() // it reports the kill
	})
	eventually(t, "ActiveMQ listens", func() (bool, any) {
		socket, err := net.Dial("tcp", address)
		return err == nil && socket.Close() == nil, err
	})
	return address
}

// A stompClient is a program that uses the other broker. Its headers are written "name:value".
type stompClient struct {
	t       *testing.T
	socket  net.Conn
	decoder stompwire.Decoder
}

func dialSTOMP(t *testing.T, address string) *stompClient {
	socket, err := net.Dial("tcp", address)
	check(t, err)
	t.Cleanup(func() { _ = socket.Close() })
	check(t, socket.SetDeadline(time.Now().Add(patience)))
	c := &stompClient{t, socket, stompwire.Decoder{MaxFrameBytes: 1 << 20, MaxHeaders: 100}}
	c.write("CONNECT", "", "accept-version:1.2")
	c.read("CONNECTED")
	c.decoder.Version = stompwire.V12
	return c
}

func (c *stompClient) write(command, body string, headers ...string) {
	e := stompwire.Encoder{Version: c.decoder.Version}
	e.Begin(command)
	for _, h := range headers {
		name, value, _ := strings.Cut(h, ":")
		e.Header(name, value)
	}
	e.End(body)
	_, err := c.socket.Write(e.Bytes)
	check(c.t, err)
}

func (c *stompClient) read(command string) (f stompwire.Frame) {
	c.t.Helper()
	for {
		if whole, refusal := c.decoder.Next(&f); refusal != nil || whole && f.Command != command {
			c.t.Fatalf("got %v, %v; want %s", f, refusal, command)
		} else if whole {
			return f
		}
		_, err := c.decoder.Fill(c.socket)
		check(c.t, err)
	}
}

func (c *stompClient) send(destination, body string, headers ...string) {
	c.write("SEND", body, append(headers, "destination:"+destination, "persistent:true", "receipt:1")...)
	c.read("RECEIPT")
}

func (c *stompClient) subscribe(destination string, headers ...string) *stompClient {
	c.write("SUBSCRIBE", "", append(headers, "id:0", "destination:"+destination, "receipt:1")...)
	c.read("RECEIPT")
	return c
}

func TestBridges(t *testing.T) {
	t.Parallel()
	for name, other := range map[string]func(*testing.T) string{
		"ActiveMQ": startActiveMQ,
		"WOMP":     func(t *testing.T) string { return serve(t, "").daemon.Addr("stomp") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			address := other(t)
			t.Run("headers go out", func(t *testing.T) { testHeadersGoOut(t, address) })
			t.Run("headers come in", func(t *testing.T) { testHeadersComeIn(t, address) })
			t.Run("cuts lose nothing", func(t *testing.T) { testCutsLoseNothing(t, address) })
			t.Run("a full queue keeps the order", func(t *testing.T) { testAFullQueueKeepsTheOrder(t, address) })
			t.Run("both ways make no loop", func(t *testing.T) { testBothWaysMakeNoLoop(t, address) })
		})
	}
}

func testHeadersGoOut(t *testing.T, address string) {
	there := dialSTOMP(t, address).subscribe("/queue/out", "selector:JMSXGroupID = 'g'")
	a := start(t, `<forward to="stomp://%s" destinations="out" mode="store"/>`, address)
	_, err := a.Put(t.Context(), "out", client.Message{
		Body: "péars", Priority: new(7), TimeToLive: time.Hour, Group: "g", CorrelationID: "c:1", ReplyTo: "topic://answers",
		Headers: []client.Header{{Name: "note", Value: "two\nlines"}},
	})
	check(t, err)
	_, err = a.Put(t.Context(), "out", client.Message{Body: "\x00\xff", BodyKind: protocol.BodyBytes, Group: "g"})
	check(t, err)
	text := there.read("MESSAGE")
	for name, want := range map[string]string{
		"priority": "7", "persistent": "true", "correlation-id": "c:1", "reply-to": "/topic/answers", "note": "two\nlines",
	} {
		if got := text.Get(name); got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
	if bytes := there.read("MESSAGE"); text.Body != "péars" || len(text.Get("expires")) != 13 || bytes.Body != "\x00\xff" {
		t.Errorf("got %v and %v", text, bytes)
	}
	a.holds("out")
}

func testHeadersComeIn(t *testing.T, address string) {
	there := dialSTOMP(t, address)
	there.send("/queue/in.a", "péars", "priority:7", "correlation-id:c:1", "reply-to:/queue/answers", "note:two\nlines",
		fmt.Sprint("expires:", time.Now().Add(time.Hour).UnixMilli()))
	there.send("/queue/in.b", "", "reply-to:/temp-queue/mine")
	a := start(t, `<import from="stomp://%s" destinations="in.>"/>`, address)
	m := a.take("in.a")
	got := fmt.Sprintln(m.Body, *m.Priority, m.DeliveryMode, m.CorrelationID, m.ReplyTo, m.Headers, m.TimeToLive.Round(time.Hour))
	if want := "péars 7 PERSISTENT c:1 queue://answers [{note  two\nlines}] 1h0m0s\n"; got != want {
		t.Errorf("got  %q\nwant %q", got, want)
	}
	if m := a.take("in.b"); m.ReplyTo != "" || m.Header("original-reply-to") == "" {
		t.Errorf("a temporary reply-to became %+v", m.Message)
	}
}

func testCutsLoseNothing(t *testing.T, address string) {
	p := newProxy(t, address, time.Millisecond)
	a := start(t, `<forward to="stomp://%s" destinations="across"/>`, p.address)
	b := start(t, `<import from="stomp://%s" destinations="across"/>`, p.address)
	sub, err := b.Subscribe(t.Context(), "across", nil)
	check(t, err)
	var firsts []string
	for n := 0; n < 600; n += 200 {
		a.put("across", numbers(n, n+200)...)
		for len(firsts) < n+200 {
			d, err := sub.Next(t.Context())
			check(t, err)
			check(t, d.Ack(t.Context()))
			if !slices.Contains(firsts, d.Body) {
				if firsts = append(firsts, d.Body); len(firsts) == n+1 {
					p.cut()
				}
			}
		}
	}
	if !slices.Equal(firsts, numbers(0, 600)) {
		t.Errorf("the first arrivals are %v", firsts)
	}
	a.holds("across")
}

func testAFullQueueKeepsTheOrder(t *testing.T, address string) {
	there := dialSTOMP(t, address)
	for _, body := range numbers(0, 6) {
		there.send("/queue/tight", body)
	}
	a := start(t, `<import from="stomp://%s" destinations="tight"/><queues><queue name="tight" max-messages="3"/></queues>`, address)
	a.holds("tight", numbers(0, 3)...)
	a.link("down", "")
	var firsts []string
	for len(firsts) < 6 {
		if body := a.take("tight").Body; !slices.Contains(firsts, body) {
			firsts = append(firsts, body)
		}
	}
	if !slices.Equal(firsts, numbers(0, 6)) {
		t.Errorf("the first arrivals are %v", firsts)
	}
}

func testBothWaysMakeNoLoop(t *testing.T, address string) {
	a := start(t, `<import from="stomp://%s" destinations="both, topic://both"/><forward to="stomp://%[1]s" destinations="both, topic://both"/>`, address)
	eventually(t, "both links are up", func() (bool, any) {
		links, _ := a.Links(t.Context())
		return strings.Count(fmt.Sprint(links), " up ") == 2, links
	})
	here, err := a.Subscribe(t.Context(), "topic://both", nil)
	check(t, err)
	listener, there := dialSTOMP(t, address).subscribe("/topic/both"), dialSTOMP(t, address)
	// Each is awaited on both sides, so an echo would come before the one after the next.
	for i, body := range numbers(0, 6) {
		if i%2 == 0 {
			a.put("topic://both", body)
		} else {
			there.send("/topic/both", body)
		}
		d, err := here.Next(t.Context())
		check(t, err)
		check(t, d.Ack(t.Context()))
		if f := listener.read("MESSAGE"); d.Body != body || f.Body != body {
			t.Fatalf("after sending %s, %s came here and %s there", body, d.Body, f.Body)
		}
	}

	there.send("/queue/both", "theirs")
	a.holds("both", "theirs")
	a.put("both", "ours")
	eventually(t, "one more message has gone out and come in", func() (bool, any) {
		links, _ := a.Links(t.Context())
		return len(links) == 2 && links[0].Moved == 3+2 && links[1].Moved == 3+1 && links[1].InFlight == 0, links
	})
	a.holds("both", "theirs", "ours")
}
