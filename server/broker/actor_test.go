package broker_test

import (
	"fmt"
	"slices"
	"strings"

	"github.com/wompmq/womp/protocol"
)

// An actor is one of the simulator's clients. Each of its commands goes to the model and then to the broker.
type actor struct {
	*client
	paused      []*modelConsumer // have ended, and leave any pause to their successors
	sim         *simulation
	name        string
	expected    []*expectation
	consumers   []*modelConsumer
	leaving     []*item
	transaction *transaction
	resolving   bool // its XA commit or rollback waits for a sync, and so would its next command
}

// A modelConsumer is a subscription, or a GET.
type modelConsumer struct {
	name     string
	places   []string
	colour   string // that its selector asks for
	auto     bool
	prefetch int
	since    int
	ended    bool
	holding  []holding
	awaited  []redelivery // pause it
}

// A redelivery is a message that has been delayed since a rollback at that moment.
type redelivery struct {
	item  *item
	since int
}

// pausedBy reports whether a rollback that came before a moment still keeps messages from the consumer.
func (t *modelConsumer) pausedBy(m *model, before int) bool {
	return slices.ContainsFunc(t.awaited, func(r redelivery) bool {
		return r.since < before && m.has(r.item) && r.item.delayed
	})
}

type holding struct {
	item     *item
	ackID    string
	consumer *modelConsumer
}

type transaction struct {
	id        string
	xa        bool
	puts      []func()
	acked     []*item
	consumers []*modelConsumer // of the acknowledged items
}

type expectation struct {
	sync  uint64 // must be committed before the reply
	check func(*protocol.Reply)
}

func (t *modelConsumer) wants(i *item) bool { return t.colour == "" || t.colour == i.colour }

func (s *simulation) actorOf(c *client) *actor {
	return s.actors[slices.IndexFunc(s.actors, func(a *actor) bool { return a.client == c })]
}

func (s *simulation) name(prefix string) string {
	s.serial++
	return fmt.Sprint(prefix, s.serial)
}

func (s *simulation) command() {
	if len(s.actors) < 4 {
		a := &actor{client: s.connect(), sim: s, name: s.name("client")}
		a.observe = a.onReply
		s.actors = append(s.actors, a)
	}
	a := pick(s, s.actors)
	if a.resolving {
		return
	}
	pick(s, []func(){
		a.put, a.put, a.put, a.put, a.put, a.resend, a.get, a.get, a.subscribe, a.subscribe, a.unsubscribe,
		a.ack, a.ack, a.ack, a.ack, a.ack, a.ack, a.nack, a.nack, a.nack, a.transact, a.transact, a.del, a.move, a.hangUp,
		a.transactXA, a.transactXA, a.resolve,
	})()
}

// request sends a command that the model has carried out. If that changed what
// a restart must find, the reply must wait for the sync.
func (a *actor) request(check func(*protocol.Reply), command string, words ...string) {
	s, e := a.sim, &expectation{check: check}
	a.expected = append(a.expected, e)
	before := s.snapshots[len(s.snapshots)-1].model
	after := s.model.durable()
	if command != "GET" && (before.sequence != after.sequence || !slices.Equal(before.listBranches(), after.listBranches()) ||
		!slices.EqualFunc(before.items, after.items, func(x, y *item) bool { return x.id == y.id })) {
		e.sync = s.disk.sequence() + 1
	}
	s.model.age()
	a.send(command, words...)
	// The connection's next command must not wait behind a scan, or the model would be ahead.
	for slices.Contains([]string{"GET", "DEL", "MOVE"}, command) && len(s.jobs) > 0 {
		s.runJob(0)
	}
	s.note(fmt.Sprint(a.name, " ", command, " ", strings.Join(words, " ")))
}

