package protocol_test

import (
	"bytes"
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/wompmq/womp/protocol"
)

// longMessages need each of the encodings of a body. The characters of several bytes lie across the ends of pieces.
func longMessages(repeats int) (all []protocol.Message) {
	for _, unit := range []string{"plain", "<a>é€</a>", "a&b€\r", "]]>€<b>", "\x00\xff!", "</message>"} {
		for _, kind := range []protocol.BodyKind{protocol.BodyText, protocol.BodyXML, protocol.BodyBytes} {
			all = append(all, protocol.Message{Destination: "queue://q", Body: strings.Repeat(unit, repeats), BodyKind: kind})
		}
	}
	return all
}

func TestAnEncodedReplyIsTheFrameThatAppendReplyMakes(t *testing.T) {
	messages := append(longMessages(1), longMessages(10_001)...)
	replies := []protocol.Reply{{Command: protocol.Browse, Messages: messages}}
	for _, m := range messages {
		replies = append(replies, protocol.Reply{Command: protocol.Get, HasMessage: true, Message: m})
	}
	for i, r := range replies {
		for _, r.Classic = range []bool{false, true} {
			style := protocol.Style(i % 4)
			var got bytes.Buffer
			encoded := protocol.EncodeReply(style, &r)
			n, err := encoded.WriteTo(&got)
			if want := protocol.AppendReply(nil, style, &r); err != nil || !bytes.Equal(got.Bytes(), want) || int(n) != len(want) || encoded.Len() != len(want) {
				t.Errorf("reply %d, classic %v: wrote %d of %d bytes, %.200q, with the error %v; want %d, %.200q", i, r.Classic, n, encoded.Len(), &got, err, len(want), want)
			}
		}
	}
}

func TestAnEncodedReplyHoldsNoCopyOfALongBody(t *testing.T) {
	for _, m := range longMessages(100_000) {
		var before, after runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&before)
		encoded := protocol.EncodeReply(protocol.Counted, &protocol.Reply{HasMessage: true, Message: m})
		runtime.GC()
		runtime.ReadMemStats(&after)
		if n, _ := encoded.WriteTo(io.Discard); int(n) < len(m.Body) || after.HeapAlloc > before.HeapAlloc+uint64(len(m.Body))/2 {
			t.Errorf("%.10q of kind %d: the heap grew from %d to %d bytes for a frame of %d", m.Body, m.BodyKind, before.HeapAlloc, after.HeapAlloc, n)
		}
	}
}
