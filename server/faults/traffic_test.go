package faults

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/wompmq/womp/internal/testwait"
	"github.com/wompmq/womp/protocol"
)

// Producers send to in. A worker turns each message into two, for left and right,
// in a transaction; or dead-letters it and moves it on. Consumers settle the rest.
const (
	in      = "queue://in"
	left    = "queue://left"
	right   = "queue://right"
	dead    = "queue://DLQ.in"
	old     = "queue://old"         // nobody consumes it
	backlog = "subscription://idle" // nobody consumes this subscription to the topic news either
	news    = "topic://news"
)

var serial atomic.Int64

// newBody returns a body of about that size, unlike any other.
func newBody(bytes int) string {
	word := fmt.Sprintf("m%d.", serial.Add(1))
	return strings.Repeat(word, 1+bytes/len(word))
}

// An actor does one part of the traffic on one connection, and records it in the oracle.
type actor struct {
	*rawClient
	t      testing.TB
	oracle *oracle
	name   string
	wait   time.Duration // for a message
}

func (model *oracle) actor(t testing.TB, address, name string) *actor {
	t.Helper()
	return &actor{rawClient: dial(t, address), t: t, oracle: model, name: name}
}

// record tells the oracle the server's answer. Only store-failed, or no answer, leaves a change in doubt.
func (a *actor) record(c *change, err error) error {
	var refusal *protocol.Error
	if err == nil {
		a.oracle.confirmed(c)
	} else if errors.As(err, &refusal) && refusal.Code != protocol.StoreFailed {
		a.oracle.refused(c)
	}
	return err
}

func (a *actor) do(adds, removes []entry, requests ...protocol.Request) error {
	c := a.oracle.begin(a.name, adds, removes)
	_, err := a.roundTrip(requests...)
	return a.record(c, err)
}

// produce pipelines n messages, each to all the destinations.
func (a *actor) produce(n, bytes int, to ...string) error {
	return a.pipeline(n, func() (adds []entry, r protocol.Request) {
		body := newBody(bytes)
		for _, d := range to {
			adds = append(adds, entry{strings.Replace(d, news, backlog, 1), body})
		}
		return adds, put(strings.Join(to, ","), body)
	})
}

// pipeline sends the n requests that next makes, and returns the first error.
func (a *actor) pipeline(n int, next func() (adds []entry, r protocol.Request)) error {
	var changes []*change
	var requests []protocol.Request
	for range n {
		adds, r := next()
		changes, requests = append(changes, a.oracle.begin(a.name, adds, nil)), append(requests, r)
	}
	first := a.send(requests...)
	for _, c := range changes {
		if _, err := a.reply(); a.record(c, err) != nil && first == nil {
			first = err
		}
	}
	return first
}

// keepOld leaves a message that nobody consumes in a queue and in a durable subscription.
func (a *actor) keepOld() {
	a.t.Helper()
	subscribe := request(protocol.Subscribe, news)
	subscribe.Name, subscribe.Flags = "idle", protocol.FlagDurable
	a.ok(a.t, subscribe, request(protocol.Unsubscribe, news))
	must(a.t, a.produce(1, 100, old, news))
}

var errEmpty = errors.New("no message came")

func (a *actor) take(queue string) (*protocol.Reply, []entry, error) {
	get := request(protocol.Get, queue)
	get.AckMode, get.Wait = protocol.AckClient, a.wait
	if strings.HasPrefix(queue, "subscription://") {
		get = protocol.Request{Command: protocol.Get, Subscription: queue} // the actor has subscribed under that id
	}
	r, err := a.roundTrip(get)
	if err != nil {
		return nil, nil, err
	}
	if !r.HasMessage {
		return nil, nil, errEmpty
	}
	if err := a.oracle.delivered(entry{queue, r.Body}); err != nil {
		a.t.Error(err)
	}
	return r, []entry{{queue, r.Body}}, nil
}

func acknowledgement(command protocol.Command, r *protocol.Reply) protocol.Request {
	return protocol.Request{Command: command, AckIDs: []string{r.AckID}}
}

func (a *actor) consume(queue string) error {
	r, taken, err := a.take(queue)
	if err != nil {
		return err
	}
	return a.do(nil, taken, acknowledgement(protocol.Ack, r))
}

func (a *actor) transact() error {
	r, taken, err := a.take(in)
	if err != nil {
		return err
	}
	outputs := []entry{{left, "left of " + r.Body}, {right, "right of " + r.Body}}
	requests := []protocol.Request{
		{Command: protocol.Begin}, put(left, outputs[0].body), acknowledgement(protocol.Ack, r), put(right, outputs[1].body), {Command: protocol.Commit},
	}
	for i := range requests {
		requests[i].Transaction = "t"
	}
	return a.do(outputs, taken, requests...)
}

func (a *actor) deadLetterAndMove() error {
	r, taken, err := a.take(in)
	if err != nil {
		return err
	}
	nack, letter := acknowledgement(protocol.Nack, r), []entry{{dead, r.Body}}
	nack.Flags = protocol.FlagDead
	if err := a.do(letter, taken, nack); err != nil {
		return err
	}
	move := request(protocol.Move, dead)
	move.MessageID, move.To = r.MessageID, left
	return a.do([]entry{{left, r.Body}}, letter, move)
}

// round does each kind of work in turn, and leaves no more waiting than it found.
func (a *actor) round(bytes int) error {
	err := a.produce(2, bytes, in)
	for _, step := range []func() error{a.transact, a.deadLetterAndMove} {
		if err == nil {
			err = step()
		}
	}
	for _, queue := range []string{left, right, left} {
		if err == nil {
			err = a.consume(queue)
		}
	}
	return err
}

// traffic is all the actors at once. Each goes on until its connection fails.
type traffic struct {
	running sync.WaitGroup
	steps   [5]atomic.Int64
}

func startTraffic(t testing.TB, model *oracle, address string) *traffic {
	tr := new(traffic)
	for i, step := range []func(*actor) error{
		func(a *actor) error { return a.produce(4, 2000, in) },
		func(a *actor) error { return a.produce(1, 200, left, right) },
		func(a *actor) error { return errors.Join(a.transact(), a.deadLetterAndMove()) },
		func(a *actor) error { return a.consume(left) },
		func(a *actor) error { return a.consume(right) },
	} {
		a := model.actor(t, address, fmt.Sprint("actor ", i))
		a.wait = timeout / 2
		tr.running.Go(func() {
			for step(a) == nil {
				tr.steps[i].Add(1)
			}
		})
	}
	return tr
}

// await returns once each actor has taken that many more steps.
func (tr *traffic) await(t testing.TB, steps int64) {
	t.Helper()
	var start [len(tr.steps)]int64
	for i := range start {
		start[i] = tr.steps[i].Load()
	}
	for i := range start {
		testwait.Until(t, "traffic", func() bool { return tr.steps[i].Load() >= start[i]+steps })
	}
}
