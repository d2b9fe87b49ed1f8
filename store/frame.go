package store

import "hash/crc32"

// A frame is one group commit: whole batches, written and synced at once.
//
//	| salt 8 | number 8 | length of the records 4 | heads' checksum 4 | header's checksum 4 | records |
//
// The salt is the segment's random number, and every checksum is a CRC-32C
// seeded with the salt and the offset. So neither a reused file's old frames
// nor a body that imitates a frame can pass for one. The heads' checksum skips
// the bodies, which their records cover: one bad body does not invalidate the other records.
const frameHeaderBytes = 28

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(sum uint32, p []byte) uint32 { return crc32.Update(sum, castagnoli, p) }

func seed(salt uint64, offset int64) uint32 {
	return uint32((salt + uint64(offset)) * 0x9E3779B97F4A7C15 >> 32)
}

// recordChecksum returns the checksum of the record at offset, or of as much of the record as p holds.
func recordChecksum(salt uint64, offset int64, p []byte) uint32 {
	return checksum(seed(salt, offset)^uint32(p[0]), p[checkedFrom:])
}

// frame is a header that has passed its checksum.
type frame struct {
	number      uint64
	offset, end int64
	heads       uint32
}

func parseFrame(p []byte, salt uint64, offset int64) (frame, bool) {
	if len(p) < frameHeaderBytes || le.Uint64(p) != salt || le.Uint32(p[24:]) != checksum(seed(salt, offset), p[:24]) {
		return frame{}, false
	}
	end := offset + frameHeaderBytes + int64(le.Uint32(p[16:]))
	return frame{number: le.Uint64(p[8:]), offset: offset, end: end, heads: le.Uint32(p[20:])}, true
}

// frameBuffer is a frame in memory that lacks only its header and its checksums.
type frameBuffer struct {
	encoding
	spans []span // of the records that have a checksum
}

// A span holds offsets in the buffer. The body of a span that ends at its body is empty, or is held by reference.
type span struct{ start, body, end uint32 }

func (d *frameBuffer) reset() {
	d.encoding.reset()
	d.buf = append(d.buf, make([]byte, frameHeaderBytes)...)
	d.spans = d.spans[:0]
}

// noteRecord records that r lies at start in the buffer, so that seal can fill in its checksum.
func (d *frameBuffer) noteRecord(r *record, start int) {
	if r.hasChecksum() {
		d.spans = append(d.spans, span{uint32(start), uint32(start + len(r.head)), uint32(start + r.bufferedBytes())})
	}
}

// seal fills in the header and the checksums for an offset in a segment. It changes no body.
func (d *frameBuffer) seal(salt, number uint64, offset int64) {
	p, bodies := d.buf, d.bodies
	heads, from := seed(salt, offset), uint32(frameHeaderBytes)
	largeBytes := int64(0) // of the large bodies before the span
	for _, s := range d.spans {
		sum := recordChecksum(salt, offset+largeBytes+int64(s.start), p[s.start:s.end])
		if len(bodies) > 0 && bodies[0].at == int(s.end) {
			sum = checksum(sum, bodies[0].bytes())
			largeBytes, bodies = largeBytes+int64(len(bodies[0].text)), bodies[1:]
		}
		le.PutUint32(p[s.start+1:], sum)
		heads, from = checksum(heads, p[from:s.body]), s.end
	}
	le.PutUint64(p, salt)
	le.PutUint64(p[8:], number)
	le.PutUint32(p[16:], uint32(d.size()-frameHeaderBytes))
	le.PutUint32(p[20:], checksum(heads, p[from:]))
	le.PutUint32(p[24:], checksum(seed(salt, offset), p[:24]))
}
