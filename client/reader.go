package client

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/wompmq/womp/protocol"
)

const readBytes = 64 << 10

var errServerClosed = errors.New("the server closed the connection")

// handshake sends CONNECT and reads the reply, before the reader and the writer start.
func (conn *connection) handshake(connectRequest *protocol.Request) error {
	if _, err := conn.stream.Write(protocol.AppendRequest(nil, connectRequest)); err != nil {
		return err
	}
	buffer := make([]byte, 1024)
	for {
		var reply protocol.Reply
		_, ok, err := conn.nextReply(&reply)
		switch {
		case err != nil:
			// The framer's error is not used, because it advises a person who types
			// requests.
			line, _, _ := bytes.Cut(bytes.TrimRight(buffer, "\x00"), []byte("\n"))
			return fmt.Errorf("it does not speak WOMP on this port: it sent %.40q", bytes.TrimSpace(line))
		case ok && reply.Err != nil:
			return reply.Err
		case ok:
			return nil
		}
		if err := conn.fill(buffer); err != nil {
			return err
		}
	}
}

// fill reads once from the socket into the framer.
func (conn *connection) fill(buffer []byte) error {
	n, err := conn.stream.Read(buffer)
	if n > 0 {
		conn.framer.Feed(buffer[:n])
		return nil
	}
	if errors.Is(err, io.EOF) {
		return errServerClosed
	}
	return err
}

// nextReply parses the next frame, if a whole one has been read.
func (conn *connection) nextReply(reply *protocol.Reply) (frame string, ok bool, err error) {
	next, ok := conn.framer.Next()
	if !ok {
		return "", false, nil
	}
	if next.Err != nil {
		return "", false, next.Err
	}
	return next.XML, true, protocol.ParseReply(next.XML, reply)
}

func (conn *connection) read() {
	buffer := make([]byte, readBytes)
	var reply protocol.Reply
	var err error
	for err == nil {
		if err = conn.fill(buffer); err == nil {
			err = conn.dispatchAll(&reply)
		}
	}
	conn.fail(err)
}

// dispatchAll dispatches the replies from one read. It wakes senders and consumers only
// at the end, so that each of them finds a batch of work.
func (conn *connection) dispatchAll(reply *protocol.Reply) error {
	c := conn.client
	var toWake []*Subscription
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		conn.serverActive = true
		for _, s := range toWake {
			s.wakePending = false
			s.changed.broadcast()
		}
		if c.outbox.hasRoom() {
			c.outbox.room.broadcast()
		}
		if c.outbox.hasNext() {
			conn.wake()
		}
	}()

	for {
		frame, ok, err := conn.nextReply(reply)
		if err != nil {
			return fmt.Errorf("the server's reply cannot be read: %s", err.Error())
		}
		if !ok {
			return nil
		}
		if reply.Status == 0 && reply.Command == protocol.Deliver {
			toWake = conn.deliver(reply, toWake)
			continue
		}
		c.mu.Lock()
		err = conn.handleReply(reply, frame)
		c.mu.Unlock()
		if err != nil {
			return err
		}
	}
}

// deliver passes a pushed message to its subscription, or to the Request that waits for
// it. It returns toWake with the subscription added.
func (conn *connection) deliver(reply *protocol.Reply, toWake []*Subscription) []*Subscription {
	c := conn.client
	d := newDelivery(conn, reply)
	c.mu.Lock()
	defer c.mu.Unlock()
	if s := c.subscriptions[reply.Subscription]; s != nil {
		s.receive(d)
		if !s.wakePending {
			s.wakePending = true
			toWake = append(toWake, s)
		}
	} else if request := c.pendingRequests[d.CorrelationID]; request != nil && d.ackID == "" {
		request.end(&d.Message, nil)
	}
	return toWake
}

// handleReply passes a reply to the request that it answers. An error ends the
// connection.
func (conn *connection) handleReply(reply *protocol.Reply, frame string) error {
	var refusal error
	if reply.Err != nil {
		refusal = reply.Err
	}
	var head *outgoingRequest
	if conn.expected.Len() > 0 {
		head = &conn.expected.Items()[0]
	}

	if refusal != nil && endsConnection(reply) {
		if head != nil && head.call != nil && head.call.request.Command == reply.Command && reply.Err.Code != protocol.StoreFailed {
			head.call.sent = false // the server did not run the request, so sending it again is safe
		}
		return refusal
	}

	matched := conn.gets[reply.RequestID]
	switch {
	case reply.Command == protocol.Ack && reply.RequestID != "":
		conn.quietAckRefused(reply.RequestID)
		return nil
	case matched != nil:
		delete(conn.gets, reply.RequestID)
	case head == nil && refusal != nil && reply.Command == 0:
		// The reply to a frame that is too long to read has no request-id, and only
		// GETs are outstanding, so the frame was a GET. Resending the GETs would loop
		// for ever.
		for id, get := range conn.gets {
			delete(conn.gets, id)
			get.answered = true
			conn.endCall(get, refusal)
		}
		return refusal
	case head == nil || !head.accepts(reply.Command):
		return errors.Join(fmt.Errorf("the server sent a %v reply that answers nothing", reply.Command), refusal)
	case head.call != nil:
		matched = head.call
		conn.expected.Drop(1)
	default:
		last := conn.client.outbox.handleReply(&head.transmission, reply)
		if last {
			conn.expected.Drop(1)
		}
		return nil
	}
	matched.answered, matched.reply, matched.frame = true, *reply, frame
	conn.endCall(matched, refusal)
	return nil
}

// endsConnection reports whether an error is about the server or the whole connection,
// and so is not the outcome of any request.
func endsConnection(reply *protocol.Reply) bool {
	unreadable := reply.Err.Code == protocol.TooLarge || reply.Err.Code == protocol.BadXML
	return isServerUnavailable(reply.Err) || reply.Command == 0 && !unreadable
}

// accepts reports whether a reply can be to this request. A reply to a frame that the
// server could not read has no command.
func (e *outgoingRequest) accepts(command protocol.Command) bool {
	switch {
	case command == 0:
		return true
	case e.call != nil:
		return command == e.call.request.Command
	case e.form == asPut:
		return command == protocol.Put
	}
	return command == protocol.Begin || command == protocol.Ack || command == protocol.Put || command == protocol.Commit
}
