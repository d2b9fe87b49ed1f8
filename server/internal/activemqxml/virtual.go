package activemqxml

import (
	"errors"
	"slices"
	"strings"

	"github.com/wompmq/womp/protocol"
)

// builtInTopics are virtual on WOMP without any configuration. Each feeds the queues whose names end in its name.
const builtInTopics = "VirtualTopic.>"

// A virtualTopic is ActiveMQ's: a topic that matches name feeds the queues that match prefix + TOPIC + postfix.
type virtualTopic struct {
	name            protocol.Destination
	prefix, postfix string
}

// fedQueues is the queues that virtual topics feed on both brokers.
type fedQueues struct {
	builtIn    []virtualTopic // WOMP feeds their queues without configuration
	configured destinations   // the queues of the <virtual-topic> elements
}

func (v virtualTopic) queuesOf(d protocol.Destination) protocol.Destination {
	return queue(v.prefix + d.Name + v.postfix)
}

// patterns returns all the fed queues.
func (f fedQueues) patterns() destinations {
	all := f.configured
	for _, v := range f.builtIn {
		all = all.with(v.queuesOf(v.name))
	}
	return all
}

func (c *converter) convertVirtualDestinations(startup destinations) (fed fedQueues) {
	// ActiveMQ has its standard virtual topics only while the file gives no interceptors of its own.
	if !c.broker.sets("destinationInterceptors") && c.broker.flag("useVirtualTopics", !c.broker.has("useVirtualTopics")) {
		fed.builtIn = []virtualTopic{{name: topic(builtInTopics), prefix: "Consumer.*."}}
	}
	var composites destinations
	for _, e := range c.broker.within("destinationInterceptors", "virtualDestinationInterceptor", "virtualDestinations") {
		var err error
		switch {
		case e.is("virtualTopic"):
			e.read = true
			fed, err = c.convertVirtualTopic(e, startup, fed)
		case e.is("compositeQueue", "compositeTopic"):
			e.read = true
			composites, err = c.convertComposite(e, composites)
		}
		if err != nil {
			e.omit("%v", err)
		}
	}
	if !slices.ContainsFunc(fed.builtIn, func(v virtualTopic) bool { return v.name == topic(builtInTopics) }) {
		c.noteDifference(c.broker, "on WOMP, topic://VirtualTopic.X always feeds the queues whose names end in .VirtualTopic.X")
	}
	return fed
}

// convertVirtualTopic adds a <virtualTopic> to fed. WOMP's <virtual-topic> feeds all of its queues from all of its
// topics, so one is written for each topic whose name is known.
func (c *converter) convertVirtualTopic(e *element, startup destinations, fed fedQueues) (fedQueues, error) {
	v, err := readVirtualTopic(e)
	if err != nil {
		return fed, err
	}
	var builtIn destinations
	if v.postfix == "" && strings.HasSuffix(v.prefix, ".") {
		builtIn = destinations{v.name}.within(topic(builtInTopics))
	}
	for _, name := range builtIn {
		fed.builtIn = append(fed.builtIn, virtualTopic{name: name, prefix: v.prefix})
	}
	if v.name.IsPattern() && !builtIn.covers(v.name) {
		e.omit("only the topics that <destinations> names and those under VirtualTopic. are virtual; write a <virtual-topic> for each other topic")
	}
	for _, name := range startup.with(v.name).within(v.name) {
		if name.IsPattern() || builtIn.covers(name) {
			continue
		}
		queues := v.queuesOf(name)
		if err := c.output.virtualTopics.add(newNode("virtual-topic", "topic", name.String(), "queues", queues.String())); err != nil {
			return fed, err
		}
		fed.configured = fed.configured.with(queues)
	}
	return fed, nil
}

func readVirtualTopic(e *element) (virtualTopic, error) {
	names, err := parseNames(protocol.Topic, e.valueOr("name", ">"))
	if err != nil {
		return virtualTopic{}, err
	}
	v := virtualTopic{name: names[0], prefix: e.valueOr("prefix", "Consumer.*."), postfix: e.value("postfix")}
	for _, name := range []string{"prefix", "postfix"} {
		if e.has(name) && e.attribute(name).unresolved != nil {
			return v, errors.New("the names of its queues are unknown")
		}
	}
	if len(names) > 1 || strings.Contains(v.prefix+v.postfix, ",") {
		return v, errors.New("it must name one topic or pattern, and not a list")
	}
	if _, err := parseNames(protocol.Queue, v.queuesOf(topic("NAME")).Name); err != nil {
		return v, err
	}
	e.acceptIf("selectorAware", "false")
	e.acceptIf("local", "false")
	e.acceptIf("transactedSend", "true")
	return v, nil
}
