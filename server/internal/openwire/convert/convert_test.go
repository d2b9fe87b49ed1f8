package convert

import (
	"bytes"
	"compress/zlib"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/extension"
	"github.com/wompmq/womp/server/internal/openwire"
)

const (
	now       = 1_800_000_000_000
	messageID = "broker0000-1hvc000000005"
)

var limits = new(protocol.DefaultLimits())

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newMessage(kind openwire.MessageKind, content string) *openwire.Message {
	producer := &openwire.ProducerID{Connection: "ID:host-40001-1-1:1", Session: 2, Value: 3}
	return &openwire.Message{
		Kind: kind, Content: content, Producer: producer, ID: &openwire.MessageID{Producer: producer, ProducerSequence: 7},
		Destination: &openwire.Destination{Kind: openwire.Queue, Name: "orders"}, Priority: 4, Persistent: true, Timestamp: now - 5,
	}
}

type failer interface{ Fatalf(string, ...any) }

// put returns a message as a broker would deliver it, 3 ms after it arrived.
func put(t failer, sent *openwire.Message) *protocol.Message {
	r := protocol.Request{Command: protocol.Put}
	if err := ToWOMP(sent, &r.Message, now, limits); err != nil {
		t.Fatalf("%v", err)
	}
	if err := r.Validate(limits); err != nil {
		t.Fatalf("%v", err)
	}
	r.MessageID, r.Timestamp, r.DeliveryCount = messageID, now+3, 1
	return &r.Message
}

func deliver(m protocol.Message) *openwire.Message {
	m.MessageID, m.Timestamp = messageID, now
	return must(FromWOMP(&m, limits))
}

func propertiesOf(m *openwire.Message) map[string]any {
	byName := map[string]any{}
	for _, p := range must(openwire.DecodeMap(m.Properties, 1000)) {
		byName[p.Name] = p.Value
	}
	return byName
}

func expect(t failer, what string, got, want any) {
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s:\n got %#v\nwant %#v", what, got, want)
	}
}

func values(depth int) *rapid.Generator[any] {
	kinds := []*rapid.Generator[any]{
		rapid.Just[any](nil), rapid.Bool().AsAny(), rapid.Int8().AsAny(), rapid.Int16().AsAny(), rapid.Int32().AsAny(), rapid.Int64().AsAny(),
		rapid.Float32().AsAny(), rapid.Float64().AsAny(), rapid.Just[any](math.Inf(-1)), rapid.String().AsAny(), rapid.SliceOf(rapid.Byte()).AsAny(),
		rapid.Map(rapid.Uint16(), func(unit uint16) any { return openwire.Char(unit) }),
	}
	if depth > 0 {
		kinds = append(kinds, maps(depth-1).AsAny(), lists(depth-1).AsAny())
	}
	return rapid.OneOf(kinds...)
}

func maps(depth int) *rapid.Generator[openwire.Map] {
	names := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{headerMessageID, headerType, headerTimestamp, headerOtherProperties}))
	entry := rapid.Custom(func(t *rapid.T) openwire.Entry {
		return openwire.Entry{Name: names.Draw(t, "name"), Value: values(depth).Draw(t, "value")}
	})
	return rapid.Map(rapid.SliceOfNDistinct(entry, 0, 4, func(e openwire.Entry) string { return e.Name }), func(e []openwire.Entry) openwire.Map { return e })
}

func lists(depth int) *rapid.Generator[openwire.List] {
	return rapid.Map(rapid.SliceOfN(values(depth), 0, 4), func(v []any) openwire.List { return v })
}

