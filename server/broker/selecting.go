package broker

import (
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/broker/internal/ids"
	"github.com/wompmq/womp/server/broker/internal/journal"
)

const (
	// evaluationsUnderLock bounds the selector's work in one turn of a binding. A job does the rest.
	evaluationsUnderLock = 64
	// firstJobEntries is how many entries a binding's first job evaluates. Each later job takes twice as many.
	firstJobEntries = 4
)

// selecting is the state of a binding that has a selector or a filter.
type selecting struct {
	search     search
	selection  *backlog.Selection
	jobEntries int  // that its next job evaluates at most
	evaluating bool // it waits for a job

	idle       bool
	idlePlaces []idlePlace
	wokenAt    uint64 // the next id when it was last woken
}

func (bound *binding) startSearching(s search) {
	bound.search, bound.selection, bound.jobEntries = s, bound.queue.messages.Select(s.Search), firstJobEntries
}

func (bound *binding) stopSearching() {
	bound.giveUpIdlePlaces()
	for _, x := range bound.search.indexes {
		if x.reader == bound {
			x.resumeWaiting()
		}
	}
	bound.selection.Close()
	bound.search.release()
}

// nextSelected is nextFor for a binding with a selector or a filter.
func (b *Broker) nextSelected(bound *binding) *backlog.Entry {
	c, q := bound.consumer, bound.queue
	for evaluated := 0; !b.meter.Exhausted(); {
		e, matched, settled := bound.candidate()
		if !settled {
			return nil
		}
		if x := bound.search.indexBehind(e, c.horizon); x != nil {
			if filed := x.fileCached(); filed {
				continue
			}
			x.awaitFilingJob(bound)
			return nil
		}
		switch {
		case e == nil:
			bound.startIdling()
			return nil
		case matched || !bound.selects():
			return e
		case c.transfers && !ids.IsForeign(e.Message):
			return e // a link's selector refuses only what has come from another broker
		case evaluated == evaluationsUnderLock || e.Body == 0 || !c.selector.Cheap():
			b.startEvaluation(bound, bound.passCandidates(e))
			return nil
		}
		evaluated++
		bound.pass(e)
		if c.selector.Match(q.showUnderLock(e, b.backlogs.Cache.Content(e))) {
			return e
		}
		bound.declineGroup(e)
	}
	return nil
}

// candidate returns the first entry that the selector has not refused, and whether it is
// known to match. The result is not settled if the meter was exhausted first.
func (bound *binding) candidate() (e *backlog.Entry, matched, settled bool) {
	e, settled = bound.selection.NextReady(bound.consumer.horizon)
	if settled {
		e, settled = bound.firstWithOffers(e)
	}
	matched = e != nil && bound.isFirstOffer(e) && bound.offers[0].Matched && bound.offers[0].AppliesTo(e)
	return e, matched, settled
}

func (bound *binding) isFirstOffer(e *backlog.Entry) bool {
	return len(bound.offers) > 0 && bound.offers[0].ID == e.ID
}

// pass moves on from the entry that candidate returned.
func (bound *binding) pass(e *backlog.Entry) {
	if bound.isFirstOffer(e) {
		bound.offers.Pop()
	}
	bound.selection.Pass(e)
}

// passCandidates passes as many candidates as one job takes, from e on, and returns them.
func (bound *binding) passCandidates(e *backlog.Entry) (refs []backlog.Ref) {
	c, b := bound.consumer, bound.queue.broker
	limit := min(bound.jobEntries, b.entriesPerEvaluation())
	bound.jobEntries = 2 * limit
	for size := (jobSize{}); ; {
		size.addEvaluated(e, c.selector)
		bound.pass(e)
		refs = append(refs, e.Ref())
		b.meter.Charge(1)
		if len(refs) == limit || size.full() || b.meter.Exhausted() {
			return refs
		}
		var matched bool
		e, matched, _ = bound.candidate()
		if e == nil || matched || bound.search.indexBehind(e, c.horizon) != nil {
			return refs
		}
	}
}

// declineGroup lets another consumer have a group whose oldest message e the selector does not match.
func (bound *binding) declineGroup(e *backlog.Entry) {
	if g := bound.queue.groupOf(e); e.State() == backlog.Assigned && g.owner == bound {
		g.declined = true
		g.update()
	}
}

// startWaitingForJob has a binding get nothing, so that order holds, and keeps its GETs from being answered with EMPTY.
func (bound *binding) startWaitingForJob() {
	bound.evaluating = true
	bound.consumer.evaluations++
	if bound.idle {
		bound.wake()
	}
	bound.wakeOthers()
}

func (bound *binding) stopWaitingForJob() {
	bound.evaluating = false
	bound.consumer.evaluations--
}

// startEvaluation evaluates a binding's selector in a job.
func (b *Broker) startEvaluation(bound *binding, refs []backlog.Ref) {
	c, q := bound.consumer, bound.queue
	job := q.newEvaluation(refs, c.selector)
	bound.startWaitingForJob()
	c.conn.startJob(weightOf(nil, c.selector), job.run, func() {
		bound.stopWaitingForJob()
		b.meter.Charge(len(refs))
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
	if result.matched {
		bound.offers.Add(&q.messages, backlog.Offer{Ref: e.Ref(), Matched: true, Deliveries: deliveries})
	} else {
		bound.declineGroup(e)
	}
}
