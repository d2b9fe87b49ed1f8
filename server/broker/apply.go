package broker

import (
	"slices"

	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/broker/internal/journal"
	"github.com/wompmq/womp/server/broker/internal/schedule"
	"github.com/wompmq/womp/server/internal/record"
	"github.com/wompmq/womp/store"
)

// apply carries a plan out, and has the request's reply wait for the records that need it.
func (p *plan) apply(req *request) {
	p.sender.countStored(p.price())
	p.store(req)
	for _, t := range p.topics {
		t.published++
	}
	for _, q := range p.overrun {
		p.broker.evictSubscribers(q)
	}
}

// store makes the plan's queues, entries and duplicate keys.
func (p *plan) store(req *request) {
	b, c := p.broker, p.sender
	for _, q := range p.newQueues {
		b.createQueue(q)
	}
	for _, t := range p.targets {
		if t.queue.undefined {
			b.define(t.queue)
			req.awaitRecords()
		}
	}
	if p.durable {
		c.lastPutSequence = b.journal.RequestSync()
		req.requiredSequence = c.lastPutSequence
	}
	for i := range p.copies {
		planned := &p.copies[i]
		if m := planned.message; planned.addsDuplicateKey() {
			b.duplicates.Add(m.duplicateKey, m.original(), m.persistent)
			if m.persistent {
				req.awaitRecords()
			}
		}
		if planned.end > planned.start {
			p.applyCopy(planned, p.targets[planned.start:planned.end])
		}
	}
}

// applyCopy makes the entries of one copy. Those that are stored share one record, and so do those that spill.
func (p *plan) applyCopy(planned *plannedCopy, targets []target) {
	b, m := p.broker, planned.message
	e := backlog.Entry{Message: m.number, Timestamp: m.timestamp, Expires: m.expires, Size: uint32(len(planned.content)), Priority: m.priority}
	if m.persistent {
		e.Flags = backlog.Persistent
	}
	if p.sender.lastPutSequence > b.journal.Committed() {
		e.Flags |= backlog.Fenced // also a non-persistent message, which must not overtake a persistent one
	}
	if !planned.continued {
		p.sender.link.CountMoved()
	}
	wantedSoon := slices.ContainsFunc(targets, func(t target) bool { return t.queue.isFlowing() })
	if cache := &b.backlogs.Cache; cache.Admits(len(planned.content), b.config.MemoryBytes, wantedSoon) {
		e.Body = cache.Add(planned.content, len(targets))
	}
	if m.persistent {
		stored := e
		p.addEntries(planned, targets, &stored, true)
	}
	p.addEntries(planned, targets, &e, false)
}

// addEntries makes those of a copy's entries that go in the log, or those that do not. It changes the template e.
//
// A persistent message never spills, because it may yet be moved or dead-lettered, and must then outlive a restart.
// If it is not cached, it goes in the log even for a queue that is not durable. That queue has the number 0, and a
// start clears its entries away.
func (p *plan) addEntries(planned *plannedCopy, targets []target, e *backlog.Entry, logged bool) {
	b, m := p.broker, planned.message
	included := func(q *queue) bool { return logged == (m.persistent && (e.Body == 0 || q.isDurable())) }
	p.queueNumbers = p.queueNumbers[:0]
	for _, t := range targets {
		if included(t.queue) {
			p.queueNumbers = append(p.queueNumbers, t.queue.number)
		}
	}
	if len(p.queueNumbers) == 0 {
		return
	}
	p.writeRecord(planned, e, logged)

	// The record's entries have consecutive ids. Dead letters take ids too, so they are made afterwards.
	type unselectable struct {
		target
		entry backlog.Ref
	}
	var failures []unselectable
	death := m.arrival.Death()
	for _, t := range targets {
		if !included(t.queue) {
			continue
		}
		e.ID, e.Topic = b.ids.Take(), t.topic
		t.queue.charge(e, p.payer())
		if m.schedule != nil {
			b.schedules.add(e, m.schedule, schedule.Progress{Next: m.due})
		}
		var added *backlog.Entry
		if p.commit != nil {
			added = p.commit.add(t, e, m, death)
		} else {
			added = t.queue.add(e, m.key, death, m.group, m.due)
		}
		t.queue.fileArrival(added, planned.content)
		if logged && t.queue.number != 0 && needsFirstState(t.queue, death) {
			b.writeFirstState(t.queue, added, m.due)
		}
		if t.failure != nil && p.commit == nil {
			failures = append(failures, unselectable{t, e.Ref()})
		}
	}
	for _, f := range failures {
		b.deadLetterUnselectable(f.queue, f.queue.messages.Find(f.entry), f.failure, journal.Prepaid)
	}
}

// writeRecord puts a copy in the log, or spills a body that is not cached, for the queues in p.queueNumbers. The entries
// must then take the next ids. It marks the template e as stored or spilled.
func (p *plan) writeRecord(planned *plannedCopy, e *backlog.Entry, logged bool) {
	b, m := p.broker, planned.message
	firstID := b.ids.Next()
	switch {
	case logged:
		e.Flags |= backlog.Stored
		b.journal.RequestSync() // also if nobody waits for it, or producers would be throttled until a lazy sync
		if planned.loggedID == 0 {
			planned.loggedID = firstID
			meta := record.Meta{Due: m.due, Key: m.key, Group: m.group, Sender: p.payer().User()}
			if m.schedule != nil {
				meta.Schedule = m.schedule.Encode()
			}
			b.writeMessage(firstID, e, &meta, planned.content, p.queueNumbers)
		} else {
			linkAll(&b.journal.Batch, firstID, planned.loggedID, p.queueNumbers)
		}
	case e.Body == 0:
		e.Flags |= backlog.Spilled
		if planned.spilledID == 0 {
			planned.spilledID = firstID
			b.journal.Spill.Put(firstID, record.SpilledMeta(planned.content, e.Message), planned.content, p.queueNumbers)
			b.meter.ChargeBytes(len(planned.content))
		} else {
			linkAll(&b.journal.Spill, firstID, planned.spilledID, p.queueNumbers)
		}
	}
}

// linkAll adds entries with ids that run up from firstID, one in each of the queues, which share the record of the entry sourceID.
func linkAll(batch *store.Batch, firstID, sourceID uint64, queues []uint32) {
	for i, queue := range queues {
		batch.Link(firstID+uint64(i), sourceID, queue, nil)
	}
}
