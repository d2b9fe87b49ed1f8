package broker_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/linkwire"
)

// A faultyNetwork lets frames, syncs and jobs happen in any order, between crashes, and cuts that one end may not notice.
type faultyNetwork struct {
	*network
	random *rand.Rand
}

func eachFaultyNetwork(t *testing.T, run func(t *testing.T, seed int, random *rand.Rand)) {
	seeds := 24
	if os.Getenv("WOMP_SOAK") == "1" {
		seeds = 1000
	}
	for seed := range seeds {
		t.Run(strconv.Itoa(seed), func(t *testing.T) { run(t, seed, rand.New(rand.NewPCG(uint64(seed), 0))) })
	}
}

// newFaultyNetwork gives the brokers of half the networks a small quantum, so that frames come between the steps of most work.
func newFaultyNetwork(t *testing.T, random *rand.Rand, settings ...string) faultyNetwork {
	s := faultyNetwork{newNetwork(t, settings...), random}
	if random.IntN(2) == 0 {
		for _, r := range s.brokers {
			r.setQuantum(32)
		}
	}
	return s
}

func (s faultyNetwork) anyBroker() *harness { return s.brokers[s.random.IntN(len(s.brokers))] }

func (s faultyNetwork) randomEvent() {
	r := s.anyBroker()
	var end *linkEnd
	if n := len(s.links); n > 0 {
		c := s.links[n-1-s.random.IntN(min(n, 3))]
		end = []*linkEnd{c.home, c.target}[s.random.IntN(2)]
	}
	switch chance := s.random.IntN(200); {
	case chance < 100 && end != nil:
		end.harness.manualTicks = end.harness.quantum != 0
		end.pass(1 + s.random.IntN(6))
		end.harness.manualTicks = false
	case chance < 140:
		r.flow()
	case chance < 176:
		r.commit(s.random.IntN(len(r.disk.held) + 1))
	case chance < 182:
		r.pass(time.Second)
	case chance < 183:
		r.disk.store(s.random.IntN(len(r.disk.held) + 1))
		r.crash()
	case chance < 185 && end != nil:
		end.harness.manualTicks = end.harness.quantum != 0
		end.disconnect()
		end.harness.manualTicks = false
	default:
		s.redial()
	}
}

// redial is what home does once it has noticed.
func (s faultyNetwork) redial() {
	for _, c := range s.links {
		if !c.target.alive() {
			c.home.disconnect()
		}
	}
	for _, l := range s.brokers[0].config.Links {
		s.connect(s.brokers[0], l.LinkKey)
	}
}

func (s faultyNetwork) quiesce() {
	s.redial()
	s.brokers[0].pass(10 * time.Second)
	s.settle()
}

// produce sends the next few numbers to a queue at home, each in the group of its parity.
func (s faultyNetwork) produce(queue string, sent []string) []string {
	p := s.brokers[0].connect()
	for range 1 + s.random.IntN(6) {
		p.send("PUT", "quiet", "destination="+queue, fmt.Sprint("body=", len(sent)), fmt.Sprint("group=", len(sent)%2))
		sent = append(sent, strconv.Itoa(len(sent)))
	}
	p.ok("PING")
	return sent
}

func byNumber(x, y string) int {
	a, _ := strconv.Atoi(x)
	b, _ := strconv.Atoi(y)
	return a - b
}

