package protocol

import (
	"encoding/base64"
	"encoding/xml"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/antchfx/xmlquery"

	"github.com/wompmq/womp/protocol/xmlscan"
)

// generator makes random values from a seed, so that a failure repeats.
type generator struct{ *rand.Rand }

func newGenerator() generator { return generator{rand.New(rand.NewPCG(7, 7))} }

func (g generator) pick(from ...string) string { return from[g.IntN(len(from))] }

func (g generator) text() (s string) {
	for range g.IntN(6) {
		s += g.pick("a", " ", "two crates", "<", ">", "&", "&amp;", "]]>", `"'`, "\r", "\n", "\t", "é😀", "</message>", "</payload>", strings.Repeat("x", 400))
	}
	return s
}

func (g generator) header() string { return g.pick("", trim(g.text())) }

func (g generator) message() Message {
	m := Message{
		Destination: "queue://" + g.pick("q", "a/b", "/queue/x", "topic://x", " x"), DeliveryMode: DeliveryMode(g.IntN(3)),
		TimeToLive:    time.Duration(g.IntN(3)) * time.Second,
		CorrelationID: g.header(), ContentType: "t" + g.header(), ReplyTo: g.header(), Key: g.header(), Group: g.header(), DuplicateID: g.header(),
	}
	if g.IntN(2) == 0 {
		m.Priority, m.Delay = Some(g.IntN(10)), Some(time.Duration(g.IntN(3))*time.Millisecond)
	}
	for range g.IntN(3) {
		m.XHeaders = append(m.XHeaders, XHeader{g.pick("region", "priority", "status", "queueName", "state", "a:b", "h"+g.text()), g.pick("", "string"), g.text()})
	}
	m.BodyKind = BodyKind(g.IntN(3))
	switch m.BodyKind {
	case BodyText:
		m.Body = g.text()
	case BodyXML:
		m.Body = g.pick("<a/>", " <o:a xmlns:o='u'>&lt;\r\n<![CDATA[</payload>]]></o:a>t", "<message><payload/></message>")
	case BodyBytes:
		m.Body = g.text() + "\x00\xff"
	}
	return m
}

// unframe checks that the bytes are one frame in the given style, and returns its XML.
func unframe(t *testing.T, frame []byte, style Style) string {
	t.Helper()
	f := NewFramer(1 << 20)
	f.Feed(frame)
	got, ok := f.Next()
	if _, more := f.Next(); !ok || more || got.Err != nil || f.Buffered() > 0 || f.Style() != style || frame[len(frame)-1] != '\n' {
		t.Fatalf("not one frame in style %d: %q", style, frame)
	}
	if style != Typed && !strings.HasSuffix(got.XML, "\n") {
		t.Fatalf("the length leaves out the final LF: %q", frame)
	}
	return got.XML
}

func TestEveryCommandSurvivesTheWire(t *testing.T) {
	g, limits := newGenerator(), DefaultLimits()
	var covered headerSet
	for range 10_000 {
		want := Request{Command: Command(g.IntN(int(commandCount)))}
		if want.Command == Put {
			want.Message = g.message()
		}
		var given headerSet
		for set := want.Command.headers() &^ (1<<hCommand | 1<<hXHeader | 1<<hContentType); set != 0; set &= set - 1 {
			h, trial := set.first(), want
			if h == hParam {
				want.Params, given = append(want.Params, Param{"p", g.text()}), given|1<<h
			} else if g.IntN(3) > 0 && trial.Set(headerNames[h], g.pick("7", "true", "client", "persistent", "add", "start", "v"+g.text())) == nil {
				want, given = trial, given|1<<h
			}
		}
		if want.Validate(&limits) != nil {
			continue
		}
		covered |= given
		frame := AppendRequest([]byte("kept"), &want)
		if got := parse(unframe(t, frame[len("kept"):], Counted)); !same(*got, want) {
			t.Fatalf("%s:\n got %+v\nwant %+v", frame, *got, want)
		}
	}
	if missed := allHeaders &^ (covered | 1<<hCommand | 1<<hXHeader | 1<<hContentType); missed != 0 {
		t.Errorf("never sent: %v", missed.names())
	}
}

func (g generator) delivery() Message {
	m := g.message()
	m.MessageID, m.Timestamp, m.DeliveryCount = "m1", g.Int64N(1<<50), g.IntN(3)
	m.AckID, m.OriginalDestination, m.DeadReason = g.header(), g.header(), g.header()
	m.OriginalTimeToLive = time.Duration(g.IntN(3)) * time.Second
	return m
}

