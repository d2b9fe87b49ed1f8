package broker

import (
	"slices"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/config"
	"github.com/wompmq/womp/server/internal/linkwire"
)

// A link joins the home broker, whose configuration has it and which dials, to
// a target. spec/link.md defines what they say. Its parts here:
//
//	home                               target
//	link_lend.go       on demand       link_demand.go, link_borrow.go
//	link_transfer.go   exactly once    link_arrival.go
//	link_relay.go      topics, replies link_arrival.go, link_identity.go

// bounceDelay keeps a message that cannot cross, and does not die of that, from being tried without a pause.
var bounceDelay = protocol.Some(time.Second)

// A peer is what a connection that is a link knows of the other broker.
type peer struct {
	conn          *Conn
	status        *linkStatus // nil on the target's side
	name          string
	version       int // of the frames, as both ends agreed
	greeted       bool
	maxFrameBytes int
	scope         []protocol.Destination
	beat          timer
	stirred       bool
	outflow       *queue // of replies and publications, which go unconfirmed
	lastRelayed   relayed

	lender
	carrier
	borrower
	intake
}

type links struct {
	statuses   []*linkStatus
	peers      []*peer // that a reply can be sent to
	borrowers  []*peer // that want to hear of this broker's consumers
	stirred    fifo[*peer]
	secret     string
	pledges    map[string]*pledges // by label
	channels   map[string]*channel // by name
	nameOwners map[string]*channel // by the name of a broker
}

// isHome reports whether this broker's own configuration made the connection, which so needs no login.
func (c *Conn) isHome() bool { return c.peer != nil && c.peer.status != nil }

// OpenLink admits the connection of a configured link. It gets no output before it has
// submitted the target's Hello, in a request whose Version is the one that the target agreed to.
func (b *Broker) OpenLink(key config.LinkKey, remote string) (*Conn, *protocol.Error) {
	status := b.linkStatus(key)
	if status == nil || status.peer != nil {
		return nil, protocol.Errorf(protocol.InUse, "the link to %s is connected already, or no longer configured", key.URL())
	}
	c, err := b.Open("link", remote)
	if err != nil {
		return nil, err
	}
	b.trust(c)
	c.peer = &peer{conn: c, status: status, scope: status.config.Destinations}
	status.peer = c.peer
	return c, nil
}

// acceptLink runs LINK.
func (b *Broker) acceptLink(c *Conn, r *protocol.Request) *protocol.Error {
	switch {
	case c.transport != "womp" || r.Tag != 0:
		return protocol.Errorf(protocol.UnknownCommand, "LINK opens an exchange between brokers, on WOMP's own port")
	case c.consumers.len > 0 || len(c.transactions) > 0:
		return protocol.Errorf(protocol.InUse, "LINK needs a connection with no subscription, GET or transaction")
	}
	c.transport, c.peer = "link", &peer{conn: c, version: min(r.Version, linkwire.NewestVersion)}
	b.reply(c, &protocol.Reply{Version: c.peer.version}, 0)
	b.greet(c.peer, &linkwire.Control{}, c.heartbeat)
	return nil
}

// greet sends a Hello, and from then on a Beat in each interval.
func (b *Broker) greet(p *peer, hello *linkwire.Control, interval time.Duration) {
	hello.Verb, hello.Name, hello.MaxFrameBytes = linkwire.Hello, b.Name(), b.config.Limits.MaxFrameBytes
	b.say(p, hello, 0)
	if interval == 0 {
		return
	}
	p.beat.fire = func() {
		if p.conn.outbox.len() == 0 {
			b.say(p, &linkwire.Control{Verb: linkwire.Beat}, 0)
		}
		b.after(interval/2, &p.beat)
	}
	b.after(interval/2, &p.beat)
}

// say sends a frame once the log has committed need.
func (b *Broker) say(p *peer, f *linkwire.Control, need uint64) {
	frame := &protocol.Reply{Message: protocol.Message{Body: f.Encode()}}
	b.send(p.conn, &Output{need: need, command: protocol.Link, tag: uint64(f.Verb), reply: frame, bytes: len(frame.Body)})
}

// messageFaults are the errors that tell of one message, and not of its link or this broker.
var messageFaults = []protocol.Code{protocol.BadHeader, protocol.BadDestination, protocol.BadXML, protocol.TooLarge}

// receive takes a frame of a link.
func (b *Broker) receive(p *peer, verb linkwire.Verb, r *protocol.Request, content string) {
	p.conn.ask.quiet = true
	if p.conn.isHome() && !p.greeted {
		p.version = max(r.Version, linkwire.Version)
	}
	var err *protocol.Error
	switch {
	case b.stopping:
	case r.Err != nil && (!verb.HasMessage() || !slices.Contains(messageFaults, r.Err.Code)):
		err = r.Err
	case !p.greeted && verb != linkwire.Hello:
		err = unexpected(verb)
	case verb.HasMessage():
		err = b.receiveMessage(p, verb, r, content)
	default:
		var f *linkwire.Control
		if f, err = linkwire.Decode(r.Body); err == nil {
			err = b.receiveControl(p, f)
		}
	}
	if err != nil {
		b.evict(p.conn, err, "")
	}
}

func unexpected(verb linkwire.Verb) *protocol.Error {
	return protocol.Errorf(protocol.BadFrame, "the link's frame %q is unknown, or out of turn", byte(verb))
}

