package forward

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/linkwire"
)

// exporter asks for a receipt for each message, and acknowledges the message on this broker when the receipt comes.
//
// By default it waits for each receipt before it sends the next message. A broker that refuses
// one message may still take the messages behind it, which have then overtaken the refused message,
// and are sent again if their receipts are lost with the connection.
type exporter struct {
	bridge

	mu          sync.Mutex
	unconfirmed []sentMessage // the oldest first
	// unsendable holds the NACKs of messages that the other broker could never take. Send must not submit them itself.
	unsendable    []protocol.Request
	hasUnsendable chan struct{}
}

// A sentMessage awaits its receipt.
type sentMessage struct {
	receipt, ackID, messageID, destination string
	sent                                   time.Time
}

// A sendError ended a connection while a message was on its way.
type sendError struct {
	message sentMessage
	cause   error
}

func (e *sendError) Error() string {
	return fmt.Sprintf("sending the message %s to %s: %v", e.message.messageID, e.message.destination, e.cause)
}

func (e *sendError) Unwrap() error { return e.cause }

func exportMessages(b bridge) error {
	x := &exporter{bridge: b, hasUnsendable: make(chan struct{}, 1)}
	if err := x.client.login(""); err != nil {
		return err
	}
	if err := x.open(x); err != nil {
		return err
	}
	x.announce()
	err := x.run()
	if m, ok := x.oldestUnconfirmed(); ok {
		return &sendError{m, err}
	}
	return err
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
			settled := x.acknowledgeReceipts(next.receipts)
			x.worked = x.worked || settled > 0
			if next.err != nil {
				return next.err
			}
			window = min(window+settled, max(x.MaxInFlight, 1))
		case <-x.hasUnsendable:
			x.deadLetterUnsendable()
		case <-ticker.C:
		}
		x.report(x.overdue())
	}
}

// acknowledgeReceipts acknowledges the message of each receipt, and returns how many there were.
// Each ACK is a request of its own, because a message that was purged meanwhile would fail the others.
func (x *exporter) acknowledgeReceipts(receipts []string) int {
	var acks []protocol.Request
	x.mu.Lock()
	for _, receipt := range receipts {
		if i := slices.IndexFunc(x.unconfirmed, func(m sentMessage) bool { return m.receipt == receipt }); i >= 0 {
			acks = append(acks, protocol.Request{Command: protocol.Ack, Flags: protocol.FlagQuiet, AckIDs: []string{x.unconfirmed[i].ackID}})
			x.unconfirmed = slices.Delete(x.unconfirmed, i, i+1)
		}
	}
	x.mu.Unlock()
	x.submit(acks...)
	return len(acks)
}

func (x *exporter) deadLetterUnsendable() {
	x.mu.Lock()
	nacks := x.unsendable
	x.unsendable = nil
	x.mu.Unlock()
	x.submit(nacks...)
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

// Send implements server.Peer.
func (x *exporter) Send(r *protocol.Reply) {
	if r.Command != protocol.Deliver {
		return
	}
	m := r.Message
	m.Via = extendVia(m.Via, x.session.Broker())
	if strings.HasPrefix(m.ReplyTo, "temp-") { // no reply could come back to a temporary destination
		m.ReplyTo = ""
	}
	receipt, err := x.client.appendSend(m, r.EntryNumber)

	x.mu.Lock()
	defer x.mu.Unlock()
	if err == nil {
		x.unconfirmed = append(x.unconfirmed, sentMessage{receipt, m.AckID, m.MessageID, m.Destination, time.Now()})
		return
	}
	x.unsendable = append(x.unsendable, protocol.Request{
		Command: protocol.Nack, Flags: protocol.FlagQuiet | protocol.FlagDead, AckIDs: []string{m.AckID},
		Reason: fmt.Sprintf("it cannot be sent to %s: %v", x.URL(), err),
	})
	select {
	case x.hasUnsendable <- struct{}{}:
	default:
	}
}
