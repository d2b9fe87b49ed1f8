package forward_test

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/server/internal/stompwire"
)

// These tests run one program against ActiveMQ and against WOMP, and hold docs/activemq.md to what it sees.

// A trial is one run of a program against the broker at a STOMP address.
type trial struct {
	*testing.T
	address string
}

// A comparison is a program, and what it reports of each broker. A womp of "" stands for the same report as ActiveMQ's.
type comparison struct {
	run            func(t trial) string
	activeMQ, womp string
}

// comparisons has a program for each row of the page's tables "The same" and "Different", under the row's first cell.
var comparisons = map[string]comparison{
	"Composite destinations": {run: trial.composite, activeMQ: "m m"},
	"Wildcards":              {run: trial.wildcards, activeMQ: "one | one two"},
	"Virtual topics":         {run: trial.virtualTopic, activeMQ: "m"},
	"Durable subscriptions":  {run: trial.durableSubscription, activeMQ: "kept"},
	"Temporary queues":       {run: trial.temporaryQueue, activeMQ: "answer"},
	"Transactions":           {run: trial.transactions, activeMQ: "COMMIT"},
	"Acknowledgement modes":  {run: trial.acknowledgementModes, activeMQ: "3 | 1 3"},
	"Exclusive consumers":    {run: trial.exclusiveConsumer, activeMQ: "1 1 1 1"},
	"Message groups":         {run: trial.group, activeMQ: "one consumer"},
	"Selectors":              {run: trial.selectors, activeMQ: "wrong: []"},

	"A STOMP SEND without `persistent`":  {trial.defaultMode, "", "true"},
	"A STOMP NACK":                       {trial.nack, "persistent in /queue/ActiveMQ.DLQ", "persistent in /queue/nacked transient in /queue/nacked"},
	"Dead letters":                       {trial.deadLetter, "/queue/ActiveMQ.DLQ", "/queue/DLQ.poison"},
	"An expired persistent message":      {trial.expired, "late", "none"},
	"`AMQ_SCHEDULED_DELAY`":              {trial.delay, "later now", "now"},
	"Priority":                           {trial.priority, "low high", "high low"},
	"A selector on a long queue":         {trial.deepSelector, "after the others", "before the others"},
	"A wildcard":                         {trial.wildcardOverDeadLetters, "dead live", "live"},
	"`5 / 2` in a selector":              {trial.division, "2.5", "2"},
	"A message id":                       {trial.messageID, "with colons", "without a colon"},
	"A STOMP MESSAGE's `content-length`": {trial.contentLength, "", "4"},
	"A STOMP ERROR":                      {trial.afterError, "open", "closed"},
}

// rowsOf returns the cells of the table under a heading of the page.
func rowsOf(t *testing.T, heading string) (rows [][]string) {
	page, err := os.ReadFile("../../docs/activemq.md")
	check(t, err)
	_, section, _ := strings.Cut(string(page), "\n## "+heading+"\n")
	_, section, _ = strings.Cut(section, "|---|\n")
	table, _, _ := strings.Cut(section, "\n\n")
	for line := range strings.Lines(table) {
		rows = append(rows, strings.Split(strings.Trim(line, "| \n"), " | "))
	}
	if len(rows) == 0 {
		t.Fatalf("the page has no table under %q", heading)
	}
	return rows
}

func TestEachRowOfTheComparisonWithActiveMQHasAProgram(t *testing.T) {
	rows := 0
	for heading, differs := range map[string]bool{"The same": false, "Different": true} {
		for _, row := range rowsOf(t, heading) {
			rows++
			if c, found := comparisons[row[0]]; !found || (c.womp != "") != differs {
				t.Errorf("no program shows that %q belongs under %q", row[0], heading)
			}
		}
	}
	if rows != len(comparisons) {
		t.Errorf("the page has %d rows for %d programs", rows, len(comparisons))
	}
}

func TestWOMPIsAsTheComparisonWithActiveMQSays(t *testing.T) {
	t.Parallel()
	address := serve(t, `<queues><queue name="poison" retry-delay="1ms"/></queues>`).daemon.Addr("stomp")
	runComparisons(t, address, func(c comparison) string { return cmp.Or(c.womp, c.activeMQ) })
}

