package forward_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/internal/testwait"
	"github.com/wompmq/womp/protocol"
)

func TestBridgesToWOMP(t *testing.T) {
	t.Parallel()
	address := serve(t, `<queues><queue name="refusing" max-messages="50"/></queues>`).daemon.Addr("stomp")
	testAnyBroker(t, address)
	t.Run("cuts lose nothing", func(t *testing.T) { expectAllInOrder(t, firstArrivalsAcrossCuts(t, address)) })
	t.Run("a wildcard is imported", func(t *testing.T) { testAWildcardIsImported(t, address) })
	t.Run("a queue that refuses gets each message once", func(t *testing.T) {
		testAFullTargetGetsEachMessageOnce(t, "stomp://"+address, address, "/queue/refusing", 300, "down", "max-messages")
	})
}

// testAnyBroker runs the tests that every kind of broker passes.
func testAnyBroker(t *testing.T, address string) {
	t.Run("headers go out", func(t *testing.T) { testHeadersGoOut(t, address) })
	t.Run("headers come in", func(t *testing.T) { testHeadersComeIn(t, address) })
	t.Run("empty bodies cross", func(t *testing.T) { testEmptyBodiesCross(t, address) })
	t.Run("expiry and priority cross", func(t *testing.T) { testExpiryAndPriorityCross(t, address) })
	t.Run("a full queue keeps the order", func(t *testing.T) { testAFullQueueKeepsTheOrder(t, address) })
	t.Run("both ways make no loop", func(t *testing.T) { testBothWaysMakeNoLoop(t, address) })
}

