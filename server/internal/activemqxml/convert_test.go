package activemqxml_test

import (
	"encoding/xml"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/wompmq/womp/server/internal/activemqxml"
)

func TestEachUnknownElementAndAttributeIsListedWithItsLine(t *testing.T) {
	c := files{"activemq.xml": `<beans xmlns="urn:beans" xmlns:xsi="urn:xsi" xsi:schemaLocation="a b">
		<broker useJmx="false"
			colour="red">
			<transportConnectors>
				<transportConnector name="s" uri="stomp://localhost:1?b=1&amp;a=hunter2">stray</transportConnector>
			</transportConnectors>
			<outer size="1">
				<inner password="hunter2"/>
			</outer>
		</broker>
		<broker/></beans>`}.convert(t, activemqxml.Options{})
	want := `Not carried over:
  activemq.xml:3: colour of <broker>: WOMP has no such setting
  activemq.xml:5: the text of <transportConnector name="s">: WOMP has no such setting
  activemq.xml:5: uri of <transportConnector name="s">: the address was carried over, but not the options a, b
  activemq.xml:7: <outer size>: WOMP has no such setting
  activemq.xml:8: <inner password>: it is part of <outer>
  activemq.xml:11: <broker>: a server is one broker, and only the first was converted
`
	if c.omitted != want {
		t.Errorf("got\n%swant\n%s", c.omitted, want)
	}
	expectIn(t, c.Config, c.Report)
	expectNotIn(t, c.Config, "hunter2")
}

func TestAnAttributeOrChildAddedToAnyElementIsListed(t *testing.T) {
	t.Parallel()
	options, startTag := withCertificate(t), regexp.MustCompile(`<(\w+)((?:\s+\w+="[^"]*")*)>`)
	for row, e := range carriedOver {
		f, added := files{}, 0
		for name, text := range e.allFiles() {
			f[name] = startTag.ReplaceAllStringFunc(text, func(tag string) string {
				added++
				return fmt.Sprintf(`%s extra%d_="x"><Extra%[2]d_/>`, strings.TrimSuffix(tag, ">"), added)
			})
		}
		omitted := f.convert(t, options).omitted
		for i := range added {
			if !strings.Contains(omitted, fmt.Sprintf("extra%d_", i+1)) || !strings.Contains(omitted, fmt.Sprintf("<Extra%d_>", i+1)) {
				t.Errorf("%s: addition %d is not listed in\n%s", row, i+1, omitted)
			}
		}
	}
}

func TestWhatTheServerWouldRefuseIsListedAndLeftOut(t *testing.T) {
	forward := func(from, to string) string {
		return nest(`compositeQueue name="`+from+`"/forwardTo`, `<queue physicalName="`+to+`"/>`)
	}
	filters := func(format string, n int) (all string) {
		for i := range n {
			all += fmt.Sprintf(`<filteredDestination selector="`+format+`" queue="q%[1]d"/>`, i)
		}
		return virtual(nest(`compositeQueue name="a"/forwardTo`, all))
	}
	network := func(attributes string) string { return nest("networkConnectors", "<networkConnector "+attributes+"/>") }
	for _, c := range []struct{ broker, reason, absent string }{
		{virtual(forward("a", "b") + forward("b", "a")), "form a cycle", `name="queue://b"`},
		{virtual(forward("a.*", "b") + forward("a.x", "c")), "an earlier composite also matches queue://a.x", "queue://c"},
		{virtual(forward("a", "b.*")), "has a wildcard", "<composite"},
		{filters("n = = %d", 1), "its member on line 1", "<route"},
		{filters("n > %d", 9), "more than 255 combinations", "<route"},
		{virtual(`<virtualTopic name="news.>"/>`), "write a <virtual-topic> for each other topic", "<virtual-topic"},
		{nest("destinations", `<queue physicalName="a..b"/>`), "has an empty part", "a..b"},
		{policies(`<policyEntry queue="a.>.b"/>`), "is not the last part", "a.>"},
		{connectors("stomp://localhost:1", "stomp+nio://localhost:2"), "one such listener", ":2"},
		{connectors("stomp://localhost:1", "tcp://localhost:1"), "has the same port", "<openwire"},
		{connectors("stomp://localhost:9667"), "default of <listen>", "9667"},
		{connectors("stomp://localhost:99999"), "a port from 0 to 65535", "99999"},
		{connectors("stomp+ssl://localhost:1"), "it needs a certificate", "<tls"},
		{nest("persistenceAdapter", `<kahaDB directory="data"/>`), "the directory that ActiveMQ started in", "<data"},
		{nest("systemUsage/systemUsage/memoryUsage", `<memoryUsage limit="0"/>`), "at least 1", "<memory"},
		{network(`uri="static:(tcp://localhost:61617)"`), "on this machine", "<forward"},
		{network(`uri="static:(tcp://a.example:1)" destinationFilter="x"`), "destinationFilter", "<forward"},
		{network(`uri="static:(tcp://a.example:1)" excludedDestinations="#list"`), "must be a list", "<forward"},
	} {
		got := convertBroker(t, c.broker)
		expectIn(t, got.omitted, c.reason)
		expectNotIn(t, got.body, c.absent)
	}
	if routes := strings.Count(convertBroker(t, filters("region = '%d'", 40)).body, "<route"); routes != 40 {
		t.Errorf("40 filters that exclude each other became %d routes", routes)
	}
}

