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

// VirtualTopics are the configured virtual topics.
type VirtualTopics []config.VirtualTopic

// MayBeFed reports whether a queue has a name that some virtual topic would feed, configured or not.
func (vs VirtualTopics) MayBeFed(queue protocol.Destination) bool {
	return strings.Contains(queue.Name, "."+VirtualTopicPrefix) ||
		slices.ContainsFunc(vs, func(v config.VirtualTopic) bool { return dest.MatchesAny(v.Queues, queue) })
}
