package forward

import (
	"errors"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/wompmq/womp/protocol"
)

const (
	// maxBacklogBytes is how much an importer keeps of refused messages before it stops reading.
	maxBacklogBytes = 16 << 20
	// tagAwaited marks the request whose reply the importer waits for.
	tagAwaited = 1
)

// isMessageFault reports whether a refusal lies in the message itself, so that another try would not help.
func isMessageFault(refusal *protocol.Error) bool {
	switch refusal.Code {
	case protocol.BadHeader, protocol.BadDestination, protocol.BadXML, protocol.XMLInBody, protocol.RuleFailed:
		return true
	case protocol.TooLarge:
		// The limits of the whole server, such as max-groups, share this code with those of one message,
		// such as an XPATH condition's. Only the text tells them apart.
		return !strings.HasPrefix(refusal.Text, "the server has its max-")
	}
	return false
}

// A backlog is a message that this broker refuses for now, and the messages behind it for the same destination.
type backlog struct {
	destination string
	messages    []*incomingMessage
	bytes       int
	refusal     *protocol.Error
	pause       time.Duration
	retryAt     time.Time
}

func (b *backlog) add(a *incomingMessage) {
	b.messages = append(b.messages, a)
	b.bytes += a.size
}

func (m *importer) backlogFor(a *incomingMessage) *backlog {
	if i := slices.IndexFunc(m.backlogs, func(b *backlog) bool { return b.destination == a.put.Destination }); i >= 0 {
		return m.backlogs[i]
	}
	return nil
}

func (m *importer) backlogBytes() (total int) {
	for _, b := range m.backlogs {
		total += b.bytes
	}
	return total
}

// firstDue returns the backlog that is to be tried next. There must be one.
func (m *importer) firstDue() *backlog {
	return slices.MinFunc(m.backlogs, func(x, y *backlog) int { return x.retryAt.Compare(y.retryAt) })
}

// nextRetry returns nil while there is no backlog.
func (m *importer) nextRetry() <-chan time.Time {
	if len(m.backlogs) == 0 {
		return nil
	}
	return time.After(time.Until(m.firstDue().retryAt))
}

// retry tries the first message of a backlog alone, and the others only if that one is taken.
func (m *importer) retry() error {
	due := m.firstDue()
	m.backlogs = slices.DeleteFunc(m.backlogs, func(b *backlog) bool { return b == due })
	if err := m.storeOne(due.messages[0]); err != nil {
		return err
	}
	if again := m.backlogFor(due.messages[0]); again != nil {
		again.pause = min(2*due.pause, maxPause)
		again.retryAt = time.Now().Add(again.pause)
	}
	return m.store(due.messages[1:])
}

// store uses one transaction, so that no message overtakes one that is refused.
// If that fails, it stores the messages one at a time.
func (m *importer) store(messages []*incomingMessage) error {
	var ready []*incomingMessage
	for _, a := range messages {
		if b := m.backlogFor(a); b != nil {
			b.add(a)
		} else {
			ready = append(ready, a)
		}
	}
	if len(ready) > 1 && !slices.ContainsFunc(ready, m.deliveries.isBehindLeftCopy) {
		if err := m.call(inTransaction(ready)...); err == nil {
			return m.acknowledge(ready...)
		}
	}
	for _, a := range ready {
		if b := m.backlogFor(a); b != nil {
			b.add(a)
		} else if err := m.storeOne(a); err != nil {
			return err
		}
	}
	return nil
}

func inTransaction(messages []*incomingMessage) []protocol.Request {
	const name = "import"
	requests := []protocol.Request{{Command: protocol.Begin, Transaction: name}}
	for _, a := range messages {
		r := a.request()
		r.Transaction = name
		requests = append(requests, r)
	}
	return append(requests, protocol.Request{Command: protocol.Commit, Transaction: name})
}

// storeOne acknowledges a message, leaves it, or starts a backlog with it. An error ends the connection.
func (m *importer) storeOne(a *incomingMessage) error {
	if m.deliveries.isBehindLeftCopy(a) {
		return m.leave(a, protocol.Errorf(protocol.BadFrame, "an earlier message with the same id is left"))
	}
	err := m.call(a.request())
	var refusal *protocol.Error
	switch {
	case err == nil:
		return m.acknowledge(a)
	case !errors.As(err, &refusal):
		return err
	case isMessageFault(refusal):
		return m.leave(a, refusal)
	}
	b := &backlog{destination: a.put.Destination, refusal: refusal, pause: minPause, retryAt: time.Now().Add(minPause)}
	b.add(a)
	m.backlogs = append(m.backlogs, b)
	return nil
}

func (m *importer) acknowledge(stored ...*incomingMessage) error {
	var acks []byte
	for _, a := range stored {
		acks = m.deliveries.markStored(a, acks)
	}
	m.worked = true
	return m.write(acks)
}

// call returns the outcome of the last request.
func (m *importer) call(requests ...protocol.Request) error {
	last := len(requests) - 1
	for i := range last {
		requests[i].Flags |= protocol.FlagQuiet
	}
	requests[last].Tag = tagAwaited
	m.submit(requests...)
	select {
	case err := <-m.outcome:
		if err != nil {
			return err
		}
		return nil
	case <-m.closed:
		return net.ErrClosed
	}
}

// Send implements server.Peer.
func (m *importer) Send(r *protocol.Reply) {
	if r.Tag == tagAwaited {
		m.outcome <- r.Err
	}
}
