package broker

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/broker/internal/dest"
	"github.com/wompmq/womp/server/broker/internal/federation"
	"github.com/wompmq/womp/server/broker/internal/route"
	"github.com/wompmq/womp/server/internal/record"
	"github.com/wompmq/womp/store"
)

// Load makes a broker of what a log has kept. It leaves a step open, which the
// caller ends. The broker must not serve until the log has committed that step.
func Load(state State, o Options, now Time) (*Broker, error) {
	b := newBroker(o, now)
	l := &loader{Broker: b, byNumber: map[uint32]*queue{}, due: map[uint64]int64{}, placeholders: map[uint64]bool{}}
	l.byNumber[record.ScheduleQueue] = b.schedules.queue
	l.prepared = newStoredBranches()
	if err := state.Values(l.restoreValue); err != nil {
		return nil, err
	}
	b.ids.Start(l.name, l.ceiling, now.Wall)
	if l.name == "" {
		b.journal.Batch.Set(record.KeyBroker, b.Name())
	}
	l.prepared.claimParts(b, &l.commits)
	l.commits.finishRestore(b)
	b.duplicates.FinishRestore()
	b.producers.FinishRestore()
	if err := state.Entries(l.restoreEntry); err != nil {
		return nil, err
	}
	for _, number := range slices.Sorted(maps.Keys(l.byNumber)) {
		l.finishQueue(l.byNumber[number])
	}
	l.endedConsumer = &consumer{conn: &Conn{broker: b, closed: true, released: true}, ended: true, needsAcks: true}
	l.restoreTransfers()
	l.sortUncommitted()
	l.restoreAcknowledged()
	b.Begin(now)
	return b, b.Configure(o.Config, o.Users)
}

// A loader holds what is needed only until the broker is whole.
type loader struct {
	*Broker
	name         string
	ceiling      uint64
	byNumber     map[uint32]*queue
	due          map[uint64]int64 // by entry id, where that is yet to come
	placeholders map[uint64]bool  // the entry ids that a dead letter names
	transfers    []storedTransfer
	commits      interruptedCommits
	prepared     storedBranches

	endedConsumer *consumer // has the deliveries that outlived the stop
}

// A storedTransfer is an entry that was in doubt with another broker.
type storedTransfer struct {
	queuedEntry
	label  string
	ticket uint64
}

func (l *loader) restoreValue(key, value string) (err error) {
	key, value = strings.Clone(key), strings.Clone(value)
	switch key {
	case store.FormatKey:
		err = l.journal.RestoreFormat(value)
	case record.KeyBroker:
		l.name = value
	case record.KeyLinkSecret:
		l.links.RestoreSecret(value)
	case record.KeyIDCeiling:
		l.ceiling, err = strconv.ParseUint(value, 10, 64)
	case record.KeyQueueNumber:
		_, err = l.restoreQueueNumber(value)
	default:
		kind, name, _ := strings.Cut(key, "/")
		err = l.restoreNamedValue(kind+"/", name, value)
	}
	if err != nil {
		return fmt.Errorf("the stored value %q: %w", key, err)
	}
	return nil
}

func (l *loader) restoreQueueNumber(decimal string) (uint32, error) {
	number, err := strconv.ParseUint(decimal, 10, 32)
	l.queues.lastNumber = max(l.queues.lastNumber, uint32(number))
	return uint32(number), err
}

func (l *loader) restoreNamedValue(kind, name, value string) (err error) {
	var q *queue
	switch kind {
	case record.KeyDuplicateID:
		return l.duplicates.Restore(name, value)
	case record.KeyProducer:
		return l.producers.Restore(name, value)
	case record.KeyChannel:
		return l.links.RestoreChannel(name, value)
	case record.KeyCommit:
		l.commits.restoreOpen(name)
		return nil
	case record.KeyCommitPart:
		return l.commits.restorePart(name, value)
	case record.KeyBranch:
		return l.prepared.restore(name, value)
	case record.KeyQueue:
		stored, err := record.DecodeQueue(value)
		if err != nil {
			return err
		}
		q = l.newQueue(protocol.Destination{Kind: protocol.Queue, Name: stored.Name})
		q.creator = l.quotas.Account(stored.Creator)
	case record.KeySubscription:
		s, err := decodeSubscription(value)
		if err != nil {
			return err
		}
		q = l.addSubscription(s)
		if flaw := s.selector.Flaw(); flaw != nil {
			l.logger.Warn("a durable subscription's selector has a mistake", "subscription", q.name, "cause", flaw.Text)
		}
		if federation.IsRelayClientID(s.clientID) {
			s.relay = l.links.RestoreRelay(federation.RelayID{ClientID: s.clientID, Name: s.name}, q.linkHandle(), s.topics)
		}
	default:
		return errors.New("its kind is unknown to this version of womp: use a newer womp")
	}
	q.number, err = l.restoreQueueNumber(name)
	l.byNumber[q.number] = q
	return err
}