func (p *activeMQ) testComparisons(t *testing.T) {
	runComparisons(t, p.address, func(c comparison) string { return c.activeMQ })
}

func runComparisons(t *testing.T, address string, want func(comparison) string) {
	for name, c := range comparisons {
		t.Run(name, func(t *testing.T) {
			if got := c.run(trial{t, address}); got != want(c) {
				t.Errorf("got %q, want %q", got, want(c))
			}
		})
	}
}

func (t trial) dial(headers ...string) *stompClient { return dialSTOMP(t.T, t.address, headers...) }

func (c *stompClient) call(command, body string, headers ...string) *stompClient {
	c.write(command, body, append(headers, "receipt:1")...)
	c.read("RECEIPT")
	return c
}

func (c *stompClient) next() *stompwire.Frame { return new(c.read("MESSAGE")) }

// beforeMarker sends a marker to a destination, and returns the messages that arrive before it.
func (c *stompClient) beforeMarker(destination string, headers ...string) (messages []*stompwire.Frame) {
	c.send(destination, "marker", append(headers, "priority:0")...)
	for m := c.next(); m.Body != "marker"; m = c.next() {
		messages = append(messages, m)
	}
	return messages
}

func bodies(messages []*stompwire.Frame) string {
	var all []string
	for _, m := range messages {
		all = append(all, m.Body)
	}
	return strings.Join(all, " ")
}

func (t trial) drain(queue string) string {
	c := t.dial().subscribe(queue)
	defer c.call("DISCONNECT", "")
	return bodies(c.beforeMarker(queue))
}

func (t trial) composite() string {
	t.dial().send("/queue/left,right", "m")
	return t.drain("/queue/left") + " " + t.drain("/queue/right")
}

func (t trial) wildcards() string {
	star, rest := t.dial().subscribe("/topic/wild.*"), t.dial().subscribe("/topic/wild.>")
	star.send("/topic/wild.a", "one")
	star.send("/topic/wild.a.b", "two")
	return bodies(star.beforeMarker("/topic/wild.a")) + " | " + bodies(rest.beforeMarker("/topic/wild.a"))
}

func (t trial) virtualTopic() string {
	const queue = "/queue/Consumer.A.VirtualTopic.news"
	t.dial().subscribe(queue).call("UNSUBSCRIBE", "", "id:0").send("/topic/VirtualTopic.news", "m")
	return t.drain(queue)
}

func (t trial) durableSubscription() string {
	const name = "activemq.subscriptionName:audit"
	c := t.dial("client-id:shop").subscribe("/topic/audited", name).call("UNSUBSCRIBE", "", "id:0")
	c.send("/topic/audited", "kept")
	return bodies(c.subscribe("/topic/audited", name).beforeMarker("/topic/audited"))
}

func (t trial) temporaryQueue() string {
	caller, service := t.dial().subscribe("/temp-queue/answers"), t.dial().subscribe("/queue/questions")
	caller.send("/queue/questions", "question", "reply-to:/temp-queue/answers")
	service.send(service.next().Get("reply-to"), "answer")
	return caller.next().Body
}

func (t trial) transactions() string {
	c := t.dial()
	for _, end := range []string{"ABORT", "COMMIT"} {
		c.call("BEGIN", "", "transaction:"+end).send("/queue/transacted", end, "transaction:"+end)
		c.call(end, "", "transaction:"+end)
	}
	return t.drain("/queue/transacted")
}

func (t trial) acknowledgementModes() string {
	var left []string
	for _, mode := range []string{"client", "client-individual"} {
		c := t.dial().subscribe("/queue/"+mode, "ack:"+mode)
		for _, body := range numbers(1, 4) {
			c.send("/queue/"+mode, body)
		}
		c.next()
		c.call("ACK", "", "id:"+c.next().Get("ack")).call("UNSUBSCRIBE", "", "id:0")
		left = append(left, t.drain("/queue/"+mode))
	}
	return strings.Join(left, " | ")
}

