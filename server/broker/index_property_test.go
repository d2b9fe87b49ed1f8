package broker_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/wompmq/womp/protocol"
)

// unindexed returns a selector that means the same, and that no index serves.
func unindexed(selector string) string { return "NOT NOT (" + selector + ")" }

func oneOf(random *rand.Rand, choices ...string) string { return choices[random.IntN(len(choices))] }

func randomSelector(random *rand.Rand) string {
	n := random.IntN(4)
	return oneOf(random,
		fmt.Sprint("n = ", n), fmt.Sprintf("n = %d.0", n), fmt.Sprintf("n IN ('%d', '3')", n), fmt.Sprintf("JMSCorrelationID = 'c%d'", n),
		fmt.Sprintf("n = %d OR JMSCorrelationID = 'c1'", n), fmt.Sprintf("urgent AND n = %d", n), fmt.Sprintf("n = %d AND JMSPriority > 4", n),
		fmt.Sprintf("n = %d AND JMSXDeliveryCount > 1", n), "urgent = FALSE")
}

func randomHeaders(random *rand.Rand) []string {
	return []string{
		"@n=" + oneOf(random, "0", "1", "01", "2", "3", "x"), "@urgent=" + oneOf(random, "true", "FALSE"), "correlation-id=" + oneOf(random, "c0", "c1", "c2", ""),
		"priority=" + oneOf(random, "4", "4", "9"), "delivery-mode=" + oneOf(random, "PERSISTENT", "NONPERSISTENT"), "delay=" + oneOf(random, "0s", "0s", "0s", "1s"),
	}
}

// selectingWorkload runs a seed's requests with each selector rewritten, and returns what the clients saw. Each
// subscriber takes only the messages of its own part of the queue, so the result does not depend on whose turn it is.
func selectingWorkload(t *testing.T, seed uint64, rewrite func(string) string) (seen []string, mostFiled int) {
	r, random := newHarness(t, ""), rand.New(rand.NewPCG(seed, 0))
	r.config.MemoryBytes = []int64{0, 3000, 1 << 20}[seed%3]
	c, subscribers := r.connect(), [3]*client{}
	type heldDelivery struct {
		by    *client
		reply *protocol.Reply
	}
	var held []heldDelivery
	for step := range 250 {
		selector, part, queue := randomSelector(random), random.IntN(len(subscribers)), oneOf(random, "q", "q", "q", "other")
		request := []string{"destination=" + queue, "selector=" + rewrite(selector)}
		switch n := random.IntN(100); {
		case n < 45:
			group := oneOf(random, "", "", fmt.Sprint("g", part))
			c.put(queue, fmt.Sprint(step), append(randomHeaders(random), fmt.Sprint("@part=", part), "group="+group)...)
		case n < 60:
			reply := c.ask("GET", append(request, "ack=client")...)
			seen = append(seen, fmt.Sprint("GET ", selector, ": ", reply.Body))
			if reply.HasMessage {
				held = append(held, heldDelivery{c, reply})
			}
		case n < 80 && len(held) > 0:
			i := random.IntN(len(held))
			held[i].by.ask(oneOf(random, "ACK", "NACK"), "ack-id="+held[i].reply.AckID)
			held = slices.Delete(held, i, i+1)
		case n < 85:
			for _, m := range r.browse(queue, request[1], "limit=3") {
				seen = append(seen, fmt.Sprint("BROWSE ", selector, ": ", m.Body, m.State))
			}
		case n < 87:
			seen = append(seen, fmt.Sprint("DEL ", selector, ": ", c.ok("DEL", request...).Count))
		case n < 91:
			seen = append(seen, fmt.Sprint("MOVE ", selector, ": ", c.ok("MOVE", "destination=other", "to=q", request[1]).Count))
		case n < 95:
			r.pass([]time.Duration{time.Second, time.Second, 2 * time.Minute}[random.IntN(3)])
		default:
			if old := subscribers[part]; old != nil {
				old.hangUp()
				held = slices.DeleteFunc(held, func(d heldDelivery) bool { return d.by == old })
			}
			subscribers[part] = r.connect()
			subscribers[part].subscribe("q", "prefetch=2", "selector="+rewrite(fmt.Sprintf("part = %d AND (%s)", part, selector)))
		}
		for i, s := range subscribers {
			for ; s != nil && len(s.pushes) > 0; s.pushes = s.pushes[1:] {
				seen, held = append(seen, fmt.Sprint("subscriber ", i, ": ", s.pushes[0].Body)), append(held, heldDelivery{s, s.pushes[0]})
			}
		}
		mostFiled = max(mostFiled, r.broker.FiledEntries())
	}
	return seen, mostFiled
}

