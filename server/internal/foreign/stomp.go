package foreign

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/extension"
	"github.com/wompmq/womp/server/internal/stompwire"
)

// Artemis's headers for the kind of a destination that has no prefix.
const (
	DestinationType  = "destination-type"
	SubscriptionType = "subscription-type"
)

// subscriptionNames is in order of precedence. The second is a misspelling that ActiveMQ has always taken.
var subscriptionNames = []string{
	"activemq.subscriptionName", "activemq.subcriptionName", "durable-subscription-name", "durable-subscriber-name",
}

var knownSubscribeHeaders = append(consumerHeaders.all(), subscriptionNames...)

// IsMulticast reports whether the value of DestinationType or SubscriptionType asks for a topic.
func IsMulticast(routingType string) bool {
	return strings.EqualFold(strings.TrimSpace(routingType), "MULTICAST")
}

func isAnycast(routingType string) bool {
	return strings.EqualFold(strings.TrimSpace(routingType), "ANYCAST")
}

// checkRoutingType warns if a destination's prefix has overruled its routing type.
func checkRoutingType(name, routingType string, topic bool, warn Warn) {
	if IsMulticast(routingType) != topic {
		warn(name, "the destination's prefix decides whether it is a queue or a topic")
	}
}

// ReplacePrefix returns WOMP's spelling of one of RabbitMQ's destinations, and any other destination as it is.
func ReplacePrefix(destination string) string {
	if name, ok := strings.CutPrefix(destination, "/amq/queue/"); ok {
		return "/queue/" + name
	}
	if name, ok := strings.CutPrefix(destination, "/exchange/amq.topic/"); ok {
		return "/topic/" + name
	}
	return destination
}

// ReadConnect checks the headers of a CONNECT.
func ReadConnect(f *stompwire.Frame, warn Warn) {
	// Most clients send the server's host name. Only RabbitMQ's virtual hosts start with a slash.
	if host := f.Get("host"); len(host) > 1 && host[0] == '/' {
		warn("host", "there are no virtual hosts, so all connections share the same destinations")
	}
}

// ReadSend obeys those x-headers of a SEND's message that are instructions only in STOMP.
func ReadSend(m *protocol.Message, topic bool, warn Warn) *protocol.Error {
	if m.Via != "" {
		return nil
	}
	var timeToLive int64
	var timeToLiveName, deadLetterName string
	for i := 0; i < len(m.XHeaders); i++ {
		switch name, value := m.XHeaders[i].Name, m.XHeaders[i].Value; name {
		case DestinationType:
			if !IsMulticast(value) && !isAnycast(value) {
				warn(name, "the value is neither ANYCAST nor MULTICAST, so it is passed on as an ordinary header")
				continue
			}
			if IsMulticast(value) && topic && strings.Contains(m.Destination, "::") {
				return protocol.Errorf(protocol.BadDestination,
					"%.200q names one subscription of a topic, which nothing can be sent to; send to the topic", m.Destination)
			}
			checkRoutingType(name, value, topic, warn)
			m.XHeaders = slices.Delete(m.XHeaders, i, i+1)
			i--
		case "expiration", "x-message-ttl":
			milliseconds, err := strconv.ParseInt(strings.TrimSpace(value), 10, 64)
			if err != nil || milliseconds <= 0 {
				warn(name, notMilliseconds)
			} else if timeToLive == 0 || milliseconds < timeToLive {
				timeToLive, timeToLiveName = milliseconds, name
			}
		case "amq-msg-type":
			if strings.EqualFold(strings.TrimSpace(value), "bytes") {
				m.BodyKind = protocol.BodyBytes
			}
		default:
			if slices.Contains(deadLetters, name) {
				deadLetterName = name
			}
			if err := checkSupported(&unsupportedSend, name, value, warn); err != nil {
				return err
			}
		}
	}
	switch {
	case timeToLive > 0 && deadLetterName != "":
		return protocol.Errorf(protocol.BadHeader,
			"%s is not supported together with %s, because the message would expire and not be sent on; to delay it, use x-delay",
			deadLetterName, timeToLiveName)
	case timeToLive > 0 && m.TimeToLive == 0:
		m.TimeToLive = stompwire.Duration(timeToLive)
	}
	return nil
}

