package activemqxml_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/wompmq/womp/server/internal/activemqxml"
)

// These tests hold the tables of docs/from-activemq.md to the converter. Each row has an example, under the row's first cell.

type example struct {
	broker string // the elements of the broker
	files  files  // or else whole files
	want   []string
}

func (e example) allFiles() files {
	if e.files != nil {
		return e.files
	}
	return files{"activemq.xml": broker(e.broker)}
}

var carriedOver = map[string]example{
	"`<transportConnector>`": {
		broker: connectors("nio://0.0.0.0:61616", "stomp+nio://[::1]:61613"),
		want:   []string{"<openwire>0.0.0.0:61616</openwire>\n<stomp>[::1]:61613</stomp>\n<allow-anonymous>on</allow-anonymous>\n"},
	},
	"`<transportConnector>` with `ssl`": {
		broker: connectors("ssl://localhost:61617", "stomp+ssl://localhost:61614"),
		want:   []string{"<stomp>off</stomp>\n<tls cert=", `server.key" openwire="localhost:61617" stomp="localhost:61614"/>` + "\n<queues>"},
	},
	"`maximumConnections`, `wireFormat.maxFrameSize`": {
		broker: connectors("tcp://localhost:1?maximumConnections=10&amp;wireFormat.maxFrameSize=4096", "stomp://localhost:2?wireFormat.maxFrameSize=2048&amp;maximumConnections=5"),
		want:   []string{`<limits max-connections="15" max-frame="4096"/>`},
	},
	"`<kahaDB>`, `dataDirectory`": {
		files: files{"activemq.xml": `<broker dataDirectory="/srv/mq"><persistenceAdapter><kahaDB/></persistenceAdapter></broker>`},
		want:  []string{"<data>/srv/mq/womp</data>"},
	},
	"`<memoryUsage>`, `<storeUsage>`": {
		broker: nest("systemUsage/systemUsage", `<memoryUsage><memoryUsage limit="20 mb"/></memoryUsage><storeUsage><storeUsage limit="3G"/></storeUsage>`),
		want:   []string{"<memory>20MiB</memory>\n<max-store>3GiB</max-store>"},
	},
	"`<destinations>`": {
		broker: nest("destinations", `<queue physicalName="a, b"/><topic physicalName="c"/>`),
		want:   []string{"<queues>\n" + `<queue name="queue://a"/>` + "\n" + `<queue name="queue://b"/>` + "\n" + `<queue name="queue://>"`},
	},
	"`<policyEntry>`, `processExpired`": {
		broker: policies(`<policyEntry queue="a.>"><deadLetterStrategy><sharedDeadLetterStrategy processExpired="false"/></deadLetterStrategy></policyEntry>
			<policyEntry queue="a.b.>"/><policyEntry queue="plain"/>`),
		want: []string{`<queues>
<queue name="queue://a.>" expired="drop"/>
<queue name="queue://a.b.>" expired="dead-letter"/>
<queue name="queue://>" expired="dead-letter"/>
<queue name="topic://>" expired="dead-letter"/>
</queues>`},
	},
	"`<redeliveryPlugin>`": {
		broker: nest("plugins/redeliveryPlugin/redeliveryPolicyMap/redeliveryPolicyMap", `
			<redeliveryPolicyEntries><redeliveryPolicy queue="a" maximumRedeliveries="2" redeliveryDelay="7000"/></redeliveryPolicyEntries>
			<defaultEntry><redeliveryPolicy useExponentialBackOff="true" backOffMultiplier="1.5" initialRedeliveryDelay="2000"/></defaultEntry>`),
		want: []string{
			`<queue name="queue://a" max-failures="3" retry-delay="7000ms" retry-backoff="1"/>`,
			`<queue name="topic://>" expired="dead-letter" max-failures="7" retry-delay="3000ms" retry-backoff="1.5"/>`,
		},
	},
	"`<compositeQueue>`, `<compositeTopic>`": {
		broker: virtual(`<compositeQueue name="a"><forwardTo><queue physicalName="b"/><topic physicalName="c"/></forwardTo></compositeQueue>
			<compositeTopic name="d" forwardOnly="false"><forwardTo><queue physicalName="e"/></forwardTo></compositeTopic>`),
		want: []string{`<composite name="queue://a" to="queue://b, topic://c"/>`, `<route from="topic://d" to="queue://e" copy="true"/>`},
	},
	"`<filteredDestination>`": {
		broker: virtual(nest(`compositeQueue name="a"/forwardTo`, `<filteredDestination selector="n &lt; 5" queue="b"/><filteredDestination selector="x OR y" topic="c"/>`)),
		want: []string{`<route from="queue://a" when="(n &lt; 5) AND (x OR y)" to="queue://b, topic://c" copy="false"/>
<route from="queue://a" when="n &lt; 5" to="queue://b" copy="false"/>
<route from="queue://a" when="x OR y" to="topic://c" copy="false"/>
</config>`},
	},
	"`<virtualTopic>`": {
		broker: virtual(`<virtualTopic name="news" prefix="Reader.*."/><virtualTopic name="VirtualTopic.>"/>`),
		want:   []string{"</queues>\n" + `<virtual-topic topic="topic://news" queues="queue://Reader.*.news"/>` + "\n</config>"},
	},
	"`<networkConnector>`": {
		broker: nest("networkConnectors", `<networkConnector uri="masterslave:(tcp://a.example:61616,tcp://b.example:61616)"/>
			<networkConnector uri="static:(ssl://c.example:61617)" userName="link" staticBridge="true">
				<staticallyIncludedDestinations><queue physicalName="audit.>"/></staticallyIncludedDestinations>
			</networkConnector>`),
		want: []string{`<forward to="womp://a.example:9667, womp://b.example:9667" destinations="queue://>, topic://>" mode="demand"/>
<forward to="womps://c.example:9669" destinations="queue://audit.>" mode="store" login="link" passcode-file="link.passcode"/>
</config>`},
	},
	"`<jmsQueueConnector>`, `<jmsTopicConnector>`": {
		files: files{"activemq.xml": `<beans><broker><jmsBridgeConnectors>
			<jmsQueueConnector outboundQueueConnectionFactory="#far"><inboundQueueBridges><inboundQueueBridge inboundQueueName="in"/></inboundQueueBridges></jmsQueueConnector>
			<jmsTopicConnector outboundTopicConnectionFactory="#far"><outboundTopicBridges><outboundTopicBridge outboundTopicName="out" localTopicName="out"/></outboundTopicBridges></jmsTopicConnector>
			</jmsBridgeConnectors></broker>
			<bean id="far" class="org.apache.activemq.ActiveMQConnectionFactory"><property name="brokerURL" value="failover:(tcp://far.example:61616)"/></bean></beans>`},
		want: []string{
			`<import destinations="queue://in" from="openwire://far.example:61616"/>`,
			`<forward destinations="topic://out" to="openwire://far.example:61616" mode="store"/>`,
		},
	},
	"`<simpleAuthenticationPlugin>`": {
		broker: nest("plugins", users("ann")),
		want:   []string{`<user name="ann">` + "\n" + `<allow send="queue://>, queue://DLQ.>, topic://>, topic://DLQ.>"/>`},
	},
	"`<jaasAuthenticationPlugin>`": {
		files: files{
			"activemq.xml":      broker(nest("plugins", `<jaasAuthenticationPlugin/>`+authorization(`<authorizationEntry queue="a" write="staff"/>`))),
			"users.properties":  "ann = secret\nbob: secret",
			"groups.properties": "staff=eve,ann",
		},
		want: []string{`<user name="ann">` + "\n" + `<allow send="queue://a"/>` + "\n</user>\n" + `<user name="bob"/>`},
	},
	"`<authorizationEntry>`": {
		broker: nest("plugins", users("ann")+authorization(`<authorizationEntry queue="a.*" read="x, ann" write="x"/><authorizationEntry topic="b" write="*" admin="ann"/>`)),
		want:   []string{`<allow send="topic://b"/>` + "\n" + `<allow receive="queue://a.*"/>` + "\n" + `<allow admin="topic://b"/>`},
	},
}

