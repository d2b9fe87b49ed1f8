package foreign

import (
	"strings"

	"github.com/wompmq/womp/protocol"
)

// A feature is something that another broker does and WOMP does not, with the names that ask for it.
type feature struct {
	xHeaders  []string // of a message, on any transport
	send      []string // headers of a STOMP SEND
	subscribe []string // headers of a STOMP SUBSCRIBE
	options   []string // after a destination's name

	askedBy func(value string) bool // nil for any value but an empty one, 0 and false
	refused bool                    // ignoring the feature would lose or misroute messages
	instead string
}

var (
	queueLimits = []string{"x-expires", "x-max-length", "x-max-length-bytes", "x-overflow", "x-max-age"}
	deadLetters = []string{"x-dead-letter-exchange", "x-dead-letter-routing-key"}
)

var unsupported = []feature{{
	xHeaders: []string{"AMQ_SCHEDULER_ACTION"},
	instead:  "womp schedule lists and removes repeating schedules, and a delayed message waits in its queue, where BROWSE lists it and DEL removes it",
}, {
	xHeaders: []string{"JMSXGroupSeq", "_AMQ_GROUP_SEQUENCE"},
	askedBy:  func(value string) bool { return strings.HasPrefix(value, "-") },
	instead:  "the message does not close its group",
}, {
	xHeaders: []string{"_AMQ_LVQ_NAME"},
	options:  []string{"last-value", "last-value-key"},
	instead:  "a message does not replace an earlier one",
}, {
	subscribe: []string{"activemq.priority", "x-priority"},
	options:   []string{"consumer.priority", "consumer-priority"},
	instead:   "consumers take turns, unless one is exclusive",
}, {
	subscribe: []string{"activemq.retroactive"},
	options:   []string{"consumer.retroactive"},
	instead:   "a subscription gets only what is published after it starts",
}, {
	subscribe: []string{"activemq.maximumPendingMessageLimit"},
	options:   []string{"consumer.maximumPendingMessageLimit"},
	instead:   "no message is dropped, and a subscriber that falls behind by max-backlog is closed",
}, {
	subscribe: []string{"consumer-window-size"},
	options:   []string{"consumer-window-size"},
	askedBy:   func(value string) bool { return isOn(value) && value != "-1" },
	instead:   "prefetch counts messages, not bytes",
}, {
	send:      []string{"transformation"},
	subscribe: []string{"transformation"},
	instead:   "the body is passed on unchanged",
}, {
	send:      deadLetters,
	subscribe: deadLetters,
	instead:   "dead letters go to DLQ.NAME",
}, {
	send:      append([]string{"auto-delete"}, queueLimits...),
	subscribe: append([]string{"x-message-ttl"}, queueLimits...),
	options: []string{
		"auto-delete", "auto-delete-delay", "auto-delete-message-count", "consumers-before-dispatch", "delay-before-dispatch",
		"filter-string", "group-buckets", "group-first-key", "group-rebalance", "max-consumers", "purge-on-no-consumers", "ring-size",
	},
	instead: queueSettings,
}, {
	subscribe: []string{"x-stream-filter"},
	instead:   "only a selector filters messages",
}, {
	send:      []string{"x-queue-type"},
	subscribe: []string{"x-queue-type"},
	askedBy:   func(value string) bool { return value == "stream" },
	refused:   true,
	instead:   consumersRemove,
}, {
	subscribe: []string{"x-stream-offset", "activemq.browser"},
	options:   []string{"non-destructive", "consumer.browser"},
	refused:   true,
	instead:   consumersRemove,
}, {
	options: []string{"consumer.subscriptionName"},
	refused: true,
	instead: "ask for a durable subscription with the client's own call or header",
}}

const (
	queueSettings   = "a queue's settings come from <queue> in config.xml"
	consumersRemove = "a consumer removes what it takes, so use a browser, or a durable subscription for each reader"
)

var unsupportedXHeaders, unsupportedSend, unsupportedSubscribe, unsupportedOptions index[feature]

func init() {
	for i := range unsupported {
		f := &unsupported[i]
		unsupportedXHeaders.add(f, f.xHeaders...)
		unsupportedSend.add(f, f.send...)
		unsupportedSubscribe.add(f, f.subscribe...)
		unsupportedOptions.add(f, f.options...)
	}
}

// checkSupported warns of an instruction that asks for one of the features, or refuses it.
func checkSupported(features *index[feature], name, value string, warn Warn) *protocol.Error {
	name, f := features.find(name)
	switch {
	case f == nil, !f.isAskedBy(strings.TrimSpace(value)):
	case f.refused:
		return protocol.Errorf(protocol.BadHeader, "%s is not supported: %s", name, f.instead)
	default:
		warn(name, f.instead)
	}
	return nil
}

func (f *feature) isAskedBy(value string) bool {
	if f.askedBy != nil {
		return f.askedBy(value)
	}
	return isOn(value)
}

func isOn(value string) bool { return value != "" && value != "0" && !isFalse(value) }

func isFalse(value string) bool { return strings.EqualFold(strings.TrimSpace(value), "false") }
