package broker_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/protocol"
)

// tooLarge wants a refusal that names the limit and its value.
func (c *client) tooLarge(limit, value, command string, words ...string) {
	c.harness.t.Helper()
	r := c.ask(command, words...)
	if r.Err == nil || r.Err.Code != protocol.TooLarge || !strings.Contains(r.Err.Text, limit) || !strings.Contains(r.Err.Text, value) {
		c.harness.t.Fatalf("%s: got %v; want too-large, with %s and %s", command, r.Err, limit, value)
	}
}

func TestEachLimitOnARequestAdmitsItsValueAndNoMore(t *testing.T) {
	members := func(n int) string { return "destination=q" + strings.Join(numbers(n), ",q") }
	for _, l := range []struct {
		name    string
		value   int
		command string
		words   func(n int) []string
	}{
		{"max-name", 40, "PUT", func(n int) []string { return []string{"destination=" + strings.Repeat("n", n)} }},
		{"max-name", 40, "PUT", func(n int) []string { return []string{"destination=DLQ." + strings.Repeat("n", n)} }},
		{"max-name", 40, "PUT", func(n int) []string { return []string{"destination=q", "reply-to=" + strings.Repeat("n", n)} }},
		{"max-composite", 7, "PUT", func(n int) []string { return []string{members(n)} }},
		{"max-composite", 7, "SUBSCRIBE", func(n int) []string { return []string{members(n)} }},
		{"max-x-headers", 7, "PUT", func(n int) []string { return strings.Fields("destination=q @x" + strings.Join(numbers(n), " @x")) }},
		{"max-selector", 70, "BROWSE", func(n int) []string {
			return []string{"destination=q", "selector=a = '" + strings.Repeat("s", n-6) + "'"}
		}},
		{"max-destinations", 7, "PUT", func(n int) []string { return []string{members(n)} }},
		{"max-destinations", 7, "CREATE", func(n int) []string { return []string{members(n)} }},
		{"max-destinations", 7, "SUBSCRIBE", func(n int) []string { return []string{members(n)} }},
		{"max-groups", 7, "PUT", func(n int) []string { return []string{members(n), "group=g"} }},
	} {
		c := newHarness(t, fmt.Sprintf(`<limits %s="%d"/>`, l.name, l.value)).connect()
		c.tooLarge(l.name, fmt.Sprint(l.value), l.command, l.words(l.value+1)...)
		equal(t, "what the refused request made", c.sees(), nil)
		c.ok(l.command, l.words(l.value)...)
	}
}

func TestHeadersAndSelectorsAreBoundedInSizeAndDepth(t *testing.T) {
	c := newHarness(t, `<limits max-header-bytes="2048" max-selector-depth="10"/>`).connect()
	c.put("q", strings.Repeat("b", 4096), "@x="+strings.Repeat("h", 1900))
	for _, header := range []string{"@x=", "key=", "group=", "correlation-id=", "duplicate-id=", "request-id="} {
		c.tooLarge("max-header-bytes", "2048", "PUT", "destination=q", header+strings.Repeat("h", 2049))
	}
	nested := func(n int) string { return "selector=" + strings.Repeat("(", n) + "a" + strings.Repeat(")", n) }
	c.ok("BROWSE", "destination=q", nested(9))
	c.tooLarge("max-selector-depth", "10", "BROWSE", "destination=q", nested(11))
}

