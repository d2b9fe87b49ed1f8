package broker

import (
	"slices"

	"github.com/wompmq/womp/protocol"
)

// An errand is one step's settlements on their way to another broker's disk.
// It holds back replies as the log's watermark does for this broker's own.
type errand struct {
	done    bool
	err     *protocol.Error
	waiting []*Conn
}

func (b *Broker) joinErrand(c *Conn, p *peer) {
	if p.errand == nil {
		p.errand = &errand{}
	}
	if e := p.errand; len(c.errands) == 0 || c.errands[len(c.errands)-1] != e {
		// Of those that are over, one failure is all that a reply can tell.
		failed := false
		c.errands = slices.DeleteFunc(c.errands, func(old *errand) bool {
			needless := old.done && (old.err == nil || failed)
			failed = failed || old.err != nil
			return needless
		})
		c.errands, e.waiting = append(c.errands, e), append(e.waiting, c)
	}
}

func (b *Broker) endErrand(e *errand, err *protocol.Error) {
	e.done, e.err = true, err
	for _, c := range e.waiting {
		b.flush(c)
	}
	e.waiting = nil
}

func (b *Broker) failErrands(p *peer) {
	if p.errand != nil {
		p.errands.push(p.errand)
		p.errand = nil
	}
	for e, ok := p.errands.pop(); ok; e, ok = p.errands.pop() {
		b.endErrand(e, protocol.Errorf(protocol.StoreFailed,
			"the link to a message's own broker was lost before that confirmed an acknowledgement; the message may come again"))
	}
}

// vouchForErrands makes an OK wait for the errands of its request, and of the quiet ones before it.
func (c *Conn) vouchForErrands(o *Output) {
	if o.command == protocol.Ack || o.command == protocol.Commit || o.command == protocol.Ping {
		o.errands, c.errands = new(c.errands), nil
	}
}

// concludeErrands reports whether an output may go. It becomes an error if an errand failed.
func (o *Output) concludeErrands() bool {
	for _, e := range *o.errands {
		if !e.done {
			return false
		}
		if e.err != nil {
			o.status, o.reply = protocol.StatusError, &protocol.Reply{Err: e.err}
		}
	}
	return true
}
