package client

import (
	"slices"
	"strings"
	"testing"

	"github.com/wompmq/womp/protocol"
)

func TestQuietAcksAreRememberedUntilAPingConfirmsThem(t *testing.T) {
	conn := newConnection(new(Client), server{}, nil)
	acknowledge := func(ids ...string) (requestID string) {
		for _, id := range ids {
			conn.postAck(id)
		}
		return conn.collectAcks(nil)[0].call.request.RequestID
	}
	for len(conn.calls) == 0 {
		acknowledge(strings.Repeat("x", 1000))
	}
	ping := conn.calls[0]
	acknowledge("a")
	refused := acknowledge("b", "c")
	acknowledge("d")

	conn.endCall(ping, nil)
	if ping.request.Command != protocol.Ping || conn.acks.sent.Len() != 3 {
		t.Fatalf("after a %v, %d frames are remembered; want the 3 behind it", ping.request.Command, conn.acks.sent.Len())
	}
	conn.quietAckRefused(refused)
	var again []string
	for _, call := range conn.calls[1:] {
		again = append(again, strings.Join(call.request.AckIDs, "+"))
	}
	if !slices.Equal(again, []string{"b", "c"}) || conn.acks.sent.Len() != 1 {
		t.Errorf("sent %q again, and remembers %d frames", again, conn.acks.sent.Len())
	}
}
