package raftlog

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"

	"github.com/hashicorp/raft"
)

// Format 1 is that of hashicorp/raft-wal v0.4.2. The bbolt database wal-meta.db lists the
// segments, whose names hold their first index and their id. A segment is
//
//	| header 32 | frame | frame | …
//	frame   | kind 1 | 0 3 | length 4 | payload, padded to a multiple of 8 |
//	entry   | index n | term n | type n | data text | extensions text | time |
//
// A write is entry frames, an index frame if it fills the segment, and a commit frame. A commit
// frame has no payload, and in place of a length it has the checksum of the bytes since the last
// commit frame. The extensions are the entry's own checksum. n is a varint, and text is a length n and bytes.
const (
	// MarkerName is a file that the directory of a log has in every format.
	MarkerName = "wal-meta.db"

	walSuffix                                    = ".wal"
	walNamePattern                               = "%020d-%016x" + walSuffix
	walListBucket, walListKey, walStableBucket   = "wal-meta", "m", "stable"
	walHeaderBytes, walFrameHeaderBytes          = 32, 8
	walEntryFrame, walIndexFrame, walCommitFrame = 1, 2, 3
)

// markerContent is what format 2 has in place of format 1's database. A version that reads only format 1 fails to
// parse this list of segments before it changes anything, and its error quotes the text that should be a time.
func markerContent() []byte {
	const list = `{"Segments":[{"CreateTime":"not damaged: this log is in format 2, and this version reads format 1: use a newer womp"}]}`
	return boltBuckets{walListBucket: {walListKey: []byte(list)}, walStableBucket: {}}.encode()
}

// walSegment is a segment of format 1. It ends where the next begins, whatever else its file holds.
type walSegment struct{ ID, BaseIndex uint64 }

func (s walSegment) name() string { return fmt.Sprintf(walNamePattern, s.BaseIndex, s.ID) }

// readWALDatabase returns the segments, oldest first, and the stable values.
func (d directory) readWALDatabase() ([]walSegment, map[string][]byte, error) {
	content, err := d.readFile(MarkerName)
	if isMissing(err) {
		err = d.damage(MarkerName, 0, "the file is missing")
	}
	if err != nil {
		return nil, nil, err
	}
	var list struct{ Segments []walSegment }
	buckets, err := parseBolt(content)
	if text := buckets[walListBucket][walListKey]; text != nil {
		err = json.Unmarshal(text, &list)
	}
	if err == nil && (buckets[walListBucket] == nil || buckets[walStableBucket] == nil) {
		err = errBoltMalformed
	}
	if err != nil {
		return nil, nil, d.damage(MarkerName, 0, "%v", err)
	}
	return list.Segments, buckets[walStableBucket], nil
}

// listWALSegments returns the segments that have files, oldest first.
func (d directory) listWALSegments() (segments []walSegment, err error) {
	names, err := d.List()
	for _, name := range names {
		var s walSegment
		if _, err := fmt.Sscanf(name, walNamePattern, &s.BaseIndex, &s.ID); err == nil && name == s.name() {
			segments = append(segments, s)
		}
	}
	return segments, err
}

// walContent is what a segment of format 1 holds.
type walContent struct {
	entries []*raft.Log // those that follow the last damage
	end     int64       // the offset after the last whole write
	damage  *DamageError
}

// readWALSegment reads the first of segments. The last segment may end in a torn write, and may have no file.
func (d directory) readWALSegment(segments []walSegment) (c walContent, err error) {
	s := segments[0]
	content, err := d.readFile(s.name())
	if err != nil && !isMissing(err) {
		return c, err
	}
	var payloads [][]byte
	payloads, c.end = committedWALEntries(content)
	count := uint64(len(payloads))
	if len(segments) > 1 {
		count = segments[1].BaseIndex - s.BaseIndex
	}
	for i := range min(count, uint64(len(payloads))) {
		index := s.BaseIndex + i
		if e := parseWALEntry(payloads[i]); e != nil && e.Index == index {
			c.entries = append(c.entries, e)
		} else {
			c.entries, c.damage = nil, d.damage(s.name(), index, "entry %d fails its checksum", index)
		}
	}
	if found := uint64(len(payloads)); found < count {
		c.entries = nil
		c.damage = d.damage(s.name(), s.BaseIndex+count-1, "entry %d was synced, and is gone", s.BaseIndex+found)
	}
	return c, nil
}

// committedWALEntries returns the payloads of the entry frames up to the last commit frame
// that passes its checksum, and the offset after that frame. Earlier writes were synced, whole or not.
func committedWALEntries(content []byte) (payloads [][]byte, end int64) {
	committed, writeStart := 0, uint64(0)
	for offset := uint64(walHeaderBytes); ; {
		header := section(content, offset, walFrameHeaderBytes)
		if header == nil || header[0] < walEntryFrame || header[0] > walCommitFrame {
			return payloads[:committed], end
		}
		start, length := offset, uint64(le.Uint32(header[4:]))
		offset += walFrameHeaderBytes
		if header[0] == walCommitFrame {
			if uint32(length) == crc32.Checksum(content[writeStart:start], castagnoli) {
				committed, end = len(payloads), int64(offset)
			}
			writeStart = offset
			continue
		}
		if header[0] == walEntryFrame {
			payloads = append(payloads, section(content, offset, length))
		}
		offset += (length + 7) &^ 7
	}
}

// parseWALEntry returns nil for an entry that is malformed or fails its checksum.
func parseWALEntry(p []byte) *raft.Log {
	var numbers [4]uint64
	for i := range numbers {
		n, width := binary.Uvarint(p)
		if width <= 0 {
			return nil
		}
		numbers[i], p = n, p[width:]
	}
	e := &raft.Log{Index: numbers[0], Term: numbers[1], Type: raft.LogType(numbers[2]), Data: section(p, 0, numbers[3])}
	if !bytes.HasPrefix(p[len(e.Data):], le.AppendUint32([]byte{4}, walChecksum(e))) {
		return nil
	}
	return e
}

func walChecksum(e *raft.Log) uint32 {
	head := le.AppendUint64(le.AppendUint64([]byte{byte(e.Type)}, e.Index), e.Term)
	return crc32.Update(crc32.Checksum(head, castagnoli), castagnoli, e.Data)
}
