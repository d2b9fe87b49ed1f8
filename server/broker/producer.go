package broker

import (
	"strings"
	"time"

	"github.com/wompmq/womp/protocol"
)

const producerMemory = 7 * 24 * time.Hour

// A numbering is a request's producer-id and sequence, if it has them.
type numbering struct {
	producer string
	sequence uint64
}

func (n numbering) keep() numbering { return numbering{strings.Clone(n.producer), n.sequence} }

type producer struct {
	key      string // in the log
	sequence uint64 // the last one taken
	usedAt   int64
	owner    string // the user who sent it
	unsaved  bool
	place    link[producer]
}

func (p *producer) id() string { return p.key[len(keyProducer):] }

type producers struct {
	byID    map[string]*producer
	order   list[producer] // the longest idle first
	unsaved []*producer
}

// checkNumber refuses a gap, and answers a request whose number is already taken.
func (b *Broker) checkNumber(c *Conn, n numbering) (repeated bool, err *protocol.Error) {
	if n.producer == "" {
		return false, nil
	}
	var last uint64
	if p := b.producers.byID[n.producer]; p != nil {
		if err := b.mayNumber(c, p); err != nil {
			return false, err
		}
		last = p.sequence
	}
	if n.sequence > last+1 {
		return false, protocol.Errorf(protocol.OutOfSequence, "sequence is %d, but the next number of producer %q is %d", n.sequence, n.producer, last+1)
	}
	if n.sequence <= last {
		b.confirmDuplicate(c, nil, nil)
	}
	return n.sequence <= last, nil
}

// takeNumber records a number in the same batch as the message that bears it.
// That of a non-persistent message is synced too: lost, it would leave a gap.
func (b *Broker) takeNumber(c *Conn, n numbering) {
	if n.producer == "" {
		return
	}
	ps := &b.producers
	p := ps.byID[n.producer]
	if p == nil {
		b.forgetIdleProducers()
		p = &producer{key: keyProducer + n.producer}
		ps.byID[p.id()] = p
	}
	p.sequence, p.usedAt, p.owner = n.sequence, b.now.Wall, c.user.Name()
	ps.order.push(&p.place, p)
	if !p.unsaved {
		p.unsaved = true
		ps.unsaved = append(ps.unsaved, p)
		b.journal.owedPrice += sequencePrice(c, n)
	}
	b.confirmRecords(c)
}

// forgetIdleProducers makes room for a new one.
func (b *Broker) forgetIdleProducers() {
	ps := &b.producers
	for n := 0; n < entriesPerStep && ps.order.len > 0; n++ {
		p := ps.order.front()
		if ps.order.len < b.config.Limits.MaxProducers && b.now.Wall-p.usedAt < producerMemory.Milliseconds() {
			return
		}
		p.place.unlink()
		p.unsaved = false
		delete(ps.byID, p.id())
		b.journal.batch.Unset(p.key)
	}
}

// saveProducers writes one record for each producer of a step, however many messages it sent.
func (b *Broker) saveProducers() {
	for _, p := range b.producers.unsaved {
		if p.unsaved {
			p.unsaved = false
			b.journal.batch.Set(p.key, encodePair(p.sequence, p.usedAt)+p.owner)
		}
	}
	b.producers.unsaved = b.producers.unsaved[:0]
}
