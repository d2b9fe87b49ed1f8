// Package interop_test tests every client library against every other, through a broker
// process, and runs the programs of the manual.
package interop_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/wompmq/womp/client"
)

type sample struct {
	name, kind, body string
	headers          []client.Header
}

func samples() []sample {
	everyByte := make([]byte, 256)
	for i := range everyByte {
		everyByte[i] = byte(i)
	}
	return []sample{
		{name: "empty", kind: "text"},
		{name: "Latin-1", kind: "text", body: "café"},
		{name: "scripts", kind: "text", body: "Круши, αχλάδια, 梨, إجاص, नाशपाती, 🍐"},
		{name: "markup", kind: "text", body: `<a b="c">&amp; &#13; '</body></message>`},
		{name: "CDATA", kind: "text", body: "<![CDATA[ ]]> ]]]]><![CDATA[>"},
		{name: "white space", kind: "text", body: "\uFEFF \t a\r\nb\rc\n\u0085\u2028 \r"},
		{name: "controls", kind: "text", body: "é\x00\x1b[0m"},
		{name: "long", kind: "text", body: strings.Repeat("梨<é\r", 50_000)},
		{name: "XML", kind: "xml", body: `<order xmlns="urn:o" n='1'><!-- é --><note><![CDATA[a < b]]>&amp;梨</note></order>`},
		{name: "every byte", kind: "bytes", body: string(everyByte)},
		{name: "bytes that could be text", kind: "bytes", body: "café"},
		{name: "no bytes", kind: "bytes"},
		{name: "typed headers", kind: "text", body: "m", headers: []client.Header{
			{Name: "aByte", Type: "byte", Value: "-128"},
			{Name: "aDouble", Type: "double", Value: "1234.5678"},
			{Name: "aFloat", Type: "float", Value: "-0.25"},
			{Name: "aLong", Type: "long", Value: "9223372036854775807"},
			{Name: "aShort", Type: "short", Value: "32767"},
			{Name: "anInt", Type: "int", Value: "-2147483648"},
			{Name: "digits", Type: "string", Value: "007"},
			{Name: "empty", Type: "string"},
			{Name: "no", Type: "boolean", Value: "false"},
			{Name: "yes", Type: "boolean", Value: "true"},
			{Name: "名前", Type: "string", Value: " 梨 <&\"]]>\r\n\t"},
		}},
	}
}

func formatHeader(h client.Header) string { return hexOf(h.Name) + ":" + h.Type + ":" + hexOf(h.Value) }

func parseHeader(field string) client.Header {
	name, rest, _ := strings.Cut(field, ":")
	kind, value, _ := strings.Cut(rest, ":")
	return client.Header{Name: unhex(name), Type: kind, Value: unhex(value)}
}

// as returns what a receiver should make of a sample.
func (s sample) as(receiver string) sample {
	if s.kind == "xml" {
		s.kind = "text"
	}
	if receiver == "Ruby" { // which has one type for integers and one for floats
		wider := strings.NewReplacer("byte", "long", "short", "long", "int", "long", "float", "double")
		s.headers = slices.Clone(s.headers)
		for i := range s.headers {
			s.headers[i].Type = wider.Replace(s.headers[i].Type)
		}
	}
	return s
}

func TestMatrix(t *testing.T) {
	openWire := freeAddresses(t, 1)[0]
	b := &broker{dir: t.TempDir(), address: "127.0.0.1:0", flags: []string{"--openwire", openWire}}
	b.start(t)
	peers := startPeers(t, b)
	for _, from := range peers {
		for _, to := range peers {
			testPair(t, from, to)
		}
	}
	t.Run("with ActiveMQ's client", func(t *testing.T) { testActiveMQsClientWith(t, b, openWire, peers) })
	t.Run("kill under load", func(t *testing.T) {
		testKills(t, b, peers, func() {
			b.kill()
			b.start(t)
		})
	})
}

func testPair(t *testing.T, from, to peer) {
	t.Run(from.name+" to "+to.name, func(t *testing.T) {
		queue := from.name + "." + to.name
		for _, s := range samples() {
			testSample(t, from, to, queue, s)
		}
		testRequest(t, from, to, queue)
	})
}

func testSample(t *testing.T, from, to peer, queue string, s sample) {
	command := []string{"send", queue, s.kind, hexOf(s.body)}
	for _, header := range s.headers {
		command = append(command, formatHeader(header))
	}
	if _, err := from.do(command...); err != nil {
		t.Fatalf("%s: %v", s.name, err)
	}
	got, err := to.do("receive", queue)
	if err != nil || len(got) < 2 {
		t.Fatalf("%s: received %q: %v", s.name, got, err)
	}
	want := s.as(to.name)
	if body := unhex(got[1]); got[0] != want.kind || body != want.body {
		t.Errorf("%s: got %s %.100q, want %s %.100q", s.name, got[0], body, want.kind, want.body)
	}
	var headers []client.Header
	for _, field := range got[2:] {
		// These hold the id and the time that an OpenWire client gives each message.
		if h := parseHeader(field); h.Name != "JMSMessageID" && h.Name != "JMSTimestamp" {
			headers = append(headers, h)
		}
	}
	slices.SortFunc(headers, func(a, b client.Header) int { return strings.Compare(a.Name, b.Name) })
	if !slices.Equal(headers, want.headers) {
		t.Errorf("%s: got the headers %q, want %q", s.name, headers, want.headers)
	}
}

func testRequest(t *testing.T, from, to peer, queue string) {
	if from.name == to.name {
		return // a peer does one thing at a time
	}
	const question = "¿梨 & ]]>\r?"
	responded := make(chan error)
	go func() {
		_, err := to.do("respond", queue)
		responded <- err
	}()
	answer, err := from.do("request", queue, hexOf(question))
	if err != nil || unhex(answer[0]) != "re: "+question {
		t.Errorf("the answer is %q: %v", answer, err)
	}
	if err := <-responded; err != nil {
		t.Error(err)
	}
}
