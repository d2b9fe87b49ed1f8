package forward

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"strings"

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
	deliveries    unacknowledged

	leftCount int    // of the messages that are left on the other broker
	firstLeft string // names the first of them, and says why
	stopped   string // a topic whose subscription can deliver no more
}

type subscription struct {
	name        string // the same in every connection and over every protocol, because it names a durable subscription
	destination protocol.Destination
	leftCount   int
}

func importMessages(ctx context.Context, b bridge) error {
	m := &importer{bridge: b, outcome: make(chan *protocol.Error, 1), subscriptions: map[string]*subscription{}, deliveries: unacknowledged{}}
	if err := m.open(m); err != nil {
		return err
	}
	if err := m.client.login("womp-" + m.session.Broker()); err != nil {
		return err
	}
	var all []*subscription
	for _, d := range m.Destinations {
		all = append(all, &subscription{name: m.session.Broker() + stompwire.SpellDestination(d.String()), destination: d})
	}
	if err := m.subscribe(all...); err != nil {
		return err
	}
	return m.run(ctx)
}

func (m *importer) run(ctx context.Context) error {
	batches, held := m.receive(), m.srv.Budget().Requests.NewReservation(nil)
	defer held.Release()
	for {
		held.Force(int64(m.backlogBytes()))
		incoming := batches
		if m.backlogBytes() > maxBacklogBytes {
			incoming = nil
		}
		var err error
		select {
		case next := <-incoming:
			held.Force(int64(m.backlogBytes() + next.bytes()))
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

func (m *importer) subscribe(subscriptions ...*subscription) error {
	ids, err := m.client.subscribe(subscriptions)
	for i, id := range ids {
		m.subscriptions[id] = subscriptions[i]
	}
	return err
}

// importBatch stores the messages of a batch, and then returns the batch's error.
func (m *importer) importBatch(next batch) error {
	if len(next.receipts) > 0 && !m.announced {
		m.announce()
	}
	var messages []*incomingMessage
	for _, a := range next.messages {
		m.deliveries.add(a)
		if fault := m.completePut(a); fault == nil {
			messages = append(messages, a)
		} else if err := m.leave(a, fault); err != nil {
			return err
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
	if m.leftCount == 0 {
		m.firstLeft = fmt.Sprintf("%.100s in %.200s: %v", a.id, a.source, fault)
	}
	count := m.deliveries.markLeft(a)
	m.leftCount += count
	s := m.subscriptions[a.subscriptionID]
	if s == nil {
		return nil
	}
	s.leftCount += count
	switch {
	case s.leftCount != importPrefetch:
		return nil
	case s.destination.Kind == protocol.Topic:
		m.stopped = s.destination.String() // a durable subscription has only one consumer
		return nil
	}
	return m.subscribe(&subscription{name: m.session.Broker() + "/" + strconv.Itoa(len(m.subscriptions)), destination: s.destination})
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
