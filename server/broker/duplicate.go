package broker

import (
	"slices"
	"strings"
	"time"

	"github.com/wompmq/womp/protocol"
)

// A mark remembers a duplicate-id.
type mark struct {
	key       string
	message   uint64
	timestamp int64
	transient bool // it is not in the log
}

func newMark(m *message) *mark { return &mark{m.mark, m.number, m.timestamp, !m.persistent} }

type marks struct {
	byKey    map[string]*mark
	order    fifo[*mark] // the oldest first
	sweep    timer
	warnedAt int64
}

// markKey names a destination the same way however it was spelt.
func markKey(to []protocol.Destination, duplicateID string) string {
	names := make([]string, len(to))
	for i, d := range to {
		names[i] = d.String()
	}
	slices.Sort(names)
	return strings.Join(names, ",") + "\x00" + duplicateID
}

func (b *Broker) markExpiry(m *mark) int64 {
	return m.timestamp + b.config.Limits.DuplicateWindow.Milliseconds()
}

func (b *Broker) findMark(key string) (*mark, bool) {
	if key == "" {
		return nil, false
	}
	m := b.marks.byKey[key]
	return m, m != nil && b.markExpiry(m) > b.now.Wall
}

// addMark stores the mark of a persistent message. Another's must go with it in
// a crash, or it would turn away the very resend that repairs the loss.
func (b *Broker) addMark(c *Conn, m *message) {
	ms, added := &b.marks, newMark(m)
	for ms.order.len() >= max(b.config.Limits.MaxDuplicateIDs, 1) {
		if b.now.Wall-ms.warnedAt > time.Minute.Milliseconds() {
			ms.warnedAt = b.now.Wall
			b.logger.Warn("forgetting duplicate-ids before their window is over", "max-duplicate-ids", b.config.Limits.MaxDuplicateIDs)
		}
		b.dropOldestMark()
	}
	if expired := ms.byKey[added.key]; expired != nil && !expired.transient && added.transient {
		b.journal.batch.Unset(keyMark + added.key)
	}
	ms.byKey[added.key] = added
	ms.order.push(added)
	if !ms.sweep.isSet() {
		b.wall.set(&ms.sweep, b.markExpiry(added))
	}
	if m.persistent {
		b.journal.batch.Set(keyMark+added.key, encodePair(added.message, added.timestamp))
		b.confirmRecords(c)
	}
}

func (b *Broker) dropOldestMark() {
	if m, _ := b.marks.order.pop(); b.marks.byKey[m.key] == m {
		delete(b.marks.byKey, m.key)
		if !m.transient {
			b.journal.batch.Unset(keyMark + m.key)
		}
	}
}

func (b *Broker) sweepMarks() {
	for n := 0; b.marks.order.len() > 0; n++ {
		if at := b.markExpiry(b.marks.order.items()[0]); at > b.now.Wall || n == entriesPerStep {
			b.wall.set(&b.marks.sweep, max(at, b.now.Wall+1))
			return
		}
		b.dropOldestMark()
	}
}
