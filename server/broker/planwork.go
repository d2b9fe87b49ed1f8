package broker

import (
	"slices"

	"github.com/wompmq/womp/protocol"
)

// A plan counts the work of making and applying it. One that is too much for a step is made again by a largeCommit, in parts.

// The work of applying a plan.
const (
	entryWork        = 2
	stateWork        = 2
	duplicateKeyWork = 4
	scheduleWork     = 8
	newQueueWork     = 16
)

// maxStepWork is the work of the largest plan that is applied in one step. It leaves room for copying a body.
func (b *Broker) maxStepWork() int { return b.meter.Share() - b.meter.Piece() }

// spend counts work that making the plan takes.
func (p *plan) spend(units int) {
	p.work += units
	p.broker.meter.Charge(units)
}

// checkWork comes between two messages. If the plan is as large as one step can apply, it
// fails with errNeedsSteps, or else has the large commit deal with this part, which may pause.
func (p *plan) checkWork() *protocol.Error {
	switch {
	case p.work < p.maxWork:
		return nil
	case p.commit == nil:
		return errNeedsSteps
	}
	return p.commit.endPart()
}

// checkWorkInCopy is checkWork between two targets of a copy. The topic is the one whose targets are being added, or nil.
func (p *plan) checkWorkInCopy(t *topic) *protocol.Error {
	if p.work < p.maxWork || p.commit == nil {
		return p.checkWork()
	}
	if t != nil {
		t.entries++ // so that it is not forgotten during a pause
		defer func() { t.entries-- }()
	}
	p.endCopy()
	last := p.current() // which keeps its memory until the next append
	if err := p.commit.endPart(); err != nil {
		return err
	}
	next := *last
	next.continued, next.start = true, 0
	if !p.commit.writing && next.end > last.start {
		next.priced = true
	}
	p.copies = append(p.copies, next)
	return nil
}

// startPart empties the plan of a large commit. The prices and counts go on unless the last part was applied.
func (p *plan) startPart(applied bool) {
	if applied {
		for _, t := range p.targets {
			p.share(t.queue).entries = 0
		}
		p.clear()
	}
	p.work, p.copies, p.targets, p.topics, p.overrun = 0, p.copies[:0], p.targets[:0], nil, nil
}

// share returns a queue's share of the plan.
func (p *plan) share(q *queue) *plannedShare {
	if p.commit != nil {
		return &p.commit.share(q).planned // other plans are made during its pauses
	}
	if q.planned.serial != p.serial {
		q.planned = plannedShare{serial: p.serial}
	}
	return &q.planned
}

// reaches reports whether a subscription's queue, or one that a virtual topic feeds, is among the plan's targets.
func (p *plan) reaches(q *queue) bool {
	return p.commit == nil || !q.removed && q.firstID <= p.commit.id
}

// addChangedRelays follows the subscribers of a topic. A durable relay that is made or gets other topics during a large
// commit may not have been among those, although it serves subscribers on another broker that are older than the commit.
func (p *plan) addChangedRelays(t *topic, relayedTo []*queue) *protocol.Error {
	if p.commit == nil || p.current().message.relayed {
		return nil
	}
	for q := range p.commit.changedRelays.All {
		p.spend(1)
		s := q.subscription
		if q.removed || !s.covers(t.destination) || queueOf(s.relay.Target(t.destination)) == nil || slices.Contains(relayedTo, q) {
			continue
		}
		if err := p.addTarget(q, t); err != nil {
			return err
		}
	}
	return nil
}
