package daemon_test

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/wompmq/womp/internal/testwait"
	"github.com/wompmq/womp/protocol"
)

const mib = 1 << 20

// uncached restarts the daemon so that every large body is read from disk.
func (f *fixture) uncached(t *testing.T) {
	check(t, f.stop())
	f.config.MemoryBytes = 64 << 10
	f.start(t)
}

func (f *fixture) awaitEmptyBudget(t *testing.T) {
	t.Helper()
	testwait.Until(t, "the budget to be free", func() bool { return f.daemon.Budget().TakePeak() == 0 })
}

func (f *fixture) expectPeak(t *testing.T, least, most int) {
	t.Helper()
	if peak := f.daemon.Budget().TakePeak(); peak < int64(least) || peak > int64(most) {
		t.Errorf("%d bytes were in transit at once; want %d to %d", peak, least, most)
	}
}

func TestMessagesLargerThanTheBudgetPassInTurnOnAllListeners(t *testing.T) {
	t.Parallel()
	const size = 600 << 10
	f := newFixture(t, `<limits max-transit-bytes="1MiB"/>`)
	f.uncached(t)
	body := strings.Repeat("x", size)
	together := func(request func(c *client, queue string) string, want string) {
		var clients sync.WaitGroup
		for i, e := range append(allEndpoints(t), allEndpoints(t)...) {
			c := f.dial(t, e).open()
			clients.Go(func() {
				_, err := io.WriteString(c.conn, request(c, fmt.Sprint(e.name, i/len(allEndpoints(t)))))
				got, readErr := c.readReply(c.in)
				if err != nil || readErr != nil || got != want {
					t.Errorf("%s: got %d bytes, with the errors %v and %v", e.name, len(got), err, readErr)
				}
			})
		}
		clients.Wait()
	}
	together(func(c *client, queue string) string { return c.send(queue, body) }, "")
	f.expectPeak(t, size, mib/3+3*size+64<<10)
	f.awaitEmptyBudget(t)
	together(func(c *client, queue string) string { return c.receive(queue) }, body)
	f.expectPeak(t, size, mib/3+size+64<<10)
	f.awaitEmptyBudget(t)
}

func TestClientsThatDoNotReadShareOneBodyOnAllListeners(t *testing.T) {
	t.Parallel()
	const size = 6 * mib // more than the sockets hold
	f, body := newFixture(t, ""), strings.Repeat("x", size)
	f.uncached(t)
	endpoints := allEndpoints(t)
	var queues []string
	for _, e := range endpoints {
		queues = append(queues, e.name)
	}
	f.dial(t, plainWOMP).store(strings.Join(queues, ","), body)
	f.awaitEmptyBudget(t)

	var clients []*client
	for _, e := range endpoints {
		c := f.dial(t, e).open()
		if plain, ok := c.conn.(*net.TCPConn); ok {
			check(t, plain.SetReadBuffer(256<<10))
		}
		_, err := c.write(c.receive(e.name)).in.Peek(1)
		check(t, err)
		clients = append(clients, c)
	}
	f.expectPeak(t, size, size+mib)
	for _, c := range clients {
		c.expectBody(body)
	}
	f.awaitEmptyBudget(t)
}

func TestRequestsBehindWaitingGetsAreBoundedAndLetALargeMessageThrough(t *testing.T) {
	t.Parallel()
	const connections, behind = 20, 100
	f := newFixture(t, `<limits max-transit-bytes="1MiB"/>`)
	var waiting []*client
	for range connections {
		c := f.dial(t, plainWOMP)
		waiting = append(waiting, c.write(c.receive("q")+strings.Repeat(c.send("other", "small"), behind)))
	}
	testwait.Until(t, "the requests to wait", func() bool { return f.daemon.Budget().TakePeak() > mib/6 })
	producer, large := f.dial(t, plainWOMP), strings.Repeat("x", 400<<10)
	producer.store("large", large).write(producer.receive("large")).expectBody(large)
	for range connections {
		producer.store("q", "awaited")
	}
	for _, c := range waiting {
		c.expectBody("awaited")
		for range behind {
			c.reply()
		}
	}
	f.awaitEmptyBudget(t)
}

