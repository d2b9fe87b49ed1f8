package broker

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/auth"
	"github.com/wompmq/womp/server/internal/linkwire"
)

const (
	ticketsPerFrame = 1024
	// maxSurplus is how many loans past its prefetch may wait for a consumer. GETs that gave up account for a few.
	maxSurplus = 10_000
)

// loans are what one consumer has borrowed from one queue at home. They wait in
// a queue that only it takes from, and that is never stored: whatever happens to
// one here is reported, and home decides what that means.
type loans struct {
	peer  *peer
	want  *want
	queue *queue
	byID  map[uint64]loan
	place link[loans]
}

type loan struct {
	ticket     string
	deliveries uint16 // before this one
}

type borrower struct {
	demand
	borrowed   list[loans]
	reports    []*linkwire.Control
	reportNeed uint64
	errand     *errand       // of this step
	errands    fifo[*errand] // await a Synced each
}

func (b *Broker) borrow(p *peer, r *protocol.Request, content string) *protocol.Error {
	ticket, w := strings.Clone(r.AckID), p.wants[r.Subscription]
	from, refusal := b.checkLoan(p, w, r)
	if refusal != nil {
		b.addReport(p, refusal, ticket)
		return nil
	}
	ls := b.loansFrom(p, w, from)
	if ls.queue.counts[ready] > w.consumer.prefetch+w.consumer.polls.len+maxSurplus {
		return protocol.Errorf(protocol.TooLarge, "the link lends far more than its consumer's prefetch")
	}
	// All share one priority, so that the order is home's.
	e := entry{
		id: b.ids.take(), message: b.ids.messageNumber(r.MessageID), timestamp: r.Timestamp, expires: expiryOf(&r.Message),
		size: uint32(len(content)), deliveries: uint16(max(r.DeliveryCount, 1) - 1),
	}
	if b.cache.admits(len(content), b.config.MemoryBytes, true) || b.journal.scratchRoom() < contentPrice(len(content), "", "") {
		e.body = b.cache.add(content, 1)
	} else {
		e.flags = spilled
		b.journal.spill.Put(e.id, nil, content, []uint32{0})
	}
	ls.byID[e.id] = loan{ticket, e.deliveries}
	b.admit(ls.queue, &e, extra{death: deathOf(&r.Message)}, "", 0)
	if w.consumer.prefetch == 0 {
		b.changeWant(p, w)
	}
	return nil
}

// checkLoan returns the queue that a loan is from, or the Return that sends it straight back.
func (b *Broker) checkLoan(p *peer, w *want, r *protocol.Request) (d protocol.Destination, refusal *linkwire.Control) {
	if w == nil || w.consumer == nil || w.ended() {
		return d, &linkwire.Control{Verb: linkwire.Return, Flags: linkwire.Unseen}
	}
	from, err := b.parsed.targets(r.Destination, b.config)
	if r.Err == nil && (err != nil || !b.mayBorrow(p, w, from)) {
		return d, &linkwire.Control{Verb: linkwire.Return, Flags: linkwire.Unseen | linkwire.Unwanted}
	}
	if err := cmp.Or(r.Err, b.maySendAll(p.conn, nil, r.ReplyTo)); err != nil {
		return d, &linkwire.Control{Verb: linkwire.Return, Flags: linkwire.Failed, Delay: bounceDelay, Reason: abridge(err.Error(), maxReasonBytes)}
	}
	return from[0], nil
}

// mayBorrow reports whether a consumer may have the messages of a queue that its wildcard matches at home.
func (b *Broker) mayBorrow(p *peer, w *want, from []protocol.Destination) bool {
	return len(from) == 1 && matchesAny(w.sources, from[0]) &&
		may(p.conn, auth.Send, from[0]) == nil && b.mayReceive(w.consumer.conn, from[0]) == nil
}

func (b *Broker) loansFrom(p *peer, w *want, d protocol.Destination) *loans {
	for _, ls := range w.loans {
		if ls.queue.destination == d {
			return ls
		}
	}
	// A wildcard may meet any number of queues in its time.
	w.loans = slices.DeleteFunc(w.loans, b.dropIfEmpty)
	ls := &loans{peer: p, want: w, queue: b.newQueue(d), byID: map[uint64]loan{}}
	ls.queue.loans = ls
	w.loans = append(w.loans, ls)
	p.borrowed.push(&ls.place, ls)
	b.attach(w.consumer, ls.queue)
	return ls
}

func (b *Broker) dropIfEmpty(ls *loans) bool {
	if len(ls.byID) > 0 {
		return false
	}
	ls.place.unlink()
	if t := ls.queue.taps.front(); t != nil {
		b.detach(t)
	}
	return true
}

