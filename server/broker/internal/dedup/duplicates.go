// Package dedup recognises a message that is sent twice, by its duplicate-id or by its producer's sequence number.
//
// Each record goes into the same batch as the message that it belongs to, so a
// crash keeps both or neither. Both tables are bounded, and forget their oldest first.
package dedup

import (
	"cmp"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/dest"
	"github.com/wompmq/womp/server/broker/internal/journal"
	"github.com/wompmq/womp/server/broker/internal/quantum"
	"github.com/wompmq/womp/server/internal/record"
)

// forgottenPerAddition bounds the work of adding to a table. A table whose limit has been lowered shrinks as it is used.
const forgottenPerAddition = 4

// Duplicates remembers the duplicate-ids of recent messages.
type Duplicates struct {
	journal *journal.Writer
	wall    *container.Timers
	meter   *quantum.Meter
	logger  *slog.Logger
	window  time.Duration
	limit   int

	byKey    container.Map[string, *duplicateID]
	order    container.FIFO[*duplicateID] // the oldest first
	sweep    container.Timer
	warnedAt int64
}

type duplicateID struct {
	key      string
	original record.Original
	stored   bool
}

// NewDuplicates returns an empty table, whose window follows the wall clock.
func NewDuplicates(w *journal.Writer, wall *container.Timers, meter *quantum.Meter, logger *slog.Logger) *Duplicates {
	d := &Duplicates{journal: w, wall: wall, meter: meter, logger: logger}
	d.sweep.Fire = d.forgetExpired
	return d
}

// SetLimits sets how long a duplicate-id counts, and how many do.
func (d *Duplicates) SetLimits(window time.Duration, limit int) { d.window, d.limit = window, limit }

// Key joins a duplicate-id to the destinations that it counts for, in whatever order they were named.
func Key(to []protocol.Destination, id string) string {
	names := dest.Strings(to)
	slices.Sort(names)
	return strings.Join(names, ",") + "\x00" + id
}

// ForUser returns a Key as one user's own. It leaves a key that is a user's own as it is.
func ForUser(key, user string) string {
	if key[0] == 0 {
		return key
	}
	return "\x00" + user + "\x00" + key
}

// Price is the price of Add.
func Price(key string, persistent bool) int64 {
	if key == "" || !persistent {
		return 0
	}
	return record.OriginalPrice(key)
}

// Find returns the first message that had this key, if its window has not passed. The empty key is never found.
func (d *Duplicates) Find(key string) (record.Original, bool) {
	if key == "" {
		return record.Original{}, false
	}
	id := d.byKey.Get(key)
	if id == nil || d.expiry(id) <= d.wall.Now() {
		return record.Original{}, false
	}
	return id.original, true
}

// Add remembers a message's key. A non-persistent message's key is not stored. If it
// outlived a crash that lost the message, the resend would be rejected as a duplicate.
func (d *Duplicates) Add(key string, original record.Original, persistent bool) {
	for n := 0; n < forgottenPerAddition && d.order.Len() >= max(d.limit, 1); n++ {
		if d.wall.Now()-d.warnedAt > time.Minute.Milliseconds() {
			d.warnedAt = d.wall.Now()
			d.logger.Warn("forgetting duplicate-ids before their window is over", "max-duplicate-ids", d.limit)
		}
		d.forgetOldest()
	}
	if persistent {
		d.journal.Batch.Set(record.KeyDuplicateID+key, original.Encode())
	} else if expired := d.byKey.Get(key); expired != nil && expired.stored {
		d.journal.Batch.Unset(record.KeyDuplicateID + key)
	}
	id := &duplicateID{key, original, persistent}
	d.byKey.Set(key, id)
	d.order.Push(id)
	if !d.sweep.IsSet() {
		d.wall.Set(&d.sweep, d.expiry(id))
	}
}

// Remove forgets a key whose message was not stored after all.
func (d *Duplicates) Remove(key string) {
	if id := d.byKey.Get(key); id != nil {
		d.forget(id)
	}
}

// Restore takes a stored value. FinishRestore must follow the last one.
func (d *Duplicates) Restore(key, value string) error {
	original, err := record.DecodeOriginal(value)
	id := &duplicateID{key, original, true}
	d.byKey.Set(key, id)
	d.order.Push(id)
	return err
}

// FinishRestore puts the restored values in order of age.
func (d *Duplicates) FinishRestore() {
	slices.SortFunc(d.order.Items(), func(x, y *duplicateID) int { return cmp.Compare(x.original.Timestamp, y.original.Timestamp) })
	d.wall.Set(&d.sweep, d.wall.Now())
}

func (d *Duplicates) expiry(id *duplicateID) int64 {
	return id.original.Timestamp + d.window.Milliseconds()
}

func (d *Duplicates) forgetOldest() {
	d.meter.Charge(3)
	id, _ := d.order.Pop()
	if d.byKey.Get(id.key) == id { // or else a later message has taken the key over
		d.forget(id)
	}
}

func (d *Duplicates) forget(id *duplicateID) {
	d.byKey.Delete(id.key)
	if id.stored {
		d.journal.Batch.Unset(record.KeyDuplicateID + id.key)
	}
}

func (d *Duplicates) forgetExpired() {
	for d.order.Len() > 0 {
		if at := d.expiry(d.order.Items()[0]); at > d.wall.Now() || d.meter.Exhausted() {
			d.wall.Set(&d.sweep, at)
			return
		}
		d.forgetOldest()
	}
}
