package broker_test

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/protocol"
)

var quotedPrice = regexp.MustCompile(`needs (\d+) bytes`)

// atItsPrice starts with a disk that has no space, and repeats a request with just the space that each refusal asks for.
// The disk fails the test if the request then writes more.
func (r *harness) atItsPrice(request func() *protocol.Reply) (price int64) {
	r.t.Helper()
	for {
		r.disk.quota = &quota{room: price, headroom: price}
		reply := request()
		if reply.Err == nil {
			return price
		}
		quote := quotedPrice.FindStringSubmatch(reply.Err.Text)
		if reply.Err.Code != protocol.StoreFull || quote == nil {
			r.t.Fatal(reply.Err)
		}
		quoted, _ := strconv.ParseInt(quote[1], 10, 64)
		if quoted <= price {
			r.t.Fatalf("with room for %d bytes: %v", price, reply.Err)
		}
		price = quoted
	}
}

// entityBomb is a body on which every XPATH condition reaches a limit, and does so quickly.
func entityBomb() string {
	doctype := `<!DOCTYPE a [<!ENTITY e0 "x">`
	for i := range 9 {
		doctype += fmt.Sprintf(`<!ENTITY e%d "%s">`, i+1, strings.Repeat(fmt.Sprintf("&e%d;", i), 10))
	}
	return doctype + "]><a>&e9;</a>"
}

func TestARequestWritesNoMoreThanItsPrice(t *testing.T) {
	long := strings.Repeat("n", 200)
	for name, request := range map[string][]string{
		"a new queue":               {"PUT", "destination=" + long, "body=x"},
		"a key and a group":         {"PUT", "destination=q", "key=" + long, "group=" + long, "delay=1s", "time-to-live=1h", "body=x"},
		"wildcard subscribers":      {"PUT", "destination=topic://fan." + long, "body=x"},
		"a virtual topic":           {"PUT", "destination=topic://VirtualTopic.t", "body=x"},
		"a failing selector":        {"PUT", "destination=topic://selected", "body=" + entityBomb()},
		"a duplicate-id, no queues": {"PUT", "destination=topic://nobody", "duplicate-id=" + long, "body=x"},
		"a non-persistent number":   {"PUT", "destination=q", "delivery-mode=NONPERSISTENT", "producer-id=" + long, "sequence=1", "body=x"},
		"a duplicate's number":      {"PUT", "destination=q", "duplicate-id=first", "producer-id=" + long, "sequence=1", "body=x"},
		"CREATE":                    {"CREATE", "destination=" + long + ".a, " + long + ".b"},
		"a fed queue":               {"GET", "destination=" + long + ".VirtualTopic.t"},
		"a durable subscription":    {"SUBSCRIBE", "destination=topic://" + long, "durable", "name=" + long, "selector=a = '" + long + "'"},
		"MOVE":                      {"MOVE", "destination=q", "to=" + long},
		"MOVE to a subscription":    {"MOVE", "destination=q", "to=subscription://s0"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newHarness(t, "")
			c := r.connect()
			for i := range 50 {
				c.subscribe("topic://fan.>", "durable", fmt.Sprint("name=s", i), "prefetch=0")
				c.ok("CREATE", fmt.Sprint("destination=c", i, ".VirtualTopic.t"))
			}
			c.subscribe("topic://selected", "durable", "name=durable", "selector=XPATH '/a'", "prefetch=0")
			c.subscribe("topic://selected", "selector=XPATH '/a'", "prefetch=0")
			c.put("q", "first", "duplicate-id=first")
			if r.atItsPrice(func() *protocol.Reply { return c.ask(request[0], request[1:]...) }) == 0 {
				t.Error("it was free")
			}
		})
	}
}

