package faults

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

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
	backlog = "subscription://idle" // nor this, which is of the topic news
	news    = "topic://news"
)

var serial atomic.Int64

// newBody returns a body of about that size, unlike any other.
func newBody(bytes int) string {
	word := fmt.Sprintf("m%d.", serial.Add(1))
	return strings.Repeat(word, 1+bytes/len(word))
}

// An actor does one part of the traffic on one connection, and keeps the ledger of it.
type actor struct {
	*wire
	t      testing.TB
	ledger *ledger
	name   string
	wait   time.Duration // for a message
}

func (l *ledger) actor(t testing.TB, address, name string) *actor {
	t.Helper()
	return &actor{wire: dial(t, address), t: t, ledger: l, name: name}
}

// note records an answer. Only store-failed, or none, leaves a change in doubt.
func (a *actor) note(c *change, err error) error {
	var refusal *protocol.Error
	if err == nil {
		a.ledger.confirmed(c)
	} else if errors.As(err, &refusal) && refusal.Code != protocol.StoreFailed {
		a.ledger.refused(c)
	}
	return err
}

func (a *actor) do(adds, removes []place, requests ...protocol.Request) error {
	c := a.ledger.begin(a.name, adds, removes)
	_, err := a.ask(requests...)
	return a.note(c, err)
}

// produce pipelines n messages, each to all the destinations.
func (a *actor) produce(n, bytes int, to ...string) error {
	return a.pipeline(n, func() (adds []place, r protocol.Request) {
		body := newBody(bytes)
		for _, d := range to {
			adds = append(adds, place{strings.Replace(d, news, backlog, 1), body})
		}
		return adds, put(strings.Join(to, ","), body)
	})
}

// pipeline sends the n requests that next makes, and returns the first error.
func (a *actor) pipeline(n int, next func() (adds []place, r protocol.Request)) error {
	var changes []*change
	var requests []protocol.Request
	for range n {
		adds, r := next()
		changes, requests = append(changes, a.ledger.begin(a.name, adds, nil)), append(requests, r)
	}
	first := a.send(requests...)
	for _, c := range changes {
		if _, err := a.reply(); a.note(c, err) != nil && first == nil {
			first = err
		}
	}
	return first
}

// keepOld leaves a message in a queue and in a durable subscription, to lie there.
func (a *actor) keepOld() {
	a.t.Helper()
	subscribe := request(protocol.Subscribe, news)
	subscribe.Name, subscribe.Flags = "idle", protocol.FlagDurable
	a.ok(a.t, subscribe, request(protocol.Unsubscribe, news))
	must(a.t, a.produce(1, 100, old, news))
}

var errEmpty = errors.New("no message came")

func (a *actor) take(queue string) (*protocol.Reply, []place, error) {
	get := request(protocol.Get, queue)
	get.AckMode, get.Wait = protocol.AckClient, a.wait
	if strings.HasPrefix(queue, "subscription://") {
		get = protocol.Request{Command: protocol.Get, Subscription: queue} // the actor has subscribed under that id
	}
	r, err := a.ask(get)
	if err != nil {
		return nil, nil, err
	}
	if !r.HasMessage {
		return nil, nil, errEmpty
	}
	if err := a.ledger.delivered(place{queue, r.Body}); err != nil {
		a.t.Error(err)
	}
	return r, []place{{queue, r.Body}}, nil
}

func settle(command protocol.Command, r *protocol.Reply) protocol.Request {
	return protocol.Request{Command: command, AckIDs: []string{r.AckID}}
}

func (a *actor) consume(queue string) error {
	r, taken, err := a.take(queue)
	if err != nil {
		return err
	}
	return a.do(nil, taken, settle(protocol.Ack, r))
}

func (a *actor) transact() error {
	r, taken, err := a.take(in)
	if err != nil {
		return err
	}
	outputs := []place{{left, "left of " + r.Body}, {right, "right of " + r.Body}}
	requests := []protocol.Request{
		{Command: protocol.Begin}, put(left, outputs[0].body), settle(protocol.Ack, r), put(right, outputs[1].body), {Command: protocol.Commit},
	}
	for i := range requests {
		requests[i].Transaction = "t"
	}
	return a.do(outputs, taken, requests...)
}

func (a *actor) buryAndMove() error {
	r, taken, err := a.take(in)
	if err != nil {
		return err
	}
	nack, letter := settle(protocol.Nack, r), []place{{dead, r.Body}}
	nack.Flags = protocol.FlagDead
	if err := a.do(letter, taken, nack); err != nil {
		return err
	}
	move := request(protocol.Move, dead)
	move.MessageID, move.To = r.MessageID, left
	return a.do([]place{{left, r.Body}}, letter, move)
}

// round does each kind of work in turn, and leaves no more waiting than it found.
func (a *actor) round(bytes int) error {
	err := a.produce(2, bytes, in)
	for _, step := range []func() error{a.transact, a.buryAndMove} {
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

func startTraffic(t testing.TB, l *ledger, address string) *traffic {
	tr := new(traffic)
	for i, step := range []func(*actor) error{
		func(a *actor) error { return a.produce(4, 2000, in) },
		func(a *actor) error { return a.produce(1, 200, left, right) },
		func(a *actor) error { return errors.Join(a.transact(), a.buryAndMove()) },
		func(a *actor) error { return a.consume(left) },
		func(a *actor) error { return a.consume(right) },
	} {
		a := l.actor(t, address, fmt.Sprint("actor ", i))
		a.wait = patience / 2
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
		eventually(t, "traffic", func() bool { return tr.steps[i].Load() >= start[i]+steps })
	}
}
