package daemon_test

import (
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/wompmq/womp/internal/testwait"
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
	testwait.Until(t, "the budget to be free", func() bool { return f.daemon.TakeTransitPeak() == 0 })
}

func (f *fixture) expectPeak(t *testing.T, least, most int) {
	t.Helper()
	if peak := f.daemon.TakeTransitPeak(); peak < int64(least) || peak > int64(most) {
		t.Errorf("%d bytes were in transit at once; want %d to %d", peak, least, most)
	}
}

var plainWOMP = endpoint{name: "womp", dialect: dialects["womp"]}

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
	testwait.Until(t, "the requests to wait", func() bool { return f.daemon.TakeTransitPeak() > mib/6 })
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
