package forward

import (
	"fmt"
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/linkwire"
	"github.com/wompmq/womp/server/internal/stompwire"
)

// exportWindow is the most SENDs that await their RECEIPT.
const exportWindow = 1000

// exporter sends each message with a receipt, and settles it here when that comes.
type exporter struct {
	bridge
	version stompwire.Version
}

func exportMessages(c *connection) error {
	x := &exporter{bridge: bridge{connection: c}}
	if err := x.login(""); err != nil {
		return err
	}
	x.version = x.decoder.Version
	if err := x.open(x); err != nil {
		return err
	}
	x.greet()
	// The window opens from one, so that a message which the other broker refuses
	// does not have those behind it sent again at each try.
	var requests []protocol.Request
	for window, announced := 1, 0; ; {
		if window > announced {
			x.submit((&linkwire.Control{Verb: linkwire.Credit, Prefetch: window}).Request())
			announced = window
		}
		var err error
		requests, err = x.receipts(requests[:0])
		x.submit(requests...)
		if err != nil {
			return err
		}
		c.worked = c.worked || len(requests) > 0
		window = min(window+len(requests), exportWindow)
	}
}

// receipts waits for frames, and returns an ACK for each RECEIPT among them.
// Each is a request of its own, because one that was purged meanwhile would fail the others.
func (x *exporter) receipts(acks []protocol.Request) ([]protocol.Request, error) {
	if err := x.fill(); err != nil {
		return acks, err
	}
	for {
		ok, err := x.next()
		ackID, messageID, _ := strings.Cut(x.frame.Get("receipt-id"), "@")
		switch {
		case err != nil && messageID != "":
			return acks, fmt.Errorf("sending the message %s: %w", messageID, err)
		case !ok:
			return acks, err
		case x.frame.Command == "RECEIPT":
			acks = append(acks, protocol.Request{Command: protocol.Ack, Flags: protocol.FlagQuiet, AckIDs: []string{ackID}})
		}
	}
}

// Send implements server.Peer.
func (x *exporter) Send(r *protocol.Reply) {
	if r.Command != protocol.Deliver {
		return
	}
	e := stompwire.Encoder{Version: x.version, Bytes: x.pending}
	e.Begin("SEND")
	e.Header("destination", stompwire.SpellDestination(r.Destination))
	e.Header("receipt", r.AckID+"@"+r.MessageID)
	e.Header(stompwire.ViaHeader, extendVia(r.Via, x.session.Broker()))
	if !strings.HasPrefix(r.ReplyTo, "temp-") { // no reply could come back to a temporary destination
		e.Optional("reply-to", stompwire.SpellDestination(r.ReplyTo))
	}
	e.Message(&r.Message)
	// ActiveMQ makes a TextMessage of a body without a length, and a BytesMessage of one with.
	if r.BodyKind == protocol.BodyBytes || strings.IndexByte(r.Body, 0) >= 0 {
		e.EndBytes(r.Body)
	} else {
		e.End(r.Body)
	}
	x.pending = e.Bytes
}
