package broker

import (
	"slices"
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/federation"
	"github.com/wompmq/womp/server/broker/internal/route"
	"github.com/wompmq/womp/server/broker/internal/schedule"
	"github.com/wompmq/womp/server/internal/record"
	"github.com/wompmq/womp/server/rules"
	"github.com/wompmq/womp/server/selector"
)

// A message is a PUT that has been accepted and not yet stored.
type message struct {
	number       uint64
	timestamp    int64
	expires      int64
	due          int64
	priority     uint8
	persistent   bool
	relayed      bool // it was published on another broker
	retained     bool // it has memory of its own
	key, group   string
	duplicateKey string
	replyTo      *consumer            // that reply-to auto stands for
	arrival      *federation.Arrival  // if it comes over a link
	schedule     *schedule.Definition // if it is stored to be fired, first at the time due
	sentOn       *Conn                // if it is in a transaction, which another connection may commit

	copies  []route.Copy
	results map[copySelector]selectorResult // of the slow selectors that jobs have evaluated
}

// A copySelector is one selector on the copy of a message with that index, as it is published to one topic.
type copySelector struct {
	copyIndex int
	topic     string
	selector  *selector.Selector
}

// newMessage returns a message that is valid until the next call, unless it is retained.
func (b *Broker) newMessage(r *protocol.Request, number uint64, timestamp int64, to []protocol.Destination, content string) *message {
	m := &b.buffers.message
	copies := append(m.copies[:0], route.Copy{Content: content, To: to})
	*m = message{} // see the comment of buffers
	m.number, m.timestamp, m.priority = number, timestamp, uint8(r.Priority.Or(protocol.DefaultPriority))
	m.persistent, m.key, m.group, m.copies = r.DeliveryMode != protocol.NonPersistent, r.Key, r.Group, copies
	return m
}

// retain returns the message in memory of its own, outside the broker's and the request's buffers.
func (m *message) retain() *message {
	if m.retained {
		return m
	}
	clone := *m
	clone.retained, clone.key, clone.group = true, strings.Clone(m.key), strings.Clone(m.group)
	clone.copies = slices.Clone(m.copies)
	for i := range clone.copies {
		to := slices.Clone(clone.copies[i].To)
		for j := range to {
			to[j].Name = strings.Clone(to[j].Name)
		}
		clone.copies[i].To = to
	}
	return &clone
}

func (m *message) original() record.Original {
	return record.Original{Message: m.number, Timestamp: m.timestamp}
}

// A messageViewer is the route.Viewer of a message on the broker with that name.
type messageViewer struct {
	message *message
	broker  string
}

func (v messageViewer) View(content, destination string, shown *protocol.Message) {
	m := v.message
	view := messageView{content: content, destination: destination, message: m.number, timestamp: m.timestamp, expires: m.expires, deliveries: 1}
	view.death = m.arrival.Death()
	view.showWithID(shown, v.broker)
}

// jobRules is the route.Rules of a job.
type jobRules struct{ Env }

func (r jobRules) Validate(rule *rules.Rule, m *protocol.Message) *protocol.Error {
	validator, ok := r.Env.(Validator)
	if !ok {
		return protocol.Errorf(protocol.RuleFailed, "this broker's driver cannot run validators: its Env is not a broker.Validator")
	}
	return validator.Validate(rule, m)
}
