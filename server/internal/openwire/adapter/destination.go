package adapter

import (
	"slices"
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/extension"
	"github.com/wompmq/womp/server/internal/foreign"
	"github.com/wompmq/womp/server/internal/openwire"
	"github.com/wompmq/womp/server/internal/openwire/convert"
)

// A client names its temporary destinations itself, and such a name has a colon. The broker knows the destination
// by a qualified name, which begins with the broker's own name, so that linked brokers can route replies to it.

// remotePrefix marks, for a client, a name with a colon that this broker has not qualified.
const remotePrefix = "remote+"

func (c *connection) destinationToWOMP(d *openwire.Destination) string {
	return c.qualifyTemporaries(convert.DestinationToWOMP(d))
}

const sharedDeadLetterQueue = "queue://" + foreign.SharedDeadLetterQueue

// consumedDestination returns what a consumer of d subscribes to. As on ActiveMQ, a consumer of
// the shared dead-letter queue gets every dead letter, and "a.>.>" means the same as "a.>".
func (c *connection) consumedDestination(d *openwire.Destination) string {
	members := strings.Split(c.destinationToWOMP(d), ",")
	for i := range members {
		for strings.HasSuffix(members[i], ".>.>") {
			members[i] = strings.TrimSuffix(members[i], ".>")
		}
	}
	if slices.Contains(members, sharedDeadLetterQueue) {
		members = append(members, "queue://"+foreign.AllDeadLetterQueues)
	}
	return strings.Join(members, ",")
}

func (c *connection) qualifier() string { return c.conn.Session().BrokerName() + "-" }

func (c *connection) qualifyTemporaries(destination string) string {
	return renameTemporaries(destination, func(name string) string {
		if remote, ok := strings.CutPrefix(name, remotePrefix); ok {
			return remote
		}
		return c.qualifier() + name
	})
}

func (c *connection) unqualifyTemporaries(destination string) string {
	return renameTemporaries(destination, func(name string) string {
		if own, ok := strings.CutPrefix(name, c.qualifier()); ok {
			return own
		}
		return remotePrefix + name
	})
}

// renameTemporaries renames those members of a destination that are temporary and have a colon in their names.
func renameTemporaries(destination string, rename func(string) string) string {
	if !strings.Contains(destination, "temp-") {
		return destination
	}
	members := strings.Split(destination, ",")
	for i, member := range members {
		if scheme, name, ok := cutTemporary(member); ok && strings.Contains(name, ":") {
			members[i] = scheme + "://" + rename(name)
		}
	}
	return strings.Join(members, ",")
}

func cutTemporary(member string) (scheme, name string, isTemporary bool) {
	scheme, name, _ = strings.Cut(strings.TrimSpace(member), "://")
	return scheme, name, scheme == "temp-queue" || scheme == "temp-topic"
}

// changeDestination creates or removes a destination.
func (c *connection) changeDestination(info *openwire.DestinationInfo) *protocol.Error {
	change, flag := protocol.Create, extension.FlagClientNamed
	if info.Remove {
		change, flag = protocol.Del, protocol.FlagRemove
	}
	r := c.add(change)
	r.Destination = c.destinationToWOMP(info.Destination)
	r.Flags |= flag
	if err := c.validate(r); err != nil {
		return err
	}
	command, mayBeRepeated := info.Header, c.replay.mayBeRunning() && !info.Remove
	c.onReply(r, func(reply *protocol.Reply) { c.writeAnswerToRepeatable(command, mayBeRepeated, reply.Err) })
	return nil
}
