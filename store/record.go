package store

import (
	"encoding/binary"
	"math"
)

// A record begins with its kind. Fixed-width numbers are little-endian, "n" is
// a uvarint, and "text" is a uvarint length and that many bytes.
//
//	put     | 1 | checksum 4 | id 8 | body length n | meta text | targets text | body |
//	copy    | 2 | the same
//	set     | 3 | checksum 4 | key text | value text |
//	unset   | 4 | key text |
//	link    | 5 | id 8 | from 8 | queue n | state text |
//	mark    | 6 | id 8 | state text |
//	remove  | 7 | id 8 |
//
// A put's target is "queue n", and its ids run up from id. Compaction writes
// copies, whose target is "id minus the record's id n, queue n, state text".
// The first three kinds are read on their own, so they have a checksum of their own.
const (
	kindPut = 1 + iota
	kindCopy
	kindSet
	kindUnset
	kindLink
	kindMark
	kindRemove
)

const (
	checkedFrom   = 5 // a record's checksum covers what follows it
	maxBatchBytes = math.MaxInt32 - 64<<20
)

var le = binary.LittleEndian

// record is a decoded head. Its slices alias the bytes it was parsed from, and
// only the fields of its kind have a meaning.
type record struct {
	kind          byte
	id, from      uint64
	queue         uint32
	meta, targets []byte
	state         []byte
	key, value    []byte
	head          []byte // all of the record but its body
	bodyBytes     int
}

func (r *record) size() int { return len(r.head) + r.bodyBytes }

func (r *record) hasBody() bool { return r.kind <= kindCopy }

func (r *record) hasChecksum() bool { return r.kind <= kindSet }

// parse decodes the head at the start of p. The body need not follow.
func (r *record) parse(p []byte) bool {
	if len(p) == 0 {
		return false
	}
	d := decoder{p: p, at: 1}
	r.kind, r.bodyBytes = p[0], 0
	switch r.kind {
	case kindPut, kindCopy:
		d.at = checkedFrom
		r.id = d.fixed()
		r.bodyBytes = int(d.upTo(maxBatchBytes))
		r.meta = d.text()
		r.targets = d.text()
	case kindSet:
		d.at = checkedFrom
		r.key = d.text()
		r.value = d.text()
	case kindUnset:
		r.key = d.text()
	case kindLink:
		r.id, r.from = d.fixed(), d.fixed()
		r.queue = uint32(d.upTo(math.MaxUint32))
		r.state = d.text()
	case kindMark:
		r.id = d.fixed()
		r.state = d.text()
	case kindRemove:
		r.id = d.fixed()
	default:
		return false
	}
	if d.bad {
		return false
	}
	r.head = p[:d.at]
	return true
}

// eachTarget visits the entries of a put or a copy, and reports whether they were well formed.
func (r *record) eachTarget(visit func(id uint64, queue uint32, state []byte)) bool {
	d := decoder{p: r.targets}
	for n := uint64(0); d.at < len(d.p); n++ {
		var state []byte
		if r.kind == kindCopy {
			n = d.upTo(math.MaxUint64)
		}
		queue := uint32(d.upTo(math.MaxUint32))
		if r.kind == kindCopy {
			state = d.text()
		}
		if d.bad {
			return false
		}
		visit(r.id+n, queue, state)
	}
	return true
}

// decoder reads fields. One that is cut short or out of range sets bad, and reads as zero.
type decoder struct {
	p   []byte
	at  int
	bad bool
}

func (d *decoder) fixed() uint64 {
	if d.at+8 > len(d.p) {
		d.bad = true
		return 0
	}
	d.at += 8
	return le.Uint64(d.p[d.at-8:])
}

func (d *decoder) upTo(limit uint64) uint64 {
	if d.at < len(d.p) {
		if v, n := binary.Uvarint(d.p[d.at:]); n > 0 && v <= limit {
			d.at += n
			return v
		}
	}
	d.bad = true
	return 0
}

func (d *decoder) text() []byte {
	n := int(d.upTo(maxBatchBytes))
	if d.bad || n > len(d.p)-d.at {
		d.bad = true
		return nil
	}
	d.at += n
	return d.p[d.at-n : d.at : d.at]
}

func appendText[T string | []byte](dst []byte, text T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(text))), text...)
}