func (a *actor) onReply(r *protocol.Reply) {
	s := a.sim
	s.logEvent("  %s hears %v %v %s %s", a.name, r.Command, r.Status, r.Destination, r.Body)
	if r.Command == protocol.Deliver {
		a.take(a.consumers[slices.IndexFunc(a.consumers, func(t *modelConsumer) bool { return t.name == r.Subscription })], r)
		return
	}
	e := a.expected[0]
	a.expected = a.expected[1:]
	is(s.t, "error", r.Err, nil)
	if e.sync > s.disk.committed {
		s.t.Fatalf("%v was confirmed before batch %d was synced", r.Command, e.sync)
	}
	if e.check != nil {
		e.check(r)
	}
}

func (a *actor) take(t *modelConsumer, r *protocol.Reply) {
	s, place := a.sim, r.Destination
	if place == simTopic {
		place = simSubscription
	}
	i := s.find(place, r.Body)
	switch {
	case i == nil:
		s.t.Fatalf("%s was delivered from %s, where it is not", r.Body, place)
	case !s.model.has(i):
		return
	case !i.ready() || !t.wants(i) || !slices.Contains(t.places, place) || len(t.holding) >= t.prefetch:
		s.t.Fatalf("%+v was delivered to %+v", i, t)
	case t.pausedBy(&s.model, max(s.burstStart, t.since)):
		s.t.Fatalf("%s was delivered to %s, which waits for a rolled-back message", i.body, t.name)
	case i.sync > s.disk.committed || i.persistent && i.id > s.lastArrival():
		s.t.Fatalf("%s was delivered before its sync", i.body)
	}
	s.recordObservation(t, i)
	s.messageIDs[i.body] = r.MessageID
	if i.since = s.model.moment; t.auto {
		i.status, a.leaving = leaving, append(a.leaving, i)
	} else {
		i.status, t.holding = held, append(t.holding, holding{i, r.AckID, t})
	}
}

func (a *actor) endWrite(ok bool) {
	s := a.sim
	for _, i := range a.leaving {
		if ok {
			s.model.remove(i)
		} else {
			s.model.requeue(i, false)
		}
	}
	a.leaving = nil
	s.model.age()
	s.endWrite(slices.Index(s.writing, a.client), ok)
	s.note(fmt.Sprint(a.name, "'s write ends; ok is ", ok))
}

func (a *actor) put() {
	s := a.sim
	i := item{body: s.name("m"), priority: pick(s, []int{4, 4, 4, 0, 9}), colour: pick(s, []string{"red", "blue"}), persistent: !s.oneIn(5)}
	to := pick(s, []string{"queue://a", "queue://a", "queue://b", simTopic, "queue://a,queue://b", "queue://b," + simTopic})
	words := []string{"destination=" + to, "body=" + i.body, "key=" + i.body, "@colour=" + i.colour, fmt.Sprint("priority=", i.priority)}
	if !i.persistent {
		words = append(words, "delivery-mode=NONPERSISTENT")
	}
	if s.oneIn(3) {
		i.group = pick(s, []string{"g", "h"})
		words = append(words, "group="+i.group)
	}
	if ms := 1 + s.random.Int64N(5000); s.oneIn(5) {
		i.expires, words = s.now.Wall+ms, append(words, fmt.Sprint("time-to-live=", ms))
	}
	if ms := 1 + s.random.Int64N(5000); s.oneIn(8) {
		i.due, words = s.now.Wall+ms, append(words, fmt.Sprint("delay=", ms))
	}
	store := func() {
		for place := range strings.SplitSeq(strings.Replace(to, simTopic, simVirtualQueue+","+simSubscription, 1), ",") {
			s.model.add(i, place)
		}
	}
	if tx := a.transaction; tx != nil && !s.oneIn(4) {
		tx.puts = append(tx.puts, store)
		a.request(nil, "PUT", append(words, "transaction="+tx.id)...)
		return
	}
	if store(); s.oneIn(3) {
		s.model.sequence++
		words = append(words, "producer-id=p", fmt.Sprint("sequence=", s.model.sequence))
	}
	a.request(func(r *protocol.Reply) { is(s.t, "duplicate", r.Duplicate, false) }, "PUT", words...)
}

