package broker_test

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/auth"
	"github.com/wompmq/womp/server/broker"
	"github.com/wompmq/womp/server/config"
	"github.com/wompmq/womp/store"
)

// BenchmarkDelivery is the broker's own cost of one message: its PUT, its
// delivery, rendered, and its ACK. There is no socket or disk to hide it. Each
// case should stay within twice the base, and so should a message that a
// selector consumer passes over.
func BenchmarkDelivery(b *testing.B) {
	named := func(format string, n int) (names []string) {
		for i := range n {
			names = append(names, fmt.Sprintf(format, i))
		}
		return names
	}
	b.Run("base", func(b *testing.B) {
		m := newBenchmarkDriver(b)
		m.subscribe("orders.0", "")
		m.run(func(int, *protocol.Request) {})
	})
	b.Run("1000000-ready", func(b *testing.B) {
		m := newBenchmarkDriver(b)
		m.fill(1_000_000, func(int, *protocol.Request) {})
		m.subscribe("orders.0", "")
		m.run(func(int, *protocol.Request) {})
	})
	b.Run("100000-groups", func(b *testing.B) {
		m, groups := newBenchmarkDriver(b), named("order-%d", 100_000)
		group := func(i int, r *protocol.Request) { r.Group = groups[i%len(groups)] }
		m.fill(len(groups), group)
		m.subscribe("orders.0", "")
		m.run(group)
	})
	b.Run("10000-queues", func(b *testing.B) {
		m, queues := newBenchmarkDriver(b), named("orders.%d", 10_000)
		m.subscribe("orders.*", "")
		m.run(func(i int, r *protocol.Request) { r.Destination = queues[i%len(queues)] })
	})
	b.Run("1000-wildcards", func(b *testing.B) {
		m, topics := newBenchmarkDriver(b), named("topic://prices.%d.bid", 1000)
		for _, pattern := range named("topic://prices.%d.>", len(topics)) {
			m.subscribe(pattern, "")
		}
		m.run(func(i int, r *protocol.Request) { r.Destination = topics[i%len(topics)] })
	})
	b.Run("10000-gets-waiting-by-key", func(b *testing.B) {
		m := newBenchmarkDriver(b)
		waiter, _ := m.broker.Open("test", "")
		m.fill(1000, func(int, *protocol.Request) {})
		for _, key := range named("reply-%d", 10_000) {
			m.requests[0] = protocol.Request{Command: protocol.Get, RequestID: key, Wait: time.Hour}
			m.requests[0].Destination, m.requests[0].Key = "orders.0", key
			m.submit(waiter, 1)
		}
		m.subscribe("orders.0", "")
		m.run(func(int, *protocol.Request) {})
	})
	b.Run("selector-1-in-10000", func(b *testing.B) {
		m, headers := newBenchmarkDriver(b), [2][]protocol.XHeader{{{Name: "rare", Value: "yes"}}, {{Name: "rare", Value: "no"}}}
		mark := func(i int, r *protocol.Request) { r.XHeaders = headers[min(i%10_000, 1)] }
		m.subscribe("orders.0", "rare = 'yes'")
		m.fill(100_000, mark)
		m.subscribe("orders.0", "")
		m.run(mark)
	})
}

// BenchmarkWildcardGet takes one message at a time from many queues that all have some.
func BenchmarkWildcardGet(b *testing.B) {
	for _, queues := range []int{1, 10_000} {
		b.Run(fmt.Sprint(queues, "-queues"), func(b *testing.B) {
			m := newBenchmarkDriver(b)
			spread := func(i int, r *protocol.Request) { r.Destination = fmt.Sprint("orders.", i%queues) }
			m.fill(10_000, spread)
			for n := 0; b.Loop(); n++ {
				if n%millBatch == 0 {
					m.put(n, spread)
				}
				m.requests[0], m.ackIDs = protocol.Request{Command: protocol.Get}, m.ackIDs[:0]
				m.requests[0].Destination = "orders.*"
				m.submit(m.consumer, 1)
				is(b, "messages", len(m.ackIDs), 1)
			}
		})
	}
}

// A benchmarkDriver passes messages through a broker whose log commits at once.
type benchmarkDriver struct {
	harness            // as the Env of scans, which find every content in memory
	b                  *testing.B
	producer, consumer *broker.Conn
	effects            broker.Effects
	requests           [millBatch]protocol.Request
	contents           [millBatch]string
	ackIDs             []string
	settled            int
}

