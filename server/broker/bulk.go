package broker

import (
	"slices"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/selector"
)

// A bulkOperation takes DEL or MOVE through some queues in bounded steps, while the
// broker goes on. It keeps to the order of arrival, so that moved groups stay in
// order, and it leaves out the messages that arrive after it began.
type bulkOperation struct {
	request  *request
	queues   []*queue
	filter   backlog.Filter
	selector *selector.Selector
	horizon  uint64

	count    int           // of the messages that it has deleted or moved
	cursor   uint64        // the last id that it has taken in the first queue
	filtered []backlog.Ref // with a filter, what is left of the first queue's entries

	// visit deals with an entry that matches, and reports whether to go on.
	visit func(*queue, *backlog.Entry) bool
	// afterRun, if set, follows each run of visits.
	afterRun func(*queue)
	// finish answers the request.
	finish func() *protocol.Error
}

// newBulkOperation checks what DEL and MOVE have in common.
func (b *Broker) newBulkOperation(req *request, r *protocol.Request, ds []protocol.Destination) (op *bulkOperation, err *protocol.Error) {
	op = &bulkOperation{request: req, filter: b.newFilter(r.Key, r.MessageID, r.Classic), horizon: b.ids.Next()}
	for _, d := range ds {
		if d.Kind == protocol.Topic {
			return nil, keepsNothing(d)
		}
		if q := b.findQueue(d); q != nil {
			op.queues = append(op.queues, q)
		}
	}
	op.selector, err = compileSelector(r.Selector, &b.config.Limits)
	return op, err
}

func keepsNothing(topic protocol.Destination) *protocol.Error {
	return protocol.Errorf(protocol.BadDestination, "%s is a topic, which keeps no messages; subscription://NAME is a durable subscription's backlog", topic)
}

func (op *bulkOperation) takesAll() bool { return op.filter.IsZero() && op.selector == nil }

// proceed does the next part of the operation, and arranges for the rest.
func (op *bulkOperation) proceed() *protocol.Error {
	for len(op.queues) > 0 {
		q := op.queues[0]
		refs, exhausted := op.nextRun(q)
		if exhausted {
			op.queues, op.cursor, op.filtered = op.queues[1:], 0, nil
		}
		if op.selector != nil && len(refs) > 0 {
			op.proceedWhenEvaluated(q, refs)
			return nil
		}
		op.visitAll(q, refs)
		if !exhausted && len(op.queues) > 0 {
			op.request.await(lightJob, func(Env) error { return nil }, op.proceed) // so that others get the lock
			return nil
		}
	}
	op.request.awaitAllRecords()
	return op.finish()
}

func (op *bulkOperation) proceedWhenEvaluated(q *queue, refs []backlog.Ref) {
	req, job := op.request, q.newEvaluation(refs, op.selector)
	req.await(weightOf(nil, op.selector), job.run, func() *protocol.Error {
		var matches []backlog.Ref
		for i, result := range job.results {
			if result.failure != nil {
				op.visitAll(q, matches)
				req.awaitAllRecords()
				return protocol.Errorf(result.failure.Code, "%s stopped after %d messages, at %s", req.command, op.count, result.failure.Text)
			}
			if result.matched {
				matches = append(matches, refs[i])
			}
		}
		op.visitAll(q, matches)
		return op.proceed()
	})
}

func (op *bulkOperation) visitAll(q *queue, refs []backlog.Ref) {
	for _, ref := range refs {
		if e := q.messages.Find(ref); e != nil && !q.removed && !op.visit(q, e) {
			op.queues = nil
			break
		}
	}
	if op.afterRun != nil {
		op.afterRun(q)
	}
}

// nextRun returns the next entries of q, and whether they are its last.
func (op *bulkOperation) nextRun(q *queue) (refs []backlog.Ref, exhausted bool) {
	if !op.filter.IsZero() && op.cursor == 0 {
		op.filtered = slices.SortedFunc(slices.Values(q.messages.Matching(op.filter)), backlog.ByArrival)
	}
	var size jobSize
	for {
		e := op.nextEntry(q)
		if e == nil || e.ID >= op.horizon {
			return refs, true
		}
		if len(refs) == entriesPerStep || op.selector != nil && size.full() {
			return refs, false
		}
		size.add(e)
		refs, op.cursor = append(refs, e.Ref()), e.ID
	}
}

func (op *bulkOperation) nextEntry(q *queue) *backlog.Entry {
	if op.filter.IsZero() {
		return q.messages.ArrivedAfter(op.cursor)
	}
	for ; len(op.filtered) > 0; op.filtered = op.filtered[1:] {
		if e := q.messages.Find(op.filtered[0]); e != nil && e.ID > op.cursor {
			return e
		}
	}
	return nil
}
