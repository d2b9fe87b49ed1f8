package adapter

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/protocol/xmlscan"
	"github.com/wompmq/womp/server/internal/extension"
	"github.com/wompmq/womp/server/internal/openwire"
)

// maxAckIDs bounds the deliveries that one request names, and so the work of one step.
const maxAckIDs = 500

// requeueLater is the request, without its ack-ids, for deliveries that the client has dropped and the broker cannot yet remove.
var requeueLater = protocol.Request{Command: protocol.Nack, Flags: protocol.FlagUnseen, Message: protocol.Message{Delay: protocol.Some(time.Second)}}

func (c *connection) acknowledge(ack *openwire.MessageAck) *protocol.Error {
	from := c.findConsumer(ack.Consumer)
	switch {
	case ack.Kind > openwire.AckExpired:
		return protocol.Errorf(protocol.BadHeader, "the MessageAck is of the kind %d; the kinds are 0 to %d", ack.Kind, openwire.AckExpired)
	case from != nil && from.browser != nil:
		c.creditBrowser(from, int(ack.Count))
	case ack.Transaction != nil && (ack.Kind == openwire.AckStandard || ack.Kind == openwire.AckIndividual):
		c.acknowledgeInTransaction(from, ack)
	case from == nil, ack.Kind == openwire.AckRedelivered:
		// The consumer is gone or takes advisories, or the client is only delivering its messages again.
	case ack.Kind == openwire.AckDelivered:
		c.addSettlement(protocol.Request{Command: protocol.Touch, Flags: protocol.FlagTaken}, c.take(from, ack))
	default:
		ackIDs, err := c.settle(from, ack)
		if err != nil {
			return err
		}
		c.addSettlement(settlementOf(ack), ackIDs)
		if ack.Kind == openwire.AckPoison {
			c.addSettlement(requeueLater, ackIDs) // whatever a full disk has no room for as a dead letter
		}
	}
	c.pullAgainIfWithheld(from, ack)
	c.answer(ack.Header)
	return nil
}

// settlementOf returns the request, without its ack-ids, for a MessageAck that ends deliveries.
func settlementOf(ack *openwire.MessageAck) protocol.Request {
	switch ack.Kind {
	case openwire.AckPoison:
		return protocol.Request{Command: protocol.Nack, Flags: protocol.FlagDead, Reason: poisonReason(ack.PoisonCause)}
	case openwire.AckExpired:
		return requeueLater // the broker's clock decides whether the message has expired
	}
	return protocol.Request{Command: protocol.Ack}
}

func poisonReason(cause *openwire.Exception) string {
	if cause == nil {
		return ""
	}
	reason := fmt.Sprintf("%.200s: %.1000s", cause.Class, cause.Text)
	if !xmlscan.IsText(reason) {
		return strconv.QuoteToASCII(reason)
	}
	return reason
}

// addSettlement adds requests like the given one for the ack-ids. A delivery whose message has been deleted is passed over.
func (c *connection) addSettlement(like protocol.Request, ackIDs []string) {
	for part := range slices.Chunk(ackIDs, maxAckIDs) {
		r := c.add(like.Command)
		r.Flags |= like.Flags | extension.FlagSkipStale
		r.Transaction, r.Reason, r.Delay, r.Tag = like.Transaction, like.Reason, like.Delay, like.Tag
		r.AckIDs = append(r.AckIDs, part...)
	}
}

// take returns the ack-ids of the deliveries that no longer count against the prefetch.
func (c *connection) take(from *consumer, ack *openwire.MessageAck) []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	last := c.findDelivery(from, ack.Last)
	if last < 0 {
		return nil
	}
	if c.setsAside(ack) {
		from.deliveries.list[last].heldBefore = true
	}
	return from.deliveries.take(last, int(ack.Count))
}

// setsAside reports whether a MessageAck is for a message that an open transaction has from an
// earlier socket. Only then does a client leave out the first id of an ack of the kind "delivered".
func (c *connection) setsAside(ack *openwire.MessageAck) bool {
	return c.replay.reconnected && ack.Kind == openwire.AckDelivered && ack.First == nil && ack.Count == 1
}

// settle ends the deliveries that a MessageAck outside a transaction names, and returns their ack-ids.
func (c *connection) settle(from *consumer, ack *openwire.MessageAck) (ackIDs []string, err *protocol.Error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	named, err := c.namedDeliveries(from, ack)
	if err == errNotDelivered {
		return nil, nil // a client that has reconnected may acknowledge what it got before
	}
	for _, d := range named {
		ackIDs = append(ackIDs, d.ackID)
		from.deliveries.settle(d)
	}
	from.deliveries.compact()
	return ackIDs, err
}

var errNotDelivered = protocol.Errorf(protocol.NotFound, "the client acknowledged a message that its consumer does not hold")

// namedDeliveries returns the open deliveries in the range of a MessageAck. It is called with mu held.
func (c *connection) namedDeliveries(from *consumer, ack *openwire.MessageAck) (named []*delivery, err *protocol.Error) {
	c.reopenIfAcknowledgedAgain(from, ack)
	last := c.findDelivery(from, ack.Last)
	if last < 0 {
		return nil, errNotDelivered
	}
	held := c.heldInRange(from, ack, last)
	count := len(held)
	missing := ack.Transaction != nil && count < int(ack.Count)
	named = slices.DeleteFunc(held, func(d *delivery) bool { return !d.isOpen() })
	if ack.Kind == openwire.AckStandard && (missing || len(named) > max(int(ack.Count), 1)) {
		// A commit would leave a message to be processed again, or the program cannot have seen all of these.
		return nil, protocol.Errorf(protocol.BadHeader, "the client acknowledged %d messages, but its consumer holds %d in that range", ack.Count, count)
	}
	return named, nil
}

// heldInRange returns the unsettled deliveries that a MessageAck names. last is the index of the delivery that ack.Last names.
func (c *connection) heldInRange(from *consumer, ack *openwire.MessageAck, last int) []*delivery {
	ds := &from.deliveries
	if ack.Kind == openwire.AckIndividual || ack.Kind != openwire.AckStandard && ack.First == nil && ack.Count <= 1 {
		return []*delivery{&ds.list[last]}
	}
	first := c.findDelivery(from, ack.First)
	newest, newestID := last, ack.Last
	if first > last {
		newest, newestID = first, ack.First
	}
	if !c.isFromEarlierConnection(newestID) || ds.list[newest].heldBefore {
		return ds.between(max(first, 0), last)
	}
	// The program had that message from an earlier socket, and may not have seen what this socket has delivered before it.
	if first < 0 || first == last {
		return []*delivery{&ds.list[last]}
	}
	return []*delivery{&ds.list[first], &ds.list[last]}
}

func (c *connection) isFromEarlierConnection(id *openwire.MessageID) bool {
	return id.BrokerSequence <= c.firstSequence || id.BrokerSequence > c.lastSequence
}

// findDelivery returns an index into a consumer's deliveries, or -1. The consumer and the id may be nil.
func (c *connection) findDelivery(of *consumer, id *openwire.MessageID) int {
	if of == nil || id == nil {
		return -1
	}
	return of.deliveries.find(id, c.isFromEarlierConnection(id))
}
