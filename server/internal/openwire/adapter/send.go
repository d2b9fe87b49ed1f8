package adapter

import (
	"strconv"
	"strings"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/budget"
	"github.com/wompmq/womp/server/internal/extension"
	"github.com/wompmq/womp/server/internal/openwire"
	"github.com/wompmq/womp/server/internal/openwire/convert"
)

// windowBytesPerMessage is what a client charges its producer's window for a message, besides the content and the properties.
const windowBytesPerMessage = 1024

func (c *connection) addProducer(info *openwire.ProducerInfo) *protocol.Error {
	// A client gives all its producers the same window, and one without a window ignores a ProducerAck.
	c.hasProducerWindow = c.hasProducerWindow || info.WindowBytes > 0
	if info.Destination == nil {
		c.answer(info.Header)
		return nil
	}
	r := c.add(protocol.Put)
	r.Destination = c.destinationToWOMP(info.Destination)
	r.Flags |= extension.FlagVerifySend
	if err := c.validate(r); err != nil {
		return err
	}
	c.answerWithReply(r, info.Header)
	return nil
}

// send passes even an invalid message to the broker, which fails the message's transaction with it.
func (c *connection) send(m *openwire.Message) {
	if m.Compressed {
		c.inflating <- struct{}{}
		defer func() { <-c.inflating }()
	}
	r := c.add(protocol.Put)
	r.Err = c.readMessage(m, r)
	if m.Transaction != nil && m.Transaction.XA {
		r.Tag = tagIgnoreFailure // the prepare reports a failure, and a prepared branch refuses the sends that a client repeats
	}
	if c.hasProducerWindow && !m.ResponseRequired {
		c.restoreWindowAfter(r, m)
	} else {
		c.answerWithReply(r, m.Header)
	}
	if len(r.Body) >= budget.LargeBytes {
		c.submitBatch()
	}
}

func (c *connection) readMessage(m *openwire.Message, r *protocol.Request) *protocol.Error {
	r.Transaction = transactionName(m.Transaction)
	if err := convert.ToWOMP(m, &r.Message, time.Now().UnixMilli(), &c.limits.Limits); err != nil {
		return err
	}
	r.Destination, r.ReplyTo = c.qualifyTemporaries(r.Destination), c.qualifyTemporaries(r.ReplyTo)
	// Only Decode changes failsOver, so this needs no lock. A client sends a transaction's messages again, but never its commit.
	if id := m.ID; c.failsOver && m.Persistent && m.Transaction == nil && id != nil && id.Producer != nil && id.ProducerSequence > 0 {
		r.ProducerID, r.Sequence = producerName(id.Producer), uint64(id.ProducerSequence)
		r.Flags |= extension.FlagSequenceGaps
	}
	// A client repeats a whole XA branch if it loses the answer to the commit.
	if c.failsOver && m.Transaction != nil && m.Transaction.XA && m.ID != nil && r.DuplicateID == "" {
		r.DuplicateID = convert.IDText(m.ID)
		r.Flags |= extension.FlagUnlistedDuplicateID
	}
	return r.Validate(&c.limits.Limits)
}

func producerName(id *openwire.ProducerID) string {
	return id.Connection + ":" + strconv.FormatInt(id.Session, 10) + ":" + strconv.FormatInt(id.Value, 10)
}

// restoreWindowAfter gives a producer the bytes of its message back, once the message is stored or refused.
func (c *connection) restoreWindowAfter(r *protocol.Request, m *openwire.Message) {
	ack := &openwire.ProducerAck{Bytes: int32(windowBytesPerMessage + len(m.Content) + len(m.Properties))}
	if m.Producer != nil {
		ack.Producer = new(*m.Producer)
		ack.Producer.Connection = strings.Clone(m.Producer.Connection) // which would keep the whole frame in memory
	}
	c.onReply(r, func(reply *protocol.Reply) {
		c.writeAnswer(openwire.Header{}, reply.Err)
		c.write(ack)
	})
}