// ask sends a WOMP request, and returns the reply, which must be OK.
func (c *client) ask(r *protocol.Request) *protocol.Reply {
	c.t.Helper()
	c.write(string(protocol.AppendRequest(nil, r)))
	var length int
	_, err := fmt.Fscanf(c.in, "%d\n", &length)
	check(c.t, err)
	xml := make([]byte, length)
	_, err = io.ReadFull(c.in, xml)
	check(c.t, err)
	var reply protocol.Reply
	if err := protocol.ParseReply(string(xml), &reply); err != nil || reply.Err != nil {
		c.t.Fatalf("the reply is %.300s", xml)
	}
	return &reply
}

func TestManySubscriptionsOfOneConnectionReadOnlyAFewMessagesAhead(t *testing.T) {
	t.Parallel()
	const subscriptions, size = 24, 400 << 10
	f, body := newFixture(t, ""), strings.Repeat("x", size)
	f.uncached(t)
	c, subscribe := f.dial(t, plainWOMP), ""
	for i := range subscriptions {
		c.store(fmt.Sprint("q", i), body)
		subscribe += wompFrame(fmt.Sprintf("<subscribe><destination>q%d</destination><quiet>true</quiet></subscribe>", i))
	}
	f.awaitEmptyBudget(t)
	c.write(subscribe)
	for range subscriptions {
		c.expectBody(body)
	}
	f.expectPeak(t, size, mib+3*size)
}

func TestPagesAreShorterInASmallBudgetAndListEveryMessage(t *testing.T) {
	t.Parallel()
	const messages = 60
	f := newFixture(t, `<limits max-transit-bytes="1MiB"/>`)
	c, body := f.dial(t, plainWOMP), strings.Repeat("x", 50<<10)
	for range messages {
		c.store("q", body)
	}
	browse, listed, pages := &protocol.Request{Command: protocol.Browse}, map[string]bool{}, 0
	for browse.Destination = "q"; pages == 0 || browse.After != ""; pages++ {
		page := c.ask(browse)
		for _, m := range page.Messages {
			listed[m.MessageID] = true
		}
		browse.After = page.Next
	}
	if len(listed) != messages || pages < 3 {
		t.Errorf("%d pages list %d messages", pages, len(listed))
	}
	f.awaitEmptyBudget(t)
}

func TestXPathSelectorsAndRulesAreChargedForLargeBodies(t *testing.T) {
	t.Parallel()
	const size = 800 << 10
	f := newFixture(t, `<limits max-transit-bytes="1MiB"/><route from="routed" when="XPATH '/a'" to="q"/>`)
	check(t, os.MkdirAll(f.config.Rules, 0o700))
	check(t, os.WriteFile(filepath.Join(f.config.Rules, "text.xsl"),
		[]byte(`<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform"><xsl:output method="text"/></xsl:stylesheet>`), 0o600))
	c, text := f.dial(t, plainWOMP), strings.Repeat("x", size)
	message := protocol.Message{Destination: "routed", Body: "<a>" + text + "</a>"}
	queue := protocol.Message{Destination: "q"}
	for _, step := range []struct {
		request protocol.Request
		times   int // its body's size
		body    string
	}{
		{protocol.Request{Command: protocol.Put, Message: message}, 8, ""},
		{protocol.Request{Command: protocol.Browse, Message: queue, Selector: "XPATH '/b'"}, 8, ""},
		{protocol.Request{Command: protocol.Get, Message: queue, Rule: "text"}, 40, text},
	} {
		if reply := c.ask(&step.request); reply.Body != step.body {
			t.Errorf("%s got a body of %d bytes", step.request.Command, len(reply.Body))
		}
		f.expectPeak(t, step.times*size, (step.times+5)*size)
		f.awaitEmptyBudget(t)
	}
}

func TestLargeStatisticsWaitForTheBudgetAndSmallOnesDoNot(t *testing.T) {
	t.Parallel()
	f, body := newFixture(t, `<limits max-transit-bytes="1MiB"/>`), strings.Repeat("x", 8*mib)
	c, slow := f.dial(t, plainWOMP), f.dial(t, plainWOMP)
	create := func(from, to int) {
		var frames strings.Builder
		for i := from; i < to; i++ {
			frames.WriteString(wompFrame(fmt.Sprintf("<create><destination>q%d</destination><quiet>true</quiet></create>", i)))
		}
		c.write(frames.String()).store("q1", "small")
	}
	create(0, 1000)
	c.store("q0", body)
	check(t, slow.conn.(*net.TCPConn).SetReadBuffer(256<<10))
	_, err := slow.write(slow.receive("q0")).in.Peek(1)
	check(t, err)

	c.write(wompFrame("<stats/>")).reply()
	if f.daemon.Budget().Deliveries.Used() < 8*mib {
		t.Fatal("STATS of 1,000 queues was answered only when the slow client had been disconnected")
	}
	create(1000, 4200)
	c.write(wompFrame("<stats><destination>q1</destination></stats>")).reply()
	c.write(wompFrame("<stats/>"))
	testwait.Until(t, "STATS to wait", func() bool { return f.daemon.Budget().Deliveries.Waiting() == 1 })
	slow.expectBody(body)
	c.reply()
	f.awaitEmptyBudget(t)
}

