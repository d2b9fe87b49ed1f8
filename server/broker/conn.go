package broker

import (
	"sync/atomic"
	"time"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/auth"
	"github.com/wompmq/womp/server/broker/internal/access"
	"github.com/wompmq/womp/server/broker/internal/federation"
	"github.com/wompmq/womp/server/broker/internal/ids"
	"github.com/wompmq/womp/server/broker/internal/quota"
)

// lingerTime is how long a closing connection may leave its last outputs unread.
const lingerTime = time.Minute

var errShuttingDown = protocol.Errorf(protocol.ShuttingDown, "the server is stopping")

// connTable is the connections that are not yet closed.
type connTable struct {
	byID            map[string]*Conn
	byClientID      map[string]*Conn
	order           container.List[Conn]
	unauthenticated container.List[Conn] // the oldest first

	awaitingSync []*Conn         // their next output waits for the log
	batchTimer   container.Timer // ends the batching of their writes if the log stalls
}

// A Conn is a client's connection, on any transport.
type Conn struct {
	// Owner is for the driver.
	Owner any

	broker                *Broker
	number                uint64
	id, transport, remote string
	since                 int64
	clientID              string
	takeOverName          string         // see extension.FlagTakeOver
	user                  *auth.User     // nil where the server has no users
	account               *quota.Account // of the user who logged in
	trusted               atomic.Bool
	logsInLate            bool             // see extension.FlagLateLogin
	link                  *federation.Link // if the connection leads to another broker
	scheduler             *scheduler       // if the connection has no client, and fires schedules

	inTable, inUnauthenticated, inAdvised container.Node[Conn]

	current      request // the memory of the request that is running
	pending      container.FIFO[pendingRequest]
	pendingBytes int
	suspended    bool // the current request waits for a job, a message or the log
	throttled    bool // the next request waits for the disk
	paused       bool // the driver has been told to stop reading
	gets         int  // that are unanswered

	stored              storeRate
	afterThrottle       func() *protocol.Error  // the rest of the current request, if that waits for the log
	lastPutSequence     uint64                  // of its last persistent PUT
	unconfirmedSequence uint64                  // of its last quiet request that made a record
	pendingAcks         *federation.PendingAcks // that no reply has confirmed yet

	outbox  outbox
	transit transit

	consumers       container.List[consumer]
	subscriptions   container.Map[string, *consumer]
	subscriptionIDs int
	transactions    []*transaction
	pauses          container.Map[pauseKey, *pause] // that ended consumers have left
	temporaries     container.OrderedSet[protocol.Destination]
	replyQueue      *queue
	replyConsumer   *consumer
	advisoryTag     uint64 // see extension.FlagAdvisories
	lastDiscarded   uint64 // the serial of the newest delivery that ended because its link was lost
	releasing       *task  // gives up what the connection holds
	connIndexes

	heartbeat time.Duration
	heardAt   int64
	watchdog  container.Timer // for a login, and then for silence
	linger    container.Timer
	finishing bool // no more requests will come
	evicted   bool // any that do come are ignored
	released  bool // it is evicted or closed, and is giving up what it holds
	closed    bool

	outputLost bool // nothing reaches the client any more, but its requests are still run
}

// ID is the connection's name in STATS and KICK. It is safe without the lock.
func (c *Conn) ID() string { return c.id }

// Remote is the client's address. It is safe without the lock.
func (c *Conn) Remote() string { return c.remote }

// Trusted reports whether the client has logged in, or need not. It is safe without the lock.
func (c *Conn) Trusted() bool { return c.trusted.Load() }

// idle reports whether every request has been answered.
func (c *Conn) idle() bool { return !c.suspended && c.pending.Len() == 0 && c.gets == 0 }

// Open admits a connection.
func (b *Broker) Open(transport, remote string) (*Conn, *protocol.Error) {
	if b.stopping {
		return nil, errShuttingDown
	}
	conns, limit := &b.conns, b.config.Limits.MaxConnections
	if len(conns.byID) >= limit && conns.unauthenticated.Len() > 0 {
		b.Close(conns.unauthenticated.Front()) // or connections that never log in could keep the users out
	}
	if len(conns.byID) >= limit {
		return nil, protocol.Errorf(protocol.TooLarge, "the server has its max-connections of %d", limit)
	}
	c := &Conn{broker: b, number: b.ids.Take(), transport: transport, remote: remote, since: b.wall.Now()}
	c.id = ids.Format(c.number)
	c.watchdog.Fire = func() { b.checkSilence(c) }
	c.linger.Fire = func() { b.endLinger(c) }
	conns.byID[c.id] = c
	conns.order.PushBack(&c.inTable, c)
	c.trusted.Store(!b.users.Required())
	if !c.Trusted() {
		conns.unauthenticated.PushBack(&c.inUnauthenticated, c)
		b.steady.After(loginTimeout, &c.watchdog)
	}
	return c, nil
}

