package forward_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/internal/testwait"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/activemqxml"
)

// everyKind names the peer's messages that together have each kind of body, header and property.
var everyKind = []string{
	"map", "stream", "object", "bytes", "emoji", "nul-in-text", "empty-text", "null-text", "empty-bytes", "no-body", "nul-in-header", "large",
	"compressed-map", "compressed-stream", "compressed-object", "compressed-bytes", "compressed-large", "headers",
}

func (p *activeMQ) testOpenWireBridges(t *testing.T) {
	t.Run("every kind of message comes in and goes out whole", p.testEveryKindCrossesABridge)
	t.Run("a message is imported as the spec spells it", p.testAnImportIsSpelledAsTheSpecSays)
	t.Run("what cannot be kept stays there", p.testWhatOpenWireCannotImportStays)
	t.Run("a queue flows behind more than a prefetch of those", p.testAQueueFlowsBehindManyOverOpenWire)
	t.Run("a full queue here keeps the order", p.testAFullQueueKeepsTheOrderOverOpenWire)
	t.Run("a dead letter names its first destination", p.testADeadLetterIsImported)
	t.Run("a cut and a restart import nothing twice", p.testNothingIsImportedTwice)
	t.Run("a cut sends nothing twice", p.testNothingIsSentTwice)
	t.Run("messages with one JMSMessageID all arrive", p.testACopiedIDLosesNothing)
	t.Run("copies with one message-id all arrive", p.testCopiesInOneQueueAllArrive)
	t.Run("a STOMP consumer cannot acknowledge a JMSMessageID", p.testASTOMPConsumerCannotAcknowledgeAKeptID)
	t.Run("what could never be sent is dead-lettered", p.testWhatCannotBeSentIsDeadLettered)
	t.Run("a durable subscription of the STOMP bridge is taken over", p.testTheSTOMPBridgesSubscriptionIsTakenOver)
	t.Run("a wildcard says why a name cannot be imported", p.testAnInvalidNameIsExplained)
	t.Run("a wildcard leaves advisories out", p.testAdvisoriesAreLeftOut)
	t.Run("a topic in both directions makes no loop", p.testATopicMakesNoLoop)
	t.Run("the links of a converted JMS connector work", p.testAConvertedJMSConnector)
	t.Run("it logs in, and notices silence", p.testLoginAndHeartbeats)
	t.Run("a queue that blocks gets each message once", func(t *testing.T) {
		testAFullTargetGetsEachMessageOnce(t, "openwire://"+p.openWire, p.address, "/queue/openwire.blocking", 100, "up", "may be full")
	})
}

// describe returns what a JMS program sees of each message in a queue, in the order of the descriptions.
func (p *activeMQ) describe(t *testing.T, queue string) []string {
	// WOMP adds this content type to a text that XML cannot carry.
	all := strings.ReplaceAll(p.ask(t, "describe", queue), "JMS_WOMP_ContentType=String:text%2Fplain%3B+charset%3Dutf-8, ", "")
	return slices.Sorted(strings.FieldsFuncSeq(all, func(r rune) bool { return r == '\t' }))
}

func expectDescriptions(t *testing.T, got, want []string) {
	t.Helper()
	if len(got) != len(want) || len(want) == 0 {
		t.Fatalf("got %d messages, want %d: %.300q", len(got), len(want), got)
	}
	for i := range want {
		if got[i] != want[i] {
			t.Errorf("got  %.600s\nwant %.600s", got[i], want[i])
		}
	}
}

func (p *activeMQ) testEveryKindCrossesABridge(t *testing.T) {
	p.send(t, "whole", everyKind...)
	sent := p.describe(t, "whole")
	a := start(t, `<import from="openwire://%s" destinations="whole"/>`, p.openWire)
	p.holds(t, "whole", "")
	if link := a.linkIsClear(); link.Moved != int64(len(everyKind)) {
		t.Errorf("the link has moved %d messages", link.Moved)
	}
	// A message does not go back to the address that it came from.
	check(t, a.daemon.Reload(a.settings(fmt.Sprintf(`<forward to="openwire://%s" destinations="whole"/>`, newProxy(t, p.openWire, 0).address))))
	a.holds("whole")
	expectDescriptions(t, p.describe(t, "whole"), sent)
}

