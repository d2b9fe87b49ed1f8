package record

import (
	"encoding/binary"

	"github.com/wompmq/womp/store"
)

const (
	maxPriority = 9

	// The most bytes that a field takes, not counting a text itself.
	numberFieldBytes = 1 + binary.MaxVarintLen64
	textFieldBytes   = 1 + binary.MaxVarintLen32
)

// Meta is what a restart needs to know of a message without reading its content.
// All the entries of a message share it. Times are milliseconds since 1970, or 0 for none.
type Meta struct {
	Message                 uint64
	Timestamp, Expires, Due int64
	Priority                uint8
	Key, Group              string
	Sender                  string // the user whose max-store the message counts against, if any
	Schedule                string // an encoded Schedule, if the entry is in ScheduleQueue
	Headers                 HeaderChecksum
}

const (
	// This field comes twice if there is a HeaderChecksum, which is then its first value. Every
	// version takes the last value as the message's number, so the checksum needs no newer format.
	metaMessage   = 1
	metaTimestamp = 2
	metaPriority  = 3
	metaExpires   = 4
	metaDue       = 5
	metaKey       = 6
	metaGroup     = 7
	metaSchedule  = 8
	metaSender    = SkippableText
)

// Append appends the encoding of m.
func (m *Meta) Append(dst []byte) []byte {
	dst = AppendNumberField(dst, metaMessage, uint64(m.Headers))
	dst = AppendNumberField(dst, metaMessage, m.Message)
	dst = AppendNumberField(dst, metaTimestamp, m.Timestamp)
	dst = AppendNumberField(dst, metaPriority, uint64(m.Priority))
	dst = AppendNumberField(dst, metaExpires, m.Expires)
	dst = AppendNumberField(dst, metaDue, m.Due)
	dst = AppendTextField(dst, metaKey, m.Key)
	dst = AppendTextField(dst, metaGroup, m.Group)
	dst = AppendTextField(dst, metaSchedule, m.Schedule)
	return AppendTextField(dst, metaSender, m.Sender)
}

// SenderPrice is what a meta's Sender adds to ContentPrice.
func SenderPrice(sender string) int64 {
	if sender == "" {
		return 0
	}
	return int64(textFieldBytes + len(sender))
}

// DecodeMeta is the inverse of Meta.Append.
func DecodeMeta(encoded []byte) (m Meta, err error) {
	f := NewReader(encoded)
	for f.More() {
		switch tag := f.Tag(); tag {
		case metaMessage:
			m.Headers, m.Message = HeaderChecksum(m.Message), f.Number()
		case metaTimestamp:
			m.Timestamp = int64(f.Number())
		case metaPriority:
			m.Priority = uint8(min(f.Number(), maxPriority))
		case metaExpires:
			m.Expires = int64(f.Number())
		case metaDue:
			m.Due = int64(f.Number())
		case metaKey:
			m.Key = f.Text()
		case metaGroup:
			m.Group = f.Text()
		case metaSchedule:
			m.Schedule = f.Text()
		case metaSender:
			m.Sender = f.Text()
		default:
			f.Skip(tag)
		}
	}
	return m, f.Err()
}

// State is what has happened to one entry. It is recorded once it differs from a
// new entry's state, and its times then replace the times in the Meta.
type State struct {
	Deliveries, Failures uint16
	Expires, Due         int64
	Held                 bool   // the entry is a placeholder, which holds up the group of a dead letter
	Topic                string // that a subscription's message was published to

	// Of a dead letter:
	Origin, Reason string
	Placeholder    uint64 // the id of the held entry at the origin

	// Of a message that a link is transferring:
	Transfer string // the link's mode, a space, and the name of the other broker
	Ticket   uint64

	Fired uint64 // how often a schedule has fired
}

const (
	stateVersion     = 1 // always present, so that a state is never empty
	stateDeliveries  = 2
	stateFailures    = 3
	stateExpires     = 4
	stateDue         = 5
	stateHeld        = 6
	stateTopic       = 7
	stateOrigin      = 8
	stateReason      = 9
	statePlaceholder = 10
	stateTransfer    = 11
	stateTicket      = 12
	stateFired       = 13
)

// Append appends the encoding of s.
func (s *State) Append(dst []byte) []byte {
	dst = AppendNumberField(dst, stateVersion, 1)
	dst = AppendNumberField(dst, stateDeliveries, uint64(s.Deliveries))
	dst = AppendNumberField(dst, stateFailures, uint64(s.Failures))
	dst = AppendNumberField(dst, stateExpires, s.Expires)
	dst = AppendNumberField(dst, stateDue, s.Due)
	dst = appendFlagField(dst, stateHeld, s.Held)
	dst = AppendTextField(dst, stateTopic, s.Topic)
	dst = AppendTextField(dst, stateOrigin, s.Origin)
	dst = AppendTextField(dst, stateReason, s.Reason)
	dst = AppendNumberField(dst, statePlaceholder, s.Placeholder)
	dst = AppendTextField(dst, stateTransfer, s.Transfer)
	dst = AppendNumberField(dst, stateFired, s.Fired)
	return AppendNumberField(dst, stateTicket, s.Ticket)
}

// DecodeState is the inverse of State.Append. An entry with no recorded state has the times of its meta.
func DecodeState(encoded []byte, meta *Meta) (s State, err error) {
	s.Expires, s.Due = meta.Expires, meta.Due
	f := NewReader(encoded)
	for f.More() {
		switch tag := f.Tag(); tag {
		case stateVersion:
			f.NumberUpTo(1)
			s.Expires, s.Due = 0, 0
		case stateDeliveries:
			s.Deliveries = uint16(f.Number())
		case stateFailures:
			s.Failures = uint16(f.Number())
		case stateExpires:
			s.Expires = int64(f.Number())
		case stateDue:
			s.Due = int64(f.Number())
		case stateHeld:
			s.Held = f.Number() != 0
		case stateTopic:
			s.Topic = f.Text()
		case stateOrigin:
			s.Origin = f.Text()
		case stateReason:
			s.Reason = f.Text()
		case statePlaceholder:
			s.Placeholder = f.Number()
		case stateTransfer:
			s.Transfer = f.Text()
		case stateFired:
			s.Fired = f.Number()
		case stateTicket:
			s.Ticket = f.Number()
		default:
			f.Skip(tag)
		}
	}
	return s, f.Err()
}

// StatePrice is the most that recording a state costs, given the total length of its texts.
func StatePrice(textBytes int) int64 {
	const counts, times, ids = 2 + 4 + 4 + 2, 2 * numberFieldBytes, 2 * numberFieldBytes
	return store.MarkPrice(counts + times + ids + 4*textFieldBytes + textBytes)
}
