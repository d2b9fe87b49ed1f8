package linkwire

import (
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/protocol"
)

var limits = protocol.DefaultLimits()

var message = protocol.Message{
	Destination: "queue://q", DeliveryMode: protocol.NonPersistent, Priority: protocol.Some(0), TimeToLive: time.Minute,
	Delay: protocol.Some(time.Second), CorrelationID: "c", ContentType: "t", ReplyTo: "queue://r", Key: "k", Group: "g", DuplicateID: "d",
	XHeaders: []protocol.XHeader{{Name: "n", Type: "int", Value: "7"}, {Name: "empty"}}, Body: "\x00\xff", BodyKind: protocol.BodyBytes,
	MessageID: "a-1", Timestamp: 1_800_000_000_000, DeliveryCount: 2, AckID: "t1", OriginalDestination: "queue://o", DeadReason: "why", Via: "a,b",
	OriginalTimeToLive: time.Hour,
}

var control = Control{
	Verb: Want, Flags: Exclusive | Unwanted, Name: "w", Destinations: []protocol.Destination{{Kind: protocol.Topic, Name: "a.>"}},
	Tickets: []string{"t1", "t2"}, MaxFrameBytes: 1 << 30, Party: 1 << 61, Selector: "a = 1", Key: "k", MessageID: "m",
	GroupPrefetch: 2, Prefetch: 3, Polls: 4, Delay: protocol.Some[time.Duration](0), Reason: "why", RolledBack: true,
}

func payloadOf(m protocol.Message) string {
	frame := Append(nil, &protocol.Reply{Command: protocol.Deliver, Tag: uint64(Lend), Subscription: "w", Message: m})
	_, payload, _ := strings.Cut(string(frame), "\n")
	return payload
}

func parse(payload string) *protocol.Request {
	r := new(protocol.Request)
	Parse(payload, &limits, r)
	return r
}

func TestEveryFieldSurvives(t *testing.T) {
	if r := parse(payloadOf(message)); r.Err != nil || VerbOf(r) != Lend || r.Subscription != "w" || !reflect.DeepEqual(r.Message, message) {
		t.Errorf("got %+v", r)
	}
	if got, err := Decode(parse(control.Encode()).Body); err != nil || !reflect.DeepEqual(*got, control) {
		t.Errorf("got %+v, %v", got, err)
	}
}

// Brokers of different releases must agree on these bytes.
func TestTheFormatIsFixed(t *testing.T) {
	for got, want := range map[string]string{
		payloadOf(message): "L\x02\x02t1\x03\x01w\x04\x09queue://q\x05\x03a-1\x06\x80\xa0\xf1\xc2\xb1\x34\x07\x02\x08\x01\x09\xe0\xd4\x03\x0a\xe8\x07" +
			"\x0b\x01c\x0c\x01t\x0d\x09queue://r\x0e\x01k\x0f\x01g\x10\x01d\x11\x01n\x03int\x017\x11\x05empty\x00\x00" +
			"\x12\x02\x13\x09queue://o\x14\x03why\x15\x03a,b\xc2\x80\xdd\xdb\x01\x01\x02\x00\xff",
		control.Encode(): "W\x01\x42\x02\x01w\x03\x0btopic://a.>\x04\x02t1\x04\x02t2\x05\x80\x80\x80\x80\x04\x06\x80\x80\x80\x80\x80\x80\x80\x80\x20" +
			"\x07\x05a = 1\x08\x01k\x09\x01m\x0a\x02\x0b\x03\x0c\x04\x0d\x01\xc1\x01\x0e\x03why",
	} {
		if got != want {
			t.Errorf("\n got %q\nwant %q", got, want)
		}
	}
}

func TestTheSpecListsExactlyTheVerbs(t *testing.T) {
	var lists [2][]string
	for i, source := range []struct{ file, pattern string }{
		{"linkwire.go", `(\w+) +Verb = '(.)'`}, {"../../../spec/link.md", "(?m)^\\| (\\w+) \\| `(.)` \\|"},
	} {
		text, err := os.ReadFile(source.file)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range regexp.MustCompile(source.pattern).FindAllStringSubmatch(string(text), -1) {
			lists[i] = append(lists[i], match[1]+match[2])
		}
	}
	if len(lists[0]) == 0 || !reflect.DeepEqual(lists[0], lists[1]) {
		t.Errorf("the code has %v, the spec %v", lists[0], lists[1])
	}
}

func TestAMessageThatNoPutCouldMakeIsRefusedWithItsTicket(t *testing.T) {
	for name, spoil := range map[string]func(*protocol.Message){
		"markup that is not whole": func(m *protocol.Message) { m.Body, m.BodyKind = "</payload><x>", protocol.BodyXML },
		"a control character":      func(m *protocol.Message) { m.DeadReason = "\x00" },
		"an id unfit for a URL":    func(m *protocol.Message) { m.MessageID = "a/b" },
		"an unknown type":          func(m *protocol.Message) { m.XHeaders = []protocol.XHeader{{Name: "n", Type: "date"}} },
		"no destination":           func(m *protocol.Message) { m.Destination = "" },
	} {
		m := message
		spoil(&m)
		if r := parse(payloadOf(m)); r.Err == nil || r.AckID != "t1" {
			t.Errorf("%s: the error is %v, the ticket %q", name, r.Err, r.AckID)
		}
	}
}

// Whatever is accepted can be written to a client, and says the same when it is sent on.
func FuzzParse(f *testing.F) {
	f.Add(payloadOf(message))
	f.Add(control.Encode())
	f.Fuzz(func(t *testing.T, payload string) {
		if !IsFrame(payload) {
			return
		}
		r := parse(payload)
		if !VerbOf(r).HasMessage() {
			if c, err := Decode(r.Body); err == nil {
				if _, err := Decode(c.Encode()); err != nil {
					t.Errorf("%+v: %v", c, err)
				}
			}
			return
		}
		if r.Err != nil {
			return
		}
		if again := parse(payloadOf(r.Message)); again.Err != nil || again.Body != r.Body || !reflect.DeepEqual(again.XHeaders, r.XHeaders) {
			t.Errorf("%+v became %+v", r, again)
		}
		r.AckID = ""
		frame := protocol.AppendReply(nil, protocol.Typed, &protocol.Reply{Command: protocol.Deliver, HasMessage: true, Message: r.Message})
		if err := protocol.ParseReply(string(frame), new(protocol.Reply)); err != nil {
			t.Errorf("%s: %v", frame, err)
		}
	})
}

func TestAnUnknownFieldIsSkippedUnlessItIsRequired(t *testing.T) {
	m := message
	m.Extensions = "\xbf\x05later\xff\x07"
	if r := parse(payloadOf(m)); r.Err != nil || !reflect.DeepEqual(r.Message, m) {
		t.Errorf("got %+v", r)
	}
	if got, err := Decode(control.Encode() + m.Extensions); err != nil || !reflect.DeepEqual(*got, control) {
		t.Errorf("got %+v, %v", got, err)
	}
	m.Extensions = "\x7f\x01x"
	_, err := Decode(control.Encode() + m.Extensions)
	for _, err := range []*protocol.Error{err, parse(payloadOf(m)).Err} {
		if err == nil || err.Code != protocol.BadFrame || !strings.Contains(err.Text, "field 127") {
			t.Errorf("got %v", err)
		}
	}
}