func TestRulesThatOutgrowTheirFirstMemoryDoNotWaitForEachOther(t *testing.T) {
	t.Parallel()
	const consumers = 8
	f := newFixture(t, `<limits max-transit-bytes="1MiB"/>`)
	check(t, os.MkdirAll(f.config.Rules, 0o700))
	check(t, os.WriteFile(filepath.Join(f.config.Rules, "repeat.xsl"), []byte(
		`<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform"><xsl:output method="text"/>`+
			`<xsl:template match="/">`+strings.Repeat(`<xsl:value-of select="."/>`, 30)+`</xsl:template></xsl:stylesheet>`), 0o600))
	c, text := f.dial(t, plainWOMP), strings.Repeat("x", 40<<10)
	for range consumers {
		c.ask(&protocol.Request{Command: protocol.Subscribe, Message: protocol.Message{Destination: "topic://t"}, Rule: "repeat"})
	}
	f.dial(t, plainWOMP).store("topic://t", "<![CDATA[<a>"+text+"</a>]]>")
	for range consumers {
		c.expectBody(strings.Repeat(text, 30))
	}
	f.awaitEmptyBudget(t)
}

func TestASTOMPClientThatMustWaitKeepsNoOtherLargeFrameWaiting(t *testing.T) {
	t.Parallel()
	const size = 2 * mib
	f, backlog, large := newFixture(t, `<limits max-transit-bytes="9MiB"/>`), strings.Repeat("x", 6*mib), strings.Repeat("y", size)
	other, slow := f.dial(t, plainWOMP), f.dial(t, endpoint{name: "stomp", dialect: dialects["stomp"]}).open()
	check(t, slow.conn.(*net.TCPConn).SetReadBuffer(256<<10))
	slow.write(slow.receive("q")).store("other", "small")
	other.store("q", backlog).store("q", backlog)
	budget := f.daemon.Budget()
	testwait.Until(t, "the outbox to fill", func() bool { return budget.Deliveries.Used() >= int64(2*len(backlog)) })

	slow.write(slow.send("large", large))
	testwait.Until(t, "the frame to be counted once", func() bool { return budget.Requests.Used() == size })
	other.store("large", large)
	slow.expectBody(backlog)
	slow.expectBody(backlog)
	slow.reply()
	f.awaitEmptyBudget(t)
}

func TestTheConsoleMovesMoreDeadLettersThanFitInTheBudget(t *testing.T) {
	t.Parallel()
	const messages = 6
	f := newFixture(t, `<limits max-transit-bytes="1MiB"/>`)
	f.uncached(t)
	c := f.dial(t, plainWOMP)
	for range messages {
		c.store("q", strings.Repeat("x", 400<<10))
	}
	const form = "destination=q&reason=&to=moved"
	console := f.dial(t, endpoint{name: "http", dialect: dialects["http"]})
	console.write(fmt.Sprintf("POST /console/api/move-reason HTTP/1.1\r\nHost: 127.0.0.1\r\n"+
		"Content-Type: application/x-www-form-urlencoded\r\nContent-Length: %d\r\n\r\n%s", len(form), form))
	console.expectBody(fmt.Sprintf("{\"count\":%d}\n", messages))
	f.awaitEmptyBudget(t)
}

func TestNothingLargeIsReadAheadForABusyClientOnceHalfOfTheBudgetIsUsed(t *testing.T) {
	t.Parallel()
	const size, messages = 6 * mib, 3
	f, body := newFixture(t, `<limits max-transit-bytes="30MiB"/>`), strings.Repeat("x", size)
	f.uncached(t)
	busy := f.dial(t, plainWOMP)
	for range messages {
		busy.store("q", body)
	}
	f.awaitEmptyBudget(t)
	check(t, busy.conn.(*net.TCPConn).SetReadBuffer(256<<10))
	busy.write(wompFrame("<subscribe><destination>q</destination><quiet>true</quiet></subscribe>"))
	for range messages {
		busy.expectBody(body)
	}
	f.expectPeak(t, size, size+mib)
}
