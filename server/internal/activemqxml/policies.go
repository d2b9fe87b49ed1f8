package activemqxml

import (
	"slices"

	"github.com/wompmq/womp/protocol"
)

// A policy is the attributes of a <queue> for one pattern. ActiveMQ applies only the most specific of its entries,
// whereas WOMP takes each attribute from the most specific that gives it. Policies of one kind therefore all give the
// same attributes.
type policy struct {
	pattern    protocol.Destination
	attributes []string
	source     *element
}

// mapEntry is one pattern of an entry in a policy map or a redelivery policy map.
type mapEntry struct {
	pattern protocol.Destination
	source  *element
}

// mapEntries returns the patterns of some entries. The default entries follow, for all that no entry covers.
func mapEntries(entries, defaults []*element) (all []mapEntry) {
	for _, e := range entries {
		list, err := entryDestinations(e)
		if err != nil {
			e.omit("%v", err)
		}
		for _, d := range list {
			all = append(all, mapEntry{d, e})
		}
	}
	for _, e := range defaults {
		overridden := true
		for _, d := range everything() {
			if !slices.ContainsFunc(all, func(entry mapEntry) bool { return entry.pattern == d }) {
				all, overridden = append(all, mapEntry{d, e}), false
			}
		}
		if overridden && e.omission == "" && len(e.attributes)+len(e.children) > 0 {
			e.omit("other entries cover every destination")
		}
	}
	return all
}

// convertPolicies converts the policy entries and the redelivery plugin, and returns where dead letters went.
func (c *converter) convertPolicies() deadLetterRules {
	entries := c.broker.find("destinationPolicy", "policyMap", "policyEntries", "policyEntry")
	defaults := c.broker.find("destinationPolicy", "policyMap", "defaultEntry", "policyEntry")
	activeMQsDefault := &element{name: c.broker.name, at: c.broker.at}
	var rules deadLetterRules
	var policies []policy
	for _, entry := range mapEntries(entries, append(defaults, activeMQsDefault)) {
		entry.source.acceptIf("prioritizedMessages", "true")
		entry.source.acceptIf("producerFlowControl", "false")
		rule, expired := c.readDeadLetterStrategy(entry)
		rules = append(rules, rule)
		policies = append(policies, policy{entry.pattern, []string{"expired", expired}, entry.source})
	}
	c.writePolicies(policies)
	c.noteDifference(c.broker, "dead letters go to DLQ.NAME and never to ActiveMQ.DLQ, and those of non-persistent messages are kept too")
	c.convertRedeliveryPlugin()
	if c.hasUnreadPolicies(entries) {
		return deadLetterRules{{pattern: queue(">")}, {pattern: topic(">")}}
	}
	return rules
}

// hasUnreadPolicies reports whether the broker may have dead-letter strategies that the converter has not seen.
func (c *converter) hasUnreadPolicies(entries []*element) bool {
	unread := c.broker.has("destinationPolicy") || slices.ContainsFunc(entries, func(e *element) bool {
		return e.omission != "" && e.sets("deadLetterStrategy")
	})
	for _, e := range c.broker.find("destinationPolicy") {
		e.walk(func(e *element) {
			unread = unread || e.is("bean", "ref") || e.has("policyEntries") || e.has("defaultEntry")
		})
	}
	return unread
}

// writePolicies writes the policies that make a difference, because a <queue> with a plain name also creates its queue.
func (c *converter) writePolicies(policies []policy) {
	for i, p := range policies {
		earlier := slices.IndexFunc(policies[:i], func(other policy) bool { return other.pattern == p.pattern })
		if earlier >= 0 {
			p.source.omit("the entry on line %d already applies to %s", policies[earlier].source.at.line, p.pattern)
			continue
		}
		covered, contradicted := false, false
		for _, other := range policies {
			if other.pattern == p.pattern || !overlap(other.pattern, p.pattern) {
				continue
			}
			wider, narrower := covers(other.pattern, p.pattern), covers(p.pattern, other.pattern)
			differs := !slices.Equal(other.attributes, p.attributes)
			covered, contradicted = covered || wider, contradicted || differs && !narrower
			if differs && !wider && !narrower {
				c.noteDifference(p.source, "it overlaps %s, and WOMP may prefer another of the two than ActiveMQ did", other.pattern)
			}
		}
		if contradicted || !covered {
			c.output.setQueue(p.pattern.String(), p.attributes...)
		}
	}
}
