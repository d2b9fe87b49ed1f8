package adapter_test

import (
	"strings"
	"testing"

	"github.com/wompmq/womp/server/internal/openwire"
	"github.com/wompmq/womp/server/internal/openwire/openwiretest"
	"github.com/wompmq/womp/server/servertest"
)

// BenchmarkSixteenSenders keeps sixteen persistent sends unanswered on a connection that also consumes and acknowledges them.
func BenchmarkSixteenSenders(b *testing.B) {
	const senders = 16
	server := servertest.Start(b, servertest.Options{})
	c := openwiretest.Dial(b, server.OpenWireAddr()).Negotiate().Open("ID:benchmark-40000-1700000000000-1:1", openwire.ConnectionInfo{})
	c.Consume(q, 1000)
	text, properties := strings.Repeat("x", 256), must(openwire.EncodeMap(openwire.Map{{Name: "number", Value: int32(1)}}))
	send := func() {
		m := c.Text(q, text)
		m.ResponseRequired, m.Properties = true, properties
		c.Write(m)
	}
	for range senders {
		send()
	}
	b.ReportAllocs()
	for b.Loop() {
		for answered := false; !answered; {
			switch frame := c.Next().(type) {
			case *openwire.MessageDispatch:
				c.Write(ack(openwire.AckStandard, frame))
			case *openwire.Response:
				answered = true
			default:
				b.Fatalf("got %#v", frame)
			}
		}
		send()
	}
}
