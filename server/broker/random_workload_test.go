package broker_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/rules"
)

const workloadSettings = `
	<queues>
		<queue name=">" max-failures="3" retry-delay="1s"/>
		<queue name="q.held" group-on-dead="hold" expired="dead-letter"/>
		<queue name="topic://>" max-failures="2" group-on-dead="hold"/>
	</queues>
	<limits max-backlog="300"/>
	<composite name="alias" to="q.a, topic://t"/>
	<route from="routed" when="n = 1" rule="sortinvoice" to="q.b"/>
	<route from="routed" to="q.held"/>`

var workloadQueues = []string{"q.a", "q.b", "q.held"}

// TestRandomWorkload mixes every command and header at random, which the simulator's
// model cannot follow. It checks what holds whatever the mix: no confirmed
// message goes without a cause, no settled one returns, none is stuck, and a
// group is with one connection at a time. A failing seed replays: -run TestRandomWorkload/seed-N$.
func TestRandomWorkload(t *testing.T) {
	eachSeed(t, 20, 2000, func(t *testing.T, seed uint64) {
		m := newRandomWorkload(t, seed, workloadSettings)
		for range 600 {
			m.act()
			for m.oneIn(2) && m.progress() {
			}
		}
		m.drain()
	})
}

type randomWorkload struct {
	*harness
	random  *rand.Rand
	clients []*randomClient
	leaving []*randomClient // that send no more
	serial  int
	events  []string

	// Messages go by their correlation-id, which no rule changes.
	owed    map[string]bool // those that were confirmed, and must be found
	excused map[string]bool // those that a consumer or a DEL may have ended
	single  map[string]bool // those that went to one queue
	settled map[string]bool // of the single ones

	prepared []preparedBranch // that no client has been asked to resolve
}

// A randomClient is a client that remembers what it may use in its next request.
type randomClient struct {
	*client
	held      []*protocol.Reply
	inTx      []string            // the messages of its open transaction
	onOK      map[string]func()   // by request-id
	wants     map[string][]string // a GET for each of its subscriptions and waiting GETs that would take a message
	temporary string

	rolledBack bool // so its consumers may be paused while a message is delayed
}

func newRandomWorkload(t *testing.T, seed uint64, settings string) *randomWorkload {
	m := &randomWorkload{
		harness: newHarness(t, settings), random: rand.New(rand.NewPCG(seed, 1)),
		owed: map[string]bool{}, excused: map[string]bool{}, single: map[string]bool{}, settled: map[string]bool{},
	}
	m.rules = rules.Open("../../testdata/rules")
	m.config.MemoryBytes = []int64{0, 2 << 10, 1 << 20}[seed%3]
	if seed%4 >= 2 {
		// Nearly everything takes several steps, and other events come between those.
		m.setQuantum(32 << m.random.IntN(3))
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log("the events:\n" + strings.Join(m.events, "\n"))
		}
	})
	return m
}

func (m *randomWorkload) oneIn(n int) bool { return m.random.IntN(n) == 0 }

func (m *randomWorkload) any(choices ...string) string { return choices[m.random.IntN(len(choices))] }

// some picks each word with a chance of one in n. A word's alternatives are parted by bars.
func (m *randomWorkload) some(n int, words ...string) (picked []string) {
	for _, word := range words {
		if m.oneIn(n) {
			picked = append(picked, m.any(strings.Split(word, "|")...))
		}
	}
	return picked
}

func (m *randomWorkload) logEvent(format string, args ...any) {
	m.events = append(m.events, fmt.Sprintf(format, args...))
}

func (m *randomWorkload) progress() bool {
	switch n := m.random.IntN(3); {
	case m.broker.Deadline() <= m.now.Steady && m.oneIn(2):
		m.interleaved(func() { m.step(m.broker.Tick) })
	case n == 0 && len(m.jobs) > 0:
		m.runJob(m.random.IntN(len(m.jobs)))
	case n == 1 && len(m.disk.held) > 0:
		m.commit(1 + m.random.IntN(len(m.disk.held)))
	case len(m.writing) > 0:
		m.endWrite(m.random.IntN(len(m.writing)), !m.oneIn(100))
	default:
		return len(m.jobs)+len(m.disk.held) > 0
	}
	return true
}

