package foreign

import (
	"net/url"
	"slices"
	"strings"

	"github.com/wompmq/womp/internal/formfeed"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/protocol/xmlscan"
	"github.com/wompmq/womp/server/internal/stompwire"
)

const selectorOption = "consumer.selector"

// maxOptions bounds the work of reading options, which is done under the broker's lock.
const maxOptions = 64

// optionPrefixes begin ActiveMQ's options. Artemis's have no prefix.
var optionPrefixes = []string{"consumer.", "producer.", "jms."}

var obeyedOptions = append(consumerOptions.all(), selectorOption)

func containsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(n string) bool { return strings.EqualFold(n, name) })
}

func hasPrefixFold(s, prefix string) bool {
	return len(s) >= len(prefix) && strings.EqualFold(s[:len(prefix)], prefix)
}

func hasOptionPrefix(name string) bool {
	return slices.ContainsFunc(optionPrefixes, func(prefix string) bool { return hasPrefixFold(name, prefix) })
}

func isKnownOption(name string) bool {
	_, f := unsupportedOptions.find(name)
	return f != nil || containsFold(obeyedOptions, name)
}

// CutOptions splits "orders?consumer.exclusive=true" before its question mark. A question mark is part of the name
// unless one of the NAME=VALUE pairs after it is an option of ActiveMQ or Artemis.
func CutOptions(destination string) (name, options string) {
	for start := strings.IndexByte(destination, '?'); start >= 0; {
		query, _, more := strings.Cut(destination[start+1:], "?")
		for pair := range strings.SplitSeq(query, "&") {
			key, _, hasValue := strings.Cut(pair, "=")
			if hasValue && (hasOptionPrefix(key) || isKnownOption(key)) {
				return destination[:start], destination[start:]
			}
		}
		if !more {
			break
		}
		start += len("?") + len(query)
	}
	return destination, ""
}

type option struct{ name, value string }

type options []option

// parseOptions reads what CutOptions cut off. The values are encoded as in a URL.
func parseOptions(text string) (options, *protocol.Error) {
	if count := strings.Count(text, "&") + 1; count > maxOptions {
		return nil, protocol.Errorf(protocol.TooLarge, "the destination has %d options; it may have %d", count, maxOptions)
	}
	var parsed options
	for pair := range strings.SplitSeq(text[len("?"):], "&") {
		name, encoded, _ := strings.Cut(pair, "=")
		value, err := url.QueryUnescape(encoded)
		switch {
		case err != nil:
			return nil, protocol.Errorf(protocol.BadDestination, "the option %.60q has a bad escape; write a percent sign as %%25", name)
		case !xmlscan.IsText(formfeed.ToSpace(value)):
			return nil, protocol.Errorf(protocol.BadDestination, "the option %.60q holds a control character that XML cannot carry, or is not UTF-8", name)
		case strings.Contains(encoded, ",") && !containsFold([]string{selectorOption, "filter-string"}, name):
			return nil, protocol.Errorf(protocol.BadDestination, "a comma follows the option %.60q; a composite's options go after its last member", name)
		case name != "":
			parsed = append(parsed, option{name, value})
		}
	}
	return parsed, nil
}

func (list options) get(name string) string {
	for _, o := range list {
		if strings.EqualFold(o.name, name) {
			return o.value
		}
	}
	return ""
}

// apply obeys the options of a request's destination. A producer often shares its destination with
// a consumer, so a command that does not consume passes over ActiveMQ's consumer options.
func (list options) apply(r *protocol.Request, topic bool, warn Warn) *protocol.Error {
	consumes := r.Command == protocol.Subscribe || r.Command == protocol.Get
	reads := consumes || r.Command == protocol.Browse
	if !reads && r.Command != protocol.Put && r.Command != protocol.Create {
		return nil
	}
	for _, o := range list {
		if !consumes && hasPrefixFold(o.name, "consumer.") {
			continue
		}
		if !isKnownOption(o.name) {
			warn(o.name, "this option is unknown, and has no effect")
		} else if err := checkSupported(&unsupportedOptions, o.name, o.value, warn); err != nil {
			return protocol.Errorf(protocol.BadDestination, "the option %s", err.Text)
		}
	}

	// As in ActiveMQ, the consumer's own selector takes precedence.
	if selector := formfeed.ToSpace(strings.TrimSpace(list.get(selectorOption))); reads && r.Selector == "" {
		r.Selector = selector
	} else if reads && selector != "" && selector != r.Selector {
		warn(selectorOption, "the consumer's own selector is used")
	}

	switch {
	case r.Command == protocol.Subscribe:
		return consumerOptions.apply(r, list.get, topic, warn)
	case r.Command == protocol.Get && stompwire.IsTrue(list.get("consumer.exclusive")):
		warn("consumer.exclusive", onlySubscribersAreExclusive)
	case stompwire.IsTrue(list.get("exclusive")):
		warn("exclusive", onlySubscribersAreExclusive)
	}
	return nil
}

const onlySubscribersAreExclusive = "only a subscriber that asks to be exclusive has the queue to itself"