func drawMessage(t *rapid.T) *openwire.Message {
	m := newMessage(openwire.MessageKind(rapid.IntRange(int(openwire.PlainMessage), int(openwire.BlobMessage)).Draw(t, "kind")), "")
	word := rapid.StringMatching(`[ a-zé<&]{0,5}`)
	switch m.Kind {
	case openwire.TextMessage:
		if rapid.Bool().Draw(t, "has text") {
			m.Content = openwire.EncodeText(rapid.String().Draw(t, "text"))
		}
	case openwire.BytesMessage, openwire.ObjectMessage:
		m.Content = string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes"))
	case openwire.MapMessage:
		m.Content = must(openwire.EncodeMap(maps(2).Draw(t, "map")))
	case openwire.StreamMessage:
		m.Content = must(openwire.EncodeStream(lists(2).Draw(t, "stream")))
	case openwire.BlobMessage:
		m.BlobURL, m.BlobType = "http://files.example/1", word.Draw(t, "blob type")
	}
	m.Properties = must(openwire.EncodeMap(maps(2).Draw(t, "properties")))
	m.CorrelationID = rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"bytes:00", "bytes:41", " bytes:00", " "})).Draw(t, "correlation id")
	m.Type, m.Group, m.User = word.Draw(t, "type"), word.Draw(t, "group"), word.Draw(t, "user")
	m.GroupSequence, m.Persistent = rapid.Int32().Draw(t, "group sequence"), rapid.Bool().Draw(t, "persistent")
	m.Priority = rapid.Int8Range(0, 9).Draw(t, "priority")
	m.Timestamp = rapid.SampledFrom([]int64{0, now - 90_000}).Draw(t, "timestamp")
	m.Expiration = rapid.SampledFrom([]int64{0, now + 1, now + 60_000}).Draw(t, "expiration")
	m.ReplyTo = rapid.SampledFrom([]*openwire.Destination{nil, {Kind: openwire.TemporaryQueue, Name: "ID:host-1:1:1"}, {Kind: openwire.Topic, Name: "a,b,queue://c"}}).Draw(t, "reply-to")
	return m
}

func TestAMessageComesBackAsItWasSent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sent := drawMessage(t)
		got := must(FromWOMP(put(t, sent), limits))
		properties := propertiesOf(got)
		delete(properties, propertyContentType) // of a text that XML cannot carry
		expect(t, "the properties", properties, propertiesOf(sent))
		got.Properties, got.BrokerIn = sent.Properties, 0
		expect(t, "the message", got, sent)
	})
}

func TestBodiesAreSpelledAsTheSpecSays(t *testing.T) {
	halfAPair := "\x00\x00\x00\x03\xED\xA0\xBD"
	for _, c := range []struct {
		kind              openwire.MessageKind
		content           string
		bodyKind          protocol.BodyKind
		contentType, body string
	}{
		{openwire.PlainMessage, "", protocol.BodyText, "application/vnd.womp.no-body", ""},
		{openwire.TextMessage, "", protocol.BodyText, "application/vnd.womp.null-text", ""},
		{openwire.TextMessage, "\x00\x00\x00\x00", protocol.BodyText, "", ""},
		{openwire.TextMessage, "\x00\x00\x00\x06\xED\xA0\xBC\xED\xBD\x90", protocol.BodyText, "", "🍐"},
		{openwire.TextMessage, "\x00\x00\x00\x03a\xC0\x80", protocol.BodyBytes, "text/plain; charset=utf-8", "a\x00"},
		{openwire.TextMessage, halfAPair, protocol.BodyBytes, "application/vnd.womp.openwire-text", halfAPair},
		{openwire.MapMessage, "\x00\x00\x00\x01", protocol.BodyBytes, "application/vnd.womp.openwire-map", "\x00\x00\x00\x01"},
		{openwire.BytesMessage, "pears", protocol.BodyBytes, "", "pears"},
		{openwire.ObjectMessage, "\xAC\xED", protocol.BodyBytes, "application/x-java-serialized-object", "\xAC\xED"},
		{
			openwire.MapMessage, must(openwire.EncodeMap(openwire.Map{{Name: "a\"", Value: "x & y"}, {Name: "\x01", Value: openwire.List{nil, 1e6}}})),
			protocol.BodyXML, "application/vnd.womp.map+xml", `<map><value name="a&quot;" type="string">x &amp; y</value>` +
				`<value encoded-name="AQ==" type="list"><value type="null"></value><value type="double">1000000</value></value></map>`,
		},
		{
			openwire.StreamMessage, must(openwire.EncodeStream(openwire.List{openwire.Char('é'), []byte{0, 255}, "a\x00b", float32(math.NaN())})),
			protocol.BodyXML, "application/vnd.womp.stream+xml", `<stream><value type="char">233</value><value type="bytes">AP8=</value>` +
				`<value type="string" encoding="base64">YQBi</value><value type="float">NaN</value></stream>`,
		},
	} {
		m := put(t, newMessage(c.kind, c.content))
		expect(t, "to WOMP", []any{m.BodyKind, m.ContentType, m.Body}, []any{c.bodyKind, c.contentType, c.body})
		back := must(FromWOMP(m, limits))
		expect(t, "back", []any{back.Kind, back.Content}, []any{c.kind, c.content})
	}
}