const millBatch = 100

type instantLog struct{ sequence uint64 }

func (l *instantLog) Append(*store.Batch, bool) uint64           { l.sequence++; return l.sequence }
func (l *instantLog) Committed() uint64                          { return l.sequence }
func (l *instantLog) Hurry()                                     {}
func (l *instantLog) Unsynced() int64                            { return 0 }
func (l *instantLog) Room() int64                                { return 1 << 60 }
func (l *instantLog) Values(func(key, value string) error) error { return nil }
func (l *instantLog) Entries(func(store.Entry) error) error      { return nil }

func newBenchmarkDriver(b *testing.B) *benchmarkDriver {
	m, log := &benchmarkDriver{b: b}, &instantLog{}
	m.config, m.now = config.Default(), broker.Time{Wall: 1_800_000_000_000}
	m.config.MemoryBytes = 8 << 30
	var err error
	m.broker, err = broker.Load(log, broker.Options{
		Config: m.config, Users: auth.NewUsers(nil), Log: log, Scratch: &instantLog{}, Logger: slog.New(slog.DiscardHandler),
	}, m.now)
	if err != nil {
		b.Fatal(err)
	}
	m.producer, _ = m.broker.Open("test", "")
	m.consumer, _ = m.broker.Open("test", "")
	m.turn(func() {})
	return m
}

// turn gives the broker an input, and drives it until it is quiet.
func (m *benchmarkDriver) turn(input func()) {
	m.broker.Begin(m.now)
	input()
	m.broker.End(&m.effects)
	for busy := true; busy; busy = len(m.effects.Writes)+len(m.effects.Jobs) > 0 || m.broker.Busy() {
		m.broker.Begin(m.now)
		for _, w := range m.effects.Writes {
			for i := range w.Outputs {
				if r := m.renderer.Render(&w.Outputs[i], m.broker.Name()); r.Err != nil {
					m.b.Fatal(r.Err)
				} else if r.HasMessage {
					m.ackIDs = append(m.ackIDs, r.AckID)
				}
			}
			m.broker.Written(w.Conn, true)
		}
		for _, job := range m.effects.Jobs {
			if err := job.Run(m); err != nil {
				m.b.Fatal(err)
			}
			m.broker.Done(job)
		}
		m.broker.Tick()
		m.effects.Reset()
		m.broker.End(&m.effects)
	}
}

func (m *benchmarkDriver) submit(c *broker.Conn, n int) {
	m.turn(func() { m.broker.Submit(c, m.requests[:n], m.contents[:n]) })
}

func (m *benchmarkDriver) subscribe(destination, selector string) {
	m.requests[0] = protocol.Request{Command: protocol.Subscribe, AckMode: protocol.AckClient, Selector: selector}
	m.requests[0].Destination = destination
	m.submit(m.consumer, 1)
}

var millBody = strings.Repeat("x", 256)

func (m *benchmarkDriver) put(first int, adjust func(int, *protocol.Request)) {
	for i := range m.requests {
		r := &m.requests[i]
		*r = protocol.Request{Command: protocol.Put, Message: protocol.Message{Destination: "orders.0", Body: millBody}}
		adjust(first+i, r)
		m.contents[i] = broker.Prepare(r, m.config)
	}
	m.submit(m.producer, millBatch)
}

func (m *benchmarkDriver) fill(n int, adjust func(int, *protocol.Request)) {
	for i := 0; i < n; i += millBatch {
		m.put(i, adjust)
	}
}

func (m *benchmarkDriver) run(adjust func(int, *protocol.Request)) {
	m.b.ReportAllocs()
	sent := 0
	for ; m.b.Loop(); sent++ {
		if sent%millBatch != 0 {
			continue
		}
		m.now.Steady++
		m.put(sent, adjust)
		m.requests[0] = protocol.Request{Command: protocol.Ack, AckIDs: m.ackIDs}
		m.settled += len(m.ackIDs)
		m.ackIDs = make([]string, 0, 2*millBatch)
		m.submit(m.consumer, 1)
	}
	if m.settled < sent {
		m.b.Fatalf("%d messages were sent, and only %d settled", sent, m.settled)
	}
}