var notCarriedOver = map[string]example{
	"AMQP, MQTT and WebSocket": {broker: connectors("amqp://localhost:5672", "mqtt://localhost:1883", "ws://localhost:61614"),
		want: []string{"does not serve amqp://", "does not serve mqtt://", "does not serve ws://"}},
	"Client certificates": {broker: connectors("ssl://localhost:1?transport.needClientAuth=true"), want: []string{"it needs client certificates"}},
	"JDBC stores":         {broker: nest("persistenceAdapter", `<jdbcPersistenceAdapter/>`), want: []string{"<jdbcPersistenceAdapter>: WOMP keeps messages only"}},
	"JMX": {files: files{"activemq.xml": `<broker useJmx="true"><managementContext/></broker>`},
		want: []string{"useJmx of <broker>: WOMP has no JMX", "<managementContext>: WOMP has no JMX"}},
	"Discovery by multicast": {
		broker: nest("transportConnectors", `<transportConnector uri="stomp://localhost:1" discoveryUri="multicast://default"/>`) +
			nest("networkConnectors", `<networkConnector uri="multicast://default"/>`),
		want: []string{"discoveryUri of <transportConnector>: WOMP has no discovery", "<networkConnector uri>: WOMP has no discovery"}},
	"Flow control": {broker: policies(`<policyEntry queue="a" memoryLimit="1mb" producerFlowControl="true"/>`),
		want: []string{`memoryLimit of <policyEntry queue="a">`, `producerFlowControl of <policyEntry queue="a">`}},
	"Other names for dead-letter queues": {
		broker: policies(nest(`policyEntry queue="a"/deadLetterStrategy`, `<individualDeadLetterStrategy queuePrefix="Dead."/>`) +
			nest(`policyEntry queue="b"/deadLetterStrategy/sharedDeadLetterStrategy/deadLetterQueue`, `<queue physicalName="Dead"/>`)),
		want: []string{"queuePrefix of <individualDeadLetterStrategy>: a dead-letter queue is always", `<queue physicalName="Dead">: a dead-letter queue is always`}},
	"Mirrored queues": {broker: nest("destinationInterceptors", `<mirroredQueue/>`), want: []string{"<mirroredQueue>: WOMP has no mirrored queues"}},
	"Links in both directions, over several hops, or with exceptions": {
		broker: nest("networkConnectors", `<networkConnector uri="static:(tcp://a.example:1)" duplex="true" networkTTL="3"/>
			<networkConnector uri="static:(tcp://b.example:1)"><excludedDestinations><queue physicalName="private"/></excludedDestinations></networkConnector>`),
		want: []string{"duplex of <networkConnector>", "networkTTL of <networkConnector>", "a <forward> cannot exclude queue://private"}},
	"Anonymous clients beside users": {broker: nest("plugins", `<simpleAuthenticationPlugin anonymousAccessAllowed="true"/>`),
		want: []string{"anonymousAccessAllowed of <simpleAuthenticationPlugin>"}},
	"LDAP": {broker: nest("plugins", users("ann")+nest("authorizationPlugin/map", `<cachedLDAPAuthorizationMap/>`)), want: []string{"<cachedLDAPAuthorizationMap>"}},
	"Other plugins, Camel and Java beans": {
		files: files{"activemq.xml": `<beans><broker><plugins><loggingBrokerPlugin/></plugins></broker><camelContext/><bean class="a.B"/></beans>`},
		want:  []string{"<loggingBrokerPlugin>", "<camelContext>", `<bean class="a.B">`}},
}