func TestSoakTransfersAreExactlyOnceAndInOrder(t *testing.T) {
	eachFaultyNetwork(t, func(t *testing.T, seed int, random *rand.Rand) {
		const small = `<memory>400</memory><queues><queue name="tight" max-messages="5"/></queues>`
		s := newFaultyNetwork(t, random, `<memory>2000</memory><forward to="`+[]string{"b", "b, c"}[seed%2]+`" mode="store"/>`, small, small)
		sent, got := map[string][]string{}, map[string][]string{}
		drain := func(r *harness, queue string) {
			c := r.connect()
			for m := c.ask("GET", "destination="+queue, "ack=client"); m.HasMessage; m = c.ask("GET", "destination="+queue, "ack=client") {
				c.ack(m)
				got[queue] = append(got[queue], m.Body)
			}
		}
		for range 800 {
			switch queue := []string{"wide", "tight"}[random.IntN(2)]; random.IntN(20) {
			case 0:
				sent[queue] = s.produce(queue, sent[queue])
			case 1:
				drain(s.brokers[1+random.IntN(2)], queue)
			default:
				s.randomEvent()
			}
		}
		for round := 0; round == 0 || s.brokers[0].links()[0].Waiting > 0; round++ {
			is(t, "stuck", round == 500, false)
			s.quiesce()
			for _, r := range s.brokers[1:] {
				drain(r, "tight")
				drain(r, "wide")
			}
		}
		for queue := range sent {
			if seed%2 == 1 { // two targets have no order between them
				slices.SortFunc(got[queue], byNumber)
			}
			equal(t, queue, got[queue], sent[queue])
		}
	})
}

// A worker consumes on any broker, in any manner.
type worker struct {
	linkEnd
	held []*protocol.Reply
}

// settlements records what workers have tried to settle, and what has been confirmed to them.
type settlements struct {
	tried, confirmed map[string]bool
}

// losses counts the links to a broker whose remote deliveries home has requeued.
func (s faultyNetwork) losses(r *harness) (n int) {
	for _, c := range s.links {
		if c.target.harness == r && !c.home.alive() {
			n++
		}
	}
	return n
}

func (l settlements) startWorker(s faultyNetwork) *worker {
	r := s.anyBroker()
	w := &worker{linkEnd: linkEnd{client: r.connect(), broker: r.broker}}
	losses := s.losses(r)
	w.observe = func(m *protocol.Reply) {
		if m.HasMessage {
			number, _ := strconv.Atoi(m.Body)
			// A remote delivery may still be on its way when home gives up on its link. It can no longer be settled.
			is(s.t, "a confirmed message came again", l.confirmed[m.Body] && s.losses(r) == losses, false)
			is(s.t, m.Body+" overtook its group", number < 2 || l.tried[strconv.Itoa(number-2)], true)
			w.held = append(w.held, m)
		} else if m.Status == protocol.StatusOK && m.RequestID != "" {
			is(s.t, "a message was confirmed twice", l.confirmed[m.RequestID], false)
			l.confirmed[m.RequestID] = true
		}
	}
	w.send("SUBSCRIBE", "subscription=s", "ack=client", []string{"destination=q", "destination=>"}[s.random.IntN(2)],
		fmt.Sprint("prefetch=", s.random.IntN(3)), []string{"selector=", "selector=JMSPriority = 4", "ack-timeout=2s"}[s.random.IntN(3)])
	return w
}

func (l settlements) work(s faultyNetwork, w *worker) {
	if len(w.held) == 0 {
		requests := [][]string{
			{"GET", "subscription=s", "wait=2s", "request-id=get"}, {"GET", "destination=q", "ack=client", "wait=1s", "request-id=get"},
			{"STOP"}, {"START"}, {"START"}, {"UNSUBSCRIBE", "subscription=s", "keep"},
		}
		r := requests[s.random.IntN(len(requests))]
		w.send(r[0], r[1:]...)
		return
	}
	m := w.held[0]
	w.held = w.held[1:]
	switch id := "ack-id=" + m.AckID; s.random.IntN(5) {
	case 0:
		w.send("NACK", id, "delay=0")
	case 1:
		l.tried[m.Body] = true
		w.send("BEGIN", "transaction=t")
		w.send("ACK", id, "transaction=t")
		w.send("COMMIT", "transaction=t", "request-id="+m.Body)
	default:
		l.tried[m.Body] = true
		w.send("ACK", id, "request-id="+m.Body)
	}
}