// arrives returns m as a consumer of the given spelling reads it.
func arrives(m Message, classic bool) Message {
	if classic {
		m.Destination = classicName(m.Destination)
	} else if m.BodyKind == BodyXML {
		m.BodyKind = BodyText
	}
	return m
}

func TestEveryReplySurvivesTheWire(t *testing.T) {
	g := newGenerator()
	for range 3000 {
		sent := Reply{Status: StatusOK, Classic: g.IntN(2) == 0, RequestID: g.header()}
		switch g.IntN(5) {
		case 0:
			sent.Command, sent.Status, sent.Subscription, sent.HasMessage, sent.Message = Deliver, 0, g.header(), true, g.delivery()
		case 1:
			sent.Status, sent.Err = StatusError, &Error{Code: NotLeader, Text: g.header(), Leader: g.header()}
		case 2:
			sent.Command, sent.Next, sent.Messages = Browse, g.header(), []Message{g.delivery(), g.delivery()}
			sent.Messages[0].State = StateInFlight
		case 3:
			sent.Command, sent.Stats = Stats, &Statistics{
				Destinations: []DestinationStats{{g.text(), 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}},
				Connections:  []ConnectionStats{{"c", g.text(), "u", "womp", "r", 1, 2, []Holding{{g.text(), "s", "subscription://d", 3}}}, {ID: "idle"}},
				Nodes:        []NodeStats{{"a", "leader", "h:1", "h:2", 1, 2, 3, g.text()}},
			}
		case 4:
			sent.Command, sent.Duplicate, sent.Count, sent.Version, sent.Connection = Connect, true, Some(g.IntN(2)), 1, g.header()
		}
		style := Style(g.IntN(4))
		frame := unframe(t, AppendReply(nil, style, &sent), style)
		want := sent
		want.Message, want.Messages = arrives(sent.Message, sent.Classic), nil
		for _, m := range sent.Messages {
			want.Messages = append(want.Messages, arrives(m, sent.Classic))
		}
		var got Reply
		if err := ParseReply(frame, &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%s:\n got %+v, %v\nwant %+v", frame, got, err, want)
		}
	}
}

// envelope is a standard envelope as encoding/xml reads it.
type envelope struct {
	Key      string `xml:"headers>key"`
	XHeaders []struct {
		Name  string `xml:"id,attr"`
		Value string `xml:",chardata"`
	} `xml:"headers>x-header"`
	Body struct {
		Encoding string `xml:"encoding,attr"`
		Text     string `xml:",chardata"`
	} `xml:"body"`
}

func TestOtherParsersReadADeliveryAsItWasSent(t *testing.T) {
	g := newGenerator()
	for range 1000 {
		m := g.delivery()
		frame := AppendReply(nil, Typed, &Reply{Command: Deliver, HasMessage: true, Message: m})
		body := m.Body
		if m.BodyKind == BodyBytes {
			body = base64.StdEncoding.EncodeToString([]byte(body))
		}
		var e envelope
		if err := xml.Unmarshal(frame, &e); err != nil || e.Key != m.Key || e.Body.Text != body || len(e.XHeaders) != len(m.XHeaders) {
			t.Fatalf("encoding/xml on %s: %+v, %v", frame, e, err)
		}
		doc, err := xmlquery.Parse(strings.NewReader(string(frame)))
		if err != nil || xmlquery.FindOne(doc, "/message/body").InnerText() != body {
			t.Fatalf("xmlquery on %s: %v", frame, err)
		}
		for i, x := range m.XHeaders {
			node := xmlquery.FindOne(doc, fmt.Sprintf("/message/headers/x-header[%d]", i+1))
			if e.XHeaders[i].Name != x.Name || e.XHeaders[i].Value != x.Value || node.SelectAttr("id") != x.Name || node.InnerText() != x.Value {
				t.Fatalf("x-header %d of %s", i, frame)
			}
		}
	}
}

func deliver(m Message, classic bool) string {
	return string(AppendReply(nil, Typed, &Reply{Command: Deliver, Classic: classic, HasMessage: true, Message: m}))
}