func decodeSubscription(value string) (*subscription, error) {
	stored, err := record.DecodeSubscription(value)
	if err != nil {
		return nil, err
	}
	s := &subscription{
		subscriptionID: subscriptionID{stored.ClientID, stored.Name}, durable: true,
		selectorText: stored.Selector, noLocal: stored.NoLocal, shared: stored.Shared, owner: stored.Owner,
	}
	for _, topic := range stored.Topics {
		s.topics = append(s.topics, dest.ParseStored(topic))
	}
	s.selector, err = route.CompileAccepted(s.selectorText)
	return s, err
}

func (l *loader) restoreEntry(stored store.Entry) error {
	l.ids.Skip(stored.ID)
	q := l.byNumber[stored.Queue]
	if q == nil || l.commits.removes(stored.ID) {
		// The server stopped before it had cleared the entry away.
		l.journal.Batch.Remove(stored.ID)
		return nil
	}
	meta, metaErr := record.DecodeMeta(stored.Meta)
	state, stateErr := record.DecodeState(stored.State, &meta)
	if err := cmp.Or(metaErr, stateErr); err != nil {
		return fmt.Errorf("a stored message in %s: %w", q.name, err)
	}
	template := backlog.Entry{
		ID: stored.ID, Message: meta.Message, Timestamp: meta.Timestamp, Expires: state.Expires, Size: uint32(stored.Size),
		Deliveries: state.Deliveries, Failures: state.Failures, Priority: meta.Priority, Flags: backlog.Persistent | backlog.Stored,
	}
	if q.holdsSchedules() {
		if err := l.schedules.restore(&template, &meta, &state); err != nil {
			return fmt.Errorf("a stored schedule: %w", err)
		}
	}
	switch {
	case state.Topic != "":
		template.Topic = l.topic(dest.ParseStored(state.Topic)).handle
	case q.subscription != nil:
		template.Topic = l.topic(q.subscription.topics[0]).handle
	}
	if state.Transfer != "" {
		l.transfers = append(l.transfers, storedTransfer{queuedEntry{q, template.Ref()}, state.Transfer, state.Ticket})
	}
	if state.Due > l.wall.Now() {
		l.due[stored.ID] = state.Due
	}
	var death *backlog.Death
	if state.Origin != "" {
		death = &backlog.Death{Origin: state.Origin, Reason: state.Reason, Placeholder: state.Placeholder}
		if state.Placeholder != 0 {
			l.placeholders[state.Placeholder] = true
		}
	}
	e := q.messages.Restore(&template, meta.Key, death)
	q.joinGroupAndTopic(e, meta.Group)
	l.prepared.noteEntry(q, e)
	if g := q.groupOf(e); g != nil && e.State() != backlog.Uncommitted {
		g.waiting.Push(e.Ref())
		if state.Held {
			q.messages.SetState(e, backlog.Held)
		}
	}
	q.charge(e, l.quotas.Account(meta.Sender))
	return nil
}

// finishQueue puts a queue's entries, which came in the order of the files, in order of arrival, and has them wait.
func (l *loader) finishQueue(q *queue) {
	if q.subscription == nil && !q.holdsSchedules() {
		l.addQueue(q)
	}
	for _, g := range q.groups.All {
		slices.SortFunc(g.waiting.Items(), backlog.ByArrival)
	}
	q.messages.FinishRestore(func(e *backlog.Entry) {
		if e.State() == backlog.Uncommitted {
			l.prepared.addUncommitted(q, e, l.due[e.ID])
			return
		}
		// A placeholder lacks its dead letter only after a salvage, and then it is the message's last copy.
		if e.State() != backlog.Held || !l.placeholders[e.ID] {
			q.enqueue(e, l.due[e.ID])
			q.updateCharge(e)
		}
	})
}

// restoreTransfers puts the entries that were in doubt back in flight, with a consumer that has ended.
func (l *loader) restoreTransfers() {
	slices.SortFunc(l.transfers, func(x, y storedTransfer) int { return cmp.Compare(x.ticket, y.ticket) })
	for _, t := range l.transfers {
		d := l.restoreDelivery(t.queuedEntry, t.ticket)
		d.findEntry().Flags |= backlog.InDoubt
		l.links.RestoreTransfer(t.label, d.linkID())
	}
}

// restoreDelivery puts a waiting entry in flight.
func (l *loader) restoreDelivery(in queuedEntry, serial uint64) *delivery {
	q, e, d := in.queue, in.queue.messages.Find(in.entry), l.deliveries.allocate()
	d.serial, d.consumer, d.queue, d.entry, d.size, d.emitted, d.written = serial, l.endedConsumer, q, in.entry, e.Size, true, true
	q.messages.CancelDelay(e)
	q.messages.SetState(e, backlog.InFlight)
	d.group = q.groupOf(e)
	if g := d.group; g != nil {
		g.removeWaiting(in.entry)
		g.holder = d.consumer.conn
		g.unacknowledged++
		g.update()
	}
	return d
}
