package forward

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/extension"
	"github.com/wompmq/womp/server/internal/openwire"
	"github.com/wompmq/womp/server/internal/openwire/convert"
)

// advisoryPrefix begins the topics on which ActiveMQ reports its own events.
const advisoryPrefix = "topic://ActiveMQ.Advisory."

func (c *openWireClient) subscribe(subscriptions []*subscription) (ids []string, err error) {
	var commands []openwire.Object
	for i, s := range subscriptions {
		c.lastConsumer++
		consumer := &openwire.ConsumerInfo{
			Header:      openwire.Header{ResponseRequired: true},
			ID:          &openwire.ConsumerID{Connection: c.connectionID, Session: openWireSession, Value: c.lastConsumer},
			Destination: &openwire.Destination{Kind: openwire.Queue, Name: s.destination.Name},
			Prefetch:    importPrefetch, DispatchAsync: true,
		}
		if s.destination.Kind == protocol.Topic {
			consumer.Destination.Kind, consumer.Subscription = openwire.Topic, s.name
		}
		if i == len(subscriptions)-1 {
			consumer.Header = c.nextHeader()
		}
		ids, commands = append(ids, subscriptionIDOf(consumer.ID)), append(commands, consumer)
	}
	return ids, c.writeFrames(commands...)
}

func subscriptionIDOf(consumer *openwire.ConsumerID) string {
	if consumer == nil {
		return ""
	}
	return strconv.FormatInt(consumer.Value, 10)
}

// identify returns what is known of a message without its content. Any field of the dispatch may be missing.
func identify(d *openwire.MessageDispatch) *incomingMessage {
	a := &incomingMessage{source: convert.DestinationToWOMP(d.Destination), subscriptionID: subscriptionIDOf(d.Consumer), received: time.Now()}
	if d.Message != nil {
		a.id, a.messageKey = convert.IDText(d.Message.ID), producerKey(d.Message.ID)
	}
	return a
}

func unreadableMessage(cause *openwire.UnreadableDispatchError, limits *protocol.Limits) *incomingMessage {
	a := identify(&cause.Start)
	a.fault = protocol.Errorf(protocol.BadFrame, "%v", cause)
	if cause.Oversized {
		a.fault = overMaxFrame(limits)
	}
	return a
}

func readDispatch(d *openwire.MessageDispatch, limits *protocol.Limits) *incomingMessage {
	a, sent := identify(d), d.Message
	ack, err := openwire.Append(nil, &openwire.MessageAck{
		Destination: d.Destination, Consumer: d.Consumer, Kind: openwire.AckIndividual, First: sent.ID, Last: sent.ID, Count: 1,
	})
	switch {
	case err != nil:
		a.fault = protocol.Errorf(protocol.BadFrame, "%v", err)
	case a.messageKey == "":
		a.fault = protocol.Errorf(protocol.BadFrame, "it has no message id")
	case strings.HasPrefix(a.source, advisoryPrefix): // which a wildcard has matched
		a.put.Command = protocol.Ping
	default:
		a.fault = convertDispatched(sent, &a.put, a.received, limits)
	}
	a.ack, a.size = ack, len(ack)+len(sent.Properties)+max(len(sent.Content), len(a.put.Body))
	return a
}

// convertDispatched fills the message of a PUT.
func convertDispatched(sent *openwire.Message, put *protocol.Request, now time.Time, limits *protocol.Limits) *protocol.Error {
	sent.Properties = withoutScheduleProperties(sent.Properties, limits)
	if err := convert.ToWOMP(sent, &put.Message, now.UnixMilli(), limits); err != nil {
		return err
	}
	put.DeliveryMode = protocol.Persistent // or a restart here would lose a message that the other broker still had
	if !isReachable(put.ReplyTo, limits) {
		setReplyToAside(&put.Message)
	}
	if sent.OriginalDestination != nil {
		put.XHeaders = append(put.XHeaders, protocol.XHeader{Name: "original-destination", Value: convert.DestinationToWOMP(sent.OriginalDestination)})
	}
	if put.DuplicateID == "" {
		put.DuplicateID, put.Flags = redeliveryKey(sent), extension.FlagUnlistedDuplicateID
	}
	return nil
}

// redeliveryKey is the same for each delivery of one message. It includes the time at which the message reached the
// other broker, because a message that is moved back from a dead-letter queue arrives anew under its old id.
func redeliveryKey(m *openwire.Message) string {
	return producerKey(m.ID) + "@" + strconv.FormatInt(m.BrokerIn, 10)
}

// producerKey spells the parts of an id that ActiveMQ compares. It returns "" for an id that lacks them.
func producerKey(id *openwire.MessageID) string {
	if id == nil || id.Producer == nil {
		return ""
	}
	return fmt.Sprintf("%q:%d:%d:%d", id.Producer.Connection, id.Producer.Session, id.Producer.Value, id.ProducerSequence)
}

// withoutScheduleProperties returns properties that cannot be read as they are, for the conversion to refuse.
func withoutScheduleProperties(encoded string, limits *protocol.Limits) string {
	properties, err := convert.DecodeProperties(encoded, limits)
	isSchedule := func(p openwire.Entry) bool { return isScheduleProperty(p.Name) }
	if err != nil || !slices.ContainsFunc(properties, isSchedule) {
		return encoded
	}
	rest, err := openwire.EncodeMap(slices.DeleteFunc(properties, isSchedule))
	if err != nil {
		return encoded
	}
	return rest
}
