package stomp

import (
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/foreign"
	"github.com/wompmq/womp/server/internal/stompwire"
)

// temporaries pairs the names that a client picks for its temporary
// destinations with the ones that the broker gave them.
type temporaries struct {
	brokerName map[string]string // "/temp-queue/answers" to "temp-queue://…"
	clientName map[string]string // the reverse
}

// resolve turns a destination header into one for the broker. With multicast, a name without a prefix is
// a topic's. If a temporary destination cannot be made, the connection is finishing.
func (c *connection) resolve(header string, multicast bool, f *stompwire.Frame) string {
	names, options := foreign.CutOptions(strings.TrimSpace(header))
	commas := strings.Count(names, ",")
	if commas == 0 && !multicast {
		return c.resolveOne(names, f) + options
	}
	if commas >= c.limits.MaxComposite && commas > 0 {
		return names // for the broker to refuse
	}
	members := strings.Split(names, ",")
	for i, member := range members {
		// In ActiveMQ, /topic/a,b is two topics.
		member = strings.TrimSpace(member)
		if (multicast || isTopic(names)) && member != "" && member[0] != '/' && !strings.Contains(member, "://") {
			member = "/topic/" + member
		}
		members[i] = c.resolveOne(member, f)
	}
	return strings.Join(members, ",") + options
}

// resolveReplyTo warns of a temporary destination that the client has not subscribed to, because RabbitMQ
// would subscribe for the client. WOMP cannot: a client of ActiveMQ may subscribe after its SEND.
func (c *connection) resolveReplyTo(f *stompwire.Frame) string {
	known := len(c.temporaries.brokerName)
	replyTo := c.resolve(f.Get("reply-to"), false, f)
	if len(c.temporaries.brokerName) > known {
		c.warnAbout(f)("reply-to", "replies wait in the temporary queue until the client subscribes to it")
	}
	return replyTo
}

func isTopic(destination string) bool {
	for _, prefix := range [...]string{"/topic/", "/topics/", "topic://", "temp-topic://"} {
		if strings.HasPrefix(destination, prefix) {
			return true
		}
	}
	return false
}

func (c *connection) resolveOne(name string, f *stompwire.Frame) string {
	var kind string
	switch {
	case strings.HasPrefix(name, "/temp-queue/"):
		kind = "temp-queue://"
	case strings.HasPrefix(name, "/temp-topic/"):
		kind = "temp-topic://"
	default:
		return stompwire.WireDestination(foreign.ReplacePrefix(name))
	}
	t := &c.temporaries
	if known, ok := t.brokerName[name]; ok { // only this goroutine writes it
		return known
	}
	if len(name) > len("/temp-queue/")+c.limits.MaxNameBytes || c.conn.Finishing() {
		return name // too long to keep, and for the broker to refuse
	}

	r := c.withReceipt(c.add(protocol.Create, tagCreate), f)
	r.Destination = kind
	created := c.call(r)
	if !created.ok {
		return name
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if t.brokerName == nil {
		t.brokerName, t.clientName = map[string]string{}, map[string]string{}
	}
	name = strings.Clone(name)
	t.brokerName[name], t.clientName[created.value] = created.value, name
	return created.value
}

// clientDestination returns one of the broker's destinations as this client knows it. The caller holds mu.
func (c *connection) clientDestination(destination string) string {
	if own, ok := c.temporaries.clientName[destination]; ok {
		return own
	}
	return stompwire.SpellDestination(destination)
}
