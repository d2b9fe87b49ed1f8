package broker

import (
	"strings"
	"sync/atomic"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/auth"
)

// Where there are users, a connection that has not logged in may stay for
// loginTime, and have strangerBytes of replies wait, and as much of requests.
const (
	loginTime     = 10 * time.Second
	strangerBytes = 16 << 10
)

var errShuttingDown = protocol.Errorf(protocol.ShuttingDown, "the server is stopping")

// A Conn is a client's connection, on any transport.
type Conn struct {
	// Owner is for the driver.
	Owner any

	broker                *Broker
	id, transport, remote string
	since                 int64
	clientID              string
	user                  *auth.User // nil where the server has no users
	trusted               atomic.Bool
	order, stranger       link[Conn]

	ask          ask // the request being run
	pending      fifo[pendingRequest]
	pendingBytes int
	suspended    bool   // the request being run waits for a job or a message
	throttled    bool   // the next request waits for the disk
	paused       bool   // the driver has been told to stop reading
	polls        int    // unanswered GETs
	fence        uint64 // the sequence of its last persistent PUT
	unconfirmed  uint64 // the sequence of its last quiet request that made a record

	outbox      fifo[Output]
	outboxBytes int
	writing     []Output
	flushing    bool
	awaiting    bool
	wroteAt     int64
	starved     list[consumer] // wait for room in the outbox

	consumers       list[consumer]
	subscriptions   map[string]*consumer
	subscriptionIDs int
	orphans         list[group]
	transactions    []*transaction
	temporaries     []protocol.Destination
	replyQueue      *queue
	replyConsumer   *consumer

	peer    *peer     // where it is a link
	errands []*errand // that no reply vouches for yet

	heartbeat time.Duration
	heard     int64
	watchdog  timer // for a login, then for silence
	linger    timer
	finishing bool // no more requests will come
	evicted   bool // those that do are ignored
	closed    bool
}

// ID is the connection's name in STATS and KICK. It is safe without the lock.
func (c *Conn) ID() string { return c.id }

// Remote is the client's address. It is safe without the lock.
func (c *Conn) Remote() string { return c.remote }

// Trusted reports whether the client has logged in, or need not. It is safe without the lock.
func (c *Conn) Trusted() bool { return c.trusted.Load() }

// idle reports whether every request has been answered.
func (c *Conn) idle() bool { return !c.suspended && c.pending.len() == 0 && c.polls == 0 }

// Open admits a connection.
func (b *Broker) Open(transport, remote string) (*Conn, *protocol.Error) {
	if b.stopping {
		return nil, errShuttingDown
	}
	limit := b.config.Limits.MaxConnections
	if len(b.conns) >= limit && b.strangers.len > 0 {
		b.Close(b.strangers.front()) // or connections that never log in could keep the users out
	}
	if len(b.conns) >= limit {
		return nil, protocol.Errorf(protocol.TooLarge, "the server has its max-connections of %d", limit)
	}
	c := &Conn{broker: b, id: formatNumber(b.ids.take()), transport: transport, remote: remote, since: b.now.Wall}
	c.watchdog.fire = func() { b.watch(c) }
	c.linger.fire = func() { b.Close(c) }
	b.conns[c.id] = c
	b.connOrder.push(&c.order, c)
	if c.trusted.Store(!b.users.Required()); !c.Trusted() {
		b.strangers.push(&c.stranger, c)
		b.after(loginTime, &c.watchdog)
	}
	return c, nil
}

func (b *Broker) trust(c *Conn) {
	c.trusted.Store(true)
	c.stranger.unlink()
	b.steady.stop(&c.watchdog)
	b.runnable.push(c) // it has more room now
}

// share returns how much of a bound on each connection this one gets.
func (c *Conn) share(bytes int) int {
	if c.Trusted() {
		return bytes
	}
	return strangerBytes
}

// patience is how long a closing connection may leave its last outputs unread.
func (c *Conn) patience() time.Duration {
	if c.Trusted() {
		return lingerTime
	}
	return loginTime
}

// Heard notes that the client has sent something.
func (b *Broker) Heard(c *Conn) { c.heard = b.now.Steady }

func (b *Broker) watch(c *Conn) {
	if !c.Trusted() {
		b.evict(c, protocol.Errorf(protocol.Unauthenticated, "no login within %s", loginTime), "")
		return
	}
	if c.paused {
		b.Heard(c)
	}
	if silence := time.Duration(b.now.Steady-c.heard) * time.Millisecond; silence < 2*c.heartbeat {
		b.after(2*c.heartbeat-silence, &c.watchdog)
		return
	}
	b.logger.Warn("closing a connection that missed its heartbeats", "connection", c.id, "remote", c.remote)
	b.Close(c)
}

// Finish notes that the client will send no more. What it has sent is run and
// answered, without waiting for messages, and then the connection closes.
func (b *Broker) Finish(c *Conn) {
	if c.finishing || c.closed {
		return
	}
	c.finishing = true
	b.steady.stop(&c.watchdog)
	b.after(c.patience(), &c.linger)
	for _, consumer := range c.consumers.items() {
		for p := range consumer.polls.all {
			b.stopWaiting(p)
		}
		for d := range consumer.staged.all {
			if d.poll != nil {
				b.stopWaiting(d.poll)
			}
		}
		b.concludePolls(consumer)
	}
	b.flush(c)
}

