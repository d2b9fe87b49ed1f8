package federation

import (
	"slices"
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/access"
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/broker/internal/dest"
	"github.com/wompmq/womp/server/broker/internal/journal"
	"github.com/wompmq/womp/server/internal/linkwire"
	"github.com/wompmq/womp/server/internal/record"
	"github.com/wompmq/womp/store"
)

// A channel is one home broker's transfers to this broker. It is never
// forgotten, because an outage may last any time.
type channel struct {
	record.Channel
	name string
	link *Link
}

// arrivalState is the part of a target's link that takes transfers in.
type arrivalState struct {
	channel     *channel
	refusing    bool // transfers are ignored until home resyncs
	unconfirmed bool // the mark has moved in this step
}

// RestoreChannel takes a stored value of record.KeyChannel.
func (ls *Links) RestoreChannel(name, value string) (err error) {
	ch := &channel{name: name}
	ch.Channel, err = record.DecodeChannel(value)
	ls.channels[name] = ch
	if ch.Broker != "" {
		ls.nameOwners[ch.Broker] = ch
	}
	return err
}

// openChannel tells home the mark, once no earlier connection can move it any more.
func (l *Link) openChannel(name string) *protocol.Error {
	ls, a := l.links, &l.arrivals
	ch := ls.channels[name]
	switch limit := ls.config.Limits.MaxProducers; {
	case name == "" || a.channel != nil && a.channel != ch:
		return unexpected(linkwire.Reckon)
	case ch == nil && len(ls.channels) >= limit:
		return protocol.Errorf(protocol.TooLarge, "the server remembers as many linked brokers as max-producers, %d", limit)
	case ch == nil:
		ch = &channel{name: name}
	}
	if err := ls.journal.CheckPrice(journal.Headroom, l.channelPrice(ch, ch.Mark)); err != nil {
		return err
	}
	if err := l.checkChannelOwner(ch); err != nil {
		return err
	}
	ls.channels[name] = ch
	if ch.link != nil && ch.link != l {
		ch.link.close()
	}
	if a.channel == nil {
		l.claimChannel(ch)
		l.openOutflow()
	}
	ch.link, a.channel, a.refusing = l, ch, false
	l.sendMark(linkwire.Mark)
	return nil
}

// channelPrice is the price of recording the link's channel with that mark.
func (l *Link) channelPrice(ch *channel, mark string) int64 {
	return record.Channel{Mark: mark, Login: l.user.Name(), Broker: l.name}.Price(ch.name)
}

// sendMark records the mark even if it is unchanged, so that a deposed leader cannot send a stale one.
func (l *Link) sendMark(verb linkwire.Verb) {
	ch, w := l.arrivals.channel, l.links.journal
	ch.Mark = strings.Clone(ch.Mark)
	w.Batch.Set(record.KeyChannel+ch.name, ch.Encode())
	l.send(&linkwire.Control{Verb: verb, Tickets: []string{ch.Mark}}, w.RequestSync())
}

// confirmTransfers ends each step that stored a transfer, so that the mark is in the same batch.
func (l *Link) confirmTransfers() {
	if l.arrivals.unconfirmed {
		l.arrivals.unconfirmed = false
		l.sendMark(linkwire.Stored)
	}
}

// An Arrival is a message from another broker, on its way into this broker's queues. It is a
// Transfer, which is routed as a PUT is, or a Publish, which goes only to subscriptions or to a
// temporary destination. The broker stores the message, and then calls Stored or Refuse.
type Arrival struct {
	To      []protocol.Destination
	Content string

	link     *Link
	transfer bool
	ticket   string
	fed      string // the queues that a virtual topic has fed on the home broker, with commas between them
	death    *backlog.Death
}

