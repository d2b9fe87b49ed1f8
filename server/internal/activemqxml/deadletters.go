package activemqxml

import (
	"slices"
	"strings"

	"github.com/wompmq/womp/protocol"
)

const sharedDeadLetterQueue = "ActiveMQ.DLQ"

// A deadLetterRule says where ActiveMQ put the dead letters of some destinations. With neither a shared queue nor a
// prefix, the dead letters were discarded or their place is unknown.
type deadLetterRule struct {
	pattern protocol.Destination
	shared  string // the name of one queue for all
	prefix  string // or what stands before the destination's name
}

type deadLetterRules []deadLetterRule

// readDeadLetterStrategy returns a policy entry's rule, and its value for the attribute expired of <queue>.
func (c *converter) readDeadLetterStrategy(entry mapEntry) (rule deadLetterRule, expired string) {
	rule = deadLetterRule{pattern: entry.pattern}
	if !entry.source.sets("deadLetterStrategy") {
		rule.shared = sharedDeadLetterQueue
		return rule, "dead-letter"
	}
	strategy := c.property(entry.source, "deadLetterStrategy")
	switch {
	case strategy == nil:
		entry.source.omitAttribute("deadLetterStrategy", "it names no bean of the file")
		return rule, "dead-letter"
	case strategy.is("individualDeadLetterStrategy"):
		rule.prefix = c.readIndividualStrategy(strategy, entry.pattern.Kind)
	case strategy.is("sharedDeadLetterStrategy"):
		rule.shared = readSharedStrategy(strategy)
	case strategy.is("discardingDeadLetterStrategy", "discarding"):
		strategy.omit("expired messages are dropped, but WOMP keeps every other dead letter")
		return rule, "drop"
	default:
		return rule, "dead-letter"
	}
	strategy.read = true
	strategy.acceptIf("processNonPersistent", "true")
	if !strategy.flag("processExpired", true) {
		return rule, "drop"
	}
	return rule, "dead-letter"
}

// readIndividualStrategy returns the prefix of the dead-letter queues, or "" if a prefix does not describe them.
func (c *converter) readIndividualStrategy(e *element, kind protocol.Kind) string {
	word := "Queue"
	if kind == protocol.Topic {
		word = "Topic"
	}
	prefixName, useQueueName := strings.ToLower(word)+"Prefix", "useQueueFor"+word+"Messages"
	prefix := e.valueOr(prefixName, sharedDeadLetterQueue+"."+word+".")
	if prefix != deadLetterPrefix {
		e.omitAttribute(prefixName, "a dead-letter queue is always named DLQ.NAME")
		c.noteDifference(e, "its dead letters go to DLQ.NAME, and not to %qNAME", prefix)
	}
	if !e.flag(useQueueName, true) {
		e.omitAttribute(useQueueName, "dead letters always go to a queue")
		return ""
	}
	if e.has(word+"Suffix") || kind == protocol.Topic && e.has("destinationPerDurableSubscriber") || !strings.HasSuffix(prefix, ".") {
		return ""
	}
	return prefix
}

// readSharedStrategy returns the name of the dead-letter queue, or "" if that is unknown.
func readSharedStrategy(e *element) string {
	if !e.sets("deadLetterQueue") {
		return sharedDeadLetterQueue
	}
	for _, named := range e.within("deadLetterQueue") {
		list, err := namedDestinations(named)
		named.omit("a dead-letter queue is always named DLQ.NAME")
		if err == nil && len(list) == 1 && list[0].Kind == protocol.Queue {
			return list[0].Name
		}
	}
	return ""
}

// reached reports whether some permissions reached all the dead letters of a destination or pattern on ActiveMQ.
func (rules deadLetterRules) reached(origin protocol.Destination, permissions destinations) bool {
	for _, rule := range rules {
		for _, part := range (destinations{rule.pattern}).within(origin) {
			if !rules.overridden(rule, part) && !rule.reached(part, permissions) {
				return false
			}
		}
	}
	return true
}

// overridden reports whether a more specific rule applies to all of a destination or pattern.
func (rules deadLetterRules) overridden(rule deadLetterRule, d protocol.Destination) bool {
	return slices.ContainsFunc(rules, func(other deadLetterRule) bool {
		return other.pattern != rule.pattern && covers(rule.pattern, other.pattern) && covers(other.pattern, d)
	})
}

func (rule deadLetterRule) reached(origin protocol.Destination, permissions destinations) bool {
	switch {
	case rule.shared != "":
		return permissions.covers(queue(rule.shared))
	case rule.prefix != "":
		return permissions.covers(queue(rule.prefix + origin.Name))
	}
	return permissions.covers(queue(">"))
}

// renamedQueues returns the dead-letter queues that ActiveMQ used and WOMP does not.
func (rules deadLetterRules) renamedQueues() (queues destinations) {
	for _, rule := range rules {
		if rule.shared != "" {
			queues = queues.with(queue(rule.shared))
		} else if rule.prefix != "" && rule.prefix != deadLetterPrefix {
			queues = queues.with(queue(rule.prefix + rule.pattern.Name))
		}
	}
	return queues
}
