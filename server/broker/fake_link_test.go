package broker_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker"
	"github.com/wompmq/womp/server/config"
	"github.com/wompmq/womp/server/internal/linkwire"
)

// A fakeLink is one connection of a link between two brokers. Frames stay in it until the test lets them pass.
type fakeLink struct {
	home, target *linkEnd
	hold         bool // a network's settle leaves it alone
}

// A linkEnd is one end of a fakeLink.
type linkEnd struct {
	*client
	broker  *broker.Broker // the broker that the end was opened on; a restart replaces it
	inbound []string
}

// A network is brokers and the links between them.
type network struct {
	t       *testing.T
	brokers []*harness
	links   []*fakeLink
}

// newNetwork starts a broker for each of the settings. Their hosts are "a", "b", …
func newNetwork(t *testing.T, settings ...string) *network {
	n := &network{t: t}
	for i, elements := range settings {
		n.brokers = append(n.brokers, newSeededHarness(t, byte(i+1), elements))
	}
	return n
}

// linked is a network of two with its link up.
func linked(t *testing.T, forward, target string) (n *network, a, b *harness) {
	n = newNetwork(t, forward, target)
	n.connectAll()
	return n, n.brokers[0], n.brokers[1]
}

// connectAll connects each link that is not connected.
func (n *network) connectAll() {
	for _, home := range n.brokers {
		for _, l := range home.config.Links {
			n.connect(home, l.LinkKey)
		}
	}
	n.settle()
}

// connect returns nil if home has that link already.
func (n *network) connect(home *harness, key config.LinkKey) *fakeLink {
	target := n.brokers[key.Address[0]-'a']
	c := &fakeLink{home: &linkEnd{client: &client{harness: home}, broker: home.broker}, target: &linkEnd{client: &client{harness: target}, broker: target.broker}}
	home.step(func() { c.home.conn, _ = home.broker.OpenLink(key, key.Address) })
	if c.home.conn == nil {
		return nil
	}
	target.step(func() { c.target.conn, _ = target.broker.Open("womp", "127.0.0.1:1") })
	c.home.conn.Owner, c.target.conn.Owner = c.home.client, c.target.client
	c.target.observe = c.home.take
	c.home.observe = func(r *protocol.Reply) {
		r.Via = strings.TrimPrefix(r.Via+","+home.broker.Name(), ",")
		c.target.take(r)
	}
	c.target.send("LINK", fmt.Sprint("version=", linkwire.NewestVersion))
	n.links = append(n.links, c)
	return c
}

func (p *linkEnd) take(r *protocol.Reply) {
	if _, payload, _ := strings.Cut(string(linkwire.Append(nil, r)), "\n"); linkwire.IsFrame(payload) {
		p.inbound = append(p.inbound, payload)
	}
}

func (p *linkEnd) alive() bool { return !p.closed && p.broker == p.harness.broker }

// pass lets up to n frames arrive in one read, and reports whether there were any.
func (p *linkEnd) pass(n int) bool {
	if n = min(n, len(p.inbound)); n == 0 || !p.alive() {
		return false
	}
	requests, contents := make([]protocol.Request, n), make([]string, n)
	for i, payload := range p.inbound[:n] {
		linkwire.Parse(payload, &p.harness.config.Limits.Limits, &requests[i])
		contents[i] = broker.Prepare(&requests[i], p.harness.config)
		requests[i].Version = linkwire.NewestVersion // as the dialer tells home
	}
	p.inbound = p.inbound[n:]
	p.harness.step(func() { p.broker.Submit(p.conn, requests, contents) })
	return true
}

func (p *linkEnd) disconnect() {
	if p.alive() {
		p.harness.step(func() { p.broker.Close(p.conn) })
	}
}

const allFrames = 1 << 30

func (n *network) settle() {
	for moved := true; moved; {
		moved = false
		for _, r := range n.brokers {
			r.settle()
		}
		for _, c := range n.links {
			switch {
			case c.hold:
			case c.home.alive() != c.target.alive():
				c.home.disconnect()
				c.target.disconnect()
				moved = true
			default:
				moved = c.target.pass(allFrames) || c.home.pass(allFrames) || moved
			}
		}
	}
}

// cut closes every fakeLink at both ends, and loses what is in it.
func (n *network) cut() {
	for _, c := range n.links {
		c.home.disconnect()
		c.target.disconnect()
	}
	n.links = nil
	n.settle()
}

// ask sends a request that a link takes part in, and returns its reply.
func (n *network) ask(c *client, command string, words ...string) *protocol.Reply {
	n.t.Helper()
	c.send(command, words...)
	n.settle()
	return c.reply()
}

func (n *network) ok(c *client, command string, words ...string) *protocol.Reply {
	n.t.Helper()
	r := n.ask(c, command, words...)
	is(n.t, command+"'s error", r.Err, nil)
	return r
}

func (n *network) subscriber(r *harness, destination string, words ...string) *client {
	n.t.Helper()
	c := r.connect()
	n.ok(c, "SUBSCRIBE", append(words, "destination="+destination, "ack=client")...)
	return c
}

func (n *network) put(r *harness, destination string, bodies ...string) {
	n.t.Helper()
	c := r.connect()
	for _, body := range bodies {
		c.put(destination, body)
	}
	c.hangUp()
	n.settle()
}

func (r *harness) links() []protocol.LinkStats {
	c := r.connect()
	defer c.hangUp()
	return c.ok("STATS").Stats.Links
}