func (b *Broker) receiveMessage(p *peer, verb linkwire.Verb, r *protocol.Request, content string) *protocol.Error {
	if r.Err == nil {
		content = b.bindReplyTo(p, r.ReplyTo, content)
	}
	switch {
	case verb == linkwire.Lend && p.wants != nil:
		return b.borrow(p, r, content)
	case verb == linkwire.Transfer && p.channel != nil, verb == linkwire.Publish:
		b.arrive(p, verb, r, content)
	default:
		return unexpected(verb)
	}
	return nil
}

func (b *Broker) receiveControl(p *peer, f *linkwire.Control) *protocol.Error {
	switch home := p.conn.isHome(); {
	case f.Verb == linkwire.Beat:
	case f.Verb == linkwire.Hello && !p.greeted:
		return b.meet(p, f)
	case home && p.status.config.IsBridge() && f.Verb == linkwire.Refused:
		b.setLinkState(p.status, linkUp, f.Reason)
	case home && p.status.config.IsBridge():
		p.consumer.prefetch = f.Prefetch // a Credit is all that its bridge says
		b.wake(p.consumer)
	case home && (f.Verb == linkwire.Mark || f.Verb == linkwire.Stored || f.Verb == linkwire.Refused):
		b.hearOfTransfers(p, f)
	case home && p.status.config.Mode == config.Demand:
		return b.hearOfDemand(p, f)
	case !home && f.Verb == linkwire.Reckon:
		return b.reckon(p, f.Name)
	case !home && f.Verb == linkwire.Synced && p.errands.len() > 0:
		e, _ := p.errands.pop()
		b.endErrand(e, nil)
	default:
		return unexpected(f.Verb)
	}
	return nil
}

// meet takes the other side's Hello.
func (b *Broker) meet(p *peer, hello *linkwire.Control) *protocol.Error {
	p.greeted, p.name, p.maxFrameBytes = true, hello.Name, hello.MaxFrameBytes
	switch {
	case p.conn.isHome() && p.status.config.IsBridge():
		b.startBridge(p)
	case p.name == "":
		return unexpected(hello.Verb)
	case p.name == b.Name():
		return protocol.Errorf(protocol.InUse, "that is this broker itself, or one started from a copy of its data")
	case p.conn.isHome():
		b.startLink(p)
	case hello.Has(linkwire.OnDemand):
		p.scope = hello.Destinations
		b.startBorrowing(p)
	}
	return nil
}

func (b *Broker) startLink(p *peer) {
	l := p.status.config
	pledges := b.pledgesTo(string(l.Mode) + " " + p.name)
	if other := pledges.peer; other != nil {
		// Two nodes of one cluster, most likely: this link takes over when the other is lost.
		b.setLinkState(p.status, linkStandby, "it leads to the same broker as "+other.status.config.URL())
		b.Close(p.conn)
		return
	}
	hello := &linkwire.Control{}
	if l.Mode == config.Demand {
		hello.Flags, hello.Destinations = linkwire.OnDemand, p.scope
	}
	b.greet(p, hello, l.Heartbeat)
	b.startCarrying(p, pledges)
	b.openOutflow(p)
	b.setLinkState(p.status, linkUp, "")
}

// stirLink notes that a link has something to say at the end of the step.
func (b *Broker) stirLink(p *peer) {
	if !p.stirred {
		p.stirred = true
		b.links.stirred.push(p)
	}
}

// flushLink says in a few frames what a step has gathered.
func (b *Broker) flushLink(p *peer) {
	b.confirmTransfers(p)
	if !p.conn.closed {
		// First, so that home lends nothing that comes back to a consumer that has gone.
		b.announce(p)
		b.report(p)
	}
	p.stirred = false
}

// prepareFrame finishes a delivery to a link, and reports whether it can go.
func (b *Broker) prepareFrame(d *delivery, e *entry, o *Output) bool {
	c := d.consumer
	p := c.conn.peer
	if p.conn.isHome() && p.status.config.IsBridge() {
		return true
	}
	if p.version < linkwire.SkippableFieldsVersion {
		o.content = b.withoutExtensions(o.content)
	}
	if c.tag != uint64(linkwire.Lend) {
		o.subscription = b.queuesFedHere(p, d.queue, e)
	}
	size := len(o.content) + len(o.destination) + len(o.subscription) + linkwire.Overhead
	if o.death != nil {
		size += len(o.death.origin) + len(o.death.reason)
	}
	if size > p.maxFrameBytes {
		why := protocol.Errorf(protocol.TooLarge, "it takes about %d bytes, and the max-frame of %s is %d", size, c.conn.remote, p.maxFrameBytes)
		// Another consumer may be able to take what this one cannot borrow.
		b.giveBack(d, outcome{failed: true, dead: c.tag != uint64(linkwire.Lend), delay: bounceDelay, reason: why.Error()})
		return false
	}
	if c.pledges != nil {
		return b.pledge(d, e, o)
	}
	return true
}

// withoutExtensions is for a broker that would take a skippable field for an error.
func (b *Broker) withoutExtensions(content string) string {
	if decodeContent(content, &b.view) != nil || b.view.Extensions == "" {
		return content
	}
	return editContent(content, func(m *protocol.Message) { m.Extensions = "" })
}

// unlink undoes all that a link's connection has set up, but for its consumers.
func (b *Broker) unlink(p *peer) {
	b.steady.stop(&p.beat)
	b.links.peers = without(b.links.peers, p)
	b.stopLending(p)
	b.stopCarrying(p)
	b.stopBorrowing(p)
	if p.channel != nil && p.channel.peer == p && p.conn.closed {
		p.channel.peer = nil
	}
	if s := p.status; s != nil && s.peer == p {
		if s.peer = nil; s.state == linkUp {
			s.state, s.since = linkDown, b.now.Wall
		}
	}
}
