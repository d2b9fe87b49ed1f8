package activemqxml

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
)

func (c *converter) convertNetworkConnectors() {
	for _, e := range c.broker.find("networkConnectors", "networkConnector") {
		if err := c.convertNetworkConnector(e); err != nil {
			e.omit("%v", err)
		}
	}
}

// convertNetworkConnector writes <forward> elements to the WOMP servers that will replace the other brokers.
func (c *converter) convertNetworkConnector(e *element) error {
	e.value("name")
	e.acceptIf("duplex", "false")
	e.acceptIf("networkTTL", "1")
	if e.has("duplex") && !e.attribute("duplex").read {
		e.omitAttribute("duplex", "a link has one direction; give the other broker a <forward> to this one")
	}
	targets, err := networkTargets(e)
	if err != nil {
		return err
	}
	stored, onDemand, err := forwardedDestinations(e)
	if err != nil {
		return err
	}
	login, err := c.loginAttributes(e, "userName", "password")
	if err != nil {
		return err
	}
	var forwards []node
	for _, to := range targets {
		add := func(mode string, list destinations) {
			if len(list) > 0 {
				forwards = append(forwards, newNode("forward", append([]string{"to", to, "destinations", list.String(), "mode", mode}, login...)...))
			}
		}
		add("store", stored)
		add("demand", onDemand)
	}
	if err := c.output.links.add(forwards...); err != nil {
		return err
	}
	c.noteDifference(e, "the link needs WOMP at %s, so give <listen> or <tls> that address there", strings.Join(targets, " and "))
	return nil
}

// networkTargets returns the attribute "to" of each <forward>.
func networkTargets(e *element) (targets []string, err error) {
	brokers, err := readRemoteBrokers(e, "uri")
	if err != nil {
		return nil, err
	}
	for _, address := range brokers.addresses {
		if isLoopback(address.Hostname()) {
			return nil, errors.New("the other broker is on this machine, and its port for WOMP is unknown; write a <forward> to that port")
		}
		scheme, port := linkScheme("womp", address), "9667"
		if scheme == "womps://" {
			port = "9669"
		}
		target := scheme + net.JoinHostPort(address.Hostname(), port)
		if slices.Contains(targets, target) {
			return nil, fmt.Errorf("%q has several brokers, and their ports for WOMP are unknown; write a <forward> to each", address.Hostname())
		}
		targets = append(targets, target)
	}
	if brokers.alternatives {
		targets = []string{strings.Join(targets, ", ")}
	}
	return targets, nil
}

// forwardedDestinations returns what a network connector always forwards, and what it forwards on demand. It fails
// where WOMP would forward more than the connector did.
func forwardedDestinations(e *element) (stored, onDemand destinations, err error) {
	if e.sets("destinationFilter") {
		return nil, nil, errors.New("WOMP cannot apply its destinationFilter; list the destinations in a <forward>")
	}
	stored, errStored := destinationList(e, "staticallyIncludedDestinations")
	onDemand, errOnDemand := destinationList(e, "dynamicallyIncludedDestinations")
	excluded, errExcluded := destinationList(e, "excludedDestinations")
	if err := errors.Join(errStored, errOnDemand, errExcluded); err != nil {
		return nil, nil, err
	}
	if e.flag("staticBridge", e.has("staticBridge")) {
		onDemand = nil
	} else if len(onDemand) == 0 {
		onDemand = everything()
	}
	for _, d := range excluded {
		if both := stored.with(onDemand...).within(d); both != nil {
			return nil, nil, fmt.Errorf("a <forward> cannot exclude %s; list the destinations that it should carry", both)
		}
	}
	if len(stored)+len(onDemand) == 0 {
		return nil, nil, errors.New("it forwards nothing")
	}
	return stored, onDemand, nil
}

func destinationList(e *element, name string) (all destinations, err error) {
	if e.has(name) {
		return nil, fmt.Errorf("its %s must be a list of <queue> and <topic> elements", name)
	}
	for _, member := range e.within(name) {
		list, err := namedDestinations(member)
		if err != nil {
			return nil, fmt.Errorf("the destination on line %d cannot be read: %w", member.at.line, err)
		}
		all = all.with(list...)
	}
	return all, nil
}
