package activemqxml

import (
	"errors"
	"fmt"
	"strings"

	"github.com/wompmq/womp/protocol"
)

// A jmsConnector is a <jmsQueueConnector> or a <jmsTopicConnector> whose other broker is ActiveMQ.
type jmsConnector struct {
	kind    protocol.Kind
	word    string // "Queue" or "Topic", as it stands in the names of the connector's elements and attributes
	brokers string
	login   []string
}

func (c *converter) convertJMSBridges() {
	for _, connector := range []jmsConnector{{kind: protocol.Queue, word: "Queue"}, {kind: protocol.Topic, word: "Topic"}} {
		for _, e := range c.broker.find("jmsBridgeConnectors", "jms"+connector.word+"Connector") {
			if err := c.convertJMSConnector(e, connector); err != nil {
				e.omit("%v", err)
			}
		}
	}
}

func (c *converter) convertJMSConnector(e *element, connector jmsConnector) error {
	e.value("name")
	if e.sets("local" + connector.word + "ConnectionFactory") {
		return errors.New("its local connection factory may lead to another broker than this one")
	}
	factory := c.property(e, "outbound"+connector.word+"ConnectionFactory")
	if factory == nil || !factory.is("connectionFactory") && !factory.hasClass(".ActiveMQConnectionFactory") {
		return errors.New("its outbound connection factory is not ActiveMQ's; a <forward> or an <import> can reach another broker over STOMP")
	}
	factory.read = true
	factory.value("class")
	brokers, err := readRemoteBrokers(factory, "brokerURL")
	if err != nil {
		factory.omit("%v", err)
		return fmt.Errorf("its connection factory on line %d cannot be carried over", factory.at.line)
	}
	var addresses []string
	for _, address := range brokers.addresses {
		addresses = append(addresses, linkScheme("openwire", address)+address.Host)
	}
	connector.brokers = strings.Join(addresses, ", ")
	if e.has("outboundUsername") {
		connector.login, err = c.loginAttributes(e, "outboundUsername", "outboundPassword")
	} else {
		connector.login, err = c.loginAttributes(factory, "userName", "password")
	}
	if err != nil {
		return err
	}
	c.noteDifference(e, "a message loses a temporary JMSReplyTo on the link, and no reply is carried back for it")
	if len(addresses) > 1 {
		c.noteDifference(e, "the link connects to each of its %d brokers at once, whereas failover: used one at a time", len(addresses))
	}
	if connector.kind == protocol.Topic && e.sets("inboundTopicBridges") {
		c.noteDifference(e, "an imported topic gets a new durable subscription on the other broker, which fills while WOMP is away")
	}
	c.convertBridges(e, connector, "inbound", newNode("import", "from", connector.brokers))
	c.convertBridges(e, connector, "outbound", newNode("forward", "to", connector.brokers, "mode", "store"))
	return nil
}

// convertBridges writes a link like the given one for each of a connector's bridges in one direction.
func (c *converter) convertBridges(e *element, connector jmsConnector, direction string, link node) {
	prefix := direction + connector.word
	for _, bridge := range e.find(prefix+"Bridges", prefix+"Bridge") {
		remoteName := bridge.value(prefix + "Name")
		list, err := parseNames(connector.kind, remoteName)
		switch {
		case err != nil:
		case bridge.valueOr("local"+connector.word+"Name", remoteName) != remoteName:
			err = errors.New("a link needs a destination to have the same name on both brokers")
		case bridge.sets("selector"):
			err = errors.New("a link takes no selector")
		default:
			attributes := append([]string{"destinations", list.String()}, connector.login...)
			err = c.output.links.add(newNode(link.name, append(attributes, link.attributes...)...))
		}
		if err != nil {
			bridge.omit("%v", err)
		}
	}
}
