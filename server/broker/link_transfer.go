package broker

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/config"
	"github.com/wompmq/womp/server/internal/linkwire"
	"github.com/wompmq/womp/server/internal/pattern"
	"github.com/wompmq/womp/server/selector"
)

// A transfer moves a message exactly once, and nothing is ever sent again blindly.
//
//  1. Home pledges the entry to one target under a ticket, and syncs that before it sends.
//  2. The target stores messages in the order of their tickets, each atomically
//     with the ticket as its mark, and stops at the first that it refuses.
//  3. So the mark divides home's pledges: those up to it are stored there, and the rest never will be.
//
// A pledged entry stays in flight, through lost links and restarts, until a mark
// decides. A pledge that is given up must be synced as such before a later ticket
// is sent, or the mark could pass it; the next pledge's own sync sees to that.

const (
	// transferWindow is how many transfers may await their confirmation.
	transferWindow = 8192

	minStall = 50 * time.Millisecond
	maxStall = 5 * time.Second
)

// pledges are the undecided transfers to one broker in one mode.
type pledges struct {
	label      string // the mode, a space, and the broker's name
	id         string // for KICK
	since      int64  // when it last had a link
	deliveries fifo[deliveryRef]
	peer       *peer
}

func (ps *pledges) count() (n int) {
	for _, r := range ps.deliveries.items() {
		if r.get() != nil {
			n++
		}
	}
	return n
}

// A carrier is the part of home's peer that moves messages, wanted or not.
type carrier struct {
	consumer *consumer
	pledges  *pledges
	stalls   map[*queue]*stall
	refusal  string // the last one

	headroomRetry timer
}

// A stall rests a queue whose messages the target refuses, while others flow.
type stall struct {
	delay time.Duration
	timer timer
}

func (b *Broker) pledgesTo(label string) *pledges {
	ps := b.links.pledges[label]
	if ps == nil {
		ps = &pledges{label: label, id: formatNumber(b.ids.take()), since: b.now.Wall}
		b.links.pledges[label] = ps
	}
	return ps
}

func (b *Broker) startCarrying(p *peer, ps *pledges) {
	ps.peer, p.pledges, p.stalls = p, ps, map[*queue]*stall{}
	b.openCarrier(p, &consumer{tag: uint64(linkwire.Transfer), pledges: ps, prefetch: transferWindow, selector: selector.NotVia(p.name)})
	b.askForMark(p)
}

// startBridge gives a STOMP bridge ordinary deliveries to acknowledge.
func (b *Broker) startBridge(p *peer) {
	// One that has this broker's own name has been out over a bridge, and come back.
	b.openCarrier(p, &consumer{selector: selector.NotVia(p.status.config.Address, b.Name())})
	b.setLinkState(p.status, linkUp, "")
}

func (b *Broker) openCarrier(p *peer, c *consumer) {
	l := p.status.config
	c.conn, c.id, c.acknowledges, c.groupPrefetch = p.conn, "carrier", true, transferWindow
	if l.Mode == config.Store {
		c.sources = distinct(pattern.Of(protocol.Queue, l.Destinations))
	}
	p.consumer = c
	b.open(c)
	for _, q := range b.outletsOf(l) {
		b.attach(c, q)
	}
}

// askForMark stops transfers until the target has said which it has.
func (b *Broker) askForMark(p *peer) {
	p.consumer.stopped = true
	b.unstage(p.consumer)
	if b.links.secret == "" {
		b.links.secret = b.randomName(temporaryNameLength)
		b.journal.batch.Set(keyLinkSecret, b.links.secret)
	}
	// Whoever could name the channel could move its mark, and so make messages vanish.
	channel := sha256.Sum256([]byte(b.links.secret + p.pledges.label))
	b.say(p, &linkwire.Control{Verb: linkwire.Reckon, Name: hex.EncodeToString(channel[:16])}, b.journal.promise())
}

// pledge takes a delivery out of its connection's hands, for it to outlive that.
// It reports false if the disk has no space for the pledge.
func (b *Broker) pledge(d *delivery, e *entry, o *Output) bool {
	c, ps := d.consumer, d.consumer.pledges
	if e.flags&persistent != 0 {
		// The second state is the one that gives the pledge up.
		price := b.deferredLetterPrice(d.queue, e) + 2*statePrice(b.stateTextBytes(d.queue, e)+len(ps.label))
		if !b.journal.affords(fromSettlementRoom, price) {
			b.giveBack(d, outcome{unseen: true})
			b.awaitHeadroom(c.conn.peer, price)
			return false
		}
		b.writeDeferredLetter(d.queue, e)
	}
	d.place.unlink()
	ps.deliveries.push(d.ref())
	b.writePledgedState(d.queue, e, ps.label, d.serial)
	o.need = b.journal.promise()
	return true
}

// awaitHeadroom stops a link's transfers until the disk has space for a pledge of that price.
func (b *Broker) awaitHeadroom(p *peer, price int64) {
	p.consumer.awaitsHeadroom = true
	b.unstage(p.consumer)
	p.headroomRetry.fire = func() {
		if !b.journal.affords(fromSettlementRoom, price) {
			b.after(roomRetryDelay, &p.headroomRetry)
			return
		}
		p.consumer.awaitsHeadroom = false
		b.wake(p.consumer)
	}
	b.after(roomRetryDelay, &p.headroomRetry)
}

