package adapter

import (
	"math"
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
	if info.WindowBytes > 0 && c.replay.mayBeRunning() {
		// The ProducerAcks for the old socket's sends never come. The last of those sends may have overdrawn the window.
		c.restoreWindowAfter(c.add(protocol.Ping), info.ID, int(info.WindowBytes)+windowBytesPerMessage+c.limits.MaxFrameBytes)
	}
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
	if m.Transaction != nil && c.replay.reconnected {
		c.noteTransactedSend(m)
	}
	c.answerSend(r, m, len(m.Content)+len(m.Properties))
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
	return extension.ShortLivedProducerPrefix + id.Connection + ":" + strconv.FormatInt(id.Session, 10) + ":" + strconv.FormatInt(id.Value, 10)
}

// answerSend makes the reply to r the answer to a send, whose content and properties have that many bytes.
func (c *connection) answerSend(r *protocol.Request, m *openwire.Message, bytes int) {
	if c.hasProducerWindow && !m.ResponseRequired {
		c.restoreWindowAfter(r, m.Producer, windowBytesPerMessage+bytes)
	} else {
		c.answerWithReply(r, m.Header)
	}
}

// restoreWindowAfter gives a producer bytes of its window back, once r has succeeded or failed. The producer may be nil.
func (c *connection) restoreWindowAfter(r *protocol.Request, producer *openwire.ProducerID, bytes int) {
	ack := &openwire.ProducerAck{Bytes: int32(min(bytes, math.MaxInt32))}
	if producer != nil {
		ack.Producer = new(*producer)
		ack.Producer.Connection = strings.Clone(producer.Connection) // which would keep the whole frame in memory
	}
	c.onReply(r, func(reply *protocol.Reply) {
		c.writeAnswer(openwire.Header{}, reply.Err)
		c.write(ack)
	})
}