func (m *randomWorkload) randomClient() *randomClient {
	m.clients = slices.DeleteFunc(m.clients, func(p *randomClient) bool { return p.closed })
	if len(m.clients) < 4 {
		p := &randomClient{client: m.connect(), onOK: map[string]func(){}, wants: map[string][]string{}, temporary: "q.a"}
		p.observe = func(r *protocol.Reply) { m.observe(p, r) }
		m.clients = append(m.clients, p)
	}
	return m.clients[m.random.IntN(len(m.clients))]
}

func (m *randomWorkload) observe(p *randomClient, r *protocol.Reply) {
	m.logEvent("    %s < %v %v #%s %s %s %v", p.conn.ID()[9:], r.Command, r.Status, r.RequestID, r.CorrelationID, r.Destination, r.Err)
	if then := p.onOK[r.RequestID]; then != nil && r.Status == protocol.StatusOK && !r.Duplicate {
		then()
	}
	delete(p.wants, r.RequestID)
	switch name := r.CorrelationID; {
	case r.Command == protocol.Create && r.Err == nil:
		p.temporary = r.Destination
	case !r.HasMessage:
	case r.AckID == "":
		m.excused[name] = true
	default:
		p.held = append(p.held, r)
	}
}

func (m *randomWorkload) request(p *randomClient, then func(), command string, words ...string) {
	m.serial++
	id := fmt.Sprint(m.serial)
	p.onOK[id] = then
	p.rolledBack = p.rolledBack || command == "ROLLBACK" || command == "COMMIT" || slices.Contains(words, "recover")
	m.logEvent("%s > %s #%s %q", p.conn.ID()[9:], command, id, words)
	m.interleaved(func() { p.send(command, append(words, "request-id="+id)...) })
}

// interleaved leaves the work that an input postpones for later, if the quantum is small.
func (m *randomWorkload) interleaved(input func()) {
	m.manualTicks = m.quantum != 0
	input()
	m.manualTicks = false
}

func (m *randomWorkload) act() {
	p := m.randomClient()
	switch n := m.random.IntN(100); {
	case n < 28:
		m.put(p)
	case n < 52:
		m.settleSome(p)
	case n < 70:
		m.consume(p)
	case n < 82:
		m.transact(p)
	case n < 90:
		m.administer(p)
	default:
		m.disturb(p)
	}
}

func (m *randomWorkload) put(p *randomClient) {
	name := fmt.Sprint("m", m.serial)
	to := m.any("q.a", "q.a", "q.b", "q.held", "q.held", "alias", "routed", "q.a, q.held", "topic://t", "topic://t", p.temporary)
	words := m.some(3, "group=g|group=g|group=h", "key=k|key=l", "priority=1|priority=8", "@n=1|@n=2")
	frail := m.some(8, "time-to-live=2s", "delivery-mode=NONPERSISTENT")
	words = slices.Concat(words, frail, m.some(10, "delay=1500", "reply-to=auto", "duplicate-id=d"))
	words = append(words, "destination="+to, "correlation-id="+name, "body="+m.any("<a/>", "<a/>", "<b/>", "no XML"))
	m.single[name] = slices.Contains(workloadQueues, to)
	m.excused[name] = len(frail) > 0 || strings.Contains(to, "://")
	if !m.oneIn(5) || slices.Contains(words, "duplicate-id=d") {
		m.request(p, func() { m.owed[name] = true }, "PUT", words...)
		return
	}
	m.request(p, func() { p.inTx = append(p.inTx, name) }, "PUT", append(words, "transaction=x")...)
}

func (m *randomWorkload) settleSome(p *randomClient) {
	if len(p.held) == 0 {
		return
	}
	i := m.random.IntN(len(p.held))
	name, id := p.held[i].CorrelationID, "ack-id="+p.held[i].AckID
	switch m.random.IntN(6) {
	case 0:
		m.request(p, nil, "TOUCH", append(m.some(2, "taken"), id)...)
		return
	case 1:
		m.excused[name] = true
		m.request(p, nil, "ACK", id, "transaction=x")
	case 2, 3:
		m.request(p, nil, "NACK", append(m.some(2, "dead|dead|unseen|recover", "delay=0|delay=1s"), id)...)
	default:
		m.excused[name] = true
		m.request(p, func() { m.settled[name] = m.single[name] }, "ACK", id)
	}
	p.held = slices.Delete(p.held, i, i+1)
}

const workloadSelectors = "selector=n = 1|selector=n IS NULL|selector=XPATH '/a'|selector=JMSXDeliveryCount > 1"

