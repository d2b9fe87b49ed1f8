package federation

import (
	"slices"
	"time"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/auth"
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/broker/internal/ids"
	"github.com/wompmq/womp/server/config"
	"github.com/wompmq/womp/server/internal/linkwire"
	"github.com/wompmq/womp/server/internal/record"
)

// retryDelay keeps a message that cannot cross a link, and is not dead-lettered for that, from being tried without a pause.
var retryDelay = protocol.Some(time.Second)

// A Link is one connection to another broker.
type Link struct {
	links  *Links
	conn   Conn
	user   *auth.User // nil on the home side, and if the broker has no users
	status *status    // nil on the target's side

	// What the other broker said in its Hello:
	greeted       bool
	name          string
	version       int // of the frames, as both ends agreed
	maxFrameBytes int

	scope     []protocol.Destination // that the link forwards
	heartbeat container.Timer
	outflow   Queue // of replies and publications, which are not confirmed
	dirty     bool
	released  bool // its connection is evicted or closed
	closed    bool

	// On the home broker:
	proxies proxies
	sending transferState

	// On the target:
	demand   demand
	remote   remoteState
	arrivals arrivalState
}

// IsHome reports whether this broker's own configuration made the link, which therefore needs no login. l may be nil.
func (l *Link) IsHome() bool { return l != nil && l.status != nil }

func (l *Link) isBridge() bool { return l.IsHome() && l.status.config.IsBridge() }

// SetUser follows a reload of the user that the link logged in as.
func (l *Link) SetUser(user *auth.User) { l.user = user }

func (l *Link) send(frame *linkwire.Control, requiredSequence uint64) {
	l.links.host.Send(l.conn, frame, requiredSequence)
}

func (l *Link) close() { l.links.host.Close(l.conn) }

// findDelivery returns the link's delivery with this ticket.
func (l *Link) findDelivery(ticket string) (id DeliveryID, d Delivery, found bool) {
	id.Serial, id.Handle, found = ids.ParseAckID(ticket)
	if found {
		d, found = l.links.host.FindDelivery(id)
	}
	return id, d, found && d.Link == l
}

// Version returns the version of the frames that both ends agreed on.
func (l *Link) Version() int { return l.version }

// Greet sends the target's Hello. With an interval, heartbeats follow.
func (l *Link) Greet(interval time.Duration) { l.greet(&linkwire.Control{}, interval) }

func (l *Link) greet(hello *linkwire.Control, interval time.Duration) {
	ls := l.links
	hello.Verb, hello.Name, hello.MaxFrameBytes = linkwire.Hello, ls.ids.Broker(), ls.config.Limits.MaxFrameBytes
	l.send(hello, 0)
	if interval == 0 {
		return
	}
	l.heartbeat.Fire = func() {
		l.send(&linkwire.Control{Verb: linkwire.Beat}, 0)
		ls.steady.After(interval/2, &l.heartbeat)
	}
	ls.steady.After(interval/2, &l.heartbeat)
}

// messageFaults are the errors that concern one message, and not its link or this broker.
var messageFaults = []protocol.Code{protocol.BadHeader, protocol.BadDestination, protocol.BadXML, protocol.TooLarge}

// Receive takes a frame, and returns the message that the caller must store, if there is one. After an error the caller ends the connection.
func (l *Link) Receive(verb linkwire.Verb, r *protocol.Request, content string) (*Arrival, *protocol.Error) {
	if l.IsHome() && !l.greeted {
		l.version = max(r.Version, linkwire.Version)
	}
	switch {
	case r.Err != nil && (!verb.HasMessage() || !slices.Contains(messageFaults, r.Err.Code)):
		return nil, r.Err
	case !l.greeted && verb != linkwire.Hello:
		return nil, unexpected(verb)
	case verb.HasMessage():
		return l.receiveMessage(verb, r, content)
	}
	f, err := linkwire.Decode(r.Body)
	if err != nil {
		return nil, err
	}
	return nil, l.receiveControl(f)
}

func unexpected(verb linkwire.Verb) *protocol.Error {
	return protocol.Errorf(protocol.BadFrame, "the link's frame %q is unknown, or out of turn", byte(verb))
}

func (l *Link) receiveMessage(verb linkwire.Verb, r *protocol.Request, content string) (*Arrival, *protocol.Error) {
	if r.Err == nil {
		content = l.bindReplyTo(r.ReplyTo, content)
	}
	switch {
	case verb == linkwire.Lend && l.demand.started:
		return nil, l.receiveRemoteDelivery(r, content)
	case verb == linkwire.Transfer && l.arrivals.channel != nil, verb == linkwire.Publish:
		return l.receiveArrival(verb, r, content), nil
	}
	return nil, unexpected(verb)
}

func (l *Link) receiveControl(f *linkwire.Control) *protocol.Error {
	switch home := l.IsHome(); {
	case f.Verb == linkwire.Beat:
	case f.Verb == linkwire.Hello && !l.greeted:
		return l.receiveHello(f)
	case l.isBridge():
		l.receiveFromBridge(f)
	case home && (f.Verb == linkwire.Mark || f.Verb == linkwire.Stored || f.Verb == linkwire.Refused):
		l.receiveTransferResult(f)
	case home && l.status.config.Mode == config.Demand:
		return l.receiveDemand(f)
	case !home && f.Verb == linkwire.Reckon:
		return l.openChannel(f.Name)
	case !home && f.Verb == linkwire.Synced && l.remote.awaitingSync.Len() > 0:
		ack, _ := l.remote.awaitingSync.Pop()
		ack.end(nil)
	default:
		return unexpected(f.Verb)
	}
	return nil
}

