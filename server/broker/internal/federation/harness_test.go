package federation_test

import (
	"iter"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/auth"
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/broker/internal/federation"
	"github.com/wompmq/womp/server/broker/internal/ids"
	"github.com/wompmq/womp/server/broker/internal/journal"
	"github.com/wompmq/womp/server/config"
	"github.com/wompmq/womp/server/internal/linkwire"
	"github.com/wompmq/womp/server/internal/record"
	"github.com/wompmq/womp/server/selector"
	"github.com/wompmq/womp/store"
	"github.com/wompmq/womp/store/vfs"
)

// The types in this file are a small broker in memory. The test plays the other broker, and no
// connection is real. A type embeds its interface if the tests need only some of the methods.

const maxFrameBytes = 1000

var orders = protocol.Destination{Kind: protocol.Queue, Name: "orders"}

type host struct {
	t         *testing.T
	config    *config.Config
	log       *store.Journal
	journal   *journal.Writer
	links     *federation.Links
	consumers []federation.Consumer
	orders    queue
	stored    []string // the contents that links have put
}

func newHost(t *testing.T, elements string) *host {
	cfg, err := config.Parse("config.xml", []byte("<config>"+elements+"</config>"))
	if err != nil {
		t.Fatal(err)
	}
	log, err := store.Open("data", store.Options{FS: vfs.NewMemory(), SegmentBytes: 1 << 20})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { log.Close() })
	h := &host{t: t, config: cfg, log: log, journal: journal.New(log, log, nil)}
	h.restart()
	return h
}

// restart makes new links from what the log holds.
func (h *host) restart() {
	generator := ids.New([32]byte{})
	generator.Start("local", 0, 1)
	h.links = federation.New(federation.Options{
		Host: h, Journal: h.journal, IDs: generator, Wall: &container.Timers{}, Steady: &container.Timers{}, Logger: slog.New(slog.DiscardHandler),
	})
	err := h.log.Sync()
	if err == nil {
		err = h.log.Values(func(key, value string) error {
			if name, ok := strings.CutPrefix(key, record.KeyChannel); ok {
				return h.links.RestoreChannel(name, value)
			}
			return nil
		})
	}
	if err != nil {
		h.t.Fatal(err)
	}
	h.links.Configure(h.config, false)
}

func (h *host) endStep() {
	for h.links.FlushOne() {
	}
	h.journal.End()
}

func (h *host) Queues() iter.Seq[federation.Queue] {
	return slices.Values([]federation.Queue{&h.orders})
}
func (h *host) Subscriptions() iter.Seq[federation.Queue] {
	return slices.Values([]federation.Queue{})
}
func (h *host) Consumers() iter.Seq[federation.Consumer] { return slices.Values(h.consumers) }
func (h *host) CheckConsumerLimit() *protocol.Error      { return nil }

func (h *host) Subscribe(relay *federation.Relay, _ federation.RelayID, _ []protocol.Destination, _ *selector.Selector) federation.Queue {
	return &queue{relay: relay}
}

type queue struct {
	federation.Queue
	relay *federation.Relay
}

func (q *queue) Destination() protocol.Destination { return orders }
func (q *queue) Stats() protocol.DestinationStats  { return protocol.DestinationStats{} }
func (q *queue) Subscription() federation.Subscription {
	return federation.Subscription{Relay: q.relay}
}

type consumer struct {
	federation.Consumer
	selection federation.Selection
	ended     bool
}

func (c *consumer) Selection() federation.Selection { return c.selection }
func (c *consumer) Stopped() bool                   { return false }
func (c *consumer) Ended() bool                     { return c.ended }
func (c *consumer) Waits() bool                     { return !c.ended }

type proxy struct {
	federation.Proxy
	stopped bool
}

func (p *proxy) SetStopped(stopped bool)          { p.stopped = stopped }
func (p *proxy) PassesOver(federation.Queue) bool { return false }

// A delivery is a transfer. Its state is "in doubt", "acknowledged", "requeued" or "dead".
type delivery struct {
	federation.Delivery
	conn    *conn
	serial  uint64
	written bool
	state   string
}

func (d *delivery) Serial() uint64            { return d.serial }
func (d *delivery) Ended() bool               { return d.state != "in doubt" }
func (d *delivery) Written() bool             { return d.written }
func (d *delivery) Verb() linkwire.Verb       { return linkwire.Transfer }
func (d *delivery) Queue() federation.Queue   { return &d.conn.host.orders }
func (d *delivery) Acknowledge()              { d.state = "acknowledged" }
func (d *delivery) InDoubtPrice(string) int64 { return 1 }
func (d *delivery) HoldInDoubt(string)        { d.state = "in doubt" }

func (d *delivery) Requeue(o backlog.Outcome) {
	d.state = "requeued"
	if o.Dead {
		d.state = "dead"
	}
}

type sentFrame struct {
	*linkwire.Control
	requiredSequence uint64
}

type conn struct {
	federation.Conn
	host   *host
	link   *federation.Link
	sender proxy // of transfers
	sent   []sentFrame
	closed bool
}

func (c *conn) ID() string       { return "connection" }
func (c *conn) Remote() string   { return "remote" }
func (c *conn) User() *auth.User { return nil }
func (c *conn) InFlight() int64  { return 0 }

func (c *conn) Send(frame *linkwire.Control, requiredSequence uint64) {
	c.sent = append(c.sent, sentFrame{frame, requiredSequence})
}

func (c *conn) Put(a *federation.Arrival, _ *protocol.Request, _ []protocol.Destination, content string) {
	c.host.stored = append(c.host.stored, content)
	a.Stored()
}

func (c *conn) Consume(o federation.ProxyOptions) federation.Proxy {
	if o.Verb == linkwire.Transfer {
		return &c.sender
	}
	return &proxy{}
}

func (c *conn) Close() {
	c.closed = true
	c.link.Release(true)
}

// open connects a configured link to the broker named "other".
func (h *host) open(link int) *conn {
	h.t.Helper()
	key := h.config.Links[link].LinkKey
	if err := h.links.CheckOpen(key); err != nil {
		h.t.Fatal(err)
	}
	c := &conn{host: h}
	c.link = h.links.Open(key, c)
	c.receive(linkwire.Control{Verb: linkwire.Hello, Name: "other", MaxFrameBytes: maxFrameBytes})
	return c
}

// accept takes a link from a broker that has not yet sent its Hello.
func (h *host) accept() *conn {
	c := &conn{host: h}
	c.link = h.links.Accept(c, linkwire.NewestVersion)
	return c
}

// receive is one step, in which the link receives a frame.
func (c *conn) receive(f linkwire.Control) {
	c.host.t.Helper()
	r := f.Request()
	if err := c.link.Receive(f.Verb, &r, ""); err != nil {
		c.host.t.Fatal(err)
	}
	c.host.endStep()
}

// expectSent checks the verbs of the frames that were sent since the last call, and returns the last frame.
func (c *conn) expectSent(want ...linkwire.Verb) (last sentFrame) {
	c.host.t.Helper()
	var got []linkwire.Verb
	for _, f := range c.sent {
		got, last = append(got, f.Verb), f
	}
	if !slices.Equal(got, want) {
		c.host.t.Fatalf("the link sent %q, want %q", got, want)
	}
	c.sent = nil
	return last
}