func TestWhatADeliveryLooksLike(t *testing.T) {
	for _, c := range []struct {
		m       Message
		classic bool
		want    string
	}{
		{Message{Body: "a & b"}, false, "<body>a &amp; b</body>"},
		{Message{Body: "<a/>", BodyKind: BodyXML}, false, "<body><![CDATA[<a/>]]></body>"},
		{Message{Body: "<message></message>"}, false, "<body>&lt;message&gt;&lt;/message&gt;</body>"},
		{Message{Body: "<\x01"}, false, `<body encoding="base64">PAE=</body>`},
		{Message{Body: "<?xml version='1.0'?>\n<a/>", BodyKind: BodyXML}, true, "<payload><a/></payload>"},
		{Message{Body: "</payload><a>", BodyKind: BodyXML}, true, "<payload><![CDATA[</payload><a>]]></payload>"},
		{Message{Body: "<o:a/>", BodyKind: BodyXML}, true, "<payload><![CDATA[<o:a/>]]></payload>"},
		{Message{Body: "<!DOCTYPE a><a/>", BodyKind: BodyXML}, true, "<payload><![CDATA[<!DOCTYPE a><a/>]]></payload>"},
		{Message{Destination: "queue://orders", MessageID: "m"}, true, "<queueName>orders</queueName><messageId>m</messageId>"},
		{Message{Destination: "queue:///topic/a", MessageID: "m", Key: "k"}, true, "<queueName>queue:///topic/a</queueName><messageId>k</messageId>"},
		{Message{XHeaders: []XHeader{{"n", "int", "7"}, {"status", "", "x"}}}, true, `<n type="int">7</n><x-header id="status">x</x-header>`},
		{Message{XHeaders: []XHeader{{"address", "", "Dam 1"}}}, true, "<address>Dam 1</address>"},
		{Message{DeadReason: "a\x00\xff"}, false, "<dead-reason>a\uFFFD\uFFFD</dead-reason>"},
	} {
		if got := deliver(c.m, c.classic); !strings.Contains(got, c.want) {
			t.Errorf("got %swant %s", got, c.want)
		}
	}
}

func TestParseReplySkipsWhatItDoesNotKnowAndRefusesWhatIsNoReply(t *testing.T) {
	var r Reply
	if err := ParseReply("<message><headers><new><a/></new><status>OK</status></headers><more/></message>", &r); err != nil || r.Status != StatusOK {
		t.Errorf("%+v, %v", r, err)
	}
	for _, xml := range []string{
		"", "<html/>", "<message/>", "<message><headers><status>ERROR</status></headers></message>",
		"<message><headers><status>OK</status><count>x</count></headers></message>",
	} {
		if ParseReply(xml, &r) == nil {
			t.Errorf("%q is accepted", xml)
		}
	}
}

func FuzzParseRequest(f *testing.F) {
	for xml := range accepted {
		f.Add(xml)
	}
	for xml := range refused {
		f.Add(xml[:min(len(xml), 300)])
	}
	for _, xml := range compactFrames {
		f.Add(xml)
	}
	f.Fuzz(func(t *testing.T, input string) {
		bothPathsAgree(t, input)
		var reply Reply
		r := parse(input)
		if r.Err != nil {
			frame := AppendReply(nil, Typed, &Reply{Command: r.Command, Classic: r.Classic, Status: StatusError, Err: r.Err, RequestID: r.RequestID})
			if err := ParseReply(string(frame), &reply); err != nil || reply.Err.Code != r.Err.Code || len(r.Err.Text) > 2000 {
				t.Fatalf("the refusal %s: %v", frame, err)
			}
			return
		}
		limits := DefaultLimits()
		if err := r.Validate(&limits); err != nil {
			t.Fatalf("parsed, but not valid: %v", err)
		}
		r.Classic = false
		if again := parse(unframe(t, AppendRequest(nil, r), Counted)); !same(*again, *r) {
			t.Fatalf("sent again:\n got %+v\nwant %+v", *again, *r)
		}
	})
}

func FuzzDelivery(f *testing.F) {
	f.Add("<a xmlns:o='u'><o:b/></a>", "region", uint8(BodyXML), true)
	f.Add("]]></payload>\r", "x y", uint8(BodyText), false)
	f.Fuzz(func(t *testing.T, body, name string, kind uint8, classic bool) {
		m := Message{Body: body, BodyKind: BodyKind(kind % 3), XHeaders: []XHeader{{Name: name, Value: name}}}
		frame := deliver(m, classic)
		var got Reply
		if err := ParseReply(unframe(t, []byte(frame), Typed), &got); err != nil || len(got.XHeaders) != 1 {
			t.Fatalf("%s: %v", frame, err)
		}
		if xmlscan.IsText(name) && got.XHeaders[0] != m.XHeaders[0] || got.Body != body && (!classic || m.BodyKind != BodyXML) {
			t.Fatalf("%s: got %+v", frame, got)
		}
	})
}
