package broker

import (
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/broker/internal/ids"
	"github.com/wompmq/womp/server/broker/internal/journal"
)

// evaluationsUnderLock bounds the selector's work in one turn of a binding. A job does the rest.
const evaluationsUnderLock = 64

// nextSelected is nextFor for a binding with a selector.
func (b *Broker) nextSelected(bound *binding) *backlog.Entry {
	c := bound.consumer
	for evaluated := 0; ; evaluated++ {
		e, matched := bound.candidate()
		switch {
		case e == nil || matched:
			return e
		case c.transfers && !ids.IsForeign(e.Message):
			return e // a link's selector refuses only what has come from another broker
		case evaluated == evaluationsUnderLock || e.Body == 0 || !c.selector.Cheap():
			b.startEvaluation(bound, bound.passCandidates())
			return nil
		}
		bound.pass(e)
		view := bound.queue.view(e)
		view.showWithID(&b.buffers.view, b.Name())
		if c.selector.Match(&b.buffers.view) {
			return e
		}
		bound.declineGroup(e)
	}
}

// candidate returns the first entry that the selector has not refused, and whether it is known to match.
func (bound *binding) candidate() (e *backlog.Entry, matched bool) {
	e = bound.cursor.NextReady(&bound.queue.messages, bound.consumer.horizon)
	if offered := bound.firstOffer(); offered != nil && backlog.First(offered, e) == offered {
		return offered, bound.offers[0].Matched && bound.offers[0].AppliesTo(offered)
	}
	return e, false
}

// pass moves on from the entry that candidate returned.
func (bound *binding) pass(e *backlog.Entry) {
	if len(bound.offers) > 0 && bound.offers[0].ID == e.ID {
		bound.offers.Pop()
	} else {
		bound.cursor.Pass(e)
	}
}

// passCandidates passes as many candidates as one job takes, and returns them.
func (bound *binding) passCandidates() (refs []backlog.Ref) {
	var size jobSize
	for e, matched := bound.candidate(); e != nil && !matched && !size.full(); e, matched = bound.candidate() {
		size.add(e)
		bound.pass(e)
		refs = append(refs, e.Ref())
	}
	return refs
}

// declineGroup lets another consumer have a group whose oldest message e the selector does not match.
func (bound *binding) declineGroup(e *backlog.Entry) {
	if g := bound.queue.groupOf(e); e.State() == backlog.Assigned && g.owner == bound {
		g.declined = true
		g.update()
	}
}

// startEvaluation evaluates a binding's selector in a job. The binding gets nothing meanwhile, so that order holds.
func (b *Broker) startEvaluation(bound *binding, refs []backlog.Ref) {
	c, q := bound.consumer, bound.queue
	job := q.newEvaluation(refs, c.selector)
	bound.evaluating = true
	c.evaluations++
	c.conn.startJob(weightOf(nil, c.selector), job.run, func() {
		bound.evaluating = false
		c.evaluations--
		for i, ref := range refs {
			if e := q.messages.Find(ref); e != nil && bound.active() {
				b.applyResult(bound, e, job.results[i], job.views[i].deliveries)
			}
		}
		b.serve(bound)
		b.answerOverdueGets(c)
	})
}

// applyResult takes a selector's result for the delivery of e with that count.
func (b *Broker) applyResult(bound *binding, e *backlog.Entry, result selectorResult, deliveries uint16) {
	q := bound.queue
	// A message that the binding cannot take just now is evaluated again when it can.
	if result.failure != nil && bound.mayTake(e) {
		if !q.isDeadLetterQueue() {
			b.deadLetterUnselectable(q, e, result.failure, journal.Headroom)
			return
		}
		b.logger.Warn("a consumer passes over a dead letter on which its selector cannot be evaluated", "destination", q.name, "cause", result.failure.Text)
	}
	offer := backlog.Offer{Ref: e.Ref(), Matched: result.matched, Deliveries: deliveries}
	switch {
	case !bound.consumer.filter.IsZero():
		if bound.results == nil {
			bound.results = map[uint64]backlog.Offer{}
		}
		bound.results[e.ID] = offer
	case result.matched:
		bound.offers.Add(&q.messages, offer)
	default:
		bound.declineGroup(e)
	}
}