// ticketSerial returns 0, which is before every ticket, for none.
func ticketSerial(ticket string) uint64 {
	if n, ok := parseNumber(ticket[:min(len(ticket), 13)]); ok {
		return n
	}
	return 0
}

func (b *Broker) hearOfTransfers(p *peer, f *linkwire.Control) {
	switch f.Verb {
	case linkwire.Refused:
		if d := b.deliveries.find(f.Ticket()); d != nil && d.consumer == p.consumer {
			b.takeRefusal(p, d, f)
		}
		b.askForMark(p)
	case linkwire.Mark:
		b.settlePledges(p, ticketSerial(f.Ticket()))
		b.releasePledges(p.pledges, func(*delivery) bool { return true })
		p.consumer.stopped = false
		b.wake(p.consumer)
	default:
		b.settlePledges(p, ticketSerial(f.Ticket()))
	}
}

func (b *Broker) settlePledges(p *peer, mark uint64) {
	for pledged := &p.pledges.deliveries; pledged.len() > 0 && pledged.items()[0].serial <= mark; {
		r, _ := pledged.pop()
		d := r.get()
		if d == nil {
			continue
		}
		q := d.queue
		if s := p.stalls[q]; s != nil && !s.timer.isSet() {
			delete(p.stalls, q)
		}
		b.settle(d)
		b.retireIfSpent(q)
	}
}

// releasePledges returns the transfers that are known not to have arrived to their old places.
func (b *Broker) releasePledges(ps *pledges, lost func(*delivery) bool) {
	for _, r := range ps.deliveries.items() {
		if d := r.get(); d != nil && lost(d) {
			b.giveBack(d, outcome{unseen: true})
		}
	}
	ps.deliveries = fifo[deliveryRef]{buffer: slices.DeleteFunc(ps.deliveries.items(), func(r deliveryRef) bool { return r.get() == nil })}
}

func (b *Broker) takeRefusal(p *peer, d *delivery, f *linkwire.Control) {
	q, reason := d.queue, p.status.config.URL()+" refused it: "+f.Reason
	if f.Has(linkwire.Dead) {
		b.giveBack(d, outcome{dead: true, delay: bounceDelay, reason: reason})
		return
	}
	p.refusal = abridge(q.name+": "+f.Reason, maxReasonBytes)
	s := p.stalls[q]
	if s == nil {
		b.logger.Warn("a link's target refuses messages; they wait here", "target", p.status.config.URL(), "cause", p.refusal)
		s = &stall{timer: timer{fire: func() {
			if q.retired || q.length == 0 {
				delete(p.stalls, q)
			}
			if !q.retired && p.consumer.tapOn(q) == nil {
				b.attach(p.consumer, q)
			}
		}}}
		p.stalls[q] = s
	}
	s.delay = min(max(2*s.delay, minStall), maxStall)
	b.after(s.delay, &s.timer)
	if t := p.consumer.tapOn(q); t != nil {
		b.detach(t)
	}
}

func (b *Broker) stopCarrying(p *peer) {
	if p.pledges == nil || p.pledges.peer != p {
		return
	}
	b.steady.stop(&p.headroomRetry)
	for _, s := range p.stalls {
		b.steady.stop(&s.timer)
	}
	p.pledges.peer, p.pledges.since = nil, b.now.Wall
	b.releasePledges(p.pledges, func(d *delivery) bool { return !d.written })
}

// abandonPledges runs KICK on the transfers to a broker that is gone for good, and reports whether id names any.
func (b *Broker) abandonPledges(c *Conn, id string) bool {
	for _, ps := range b.links.pledges {
		if ps.id == id && ps.peer == nil {
			b.logger.Warn("returning transfers in doubt to their queues", "target", ps.label, "count", ps.count(), "by", c.id)
			b.releasePledges(ps, func(*delivery) bool { return true })
			b.confirmRecords(c)
			return true
		}
	}
	return false
}

// A storedPledge is one that a restart has read back.
type storedPledge struct {
	queue  *queue
	entry  ref
	label  string
	ticket uint64
}

// restorePledges puts entries back in flight, with a consumer that has ended.
func (b *Broker) restorePledges(stored []storedPledge) {
	slices.SortFunc(stored, func(x, y storedPledge) int { return cmp.Compare(x.ticket, y.ticket) })
	nobody := &consumer{conn: &Conn{closed: true}, ended: true, acknowledges: true}
	for _, s := range stored {
		e, d := s.queue.find(s.entry), b.deliveries.take()
		d.serial, d.consumer, d.queue, d.entry, d.size, d.emitted, d.written = s.ticket, nobody, s.queue, s.entry, e.size, true, true
		b.setState(s.queue, e, inFlight)
		e.flags |= pledged
		if e.group != 0 {
			d.group = b.groupOf(e)
			d.group.stopWaiting(s.entry)
			d.group.holder = nobody.conn
			d.group.unsettled++
			b.promote(d.group)
		}
		b.pledgesTo(s.label).deliveries.push(d.ref())
	}
}
