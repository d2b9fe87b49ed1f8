package forward

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/stompwire"
)

// importPrefetch is the most unacknowledged messages of one subscription.
const importPrefetch = 1000

// importer acknowledges each message on the other broker once it is whole and synced here.
//
// It never ends a connection or sends a NACK because of one message. The other broker would
// count a redelivery each time, and in the end dead-letter or drop the message. A message that
// cannot be imported is left unacknowledged, and one that may fit later is tried again from memory.
type importer struct {
	bridge
	outcome       chan *protocol.Error
	subscriptions map[string]*subscription // by id
	backlogs      []*backlog

	leftCount int    // of the messages that are left on the other broker
	firstLeft string // names the first of them, and says why
	stopped   string // a topic whose subscription can deliver no more
}

type subscription struct {
	destination protocol.Destination
	leftCount   int
}

func importMessages(ctx context.Context, c *connection) error {
	m := &importer{bridge: bridge{connection: c}, outcome: make(chan *protocol.Error, 1), subscriptions: map[string]*subscription{}}
	if err := c.open(m); err != nil {
		return err
	}
	if err := m.login("womp-" + c.session.Broker()); err != nil {
		return err
	}
	if err := m.subscribeToAll(); err != nil {
		return err
	}
	err := m.run(ctx)
	if name, ok := m.failedDeclaration(err, true); ok {
		m.existingQueues = append(m.existingQueues, name)
		return errQueueExists
	}
	return err
}

func (m *importer) run(ctx context.Context) error {
	batches := m.receive()
	for {
		incoming := batches
		if m.backlogBytes() > maxBacklogBytes {
			incoming = nil
		}
		var err error
		select {
		case next := <-incoming:
			err = m.importBatch(next)
		case <-m.nextRetry():
			err = m.retry()
		case <-m.closed:
			err = net.ErrClosed
		case <-ctx.Done():
			err = net.ErrClosed
		}
		if err != nil {
			return err
		}
		m.report(m.problem())
	}
}

// subscribeToAll declares every queue first, so that no message is on its way if a declaration fails.
func (m *importer) subscribeToAll() error {
	e := stompwire.Encoder{Version: m.version}
	for _, d := range m.Destinations {
		m.declare(&e, d.String())
	}
	for i, d := range m.Destinations {
		m.beginSubscribe(&e, m.session.Broker()+stompwire.SpellDestination(d.String()), d)
		if i == len(m.Destinations)-1 {
			e.Header("receipt", "subscribed")
		}
		e.End("")
	}
	return m.write(e.Bytes)
}

// beginSubscribe gives each header in ActiveMQ's spelling and in RabbitMQ's.
func (m *importer) beginSubscribe(e *stompwire.Encoder, id string, d protocol.Destination) {
	m.subscriptions[id] = &subscription{destination: d}
	e.Begin("SUBSCRIBE")
	e.Header("destination", m.remoteName(d.String()))
	e.Header("id", id)
	e.Header("ack", "client-individual")
	e.Number("activemq.prefetchSize", importPrefetch)
	e.Number("prefetch-count", importPrefetch)
	e.Header(stompwire.ViaHeader, "true")
	if d.Kind == protocol.Topic {
		e.Header("activemq.subscriptionName", id)
		e.Header("durable", "true")
		e.Header("auto-delete", "false")
	}
}

// importBatch stores the messages of a batch, and then returns the batch's error.
func (m *importer) importBatch(next batch) error {
	var messages []*incomingMessage
	for _, f := range next.frames {
		switch f.Command {
		case "RECEIPT":
			m.announce()
		case "MESSAGE":
			a, fault := m.read(f, time.Now())
			if fault == nil {
				messages = append(messages, a)
			} else if err := m.leave(a, fault); err != nil {
				return err
			}
		}
	}
	if err := m.store(messages); err != nil {
		return err
	}
	return next.err
}

// leave gives up a message, which stays unacknowledged on the other broker. Once such messages
// fill the prefetch of a queue's subscription, a new subscription takes the messages behind them.
func (m *importer) leave(a *incomingMessage, fault *protocol.Error) error {
	m.leftCount++
	if m.leftCount == 1 {
		m.firstLeft = fmt.Sprintf("%.100s in %.200s: %v", a.id, a.source, fault)
	}
	s := a.subscription
	if s == nil {
		return nil
	}
	s.leftCount++
	switch {
	case s.leftCount != importPrefetch:
		return nil
	case s.destination.Kind == protocol.Topic:
		m.stopped = s.destination.String() // a durable subscription has only one consumer
		return nil
	}
	e := stompwire.Encoder{Version: m.version}
	m.beginSubscribe(&e, m.session.Broker()+"/"+strconv.Itoa(len(m.subscriptions)), s.destination)
	e.End("")
	return m.write(e.Bytes)
}

// problem says why some messages are not imported, or returns "".
func (m *importer) problem() string {
	var parts []string
	if len(m.backlogs) > 0 {
		parts = append(parts, fmt.Sprintf("messages for %s wait on the other broker: %v", m.backlogs[0].destination, m.backlogs[0].refusal))
	}
	if m.stopped != "" {
		parts = append(parts, fmt.Sprintf("%s has stopped behind %d messages that cannot be imported", m.stopped, importPrefetch))
	}
	switch {
	case m.leftCount == 1:
		parts = append(parts, "1 message is left on the other broker, "+m.firstLeft)
	case m.leftCount > 1:
		parts = append(parts, fmt.Sprintf("%d messages are left on the other broker; the first is %s", m.leftCount, m.firstLeft))
	}
	return strings.Join(parts, "; ")
}
