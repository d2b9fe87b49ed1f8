package dedup

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/journal"
	"github.com/wompmq/womp/server/internal/extension"
	"github.com/wompmq/womp/server/internal/record"
)

// producerMemory is how long an idle producer is remembered for certain, within the limit on their number.
const producerMemory = 7 * 24 * time.Hour

// A Sequence is a request's producer-id and sequence number. The zero value is a request that has none.
type Sequence struct {
	Producer string
	Number   uint64
	Gaps     bool // the producer may skip numbers
}

// gapSuffix follows a producer's id in the id under which its last skipped number is remembered. No client's id has a NUL.
const gapSuffix = "\x00gap"

// Clone copies s out of its request's buffer.
func (s Sequence) Clone() Sequence { return Sequence{strings.Clone(s.Producer), s.Number, s.Gaps} }

// Price is the price of recording s for that user.
func (s Sequence) Price(user string) int64 {
	if s.Producer == "" {
		return 0
	}
	if s.Gaps {
		return 2 * record.ProducerPrice(s.Producer+gapSuffix, user)
	}
	return record.ProducerPrice(s.Producer, user)
}

// Producers remembers each producer's last sequence number. If a producer may skip numbers, it also remembers the last skipped one.
type Producers struct {
	journal *journal.Writer
	wall    *container.Timers
	limit   int

	byID container.Map[string, *producer]
	// Each list has the longest idle first. See extension.ShortLivedProducerPrefix.
	longLived, shortLived container.List[producer]
	unsaved               []*producer
}

type producer struct {
	record.Producer
	key     string // in the log
	unsaved bool
	inOrder container.Node[producer]
}

func (p *producer) id() string { return p.key[len(record.KeyProducer):] }

func (ps *Producers) orderOf(p *producer) *container.List[producer] {
	if strings.HasPrefix(p.id(), extension.ShortLivedProducerPrefix) {
		return &ps.shortLived
	}
	return &ps.longLived
}

// NewProducers returns an empty table.
func NewProducers(w *journal.Writer, wall *container.Timers) *Producers {
	return &Producers{journal: w, wall: wall}
}

// SetLimit sets how many producers are remembered.
func (ps *Producers) SetLimit(limit int) { ps.limit = limit }

// Owner returns the user who last used a producer-id, or "".
func (ps *Producers) Owner(id string) string {
	if p := ps.byID.Get(id); p != nil {
		return p.Owner
	}
	return ""
}

// Check reports whether a number was recorded already, and refuses a number that leaves a gap.
func (ps *Producers) Check(s Sequence) (duplicate bool, err *protocol.Error) {
	last := ps.last(s.Producer)
	if s.Gaps && s.Number <= last && s.Number <= ps.last(s.Producer+gapSuffix) {
		return false, protocol.Errorf(protocol.OutOfSequence,
			"the message %d of producer %q may or may not be stored already, and later ones are; it is not stored now", s.Number, s.Producer)
	}
	if !s.Gaps && s.Number > last+1 {
		return false, protocol.Errorf(protocol.OutOfSequence, "sequence is %d, but the next number of producer %q is %d", s.Number, s.Producer, last+1)
	}
	return s.Number <= last, nil
}

// last returns 0 for a producer that is not remembered.
func (ps *Producers) last(id string) uint64 {
	if p := ps.byID.Get(id); p != nil {
		return p.Sequence
	}
	return 0
}

// Record takes a number that has passed Check. Save must follow in the same step.
func (ps *Producers) Record(s Sequence, user string) {
	if s.Gaps && s.Number > ps.last(s.Producer)+1 {
		ps.Record(Sequence{Producer: s.Producer + gapSuffix, Number: s.Number - 1}, user)
	}
	p := ps.byID.Get(s.Producer)
	if p == nil {
		ps.forgetIdle()
		p = &producer{key: record.KeyProducer + s.Producer}
		ps.byID.Set(p.id(), p)
	}
	p.Producer = record.Producer{Sequence: s.Number, UsedAt: ps.wall.Now(), Owner: user}
	ps.orderOf(p).PushBack(&p.inOrder, p)
	if !p.unsaved {
		p.unsaved = true
		ps.unsaved = append(ps.unsaved, p)
		ps.journal.Owe(record.ProducerPrice(s.Producer, user))
	}
}

// Save writes one record for each producer of the step, however many messages it sent.
func (ps *Producers) Save() {
	for _, p := range ps.unsaved {
		if p.unsaved {
			p.unsaved = false
			ps.journal.Batch.Set(p.key, p.Encode())
		}
	}
	ps.unsaved = ps.unsaved[:0]
}

// forgetIdle makes room for a new producer.
func (ps *Producers) forgetIdle() {
	for range forgottenPerAddition {
		p := ps.nextToForget()
		if p == nil {
			return
		}
		p.inOrder.Remove()
		p.unsaved = false
		ps.byID.Delete(p.id())
		ps.journal.Batch.Unset(p.key)
	}
}

// nextToForget returns nil if every producer may stay.
func (ps *Producers) nextToForget() *producer {
	for _, p := range [...]*producer{ps.longLived.Front(), ps.shortLived.Front()} {
		if p != nil && ps.wall.Now()-p.UsedAt >= producerMemory.Milliseconds() {
			return p
		}
	}
	switch long, short := ps.longLived.Len(), ps.shortLived.Len(); {
	case long+short < ps.limit:
		return nil
	case short >= long:
		return ps.shortLived.Front()
	}
	return ps.longLived.Front()
}

// Restore takes a stored value. FinishRestore must follow the last one.
func (ps *Producers) Restore(id, value string) (err error) {
	p := &producer{key: record.KeyProducer + id}
	p.Producer, err = record.DecodeProducer(value)
	ps.byID.Set(p.id(), p)
	ps.orderOf(p).PushBack(&p.inOrder, p)
	return err
}

// FinishRestore puts the restored producers in order of their last use.
func (ps *Producers) FinishRestore() {
	for _, order := range [...]*container.List[producer]{&ps.longLived, &ps.shortLived} {
		for _, p := range slices.SortedFunc(order.All, func(x, y *producer) int { return cmp.Compare(x.UsedAt, y.UsedAt) }) {
			order.PushBack(&p.inOrder, p)
		}
	}
}
