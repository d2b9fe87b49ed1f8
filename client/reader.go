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

// greet sends CONNECT and reads its reply, before the connection is served.
func (conn *connection) greet(hello *protocol.Request) error {
	if _, err := conn.stream.Write(protocol.AppendRequest(nil, hello)); err != nil {
		return err
	}
	buffer := make([]byte, 1024)
	for {
		var reply protocol.Reply
		_, ok, err := conn.nextReply(&reply)
		switch {
		case err != nil:
			// The framer's own advice is for a peer that types requests.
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

// dispatchAll hands out the replies that one read brought. It wakes senders and
// consumers only at the end, so that each finds a batch of work.
func (conn *connection) dispatchAll(reply *protocol.Reply) error {
	c := conn.client
	var fed []*Subscription
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		conn.heard = true
		for _, s := range fed {
			s.fed = false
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
			fed = conn.deliver(reply, fed)
			continue
		}
		c.mu.Lock()
		err = conn.answer(reply, frame)
		c.mu.Unlock()
		if err != nil {
			return err
		}
	}
}

// deliver hands a pushed message to its subscription, and adds that to fed, or
// to the Request that waits for it.
func (conn *connection) deliver(reply *protocol.Reply, fed []*Subscription) []*Subscription {
	c := conn.client
	d := newDelivery(conn, reply)
	c.mu.Lock()
	defer c.mu.Unlock()
	if s := c.subscriptions[reply.Subscription]; s != nil {
		s.receive(d)
		if !s.fed {
			s.fed, fed = true, append(fed, s)
		}
	} else if q := c.inquiries[d.CorrelationID]; q != nil && d.ackID == "" {
		q.end(&d.Message, nil)
	}
	return fed
}

// answer gives a reply to the request that it belongs to. An error ends the
// connection.
func (conn *connection) answer(reply *protocol.Reply, frame string) error {
	var refusal error
	if reply.Err != nil {
		refusal = reply.Err
	}
	var head *expectation
	if conn.expected.len() > 0 {
		head = &conn.expected.all()[0]
	}

	if refusal != nil && endsConnection(reply) {
		if head != nil && head.call != nil && head.call.request.Command == reply.Command && reply.Err.Code != protocol.StoreFailed {
			head.call.sent = false // it was not run, so it is safe to ask again
		}
		return refusal
	}

	answered := conn.gets[reply.RequestID]
	switch {
	case reply.Command == protocol.Ack && reply.RequestID != "":
		conn.quietAckRefused(reply.RequestID)
		return nil
	case answered != nil:
		delete(conn.gets, reply.RequestID)
	case head == nil && refusal != nil && reply.Command == 0:
		// A frame too long to be read has no request-id, and only a GET is left
		// to have been it. Asking again would never end.
		for id, get := range conn.gets {
			delete(conn.gets, id)
			get.answered = true
			conn.endCall(get, refusal)
		}
		return refusal
	case head == nil || !head.accepts(reply.Command):
		return errors.Join(fmt.Errorf("the server sent a %v reply that answers nothing", reply.Command), refusal)
	case head.call != nil:
		answered = conn.expected.pop().call
	default:
		if conn.client.outbox.answered(&head.transmission, reply) {
			conn.expected.pop()
		}
		return nil
	}
	answered.answered, answered.reply, answered.frame = true, *reply, frame
	conn.endCall(answered, refusal)
	return nil
}

// endsConnection reports whether an error is about the server or the whole
// connection, and so no verdict on any request.
func endsConnection(reply *protocol.Reply) bool {
	unreadable := reply.Err.Code == protocol.TooLarge || reply.Err.Code == protocol.BadXML
	return meansTryAgain(reply.Err) || reply.Command == 0 && !unreadable
}

// accepts reports whether a reply can be to this request. One to a frame that
// the server could not read has no command.
func (e *expectation) accepts(command protocol.Command) bool {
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