func TestSoakRemoteDeliveriesAreNeverLostStrandedOrReordered(t *testing.T) {
	eachFaultyNetwork(t, func(t *testing.T, _ int, random *rand.Rand) {
		s := newFaultyNetwork(t, random, `<forward to="b, c"/><queues><queue name="q" max-failures="60000" retry-delay="0"/></queues>`, "<memory>1</memory>", "")
		l := settlements{map[string]bool{}, map[string]bool{}}
		var sent []string
		workers := []*worker{l.startWorker(s), l.startWorker(s), l.startWorker(s)}
		for range 1500 {
			switch i, chance := random.IntN(len(workers)), random.IntN(100); {
			case chance < 1:
				sent = s.produce("q", sent)
			case chance < 3 || !workers[i].alive():
				workers[i].disconnect()
				workers[i] = l.startWorker(s)
			case chance < 20:
				l.work(s, workers[i])
			default:
				s.randomEvent()
			}
		}
		for _, w := range workers {
			w.disconnect()
		}
		s.quiesce()
		home := s.brokers[0]
		left := home.stats("queue://q")
		is(t, "in flight and consumers, once all have gone", fmt.Sprint(left.InFlight, left.Consumers), "0 0")
		for _, m := range home.browse("q") {
			is(t, "a confirmed message is still there", l.confirmed[m.Body], false)
			l.tried[m.Body] = true
		}
		is(t, "messages acknowledged or still there", len(l.tried), len(sent))
	})
}

// Whatever a peer says, the broker stays up, and a queue that the link may not touch stays whole.
func TestSoakNonsenseEndsOnlyItsLink(t *testing.T) {
	eachFaultyNetwork(t, func(t *testing.T, seed int, random *rand.Rand) {
		s := newFaultyNetwork(t, random, `<forward to="b" destinations="q, topic://t" mode="`+[]string{"demand", "store"}[seed%2]+`"/>`, "")
		s.put(s.brokers[0], "private", "kept")
		pick := func(texts ...string) string { return texts[random.IntN(len(texts))] }
		for n := range 60 {
			if n%10 == 0 {
				s.subscriber(s.brokers[1], pick("q", ">", "topic://t"), pick("prefetch=0", "prefetch=2"))
				s.produce("q", nil)
			}
			s.redial()
			c := s.links[len(s.links)-1]
			tickets := []string{""}
			c.home.observe = func(r *protocol.Reply) {
				tickets = append(tickets, r.AckID)
				c.target.take(r)
			}
			s.settle()
			end, verb := []*linkEnd{c.home, c.target}[random.IntN(2)], linkwire.Verb("HBWCUKLTANYZPRMXSFQ"[random.IntN(19)])
			destination, ticket := pick("q", "private", ">", "topic://t", "temp-queue://x", "subscription://x"), pick(tickets...)
			if verb.HasMessage() {
				end.take(&protocol.Reply{Command: protocol.Deliver, Tag: uint64(verb), Subscription: pick("1", "2"), Message: protocol.Message{
					Destination: destination, MessageID: "x-1", AckID: ticket, TimeToLive: time.Duration(random.IntN(2)) * time.Second,
				}})
			} else {
				ds, _ := protocol.ParseDestinations(nil, destination, &s.brokers[0].config.Limits.Limits)
				end.inbound = append(end.inbound, (&linkwire.Control{
					Verb: verb, Flags: linkwire.Flags(random.IntN(128)), Name: pick("", "1", "2", "carrier"), Destinations: ds,
					Tickets: []string{ticket}, Prefetch: random.IntN(3), Polls: random.IntN(2), Selector: pick("", "", "a ="),
				}).Encode())
			}
			// Two ends that disagree may pass a remote delivery to and fro for ever.
			for range 4 {
				for _, end := range []*linkEnd{c.home, c.target} {
					end.pass(allFrames)
					end.harness.settle()
				}
			}
			s.cut()
		}
		s.brokers[0].holds("private", "kept")
		is(t, "consumers of the private queue", s.brokers[0].stats("queue://private").Consumers, 0)
	})
}
