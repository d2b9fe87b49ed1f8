package selector

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/protocol"
)

func wantMatches(t *testing.T, m *protocol.Message, want bool, sources ...string) {
	t.Helper()
	for _, source := range sources {
		if got, err := compile(t, source).Evaluate(m); got != want || err != nil {
			t.Errorf("%s gives %v, %v", source, got, err)
		}
	}
}

func TestEachNameHasItsValueAndIsInTheManual(t *testing.T) {
	m := &protocol.Message{
		Destination: "queue://DLQ.orders", ReplyTo: "topic://answers", Timestamp: 5000, TimeToLive: time.Second, DeliveryCount: 2,
		OriginalTimeToLive: 2 * time.Second,
		Delay:              protocol.Some(300 * time.Millisecond), Priority: protocol.Some(7), MessageID: "abc", CorrelationID: "c", Group: "g", Key: "k",
		ContentType: "text/plain", DuplicateID: "d", OriginalDestination: "queue://orders", DeadReason: "why", Body: "péars",
		XHeaders: []protocol.XHeader{{Name: "type", Value: "job"}, {Name: "JMSXGroupSeq", Value: "3"}, {Name: "content-encoding", Value: "gzip"}},
	}
	covered := map[string]bool{}
	for literal, names := range map[string]string{
		"'queue://DLQ.orders'": "JMSDestination properties.to", "'DLQ.orders'": "AMQAddress",
		"'topic://answers'": "JMSReplyTo properties.reply_to", "TRUE": "JMSRedelivered", "2": "JMSXDeliveryCount",
		"5000": "JMSTimestamp JMSActiveMQBrokerInTime AMQTimestamp properties.creation_time", "5300": "JMSDeliveryTime",
		"6000": "JMSExpiration AMQExpiration properties.absolute_expiry_time", "300": "JMS_WOMP_Delay AMQ_SCHEDULED_DELAY",
		"7": "JMSPriority AMQPriority header.priority", "'ID:abc'": "JMSMessageID AMQUserID properties.message_id",
		"'c'": "JMSCorrelationID AMQCorrelationID properties.correlation_id", "'g'": "JMSXGroupID AMQGroupID _AMQ_GROUP_ID properties.group_id",
		"'k'": "JMS_WOMP_Key", "'d'": "JMS_WOMP_DuplicateID _AMQ_DUPL_ID", "'text/plain'": "JMS_WOMP_ContentType content-type properties.content_type",
		"'queue://orders'": "JMS_WOMP_OriginalDestination", "'orders'": "_AMQ_ORIG_ADDRESS _AMQ_ORIG_QUEUE",
		"2000": "JMS_WOMP_OriginalTimeToLive", "7000": "originalExpiration",
		"'why'": "JMS_WOMP_DeadReason dlqDeliveryFailureCause", "6": "AMQSize", "'PERSISTENT'": "JMSDeliveryMode", "'DURABLE'": "AMQDurable",
		"'job'": "JMSType properties.subject", "3": "JMSXGroupSeq properties.group_sequence", "'gzip'": "properties.content_encoding",
	} {
		for name := range strings.FieldsSeq(names) {
			covered[name] = true
			wantMatches(t, m, true, "hyphenated_props:"+name+" = "+literal)
			wantMatches(t, m, false, "hyphenated_props:"+name+" <> "+literal)
		}
	}
	manual, err := os.ReadFile("../../docs/selectors.md")
	if err != nil {
		t.Fatal(err)
	}
	check := func(name string, tested bool) {
		if !tested || !strings.Contains(string(manual), "`"+strings.Replace(name, "properties.", "p.", 1)+"`") {
			t.Errorf("%s is not tested, or not in the manual", name)
		}
	}
	for name := range reservedNames {
		check(name, covered[name])
	}
	for name := range fieldNames {
		check(name, covered[name])
	}
	for name := range amqpNames {
		check(name, covered[name])
	}
	for name := range unsetNames {
		m := &protocol.Message{XHeaders: []protocol.XHeader{{Name: name, Value: "1"}}}
		s, err := Compile(name+" = 1", testBytes, testDepth)
		check(name, err == nil && s.Flaw() != nil && s.Match(m))
	}
}

func TestNamesOfWhatAMessageLacks(t *testing.T) {
	wantMatches(t, &protocol.Message{DeliveryCount: 1, Timestamp: 5000, DeliveryMode: protocol.NonPersistent}, true,
		"JMSExpiration = 0", "p.absolute_expiry_time IS NULL", "NOT JMSRedelivered", "JMSReplyTo IS NULL", "JMSDeliveryTime = 5000",
		"JMS_WOMP_Delay IS NULL", "JMS_WOMP_DeadReason IS NULL", "_AMQ_ORIG_QUEUE IS NULL", "AMQDurable = 'NON_DURABLE'", "h.priority = 4",
		"JMSXUserID IS NULL", "JMSXGroupSeq IS NULL")
}

func TestAnXHeaderHidesAFieldUnlessTheNameIsReserved(t *testing.T) {
	m := &protocol.Message{ReplyTo: "queue://answers"}
	for _, name := range []string{"JMSReplyTo", "AMQPriority", "JMSPriority", "JMSXUserID", "a.b"} {
		m.XHeaders = append(m.XHeaders, protocol.XHeader{Name: name, Value: "own"})
	}
	wantMatches(t, m, true, "JMSReplyTo = 'own'", "AMQPriority LIKE 'o%'", "JMSPriority = 4", "JMSXUserID = 'own'",
		`"a.b" = 'own'`, "'own' = [a.b]", "application_properties.a.b = 'own'")
}

func TestADestinationEqualsEachOfItsSpellings(t *testing.T) {
	m := &protocol.Message{Destination: "queue://orders", ReplyTo: "topic://answers"}
	wantMatches(t, m, true, "JMSDestination = 'orders'", "'/queue/orders' = JMSDestination", "JMSReplyTo IN ('a', '/topic/answers')",
		"JMSReplyTo <> 'answers'", "JMSDestination <> ''", "JMSDestination LIKE 'queue://ord%'")
	wantMatches(t, m, false, "JMSDestination = 'topic://orders'", "JMSDestination NOT IN ('orders')", "JMSDestination = 'orders, other'")
}

func TestPrefixes(t *testing.T) {
	const convert = "convert_string_expressions:"
	wantMatches(t, sample(), true, convert+"digits > 9", convert+" n = '5'", convert+"ok = 'true'", convert+"digits = '10'", convert+"s = 'o''clock'",
		convert+"hyphenated_props:order-id = 'A-17' AND digits - 1 = 9", "hyphenated_props:no_hyphenated_props:n-1 = 4", "no_"+convert+"u = '10'")
	wantMatches(t, sample(), false, convert+"digits = '10.0'", convert+"s > 9", "no_"+convert+"u > 9", "hyphenated_props:n-1 = 4")
	wantMatches(t, &protocol.Message{CorrelationID: "17"}, true, convert+"JMSCorrelationID > 9", convert+"JMSPriority = '4'")
}

func TestAFlawedSelectorThatWasAcceptedKeepsItsMeaning(t *testing.T) {
	m := sample()
	for source, want := range map[string]bool{"TRUE = 0": false, "n -- 1\n= 6": true} {
		if s, err := CompileAccepted(source, testBytes, testDepth); err != nil || s.Flaw() == nil || s.Match(m) != want {
			t.Errorf("%q does not compile with a flaw, or is not %v: %v", source, want, err)
		}
	}
}
