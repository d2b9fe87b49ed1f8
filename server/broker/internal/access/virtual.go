package access

import (
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/auth"
	"github.com/wompmq/womp/server/broker/internal/dest"
	"github.com/wompmq/womp/server/broker/internal/route"
)

// CheckFedQueue keeps a user from reading a virtual topic through a queue that happens
// to lie within a wide permission. To create or read such a queue, a user needs receive
// on the topic, or a permission that spells out the parts of the name that make it a fed queue.
func CheckFedQueue(user *auth.User, queue protocol.Destination, virtual route.VirtualTopics) *protocol.Error {
	if user == nil {
		return nil
	}
	for _, f := range feeders(queue, virtual) {
		spelledOut := user.Distinguishes(auth.Receive, queue, f.sibling)
		if !spelledOut && !user.Covers(auth.Receive, f.topic) {
			return protocol.Errorf(protocol.Forbidden, "%s is fed by %s, on which user %q has no receive permission", queue, f.topic, user.Name())
		}
	}
	return nil
}

// A feeder is a virtual topic, or a pattern of virtual topics, that feeds a queue.
type feeder struct {
	topic protocol.Destination
	// sibling is the queue's name with other text in the parts that make it a fed queue.
	// A permission that covers the sibling too was not written with the topic in mind.
	sibling protocol.Destination
}

func feeders(queue protocol.Destination, virtual route.VirtualTopics) (found []feeder) {
	const otherText = "\x00" // which no permission can name
	if strings.HasPrefix(queue.Name, dest.DeadLetterPrefix) {
		return nil
	}
	add := func(topic protocol.Destination, sibling string) {
		found = append(found, feeder{topic, protocol.Destination{Kind: protocol.Queue, Name: sibling}})
	}
	for rest, more := queue.Name, true; more; {
		_, rest, more = strings.Cut(rest, ".")
		if tail, ok := strings.CutPrefix(rest, route.VirtualTopicPrefix); ok {
			add(protocol.Destination{Kind: protocol.Topic, Name: rest}, strings.TrimSuffix(queue.Name, rest)+otherText+"."+tail)
		}
	}
	for _, configured := range virtual {
		for _, pattern := range configured.Queues {
			if !pattern.IsPattern() || !pattern.Matches(queue) {
				continue // a user cannot choose a name that the configuration gives in full
			}
			parts := strings.Split(queue.Name, ".")
			for i, part := range strings.Split(pattern.Name, ".") {
				if part != "*" && part != ">" {
					parts[i] = otherText
				}
			}
			add(configured.Topic, strings.Join(parts, "."))
		}
	}
	return found
}
