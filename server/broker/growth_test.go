package broker_test

import (
	"fmt"
	"strings"
	"testing"
)

// each sends a request for each number below n, which stands in for every # in the words. None of them may get a reply yet.
func (c *client) each(n int, command string, words ...string) {
	c.harness.t.Helper()
	if command != "GET" {
		words = append(words, "quiet")
	}
	template := envelope(command, words)
	for i := 0; i < n; {
		var batch []string
		for ; i < n && len(batch) < 100; i++ {
			batch = append(batch, strings.ReplaceAll(template, "#", fmt.Sprint(i)))
		}
		c.pipeline(batch...)
		c.harness.settle()
	}
	c.ok("PING")
}

// workOf returns the work of all the steps that an action takes, and that of the largest.
func (r *harness) workOf(action func()) (total, largest int) {
	r.afterStep = func(work int) { total, largest = total+work, max(largest, work) }
	action()
	r.settle()
	r.afterStep = nil
	return total, largest
}

func (c *client) findsNothing(words ...string) {
	c.harness.t.Helper()
	if r := c.ask("GET", words...); r.HasMessage || r.Err != nil {
		c.harness.t.Fatalf("GET %q: got %q, error %v", words, r.Body, r.Err)
	}
}

// takesTurn sends a message, which one of the client's waiting GETs must take, and makes another GET wait.
func (c *client) takesTurn(producer *client, queue string, get ...string) {
	producer.put(queue, "x")
	is(c.harness.t, "body", c.reply().Body, "x")
	c.send("GET", append(get, "wait=1h", "request-id=again")...)
}

// A growthCase is a request, and the things beside it whose number must not show in its cost.
type growthCase struct {
	name     string
	settings string
	many     func(c *client, n int)
	request  func(c, other *client, i string)
}

func emptyQueues(c *client, n int)  { c.each(n, "CREATE", "destination=q.#") }
func filledQueues(c *client, n int) { c.each(n, "PUT", "destination=q.#", "body=x") }

func subscribeAndLeave(destination string, words ...string) func(c, _ *client, _ string) {
	return func(c, _ *client, _ string) {
		c.subscribe(destination, append(words, "subscription=brief")...)
		c.ok("UNSUBSCRIBE", "subscription=brief")
	}
}