// endLoan reports what became of a borrowed entry. The caller removes it.
func (b *Broker) endLoan(ls *loans, e *entry, f *linkwire.Control) {
	b.addReport(ls.peer, f, ls.byID[e.id].ticket)
	if delete(ls.byID, e.id); ls.want.ended() {
		b.dropIfEmpty(ls)
	}
}

// settleLoan has the current request's OK wait until home has synced that.
func (b *Broker) settleLoan(d *delivery, e *entry) {
	p := d.queue.loans.peer
	if d.transaction != nil {
		// Home must not let go of a transaction's input before its output is safe here.
		p.reportNeed = b.journal.promise()
	}
	b.endLoan(d.queue.loans, e, &linkwire.Control{Verb: linkwire.Settle})
	b.joinErrand(d.consumer.conn, p)
}

// settleSentLoan follows the writing of an automatically acknowledged one.
func (b *Broker) settleSentLoan(q *queue, e *entry) {
	b.endLoan(q.loans, e, &linkwire.Control{Verb: linkwire.Settle})
}

func (b *Broker) returnLoan(q *queue, e *entry, o outcome) {
	f := &linkwire.Control{Verb: linkwire.Return, Delay: o.delay, Reason: abridge(o.reason, maxReasonBytes)}
	if e.deliveries <= q.loans.byID[e.id].deliveries {
		f.Flags |= linkwire.Unseen
	}
	if o.failed {
		f.Flags |= linkwire.Failed
	}
	if o.dead {
		f.Flags |= linkwire.Dead
	}
	if !o.delay.Set && e.expired(b.now.Wall) {
		f.Delay = bounceDelay // home's clock may be behind
	}
	b.endLoan(q.loans, e, f)
	b.remove(q, e)
}

// noteTaken tells home that a delivery, if it is a loan, no longer counts against prefetch.
func (b *Broker) noteTaken(d *delivery) {
	if ls := d.queue.loans; ls != nil && d.counted {
		b.addReport(ls.peer, &linkwire.Control{Verb: linkwire.Taken}, ls.byID[d.entry.id].ticket)
	}
}

// returnSurplus gives back what came for a consumer that has ended, or for a GET that is answered.
func (b *Broker) returnSurplus(w *want) {
	if c := w.consumer; c == nil || !c.ended && (c.prefetch > 0 || c.polls.len > 0) {
		return
	}
	for _, ls := range w.loans {
		q := ls.queue
		for id := uint64(0); q.counts[ready] > 0; {
			e := q.lanes[0].after(id)
			if id = e.id; e.state == ready {
				b.returnLoan(q, e, outcome{})
			}
		}
		if w.ended() {
			b.dropIfEmpty(ls)
		}
	}
}

// addReport adds a ticket to the last report, if that says the same.
func (b *Broker) addReport(p *peer, f *linkwire.Control, ticket string) {
	b.stirLink(p)
	if n := len(p.reports); n > 0 {
		last := p.reports[n-1]
		if last.Verb == f.Verb && last.Flags == f.Flags && last.Delay == f.Delay && last.Reason == f.Reason && len(last.Tickets) < ticketsPerFrame {
			last.Tickets = append(last.Tickets, ticket)
			return
		}
	}
	report := *f
	report.Tickets = []string{ticket}
	p.reports = append(p.reports, &report)
}

func (b *Broker) report(p *peer) {
	for _, f := range p.reports {
		b.say(p, f, p.reportNeed)
	}
	p.reports = nil
	if p.errand != nil {
		b.say(p, &linkwire.Control{Verb: linkwire.Sync}, 0)
		p.errands.push(p.errand)
		p.errand = nil
	}
}

// stopBorrowing makes every loan stale: home takes them all back when it loses the link.
func (b *Broker) stopBorrowing(p *peer) {
	b.links.borrowers = without(b.links.borrowers, p)
	b.failErrands(p)
	if p.borrowed.len == 0 {
		return
	}
	for _, d := range b.deliveries.all {
		switch {
		case d.serial == 0 || d.queue.loans == nil || d.queue.loans.peer != p:
		case d.transaction != nil:
			d.transaction.fail(protocol.Errorf(protocol.StaleAck, "a message that it acknowledged went back to its own broker, as the link to that was lost"))
		default:
			b.free(d)
		}
	}
	for _, ls := range p.borrowed.items() {
		for _, id := range slices.Sorted(maps.Keys(ls.byID)) {
			b.remove(ls.queue, ls.queue.find(ref{id: id}))
		}
		clear(ls.byID)
		b.dropIfEmpty(ls)
	}
}
