package broker

import "github.com/wompmq/womp/store"

// Log takes a broker's records. No method blocks.
type Log interface {
	// Append returns the batch's sequence number; they count from 1.
	Append(batch *store.Batch, urgent bool) uint64
	Hurry()
	Committed() uint64
	Unsynced() int64
	// Room is the price of the messages that the disk still takes. Beyond it there is still space to remove them.
	Room() int64
}

// HeadroomLog is a Log that has space for consumers' records beyond its Room.
type HeadroomLog interface {
	// Headroom is the price of the records that the disk still takes, beside all removals and compaction.
	Headroom() int64
}

// SettlementLog is a Log that has space beyond its Headroom for the records that settling a message takes.
type SettlementLog interface {
	// SettlementRoom is the price of such records that the disk still takes. It includes the Headroom.
	SettlementRoom() int64
}

// State is what a Log has kept.
type State interface {
	Values(visit func(key, value string) error) error
	Entries(visit func(store.Entry) error) error
}

// maxUnsyncedBytes is how far producers may run ahead of the disk.
const maxUnsyncedBytes = 8 << 20

// journal gathers a step's records, and knows which batch each output rests on.
type journal struct {
	log, scratch Log
	batch, spill store.Batch

	sequence  uint64 // of the last batch appended
	committed uint64
	firstID   uint64 // the first id that this step gives out
	urgent    bool   // somebody waits for this step's batch
	owedPrice int64  // of the records that this step's batch gets as the step ends
	hurry     bool   // somebody waits for an earlier one
	fences    fifo[fence]
}

// A fence holds back the fenced entries from firstID on until its batch is committed.
type fence struct {
	firstID, sequence uint64
}

// advance reads the watermark, and reports whether it has moved.
func (j *journal) advance() bool {
	committed := j.log.Committed()
	if committed == j.committed {
		return false
	}
	j.committed = committed
	for j.fences.len() > 0 && j.fences.items()[0].sequence <= committed {
		j.fences.drop(1)
	}
	return true
}

// promise returns the sequence of this step's batch, and has it synced at once.
func (j *journal) promise() uint64 {
	if !j.urgent {
		j.urgent = true
		j.fences.push(fence{j.firstID, j.sequence + 1})
	}
	return j.sequence + 1
}

// barrier returns the sequence that covers every record so far, for a reply
// that tells of state which others may have changed.
func (j *journal) barrier() uint64 {
	if j.urgent || j.owedPrice > 0 || j.batch.Len() > 0 {
		return j.promise()
	}
	j.hurry = j.sequence > j.committed
	return j.sequence
}

// need returns the sequence that must be committed before a consumer sees e.
func (j *journal) need(e *entry) uint64 {
	if e.flags&fenced != 0 {
		fences := j.fences.items()
		for i := len(fences) - 1; i >= 0; i-- {
			if fences[i].firstID <= e.id {
				return fences[i].sequence
			}
		}
	}
	return 0
}

// syncing reports whether a batch that somebody waits for is yet to be committed.
func (j *journal) syncing() bool { return j.fences.len() > 0 }

// behind reports whether producers must wait for the disk. Nobody waits for a
// scratch log without room, since what would add to it is refused.
func (j *journal) behind() bool {
	return j.log.Unsynced()+int64(j.batch.Len()) > maxUnsyncedBytes ||
		j.scratch.Unsynced()+int64(j.spill.Len()) > maxUnsyncedBytes && j.scratch.Room() > 0
}

// Room is how many more bytes of messages the log takes.
func (b *Broker) Room() int64 { return b.journal.log.Room() }

func (j *journal) seal() {
	if j.urgent || j.batch.Len() > 0 {
		j.sequence = j.log.Append(&j.batch, j.urgent)
		j.batch.Reset()
	}
	if j.hurry {
		j.log.Hurry()
	}
	if j.spill.Len() > 0 {
		j.scratch.Append(&j.spill, true)
		j.spill.Reset()
	}
	j.urgent, j.owedPrice, j.hurry = false, 0, false
}