func (p *activeMQ) testAnImportIsSpelledAsTheSpecSays(t *testing.T) {
	p.send(t, "spelled", "headers", "map", "transient", "temporary-reply-to", "scheduled")
	a := start(t, `<import from="openwire://%s" destinations="spelled"/>`, p.openWire)
	byKind := map[string]client.Message{}
	for range 5 {
		d := a.take("spelled")
		byKind[d.Header("kind")] = d.Message
	}
	m := byKind["headers"]
	got := fmt.Sprintln(m.Body, *m.Priority, m.Group, m.CorrelationID, m.ReplyTo, m.Header("JMSType"), m.TimeToLive.Round(time.Hour), m.DuplicateID)
	if want := "pears 7 g c:1 topic://answers order 1h0m0s \n"; got != want || !slices.Contains(m.Headers, client.Header{Name: "aShort", Type: "short", Value: "2"}) {
		t.Errorf("got %q with %v, want %q", got, m.Headers, want)
	}
	if m := byKind["map"]; !strings.Contains(m.Body, `<value name="crates" type="int">2</value>`) {
		t.Errorf("a map became %+v", m)
	}
	if m := byKind["transient"]; m.DeliveryMode != protocol.Persistent {
		t.Errorf("a non-persistent message became %+v", m)
	}
	if m := byKind["temporary-reply-to"]; m.ReplyTo != "" || !strings.HasPrefix(m.Header("original-reply-to"), "temp-queue://ID:") {
		t.Errorf("a temporary reply-to became %+v", m)
	}
	if m := byKind["scheduled"]; m.Body != "scheduled" || m.Header("AMQ_SCHEDULED_DELAY") != "" {
		t.Errorf("a message that ActiveMQ has delivered became %+v", m)
	}
}

func (p *activeMQ) testWhatOpenWireCannotImportStays(t *testing.T) {
	p.send(t, "oversized", "first", "large", "compressed-large", "between", "half-pair-in-type", "headers", "last")
	a := start(t, `<limits max-frame="64KiB" max-x-headers="10"/><import from="openwire://%s" destinations="oversized"/>`, p.openWire)
	a.holds("oversized", "first", "between", "last")
	if link := a.link("up", "4 messages are left"); !strings.Contains(link.Error, "ID:") || !strings.Contains(link.Error, "in queue://oversized: too-large") {
		t.Errorf("the link's error is %q", link.Error)
	}
	p.holds(t, "oversized", "large:0 compressed-large:0 half-pair-in-type:0 headers:0")
}

func (p *activeMQ) testAQueueFlowsBehindManyOverOpenWire(t *testing.T) {
	p.send(t, "odd", append(slices.Repeat([]string{"half-pair-in-type"}, 1001), "last")...)
	a := start(t, `<import from="openwire://%s" destinations="odd"/>`, p.openWire)
	a.holds("odd", "last")
	a.link("up", "1001 messages are left")
}

