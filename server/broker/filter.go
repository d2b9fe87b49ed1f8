package broker

import (
	"strings"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/server/broker/internal/backlog"
)

// A binding that waits for a key or a message id takes no turns. It is served when its
// message becomes ready, so thousands of such bindings add nothing to the cost of other messages.

// An awaitedEntry is a ready entry, and the index key under which bindings wait for it.
type awaitedEntry struct {
	queue    *queue
	entry    backlog.Ref
	indexKey backlog.Filter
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
	if q.filtering == nil {
		q.filtering = map[backlog.Filter][]*binding{}
	}
	for _, key := range indexKeys(bound.consumer.filter) {
		q.filtering[key] = append(q.filtering[key], bound)
	}
}

func (q *queue) removeFiltering(bound *binding) {
	for _, key := range indexKeys(bound.consumer.filter) {
		q.filtering[key] = container.Without(q.filtering[key], bound)
		if len(q.filtering[key]) == 0 {
			delete(q.filtering, key)
		}
	}
}

// markAwaited notes the bindings that wait for an entry which has become ready.
func (q *queue) markAwaited(e *backlog.Entry) {
	for _, key := range [...]backlog.Filter{{Message: e.Message}, {Key: q.messages.Key(e)}} {
		if q.filtering[key] != nil {
			q.broker.work.dispatch.awaited.Push(awaitedEntry{q, e.Ref(), key})
		}
	}
}

// serveAwaited tries the binding that has waited longest first, until one has taken the entry.
func (b *Broker) serveAwaited(a awaitedEntry) {
	for i := 0; i < len(a.queue.filtering[a.indexKey]); {
		if e := a.queue.messages.Find(a.entry); e == nil || e.State() != backlog.Ready {
			return
		}
		bound := a.queue.filtering[a.indexKey][i]
		b.serve(bound)
		if bound.active() {
			i++
		}
	}
}

// nextFiltered is nextFor for a binding with a filter, and perhaps a selector too.
func (b *Broker) nextFiltered(bound *binding) *backlog.Entry {
	var size jobSize
	var unevaluated []backlog.Ref
	messages := &bound.queue.messages
	for _, ref := range messages.Matching(bound.consumer.filter) {
		e := messages.Find(ref)
		if !bound.mayTake(e) {
			continue
		}
		result, evaluated := bound.results[e.ID]
		evaluated = evaluated && result.AppliesTo(e)
		if bound.consumer.selector == nil || evaluated && result.Matched && unevaluated == nil {
			return e
		}
		if !evaluated && !size.full() {
			size.add(e)
			unevaluated = append(unevaluated, ref)
		}
	}
	if unevaluated != nil {
		b.startEvaluation(bound, unevaluated)
	}
	return nil
}
