package broker

import (
	"slices"
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/linkwire"
)

// A channel is one home broker's transfers to this one. It is never forgotten,
// because an outage may last any time.
type channel struct {
	key    string // in the log
	mark   string // the ticket of the last transfer stored
	login  string // of the link that last opened it
	broker string // the broker name that it owns, if any; see link_identity.go
	peer   *peer
}

// intake is the part of a peer that takes messages in for good.
type intake struct {
	channel     *channel
	refusing    bool // transfers are ignored until the next Reckon
	unconfirmed bool // the mark has moved in this step

	// Of the message at hand:
	transfer bool
	ticket   string
	fed      string // the queues that a virtual topic has fed at home, with commas
	death    *death
}

// reckon tells home the mark, once no earlier connection can move it any more.
func (b *Broker) reckon(p *peer, name string) *protocol.Error {
	ch := b.links.channels[name]
	mark := ""
	if ch != nil {
		mark = ch.mark
	}
	if err := b.journal.checkPrice(fromHeadroom, channelPrice(p, keyChannel+name, mark)); err != nil {
		return err
	}
	switch limit := b.config.Limits.MaxProducers; {
	case name == "" || p.channel != nil && p.channel != ch:
		return unexpected(linkwire.Reckon)
	case ch == nil && len(b.links.channels) >= limit:
		return protocol.Errorf(protocol.TooLarge, "the server remembers as many linked brokers as max-producers, %d", limit)
	case ch == nil:
		ch = &channel{key: keyChannel + name}
		b.links.channels[name] = ch
	}
	if err := b.mayOpenChannel(p.conn, ch); err != nil {
		return err
	}
	if ch.peer != nil && ch.peer != p {
		b.Close(ch.peer.conn)
	}
	if p.channel == nil {
		b.claimChannel(p, ch)
		b.openOutflow(p)
	}
	ch.peer, p.channel, p.refusing = p, ch, false
	b.sayMark(p, linkwire.Mark)
	return nil
}

// sayMark records the mark even if it is unchanged, so that a deposed leader cannot tell a stale one.
func (b *Broker) sayMark(p *peer, verb linkwire.Verb) {
	ch := p.channel
	ch.mark = strings.Clone(ch.mark)
	b.journal.batch.Set(ch.key, ch.encode())
	b.say(p, &linkwire.Control{Verb: verb, Tickets: []string{ch.mark}}, b.journal.promise())
}

// confirmTransfers ends each step that took one, so that the mark is in the same batch.
func (b *Broker) confirmTransfers(p *peer) {
	if p.unconfirmed {
		p.unconfirmed = false
		b.sayMark(p, linkwire.Stored)
	}
}

func expiryOf(m *protocol.Message) int64 {
	if m.TimeToLive == 0 {
		return 0
	}
	return m.Timestamp + m.TimeToLive.Milliseconds()
}

func deathOf(m *protocol.Message) *death {
	if m.OriginalDestination == "" {
		return nil
	}
	return &death{origin: strings.Clone(m.OriginalDestination), reason: strings.Clone(m.DeadReason)}
}

// arrive takes a transfer as it would a PUT. A Publish goes only to subscriptions, or to a temporary destination.
func (b *Broker) arrive(p *peer, verb linkwire.Verb, r *protocol.Request, content string) {
	c := p.conn
	if p.transfer = verb == linkwire.Transfer; p.transfer && p.refusing {
		return
	}
	p.ticket, p.fed, p.death = r.AckID, r.Subscription, deathOf(&r.Message)
	if r.Err != nil {
		b.refuseArrival(p, r.Err, true)
		return
	}
	to, err := b.arrivalTarget(p, r)
	if err == nil {
		content, err = b.admitExtensions(p, r, content)
	}
	if err != nil {
		b.refuseArrival(p, err, false)
		return
	}
	m := &b.incoming
	*m = message{
		number: b.ids.messageNumber(r.MessageID), timestamp: r.Timestamp, expires: expiryOf(&r.Message),
		priority: uint8(r.Priority.Or(protocol.DefaultPriority)), persistent: r.DeliveryMode != protocol.NonPersistent,
		key: r.Key, group: r.Group, relayed: isTopic(to[0]), parcels: append(m.parcels[:0], parcel{content: content, to: to}),
	}
	switch {
	case !p.transfer:
		err = b.place(c, m, numbering{}, nil)
	case m.relayed && slices.Contains(strings.Split(r.Via, ","), b.Name()):
		b.arrived(p) // it never goes back to a broker that it left
	default:
		err = b.routeAndPlace(c, m, numbering{}, nil)
	}
	if err != nil {
		b.refuse(c, err)
	}
}

func (b *Broker) arrivalTarget(p *peer, r *protocol.Request) ([]protocol.Destination, *protocol.Error) {
	to, err := b.parsed.targets(r.Destination, b.config)
	if err != nil {
		return nil, err
	}
	// Home takes nothing from a target but replies.
	if len(to) != 1 || !p.transfer && !isTemporary(to[0]) && (p.conn.isHome() || to[0].Kind != protocol.Topic) {
		return nil, protocol.Errorf(protocol.Forbidden, "a link cannot publish to %s", r.Destination)
	}
	return to, b.maySendAll(p.conn, to, r.ReplyTo)
}

// arrived follows the storing of the message at hand.
func (b *Broker) arrived(p *peer) {
	if p.transfer {
		if !p.unconfirmed {
			b.journal.owedPrice += channelPrice(p, p.channel.key, p.ticket)
		}
		p.channel.mark, p.unconfirmed = p.ticket, true
		b.stirLink(p)
	}
}

// refuseArrival tells home of a transfer's fault. A hopeless one lies in the message itself.
func (b *Broker) refuseArrival(p *peer, err *protocol.Error, hopeless bool) {
	if !p.transfer {
		b.logger.Debug("dropping a message from a link", "remote", p.conn.remote, "cause", err)
		return
	}
	f := &linkwire.Control{Verb: linkwire.Refused, Tickets: []string{p.ticket}, Reason: abridge(err.Error(), maxReasonBytes)}
	if hopeless {
		f.Flags = linkwire.Dead
	}
	p.refusing = true
	b.say(p, f, 0)
}

// spares reports whether the message at hand stays out of a queue that its virtual topic feeds.
func (p *peer) spares(q *queue) bool {
	return p.conn.ask.command == protocol.Link && (!p.transfer || slices.Contains(strings.Split(p.fed, ","), q.destination.Name))
}
