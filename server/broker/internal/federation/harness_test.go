package federation_test

import (
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/protocol"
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
// connection is real. The host embeds its interface, because the tests need only some of the methods.

const maxFrameBytes = 1000

var orders = protocol.Destination{Kind: protocol.Queue, Name: "orders"}

type host struct {
	federation.Host
	t          *testing.T
	config     *config.Config
	log        *store.Journal
	journal    *journal.Writer
	links      *federation.Links
	consumers  []federation.ConsumerState
	deliveries []*delivery
	stored     []string // the contents that links have put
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

func (*host) InSteps(work func(spend func())) { work(func() {}) }

func (h *host) Subscribers(consumer func(federation.ConsumerState), _ func(federation.SubscriptionState)) {
	for _, c := range h.consumers {
		consumer(c)
	}
}

func (*host) Subscribe(relay *federation.Relay, _ federation.RelayID, _ []protocol.Destination, _ *selector.Selector) federation.Queue {
	return federation.Queue{Handle: relay}
}

type proxy struct{ stopped bool }

func (*host) StartProxy(c federation.Conn, o federation.ProxyOptions) federation.Consumer {
	if o.Verb == linkwire.Transfer {
		return federation.Consumer{Handle: &c.Handle.(*conn).sender}
	}
	return federation.Consumer{Handle: &proxy{}}
}

func (*host) SetCredit(p federation.Consumer, credit federation.Credit) {
	p.Handle.(*proxy).stopped = credit.Stopped
}

// A delivery is a transfer. Its state is "in doubt", "acknowledged", "requeued" or "dead".
type delivery struct {
	id      federation.DeliveryID
	written bool
	state   string
}

func (h *host) newDelivery(serial uint64) *delivery {
	d := &delivery{id: federation.DeliveryID{Serial: serial, Handle: uint32(len(h.deliveries))}, written: true}
	h.deliveries = append(h.deliveries, d)
	return d
}

func (h *host) FindDelivery(id federation.DeliveryID) (federation.Delivery, bool) {
	d := h.deliveries[id.Handle]
	return federation.Delivery{Verb: linkwire.Transfer, Written: d.written}, d.state == "in doubt"
}

func (h *host) Acknowledge(id federation.DeliveryID) { h.deliveries[id.Handle].state = "acknowledged" }

func (h *host) HoldInDoubt(id federation.DeliveryID, _ string) (price int64, held bool) {
	h.deliveries[id.Handle].state = "in doubt"
	return 1, true
}

func (h *host) Requeue(id federation.DeliveryID, o backlog.Outcome) {
	d := h.deliveries[id.Handle]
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
	host   *host
	link   *federation.Link
	sender proxy // of transfers
	sent   []sentFrame
	closed bool
}

func (c *conn) handle() federation.Conn {
	return federation.Conn{Handle: c, ID: "connection", Remote: "remote"}
}

func (*host) Send(to federation.Conn, frame *linkwire.Control, requiredSequence uint64) {
	c := to.Handle.(*conn)
	c.sent = append(c.sent, sentFrame{frame, requiredSequence})
}

func (*host) Close(c federation.Conn) { c.Handle.(*conn).Close() }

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
	c.link = h.links.Open(key, c.handle())
	c.receive(linkwire.Control{Verb: linkwire.Hello, Name: "other", MaxFrameBytes: maxFrameBytes})
	return c
}

// accept takes a link from a broker that has not yet sent its Hello.
func (h *host) accept() *conn {
	c := &conn{host: h}
	c.link = h.links.Accept(c.handle(), nil, linkwire.NewestVersion)
	return c
}

// receive is one step, in which the link receives a frame.
func (c *conn) receive(f linkwire.Control) {
	c.host.t.Helper()
	r := f.Request()
	if _, err := c.link.Receive(f.Verb, &r, ""); err != nil {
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
