package broker

import (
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
	late     map[*queue]*lateEntries // were not yet visible when it began, and so count as later messages

	count int // of the messages that it has deleted or moved

	// In the first queue:
	resolved backlog.Filter  // the filter as it stood when the operation came to the queue
	cursor   uint64          // the last id that it has found
	matches  []backlog.Ref   // that it has yet to visit
	last     bool            // no entry follows the matches
	failure  *protocol.Error // of the selector, on the entry that follows the matches

	// visit deals with an entry that matches, and reports whether to go on.
	visit func(*queue, *backlog.Entry) bool
	// finish answers the request.
	finish func() *protocol.Error
}

// newBulkOperation checks what DEL and MOVE have in common.
func (b *Broker) newBulkOperation(req *request, r *protocol.Request, ds []protocol.Destination) (op *bulkOperation, err *protocol.Error) {
	op = &bulkOperation{request: req, filter: b.newFilter(r.Key, r.MessageID, r.Classic), horizon: b.ids.Next()}
	op.late = map[*queue]*lateEntries{}
	for _, d := range ds {
		if d.Kind == protocol.Topic {
			return nil, keepsNothing(d)
		}
		if q := b.findQueue(d); q != nil {
			op.queues, op.late[q] = append(op.queues, q), q.watchLateEntries(op.horizon)
		}
	}
	op.selector, err = b.compileSelector(r)
	return op, err
}

func keepsNothing(topic protocol.Destination) *protocol.Error {
	return protocol.Errorf(protocol.BadDestination, "%s is a topic, which keeps no messages; subscription://NAME is a durable subscription's backlog", topic)
}

func (op *bulkOperation) takesAll() bool { return op.filter.IsZero() && op.selector == nil }

// proceed does the next part of the operation, and arranges for the rest.
func (op *bulkOperation) proceed() *protocol.Error {
	req := op.request
	for len(op.queues) > 0 {
		switch q := op.queues[0]; {
		case q.broker.meter.Exhausted():
			req.awaitNextStep(op.proceed)
			return nil
		case len(op.matches) > 0:
			op.visitNext(q)
		case op.failure != nil:
			req.awaitAllRecords()
			return protocol.Errorf(op.failure.Code, "%s stopped after %d messages, at %s", req.command, op.count, op.failure.Text)
		case op.last || q.messages.IsEmpty():
			q.broker.meter.Charge(1)
			op.queues, op.cursor, op.last = op.queues[1:], 0, false
		default:
			if waiting := op.findMatches(q); waiting {
				return nil
			}
		}
	}
	req.awaitAllRecords()
	return op.finish()
}

func (op *bulkOperation) visitNext(q *queue) {
	e := q.messages.Find(op.matches[0])
	op.matches = op.matches[1:]
	q.broker.meter.Charge(1)
	if e == nil || q.removed || op.late[q].contain(e.ID) {
		return
	}
	if more := op.visit(q, e); !more {
		op.queues = nil
	}
}

// findMatches looks at the next run of entries, and reports whether the operation must wait for a job.
func (op *bulkOperation) findMatches(q *queue) (waiting bool) {
	if op.cursor == 0 {
		op.resolved = q.messages.Resolve(op.filter)
	}
	s := q.newSearch(op.resolved, op.selector)
	defer s.release()
	run := op.nextRun(&s)
	op.last = run.last
	switch {
	case run.behind != nil:
		op.request.awaitFiling(run.behind, op.proceed)
	case op.selector != nil && len(run.refs) > 0:
		op.evaluate(q, run.refs)
	default:
		op.matches = run.refs
		return false
	}
	return true
}

func (op *bulkOperation) evaluate(q *queue, refs []backlog.Ref) {
	job := q.newEvaluation(refs, op.selector)
	op.request.await(weightOf(nil, op.selector), job.run, func() *protocol.Error {
		for i := 0; i < len(refs) && op.failure == nil; i++ {
			op.failure = job.results[i].failure
			if op.failure == nil && job.results[i].matched {
				op.matches = append(op.matches, refs[i])
			}
		}
		return op.proceed()
	})
}

// nextRun moves the cursor past as many entries as one job takes. An index must be complete first, because it is built in another order.
func (op *bulkOperation) nextRun(s *search) (run entryRun) {
	b := s.queue.broker
	run.behind = s.indexBehind(nil, op.horizon)
	var size jobSize
	for run.behind == nil && len(run.refs) < b.entriesPerEvaluation() && !size.full() && !b.meter.Exhausted() {
		b.meter.Charge(1)
		e, settled := s.queue.messages.FindArrivedAfter(&s.Search, op.cursor)
		if e == nil || e.ID >= op.horizon {
			run.last = settled
			break
		}
		if op.selector != nil {
			size.addEvaluated(e, op.selector)
		}
		run.refs, op.cursor = append(run.refs, e.Ref()), e.ID
	}
	return run
}
