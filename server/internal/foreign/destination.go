package foreign

import (
	"slices"
	"strings"

	"github.com/wompmq/womp/protocol"
)

const (
	// SharedDeadLetterQueue is where ActiveMQ puts the dead letters of every destination.
	SharedDeadLetterQueue = "ActiveMQ.DLQ"
	// AllDeadLetterQueues matches the queues that hold WOMP's dead letters.
	AllDeadLetterQueues = "DLQ.>"
)

// Names is what a broker knows about the names of its destinations.
type Names struct {
	Limits *protocol.Limits
	// Exists reports whether a queue, or a subscription's topic, has exactly this name. Such a
	// name is never read as an instruction, so whatever is stored under it stays reachable.
	Exists func(protocol.Destination) bool
	Warn   Warn
}

// MayHoldInstruction reports whether [Names.ReadDestinations] has anything to do for a name that a message is sent to.
func MayHoldInstruction(destination string) bool {
	return destination != "" && (strings.IndexByte(destination, '?') >= 0 || strings.Contains(destination, "::"))
}

// IsInstruction reports whether a SUBSCRIBE to d, if nothing has that name, is refused or goes to another name.
func IsInstruction(d protocol.Destination, limits *protocol.Limits) bool {
	names := Names{Limits: limits, Exists: func(protocol.Destination) bool { return false }, Warn: func(_, _ string) {}}
	r := protocol.Request{Command: protocol.Subscribe, Message: protocol.Message{Destination: d.String()}}
	err := names.ReadDestinations(&r)
	return err != nil || r.Destination != d.String()
}

// ReadDestinations replaces a request's destinations with the names that they stand for, and obeys their options.
// It leaves a name that is malformed for the command to refuse.
func (n Names) ReadDestinations(r *protocol.Request) *protocol.Error {
	subscribes := r.Command == protocol.Subscribe || r.Command == protocol.Unsubscribe
	if MayHoldInstruction(r.Destination) || subscribes {
		if err := n.readDestination(r, subscribes); err != nil {
			return err
		}
	}
	for _, target := range []*string{&r.ReplyTo, &r.To} {
		if !MayHoldInstruction(*target) {
			continue
		}
		put := protocol.Request{Command: protocol.Put, Message: protocol.Message{Destination: *target}}
		if err := n.readDestination(&put, false); err != nil {
			return err
		}
		*target = put.Destination
	}
	return nil
}

func (n Names) readDestination(r *protocol.Request, subscribes bool) *protocol.Error {
	name, optionText := n.cutOptions(r.Destination)
	members, malformed := protocol.ParseDestinations(nil, name, n.Limits)
	if malformed != nil {
		r.Destination = name
		return nil
	}
	renamed := false
	for i, d := range members {
		if subscribes {
			n.warnOfReservedName(d, members)
		}
		meant, err := n.readName(d, subscribes)
		if err != nil {
			return err
		}
		members[i], renamed = meant, renamed || meant != d
	}
	if renamed {
		name = join(members)
	}

	// A repeated DEL of a queue that has just been removed must not empty another queue.
	if removes := r.Command == protocol.Del || r.Command == protocol.Move; removes && r.MessageID == "" && name != r.Destination {
		return protocol.Errorf(protocol.BadDestination, "no queue has the name %.200q; to %s the messages of %.200q, write only that name",
			r.Destination, r.Command, name)
	}
	r.Destination = name
	if optionText == "" {
		return nil
	}
	list, err := parseOptions(optionText)
	if err != nil {
		return err
	}
	hasQueue := slices.ContainsFunc(members, func(d protocol.Destination) bool { return d.Kind != protocol.Topic && d.Kind != protocol.TempTopic })
	return list.apply(r, !hasQueue, n.Warn)
}

func join(members []protocol.Destination) string {
	names := make([]string, len(members))
	for i, d := range members {
		names[i] = d.String()
	}
	return strings.Join(names, ", ")
}

// cutOptions is CutOptions, unless the options are part of a name that exists.
func (n Names) cutOptions(destination string) (name, options string) {
	name, options = CutOptions(destination)
	if options == "" {
		return name, ""
	}
	members, _ := protocol.ParseDestinations(nil, destination, n.Limits)
	for _, d := range members {
		_, ownOptions := CutOptions(d.Name)
		switch {
		case d.Kind == protocol.Subscription:
			return destination, ""
		case ownOptions != "" && n.Exists(d):
			n.Warn(ownOptions, "the options are part of the name of "+stillExists)
			return destination, ""
		}
	}
	return name, options
}

const stillExists = "a queue or a subscription's topic that exists; remove that queue or subscription to have them obeyed"

// readName returns the destination that one name without options stands for.
func (n Names) readName(d protocol.Destination, subscribes bool) (protocol.Destination, *protocol.Error) {
	if d.Kind != protocol.Queue && d.Kind != protocol.Topic {
		return d, nil
	}
	address, queue, qualified := strings.Cut(d.Name, "::")
	_, query, _ := strings.Cut(d.Name, "?")
	hasQuery := strings.Contains(query, "=")
	hasHash := subscribes && slices.Contains(strings.Split(d.Name, "."), "#")
	switch {
	case !qualified && !hasQuery && !hasHash:
	case n.Exists(d):
		if hasHash {
			n.Warn("#", "it is an ordinary character in the name of a queue or a subscription's topic that exists")
		}
	case qualified && d.Kind == protocol.Queue && (queue == address || strings.HasSuffix(queue, "."+address)):
		// Artemis gives these names to a plain queue, and to a virtual topic's queue.
		d.Name = queue
	case qualified:
		// The name may be a program's own, such as the name of a Perl module.
		n.Warn("::", "the whole text is the name; to share a topic's messages, use a shared durable subscription")
	case hasHash:
		return n.readHashWildcard(d)
	default:
		n.Warn("?"+query, "these are no options of ActiveMQ or Artemis, so they are part of the name")
	}
	return d, nil
}

// readHashWildcard reads the wildcard that RabbitMQ and Artemis have for any number of parts.
func (n Names) readHashWildcard(d protocol.Destination) (protocol.Destination, *protocol.Error) {
	parts := strings.Split(d.Name, ".")
	last := len(parts) - 1
	switch {
	case d.Kind == protocol.Queue:
		n.Warn("#", "it is an ordinary character in a queue's name; the wildcard is >")
	case slices.Index(parts, "#") < last:
		return d, protocol.Errorf(protocol.BadDestination, `in %s, "#" is not the last part; "*" matches one part anywhere`, d)
	default:
		parts[last] = ">"
		d.Name = strings.Join(parts, ".")
	}
	return d, nil
}

// warnOfReservedName looks at d, which is one of a consumer's destinations.
func (n Names) warnOfReservedName(d protocol.Destination, all []protocol.Destination) {
	switch {
	case d.Kind != protocol.Queue && d.Kind != protocol.Topic:
	case strings.HasPrefix(d.Name, "ActiveMQ.Advisory."), d.Name == "activemq.notifications":
		n.Warn(d.Name, "the broker publishes nothing there; STATS and the metrics show what happens")
	case d.Name == SharedDeadLetterQueue && !slices.Contains(all, protocol.Destination{Kind: protocol.Queue, Name: AllDeadLetterQueues}):
		n.Warn(d.Name, "dead letters go to DLQ.NAME, and DLQ.> matches them all")
	case d.Kind == protocol.Queue && strings.HasPrefix(d.Name, "jms.topic."):
		n.Warn("jms.topic.", "this is a queue, whose consumers split its messages; a topic starts with /topic/")
	}
}
