package activemqxml

import (
	"slices"
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/auth"
)

// permissions turns authorization entries into <allow> elements. A pattern is copied only if it reaches no more
// messages on WOMP than it did on ActiveMQ. The brokers differ in what they put on dead-letter queues and on the
// queues of virtual topics. No user gets ">" alone, which on WOMP also allows backups and changes to a cluster.
type permissions struct {
	*converter
	topology
	accounts []account
	entries  []authorizationEntry
}

// topology is what the conversion of permissions needs to know about the broker's destinations.
type topology struct {
	startup     destinations
	deadLetters deadLetterRules
	fed         fedQueues
}

// original returns what a user had a right on in ActiveMQ, in WOMP's spelling.
func (p permissions) original(a account, right auth.Right) (all destinations) {
	for _, entry := range p.entries {
		if entry.allows(a, right) {
			all = all.with(entry.destinations.withDeadLetterNames()...)
		}
	}
	return all
}

func (p permissions) allowNodes(a account) (nodes []node) {
	var all destinations
	for right := range auth.Right(len(rightAttributes)) {
		if granted := p.granted(a, right); len(granted) > 0 {
			nodes, all = append(nodes, newNode("allow", right.String(), granted.String())), all.with(granted...)
		}
	}
	p.noteCreation(a, all)
	return nodes
}

func (p permissions) granted(a account, right auth.Right) (granted destinations) {
	original := p.original(a, right)
	for _, d := range original {
		if reason := p.objection(d, right, original); reason != "" {
			p.noteDifference(a.source, "%s on %s was withheld, because %s", right, d, reason)
			continue
		}
		granted = granted.with(d)
	}
	if right != auth.Receive {
		return granted
	}
	// WOMP lets a user read a fed queue only if a permission spells out the part of the name that makes it one.
	for _, fed := range p.fed.patterns() {
		granted = granted.with(granted.within(fed)...)
	}
	for _, renamed := range p.deadLetters.renamedQueues() {
		if old := original.within(renamed); old != nil && !granted.covers(queue(deadLetterPrefix+">")) {
			p.noteDifference(a.source, "it could read dead letters in %s; give it receive on queue://DLQ.>, unless programs keep other messages under DLQ. that it must not see", old)
		}
	}
	return granted
}

// objection says how a permission would reach more on WOMP than the user's original permissions did, or returns "".
func (p permissions) objection(d protocol.Destination, right auth.Right, original destinations) string {
	if d.Kind != protocol.Queue || right == auth.Send {
		return ""
	}
	name, isDeadLetterQueue := strings.CutPrefix(d.Name, deadLetterPrefix)
	switch {
	case isDeadLetterQueue && !p.deadLetters.reached(queue(name), original):
		return "WOMP puts dead letters there that ActiveMQ kept out of this user's reach"
	case isDeadLetterQueue && !p.deadLetters.reached(topic(name), original) && !original.covers(topic(name)) && p.anyoneMaySend(topic(name)):
		return "WOMP also puts the dead letters of " + topic(name).String() + " there; grant it if no such topic has durable subscribers"
	case !isDeadLetterQueue && right == auth.Receive && p.opensVirtualTopic(d, original):
		return "a virtual topic feeds that queue on WOMP, and did not on ActiveMQ"
	}
	return ""
}

func (p permissions) anyoneMaySend(d protocol.Destination) bool {
	return slices.ContainsFunc(p.accounts, func(a account) bool { return p.original(a, auth.Send).within(d) != nil })
}

// opensVirtualTopic reports whether a permission on a queue would let a user read a topic that the user could not.
func (p permissions) opensVirtualTopic(d protocol.Destination, original destinations) bool {
	for _, rest, more := strings.Cut(d.Name, "."); more; _, rest, more = strings.Cut(rest, ".") {
		if !strings.HasPrefix(rest, strings.TrimSuffix(builtInTopics, ">")) || original.covers(topic(rest)) {
			continue
		}
		couldRead := slices.ContainsFunc(p.fed.builtIn, func(v virtualTopic) bool {
			queues := original.within(v.queuesOf(topic(rest)))
			return covers(v.name, topic(rest)) && slices.ContainsFunc(queues, func(q protocol.Destination) bool { return strings.HasSuffix(q.Name, "."+rest) })
		})
		if !couldRead {
			return true
		}
	}
	return false
}

// noteCreation reports where WOMP lets a user create destinations, which took admin on ActiveMQ.
func (p permissions) noteCreation(a account, granted destinations) {
	admin := p.original(a, auth.Admin)
	var creatable destinations
	for _, d := range granted {
		if !admin.covers(d) && !slices.Contains(p.startup, d) {
			creatable = append(creatable, d)
		}
	}
	if creatable != nil {
		p.noteDifference(a.source, "MORE ACCESS: WOMP lets it create %s, which took admin on ActiveMQ; max-destinations of <user> bounds its queues", creatable)
	}
}
