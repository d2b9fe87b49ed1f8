package activemqxml

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/pattern"
)

const deadLetterPrefix = "DLQ."

// destinations is a list of names and patterns.
type destinations []protocol.Destination

func queue(name string) protocol.Destination {
	return protocol.Destination{Kind: protocol.Queue, Name: name}
}

func topic(name string) protocol.Destination {
	return protocol.Destination{Kind: protocol.Topic, Name: name}
}

// everything is all queues and topics, dead-letter queues aside.
func everything() destinations { return destinations{queue(">"), topic(">")} }

func (ds destinations) String() string {
	var names []string
	for _, d := range ds {
		names = append(names, d.String())
	}
	return strings.Join(names, ", ")
}

// with returns a list with the further destinations that it lacks.
func (ds destinations) with(more ...protocol.Destination) destinations {
	ds = slices.Clone(ds)
	for _, d := range more {
		if !slices.Contains(ds, d) {
			ds = append(ds, d)
		}
	}
	return ds
}

// within returns the parts of the list that d matches.
func (ds destinations) within(d protocol.Destination) destinations {
	return pattern.Common(ds, destinations{d})
}

// covers reports whether one member of the list matches every name that d matches.
func (ds destinations) covers(d protocol.Destination) bool { return slices.Contains(ds.within(d), d) }

func covers(wide, narrow protocol.Destination) bool { return destinations{wide}.covers(narrow) }

func overlap(a, b protocol.Destination) bool { return len(destinations{a}.within(b)) > 0 }

// withDeadLetterNames adds the names under "DLQ." that ActiveMQ's wildcards match and WOMP's do not.
func (ds destinations) withDeadLetterNames() (all destinations) {
	for _, d := range ds {
		all = all.with(d)
		if rest, ok := strings.CutPrefix(d.Name, "*."); ok || d.Name == ">" {
			all = all.with(protocol.Destination{Kind: d.Kind, Name: deadLetterPrefix + rest})
		}
	}
	return all
}

// parseNames reads a destination's name, which commas make a composite. The members are of the given kind unless
// they name another.
func parseNames(kind protocol.Kind, names string) (list destinations, err error) {
	if names == "" {
		return nil, errors.New("it names no destination")
	}
	limits := protocol.DefaultLimits()
	for name := range strings.SplitSeq(names, ",") {
		name = strings.TrimSpace(name)
		if !strings.Contains(names, ",") || !strings.Contains(name, "://") {
			name = protocol.Destination{Kind: kind, Name: name}.String()
		}
		parsed, invalid := protocol.ParseDestinations(nil, name, &limits)
		switch {
		case invalid != nil:
			return nil, errors.New(invalid.Text)
		case parsed[0].Kind != protocol.Queue && parsed[0].Kind != protocol.Topic:
			return nil, fmt.Errorf("%q is neither a queue nor a topic", name)
		case strings.Contains(name, "?"):
			return nil, fmt.Errorf("%q has options, which config.xml cannot give", name)
		}
		list = list.with(parsed...)
	}
	return list, nil
}

// entryDestinations reads what an entry of a map applies to: its attribute queue or its attribute topic.
func entryDestinations(entry *element) (destinations, error) {
	switch {
	case entry.flag("tempQueue", entry.has("tempQueue")) || entry.flag("tempTopic", entry.has("tempTopic")):
		return nil, errors.New("WOMP has no settings for temporary destinations")
	case entry.has("queue") && entry.has("topic"):
		return nil, errors.New("it names both a queue and a topic, of which ActiveMQ obeys only one")
	case entry.has("topic"):
		return parseNames(protocol.Topic, entry.value("topic"))
	}
	return parseNames(protocol.Queue, entry.value("queue"))
}

// namedDestinations reads a <queue> or a <topic>.
func namedDestinations(e *element) (destinations, error) {
	if !e.is("queue", "topic") {
		return nil, fmt.Errorf("<%s> is neither <queue> nor <topic>", e.name)
	}
	kind := protocol.Queue
	if e.is("topic") {
		kind = protocol.Topic
	}
	e.read = true
	if !e.has("physicalName") {
		return parseNames(kind, e.value("name"))
	}
	return parseNames(kind, e.value("physicalName"))
}

// convertStartupDestinations returns the destinations that the broker creates when it starts. A topic needs no
// element, because WOMP's topics exist without being created.
func (c *converter) convertStartupDestinations() (all destinations) {
	for _, e := range c.broker.within("destinations") {
		list, err := namedDestinations(e)
		if err == nil && slices.ContainsFunc(list, protocol.Destination.IsPattern) {
			err = errors.New("a wildcard cannot be created")
		}
		if err != nil {
			e.omit("%v", err)
			continue
		}
		all = append(all, list...)
	}
	for _, d := range pattern.Of(protocol.Queue, all) {
		c.output.setQueue(d.String())
	}
	return all
}
