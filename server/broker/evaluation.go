package broker

import (
	"cmp"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/broker/internal/dest"
	"github.com/wompmq/womp/server/broker/internal/ids"
	"github.com/wompmq/womp/server/internal/record"
	"github.com/wompmq/womp/server/selector"
)

// compileSelector returns nil for a request without a selector.
func (b *Broker) compileSelector(r *protocol.Request) (*selector.Selector, *protocol.Error) {
	if r.Selector == "" {
		return nil, nil
	}
	compiled, err := selector.Compile(r.Selector, b.config.Limits.MaxSelectorBytes, b.config.Limits.MaxSelectorDepth)
	if flaw := compiled.Flaw(); flaw != nil {
		b.foreignLog.Warn(b.steady.Now(), r.Destination, flaw.Text, "the name is NULL unless the producer sets an x-header of that name")
	}
	return compiled, err
}

// compileSelector compiles a new consumer's selector. A stored subscription's selector
// may have a flaw, and is accepted all the same, because whoever attaches must repeat it.
func (c *consumer) compileSelector(r *protocol.Request) (*selector.Selector, *protocol.Error) {
	b := c.conn.broker
	compiled, err := b.compileSelector(r)
	if err == nil || !r.Flags.Has(protocol.FlagDurable) {
		return compiled, err
	}
	id := subscriptionIDOf(c.conn, r)
	id.name = cmp.Or(id.name, dest.Join(c.sources))
	if q := b.topics.durableSubscription(id); q != nil && q.subscription.selectorText == r.Selector && q.subscription.selector.Flaw() != nil {
		return q.subscription.selector, nil
	}
	return nil, err
}

// A selectorResult is what a selector says of one message.
type selectorResult struct {
	matched bool
	failure *protocol.Error // if the selector could not be evaluated
}

// An evaluation is a job that reads some of a queue's messages, and evaluates a selector on each.
type evaluation struct {
	selector *selector.Selector // nil matches all
	broker   string
	views    []messageView
	results  []selectorResult
}

func (q *queue) newEvaluation(refs []backlog.Ref, s *selector.Selector) *evaluation {
	views := q.views(refs)
	for i, ref := range refs {
		if e := q.messages.Find(ref); e.State() == backlog.InFlight {
			views[i].deliveries = max(e.Deliveries, 1) // the count of the delivery under way
		}
	}
	return &evaluation{selector: s, broker: q.broker.Name(), views: views, results: make([]selectorResult, len(refs))}
}

// resultWork is the work of taking one entry's selector result.
const resultWork = 2

// entriesPerEvaluation is the most entries whose results one step can take.
func (b *Broker) entriesPerEvaluation() int { return max(b.meter.Piece()/resultWork, 1) }

func needsBody(s *selector.Selector) bool { return s == nil || s.ReadsBody() }

// addEvaluated is add for an entry on which a selector is evaluated. The job keeps a large content only if it needs the body.
func (s *jobSize) addEvaluated(e *backlog.Entry, evaluated *selector.Selector) {
	if needsBody(evaluated) || e.Size <= record.SmallContentBytes {
		s.add(e)
	} else {
		s.entries++
	}
}

// fetch reads what the selector needs of a message, and returns a view of that.
func (job *evaluation) fetch(env Env, view *messageView) (shown messageView, found bool, err error) {
	if !needsBody(job.selector) {
		return view.fetchHeaders(env)
	}
	found, err = view.fetch(env)
	return *view, found, err
}

func (job *evaluation) run(env Env) error {
	var m protocol.Message
	for i := 0; i < len(job.views) && !env.Abandoned(); i++ {
		view, result := &job.views[i], &job.results[i]
		shown, found, err := job.fetch(env, view)
		if err != nil {
			return err
		}
		result.matched = found
		if view.unreadable != nil && job.selector != nil {
			// The code is not store-failed, because a client would reconnect and send the request again.
			result.failure = protocol.Errorf(protocol.InUse, "message %s: %s", ids.MessageID(job.broker, view.message), view.unreadable.Text)
		}
		if !found || job.selector == nil {
			continue
		}
		shown.showWithID(&m, job.broker)
		if job.selector.ReadsBody() {
			if granted := reserveTree(env, len(m.Body)); !granted {
				break
			}
		}
		result.matched, result.failure = job.selector.EvaluatePartial(&m, max(int(shown.size)-len(shown.content), 0))
		if result.failure != nil {
			result.failure = protocol.Errorf(result.failure.Code, "message %s: %s", m.MessageID, result.failure.Text)
		}
	}
	return nil
}
