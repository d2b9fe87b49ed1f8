package broker_test

import (
	"strings"
	"testing"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker"
	"github.com/wompmq/womp/server/config"
	"github.com/wompmq/womp/server/internal/linkwire"
)

// A cable is one connection of a link between two rigs. Frames lie in it until the test lets them pass.
type cable struct {
	home, target *plug
	hold         bool // a network's settle leaves it alone
}

// A plug is a cable's end.
type plug struct {
	*client
	broker *broker.Broker // the one that it was plugged into
	coming []string
}

// A network is brokers and the cables between them.
type network struct {
	t      *testing.T
	rigs   []*rig
	cables []*cable
}

// newNetwork starts a broker for each of the settings. Their hosts are "a", "b", …
func newNetwork(t *testing.T, settings ...string) *network {
	n := &network{t: t}
	for i, elements := range settings {
		n.rigs = append(n.rigs, newSeededRig(t, byte(i+1), elements))
	}
	return n
}

// linked is a network of two with its link up.
func linked(t *testing.T, forward, target string) (n *network, a, b *rig) {
	n = newNetwork(t, forward, target)
	n.plugAll()
	return n, n.rigs[0], n.rigs[1]
}

// plugAll connects each link that is not connected.
func (n *network) plugAll() {
	for _, home := range n.rigs {
		for _, l := range home.config.Links {
			n.plug(home, l.LinkKey)
		}
	}
	n.settle()
}

// plug returns nil if home has that link already.
func (n *network) plug(home *rig, key config.LinkKey) *cable {
	target := n.rigs[key.Address[0]-'a']
	c := &cable{home: &plug{client: &client{rig: home}, broker: home.broker}, target: &plug{client: &client{rig: target}, broker: target.broker}}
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
	c.target.send("LINK", "version=1")
	n.cables = append(n.cables, c)
	return c
}

func (p *plug) take(r *protocol.Reply) {
	if _, payload, _ := strings.Cut(string(linkwire.Append(nil, r)), "\n"); linkwire.IsFrame(payload) {
		p.coming = append(p.coming, payload)
	}
}

func (p *plug) alive() bool { return !p.closed && p.broker == p.rig.broker }

// pass lets up to n frames arrive in one read, and reports whether there were any.
func (p *plug) pass(n int) bool {
	if n = min(n, len(p.coming)); n == 0 || !p.alive() {
		return false
	}
	requests, contents := make([]protocol.Request, n), make([]string, n)
	for i, payload := range p.coming[:n] {
		linkwire.Parse(payload, &p.rig.config.Limits.Limits, &requests[i])
		contents[i] = broker.Prepare(&requests[i], p.rig.config)
	}
	p.coming = p.coming[n:]
	p.rig.step(func() { p.broker.Submit(p.conn, requests, contents) })
	return true
}

func (p *plug) pull() {
	if p.alive() {
		p.rig.step(func() { p.broker.Close(p.conn) })
	}
}

const allFrames = 1 << 30

func (n *network) settle() {
	for moved := true; moved; {
		moved = false
		for _, r := range n.rigs {
			r.settle()
		}
		for _, c := range n.cables {
			switch {
			case c.hold:
			case c.home.alive() != c.target.alive():
				c.home.pull()
				c.target.pull()
				moved = true
			default:
				moved = c.target.pass(allFrames) || c.home.pass(allFrames) || moved
			}
		}
	}
}

// cut closes every cable at both ends, and loses what is in it.
func (n *network) cut() {
	for _, c := range n.cables {
		c.home.pull()
		c.target.pull()
	}
	n.cables = nil
	n.settle()
}

// ask is a client's, for a request that a link takes part in.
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

func (n *network) subscriber(r *rig, destination string, words ...string) *client {
	n.t.Helper()
	c := r.connect()
	n.ok(c, "SUBSCRIBE", append(words, "destination="+destination, "ack=client")...)
	return c
}

func (n *network) put(r *rig, destination string, bodies ...string) {
	n.t.Helper()
	c := r.connect()
	for _, body := range bodies {
		c.put(destination, body)
	}
	c.hangUp()
	n.settle()
}

func (r *rig) links() []protocol.LinkStats {
	c := r.connect()
	defer c.hangUp()
	return c.ok("STATS").Stats.Links
}
