package stompwire

import (
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/extension"
)

const testFrameBytes = 200 << 10

func decode(version Version, r io.Reader) (frames []Frame, refusal *protocol.Error) {
	d := Decoder{Version: version, MaxFrameBytes: testFrameBytes, MaxHeaders: 50}
	for {
		_, err := d.Fill(r)
		for {
			var f Frame
			ok, refusal := d.Next(&f)
			if refusal != nil {
				return frames, refusal
			}
			if !ok {
				break
			}
			frames = append(frames, f)
		}
		if err != nil {
			return frames, nil
		}
	}
}

// decodeBothWays reads a stream whole and a byte at a time, which must agree.
func decodeBothWays(t *testing.T, version Version, stream string) ([]Frame, *protocol.Error) {
	t.Helper()
	frames, err := decode(version, strings.NewReader(stream))
	dribbled, dribbledErr := decode(version, iotest.OneByteReader(strings.NewReader(stream)))
	if !reflect.DeepEqual(frames, dribbled) || !reflect.DeepEqual(err, dribbledErr) {
		t.Fatalf("%.80q\nwhole:    %.80q, %v\ndribbled: %.80q, %v", stream, frames, err, dribbled, dribbledErr)
	}
	return frames, err
}

var (
	large   = strings.Repeat("x", 100<<10)
	streams = []struct {
		version Version
		stream  string
		want    []Frame
	}{
		{V12, "\r\n\nSEND\r\na:1\r\na:2\r\n\r\nb\n\n\x00\r\nACK\n\n\x00", []Frame{{"SEND", []Header{{"a", "1"}, {"a", "2"}}, "b\n\n"}, {"ACK", nil, ""}}},
		{V12, "SEND\na\\cb: x\\n\\r\\\\n:\\t\\\n\n\x00", []Frame{{"SEND", []Header{{"a:b", " x\n\r\\n:\\t\\"}}, ""}}},
		{V10, "send\npath : C:\\new \n\n\x00", []Frame{{"SEND", []Header{{"path", `C:\new`}}, ""}}},
		{V11, "SEND\ncontent-length:3\n\n\x00\xff\x00\x00", []Frame{{"SEND", []Header{{"content-length", "3"}}, "\x00\xff\x00"}}},
		{V11, "ACK\ncontent-length:3\n\n\x00", []Frame{{"ACK", []Header{{"content-length", "3"}}, ""}}},
		{V12, strings.Repeat("SEND\n\n"+large+"\x00", 3), slices.Repeat([]Frame{{"SEND", nil, large}}, 3)},
		{V12, "SEND\n\nunfinished", nil},
	}
)

func TestFramesAreReadHoweverTheStreamIsCut(t *testing.T) {
	for _, c := range streams {
		if got, err := decodeBothWays(t, c.version, c.stream); err != nil || !reflect.DeepEqual(got, c.want) {
			t.Errorf("%.80q: got %.80q, %v", c.stream, got, err)
		}
	}
}

func TestABadFrameIsRefusedAsSoonAsItShows(t *testing.T) {
	for stream, want := range map[string]string{
		"GET / HTTP/1.1":                                "bad-frame: this port speaks STOMP",
		"\x16\x03\x01":                                  "bad-frame: this port speaks STOMP",
		"SENDSENDSENDSENDSEND":                          "bad-frame: this port speaks STOMP",
		"SEND\nno colon\n\n":                            "has no colon",
		"SEND\na:1\n\x00SEND\n\n\x00":                   "a blank line must follow",
		"SEND\ncontent-length:-1\n\n":                   "a number of bytes",
		"SEND\ncontent-length:1\n\né":                   "bytes, not characters",
		"SEND\ncontent-length:204800\n\n":               "too-large: the frame is longer than max-frame",
		"SEND\n\n" + large + large:                      "max-frame",
		"SEND\na:" + large + large:                      "max-frame",
		"SEND\n" + strings.Repeat("a:\n", 51) + "\n":    "more than 50 headers",
		"SEND\ncontent-length:18446744073709551621\n\n": "max-frame",
	} {
		if frames, err := decodeBothWays(t, V12, stream); frames != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %.60q, %v", stream, frames, err)
		}
	}
}

