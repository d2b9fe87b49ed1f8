package forward

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/config"
	"github.com/wompmq/womp/server/internal/stompwire"
)

// RabbitMQ has two spellings of a queue, and neither is enough alone. /queue/NAME declares a
// plain queue, which fails if NAME exists with a type or arguments of its own. /amq/queue/NAME
// declares nothing, and RabbitMQ confirms and discards what is sent there if NAME does not exist.
//
// So a bridge first declares each queue, and then uses /amq/queue/NAME. A declaration that fails
// for the queue's arguments proves that the queue exists. The failure ends the connection, and
// the link's next connection leaves that declaration out.

// maxExpiration is the longest expiration that RabbitMQ accepts, in milliseconds: ten years.
const maxExpiration = 10 * 365 * 24 * 60 * 60 * 1000

// errQueueExists ends a connection that has added a queue to its link's existingQueues.
var errQueueExists = errors.New("the queue exists on RabbitMQ, and must not be declared")

// declaredQueues are the names that one connection has declared, and those that it need not declare.
type declaredQueues struct {
	existing []string // a copy of the link's existingQueues, which the link changes while Send may still run

	mu    sync.Mutex
	names map[string]bool
}

// add reports whether name is new.
func (q *declaredQueues) add(name string) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.names[name] {
		return false
	}
	if q.names == nil {
		q.names = map[string]bool{}
	}
	q.names[strings.Clone(name)] = true
	return true
}

// namedIn returns the queue that an error of RabbitMQ speaks of. RabbitMQ cuts a long error short.
func (q *declaredQueues) namedIn(detail string) (name string, ok bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	_, quoted, found := strings.Cut(detail, " queue '")
	if !found {
		return "", false
	}
	start, isCut := strings.CutSuffix(quoted, "...")
	var matches []string
	for name := range q.names {
		full := strings.ReplaceAll(name, "%2F", "/") + "' in vhost '"
		if strings.HasPrefix(quoted, full) || isCut && strings.HasPrefix(full, start) {
			matches = append(matches, name)
		}
	}
	if len(matches) != 1 {
		return "", false
	}
	return matches[0], true
}

// remoteName returns a destination of this broker as the other broker spells it.
func (c *stompClient) remoteName(destination string) string {
	if c.product != rabbitMQ {
		return stompwire.SpellDestination(destination)
	}
	if name, ok := strings.CutPrefix(destination, "queue://"); ok {
		return "/amq/queue/" + escapeSlashes(name)
	}
	return "/topic/" + escapeSlashes(strings.TrimPrefix(destination, "topic://"))
}

func escapeSlashes(name string) string { return strings.ReplaceAll(name, "/", "%2F") }

// declare adds the frames that make sure of a queue on RabbitMQ, if it needs them. A SEND in
// an aborted transaction declares its queue and sends nothing.
func (c *stompClient) declare(e *stompwire.Encoder, destination string) {
	name, isQueue := strings.CutPrefix(destination, "queue://")
	if c.product != rabbitMQ || !isQueue || slices.Contains(c.declared.existing, name) {
		return
	}
	if isNew := c.declared.add(name); !isNew {
		return
	}
	for _, command := range []string{"BEGIN", "SEND", "ABORT"} {
		e.Begin(command)
		e.Header("transaction", "declare")
		if command == "SEND" {
			e.Header("destination", "/queue/"+escapeSlashes(name))
		}
		e.End("")
	}
}

// explain returns what the error that ended the connection means, if the other broker is RabbitMQ.
func (c *stompClient) explain(err error) error {
	if name, ok := c.failedDeclaration(err, c.Mode == config.Import); ok {
		c.existingQueues = append(c.existingQueues, name)
		return errQueueExists
	}
	var sending *sendError
	var remote *remoteError
	if c.product == rabbitMQ && errors.As(err, &sending) && !errors.As(err, &remote) {
		return fmt.Errorf("%w; RabbitMQ closes a connection when a full queue rejects a message", err)
	}
	return err
}

// failedDeclaration returns the queue that err says cannot be declared, if the bridge can
// safely use that queue as it is. An import can also do so when its login may not declare the
// queue, because RabbitMQ refuses a subscription to a queue that does not exist.
func (c *stompClient) failedDeclaration(err error, importing bool) (name string, ok bool) {
	var remote *remoteError
	if !errors.As(err, &remote) {
		return "", false
	}
	exists := strings.HasPrefix(remote.detail, "PRECONDITION_FAILED - inequivalent arg")
	forbidden := strings.HasPrefix(remote.detail, "ACCESS_REFUSED")
	if exists || forbidden && importing {
		return c.declared.namedIn(remote.detail)
	}
	return "", false
}

// isProcessingError reports whether err is RabbitMQ's answer to a frame that came after a failed one.
func isProcessingError(err error) bool {
	var remote *remoteError
	return errors.As(err, &remote) && remote.message == "Processing error"
}

// awaitCause reads on to the ERROR that names the failure, which RabbitMQ sends after any
// processing errors. It returns processingError if none comes.
func (c *stompClient) awaitCause(processingError error) error {
	defer time.AfterFunc(connectTime, c.closeSocket).Stop()
	for {
		f, err := c.next()
		if f == nil && err == nil {
			_, err = c.decoder.Fill(c)
		}
		var remote *remoteError
		switch {
		case err == nil || isProcessingError(err):
		case errors.As(err, &remote):
			return err
		default:
			return processingError
		}
	}
}

// forRabbitMQ returns m with its time to live as the header expiration. An x-header that
// RabbitMQ would take as an instruction, and refuse the message for, gets another name.
func forRabbitMQ(m protocol.Message, login string, now time.Time) protocol.Message {
	m.XHeaders = slices.Clone(m.XHeaders)
	for i, h := range m.XHeaders {
		var rename bool
		switch h.Name {
		case "expiration":
			n, err := strconv.ParseUint(h.Value, 10, 64)
			rename = m.TimeToLive > 0 || err != nil || n > maxExpiration
		case "user-id":
			rename = h.Value != login
		case "CC", "BCC":
			rename = true
		}
		if rename {
			m.XHeaders[i].Name = "original-" + h.Name
		}
	}
	if left := m.Timestamp + m.TimeToLive.Milliseconds() - now.UnixMilli(); m.TimeToLive > 0 && left <= maxExpiration {
		m.XHeaders = append(m.XHeaders, protocol.XHeader{Name: "expiration", Value: strconv.FormatInt(max(left, 0), 10)})
	}
	return m
}

// readExpiration turns RabbitMQ's header expiration into expires, which is the earlier of the
// two if the frame has both. RabbitMQ does not tell how long the message has waited.
func readExpiration(f *stompwire.Frame, now time.Time) *protocol.Error {
	remove := func(name string) {
		f.Headers = slices.DeleteFunc(f.Headers, func(h stompwire.Header) bool { return h.Name == name })
	}
	text := f.Get("expiration")
	if text == "" {
		if f.Get("x-first-death-reason") != "" {
			remove("expires") // RabbitMQ has dead-lettered the message, and a dead letter does not expire
		}
		return nil
	}
	milliseconds, err := stompwire.ParseNumber("expiration", text)
	if err != nil {
		return err
	}
	expires := now.UnixMilli() + min(milliseconds, maxExpiration)
	if given, err := stompwire.ParseNumber("expires", f.Get("expires")); err == nil && given > 0 {
		expires = min(expires, given)
	}
	remove("expiration")
	remove("expires")
	f.Headers = append(f.Headers, stompwire.Header{Name: "expires", Value: strconv.FormatInt(expires, 10)})
	return nil
}
