package foreign

import (
	"math"
	"slices"
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/stompwire"
)

// consumerNames is the names of a consumer's settings in one place. Of several names, the first that has a value counts.
type consumerNames struct {
	exclusive, noLocal, prefetch []string
	noEffect                     []string // these tune the other broker, and do not change what is delivered
}

var (
	consumerOptions = consumerNames{
		exclusive: []string{"consumer.exclusive", "exclusive"},
		noLocal:   []string{"consumer.noLocal"},
		prefetch:  []string{"consumer.prefetchSize"},
		noEffect:  []string{"consumer.dispatchAsync", "durable"},
	}
	consumerHeaders = consumerNames{
		exclusive: []string{"activemq.exclusive", "exclusive", "x-single-active-consumer"},
		noLocal:   []string{"activemq.noLocal", "no-local"},
		prefetch:  []string{"activemq.prefetchSize", "prefetch", "prefetch-count"},
		noEffect:  []string{"activemq.dispatchAsync"},
	}
)

func (n *consumerNames) all() []string {
	return slices.Concat(n.exclusive, n.noLocal, n.prefetch, n.noEffect)
}

// A getter returns the value of a header or an option, or "".
type getter func(name string) string

func (get getter) first(names []string) (name, value string) {
	for _, name := range names {
		if value := strings.TrimSpace(get(name)); value != "" {
			return name, value
		}
	}
	return "", ""
}

// flag returns the name of a flag that is true, or "".
func (get getter) flag(names []string, warn Warn) string {
	name, value := get.first(names)
	if stompwire.IsTrue(value) {
		return name
	}
	if value != "" && !isFalse(value) {
		warn(name, "the value is neither true nor false, so it counts as false")
	}
	return ""
}

// apply puts a consumer's settings into its SUBSCRIBE.
func (n *consumerNames) apply(r *protocol.Request, get getter, topic bool, warn Warn) *protocol.Error {
	// A topic's subscriber has its messages to itself anyway.
	if get.flag(n.exclusive, warn) != "" && !topic {
		r.Flags |= protocol.FlagExclusive
	}
	if name := get.flag(n.noLocal, warn); name != "" && topic {
		r.Flags |= protocol.FlagNoLocal
	} else if name != "" {
		warn(name, "a queue's consumer also gets what its own connection sends")
	}

	if name, value := get.first(n.prefetch); value != "" {
		count, err := stompwire.ParseNumber(name, value)
		if err != nil {
			return err
		}
		if count == 0 && name == "prefetch-count" { // RabbitMQ's way to set no limit
			return nil
		}
		limitPrefetch(r, int(min(count, math.MaxInt32)))
	} else if strings.TrimSpace(get("consumer-window-size")) == "0" {
		limitPrefetch(r, 1)
	}
	return nil
}

// limitPrefetch never raises a prefetch that the client has set, and never sets 0, because the client would have to poll.
func limitPrefetch(r *protocol.Request, count int) {
	count = max(count, 1)
	r.Prefetch = protocol.Some(min(count, r.Prefetch.Or(count)))
}