func TestALongTextIsWrittenInModifiedUTF8(t *testing.T) {
	padding := strings.Repeat("é", 40)
	for text, want := range map[string]string{"\x00": "\xC0\x80", "🍐": "\xED\xA0\xBC\xED\xBD\x90", "\U0010FFFF": "\xED\xAF\xBF\xED\xBF\xBF"} {
		expect(t, "the content", deliver(protocol.Message{Body: padding + text}).Content[4:], padding+want)
	}
}

func TestAMapThatAProgramWroteByHandIsRead(t *testing.T) {
	got := deliver(protocol.Message{ContentType: "Application/VND.womp.map+xml; charset=ISO-8859-1", BodyKind: protocol.BodyBytes, Body: "<?xml version='1.0'?>\r\n" +
		"<map>\r\n <!-- note --> <value name='item'> p\xE9ars <![CDATA[&]]></value>\r\n <value name='n' type='int'> 2 </value>\r\n" +
		" <value name='seal' type='bytes'>AP\n 8=</value><value name='ok' type='boolean'>TRUE</value><value name='none' type='null'/></map>\r\n"})
	expect(t, "the kind", got.Kind, openwire.MapMessage)
	expect(t, "the map", must(openwire.DecodeMap(got.Content, 10)), openwire.Map{
		{Name: "item", Value: " péars &"}, {Name: "n", Value: int32(2)}, {Name: "seal", Value: []byte{0, 255}}, {Name: "ok", Value: true}, {Name: "none"},
	})
}

func TestABodyThatDoesNotFitItsTypeIsDeliveredUnchanged(t *testing.T) {
	for _, body := range []string{
		"", "pears", "<stream/>", "<map>", "<map/><map/>", "<map>a</map>", "<map><value/></map>", "<map><entry name='a'/></map>",
		"<map><value name='a' type='byte'>128</value></map>", "<map><value name='a' type='date'/></map>", "<map><value name='a'><b/></value></map>",
		"<map><value name='a' encoding='base64'>/w==</value></map>",
		"<map>" + strings.Repeat("<value name='a' type='map'>", 40) + strings.Repeat("</value>", 40) + "</map>",
	} {
		got := deliver(protocol.Message{ContentType: typeMap, Body: body})
		expect(t, body, []any{got.Kind, got.Content, propertiesOf(got)},
			[]any{openwire.TextMessage, openwire.EncodeText(body), map[string]any{"JMS_WOMP_ContentType": typeMap}})
	}
}

func TestAMapTooLargeAsXMLStillReachesOpenWire(t *testing.T) {
	small := *limits
	small.MaxFrameBytes = 1000
	sent := newMessage(openwire.MapMessage, must(openwire.EncodeMap(openwire.Map{{Name: "a", Value: make([]byte, 900)}})))
	var m protocol.Message
	if err := ToWOMP(sent, &m, now, &small); err != nil {
		t.Fatal(err)
	}
	got := deliver(m)
	expect(t, "the message", []any{m.ContentType, got.Kind, got.Content}, []any{"application/vnd.womp.openwire-map", sent.Kind, sent.Content})
}

func compressed(plain string) *openwire.Message {
	var content bytes.Buffer
	w := zlib.NewWriter(&content)
	must(w.Write([]byte(plain)))
	must(0, w.Close())
	m := newMessage(openwire.TextMessage, content.String())
	m.Compressed = true
	return m
}

