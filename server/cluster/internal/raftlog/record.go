package raftlog

import (
	"bytes"
	"compress/flate"
	"errors"
	"hash/crc32"
	"io"

	"github.com/hashicorp/raft"
)

// A record holds one entry:
//
//	| salt 8 | index 8 | term 8 | write 8 | length 4 | type 1 | flags 1 | data's checksum 4 | header's checksum 4 | data |
//
// The salt is the segment's. It is random, so data that imitates a record cannot pass for one.
// "write" is the index of the first entry that was written and synced together with this one.
const (
	recordHeaderBytes = 46
	flagDeflated      = 1
)

type record struct {
	index, term, write uint64
	kind               raft.LogType
	flags              byte
	data               []byte
}

// plainRecord shares the entry's data. It keeps neither Extensions nor AppendedAt.
func plainRecord(e *raft.Log) record {
	return record{index: e.Index, term: e.Term, kind: e.Type, data: e.Data}
}

func (r record) size() int64 { return recordHeaderBytes + int64(len(r.data)) }

func (r record) appendTo(p []byte, salt uint64) []byte {
	start := len(p)
	for _, n := range []uint64{salt, r.index, r.term, r.write} {
		p = le.AppendUint64(p, n)
	}
	p = append(le.AppendUint32(p, uint32(len(r.data))), byte(r.kind), r.flags)
	p = le.AppendUint32(p, crc32.Checksum(r.data, castagnoli))
	p = le.AppendUint32(p, crc32.Checksum(p[start:], castagnoli))
	return append(p, r.data...)
}

// parseRecord reports whether p begins with a whole record. The record shares p's memory.
func parseRecord(p []byte, salt uint64) (record, bool) {
	if len(p) < recordHeaderBytes || le.Uint64(p) != salt || le.Uint32(p[42:]) != crc32.Checksum(p[:42], castagnoli) {
		return record{}, false
	}
	end := recordHeaderBytes + int64(le.Uint32(p[32:]))
	if end > int64(len(p)) {
		return record{}, false
	}
	r := record{
		index: le.Uint64(p[8:]), term: le.Uint64(p[16:]), write: le.Uint64(p[24:]),
		kind: raft.LogType(p[36]), flags: p[37], data: p[recordHeaderBytes:end],
	}
	return r, le.Uint32(p[38:]) == crc32.Checksum(r.data, castagnoli)
}

// deflated returns the record in compressed form, if that is smaller.
func (r record) deflated(compressor *flate.Writer) (record, error) {
	var compressed bytes.Buffer
	compressor.Reset(&compressed)
	_, err := compressor.Write(r.data)
	err = errors.Join(err, compressor.Close())
	if compressed.Len() < len(r.data) {
		r.data, r.flags = compressed.Bytes(), flagDeflated
	}
	return r, err
}

func (r record) entry() (e raft.Log, err error) {
	e = raft.Log{Index: r.index, Term: r.term, Type: r.kind, Data: r.data}
	if r.flags&flagDeflated != 0 {
		e.Data, err = io.ReadAll(flate.NewReader(bytes.NewReader(r.data)))
	}
	return e, err
}