func (m *randomWorkload) consume(p *randomClient) {
	from := "destination=" + m.any("q.a", "q.b", "q.held", "q.held", "q.*", "q.a, q.>", "DLQ.>", p.temporary)
	subscription := "subscription=" + m.any("s1", "s2", "s3")
	words := append(m.some(5, workloadSelectors, "rule=sortinvoice", "ack-timeout=1s"), "ack="+m.any("client", "client", "client", "auto"))
	switch m.random.IntN(9) {
	case 0, 1, 2:
		words = slices.Concat(words, m.some(3, "wait=2s|wait=20s", "key=k"), []string{from})
		p.wants[fmt.Sprint(m.serial+1)] = probe(words)
		m.request(p, nil, "GET", words...)
	case 3:
		m.request(p, nil, "GET", append(m.some(2, "wait=2s"), subscription)...)
	case 4, 5:
		words = append(words, m.some(3, "prefetch=0|prefetch=1|prefetch=2", "group-prefetch=3", "exclusive")...)
		words = append(words, from, subscription)
		get := probe(words)
		if get != nil {
			words = append(words, "prefetch=100000") // so that it never holds the consumer back
		}
		m.request(p, func() { p.wants[subscription] = get }, "SUBSCRIBE", words...)
	case 6:
		words = append(words, m.some(2, "prefetch=0|prefetch=1", "durable", "name=d", "shared|no-local", "replace")...)
		m.request(p, nil, "SUBSCRIBE", append(words, "destination="+m.any("topic://t", "topic://t", "topic://>", "topic://t, q.b"), subscription)...)
	case 7:
		m.request(p, func() { delete(p.wants, subscription) }, "UNSUBSCRIBE", append(m.some(3, "keep", "remove"), subscription)...)
	default:
		m.request(p, nil, m.any("STOP", "START", "START"), m.some(2, subscription)...)
	}
}

// probe returns a GET that finds what a consumer would take, or nil where its prefetch may hold it back.
func probe(words []string) []string {
	var get []string
	for _, word := range words {
		switch name, _, _ := strings.Cut(word, "="); name {
		case "prefetch":
			return nil
		case "destination", "selector", "key":
			get = append(get, word)
		}
	}
	return get
}

func (m *randomWorkload) transact(p *randomClient) {
	switch command := m.any("BEGIN", "BEGIN", "COMMIT", "ROLLBACK", "prepare", "prepare", "resolve", "resolve"); command {
	case "prepare":
		m.prepareBranch(p)
	case "resolve":
		m.resolveBranch(p)
	case "COMMIT":
		m.request(p, func() {
			for _, name := range p.inTx {
				m.owed[name] = true
			}
		}, command, "transaction=x")
	default:
		m.request(p, func() { p.inTx = nil }, command, "transaction=x")
	}
}

func (m *randomWorkload) administer(p *randomClient) {
	place := "destination=" + m.any("q.a", "q.b", "q.held", "DLQ.q.a", "DLQ.q.held", "DLQ.t", "subscription://d")
	switch m.random.IntN(8) {
	case 0, 1, 2:
		m.request(p, nil, "MOVE", append(m.some(4, workloadSelectors, "to=q.a|to=q.held"), place)...)
	case 3:
		m.request(p, nil, "BROWSE", append(m.some(3, workloadSelectors, "rule=sortinvoice", "limit=2", "key=k"), place)...)
	case 4:
		m.request(p, nil, "STATS", "connections")
	case 5:
		m.request(p, nil, "CREATE", "destination="+m.any("temp-queue://", "temp-topic://"))
	case 6:
		m.request(p, nil, "DEL", append(m.some(2, "remove"), m.any("destination=subscription://d", "destination="+strings.Replace(p.temporary, "q.a", "none", 1)))...)
	default:
		m.delete(p, place)
	}
}

// delete first finds out what it may delete, with nothing else under way.
func (m *randomWorkload) delete(p *randomClient, place string) {
	m.settle()
	filter := m.some(1, "key=l|selector=n = 2|remove")
	for _, doomed := range m.browse(strings.TrimPrefix(place, "destination=")) {
		m.excused[doomed.CorrelationID] = true
	}
	m.request(p, nil, "DEL", append(filter, place)...)
	m.settle()
}