func TestAnIndexChangesNoResult(t *testing.T) {
	for seed := range uint64(6) {
		got, filed := selectingWorkload(t, seed, func(selector string) string { return selector })
		want, filedWithout := selectingWorkload(t, seed, unindexed)
		if filed == 0 || filedWithout != 0 {
			t.Fatalf("seed %d: the two runs filed %d and %d messages", seed, filed, filedWithout)
		}
		for i := range min(len(got), len(want)) {
			is(t, fmt.Sprint("seed ", seed, ", result ", i), got[i], want[i])
		}
		is(t, "results", len(got), len(want))
	}
}

func TestNoMessageStaysReadyBesideACompetingConsumerThatWantsIt(t *testing.T) {
	type subscriber struct {
		*client
		selector string
	}
	for seed := range uint64(6) {
		r, random := newHarness(t, ""), rand.New(rand.NewPCG(seed, 1))
		r.config.MemoryBytes = []int64{0, 3000, 1 << 20}[seed%3]
		r.broker.SetQuantum([]int{0, 64}[seed%2])
		c, subscribers := r.connect(), make([]subscriber, 8)
		for step := range 200 {
			switch s, n := &subscribers[random.IntN(len(subscribers))], random.IntN(100); {
			case s.client == nil || n < 5:
				if s.client != nil {
					s.hangUp()
				}
				*s = subscriber{r.connect(), randomSelector(random)}
				s.subscribe("q", "prefetch=2", "selector="+s.selector)
			case n < 40:
				var puts []string
				for range 1 + random.IntN(3) {
					puts = append(puts, envelope("PUT", append(randomHeaders(random), "destination="+oneOf(random, "q", "q", "other"), "body=x", "quiet")))
				}
				c.pipeline(puts...)
			case n < 45:
				c.ok("MOVE", "destination=other", "to=q")
			case n < 50:
				r.pass(time.Second)
			case len(s.pushes) > 0:
				s.ok(oneOf(random, "ACK", "ACK", "NACK"), "ack-id="+s.pushes[0].AckID)
				s.pushes = s.pushes[1:]
			}
			r.settle()
			if s := subscribers[step%len(subscribers)]; s.client != nil && len(s.pushes) < 2 {
				for _, m := range r.browse("q", "selector="+unindexed(s.selector)) {
					if m.State == protocol.StateReady {
						t.Fatalf("seed %d, step %d: %+v is ready, and %q has credit", seed, step, m, s.selector)
					}
				}
			}
		}
	}
}

func TestAnIndexChangesNothingThatASubscriptionGets(t *testing.T) {
	r, random := newHarness(t, ""), rand.New(rand.NewPCG(1, 2))
	c, pairs, delivered := r.connect(), [30][2]*client{}, 0
	for step := range 300 {
		pair := &pairs[random.IntN(len(pairs))]
		selector, topic := randomSelector(random), oneOf(random, "topic://t.a", "topic://t.*", "topic://t.a,topic://t.b")
		if random.IntN(2) == 0 {
			selector = fmt.Sprintf("h%d = 1 OR %s", random.IntN(30), selector) // more sets of headers than there are indexes
		}
		for i, source := range []string{selector, unindexed(selector)} {
			if pair[i] != nil {
				pair[i].hangUp()
			}
			pair[i] = r.connect()
			pair[i].subscribe(topic, "selector="+source)
		}
		c.put(oneOf(random, "topic://t.a", "topic://t.b"), fmt.Sprint(step), append(randomHeaders(random), fmt.Sprintf("@h%d=1", step%30))...)
		for _, pair := range pairs {
			if pair[0] != nil {
				var want []string
				for _, d := range pair[1].pushes {
					want = append(want, d.Body)
				}
				delivered += len(pair[0].gets(want...))
				pair[1].pushes = nil
			}
		}
	}
	is(t, "enough deliveries to compare", delivered > 500, true)
}
