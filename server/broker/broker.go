// Package broker is the queue manager. It has every rule of messaging, and no
// sockets, files, concurrency or clock.
//
// Its driver holds one lock around each step:
//
//	b.Begin(now)
//	b.Submit(conn, …)   // or Written, Done, Tick, …
//	b.End(&effects)
//
// A step changes state at once, and appends its records to the log as one
// atomic batch. Replies and deliveries wait in their connections' outboxes until
// the log has committed the batch that they depend on. Whatever is slow or needs
// a file leaves as a Job, whose result is the input of a later step. A step does
// at most a quantum of work, and postpones the rest.
//
// This package holds what depends on everything else: the commands, dispatch,
// transactions and outboxes. The parts that can stand alone are under internal.
//
// It is part of the server, not a public API.
package broker

import (
	"cmp"
	"log/slog"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/auth"
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/broker/internal/dedup"
	"github.com/wompmq/womp/server/broker/internal/dest"
	"github.com/wompmq/womp/server/broker/internal/federation"
	"github.com/wompmq/womp/server/broker/internal/ids"
	"github.com/wompmq/womp/server/broker/internal/journal"
	"github.com/wompmq/womp/server/broker/internal/quantum"
	"github.com/wompmq/womp/server/broker/internal/quota"
	"github.com/wompmq/womp/server/broker/internal/route"
	"github.com/wompmq/womp/server/config"
	"github.com/wompmq/womp/server/internal/foreign"
	"github.com/wompmq/womp/store"
)

// Time is a moment on two clocks, in milliseconds. What outlives a restart
// (expiry, delays) follows Wall. Waits and timeouts follow Steady, so that
// setting the machine's clock drops no client.
type Time struct {
	Wall, Steady int64
}

// Log takes a broker's records. No method blocks.
type Log interface {
	// Append returns the batch's sequence number. The numbers count from 1.
	Append(batch *store.Batch, urgent bool) uint64
	Hurry()
	Committed() uint64
	Unsynced() int64
	// Room is the price of the messages that the disk still takes. Beyond it there is still space to remove them.
	Room() int64
}

// HeadroomLog is a Log that has space for consumers' records beyond its Room.
type HeadroomLog interface {
	// Headroom is the price of the records that the disk still takes, beside all removals and compaction.
	Headroom() int64
}

// SettlementLog is a Log that has space beyond its Headroom for the records that acknowledging a message takes.
type SettlementLog interface {
	// SettlementRoom is the price of such records that the disk still takes. It includes the Headroom.
	SettlementRoom() int64
}

// State is what a Log has kept.
type State interface {
	Values(visit func(key, value string) error) error
	Entries(visit func(store.Entry) error) error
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

	ForeignLog *foreign.Log // shared with the adapters; nil for one of the broker's own
}

// Broker is not safe for concurrent use.
type Broker struct {
	config  *config.Config
	users   *auth.Users
	logger  *slog.Logger
	cluster Cluster

	foreignLog *foreign.Log

	// The parts, each of which owns its data.
	wall, steady container.Timers
	journal      *journal.Writer
	ids          *ids.Generator
	backlogs     *backlog.Pool
	router       *route.Router
	policies     *route.Policies
	duplicates   *dedup.Duplicates
	producers    *dedup.Producers
	links        *federation.Links
	quotas       quota.Ledger

	// Who has what. A change to one of these often changes the others.
	conns        connTable
	queues       queueTable
	topics       topicTable
	wildcards    wildcardTable
	groups       groupTable
	advisories   advisoryTable
	deliveries   deliveryTable
	transactions transactionTable
	branches     branchTable
	schedules    scheduleTable
	deferred     deferredRecords
	usage        usage

	cacheHolders    cacheHolders
	maxFiledEntries int // in all indexes

	lastLargeReport *task // see Report.countRows

	stopping bool
	failure  *protocol.Error // of the log

	meter     *quantum.Meter
	work      workLists
	postponed postponedWork
	throttle  throttle
	effects   Effects
	buffers   buffers
}

// usage is what counts against the server's limits, or shows in its totals.
type usage struct {
	consumers int    // and durable subscriptions
	totals    totals // of every queue that there has been
}

// buffers is memory that one request after another uses, so that a PUT, its delivery
// and its ACK allocate nothing (BenchmarkDelivery). No result is left in it.
//
// Reused memory is cleared and then filled in field by field. Go would build a literal
// with fields aside and then copy it, and those copies are 3% of the benchmark W3.
type buffers struct {
	targets    dest.TargetCache
	message    message
	plan       plan
	deliveries []*delivery
	view       protocol.Message
	record     []byte
	outputs    outputPool
}

func newBroker(o Options, now Time) *Broker {
	checker, _ := o.Cluster.(journal.FormatChecker)
	b := &Broker{
		config: o.Config, users: o.Users, logger: o.Logger, cluster: o.Cluster, policies: route.NewPolicies(o.Config),
		maxFiledEntries: maxFiledEntries,
		journal:         journal.New(o.Log, o.Scratch, checker), ids: ids.New(o.Seed),
		conns:  connTable{byID: map[string]*Conn{}, byClientID: map[string]*Conn{}},
		topics: topicTable{version: 1},
	}
	b.foreignLog = cmp.Or(o.ForeignLog, foreign.NewLog(o.Logger))
	b.setTime(now)
	b.backlogs = backlog.NewPool(&b.wall)
	b.meter = &b.backlogs.Meter
	b.duplicates = dedup.NewDuplicates(b.journal, &b.wall, b.meter, b.logger)
	b.producers = dedup.NewProducers(b.journal, &b.wall)
	b.links = federation.New(federation.Options{
		Host: &linkHost{b}, Journal: b.journal, IDs: b.ids, Wall: &b.wall, Steady: &b.steady, Logger: b.logger,
	})
	b.initSchedules()
	b.groups.init(&b.steady, b.meter)
	b.topics.sweep.Fire = b.forgetIdleTopics
	b.wildcards.sweep.Fire = b.dropIdleWildcards
	b.conns.batchTimer.Fire = b.flushAwaitingSync
	b.deliveries.countTimer.Fire = b.recordDeliveryCounts
	b.deferred.retry.Fire = b.writeDeferred
	return b
}

// Name is the broker's random identity, with which its message ids begin.
func (b *Broker) Name() string { return b.ids.Broker() }

// Room is how many more bytes of messages the log takes.
func (b *Broker) Room() int64 { return b.journal.LogRoom() }

// Connections is the number of connections that are not yet closed.
func (b *Broker) Connections() int { return len(b.conns.byID) }

// Shutdown refuses further requests, and closes each connection once it has been
// sent its replies. No delivery counts a failure for that.
func (b *Broker) Shutdown() {
	b.stopping = true
	b.resumeSyncedTasks()
	b.startTask(func(t *task) {
		for c := range paced(t, 2, b.conns.order.Walk) {
			b.Finish(c)
			if b.failure != nil {
				c.throttled = false
				b.work.runnable.Push(c)
			}
		}
	})
}

// Fail shuts down a broker whose log will commit no more. The requests that wait for the log are answered with why.
func (b *Broker) Fail(why *protocol.Error) {
	b.failure = why
	b.Shutdown()
}

// CloseAll closes the connections that a shutdown has waited for long enough, and finishes all postponed work.
func (b *Broker) CloseAll() {
	b.stopping = true
	for _, c := range b.conns.order.Items() {
		b.Close(c)
	}
	b.finishTasks()
}