func (p *activeMQ) testAFullQueueKeepsTheOrderOverOpenWire(t *testing.T) {
	kinds := append(numbers(0, 6), "large")
	p.send(t, "narrow", kinds...)
	a := start(t, `<import from="openwire://%s" destinations="narrow"/><queues><queue name="narrow" max-messages="3"/></queues>`, p.openWire)
	a.link("up", "queue-full")
	p.holds(t, "narrow", "3:0 4:0 5:0 large:0")
	budget := &a.daemon.Budget().Requests
	testwait.Until(t, "the waiting messages to count against the budget", func() bool { return budget.Used() > 600_000 })
	for _, want := range kinds {
		if got := a.take("narrow").Header("kind"); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
	testwait.Until(t, "the budget to be given back", func() bool { return budget.Used() < 600_000 })
}

func (p *activeMQ) testADeadLetterIsImported(t *testing.T) {
	p.ask(t, "drain", "ActiveMQ.DLQ")
	p.send(t, "rejected", "pears")
	consumer := dialSTOMP(t, p.address).subscribe("/queue/rejected", "ack:client-individual")
	rejected := consumer.read("MESSAGE")
	consumer.write("NACK", "", "id:"+rejected.Get("ack"))
	a := start(t, `<import from="openwire://%s" destinations="ActiveMQ.DLQ"/>`, p.openWire)
	if m := a.take("ActiveMQ.DLQ"); m.Header("original-destination") != "queue://rejected" || m.DeliveryCount != 1 {
		t.Errorf("got %+v", m.Message)
	}
	p.holds(t, "ActiveMQ.DLQ", "")
}

// ActiveMQ gets none of the acknowledgements at first, and so delivers each message again.
func (p *activeMQ) testNothingIsImportedTwice(t *testing.T) {
	network := newProxy(t, p.openWire, 0)
	settings := fmt.Sprintf(`<import from="openwire://%s" destinations="once"/>`, network.address)
	a := start(t, "%s", settings)
	a.linkIsClear()
	network.discardRequests.Store(true)
	p.send(t, "once", numbers(0, 100)...)
	a.holds("once", numbers(0, 100)...)
	for range 50 {
		a.take("once")
	}
	a.stop()
	network.cut()
	network.discardRequests.Store(false)
	if left := p.describe(t, "once"); len(left) != 100 {
		t.Fatalf("ActiveMQ has only %d messages to deliver again", len(left))
	}

	a.restart(settings)
	for n := 100; n < 700; n += 200 {
		p.send(t, "once", numbers(n, n+200)...)
		network.cut()
	}
	p.holds(t, "once", "")
	a.holds("once", numbers(50, 700)...)
}

// The bridge gets none of the receipts at first, and so sends the messages twice.
func (p *activeMQ) testNothingIsSentTwice(t *testing.T) {
	network := newProxy(t, p.openWire, 0)
	settings := fmt.Sprintf(`<forward to="openwire://%s" destinations="resent" max-in-flight="10"/>`, network.address)
	a := start(t, "%s", settings)
	put := func(kinds ...string) {
		for _, kind := range kinds {
			_, err := a.Put(t.Context(), "resent", client.Message{Headers: []client.Header{{Name: "kind", Value: kind}}})
			check(t, err)
		}
	}
	put("a", "b")
	a.holds("resent")
	network.discardReplies.Store(true)
	put("c", "d")
	p.holds(t, "resent", "a:0 b:0 c:0 d:0")
	network.cut()
	network.discardReplies.Store(false)
	a.holds("resent")
	p.holds(t, "resent", "a:0 b:0 c:0 d:0")

	network.discardReplies.Store(true)
	put("e")
	p.holds(t, "resent", "a:0 b:0 c:0 d:0 e:0")
	p.ask(t, "drain", "resent")
	a.stop()
	network.discardReplies.Store(false)
	a.restart(settings)
	a.holds("resent")
	put("f")
	p.holds(t, "resent", "f:0")
	p.holds(t, "ActiveMQ.DLQ", "")
}

// The priorities also make the messages leave in another order than that of their ids.
func (p *activeMQ) testACopiedIDLosesNothing(t *testing.T) {
	a := start(t, "")
	for n := range 200 {
		_, err := a.PutAsync(t.Context(), "copied", client.Message{
			Priority: new(n / 20), Headers: []client.Header{{Name: "JMSMessageID", Value: "ID:host-1:1:1:1:7"}},
		})
		check(t, err)
	}
	check(t, a.Flush(t.Context()))
	check(t, a.daemon.Reload(a.settings(fmt.Sprintf(`<forward to="openwire://%s" destinations="copied" max-in-flight="100"/>`, p.openWire))))
	a.holds("copied")
	got := p.describe(t, "copied")
	if withID := strings.Count(strings.Join(got, " "), " id=ID:host-1:1:1:1:7 "); withID != 200 {
		t.Errorf("%d of 200 messages arrived, %d with the id", len(got), withID)
	}
}

func (p *activeMQ) testCopiesInOneQueueAllArrive(t *testing.T) {
	a := start(t, `<forward to="openwire://%s" destinations="merged"/>`, p.openWire)
	a.put("merged,other", "pears")
	_, err := a.Move(t.Context(), "other", "merged", client.Filter{})
	check(t, err)
	a.holds("merged")
	if got := p.ask(t, "drain", "merged"); got != "null null" {
		t.Errorf("ActiveMQ has %q, want two messages", got)
	}
}

// The manual warns of this. The tests of full queues show that STOMP consumers can acknowledge other messages.
func (p *activeMQ) testASTOMPConsumerCannotAcknowledgeAKeptID(t *testing.T) {
	a := start(t, `<forward to="openwire://%s" destinations="kept"/>`, p.openWire)
	_, err := a.Put(t.Context(), "kept", client.Message{Headers: []client.Header{{Name: "JMSMessageID", Value: "ID:host-1:1:1:1:7"}}})
	check(t, err)
	there := dialSTOMP(t, p.address).subscribe("/queue/kept", "ack:client-individual")
	m := there.read("MESSAGE")
	there.write("ACK", "", "id:"+m.Get("ack"))
	there.read("ERROR")
	p.holds(t, "kept", "null:0")
}

func (p *activeMQ) testWhatCannotBeSentIsDeadLettered(t *testing.T) {
	a := start(t, `<limits max-header-bytes="1MiB"/><forward to="openwire://%s" destinations="unsendable"/>`, p.openWire)
	for cause, m := range map[string]client.Message{
		"maxFrameSize is 1000000": {Body: strings.Repeat("x", 1_000_000)},
		"longer than the 65535":   {CorrelationID: strings.Repeat("x", 70_000)},
	} {
		_, err := a.Put(t.Context(), "unsendable", m)
		check(t, err)
		if dead := a.take("DLQ.unsendable"); !strings.Contains(dead.DeadReason, cause) {
			t.Errorf("the reason is %q, and lacks %q", dead.DeadReason, cause)
		}
	}
	a.put("unsendable", "last")
	p.holds(t, "unsendable", "null:0")
}

func (p *activeMQ) testTheSTOMPBridgesSubscriptionIsTakenOver(t *testing.T) {
	const elements = `<import from="%s" destinations="topic://taken"/><composite name="topic://taken" to="copies"/>`
	p.send(t, "topic://taken", "before-the-first-import")
	p.send(t, "topic://taken", "before-the-import")
	a := start(t, elements, "stomp://"+p.address)
	a.linkIsClear()
	p.send(t, "topic://taken", "object")
	a.link("up", "1 message is left")
	check(t, a.daemon.Reload(a.settings(fmt.Sprintf(elements, "openwire://"+p.openWire))))
	if m := a.take("copies"); m.Header("kind") != "object" {
		t.Errorf("got %+v", m.Message)
	}
	a.stop()
	p.send(t, "topic://taken", "while", "away")
	a.restart(fmt.Sprintf(elements, "openwire://"+p.openWire))
	a.holds("copies", "while", "away")
}

func (p *activeMQ) testAnInvalidNameIsExplained(t *testing.T) {
	p.send(t, "named."+strings.Repeat("x", 50), "pears")
	start(t, `<limits max-name="50"/><import from="openwire://%s" destinations="named.*"/>`, p.openWire).link("up", "max-name")
}

func (p *activeMQ) testAdvisoriesAreLeftOut(t *testing.T) {
	a := start(t, `<import from="openwire://%s" destinations="topic://*.Advisory.>"/>`, p.openWire)
	a.linkIsClear()
	here, err := a.Subscribe(t.Context(), "topic://*.Advisory.>", nil)
	check(t, err)
	p.send(t, "topic://Travel.Advisory.Alps", "snow") // ActiveMQ first announces the producer and the topic
	d, err := here.Next(t.Context())
	check(t, err)
	if d.Body != "snow" || d.Destination != "topic://Travel.Advisory.Alps" {
		t.Errorf("got %+v", d.Message)
	}
	a.linkIsClear()
}

func (p *activeMQ) testATopicMakesNoLoop(t *testing.T) {
	a := start(t, `<import from="openwire://%s" destinations="topic://echo"/><forward to="openwire://%[1]s" destinations="topic://echo"/>`, p.openWire)
	expectNoEcho(t, a, p.address, "echo")
}

func (p *activeMQ) testAConvertedJMSConnector(t *testing.T) {
	converted, err := activemqxml.Convert(writeFile(t, `<beans><broker><jmsBridgeConnectors>
		<jmsQueueConnector outboundQueueConnectionFactory="#far" outboundUsername="link">
			<inboundQueueBridges><inboundQueueBridge inboundQueueName="converted.in"/></inboundQueueBridges>
			<outboundQueueBridges><outboundQueueBridge outboundQueueName="converted.out"/></outboundQueueBridges>
		</jmsQueueConnector></jmsBridgeConnectors></broker>
		<bean id="far" class="org.apache.activemq.ActiveMQConnectionFactory"><property name="brokerURL" value="failover:(tcp://`+p.openWire+`)"/></bean>
	</beans>`), activemqxml.Options{})
	check(t, err)
	_, elements, _ := strings.Cut(strings.TrimSuffix(converted.Config, "</config>\n"), "-->\n<config>")
	a := start(t, "%s", strings.ReplaceAll(elements, "link.passcode", writeFile(t, password)))
	p.send(t, "converted.in", "pears")
	a.holds("converted.in", "pears")
	a.put("converted.out", "plums")
	p.holds(t, "converted.out", "null:0")
}

func (p *activeMQ) testLoginAndHeartbeats(t *testing.T) {
	network, passcode := newProxy(t, p.openWire, 0), writeFile(t, "wrong")
	a := start(t, `<import from="openwire://%s" destinations="guarded" login="link" passcode-file=%q heartbeat="400ms"/>`, network.address, passcode)
	a.link("down", "the other broker says: SecurityException: User name [link] or password is invalid")
	check(t, os.WriteFile(passcode, []byte(password), 0o600))
	first := a.linkIsClear()
	// Either end closes a connection before it has written this often without hearing from the other.
	requests, replies := network.requests.Load(), network.replies.Load()
	testwait.Until(t, "heartbeats in both directions", func() bool { return network.requests.Load() > requests+6 && network.replies.Load() > replies+3 })
	if link := a.linkIsClear(); link.Connection != first.Connection {
		t.Error("an idle connection was closed")
	}
	network.discardReplies.Store(true)
	a.link("down", "silent for 1.2s")
}

func TestOpenWireBridgesToWOMP(t *testing.T) {
	t.Parallel()
	address := serve(t, "").daemon.Addr("openwire")
	a := start(t, `<forward to="openwire://%s" destinations="through.>" max-in-flight="10"/>`, address)
	b := start(t, `<import from="openwire://%s" destinations="through.*"/>`, address)
	bodies := append(numbers(0, 1500), strings.Repeat("x", 1<<20))
	a.put("through.womp", bodies...)
	b.holds("through.womp", bodies...)
}

func TestAnOpenWireBridgeToAnotherProtocolsPortSaysSo(t *testing.T) {
	t.Parallel()
	other := serve(t, "")
	for _, protocol := range []string{"womp", "stomp", "http"} {
		start(t, `<import from="openwire://%s" destinations="q"/>`, other.daemon.Addr(protocol)).link("down", "check the port and the scheme")
	}
}
