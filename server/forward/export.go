package forward

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/bodytext"
	"github.com/wompmq/womp/server/internal/linkwire"
	"github.com/wompmq/womp/server/internal/stompwire"
)

// exporter sends each message with a receipt header, and acknowledges the message on this broker when the RECEIPT
// comes.
//
// By default it waits for each receipt before it sends the next message. A broker that refuses
// one SEND may still take the SENDs behind it, which have then overtaken the refused message,
// and are sent again if their receipts are lost with the connection.
type exporter struct {
	bridge

	mu          sync.Mutex
	unconfirmed []sentMessage // the oldest first
}

// A sentMessage awaits its receipt.
type sentMessage struct {
	ackID, messageID, destination string
	sent                          time.Time
}

func exportMessages(c *connection) error {
	x := &exporter{bridge: bridge{connection: c}}
	if err := x.login(""); err != nil {
		return err
	}
	if err := x.open(x); err != nil {
		return err
	}
	x.announce()
	err := x.run()
	if name, ok := x.failedDeclaration(err, false); ok {
		x.existingQueues = append(x.existingQueues, name)
		return errQueueExists
	}
	return x.explain(err)
}

func (x *exporter) run() error {
	batches, ticker := x.receive(), time.NewTicker(x.Heartbeat)
	defer ticker.Stop()
	// The window starts at one, so that the messages behind a refused message are not sent again at each try.
	for window, announced := 1, 0; ; {
		if window > announced {
			x.submit((&linkwire.Control{Verb: linkwire.Credit, Prefetch: window}).Request())
			announced = window
		}
		select {
		case next := <-batches:
			settled := x.acknowledgeReceipts(next.frames)
			x.worked = x.worked || settled > 0
			if next.err != nil {
				return next.err
			}
			window = min(window+settled, max(x.MaxInFlight, 1))
		case <-ticker.C:
		}
		x.report(x.overdue())
	}
}

// acknowledgeReceipts acknowledges the message of each RECEIPT, and returns how many there were.
// Each ACK is a request of its own, because a message that was purged meanwhile would fail the others.
func (x *exporter) acknowledgeReceipts(frames []*frame) int {
	var acks []protocol.Request
	x.mu.Lock()
	for _, f := range frames {
		if f.Command == "RECEIPT" {
			ackID := f.Get("receipt-id")
			acks = append(acks, protocol.Request{Command: protocol.Ack, Flags: protocol.FlagQuiet, AckIDs: []string{ackID}})
			if i := slices.IndexFunc(x.unconfirmed, func(m sentMessage) bool { return m.ackID == ackID }); i >= 0 {
				x.unconfirmed = slices.Delete(x.unconfirmed, i, i+1)
			}
		}
	}
	x.mu.Unlock()
	x.submit(acks...)
	return len(acks)
}

func (x *exporter) oldestUnconfirmed() (m sentMessage, ok bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if len(x.unconfirmed) == 0 {
		return m, false
	}
	return x.unconfirmed[0], true
}

// overdue describes a message whose receipt is late, or returns "".
func (x *exporter) overdue() string {
	m, ok := x.oldestUnconfirmed()
	if !ok || time.Since(m.sent) < x.Heartbeat {
		return ""
	}
	return fmt.Sprintf("the other broker has not confirmed the message %s for %s; that destination or that broker may be full", m.messageID, m.destination)
}

// explain adds the message that was on its way to the error that ended the connection.
func (x *exporter) explain(err error) error {
	m, ok := x.oldestUnconfirmed()
	if !ok {
		return err
	}
	var remote *remoteError
	if x.product == rabbitMQ && !errors.As(err, &remote) {
		err = fmt.Errorf("%w; RabbitMQ closes a connection when a full queue rejects a message", err)
	}
	return fmt.Errorf("sending the message %s to %s: %w", m.messageID, m.destination, err)
}

// Send implements server.Peer.
func (x *exporter) Send(r *protocol.Reply) {
	if r.Command != protocol.Deliver {
		return
	}
	now := time.Now()
	x.mu.Lock()
	x.unconfirmed = append(x.unconfirmed, sentMessage{r.AckID, r.MessageID, r.Destination, now})
	x.mu.Unlock()

	e := stompwire.Encoder{Version: x.version, Bytes: x.pending, Splices: &x.splices}
	x.declare(&e, r.Destination)
	e.Begin("SEND")
	e.Header("destination", x.remoteName(r.Destination))
	e.Header("receipt", r.AckID)
	e.Header(stompwire.ViaHeader, extendVia(r.Via, x.session.Broker()))
	if !strings.HasPrefix(r.ReplyTo, "temp-") { // no reply could come back to a temporary destination
		e.Optional("reply-to", stompwire.SpellDestination(r.ReplyTo))
	}
	m := r.Message
	m.ContentType = bodytext.ContentType(&m)
	if x.product == rabbitMQ {
		m = forRabbitMQ(m, x.Login, now)
	}
	e.Message(&m)
	// ActiveMQ makes a TextMessage of a body without a length, and a BytesMessage of one with.
	if r.BodyKind == protocol.BodyBytes || strings.IndexByte(r.Body, 0) >= 0 {
		e.EndBytes(r.Body)
	} else {
		e.End(r.Body)
	}
	x.pending = e.Bytes
}