// receivers returns which of two subscriptions gets each of four messages.
func (t trial) receivers(queue, subscribeHeader, sendHeader string) (ids []string) {
	c := t.dial()
	for _, id := range []string{"1", "2"} {
		c.call("SUBSCRIBE", "", "destination:"+queue, "id:"+id, subscribeHeader)
	}
	for range 4 {
		c.send(queue, "m", sendHeader)
		ids = append(ids, c.next().Get("subscription"))
	}
	return ids
}

func (t trial) exclusiveConsumer() string {
	return strings.Join(t.receivers("/queue/exclusive", "activemq.exclusive:true", "n:1"), " ")
}

func (t trial) group() string {
	if ids := t.receivers("/queue/grouped", "ack:client", "JMSXGroupID:g"); len(slices.Compact(ids)) > 1 {
		return "both consumers"
	}
	return "one consumer"
}

// matching returns the selectors that match an order.
func (t trial) matching(topic string, selectors ...string) (matched []string) {
	c := t.dial()
	for i, selector := range selectors {
		c.call("SUBSCRIBE", "", "destination:"+topic, "id:"+strconv.Itoa(i+1), "selector:"+selector)
	}
	c.subscribe(topic+".marker").send(topic, "<order><price>150</price></order>", "tags:red,ripe,", "code:A-17", "n:5", "type:order",
		"reply-to:/queue/answers", fmt.Sprint("expires:", time.Now().Add(time.Hour).UnixMilli()))
	for _, m := range c.beforeMarker(topic + ".marker") {
		i, err := strconv.Atoi(m.Get("subscription"))
		check(t, err)
		matched = append(matched, selectors[i-1])
	}
	return matched
}

func (t trial) selectors() string {
	conditions := []string{
		"n BETWEEN 4 AND 6", "code LIKE 'A-%'", "code IN ('A-17')", "JMSType = 'order'", "XPATH '/order[price > 100]'", "n /* five */ = 5",
		"JMSDestination = 'topic://selected'", "JMSReplyTo = 'queue://answers'", "JMSExpiration > JMSTimestamp", "JMSRedelivered = FALSE",
		"JMSXDeliveryCount = 1", "JMSActiveMQBrokerInTime > 0", "JMSXUserID IS NULL", "REGEX('-[0-9]+$', code)", "NOT REGEX('a', absent)",
		"REPLACE(code, '(.)-(..)', '$2$10') = '17A0'", "INLIST(MAKELIST('B', 'A-17'), code)", "NOT INLIST(MAKELIST('B'), absent)",
		"INLIST(SPLIT(tags, ','), 'ripe')", "NOT INLIST(SPLIT(tags, ','), '')", "INLIST(SPLIT(tags, ',', 2), 'ripe,')",
	}
	selectors := slices.Clone(conditions)
	for _, condition := range conditions {
		selectors = append(selectors, "NOT ("+condition+")")
	}
	matched := t.matching("/topic/selected", selectors...)
	wrong := slices.DeleteFunc(selectors, func(s string) bool { return slices.Contains(matched, s) == slices.Contains(conditions, s) })
	return fmt.Sprintf("wrong: %q", wrong)
}

func (t trial) division() string {
	return strings.TrimPrefix(strings.Join(t.matching("/topic/divided", "5 / 2 = 2", "5 / 2 = 2.5"), ","), "5 / 2 = ")
}

// plainText sends a text with no optional header, and returns its MESSAGE.
func (t trial) plainText(queue string) *stompwire.Frame {
	c := t.dial().subscribe(queue)
	_, err := fmt.Fprintf(c.socket, "SEND\ndestination:%s\n\ntext\x00", queue)
	check(t, err)
	return c.next()
}

func (t trial) defaultMode() string   { return t.plainText("/queue/mode").Get("persistent") }
func (t trial) contentLength() string { return t.plainText("/queue/length").Get("content-length") }

func (t trial) messageID() string {
	if strings.Contains(t.plainText("/queue/ids").Get("message-id"), ":") {
		return "with colons"
	}
	return "without a colon"
}