func testHeadersGoOut(t *testing.T, address string) {
	there := dialSTOMP(t, address).subscribe("/queue/out", "selector:JMSXGroupID = 'g'")
	a := start(t, `<forward to="stomp://%s" destinations="out" mode="store"/>`, address)
	_, err := a.Put(t.Context(), "out", client.Message{
		Body: "péars", Priority: new(7), TimeToLive: time.Hour, Group: "g", CorrelationID: "c:1", ReplyTo: "topic://answers",
		Headers: []client.Header{{Name: "note", Value: "two\nlines"}},
	})
	check(t, err)
	_, err = a.Put(t.Context(), "out", client.Message{Body: "\x00\xff", BodyKind: protocol.BodyBytes, Group: "g", DeliveryMode: protocol.NonPersistent})
	check(t, err)
	text := there.read("MESSAGE")
	for name, want := range map[string]string{
		"priority": "7", "persistent": "true", "correlation-id": "c:1", "reply-to": "/topic/answers", "note": "two\nlines",
	} {
		if got := text.Get(name); got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
	if bytes := there.read("MESSAGE"); text.Body != "péars" || len(text.Get("expires")) != 13 || bytes.Body != "\x00\xff" || bytes.IsTrue("persistent") {
		t.Errorf("got %v and %v", text, bytes)
	}
	a.holds("out")
}

func TestABridgeKeepsABodyAndItsCharsetInAgreement(t *testing.T) {
	t.Parallel()
	const latin1 = "text/plain; charset=ISO-8859-1"
	other := start(t, "")
	address := other.daemon.Addr("stomp")
	dialSTOMP(t, address).send("/queue/in", "\xC3\xA9", "content-type:"+latin1)
	a := start(t, `<forward to="stomp://%s" destinations="out" mode="store"/><import from="stomp://%[1]s" destinations="in"/>`, address)
	_, err := a.Put(t.Context(), "out", client.Message{Body: "Müller", ContentType: latin1})
	check(t, err)
	if m := other.take("out"); m.Body != "Müller" || m.ContentType != "text/plain; charset=utf-8" {
		t.Errorf("text went out as %q with the content type %q", m.Body, m.ContentType)
	}
	m := dialSTOMP(t, a.daemon.Addr("stomp")).subscribe("/queue/in").read("MESSAGE")
	if m.Body != "\xC3\xA9" || m.Get("content-type") != latin1 {
		t.Errorf("two characters of ISO-8859-1 came in as %q with the content type %q", m.Body, m.Get("content-type"))
	}
}

func testHeadersComeIn(t *testing.T, address string) {
	there := dialSTOMP(t, address)
	there.send("/queue/in", "péars", "priority:7", "correlation-id:c:1", "reply-to:/queue/answers", "note:two\nlines",
		fmt.Sprint("expires:", time.Now().Add(time.Hour).UnixMilli()))
	there.send("/queue/in", "", "reply-to:/temp-queue/mine")
	a := start(t, `<import from="stomp://%s" destinations="in"/>`, address)
	m := a.take("in")
	got := fmt.Sprintln(m.Body, *m.Priority, m.DeliveryMode, m.CorrelationID, m.ReplyTo, m.Headers, m.TimeToLive.Round(time.Hour))
	if want := "péars 7 PERSISTENT c:1 queue://answers [{note  two\nlines}] 1h0m0s\n"; got != want {
		t.Errorf("got  %q\nwant %q", got, want)
	}
	if m := a.take("in"); m.ReplyTo != "" || m.Header("original-reply-to") == "" {
		t.Errorf("a temporary reply-to became %+v", m.Message)
	}
}

// cutMessages is how many messages firstArrivalsAcrossCuts sends.
const cutMessages = 600

// firstArrivalsAcrossCuts sends numbers through the other broker, and cuts both bridges while they work.
func firstArrivalsAcrossCuts(t *testing.T, address string) (firsts []int) {
	p := newProxy(t, address, time.Millisecond)
	a := start(t, `<forward to="stomp://%s" destinations="across" max-in-flight="1000"/>`, p.address)
	b := start(t, `<import from="stomp://%s" destinations="across"/>`, p.address)
	sub, err := b.Subscribe(t.Context(), "across", nil)
	check(t, err)
	for n := 0; n < cutMessages; n += 200 {
		a.put("across", numbers(n, n+200)...)
		for len(firsts) < n+200 {
			d, err := sub.Next(t.Context())
			check(t, err)
			check(t, d.Ack(t.Context()))
			number, err := strconv.Atoi(d.Body)
			check(t, err)
			if !slices.Contains(firsts, number) {
				firsts = append(firsts, number)
				if len(firsts) == n+1 {
					p.cut()
				}
			}
		}
	}
	a.holds("across")
	return firsts
}

func expectAllInOrder(t *testing.T, arrivals []int) {
	for want := range cutMessages {
		if arrivals[want] != want {
			t.Fatalf("the first arrivals are %v", arrivals)
		}
	}
}

func testAFullQueueKeepsTheOrder(t *testing.T, address string) {
	there := dialSTOMP(t, address)
	for _, body := range numbers(0, 6) {
		there.send("/queue/tight", body)
	}
	a := start(t, `<import from="stomp://%s" destinations="tight, roomy"/><queues><queue name="tight" max-messages="3"/></queues>`, address)
	a.holds("tight", numbers(0, 3)...)
	waiting := a.link("up", "queue-full")
	there.send("/queue/roomy", "flows")
	a.holds("roomy", "flows")
	for _, want := range numbers(0, 6) {
		if got := a.take("tight").Body; got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
	if link := a.linkIsClear(); link.Connection != waiting.Connection {
		t.Error("the bridge has connected again, which the other broker counts as a redelivery")
	}
}

func testBothWaysMakeNoLoop(t *testing.T, address string) {
	a := start(t, `<import from="stomp://%s" destinations="both, topic://both"/><forward to="stomp://%[1]s" destinations="both, topic://both"/>`, address)
	expectNoEcho(t, a, address, "both")

	dialSTOMP(t, address).send("/queue/both", "theirs")
	a.holds("both", "theirs")
	a.put("both", "ours")
	testwait.UntilState(t, "one more message to go out and come in", func() (bool, any) {
		links, _ := a.Links(t.Context())
		return len(links) == 2 && links[0].Moved == 3+2 && links[1].Moved == 3+1 && links[1].InFlight == 0, links
	})
	a.holds("both", "theirs", "ours")
}

// expectNoEcho publishes on both sides of a topic that a imports and forwards. The address is the other broker's, for STOMP.
func expectNoEcho(t *testing.T, a *broker, address, topic string) {
	testwait.UntilState(t, "both links to be up", func() (bool, any) {
		links, _ := a.Links(t.Context())
		return strings.Count(fmt.Sprint(links), " up ") == 2, links
	})
	here, err := a.Subscribe(t.Context(), "topic://"+topic, nil)
	check(t, err)
	listener, there := dialSTOMP(t, address).subscribe("/topic/"+topic), dialSTOMP(t, address)
	// Each is awaited on both sides, so an echo would come before the one after the next.
	for i, body := range numbers(0, 6) {
		if i%2 == 0 {
			a.put("topic://"+topic, body)
		} else {
			there.send("/topic/"+topic, body)
		}
		d, err := here.Next(t.Context())
		check(t, err)
		check(t, d.Ack(t.Context()))
		if f := listener.read("MESSAGE"); d.Body != body || f.Body != body {
			t.Fatalf("after sending %s, %s came here and %s there", body, d.Body, f.Body)
		}
	}
}

func testAWildcardIsImported(t *testing.T, address string) {
	there := dialSTOMP(t, address)
	there.send("/queue/wild.a", "pears")
	there.send("/queue/wild.b", "plums")
	a := start(t, `<import from="stomp://%s" destinations="wild.>"/>`, address)
	a.holds("wild.a", "pears")
	a.holds("wild.b", "plums")
}

func testEmptyBodiesCross(t *testing.T, address string) {
	a := start(t, `<forward to="stomp://%s" destinations="empty"/>`, address)
	b := start(t, `<import from="stomp://%s" destinations="empty"/>`, address)
	for _, m := range []client.Message{{}, {BodyKind: protocol.BodyBytes}, {Body: "last"}} {
		_, err := a.Put(t.Context(), "empty", m)
		check(t, err)
	}
	b.holds("empty", "", "", "last")
}

func testExpiryAndPriorityCross(t *testing.T, address string) {
	a := start(t, `<forward to="stomp://%s" destinations="mortal"/>`, address)
	for _, m := range []client.Message{
		{Body: "brief", TimeToLive: 200 * time.Millisecond},
		{Body: "hour", TimeToLive: time.Hour, Priority: new(7)},
		{Body: "decades", TimeToLive: 30 * 365 * 24 * time.Hour},
		{Body: "ever"},
	} {
		_, err := a.Put(t.Context(), "mortal", m)
		check(t, err)
	}
	expired := time.After(250 * time.Millisecond) // by the other broker's clock, which no test can set
	a.holds("mortal")
	<-expired
	b := start(t, `<import from="stomp://%s" destinations="mortal"/>`, address)
	var got []string
	for range 3 {
		m := b.take("mortal")
		got = append(got, fmt.Sprint(m.Body, " ", m.TimeToLive.Round(time.Hour).Hours(), " ", m.DeliveryMode, " ", *m.Priority, m.Headers))
	}
	slices.Sort(got)
	if want := []string{"decades 262800 PERSISTENT 4 []", "ever 0 PERSISTENT 4 []", "hour 1 PERSISTENT 7 []"}; !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func testWhatCannotBeKeptStaysThere(t *testing.T, address string) {
	there := dialSTOMP(t, address)
	var many []string
	for n := range 200 {
		many = append(many, fmt.Sprintf("h%d:x", n))
	}
	there.send("/queue/unfit", "first")
	there.send("/queue/unfit", strings.Repeat("x", 2<<20))
	there.send("/queue/unfit", strings.Repeat("y", 2<<20), "content-length:"+strconv.Itoa(2<<20))
	there.send("/queue/unfit", strings.Repeat("z", 100<<10))
	there.send("/queue/unfit", "between")
	there.send("/queue/unfit", "control character", "note:\x01")
	there.send("/queue/unfit", "many headers", many...)
	there.send("/queue/unfit", "last")
	a := start(t, `<limits max-frame="64KiB" max-x-headers="10"/><import from="stomp://%s" destinations="unfit"/>`, address)
	a.holds("unfit", "first", "between", "last")
	if link := a.link("up", "5 messages are left"); !strings.Contains(link.Error, "max-frame") {
		t.Errorf("the link's error is %q", link.Error)
	}
	a.stop()

	there.subscribe("/queue/unfit")
	var got []string
	for len(got) < 5 {
		// An ACK that was on its way when the bridge stopped may have been lost.
		if body := there.read("MESSAGE").Body; body != "first" && body != "between" && body != "last" {
			got = append(got, fmt.Sprintf("%.4s %d", body, len(body)))
		}
	}
	slices.Sort(got)
	if want := []string{"cont 17", "many 12", "xxxx 2097152", "yyyy 2097152", "zzzz 102400"}; !slices.Equal(got, want) {
		t.Errorf("the other broker has %q, want %q", got, want)
	}
}

// testAFullTargetGetsEachMessageOnce empties a small queue on the other broker while the bridge keeps it full.
// The bridge uses the URL, and the test uses the STOMP address.
func testAFullTargetGetsEachMessageOnce(t *testing.T, url, address, destination string, count int, state, cause string) {
	queue := destination[strings.LastIndexByte(destination, '/')+1:]
	a := start(t, `<forward to=%q destinations=%q heartbeat="2s"/>`, url, queue)
	want := append(numbers(0, count), "last")
	a.put(queue, want...)
	a.link(state, cause)
	there := dialSTOMP(t, address).subscribe(destination, "ack:client-individual", "prefetch-count:1", "activemq.prefetchSize:1")
	for i, body := range want {
		f := there.read("MESSAGE")
		if f.Body != body {
			t.Fatalf("message %d is %q", i, f.Body)
		}
		if i%100 == 99 && i+200 < count {
			a.link(state, cause) // the queue fills again
		}
		there.write("ACK", "", "id:"+f.Get("ack"))
	}
	a.holds(queue)
	a.holds("DLQ." + queue)
	a.linkIsClear()
}

func TestAMessageThatARuleRefusesIsLeftUntilTheNextConnection(t *testing.T) {
	t.Parallel()
	other := start(t, "")
	other.put("routed", "<a/>", "no XML", "<b/>")
	rules := t.TempDir()
	check(t, os.WriteFile(filepath.Join(rules, "name.xsl"), []byte(`<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
		<xsl:output method="text"/><xsl:template match="/"><xsl:value-of select="name(*)"/></xsl:template></xsl:stylesheet>`), 0o600))
	a := start(t, `<rules>%s</rules><route from="routed" rule="name" to="names"/><import from="stomp://%s" destinations="routed"/>`,
		rules, other.daemon.Addr("stomp"))
	a.holds("names", "a", "b")
	first := a.link("up", "rule-failed")
	other.holds("routed", "no XML")

	check(t, a.Kick(t.Context(), first.Connection))
	testwait.UntilState(t, "the message to be tried again", func() (bool, any) {
		link := a.link("up", "rule-failed")
		return link.Connection != first.Connection, link
	})
}

func TestAMessageOnWhichARoutesXPathReachesALimitIsLeft(t *testing.T) {
	t.Parallel()
	expanding := `<!DOCTYPE a [<!ENTITY e0 "x">`
	for i := range 9 {
		expanding += fmt.Sprintf(`<!ENTITY e%d "%s">`, i+1, strings.Repeat(fmt.Sprintf("&e%d;", i), 10))
	}
	expanding += "]><a>&e9;</a>"
	other := start(t, "")
	other.put("routed", "<a>1</a>", expanding, "<a>2</a>")
	a := start(t, `<route from="routed" when="XPATH '/a'" to="matched"/><import from="stomp://%s" destinations="routed"/>`, other.daemon.Addr("stomp"))
	a.holds("matched", "<a>1</a>", "<a>2</a>")
	if link := a.link("up", "1 message is left"); !strings.Contains(link.Error, "XPATH") {
		t.Errorf("the link's error is %q", link.Error)
	}
	other.holds("routed", expanding)
}

func TestAMessageThatMeetsALimitOfTheWholeServerIsTriedAgain(t *testing.T) {
	t.Parallel()
	for _, limit := range []string{"max-groups", "max-destinations"} {
		t.Run(limit, func(t *testing.T) {
			other := start(t, "")
			a := start(t, `<limits %s="1"/><import from="stomp://%s" destinations="second"/>`, limit, other.daemon.Addr("stomp"))
			_, err := a.Put(t.Context(), "first", client.Message{Group: "first"})
			check(t, err)
			_, err = other.Put(t.Context(), "second", client.Message{Body: "waits", Group: "second"})
			check(t, err)
			a.link("up", limit)
			_, err = a.Remove(t.Context(), "first")
			check(t, err)
			a.linkIsClear()
			a.holds("second", "waits")
		})
	}
}
