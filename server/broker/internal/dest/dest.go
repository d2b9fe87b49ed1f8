// Package dest holds the small questions about destinations that all parts of the broker ask.
package dest

import (
	"slices"
	"strings"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/protocol"
)

// DeadLetterPrefix begins the name of every dead-letter queue.
const DeadLetterPrefix = "DLQ."

// IsTopic reports whether d is a topic, temporary or not.
func IsTopic(d protocol.Destination) bool {
	return d.Kind == protocol.Topic || d.Kind == protocol.TempTopic
}

// IsTemporary reports whether d is a temporary queue or topic.
func IsTemporary(d protocol.Destination) bool {
	return d.Kind == protocol.TempQueue || d.Kind == protocol.TempTopic
}

// IsQueuePattern reports whether d is a queue name with a wildcard.
func IsQueuePattern(d protocol.Destination) bool { return d.Kind == protocol.Queue && d.IsPattern() }

// IsDeadLetterQueue reports whether d is a dead-letter queue.
func IsDeadLetterQueue(d protocol.Destination) bool {
	return d.Kind == protocol.Queue && strings.HasPrefix(d.Name, DeadLetterPrefix)
}

// DeadLetterQueue returns the queue that takes the dead letters of source.
// Temporary destinations share one, because their names are secret.
func DeadLetterQueue(source protocol.Destination) protocol.Destination {
	if IsTemporary(source) {
		return protocol.Destination{Kind: protocol.Queue, Name: DeadLetterPrefix + "temporary"}
	}
	return protocol.Destination{Kind: protocol.Queue, Name: DeadLetterPrefix + source.Name}
}

// MatchesAny reports whether one of the patterns matches d.
func MatchesAny(patterns []protocol.Destination, d protocol.Destination) bool {
	return slices.ContainsFunc(patterns, func(p protocol.Destination) bool { return p.Matches(d) })
}

// SameMembers reports whether two lists without repeats have the same destinations, in any order.
func SameMembers(a, b []protocol.Destination) bool {
	return len(a) == len(b) && !slices.ContainsFunc(a, func(d protocol.Destination) bool { return !slices.Contains(b, d) })
}

// Strings returns the full name of each destination.
func Strings(ds []protocol.Destination) []string {
	names := make([]string, len(ds))
	for i, d := range ds {
		names[i] = d.String()
	}
	return names
}

// Join writes destinations as a composite.
func Join(ds []protocol.Destination) string {
	if len(ds) == 1 {
		return ds[0].String()
	}
	return strings.Join(Strings(ds), ", ")
}

// ParseStored reads a destination as its String method wrote it. It checks
// nothing, so a name that was once accepted can never keep the server from starting.
func ParseStored(s string) protocol.Destination {
	for kind := protocol.Queue; kind <= protocol.Subscription; kind++ {
		if name, ok := strings.CutPrefix(s, protocol.Destination{Kind: kind}.String()); ok {
			return protocol.Destination{Kind: kind, Name: name}
		}
	}
	return protocol.Destination{}
}

// ParseNames reads destinations that have no wildcards, and appends them to dst without repeats.
func ParseNames(dst []protocol.Destination, s string, limits *protocol.Limits) ([]protocol.Destination, *protocol.Error) {
	ds, err := protocol.ParseDestinations(dst, s, limits)
	if err != nil {
		return nil, err
	}
	for _, d := range ds {
		if d.IsPattern() {
			return nil, protocol.Errorf(protocol.BadDestination, "%s has a wildcard, which only GET, SUBSCRIBE and STATS take", d)
		}
	}
	return container.Distinct(ds), nil
}

// ParseTargets is ParseNames for destinations that a message can be sent to.
func ParseTargets(dst []protocol.Destination, s string, limits *protocol.Limits) ([]protocol.Destination, *protocol.Error) {
	ds, err := ParseNames(dst, s, limits)
	for _, d := range ds {
		switch {
		case d.Kind == protocol.Subscription:
			return nil, protocol.Errorf(protocol.BadDestination, "nothing can be sent to %s; send to its topic", d)
		case d.Name == "":
			return nil, protocol.Errorf(protocol.BadDestination, "%s has no name; CREATE makes a temporary destination", d)
		}
	}
	return ds, err
}

// A TargetCache remembers the destinations of the last message, which are usually those of the next.
type TargetCache struct {
	text    string
	limits  *protocol.Limits
	targets []protocol.Destination
}

// Parse is ParseTargets. The result is valid until the next call.
func (c *TargetCache) Parse(text string, limits *protocol.Limits) ([]protocol.Destination, *protocol.Error) {
	if text == c.text && limits == c.limits {
		return c.targets, nil
	}
	targets, err := ParseTargets(c.targets[:0], text, limits)
	if err != nil {
		*c = TargetCache{}
		return nil, err
	}
	*c = TargetCache{text, limits, targets}
	return targets, nil
}
