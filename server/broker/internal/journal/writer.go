// Package journal gathers the records of one step of the broker, and appends them to the log as one atomic batch.
//
// It keeps two invariants. Whatever depends on a record can learn which batch
// must be committed first. And no record is written that the disk cannot take,
// provided that its writer has checked its price.
package journal

import (
	"slices"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/store"
)

// Log is broker.Log.
type Log interface {
	Append(batch *store.Batch, urgent bool) uint64
	Hurry()
	Committed() uint64
	Unsynced() int64
	Room() int64
}

// A headroomLog is a broker.HeadroomLog.
type headroomLog interface{ Headroom() int64 }

// A settlementLog is a broker.SettlementLog.
type settlementLog interface{ SettlementRoom() int64 }

// A compactingLog can ask producers to wait until its compaction has caught up. It has the broker take a step when that is so.
type compactingLog interface{ Lagging() bool }

// maxUnsyncedBytes is how far producers may run ahead of the disk.
const maxUnsyncedBytes = 8 << 20

// Writer writes to the log, and to a scratch log for contents that must leave memory but need not outlive a restart.
type Writer struct {
	// Batch and Spill take this step's records for the log and for the scratch log.
	Batch, Spill store.Batch

	log, scratch Log
	format       store.Format
	checker      FormatChecker

	// A log that lacks one of these funds has only the next smaller one.
	headroom, settlementRoom func() int64
	compacting               []compactingLog

	sequence  uint64 // of the last batch appended
	committed uint64
	fences    container.FIFO[fence]

	firstID   uint64 // the first id that this step gives out
	urgent    bool   // somebody waits for this step's batch
	hurry     bool   // somebody waits for an earlier batch
	owedPrice int64  // of the records that this step's batch gets as the step ends
}

// A fence says that the entries from firstID on were made by the step whose batch has that sequence, or later.
type fence struct {
	firstID, sequence uint64
}

// New returns a writer for a log in the first format. The checker is nil outside a cluster.
func New(log, scratch Log, checker FormatChecker) *Writer {
	w := &Writer{log: log, scratch: scratch, checker: checker, format: store.FirstFormat, headroom: log.Room}
	if log, ok := log.(headroomLog); ok {
		w.headroom = log.Headroom
	}
	w.settlementRoom = w.headroom
	if log, ok := log.(settlementLog); ok {
		w.settlementRoom = log.SettlementRoom
	}
	for _, log := range []Log{log, scratch} {
		if log, ok := log.(compactingLog); ok {
			w.compacting = append(w.compacting, log)
		}
	}
	return w
}

// Begin starts a step, which gives out ids from firstID on. It reports whether the log has committed more since the last step.
func (w *Writer) Begin(firstID uint64) (advanced bool) {
	w.firstID = firstID
	committed := w.log.Committed()
	if committed == w.committed {
		return false
	}
	w.committed = committed
	for w.fences.Len() > 0 && w.fences.Items()[0].sequence <= committed {
		w.fences.Drop(1)
	}
	return true
}

// End appends the step's batches.
func (w *Writer) End() {
	if w.urgent || w.Batch.Len() > 0 {
		w.sequence = w.log.Append(&w.Batch, w.urgent)
		w.Batch.Reset()
	}
	if w.hurry {
		w.log.Hurry()
	}
	if w.Spill.Len() > 0 {
		w.scratch.Append(&w.Spill, true)
		w.Spill.Reset()
	}
	w.urgent, w.hurry, w.owedPrice = false, false, 0
}

// Committed returns the sequence of the last batch that was committed when the step began.
func (w *Writer) Committed() uint64 { return w.committed }

// Sequence returns the sequence of this step's batch.
func (w *Writer) Sequence() uint64 { return w.sequence + 1 }

// RequestSync has this step's batch synced at once, and returns its sequence.
func (w *Writer) RequestSync() uint64 {
	if !w.urgent {
		w.urgent = true
		w.fences.Push(fence{w.firstID, w.Sequence()})
	}
	return w.Sequence()
}

// Barrier has every record so far synced at once, and returns the sequence that
// covers them. It is for a reply about state that other requests may have changed.
func (w *Writer) Barrier() uint64 {
	if w.urgent || w.owedPrice > 0 || w.Batch.Len() > 0 {
		return w.RequestSync()
	}
	w.hurry = w.sequence > w.committed
	return w.sequence
}

// RequiredSequence returns the sequence of the last sync that was requested by
// the time the entry with this id was made, or 0 if that sync is over.
func (w *Writer) RequiredSequence(id uint64) uint64 {
	fences := w.fences.Items()
	for i := len(fences) - 1; i >= 0; i-- {
		if fences[i].firstID <= id {
			return fences[i].sequence
		}
	}
	return 0
}

// Syncing reports whether a batch that somebody waits for is yet to be committed.
func (w *Writer) Syncing() bool { return w.fences.Len() > 0 }

// Behind reports whether producers must wait for the disk, to sync or to compact. Nobody waits for a
// scratch log without room, because whatever would add to it is refused.
func (w *Writer) Behind() bool {
	return slices.ContainsFunc(w.compacting, compactingLog.Lagging) ||
		w.log.Unsynced()+int64(w.Batch.Len()) > maxUnsyncedBytes ||
		w.scratch.Unsynced()+int64(w.Spill.Len()) > maxUnsyncedBytes && w.scratch.Room() > 0
}