// receiveArrival returns nil if there is nothing to store.
func (l *Link) receiveArrival(verb linkwire.Verb, r *protocol.Request, content string) *Arrival {
	a := &Arrival{link: l, transfer: verb == linkwire.Transfer, ticket: r.AckID, fed: r.Subscription, death: backlog.DeathOf(&r.Message)}
	switch {
	case a.transfer && l.arrivals.refusing:
		return nil
	case r.Err != nil:
		a.Refuse(r.Err, true)
		return nil
	}
	to, err := a.checkDestination(r)
	if err == nil {
		content, err = a.admitExtensions(r, content)
	}
	switch {
	case err != nil:
		a.Refuse(err, false)
	case a.transfer && dest.IsTopic(to[0]) && slices.Contains(strings.Split(r.Via, ","), l.links.ids.Broker()):
		a.Stored() // a publication never goes back to a broker that it has left
	default:
		a.To, a.Content = to, content
		return a
	}
	return nil
}

func (a *Arrival) checkDestination(r *protocol.Request) ([]protocol.Destination, *protocol.Error) {
	l, limits := a.link, &a.link.links.config.Limits.Limits
	to, err := l.links.targets.Parse(r.Destination, limits)
	if err != nil {
		return nil, err
	}
	// Home takes nothing from a target but replies.
	if len(to) != 1 || !a.transfer && !dest.IsTemporary(to[0]) && (l.IsHome() || to[0].Kind != protocol.Topic) {
		return nil, protocol.Errorf(protocol.Forbidden, "a link cannot publish to %s", r.Destination)
	}
	return to, access.CheckSend(l.user, to, r.ReplyTo, limits)
}

// admitExtensions returns the content to store. Where the format cannot be raised, a transfer with skippable
// fields waits on its home broker. Nobody sends a Publish again, so a Publish loses those fields instead.
func (a *Arrival) admitExtensions(r *protocol.Request, content string) (string, *protocol.Error) {
	if r.Extensions == "" || r.DeliveryMode == protocol.NonPersistent {
		return content, nil
	}
	err := a.link.links.journal.RequireFormat(store.SkippableFieldsFormat, "a message with fields from a newer version of womp")
	if err != nil && !a.transfer {
		return record.WithoutExtensions(content), nil
	}
	return content, err
}

// IsTransfer reports whether the message is routed as a PUT is.
func (a *Arrival) IsTransfer() bool { return a.transfer }

// Death returns the message's death, if it comes from a dead-letter queue. a may be nil.
func (a *Arrival) Death() *backlog.Death {
	if a == nil {
		return nil
	}
	return a.death
}

// Skips reports whether the message stays out of a queue that its virtual topic feeds. a may be nil.
func (a *Arrival) Skips(queue protocol.Destination) bool {
	return a != nil && (!a.transfer || slices.Contains(strings.Split(a.fed, ","), queue.Name))
}

// Price is the price of the record that Stored causes. a may be nil.
func (a *Arrival) Price() int64 {
	if a == nil || !a.transfer {
		return 0
	}
	return a.link.channelPrice(a.link.arrivals.channel, a.ticket)
}

// Stored follows the storing of the message, in the same step.
func (a *Arrival) Stored() {
	if !a.transfer {
		return
	}
	state := &a.link.arrivals
	if !state.unconfirmed {
		a.link.links.journal.Owe(a.Price())
	}
	state.channel.Mark, state.unconfirmed = a.ticket, true
	a.link.markDirty()
}

// Refuse tells home why a transfer was not stored. Home dead-letters the message if the fault is permanent, and otherwise tries again.
func (a *Arrival) Refuse(err *protocol.Error, permanent bool) {
	l := a.link
	if !a.transfer {
		l.links.logger.Debug("dropping a message from a link", "remote", l.conn.Remote, "cause", err)
		return
	}
	f := &linkwire.Control{Verb: linkwire.Refused, Tickets: []string{a.ticket}, Reason: backlog.ShortenReason(err.Error())}
	if permanent {
		f.Flags = linkwire.Dead
	}
	l.arrivals.refusing = true
	l.send(f, 0)
}
