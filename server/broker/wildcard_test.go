package broker_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/dest"
)

// A wildcardModel sends random requests with wildcards, several in a step, and knows which messages wait and who waits for them.
type wildcardModel struct {
	*harness
	random    *rand.Rand
	serial    int
	messages  map[string]waitingMessage // by body
	consumers map[string]wildcardUser   // by request id or subscription
	clients   []*client
}

type waitingMessage struct {
	queue     protocol.Destination
	key       string
	confirmed bool // before the present round
}

type wildcardUser struct {
	client    *client
	sources   []protocol.Destination
	key       string
	isGet     bool
	confirmed bool
}

func (u wildcardUser) takes(m waitingMessage) bool {
	return dest.MatchesAny(u.sources, m.queue) && (u.key == "" || u.key == m.key)
}

func (m *wildcardModel) any(choices ...string) string { return choices[m.random.IntN(len(choices))] }

func (m *wildcardModel) observe(r *protocol.Reply) {
	name := r.RequestID
	if r.Command == protocol.Deliver {
		name = r.Subscription
	}
	user := m.consumers[name]
	switch {
	case r.Err != nil:
		m.t.Fatal(r.Err)
	case r.HasMessage:
		if message, waiting := m.messages[r.Body]; !waiting || !user.takes(message) {
			m.t.Fatalf("%+v got %s, which is %+v", user, r.Body, message)
		}
		delete(m.messages, r.Body)
	}
	if r.Command == protocol.Get || r.Command == protocol.Unsubscribe {
		user.confirmed = r.Status == protocol.StatusEmpty
		delete(m.consumers, name)
		if user.confirmed {
			m.consumers["empty "+name] = user
		}
	}
}

func (m *wildcardModel) request() {
	m.serial++
	c, name, key := m.clients[m.random.IntN(len(m.clients))], fmt.Sprint(m.serial), m.any("", "", "", "k")
	pattern := m.any("a.*", "a.*", "*.x", "a.>, *.y", "b.x, b.*", ">", "*")
	sources, _ := protocol.ParseDestinations(nil, pattern, &m.config.Limits.Limits)
	words := []string{"destination=" + pattern, "request-id=" + name}
	if key != "" {
		words = append(words, "key="+key)
	}
	switch n := m.random.IntN(20); {
	case n < 9:
		queue := protocol.Destination{Kind: protocol.Queue, Name: m.any("a", "a.x", "a.y", "a.z", "b.x", "b.y", "c.z")}
		m.messages[name] = waitingMessage{queue: queue, key: key}
		m.submit(c, envelope("PUT", append(words[1:], "destination="+queue.Name, "body="+name)))
	case n < 19:
		m.consumers[name] = wildcardUser{client: c, sources: sources, key: key, isGet: true}
		m.submit(c, envelope("GET", append(words, "wait="+m.any("0", "1s", "3s"))))
	default:
		m.consumers[name] = wildcardUser{client: c, sources: sources}
		m.submit(c, envelope("SUBSCRIBE", []string{words[0], "subscription=" + name}))
	}
}

// check follows a round. No message may wait beside a consumer that would take it, or have waited when a GET found nothing.
func (m *wildcardModel) check() {
	for name, user := range m.consumers {
		for body, message := range m.messages {
			if user.takes(message) && (!user.confirmed || message.confirmed) {
				m.t.Fatalf("message %s, %+v, was not given to %s, %+v", body, message, name, user)
			}
		}
		if user.confirmed {
			delete(m.consumers, name)
		}
	}
	for body, message := range m.messages {
		message.confirmed = true
		m.messages[body] = message
	}
	for _, row := range m.broker.Statistics().Destinations {
		var want int64
		for _, user := range m.consumers {
			if dest.MatchesAny(user.sources, dest.ParseStored(row.Name)) {
				want++
			}
		}
		is(m.t, "consumers of "+row.Name, row.Consumers, want)
	}
}