func (a *actor) resend() {
	if s := a.sim; s.model.sequence > 0 {
		a.request(func(r *protocol.Reply) { is(s.t, "duplicate", r.Duplicate, true) },
			"PUT", "destination=a", "body=again", "producer-id=p", fmt.Sprint("sequence=", s.model.sequence))
	}
}

func (a *actor) newConsumer(places ...string) (*modelConsumer, []string) {
	s := a.sim
	t := &modelConsumer{name: s.name("s"), places: places, prefetch: 1, since: s.model.moment}
	a.consumers = append(a.consumers, t)
	var words []string
	if places[0] != simSubscription && s.oneIn(3) {
		t.colour = pick(s, []string{"red", "blue"})
		words = []string{"selector=colour = '" + t.colour + "'"}
	}
	for _, ended := range a.paused {
		if slices.Equal(ended.places, places) && ended.colour == t.colour {
			t.awaited = append(t.awaited, ended.awaited...)
		}
	}
	return t, words
}

func (a *actor) get() {
	t, words := a.newConsumer(pick(a.sim, simQueues))
	t.ended = true
	paused := t.pausedBy(&a.sim.model, t.since)
	a.request(func(r *protocol.Reply) {
		if r.HasMessage {
			a.take(t, r)
		} else if !paused {
			a.sim.recordObservation(t, nil)
		}
	}, "GET", append(words, "destination="+t.places[0], "ack=client")...)
}

func (a *actor) subscribe() {
	s := a.sim
	places, from := simQueues, []string{"destination=queue://>"}
	if place := pick(s, simPlaces); place == simSubscription {
		places, from = []string{place}, []string{"destination=" + simTopic, "durable", "shared", "name=d"}
	} else if !s.oneIn(5) {
		places, from = []string{place}, []string{"destination=" + place}
	}
	t, words := a.newConsumer(places...)
	if t.prefetch, t.auto = 1+s.random.IntN(3), s.oneIn(8); !t.auto {
		words = append(words, "ack=client")
	}
	a.request(nil, "SUBSCRIBE", slices.Concat(words, from, []string{"subscription=" + t.name, fmt.Sprint("prefetch=", t.prefetch)})...)
}

// doubtOrder notes that messages may have gone back from an outbox, where the model cannot see.
func (s *simulation) doubtOrder() {
	for _, i := range s.model.items {
		i.since = s.model.moment
	}
}

func (a *actor) unsubscribe() {
	s := a.sim
	at := slices.IndexFunc(a.consumers, func(t *modelConsumer) bool { return !t.ended })
	if at < 0 {
		return
	}
	t := a.consumers[at]
	for _, h := range t.holding {
		s.model.requeue(h.item, false)
	}
	t.ended, t.holding = true, nil
	a.paused = append(a.paused, t)
	s.doubtOrder()
	a.request(nil, "UNSUBSCRIBE", "subscription="+t.name)
}

// release picks a delivery to settle or return.
func (a *actor) release() (h holding, found bool) {
	holders := slices.DeleteFunc(slices.Clone(a.consumers), func(t *modelConsumer) bool { return len(t.holding) == 0 })
	if len(holders) == 0 {
		return h, false
	}
	t := pick(a.sim, holders)
	at := a.sim.random.IntN(len(t.holding))
	h = t.holding[at]
	t.holding = slices.Delete(t.holding, at, at+1)
	return h, true
}

func (a *actor) ack() {
	switch h, found := a.release(); {
	case !found:
	case a.transaction != nil:
		h.item.status, a.transaction.acked = promised, append(a.transaction.acked, h.item)
		a.transaction.consumers = append(a.transaction.consumers, h.consumer)
		a.request(nil, "ACK", "ack-id="+h.ackID, "transaction="+a.transaction.id)
	default:
		a.sim.model.remove(h.item)
		a.request(nil, "ACK", "ack-id="+h.ackID)
	}
}