func TestAnySpellingGivesTheSameConfiguration(t *testing.T) {
	plain := broker(connectors("stomp://localhost:1") + "\n" + nest("destinations", `<queue physicalName="café"/>`))
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	check(t, err)
	latin1, err := charmap.ISO8859_1.NewEncoder().String(`<?xml version="1.0" encoding="ISO-8859-1"?>` + plain)
	check(t, err)
	want := files{"activemq.xml": plain}.convert(t, activemqxml.Options{})
	expectIn(t, want.body, "queue://café", "<stomp>localhost:1</stomp>")
	for name, text := range map[string]string{
		"a BOM and CRLF": "\uFEFF" + strings.ReplaceAll(plain, "\n", "\r\n"),
		"UTF-16":         utf16,
		"ISO 8859-1":     latin1,
		"letter case":    regexp.MustCompile(`</?\w+|\w+=|stomp:`).ReplaceAllStringFunc(plain, strings.ToUpper),
		"a prefix":       regexp.MustCompile(`(</?)(\w)`).ReplaceAllString(plain, "${1}amq:$2"),
		"Spring's long form": broker(`<property name="transportConnectors"><list><transportConnector><property name="uri"><value>stomp://localhost:1</value></property></transportConnector></list></property>
			<property name="destinations"><queue><property name="physicalName" value="café"/></queue></property>`),
	} {
		if got := (files{"activemq.xml": text}).convert(t, activemqxml.Options{}); got.body != want.body || got.omitted != want.omitted {
			t.Errorf("%s gives\n%s", name, got.Config)
		}
	}
}

func TestAUsersTextStaysTextInTheComment(t *testing.T) {
	c := convertBroker(t, `<odd---name name="--&gt;&lt;allow-anonymous/&gt;&lt;!--&#10;x" other="${a&#10;b}"/>`+connectors("${--&gt;&#10;&#x9b;&lt;logging/&gt;}"))
	var document struct {
		Elements []struct{ XMLName xml.Name } `xml:",any"`
	}
	check(t, xml.Unmarshal([]byte(c.Config), &document))
	if got := fmt.Sprint(document.Elements); got != "[{{ stomp}} {{ queues}}]" {
		t.Errorf("the elements are %s", got)
	}
	expectIn(t, c.omitted, `<odd---name name="--><allow-anonymous/><!--\nx" other>`, `${-->\n\u009b<logging/>}`)
}