func TestACommitPaysForEverySubscribersRecords(t *testing.T) {
	r := newHarness(t, "")
	c, topic := r.connect(), "topic://fan."+strings.Repeat("n", 200)
	for i := range 100 {
		c.subscribe("topic://fan.>", "durable", fmt.Sprint("name=s", i), "prefetch=0")
	}
	price := r.atItsPrice(func() *protocol.Reply {
		c.ok("BEGIN", "transaction=t")
		for range 20 {
			c.put(topic, "18.50", "transaction=t")
		}
		return c.ask("COMMIT", "transaction=t", "producer-id=p", "sequence=1")
	})
	if written := int64(20 * 100 * len(topic)); price < written || price > 4*written {
		t.Errorf("the price is %d, for about %d bytes", price, written)
	}
	is(t, "the messages of one subscriber", r.stats("subscription://s99").Ready, 20)
}

func TestRejectingIsConfirmedOnlyIfItIsRecorded(t *testing.T) {
	r := newHarness(t, `<queues><queue name="q" group-on-dead="hold"/></queues>`)
	c := r.connect()
	c.put("q", "poison", "group=g")
	d := c.ok("GET", "destination=q", "ack=client")
	if r.atItsPrice(func() *protocol.Reply {
		return c.ask("NACK", "ack-id="+d.AckID, "dead", "reason="+strings.Repeat("r", 1000))
	}) == 0 {
		t.Error("it was free")
	}
	r.crash()
	r.holds("DLQ.q", "poison")
}

func TestConsumersNeedNoSpace(t *testing.T) {
	r := newHarness(t, "")
	c := r.connect()
	c.putMany("q", 3, func(i int) []string { return []string{fmt.Sprint("duplicate-id=", i)} })
	c.put("topic://nobody", "x", "duplicate-id=d", "delivery-mode=NONPERSISTENT")
	r.disk.quota = &quota{}
	is(t, "a GET from a new queue", c.ask("GET", "destination=new").Status, protocol.StatusEmpty)
	c.subscribe("q")
	deliveries := c.gets(numbers(3)...)
	r.pass(time.Hour)
	c.nack(deliveries[0])
	c.ack(c.gets("0")[0], deliveries[1])
	c.ok("BEGIN", "transaction=t")
	c.ok("ACK", "ack-id="+deliveries[2].AckID, "transaction=t")
	c.ok("COMMIT", "transaction=t")
	r.crash()
	r.holds("q")
}

func TestAStalledSyncGathersNoMoreThanOneRequestPastItsBound(t *testing.T) {
	const bodyBytes, bound = 3 << 20, 8 << 20
	for _, mode := range []string{"PERSISTENT", "NONPERSISTENT"} {
		r := newHarness(t, "")
		r.config.MemoryBytes = 0
		var clients []*client
		for range 12 {
			clients = append(clients, r.connect())
		}
		r.connect().send("PUT", "destination=q", "body="+strings.Repeat("x", bound))
		for _, c := range clients {
			c.send("PUT", "destination=q", "delivery-mode="+mode, "body="+strings.Repeat("x", bodyBytes))
		}
		for slices.ContainsFunc(clients, func(c *client) bool { return len(c.replies) == 0 }) {
			before := r.stats("queue://q").Bytes
			r.commit(len(r.disk.held))
			if grown := r.stats("queue://q").Bytes - before; grown > bound+bodyBytes {
				t.Fatalf("%s: one step took %d bytes", mode, grown)
			}
			r.flow()
		}
	}
}

func TestATransactedConsumerOfNonPersistentMessagesNeedsNoHeadroom(t *testing.T) {
	r := newHarness(t, "")
	c := r.connect()
	c.put("q", "x", "delivery-mode=NONPERSISTENT")
	r.disk.quota = &quota{settlement: 1000}
	c.ok("BEGIN", "transaction=t")
	c.ok("ACK", "ack-id="+c.ok("GET", "destination=q", "ack=client").AckID, "transaction=t")
	c.ok("COMMIT", "transaction=t", "producer-id=p", "sequence=1")
	r.holds("q")
}
