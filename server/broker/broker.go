// Package broker is the queue manager: every rule of messaging, and no sockets,
// files, goroutines or clock.
//
// Its driver holds one lock around each step:
//
//	b.Begin(now)
//	b.Submit(conn, …)   // or Written, Done, Tick, …
//	b.End(&effects)
//
// A step changes state at once, and appends its records to the log as one
// atomic batch. What it must tell clients waits in their outboxes until the log
// has committed the batch that it rests on. Whatever is slow or needs a file
// leaves as a Job, whose result is the input of a later step.
//
// This package is part of the server, not a public API.
package broker

import (
	"log/slog"
	"math/rand/v2"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/auth"
	"github.com/wompmq/womp/server/config"
	"github.com/wompmq/womp/store"
)

// Time is a moment on two clocks, in milliseconds. What outlives a restart
// (expiry, delays) follows Wall. Waits and timeouts follow Steady, so that
// setting the machine's clock drops no client.
type Time struct {
	Wall, Steady int64
}

// Options is what a broker is made from.
type Options struct {
	Config  *config.Config
	Users   *auth.Users
	Log     Log
	Scratch Log     // for bodies that must leave memory but need not outlive a restart
	Cluster Cluster // nil on a single node
	Logger  *slog.Logger
	Seed    [32]byte // for unguessable names
}

// Effects is the work that a step leaves for its driver, outside the lock.
type Effects struct {
	Writes  []Write
	Jobs    []*Job
	Resumed []*Conn // may be read from again
	Closed  []*Conn
}

// Reset empties e and keeps its capacity.
func (e *Effects) Reset() {
	clear(e.Writes)
	clear(e.Jobs)
	clear(e.Resumed)
	clear(e.Closed)
	e.Writes, e.Jobs, e.Resumed, e.Closed = e.Writes[:0], e.Jobs[:0], e.Resumed[:0], e.Closed[:0]
}

// Broker is not safe for concurrent use.
type Broker struct {
	config *config.Config
	users  *auth.Users
	router *router
	logger *slog.Logger
	random *rand.ChaCha8
	nodes  Cluster

	now          Time
	wall, steady timers
	journal      journal
	ids          ids
	format       store.Format // that the log has been raised to
	cache        cache

	queues        map[protocol.Destination]*queue
	queueOrder    list[queue]
	queueNumber   uint32 // the last one given out
	queuedBytes   int64  // what --max-store bounds
	queuePatterns trie[*consumer]
	spareChunks   []*chunk
	doomed        []*queue
	reaper        timer
	totals        totals // of every queue that there has been

	topics          topics
	temporaryTopics int
	subscriptions   map[identity]*queue
	groups          groups
	deliveries      deliveries
	marks           marks
	producers       producers
	links           links
	deferred        deferredRecords

	conns            map[string]*Conn
	connOrder        list[Conn]
	strangers        list[Conn] // have not logged in; the oldest first
	clientIDs        map[string]*Conn
	consumerCount    int
	transactionBytes int64
	stopping         bool
	failure          *protocol.Error

	// Work that a step finishes before it ends.
	called    fifo[call]      // are awaited by key or id
	dirty     fifo[*queue]    // have messages that a consumer may want
	nudged    fifo[*tap]      // have messages of their own
	woken     fifo[*consumer] // have credit again
	repolling fifo[*consumer] // have a GET whose message went before it could be sent
	loadable  fifo[*consumer] // have staged deliveries and no job
	runnable  fifo[*Conn]     // can go on with their requests
	writable  fifo[*Conn]

	awaiting  []*Conn // their next output waits for the log
	gathering timer   // ends their wait if the log stalls
	throttled []*Conn // their next PUT waits for the disk
	effects   Effects

	spareOutputs spareOutputs

	// Reused by each request, so that the common ones allocate nothing.
	parsed   parsedTargets
	incoming message
	plan     plan
	named    []*delivery
	view     protocol.Message
	record   []byte
}

// Name is the broker's random identity, with which its message ids begin.
func (b *Broker) Name() string { return b.ids.prefix }

// Begin starts a step.
func (b *Broker) Begin(now Time) {
	b.now = now
	b.journal.firstID = b.ids.next
	if b.journal.advance() {
		b.flushAwaiting()
	}
	if len(b.throttled) > 0 && !b.journal.behind() {
		for _, c := range b.throttled {
			c.throttled = false
			b.runnable.push(c)
		}
		b.throttled = nil
	}
}

// End finishes a step, and swaps its effects into e, which must be empty.
func (b *Broker) End(e *Effects) {
	for {
		b.dispatchAll()
		if c, ok := b.repolling.pop(); ok {
			b.servePolls(c)
		} else if c, ok := b.runnable.pop(); ok {
			b.run(c)
		} else if p, ok := b.links.stirred.pop(); ok {
			b.flushLink(p)
		} else if c, ok := b.writable.pop(); ok {
			b.take(c)
		} else if c, ok := b.loadable.pop(); ok {
			b.load(c)
		} else {
			break
		}
	}
	b.saveProducers()
	b.renewIDs()
	b.journal.seal()
	*e, b.effects = b.effects, *e
}

// Tick does a bounded part of what has come due.
func (b *Broker) Tick() {
	b.steady.run(b.now.Steady)
	b.wall.run(b.now.Wall)
}

// Deadline is the Steady time at which Tick next has work, if nothing else happens first.
func (b *Broker) Deadline() int64 {
	const longest = 1000 // so that a change of the wall clock is noticed
	return b.now.Steady + min(b.steady.until(b.now.Steady), b.wall.until(b.now.Wall), longest)
}

// Configure changes the settings of a running broker. It closes the connections
// whose user is gone, or may no longer receive what they are subscribed to.
func (b *Broker) Configure(cfg *config.Config, users *auth.Users) error {
	router, err := newRouter(cfg)
	if err != nil {
		return err
	}
	b.config, b.users, b.router = cfg, users, router
	for _, q := range b.queueOrder.items() {
		q.policy = cfg.Policy(q.destination)
	}
	for _, q := range b.subscriptions {
		q.policy = cfg.Policy(q.subscription.topics[0])
	}
	b.rewireTopics()
	for _, entry := range cfg.Queues {
		if d := entry.Pattern; d.Kind == protocol.Queue && !d.IsPattern() {
			b.ensureQueue(nil, d)
		}
	}
	b.configureLinks()
	for _, c := range b.connOrder.items() {
		b.reauthorize(c)
	}
	return nil
}

// Shutdown refuses further requests, and closes each connection once it has
// been told what it is owed. No delivery is blamed for it.
func (b *Broker) Shutdown() {
	b.stopping = true
	for _, c := range b.connOrder.items() {
		b.Finish(c)
	}
}

// Fail shuts down a broker whose log will commit no more. The requests that wait for it are answered with why.
func (b *Broker) Fail(why *protocol.Error) {
	b.failure = why
	b.Shutdown()
	for c := range b.connOrder.all {
		c.throttled = false
		b.runnable.push(c)
	}
}

// CloseAll closes the connections that a shutdown has waited for long enough.
func (b *Broker) CloseAll() {
	for _, c := range b.connOrder.items() {
		b.Close(c)
	}
}

// Connections is the number of connections that are not yet closed.
func (b *Broker) Connections() int { return len(b.conns) }