func TestRefusalsNameTheirCause(t *testing.T) {
	small := *limits
	small.MaxFrameBytes = 1000
	expect(t, "a compressed text", put(t, compressed(openwire.EncodeText("pears"))).Body, "pears")
	damaged, advisory, cut, delayed := compressed("pears"), newMessage(openwire.PlainMessage, ""), compressed(""), compressed("")
	damaged.Content = damaged.Content[:6]
	advisory.Advisory = advisory.Producer
	cut.Properties = "\x00\x00\x00\x01"
	delayed.Properties = must(openwire.EncodeMap(openwire.Map{{Name: "JMS_WOMP_Delay", Value: "soon"}}))
	for sent, want := range map[*openwire.Message]protocol.Error{
		compressed(strings.Repeat("a", 1001)): {Code: protocol.TooLarge, Text: "longer than max-frame, which is 1000 bytes"},
		damaged:                               {Code: protocol.BadFrame, Text: "compressed body cannot be read"},
		advisory:                              {Code: protocol.BadFrame, Text: "advisory"},
		cut:                                   {Code: protocol.BadHeader, Text: "in the message's properties"},
		delayed:                               {Code: protocol.BadHeader, Text: `JMS_WOMP_Delay, "soon" is not a duration`},
	} {
		if err := ToWOMP(sent, new(protocol.Message), now, &small); err == nil || err.Code != want.Code || !strings.Contains(err.Text, want.Text) {
			t.Errorf("got %v, want %v", err, &want)
		}
	}
}

func TestHeadersAreSpelledAsTheSpecSays(t *testing.T) {
	sent := newMessage(openwire.BytesMessage, "")
	sent.Type, sent.Group, sent.CorrelationID, sent.Priority, sent.Expiration = "order", "g", "\x01A", 100, now+500
	sent.Properties = must(openwire.EncodeMap(openwire.Map{
		{Name: "crates", Value: int16(2)}, {Name: "none"}, {Name: "JMS_WOMP_Key", Value: "k"}, {Name: "JMS_WOMP_Delay", Value: int64(70)},
		{Name: "JMS_WOMP_DuplicateID", Value: "d"}, {Name: "JMS_WOMP_ContentType", Value: "image/png"}, {Name: "JMS_WOMP_DeadReason", Value: "old"},
	}))
	expect(t, "the message", put(t, sent), &protocol.Message{
		Destination: "queue://orders", DeliveryMode: protocol.Persistent, Priority: protocol.Some(9), TimeToLive: 500 * time.Millisecond,
		Delay: protocol.Some(70 * time.Millisecond), CorrelationID: "bytes:0141", ContentType: "image/png", Key: "k", Group: "g", DuplicateID: "d",
		BodyKind: protocol.BodyBytes, MessageID: messageID, Timestamp: now + 3, DeliveryCount: 1,
		XHeaders: []protocol.XHeader{
			{Name: "crates", Type: "short", Value: "2"},
			{Name: "JMS_WOMP_Properties", Type: "string", Value: `<map><value name="none" type="null"></value></map>`},
			{Name: "JMSMessageID", Type: "string", Value: "ID:host-40001-1-1:1:2:3:7"},
			{Name: "JMSTimestamp", Type: "long", Value: "1799999999995"},
			{Name: "JMSExpiration", Type: "long", Value: "1800000000500"},
			{Name: "JMSType", Type: "string", Value: "order"},
		},
	})
	sent.Expiration = now
	expect(t, "the state", put(t, sent).State, extension.StateExpired)
}

func TestADeadLetterSaysWhyItDiedAndDoesNotExpire(t *testing.T) {
	got := deliver(protocol.Message{
		Destination: "queue://DLQ.orders", OriginalDestination: "queue://orders", DeadReason: "expired", OriginalTimeToLive: time.Second, DeliveryCount: 3,
		XHeaders: []protocol.XHeader{{Name: "JMSExpiration", Type: "long", Value: "5"}, {Name: "dlqDeliveryFailureCause", Value: "earlier"}},
	})
	expect(t, "the fields", []any{got.Expiration, got.Redeliveries, got.OriginalDestination.Name}, []any{int64(0), int32(2), "orders"})
	expect(t, "the properties", propertiesOf(got), map[string]any{
		"JMS_WOMP_OriginalDestination": "queue://orders", "JMS_WOMP_DeadReason": "expired", "dlqDeliveryFailureCause": "expired", "JMS_WOMP_OriginalTimeToLive": int64(1000),
	})
}

func TestACopiedExpirationDoesNotShortenANewTimeToLive(t *testing.T) {
	got := deliver(protocol.Message{TimeToLive: time.Hour, XHeaders: []protocol.XHeader{{Name: "JMSExpiration", Value: "1800000000500"}}})
	expect(t, "the expiration", got.Expiration, int64(now+3_600_000))
}