func (m *wildcardModel) endSubscriptions() {
	var names []string
	for name, user := range m.consumers {
		if !user.isGet {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	for _, name := range names {
		m.consumers[name].client.send("UNSUBSCRIBE", "subscription="+name, "request-id="+name)
	}
}

func TestNoMessageWaitsBesideAWildcardThatMatchesIt(t *testing.T) {
	for seed := range uint64(24) {
		m := &wildcardModel{
			harness: newHarness(t, ""), random: rand.New(rand.NewPCG(seed, 0)),
			messages: map[string]waitingMessage{}, consumers: map[string]wildcardUser{},
		}
		m.config.MemoryBytes *= int64(seed % 2) // with no cache, every delivery is staged
		m.broker.SetQuantum([]int{0, 16, 64}[seed%3])
		for range 3 {
			c := m.connect()
			c.observe = m.observe
			m.clients = append(m.clients, c)
		}
		for range 60 {
			m.step(func() {
				for range 1 + m.random.IntN(8) {
					m.request()
				}
			})
			m.settle()
			m.check()
			if m.random.IntN(3) == 0 {
				m.endSubscriptions()
			}
			m.pass([]time.Duration{0, 0, time.Second, time.Second, 2 * time.Minute}[m.random.IntN(5)])
			m.check()
		}
	}
}

func TestQueuesKeepTheirTurnsWhenTheWildcardIsForgotten(t *testing.T) {
	r := newHarness(t, "")
	c := r.connect()
	for _, body := range []string{"a1", "a2", "b1", "b2", "c1"} {
		c.put("q."+body[:1], body)
	}
	for _, want := range []string{"a1", "b1", "c1", "a2", "b2"} {
		is(t, "body", c.ok("GET", "destination=q.*").Body, want)
		r.pass(time.Hour)
	}
}

func TestAWaitingWildcardGetPassesOverAQueueWithAnExclusiveConsumer(t *testing.T) {
	r := newHarness(t, "")
	owner, c := r.connect(), r.connect()
	owner.subscribe("q.owned", "exclusive", "prefetch=0")
	c.each(2, "GET", "destination=q.*", "wait=1h", "request-id=#")
	owner.put("q.owned", "first")
	owner.put("q.free", "second")
	is(t, "body", c.reply().Body, "second")
	owner.hangUp()
	is(t, "body", c.reply().Body, "first")
}

func TestAWildcardGetByKeyComesBeforeAWildcardSubscriber(t *testing.T) {
	r := newHarness(t, "")
	subscriber, c := r.connect(), r.connect()
	subscriber.subscribe("q.*")
	c.send("GET", "destination=q.*", "key=k", "wait=1h")
	subscriber.put("q.a", "reply", "key=k")
	is(t, "body", c.reply().Body, "reply")
}

func TestAWildcardGetGoesOnWithItsConnectionsGroup(t *testing.T) {
	r := newHarness(t, "")
	c := r.connect()
	for _, body := range numbers(3) {
		c.put("q.a", body, "group=g")
	}
	c.ok("BEGIN", "transaction=t")
	first := c.ok("GET", "destination=q.*", "ack=client")
	c.send("GET", "destination=q.*", "ack=client", "wait=1h", "request-id=waiting")
	c.send("ACK", "ack-id="+first.AckID, "transaction=t", "quiet")
	r.settle()
	second := c.reply()
	c.ok("ACK", "ack-id="+second.AckID, "transaction=t")
	r.connect().findsNothing("destination=q.*")
	equal(t, "bodies", []string{first.Body, second.Body, c.ok("GET", "destination=q.*").Body}, numbers(3))
}

func TestAWildcardFollowsAReloadOfPermissions(t *testing.T) {
	r := newHarness(t, users{"ann": `receive="q.a, q.b"`}.String())
	root, ann := r.login("root"), r.login("ann")
	root.put("q.a", "a")
	root.put("q.b", "b")
	root.put("q.c", "c")
	is(t, "body", ann.ok("GET", "destination=q.*").Body, "a")
	r.reload(users{"ann": `receive="q.c"`}.String())
	is(t, "body", ann.ok("GET", "destination=q.*").Body, "c")
	ann.findsNothing("destination=q.*")
}

func TestAllOfManyWildcardSubscribersGetTheirTurns(t *testing.T) {
	const subscribers = 50
	r := newHarness(t, "")
	c, producer := r.connect(), r.connect()
	c.each(subscribers, "SUBSCRIBE", "destination=q.*", "ack=client")
	producer.putMany("q.a", 2*subscribers, nil)
	served := map[string]bool{}
	for _, delivery := range c.gets(numbers(2 * subscribers)...) {
		served[delivery.Subscription] = true
	}
	is(t, "subscribers that got a message", len(served), subscribers)
}

func TestAMessageFindsTheLastOfManyWildcardSubscribers(t *testing.T) {
	r := newHarness(t, "")
	c, producer := r.connect(), r.connect()
	c.each(50, "SUBSCRIBE", "destination=q.*", "selector=worker = #")
	for _, worker := range []string{"0", "49", "20"} {
		producer.put("q.a", worker, "@worker="+worker)
		c.gets(worker)
	}
}