// ReadSubscribe puts the headers of a SUBSCRIBE frame into r, which has its destination and its subscription id.
func ReadSubscribe(f *stompwire.Frame, r *protocol.Request, topic bool, warn Warn) *protocol.Error {
	for _, h := range f.Headers {
		if err := checkSupported(&unsupportedSubscribe, h.Name, h.Value, warn); err != nil {
			return err
		}
		_, feature := unsupportedSubscribe.find(h.Name)
		if feature == nil && strings.HasPrefix(h.Name, "activemq.") && !slices.Contains(knownSubscribeHeaders, h.Name) {
			warn(h.Name, "this header is unknown, and has no effect")
		}
	}
	switch routingType := f.Get(SubscriptionType); {
	case IsMulticast(routingType), isAnycast(routingType):
		checkRoutingType(SubscriptionType, routingType, topic, warn)
	case routingType != "":
		return protocol.Errorf(protocol.BadHeader, "%s is %.40q; it must be ANYCAST or MULTICAST", SubscriptionType, routingType)
	}
	if !topic && f.IsTrue("auto-delete") {
		warn("auto-delete", queueSettings)
	}

	r.Name = subscriptionName(f)
	if header, _ := getter(f.Get).first(subscriptionNames); header != "" && !topic && !strings.HasPrefix(r.Destination, "subscription://") {
		warn(header, "this is a queue, whose consumers split its messages; a topic starts with /topic/")
	}
	switch {
	case r.Name != "":
		r.Flags |= protocol.FlagDurable | protocol.FlagReplace
	case topic:
		readSubscriptionQueue(f, r)
	}
	return consumerHeaders.apply(r, f.Get, topic, warn)
}

// readSubscriptionQueue reads the ways in which Artemis and RabbitMQ name the queue behind a topic's subscription.
// Whoever names that queue shares its messages, whatever its client-id.
func readSubscriptionQueue(f *stompwire.Frame, r *protocol.Request) {
	name, options := CutOptions(r.Destination)
	address, queue, qualified := strings.Cut(name, "::")
	switch {
	case qualified && queue != "" && IsMulticast(f.Get(SubscriptionType)):
		r.Destination, r.Name = address+options, queue
		r.Flags |= protocol.FlagDurable
	case asksForDurableQueue(f):
		r.Name = cmp.Or(f.Get("x-queue-name"), r.Subscription+"@"+strings.TrimPrefix(name, "/topic/"))
		r.Flags |= protocol.FlagDurable
	case f.Get("x-queue-name") != "":
		r.Name = f.Get("x-queue-name")
	default:
		return
	}
	r.Flags |= protocol.FlagShared | extension.FlagNoClientID
}

// asksForDurableQueue reads RabbitMQ's headers. Clients of ActiveMQ often send persistent with every frame, so that
// header alone makes no subscription durable.
func asksForDurableQueue(f *stompwire.Frame) bool {
	if isFalse(f.Get("auto-delete")) {
		return f.IsTrue("durable") || f.IsTrue("persistent") || f.Get("x-queue-name") != ""
	}
	return f.IsTrue("durable") && !f.IsTrue("auto-delete")
}

// ReadUnsubscribe returns the name of the durable subscription that an UNSUBSCRIBE frame deletes, or "", and the flags
// that find it. queueName is the name of the subscription queue that the ending subscriber took from, if it had one.
func ReadUnsubscribe(f *stompwire.Frame, queueName string) (name string, flags protocol.Flags) {
	if name := subscriptionName(f); name != "" {
		return name, 0
	}
	if f.IsTrue("durable") || f.IsTrue("persistent") && isFalse(f.Get("auto-delete")) {
		return queueName, extension.FlagNoClientID
	}
	return "", 0
}

func subscriptionName(f *stompwire.Frame) string {
	for _, header := range subscriptionNames {
		if name := f.Get(header); name != "" {
			return name
		}
	}
	return ""
}

// ReadNack returns the flags that a NACK frame asks for.
func ReadNack(f *stompwire.Frame, warn Warn) protocol.Flags {
	switch {
	case !isFalse(f.Get("requeue")):
		return 0
	case f.Get("transaction") != "":
		warn("requeue", "a NACK in a transaction returns its message to the queue")
		return 0
	}
	return protocol.FlagDead
}