// forEachRow runs a test for each row of the table under a heading, with the row's example.
func forEachRow(t *testing.T, heading string, examples map[string]example, test func(t *testing.T, cells []string, e example)) {
	page, err := os.ReadFile("../../../docs/from-activemq.md")
	check(t, err)
	_, section, _ := strings.Cut(string(page), "\n## "+heading+"\n")
	_, section, _ = strings.Cut(section, "|---|\n")
	table, _, _ := strings.Cut(section, "\n\n")
	rows := strings.Split(table, "\n")
	if len(rows) != len(examples) {
		t.Errorf("the page has %d rows for %d examples", len(rows), len(examples))
	}
	for _, row := range rows {
		cells := strings.Split(strings.Trim(row, "| "), " | ")
		e, found := examples[cells[0]]
		if !found {
			t.Fatalf("no example shows the row %q", cells[0])
		}
		t.Run(cells[0], func(t *testing.T) { test(t, cells, e) })
	}
}

// namesIn returns the names that a cell has in backticks, without an element's final ">".
func namesIn(cell string) (names []string) {
	for _, match := range regexp.MustCompile("`(.+?)>?`").FindAllStringSubmatch(cell, -1) {
		names = append(names, match[1])
	}
	return names
}

func TestWhatTheManualSaysIsCarriedOver(t *testing.T) {
	t.Parallel()
	options := withCertificate(t)
	forEachRow(t, "What is carried over", carriedOver, func(t *testing.T, cells []string, e example) {
		expectIn(t, e.allFiles()["activemq.xml"], namesIn(cells[0])...)
		c := e.allFiles().convert(t, options)
		expectIn(t, c.body, append(namesIn(cells[1]), e.want...)...)
		expectIn(t, c.omitted, "Every element and attribute was carried over.")
	})
}

func TestWhatTheManualSaysIsNotCarriedOver(t *testing.T) {
	t.Parallel()
	forEachRow(t, "What is not", notCarriedOver, func(t *testing.T, cells []string, e example) {
		expectIn(t, e.allFiles()["activemq.xml"], namesIn(cells[1])...)
		expectIn(t, e.allFiles().convert(t, activemqxml.Options{}).omitted, e.want...)
	})
}