func (m *randomWorkload) disturb(p *randomClient) {
	switch n := m.random.IntN(40); {
	case n < 16:
		m.logEvent("time passes")
		m.now.Steady += 700
		m.setWall(700 * time.Millisecond)
	case n < 28:
		m.checkFlow()
	case n < 33:
		m.logEvent("%s hangs up", p.conn.ID()[9:])
		m.interleaved(func() { m.step(func() { m.broker.Close(p.conn) }) })
	case n < 37:
		if n < 35 {
			m.logEvent("%s is reset, with requests still to be read", p.conn.ID()[9:])
			m.step(func() { m.broker.LoseOutput(p.conn) })
			m.consume(p)
			m.settleSome(p)
			m.put(p)
		}
		m.logEvent("%s sends no more", p.conn.ID()[9:])
		m.leaving = append(m.leaving, p)
		m.step(func() { m.broker.Finish(p.conn) })
		m.clients = slices.DeleteFunc(m.clients, func(other *randomClient) bool { return other == p })
	case n < 39:
		m.request(p, nil, "KICK", "connection="+m.randomClient().conn.ID())
	default:
		m.logEvent("crash")
		m.crash()
		m.clients, m.leaving = nil, nil
	}
}

// checkFlow waits until nothing happens. Then every request has been answered, nothing is
// left that a consumer waits for, and no group is with two connections.
func (m *randomWorkload) checkFlow() {
	m.logEvent("quiesce")
	m.settle()
	for _, p := range m.leaving {
		if !p.closed {
			m.t.Fatalf("%s sends no more, and is not closed", p.conn.ID())
		}
	}
	holders, prober := map[string]*randomClient{}, m.connect()
	defer prober.hangUp()
	for _, p := range m.clients {
		answered := false
		m.request(p, func() { answered = true }, "START")
		if m.settle(); !answered && !p.closed {
			m.t.Fatalf("%s gets no answer", p.conn.ID())
		}
	}
	for _, p := range slices.DeleteFunc(slices.Clone(m.clients), func(p *randomClient) bool { return p.closed }) {
		mayBePaused := p.rolledBack && m.holdsDelayedMessage()
		for _, id := range slices.Sorted(maps.Keys(p.wants)) {
			if get := p.wants[id]; get != nil && !mayBePaused && prober.ask("GET", get...).HasMessage {
				m.t.Fatalf("%s was not given a message for %s %q", p.conn.ID(), id, get)
			}
		}
		for _, d := range p.held {
			m.request(p, func() {
				group := d.Destination + " " + d.Group
				if other := holders[group]; other != nil && other != p && d.Group != "" && !strings.Contains(group, "topic://") {
					m.t.Fatalf("%s is with both %s and %s", group, other.conn.ID(), p.conn.ID())
				}
				holders[group] = p
			}, "TOUCH", "ack-id="+d.AckID)
		}
		m.settle()
	}
}

func (m *randomWorkload) holdsDelayedMessage() bool {
	return slices.ContainsFunc(m.broker.Statistics().Destinations, func(d protocol.DestinationStats) bool { return d.Delayed > 0 })
}

// drain has one new consumer take all that is left, from the same broker.
func (m *randomWorkload) drain() {
	m.logEvent("drain")
	for _, p := range m.clients {
		p.hangUp()
	}
	m.pass(time.Minute)
	c, found := m.connect(), map[string]bool{}
	m.commitAllBranches(c)
	c.subscribe("queue://>, DLQ.>")
	for _, s := range m.broker.Statistics().Destinations {
		if s.Name == "subscription://d" {
			c.ok("DEL", "destination="+s.Name)
		} else if name, ok := strings.CutPrefix(s.Name, "subscription://"); ok {
			c.subscribe(fanOutPattern, "durable", "name="+name)
		}
	}
	for m.pass(24 * 365 * time.Hour); len(c.pushes) > 0; m.pass(time.Minute) {
		pushes := c.pushes
		c.pushes = nil
		for _, p := range pushes {
			if found[p.CorrelationID] = true; m.settled[p.CorrelationID] {
				m.t.Fatalf("%s was settled, and came back", p.CorrelationID)
			}
		}
		c.ack(pushes...)
	}
	for name := range m.owed {
		if m.owed[name] && !found[name] && !m.excused[name] {
			m.t.Fatalf("%s is lost", name)
		}
	}
	is(m.t, "the bytes left", m.broker.Totals().Bytes, 0)
	m.restart()
	is(m.t, "the bytes left after a restart", m.broker.Totals().Bytes, 0)
}