var growthCases = []growthCase{
	{name: "GETs that wait on one subscription", many: func(c *client, n int) {
		c.subscribe("q", "subscription=s", "prefetch=0")
		c.each(n, "GET", "subscription=s", "wait=1h", "request-id=#")
	}, request: func(c, other *client, _ string) {
		c.takesTurn(other, "q", "subscription=s")
		c.findsNothing("subscription=s")
	}},
	{name: "wildcard GETs that wait", many: func(c *client, n int) {
		emptyQueues(c, n)
		c.each(n, "GET", "destination=q.*", "wait=1h", "request-id=#")
	}, request: func(c, other *client, i string) { c.takesTurn(other, "q."+i, "destination=q.*") }},
	{name: "wildcard GET of empty queues", many: emptyQueues, request: func(c, _ *client, _ string) { c.findsNothing("destination=q.*") }},
	{name: "wildcard GET by key of empty queues", many: emptyQueues, request: func(c, _ *client, _ string) { c.findsNothing("destination=>", "key=k") }},
	{name: "wildcard GET beside filled queues", many: filledQueues, request: func(c, _ *client, i string) { c.findsNothing("destination=*.other" + i) }},
	{name: "wildcard GET of filled queues", many: func(c *client, n int) {
		filledQueues(c, n)
		c.ok("GET", "destination=q.*")
	}, request: func(c, _ *client, _ string) { c.ok("GET", "destination=q.*") }},
	{name: "wildcard GET of forbidden queues", settings: users{"ann": `receive="q.mine"`}.String(), many: func(c *client, n int) {
		filledQueues(c, n)
		c.harness.login("ann").findsNothing("destination=q.*")
	}, request: func(c, _ *client, _ string) { c.harness.login("ann").findsNothing("destination=q.*") }},
	{name: "wildcard SUBSCRIBE to empty queues", many: emptyQueues, request: subscribeAndLeave("q.>")},
	{name: "wildcard SUBSCRIBE beside filled queues", many: filledQueues, request: subscribeAndLeave("*.other.>")},
	{name: "exclusive SUBSCRIBE beside other queues", many: filledQueues, request: subscribeAndLeave("*.other", "exclusive")},
	{name: "exclusive SUBSCRIBE behind others", many: func(c *client, n int) {
		c.put("q", "x", "group=g")
		c.each(n, "SUBSCRIBE", "destination=q", "exclusive", "prefetch=0")
	}, request: subscribeAndLeave("q", "exclusive")},
	{name: "first PUT to a queue of wildcard subscribers", many: func(c *client, n int) {
		c.each(n, "SUBSCRIBE", "destination=q.*")
	}, request: func(c, other *client, i string) {
		other.put("q."+i, i)
		c.gets(i)
	}},
	{name: "first PUT to a virtual topic", many: func(c *client, n int) {
		c.each(n, "CREATE", "destination=Consumer.A.VirtualTopic.#")
	}, request: func(c, _ *client, i string) {
		c.put("topic://VirtualTopic."+i, "x")
		c.ok("GET", "destination=Consumer.A.VirtualTopic."+i)
	}},
	{name: "a queue beside virtual topics", settings: `<virtual-topic topic="news.>" queues="readers.*"/>`, many: func(c *client, n int) {
		c.each(n, "PUT", "destination=topic://VirtualTopic.#, topic://news.#")
	}, request: func(c, _ *client, i string) {
		c.ok("CREATE", "destination=A.VirtualTopic.1, readers."+i)
		c.ok("DEL", "destination=A.VirtualTopic.1, readers."+i, "remove")
	}},
	{name: "SUBSCRIBE to a topic with many subscribers", many: func(c *client, n int) {
		c.each(n, "SUBSCRIBE", "destination=topic://t, topic://own.#")
		c.each(n, "SUBSCRIBE", "destination=topic://>")
	}, request: func(c, other *client, i string) {
		subscribeAndLeave("topic://t, topic://new"+i)(c, other, i)
		c.ok("STATS", "destination=topic://t")
	}},
	{name: "UNSUBSCRIBE and STOP among many consumers", many: func(c *client, n int) {
		c.each(n, "SUBSCRIBE", "destination=q.#")
	}, request: func(c, _ *client, i string) {
		c.subscribe("q.0, other", "subscription=s")
		c.ok("STOP", "subscription=s")
		c.ok("UNSUBSCRIBE", "destination=other, q.0")
		c.ok("DEL", "destination="+c.ok("CREATE", "destination=temp-queue://").Destination, "remove")
	}},
	{name: "STATS of a few among many", many: func(c *client, n int) {
		c.each(n, "CREATE", "destination=q.#, topic://t.#")
	}, request: func(c, _ *client, i string) {
		is(c.harness.t, "rows", len(c.ok("STATS", "destination=*."+i+", topic://*."+i+", q.0").Stats.Destinations), 3)
	}},
}

func TestTheCostOfARequestDoesNotGrowWithWhatIsBesideIt(t *testing.T) {
	const requests, few, many = 10, 20, 400
	for _, c := range growthCases {
		t.Run(c.name, func(t *testing.T) {
			workBeside := func(n int) int {
				r := newHarness(t, c.settings)
				first, second := r.connect(), r.connect()
				if len(r.config.Users) > 0 {
					first = r.login("root")
				}
				c.many(first, n)
				total, _ := r.workOf(func() {
					for i := range requests {
						c.request(first, second, fmt.Sprint(i+1))
					}
				})
				return total
			}
			if small, large := workBeside(few), workBeside(many); large > small+small/4 {
				t.Errorf("the work is %d beside %d, and %d beside %d", small, few, large, many)
			}
		})
	}
}
