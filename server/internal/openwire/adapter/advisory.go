package adapter

import (
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/extension"
	"github.com/wompmq/womp/server/internal/openwire"
	"github.com/wompmq/womp/server/internal/openwire/convert"
)

// A client refuses to send to a temporary destination of which no advisory has told it. It
// receives those advisories with a consumer of its own, which belongs to none of its program's sessions.
const (
	advisorySession        = -1
	temporaryQueueAdvisory = "ActiveMQ.Advisory.TempQueue"
	temporaryTopicAdvisory = "ActiveMQ.Advisory.TempTopic"
)

func isAdvisoryConsumer(info *openwire.ConsumerInfo) bool {
	return info.ID.Session == advisorySession && strings.Contains(info.Destination.Name, temporaryQueueAdvisory)
}

func (c *connection) addAdvisoryConsumer(info *openwire.ConsumerInfo) {
	c.mu.Lock()
	c.advisoryConsumer = info.ID
	c.mu.Unlock()
	r := c.add(protocol.Subscribe)
	r.Tag = tagAdvisories
	r.Flags |= extension.FlagAdvisories
	c.answer(info.Header)
}

// adviseOfReplyTo precedes a message with the advisories for its reply-to that the broker may not have sent. The broker
// knows nothing of a linked broker's destinations, and keeps the names of its own making from other users.
func (c *connection) adviseOfReplyTo(replyTo string) {
	for member := range strings.SplitSeq(replyTo, ",") {
		_, name, isTemporary := cutTemporary(member)
		if isTemporary && (!strings.Contains(name, ":") || !strings.HasPrefix(name, c.qualifier())) {
			c.writeAdvisory(protocol.Create, member)
		}
	}
}

// writeAdvisory tells of a temporary destination. The event is CREATE or DEL.
func (c *connection) writeAdvisory(event protocol.Command, temporary string) {
	destination := convert.DestinationFromWOMP(c.unqualifyTemporaries(temporary), &c.limits.Limits)
	if c.advisoryConsumer == nil || destination == nil {
		return
	}
	topic := &openwire.Destination{Kind: openwire.Topic, Name: temporaryQueueAdvisory}
	if destination.Kind == openwire.TemporaryTopic {
		topic.Name = temporaryTopicAdvisory
	}
	c.advisoryCount++
	producer := &openwire.ProducerID{Connection: "ID:" + c.conn.Session().BrokerName(), Value: c.firstSequence}
	c.write(&openwire.MessageDispatch{Consumer: c.advisoryConsumer, Destination: topic, Message: &openwire.Message{
		Kind: openwire.PlainMessage, Type: "Advisory", Destination: topic, TargetConsumer: c.advisoryConsumer,
		Producer: producer, ID: &openwire.MessageID{Producer: producer, ProducerSequence: c.advisoryCount},
		Advisory: &openwire.DestinationInfo{Destination: destination, Remove: event == protocol.Del},
	}})
}