func TestNegotiate(t *testing.T) {
	for list, want := range map[string]string{"": "1.0", "1.2, 1.0": "1.2", "1.0,1.1": "1.1", "1.1,2.0": "1.1", "2.0": ""} {
		if v, ok := Negotiate(list); ok != (want != "") || ok && v.String() != want {
			t.Errorf("%q: got %v, %v", list, v, ok)
		}
	}
}

func TestAMessageSurvivesTheRoundTrip(t *testing.T) {
	now := time.UnixMilli(1_700_000_000_000)
	sent := protocol.Message{
		DeliveryMode: protocol.NonPersistent, Priority: protocol.Some(0), TimeToLive: time.Minute, CorrelationID: "a:b",
		ContentType: "image/png", Group: "g", Body: "\x00\xff", BodyKind: protocol.BodyBytes, Timestamp: now.UnixMilli(),
	}
	for i := range 20 {
		sent.XHeaders = append(sent.XHeaders, protocol.XHeader{Name: fmt.Sprint("h", i), Value: " v\r\n"})
	}
	want := sent
	want.Timestamp = 0
	for _, name := range []string{"h0", "h19", "content-length", "ack", "browser"} {
		sent.XHeaders = append(sent.XHeaders, protocol.XHeader{Name: name, Value: "end"})
	}

	e := Encoder{Version: V12}
	e.Begin("SEND")
	e.Message(&sent)
	e.EndBytes(sent.Body)
	frames, err := decodeBothWays(t, V12, string(e.Bytes))
	if err != nil || len(frames[0].Headers) != 27 {
		t.Fatal(frames, err)
	}
	var got protocol.Message
	if err := ReadMessage(&frames[0], &got, func() time.Time { return now }); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v, %v\nwant %+v", got, err, want)
	}
}

func TestBadNumbersAreRefusedAndLargeOnesDoNotWrap(t *testing.T) {
	read := func(name, value string) (m protocol.Message, err *protocol.Error) {
		err = ReadMessage(&Frame{Headers: []Header{{name, value}}}, &m, time.Now)
		return m, err
	}
	for _, name := range []string{"priority", "expires", "persistent"} {
		if _, err := read(name, "soon"); err == nil || !strings.Contains(err.Text, name) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if m, _ := read("expires", "9223372036854775807"); m.TimeToLive < 24*time.Hour {
		t.Errorf("a distant expiry gives %v", m.TimeToLive)
	}
	if m, _ := read("expires", "1"); m.TimeToLive <= 0 || m.State != extension.StateExpired || m.Delay.Set {
		t.Errorf("a past expiry lives %v, has the state %q, and is delayed %v", m.TimeToLive, m.State, m.Delay)
	}
}

func FuzzDecoder(f *testing.F) {
	for _, c := range streams {
		f.Add(uint8(c.version), c.stream[:min(len(c.stream), 100)])
	}
	f.Fuzz(func(t *testing.T, version uint8, stream string) {
		frames, _ := decodeBothWays(t, Version(version%3), stream)
		for i := range frames {
			var m protocol.Message
			if err := ReadMessage(&frames[i], &m, time.Now); err == nil && (m.TimeToLive < 0 || m.Delay.Value < 0) {
				t.Fatalf("%q gives %+v", stream, m)
			}
		}
	})
}

func FuzzAHeaderStaysOneHeader(f *testing.F) {
	for version := range uint8(3) {
		f.Add(version, "note", "a\nforged:yes\r\n\nb\x00SEND\\")
		f.Add(version, "a:b\nc", "")
		f.Add(version, " first", "2")
	}
	f.Fuzz(func(t *testing.T, number uint8, name, value string) {
		e := Encoder{Version: Version(number % 3)}
		e.Begin("RECEIPT")
		e.Header("first", "1")
		e.Header(name, value)
		e.End("body")
		frames, err := decode(e.Version, strings.NewReader(string(e.Bytes)))
		if err != nil || len(frames) != 1 || frames[0].Body != "body" || len(frames[0].Headers) > 2 {
			t.Fatalf("%q gives %q, %v", e.Bytes, frames, err)
		}
		headers := frames[0].Headers
		if len(headers) == 2 && headers[1].Name != name {
			t.Fatalf("%q is read as %q", name, headers[1].Name)
		}
		if e.Version == V12 && name != "" && !strings.Contains(name+value, "\x00") && headers[1].Value != value {
			t.Fatalf("%q is read as %q", value, headers[1].Value)
		}
	})
}