func TestEachFiringOfARepeatingScheduleHasItsOwnID(t *testing.T) {
	sent := newMessage(openwire.BytesMessage, "")
	for repeat, want := range map[int32]string{0: "ID:host-40001-1-1:1:2:3:7", 2: "ID:" + messageID} {
		sent.Properties = must(openwire.EncodeMap(openwire.Map{{Name: "AMQ_SCHEDULED_REPEAT", Value: repeat}}))
		expect(t, "the id", IDText(deliver(*put(t, sent)).ID), want)
	}
}

func TestAMessageFromAnotherProtocolHasAStableAndUniqueID(t *testing.T) {
	type pair struct {
		producer openwire.ProducerID
		sequence int64
	}
	var seen []pair
	for _, id := range []string{"a-1hvc000000000", "a-1hvc000000001", "a-1hvc000001vvv", "a-1hvc000002000", "b-1hvc000000000", "a-vvvvvvvvvvvvv", "odd", "other"} {
		got := must(FromWOMP(&protocol.Message{MessageID: id}, limits))
		again := must(FromWOMP(&protocol.Message{MessageID: id, DeliveryCount: 2}, limits))
		expect(t, "the id of a redelivery", again.ID, got.ID)
		expect(t, "the JMSMessageID", IDText(got.ID), "ID:"+id)
		p := pair{*got.ID.Producer, got.ID.ProducerSequence}
		if slices.Contains(seen, p) || p.sequence < 1 || p.sequence > 1<<16 {
			t.Errorf("%s has the pair %v, after %v", id, p, seen)
		}
		seen = append(seen, p)
	}
	for _, text := range []string{"ID:AMQP_UUID:7", "ID:a:1:1:07", "ID:a:+1:1:7"} {
		got := deliver(protocol.Message{XHeaders: []protocol.XHeader{{Name: "JMSMessageID", Value: text}}})
		expect(t, "an id of another form", []any{IDText(got.ID), got.ID.Producer}, []any{text, DeriveID(messageID).Producer})
	}
}

func TestDestinations(t *testing.T) {
	for name, d := range map[string]*openwire.Destination{
		"":                                nil,
		"topic://a.>":                     {Kind: openwire.Topic, Name: "a.>"},
		"temp-topic://ID:h-1:1:1":         {Kind: openwire.TemporaryTopic, Name: "ID:h-1:1:1"},
		"topic://a,topic://b,queue://c":   {Kind: openwire.Topic, Name: "a,b,queue://c"},
		"queue:///topic/only-in-its-name": {Kind: openwire.Queue, Name: "/topic/only-in-its-name"},
	} {
		expect(t, "to WOMP", DestinationToWOMP(d), name)
		expect(t, "from WOMP", DestinationFromWOMP(name, limits), d)
	}
	expect(t, "spaces", DestinationToWOMP(&openwire.Destination{Kind: openwire.Queue, Name: "a, topic://b,"}), "queue://a,topic://b")
	expect(t, "a path", DestinationFromWOMP("/topic/a", limits), &openwire.Destination{Kind: openwire.Topic, Name: "a"})
	expect(t, "a malformed name", DestinationFromWOMP("a..b", limits), (*openwire.Destination)(nil))
}

// FuzzBody checks that any content, as any kind of body, keeps its kind and its meaning.
func FuzzBody(f *testing.F) {
	f.Add(byte(2), must(openwire.EncodeMap(openwire.Map{{Name: "a", Value: openwire.List{"\r", int8(1)}}})))
	f.Add(byte(5), "\x00\x00\x00\x02\xC0\x80")
	f.Add(byte(0), "pears")
	f.Fuzz(func(t *testing.T, kind byte, content string) {
		sent := newMessage(openwire.PlainMessage+openwire.MessageKind(kind%6), content)
		first := put(t, sent)
		back := must(FromWOMP(first, limits))
		expect(t, "the kind", back.Kind, sent.Kind)
		expect(t, "the body", put(t, back).Body, first.Body)
	})
}

func BenchmarkText(b *testing.B) {
	sent := newMessage(openwire.TextMessage, openwire.EncodeText(strings.Repeat("a", 1024)))
	delivered := put(b, sent)
	b.Run("to WOMP", func(b *testing.B) {
		var r protocol.Request
		for b.Loop() {
			r.Reset()
			if err := ToWOMP(sent, &r.Message, now, limits); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("from WOMP", func(b *testing.B) {
		for b.Loop() {
			must(FromWOMP(delivered, limits))
		}
	})
}
