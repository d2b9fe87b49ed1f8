package broker

import (
	"strings"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/server/broker/internal/backlog"
)

// A binding that waits for a key or a message id takes no turns. It is served when its
// message becomes ready, so thousands of such bindings add nothing to the cost of other messages.

// awaitingBindings is a queue's bindings that wait for a key or a message id.
type awaitingBindings = container.Map[backlog.Filter, *container.OrderedSet[*binding]]

// An awaitedEntry is a ready entry, and the bindings that wait for its key or for its id.
type awaitedEntry struct {
	queue    *queue
	entry    backlog.Ref
	waiting  *container.OrderedSet[*binding]
	position uint64 // among those bindings, of the last one that has been tried
}

// newFilter narrows a request to a key, a message id, or both. A classic client's key may be a message id.
func (b *Broker) newFilter(key, messageID string, classic bool) backlog.Filter {
	f := backlog.Filter{Key: strings.Clone(key)}
	switch {
	case messageID != "":
		f.Message = b.ids.MessageNumber(messageID)
	case classic && key != "":
		f.Message, f.Either = b.ids.MessageNumber(key), true
	}
	return f
}

// indexKeys returns what a queue files the bindings with this filter under.
func indexKeys(f backlog.Filter) []backlog.Filter {
	switch {
	case f.Either:
		return []backlog.Filter{{Key: f.Key}, {Message: f.Message}}
	case f.Message != 0:
		return []backlog.Filter{{Message: f.Message}}
	}
	return []backlog.Filter{{Key: f.Key}}
}

func (q *queue) addFiltering(bound *binding) {
	for _, key := range indexKeys(bound.consumer.filter) {
		waiting := q.filtering.Get(key)
		if waiting == nil {
			waiting = &container.OrderedSet[*binding]{}
			q.filtering.Set(key, waiting)
		}
		waiting.Add(bound)
	}
}

func (q *queue) removeFiltering(bound *binding) {
	for _, key := range indexKeys(bound.consumer.filter) {
		waiting := q.filtering.Get(key)
		waiting.Remove(bound)
		if waiting.Len() == 0 {
			q.filtering.Delete(key)
		}
	}
}

// markAwaited notes the bindings that wait for an entry which has become ready.
func (q *queue) markAwaited(e *backlog.Entry) {
	for _, key := range [...]backlog.Filter{{Message: e.Message}, {Key: q.messages.Key(e)}} {
		if waiting := q.filtering.Get(key); waiting != nil {
			q.broker.work.dispatch.awaited.Push(awaitedEntry{queue: q, entry: e.Ref(), waiting: waiting})
		}
	}
}

// serveAwaited tries the binding that has waited longest first, until one has taken the entry.
func (b *Broker) serveAwaited(a awaitedEntry) {
	for {
		b.meter.Charge(1)
		bound, position := a.waiting.Next(a.position)
		if e := a.queue.messages.Find(a.entry); bound == nil || e == nil || e.State() != backlog.Ready {
			return
		}
		b.serve(bound)
		a.position = position
		if b.meter.Exhausted() {
			b.postpone(a, func() { b.serveAwaited(a) })
			return
		}
	}
}
