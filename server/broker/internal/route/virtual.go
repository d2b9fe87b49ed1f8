package route

import (
	"slices"
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/dest"
	"github.com/wompmq/womp/server/config"
)

// VirtualTopicPrefix begins the name of a topic that is virtual without any configuration.
// The topic VirtualTopic.X feeds every queue whose name ends in .VirtualTopic.X.
const VirtualTopicPrefix = "VirtualTopic."

// VirtualTopics are the configured virtual topics. Its methods know those that need no configuration too.
type VirtualTopics []config.VirtualTopic

// IsVirtual reports whether a topic may feed queues.
func (vs VirtualTopics) IsVirtual(topic protocol.Destination) bool {
	return topic.Kind == protocol.Topic && strings.HasPrefix(topic.Name, VirtualTopicPrefix) ||
		slices.ContainsFunc(vs, func(v config.VirtualTopic) bool { return v.Topic.Matches(topic) })
}

// Feeds reports whether a queue gets the messages of a topic. A dead-letter queue never does.
func (vs VirtualTopics) Feeds(topic, queue protocol.Destination) bool {
	if queue.Kind != protocol.Queue || dest.IsDeadLetterQueue(queue) {
		return false
	}
	if head, ok := strings.CutSuffix(queue.Name, topic.Name); ok && strings.HasSuffix(head, ".") && strings.HasPrefix(topic.Name, VirtualTopicPrefix) {
		return true
	}
	return slices.ContainsFunc(vs, func(v config.VirtualTopic) bool { return v.Topic.Matches(topic) && dest.MatchesAny(v.Queues, queue) })
}

// MayBeFed reports whether a queue has a name that some virtual topic would feed.
func (vs VirtualTopics) MayBeFed(queue protocol.Destination) bool {
	return strings.Contains(queue.Name, "."+VirtualTopicPrefix) ||
		slices.ContainsFunc(vs, func(v config.VirtualTopic) bool { return dest.MatchesAny(v.Queues, queue) })
}