func TestPlaceholders(t *testing.T) {
	c := files{
		"activemq.xml": `<beans>
			<bean class="org.springframework.beans.factory.config.PropertyPlaceholderConfigurer">
				<property name="locations"><list><value>file:${activemq.conf}/a.properties</value><value>classpath:b.properties</value></list></property>
			</bean>
			<context:property-placeholder location="missing.properties"/>
			<broker dataDirectory="${HOME}"><destinations>
				<queue physicalName="${overridden}"/><queue physicalName="${chained}"/><queue physicalName="${absent:fallback}"/>
				<queue physicalName="${loop}"/><queue physicalName="${sealed}"/><queue physicalName="${accented}"/>
			</destinations></broker></beans>`,
		"a.properties": "overridden=file\r\nchained=${later}.x\r\nloop=${loop}\r\nsealed=ENC(abc)\r\naccented=caf\xe9\\u00e9",
		"b.properties": "\uFEFFlater=é",
	}.convert(t, activemqxml.Options{Properties: map[string]string{"overridden": "flag", "misspelt": "x"}})
	expectIn(t, c.body, `"queue://flag"`, `"queue://é.x"`, `"queue://fallback"`, `"queue://caféé"`)
	expectNotIn(t, c.body, "${", "ENC", "<data")
	expectIn(t, c.omitted,
		"activemq.xml:5: <property-placeholder location>: a property file was not read",
		"activemq.xml:6: dataDirectory of <broker>: the value of ${HOME} is unknown; give it with -D HOME=VALUE",
		"its placeholders refer to themselves", "${sealed} is encrypted")
	expectIn(t, c.differences, "${absent}: its default was used", "${activemq.conf}: it was taken to be", "-D misspelt: no placeholder")
}

func TestImports(t *testing.T) {
	c := files{
		"activemq.xml": `<beans><import resource="broker.xml"/>
			<import resource="missing.xml"/><import resource="http://127.0.0.1:1/a.xml"/><import resource="broken.xml"/></beans>`,
		"broker.xml": `<beans><import resource="activemq.xml"/>
			<broker colour="red"><persistenceAdapter><kahaDB directory="/srv/mq/kahadb/"/></persistenceAdapter></broker></beans>`,
		"broken.xml": "<beans>\n</bean>",
	}.convert(t, activemqxml.Options{})
	expectIn(t, c.body, "<data>/srv/mq/womp</data>")
	expectIn(t, c.omitted, "activemq.xml:2: <import resource>: its settings are unknown: open missing.xml", "this is a URL", "broken.xml:2:", "broker.xml:2: colour of <broker>")
}

func TestAFileWithNoBrokerIsAnError(t *testing.T) {
	for text, want := range map[string]string{
		"<config/>":                   "activemq.xml:1: <config> holds no <broker>",
		"<beans>\n<broker>\n</beans>": "activemq.xml:3: ",
		"":                            "activemq.xml:1: ",
	} {
		_, err := activemqxml.Convert(filepath.Join(files{"activemq.xml": text}.write(t), "activemq.xml"), activemqxml.Options{})
		expectIn(t, fmt.Sprint(err), want)
	}
}

// Convert itself has the server parse the output, so an output that does not load is an error of a known kind.
func FuzzTheOutputLoads(f *testing.F) {
	for _, examples := range []map[string]example{carriedOver, notCarriedOver} {
		for _, e := range examples {
			if text := e.allFiles()["activemq.xml"]; !strings.Contains(text, "Authentication") { // hashing is slow
				f.Add(text)
			}
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(strings.ToLower(text), "import") || strings.Contains(strings.ToLower(text), "location") {
			t.Skip("the input names other files")
		}
		_, err := activemqxml.Convert(filepath.Join(files{"activemq.xml": text}.write(t), "activemq.xml"), activemqxml.Options{})
		expectNotIn(t, fmt.Sprint(err), "does not load")
	})
}

func TestHowALinkDiffersFromAJMSConnectorIsReported(t *testing.T) {
	convert := func(url, bridges string) string {
		factory := `<outboundTopicConnectionFactory><connectionFactory brokerURL="` + url + `"/></outboundTopicConnectionFactory>`
		return convertBroker(t, nest("jmsBridgeConnectors/jmsTopicConnector", factory+bridges)).differences
	}
	const replies, brokers, subscription = "loses a temporary JMSReplyTo", "each of its 2 brokers at once", "a new durable subscription"
	inbound := convert("failover:(tcp://a.example:1,tcp://b.example:1)", nest("inboundTopicBridges", `<inboundTopicBridge inboundTopicName="t"/>`))
	expectIn(t, inbound, replies, brokers, subscription)
	outbound := convert("tcp://a.example:1", nest("outboundTopicBridges", `<outboundTopicBridge outboundTopicName="t"/>`))
	expectIn(t, outbound, replies)
	expectNotIn(t, outbound, brokers, subscription)
}
