package adapter

import (
	"fmt"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/extension"
	"github.com/wompmq/womp/server/internal/openwire"
)

// deliver writes a delivery. The consumer is nil if it has been removed, and the broker is then about to requeue the message.
func (c *connection) deliver(to *consumer, m *protocol.Message) {
	if to == nil {
		return
	}
	id, err := c.dispatch(to, m)
	if err == nil {
		to.deliveries.add(id, m.AckID)
		c.askForAcksIfDue(to, len(m.Body))
		return
	}
	c.submitAside(protocol.Request{
		Command: protocol.Nack, Flags: protocol.FlagQuiet | protocol.FlagDead | extension.FlagSkipStale,
		AckIDs: []string{m.AckID}, Reason: fmt.Sprintf("it cannot be delivered over OpenWire: %v", err),
	})
}

// askForAcksIfDue keeps a subscriber with DUPS_OK_ACKNOWLEDGE below max-backlog. Its client acknowledges only after half of
// its prefetch, which is 16,384 messages by default, or else when a ConsumerControl sets the prefetch.
func (c *connection) askForAcksIfDue(to *consumer, bodyBytes int) {
	const requestsPerBacklog = 8
	to.deliveries.bytesSinceAck += int64(bodyBytes + windowBytesPerMessage)
	if to.hasBacklogLimit && to.deliveries.bytesSinceAck > c.limits.MaxBacklogBytes/requestsPerBacklog {
		to.deliveries.bytesSinceAck = 0
		c.write(&openwire.ConsumerControl{Consumer: to.id, Destination: to.destination, Prefetch: to.prefetch})
	}
}

// dispatch writes a message for a consumer or a browser, and returns the id by which the client acknowledges it.
func (c *connection) dispatch(to *consumer, m *protocol.Message) (*openwire.MessageID, error) {
	shown := *m
	shown.Destination, shown.ReplyTo = c.unqualifyTemporaries(m.Destination), c.unqualifyTemporaries(m.ReplyTo)
	message, err := c.converter.FromWOMP(&shown, &c.limits.Limits, !c.isJava)
	if err != nil {
		return nil, err
	}
	c.adviseOfReplyTo(m.ReplyTo)
	c.lastSequence++
	message.ID.BrokerSequence = c.lastSequence
	return message.ID, c.tryWrite(&openwire.MessageDispatch{
		Consumer: to.id, Destination: message.Destination, Message: message, Redeliveries: message.Redeliveries,
	})
}

// writeNoMessage ends a browse, or a pull that found no message.
func (c *connection) writeNoMessage(to *consumer) {
	c.write(&openwire.MessageDispatch{Consumer: to.id, Destination: to.destination})
}