func (l *Link) receiveHello(hello *linkwire.Control) *protocol.Error {
	l.greeted, l.name, l.maxFrameBytes = true, hello.Name, hello.MaxFrameBytes
	switch {
	case l.isBridge():
		l.startBridge()
	case l.name == "":
		return unexpected(hello.Verb)
	case l.name == l.links.ids.Broker():
		return protocol.Errorf(protocol.InUse, "that is this broker itself, or one started from a copy of its data")
	case l.IsHome():
		l.startHome()
	case hello.Has(linkwire.OnDemand):
		l.scope = hello.Destinations
		l.startDemand()
	}
	return nil
}

func (l *Link) startHome() {
	ls, cfg := l.links, l.status.config
	inDoubt := ls.transfersTo(string(cfg.Mode) + " " + l.name)
	if other := inDoubt.link; other != nil {
		// These are most likely two nodes of one cluster. This link takes over when the other is lost.
		ls.setState(l.status, stateStandby, "it leads to the same broker as "+other.status.config.URL())
		l.close()
		return
	}
	hello := &linkwire.Control{}
	if cfg.Mode == config.Demand {
		hello.Flags, hello.Destinations = linkwire.OnDemand, l.scope
	}
	l.greet(hello, cfg.Heartbeat)
	l.startTransfers(inDoubt)
	l.openOutflow()
	ls.setState(l.status, stateUp, "")
}

// markDirty notes that the link has something to send at the end of the step.
func (l *Link) markDirty() {
	if !l.dirty {
		l.dirty = true
		l.links.dirty.Push(l)
	}
}

// flush sends in a few frames what a step has gathered.
func (l *Link) flush() {
	l.confirmTransfers()
	if !l.closed {
		// Demand goes first, so that home does not deliver a returned message to a consumer that has gone.
		l.announceDemand()
		l.sendReports()
	}
	l.dirty = false
}

// Outgoing is a delivery that is about to cross a link.
type Outgoing struct {
	Delivery    DeliveryID
	Verb        linkwire.Verb
	ProxyID     string
	Content     string
	Destination string
	Death       *backlog.Death
	// Fed lists the queues that the message's virtual topic fed, if the message is a subscription's copy.
	Fed []protocol.Destination
}

// Frame is what a link makes of an Outgoing.
type Frame struct {
	Content string
	// Subscription names the remote subscription that a Lend is for. In a Transfer it
	// names the queues that the target must not feed again, with commas between them.
	Subscription string
	// RequiredSequence must be committed before the frame is written.
	RequiredSequence uint64
}

// Prepare readies a delivery to one of the link's proxies. If the message cannot cross now, it requeues the message and reports false.
func (l *Link) Prepare(o Outgoing) (f Frame, ok bool) {
	f.Content, f.Subscription = o.Content, o.ProxyID
	if l.isBridge() {
		return f, true
	}
	if l.version < linkwire.SkippableFieldsVersion {
		f.Content = record.WithoutExtensions(f.Content) // that broker would take a skippable field for an error
		if o.Death != nil {
			f.Content = record.EditContent(f.Content, func(m *protocol.Message) { m.TimeToLive = 0 }) // a dead letter's is such a field
		}
	}
	switch o.Verb {
	case linkwire.Transfer:
		f.Subscription = l.forwardedNames(o.Fed)
	case linkwire.Publish:
		f.Subscription = ""
	}
	size := len(f.Content) + len(o.Destination) + len(f.Subscription) + o.Death.TextBytes() + linkwire.Overhead
	if size > l.maxFrameBytes {
		why := protocol.Errorf(protocol.TooLarge, "it takes about %d bytes, and the max-frame of %s is %d", size, l.conn.Remote, l.maxFrameBytes)
		// A consumer on this broker may be able to take what a remote consumer cannot.
		l.links.host.Requeue(o.Delivery, backlog.Outcome{Failed: true, Dead: o.Verb != linkwire.Lend, Delay: retryDelay, Reason: why.Error()})
		return f, false
	}
	if o.Verb == linkwire.Transfer {
		f.RequiredSequence, ok = l.beginTransfer(o.Delivery)
		return f, ok
	}
	return f, true
}

// Release undoes all that the link has set up, except its proxies, which end with the connection.
// The caller calls it when it evicts the connection, and again when the connection is closed.
func (l *Link) Release(closed bool) {
	ls := l.links
	l.released, l.closed = true, closed
	ls.steady.Stop(&l.heartbeat)
	ls.replyLinks = container.Without(ls.replyLinks, l)
	l.removeInterests()
	l.stopTransfers()
	ls.demanding = container.Without(ls.demanding, l)
	l.discardRemoteDeliveries()
	if ch := l.arrivals.channel; ch != nil && ch.link == l && closed {
		ch.link = nil
	}
	if s := l.status; s != nil && s.link == l {
		s.link = nil
		if s.state == stateUp {
			s.state, s.since = stateDown, ls.wall.Now()
		}
	}
}