func (a *actor) nack() {
	switch h, found := a.release(); {
	case !found:
	case a.sim.oneIn(8):
		a.sim.model.deadLetter(h.item)
		a.request(nil, "NACK", "ack-id="+h.ackID, "dead")
	case a.sim.oneIn(8):
		a.sim.model.requeue(h.item, false)
		a.request(nil, "NACK", "ack-id="+h.ackID, "unseen")
	default:
		a.sim.model.requeue(h.item, true)
		a.request(nil, "NACK", "ack-id="+h.ackID)
	}
}

func (a *actor) transact() {
	switch tx := a.transaction; {
	case tx == nil:
		a.transaction = &transaction{id: "t"}
		a.request(nil, "BEGIN", "transaction=t")
	case tx.xa:
	case a.sim.oneIn(3):
		a.rollBack()
		a.request(nil, "ROLLBACK", "transaction=t")
	default:
		a.commit()
		a.request(nil, "COMMIT", "transaction=t")
	}
}

func (a *actor) commit() {
	for _, i := range a.transaction.acked {
		a.sim.model.remove(i)
	}
	for _, put := range a.transaction.puts {
		put()
	}
	a.transaction = nil
}

func (a *actor) rollBack() {
	a.requeueAcked(a.transaction)
	a.transaction = nil
}

func (a *actor) requeueAcked(tx *transaction) {
	model := &a.sim.model
	for n, i := range tx.acked {
		last := n == len(tx.acked)-1
		model.requeue(i, last)
		if last && model.has(i) && i.delayed {
			for _, t := range tx.consumers {
				t.awaited = append(t.awaited, redelivery{i, model.moment})
				if t.ended {
					a.paused = append(a.paused, t)
				}
			}
		}
	}
}

func (a *actor) del() {
	s, place := a.sim, pick(a.sim, simPlaces)
	doomed, words := s.model.in(place), []string{"destination=" + place}
	if len(doomed) > 0 && !s.oneIn(4) {
		doomed = []*item{pick(s, doomed)}
		words = append(words, "key="+doomed[0].body)
	}
	count := 0
	for _, i := range slices.DeleteFunc(doomed, func(i *item) bool { return i.status == prepared }) {
		if i.status != leaving {
			count++
		}
		s.model.remove(i)
		s.deleted = append(s.deleted, i)
	}
	for _, other := range s.actors {
		for _, t := range other.consumers {
			t.holding = slices.DeleteFunc(t.holding, func(h holding) bool { return !s.model.has(h.item) })
		}
	}
	a.request(func(r *protocol.Reply) { is(s.t, "deleted", r.Count.Value, count) }, "DEL", words...)
}

func (a *actor) move() {
	s := a.sim
	letters := s.model.in(pick(s, simDeadLetters))
	if len(letters) == 0 {
		return
	}
	i := pick(s, letters)
	id := s.messageIDs[i.body]
	s.model.move(i, i.origin)
	a.request(func(r *protocol.Reply) { is(s.t, "moved", r.Count.Value, 1) }, "MOVE", "destination="+i.place, "message-id="+id)
}

func (a *actor) hangUp() {
	s := a.sim
	a.observe = func(*protocol.Reply) { s.t.Fatal("a closed connection was written to") }
	if a.transaction != nil {
		a.rollBack()
	}
	for _, t := range a.consumers {
		for n, h := range t.holding {
			s.model.requeue(h.item, n == 0)
		}
	}
	s.doubtOrder()
	s.model.age()
	s.step(func() { s.broker.Close(a.conn) })
	s.note(a.name + " hangs up")
	if slices.Contains(s.writing, a.client) {
		a.endWrite(s.oneIn(2))
	}
	s.actors = slices.DeleteFunc(s.actors, func(other *actor) bool { return other == a })
}
