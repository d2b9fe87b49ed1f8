package store

import "math"

// The journal divides the space that is left on the disk like this:
//
//	| room | margin | allowance | settlement | compaction | removals |
//	                |<-------------- the reserve file -------------->|
//	|<------- headroom -------->|
//
// New messages may take the room. The records that consumers cause may take the
// whole headroom. The settlement space is for records that some removals need
// beside them and that soon become garbage, so compaction wins that space back.
// Nothing but copies and removals may take the rest, so a full
// journal can always be emptied. The margin is for the next segment and for
// summaries, and takes what was accepted just before the disk filled.

const marginSegments = 2

// Room returns the price of the new messages that the caller may still append.
// A batch that the disk cannot hold stalls all later ones until space is freed.
func (j *Journal) Room() int64 { return max(0, j.room.Load()) }

// Headroom returns the price of the records that the caller may still append
// without taking the space that is kept for emptying the journal.
func (j *Journal) Headroom() int64 { return max(0, j.settlementRoom.Load()-j.settlement.Load()) }

// SettlementRoom returns the headroom and the settlement space together. Only a record
// that leads to a removal, and is garbage after that removal or the next, may take it.
func (j *Journal) SettlementRoom() int64 { return max(0, j.settlementRoom.Load()) }

// Remeasure tells the journal that something else has written to its disk.
func (j *Journal) Remeasure() { signal(j.maintenanceWake) }

// charge subtracts a price from the room, until the next measurement.
func (j *Journal) charge(price int64) {
	j.room.Add(-price)
	j.settlementRoom.Add(-price)
}

// drainBytes is enough to remove everything, and to copy all that lives in any
// one segment. The caller holds the lock.
func (j *Journal) drainBytes() int64 {
	if j.options.Scratch {
		return 0
	}
	c, largest := &j.catalog, max(j.segmentBytes, j.largestEnd)
	return c.removalBytes() + min(c.liveBytes, largest) + c.growthBytes() + j.slackBytes()
}

// settlementBytes is the size of the settlement space, which exceeds the garbage that makes a full journal
// compact. A journal with few entries is empty before it has that much garbage, so it keeps less. The caller holds
// the lock.
func (j *Journal) settlementBytes() int64 {
	if j.options.Scratch {
		return 0
	}
	c := &j.catalog
	return min(j.segmentBytes+j.segmentBytes/4+j.copyOverhead(c.liveBytes), 4*(c.removalBytes()+c.growthBytes()+j.slackBytes()))
}

// slackBytes covers the frame headers of copies, the manifest, and the header of a new segment.
func (j *Journal) slackBytes() int64 { return min(j.segmentBytes/8, 32<<10) }

// reserveBytes includes an allowance, so that there is some headroom
// even when another program has taken the margin. The caller holds the lock.
func (j *Journal) reserveBytes() int64 {
	if j.options.Scratch {
		return 0
	}
	return j.drainBytes() + j.settlementBytes() + min(j.catalog.liveBytes, j.segmentBytes)/2 + j.slackBytes()
}

// measureRoom computes the room from the disk's free space. Between measurements, each append subtracts its price.
func (j *Journal) measureRoom() {
	work := &j.maintenance
	if j.dir.Dir == nil {
		return
	}
	j.adjustReserve(false)
	j.mu.Lock()
	durable := j.durable // what is committed from here on may or may not show in the answer
	j.mu.Unlock()
	free, total, err := j.dir.Space()
	reserved := j.reserve.size()
	if err != nil || total == 0 {
		free = math.MaxInt64 / 2
	}
	if work.waitingForSpace.Load() || work.overQuota {
		free = 0
	}

	j.mu.Lock()
	free -= j.end - durable
	room := free - max(0, j.reserveBytes()-reserved) - marginSegments*j.segmentBytes
	work.available = free + reserved
	j.room.Store(room)
	// An entry that has been copied has grown already, yet drainBytes still counts that growth.
	// So the settlement room includes the growth, or compaction alone could use it all up.
	growth := j.catalog.growthBytes()
	j.settlement.Store(j.settlementBytes() + growth)
	j.settlementRoom.Store(work.available - j.drainBytes() + growth)
	j.mu.Unlock()

	work.lowOnSpace = room < marginSegments*j.segmentBytes
	switch {
	case room <= 0 && !work.wasFull:
		work.wasFull = true
		j.options.Logger.Warn("the disk is nearly full: new messages are refused until there is room", "directory", j.dir.path)
	case room > j.segmentBytes && work.wasFull:
		work.wasFull = false
		j.options.Logger.Info("the disk has room again", "directory", j.dir.path)
	}
}

// mayCopy reports whether there is space to copy that many bytes out of s, which empties it.
// Copying a part of a segment would spend space and free none.
func (j *Journal) mayCopy(s *segment, bytes int64) bool {
	work := &j.maintenance
	j.mu.Lock()
	defer j.mu.Unlock()
	bytes += j.copyOverhead(bytes)
	removals := j.catalog.removalBytes()
	if work.available >= removals {
		return bytes <= work.available-removals
	}
	// The space for removals is short already, and only deleting segments can restore it. A retired segment that a
	// backup is reading has not been deleted yet.
	return bytes <= work.available && bytes <= s.end && len(work.retired) == 0
}