// Finish notes that the client will send no more. What it has sent is run and
// answered, without waiting for messages, and then the connection closes.
func (b *Broker) Finish(c *Conn) {
	if c.finishing || c.closed {
		return
	}
	c.finishing = true
	b.steady.Stop(&c.watchdog)
	b.steady.After(c.closeTimeout(), &c.linger)
	b.stopAllWaiting(c)
	c.markWritable()
}

// LoseOutput notes that nothing more can reach the client, as after a reset. The connection is given no more
// messages, and its GETs stop waiting. Its requests are still run, so the driver submits those that
// have arrived and then calls Finish. A link closes at once, because its other end sends its frames again.
func (b *Broker) LoseOutput(c *Conn) {
	switch {
	case c.outputLost || c.closed:
	case c.link != nil:
		b.Close(c)
	default:
		c.outputLost = true
		b.stopAllWaiting(c)
		c.markWritable()
	}
}

// endLinger closes a finishing connection, unless its requests wait for the server and not for the client to read.
func (b *Broker) endLinger(c *Conn) {
	if c.Trusted() && c.outbox.writing == nil && !c.idle() {
		b.steady.After(c.closeTimeout(), &c.linger)
		return
	}
	b.Close(c)
}

// closeTimeout is how long the connection may leave its last outputs unread.
func (c *Conn) closeTimeout() time.Duration {
	if c.Trusted() {
		return lingerTime
	}
	return loginTimeout
}

// evict tells a client why it must go, and closes its connection once it has read that.
func (b *Broker) evict(c *Conn, why *protocol.Error, subscription string) {
	if c.evicted || c.closed {
		return
	}
	if c.link.IsHome() {
		b.LinkFailed(c.link.Key(), why)
		b.Close(c)
		return
	}
	b.logger.Warn("closing a connection", "connection", c.id, "remote", c.remote, "cause", why)
	c.evicted = true
	c.pending, c.pendingBytes = container.FIFO[pendingRequest]{}, 0
	c.chargeRequests()
	b.Finish(c)
	b.release(c, false)
	c.send(&Output{status: protocol.StatusError, subscription: subscription, reply: &protocol.Reply{Err: why}})
}

// Close ends a connection at once, and requeues the messages that it holds.
func (b *Broker) Close(c *Conn) {
	if c.closed {
		return
	}
	if c.scheduler != nil {
		c.scheduler.abandon()
		return
	}
	c.closed = true
	b.steady.Stop(&c.watchdog)
	b.steady.Stop(&c.linger)
	b.release(c, !b.stopping && !c.evicted)
	c.pending = container.FIFO[pendingRequest]{}
	c.inTable.Remove()
	c.inUnauthenticated.Remove()
	delete(b.conns.byID, c.id)
	c.account.AddConnections(-1)
	if b.conns.byClientID[c.clientID] == c {
		delete(b.conns.byClientID, c.clientID)
	}
	b.effects.Closed = append(b.effects.Closed, c)
}

// kick runs KICK.
func (b *Broker) kick(req *request, r *protocol.Request) *protocol.Error {
	c := req.conn
	if err := access.CheckAdmin(c.user, "KICK"); err != nil {
		return err
	}
	abandoned := b.links.AbandonTransfers(r.Connection, c.id)
	if abandoned {
		req.awaitRecords()
		req.ok()
		return nil
	}
	target := b.conns.byID[r.Connection]
	if target == nil {
		return protocol.Errorf(protocol.NotFound, "there is no connection %q; STATS with the flag connections lists them", r.Connection)
	}
	req.ok()
	if target == c {
		b.evict(c, protocol.Errorf(protocol.ShuttingDown, "this connection kicked itself"), "")
	} else {
		b.logger.Info("kicking a connection", "connection", target.id, "remote", target.remote, "by", c.id)
		b.Close(target)
	}
	return nil
}