func TestTransactionsAreBoundedEachAndTogether(t *testing.T) {
	r := newHarness(t, `<limits max-transaction-ops="100" max-transaction-bytes="2048"/>`)
	c := r.connect()
	c.ok("BEGIN", "transaction=many")
	c.putMany("q", 100, func(int) []string { return []string{"transaction=many"} })
	c.tooLarge("max-transaction-ops", "100", "PUT", "destination=q", "transaction=many")

	// Its hundred messages are tiny, but what holds them is not.
	c.ok("BEGIN", "transaction=other")
	c.tooLarge("max-transaction-bytes", "together", "PUT", "destination=q", "transaction=other")
	c.refused(protocol.TooLarge, "COMMIT", "transaction=many")

	c.ok("BEGIN", "transaction=large")
	c.put("q", strings.Repeat("b", 2000), "transaction=large")
	c.tooLarge("max-transaction-bytes", "2048", "PUT", "destination=q", "transaction=large", "body="+strings.Repeat("b", 100))
	r.holds("q")

	for _, id := range numbers(998) {
		c.ok("BEGIN", "transaction="+id)
	}
	c.tooLarge("open transactions", "1000", "BEGIN", "transaction=one more")
}

func TestEveryKindOfConsumerCountsAsASubscription(t *testing.T) {
	r := newHarness(t, `<limits max-subscriptions="3"/>`)
	c := r.connect()
	c.subscribe("topic://t", "durable", "name=detached")
	c.hangUp()
	r.restart()
	c, waiting := r.connect(), r.connect()
	c.subscribe("q")
	waiting.send("GET", "destination=other", "wait=1h")
	c.tooLarge("max-subscriptions", "3", "SUBSCRIBE", "destination=q")
	c.tooLarge("max-subscriptions", "3", "PUT", "destination=q", "reply-to=auto")
	waiting.hangUp()
	c.subscribe("q")
}

func TestACapFreesItsPlaceAgain(t *testing.T) {
	r := newHarness(t, `<limits max-destinations="2" max-groups="1" max-connections="2"/><queues><queue name="q" max-messages="2"/></queues>`)
	c, other := r.connect(), r.connect()
	r.step(func() {
		if _, err := r.broker.Open("test", ""); err == nil || !strings.Contains(err.Error(), "too-large: the server has its max-connections of 2") {
			t.Errorf("a third connection got %v", err)
		}
	})
	other.ok("CREATE", "destination=temp-topic://")
	c.put("q", "a", "group=a")
	c.tooLarge("max-groups", "1", "PUT", "destination=q", "group=b")
	c.tooLarge("max-destinations", "2", "CREATE", "destination=temp-queue://")
	c.put("q", "b")
	c.refused(protocol.QueueFull, "PUT", "destination=q")

	other.hangUp()
	c.ok("GET", "destination=q")
	r.connect().put("q, second", "c")
	c.put("second", "d", "group=b")
}

func TestTheOldestDuplicateIDsAndProducersAreForgottenAtTheirCaps(t *testing.T) {
	r := newHarness(t, `<limits max-duplicate-ids="2" max-producers="2" duplicate-window="1m"/>`)
	c := r.connect()
	for _, id := range numbers(3) {
		c.put("q", "", "duplicate-id="+id, "producer-id="+id, "sequence=1")
		r.pass(time.Second)
	}
	r.restart()
	c = r.connect()
	for _, id := range []string{"2", "1", "0"} {
		is(t, "duplicate-id "+id+" is known", c.put("q", "", "duplicate-id="+id).Duplicate, id != "0")
		is(t, "producer "+id+" is known", c.put("q", "", "producer-id="+id, "sequence=1").Duplicate, id != "0")
	}
	r.pass(time.Minute)
	is(t, "a duplicate-id past its window is known", c.put("q", "", "duplicate-id=0").Duplicate, false)
}

func TestMaxStoreRefusesSendsUntilMessagesAreConsumed(t *testing.T) {
	r := newHarness(t, `<max-store>10KiB</max-store>`)
	body := strings.Repeat("b", 4<<10)
	r.connect().put("a, b", body)
	r.restart()
	c := r.connect()
	c.refused(protocol.StoreFull, "PUT", "destination=a", "body="+body)
	c.refused(protocol.StoreFull, "PUT", "destination=a", "body="+body, "delivery-mode=NONPERSISTENT")
	c.ok("GET", "destination=b")
	c.put("a", body)
}