// watchDeadLetters subscribes to both brokers' dead-letter queues for a queue. It selects the messages whose header "queue" names that queue.
func (t trial) watchDeadLetters(queue string) *stompClient {
	return t.dial().subscribe("/queue/ActiveMQ.DLQ,DLQ."+queue, "selector:queue = '"+queue+"'")
}

func (t trial) nack() string {
	c := t.watchDeadLetters("nacked").call("SUBSCRIBE", "", "destination:/queue/nacked", "id:1", "ack:client-individual")
	c.send("/queue/nacked", "persistent", "queue:nacked")
	c.call("NACK", "", "id:"+c.next().Get("ack"))
	again := []*stompwire.Frame{c.next()}
	c.call("SEND", "transient", "destination:/queue/nacked", "queue:nacked", "persistent:false")
	c.call("NACK", "", "id:"+c.next().Get("ack"))
	if again[0].Get("subscription") == "1" {
		again = append(again, c.next())
	} else {
		again = append(again, c.beforeMarker("/queue/ActiveMQ.DLQ", "queue:nacked")...)
		again = append(again, c.beforeMarker("/queue/nacked")...)
	}
	var places []string
	for _, m := range again {
		places = append(places, m.Body+" in "+m.Get("destination"))
	}
	return strings.Join(places, " ")
}

func (t trial) deadLetter() string {
	c := t.watchDeadLetters("poison").call("SUBSCRIBE", "", "destination:/queue/poison", "id:1", "ack:client-individual")
	c.send("/queue/poison", "m", "queue:poison")
	m := c.next()
	for ; m.Get("subscription") == "1"; m = c.next() {
		c.call("NACK", "", "id:"+m.Get("ack"))
	}
	return m.Get("destination")
}

func (t trial) expired() string {
	c := t.watchDeadLetters("expiring")
	c.send("/queue/expiring", "late", "queue:expiring", "expires:1")
	if delivered := t.drain("/queue/expiring"); delivered != "" {
		return "delivered"
	}
	return cmp.Or(bodies(c.beforeMarker("/queue/ActiveMQ.DLQ", "queue:expiring")), "none")
}

func (t trial) delay() string {
	c := t.dial()
	c.send("/queue/delayed", "later", "AMQ_SCHEDULED_DELAY:3600000")
	c.send("/queue/delayed", "now")
	return t.drain("/queue/delayed")
}

func (t trial) priority() string {
	c := t.dial()
	c.send("/queue/ranked", "low", "priority:1")
	c.send("/queue/ranked", "high", "priority:9")
	return t.drain("/queue/ranked")
}

// deepSelector reports whether a selector finds a message behind 1,000 others before another consumer has taken those.
func (t trial) deepSelector() string {
	c := t.dial()
	for range 1000 {
		c.write("SEND", "hay", "destination:/queue/deep", "persistent:true")
	}
	c.send("/queue/deep", "needle", "needle:yes")
	c.subscribe("/queue/deep", "selector:needle = 'yes'").call("SUBSCRIBE", "", "destination:/queue/deep", "id:1", "selector:needle IS NULL")
	hay := 0
	for c.next().Body == "hay" {
		hay++
	}
	if hay < 200 {
		return "before the others"
	}
	return "after the others"
}

func (t trial) wildcardOverDeadLetters() string {
	c := t.dial().subscribe("/topic/*.watched")
	c.send("/topic/DLQ.watched", "dead")
	c.send("/topic/NL.watched", "live")
	return bodies(c.beforeMarker("/topic/NL.watched"))
}

func (t trial) afterError() string {
	c := t.dial()
	c.write("SUBSCRIBE", "", "destination:/queue/refused", "id:0", "selector:n >")
	c.read("ERROR")
	_, _ = fmt.Fprint(c.socket, "BEGIN\ntransaction:t\nreceipt:1\n\n\x00") // the write fails if the close has arrived
	for {
		var f stompwire.Frame
		if whole, _ := c.decoder.Next(&f); whole {
			return "open"
		}
		if _, err := c.decoder.Fill(c.socket); os.IsTimeout(err) {
			t.Fatal(err)
		} else if err != nil {
			return "closed"
		}
	}
}