// evict tells a client why it must go, and closes its connection once it has read that.
func (b *Broker) evict(c *Conn, why *protocol.Error, subscription string) {
	if c.evicted || c.closed {
		return
	}
	if c.isHome() {
		b.LinkFailed(c.peer.status.config.LinkKey, why)
		b.Close(c)
		return
	}
	b.logger.Warn("closing a connection", "connection", c.id, "remote", c.remote, "cause", why)
	c.evicted = true
	c.pending, c.pendingBytes = fifo[pendingRequest]{}, 0
	b.Finish(c)
	b.dissolve(c, false)
	b.send(c, &Output{status: protocol.StatusError, subscription: subscription, reply: &protocol.Reply{Err: why}})
}

// Close ends a connection at once, and returns what it holds.
func (b *Broker) Close(c *Conn) {
	if c.closed {
		return
	}
	c.closed = true
	b.steady.stop(&c.watchdog)
	b.steady.stop(&c.linger)
	b.dissolve(c, !b.stopping)
	b.discardOutbox(c)
	c.pending = fifo[pendingRequest]{}
	c.order.unlink()
	c.stranger.unlink()
	delete(b.conns, c.id)
	if b.clientIDs[c.clientID] == c {
		delete(b.clientIDs, c.clientID)
	}
	b.effects.Closed = append(b.effects.Closed, c)
}

// dissolve gives up everything that a connection holds.
func (b *Broker) dissolve(c *Conn, blame bool) {
	const reason = "its consumer's connection closed"
	if c.peer != nil {
		b.unlink(c.peer)
		blame = false // a bad network must not make dead letters
	}
	for len(c.transactions) > 0 {
		b.rollBack(c, c.transactions[0], blame, reason)
	}
	for _, consumer := range c.consumers.items() {
		if d := consumer.unsettled.front(); d != nil && blame {
			b.abandon(d, reason)
		}
		for d := consumer.unsettled.front(); d != nil; d = consumer.unsettled.front() {
			b.giveBack(d, outcome{})
		}
		b.end(consumer)
	}
	temporaries := c.temporaries
	c.temporaries = nil // or each removal would search them all
	for _, d := range temporaries {
		b.removeTemporary(c, d)
	}
}

func (b *Broker) connect(c *Conn, r *protocol.Request) *protocol.Error {
	if !b.users.Required() || c.user != nil && r.Login == "" {
		return b.welcome(c, r, c.user)
	}
	if r.Login == "" {
		return protocol.Errorf(protocol.Unauthenticated, "this server has users: CONNECT needs a login and a passcode")
	}
	if user := b.users.Cached(r.Login, r.Passcode); user != nil {
		return b.welcome(c, r, user)
	}
	r = cloneRequest(r)
	users := b.users
	var user *auth.User
	var err error
	b.await(c, false, func(env Env) error {
		user, err = env.Login(users, r.Login, r.Passcode)
		return nil
	}, func() *protocol.Error {
		switch {
		case users != b.users:
			return b.connect(c, r)
		case err != nil:
			b.logger.Warn("a login failed", "login", abridge(r.Login, 100), "remote", c.remote)
			return asRefusal(err, protocol.Unauthenticated)
		}
		return b.welcome(c, r, user)
	})
	return nil
}

func (b *Broker) welcome(c *Conn, r *protocol.Request, user *auth.User) *protocol.Error {
	if c.user != nil && c.user.Name() != user.Name() {
		return protocol.Errorf(protocol.Forbidden, "this connection is logged in as %q; open another for another user", c.user.Name())
	}
	if r.ClientID != "" && r.ClientID != c.clientID {
		if c.clientID != "" {
			return protocol.Errorf(protocol.InUse, "this connection already has the client-id %q", c.clientID)
		}
		if other := b.clientIDs[r.ClientID]; other != nil {
			return protocol.Errorf(protocol.InUse, "client-id %q is held by connection %s", r.ClientID, other.id)
		}
		c.clientID = strings.Clone(r.ClientID)
		b.clientIDs[c.clientID] = c
	}
	c.user = user
	b.trust(c)
	if r.Heartbeat > 0 {
		c.heartbeat = min(r.Heartbeat, maxRetryDelay)
	}
	if c.heartbeat > 0 && !c.finishing {
		b.Heard(c)
		b.after(2*c.heartbeat, &c.watchdog)
	}
	b.reply(c, &protocol.Reply{Version: 1, Connection: c.id}, 0)
	return nil
}

func (b *Broker) kick(c *Conn, r *protocol.Request) *protocol.Error {
	if !c.user.MayAll(auth.Admin) {
		return protocol.Errorf(protocol.Forbidden, `KICK needs admin=">", which user %q lacks`, c.user.Name())
	}
	if b.abandonPledges(c, r.Connection) {
		b.ok(c)
		return nil
	}
	target := b.conns[r.Connection]
	if target == nil {
		return protocol.Errorf(protocol.NotFound, "there is no connection %q; STATS with the flag connections lists them", r.Connection)
	}
	b.ok(c)
	if target == c {
		b.evict(c, protocol.Errorf(protocol.ShuttingDown, "this connection kicked itself"), "")
	} else {
		b.logger.Info("kicking a connection", "connection", target.id, "remote", target.remote, "by", c.id)
		b.Close(target)
	}
	return nil
}
