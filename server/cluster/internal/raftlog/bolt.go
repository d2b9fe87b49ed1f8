package raftlog

import (
	"errors"
	"hash/fnv"
	"maps"
	"slices"
)

// Format 1 kept its list of segments and its stable values in a bbolt database. The bbolt
// library opens only the operating system's files, and panics at damage, so this
// file reads and writes the little of bbolt's format that is needed.
//
//	page     | id 8 | flags 2 | count 2 | overflow 4 | …
//	meta     | magic 4 | version 4 | page size 4 | flags 4 | root page 8 | sequence 8 | freelist 8 | pages 8 | transaction 8 | FNV-1a 8 |
//	leaf     count × | flags 4 | distance to the key 4 | key length 4 | value length 4 |, and then each key with its value
//	bucket   a value in the root leaf: | page 8 | sequence 8 |, and then a leaf page if the page is 0
//
// Pages 0 and 1 are metas, and the valid one with the later transaction is in force.
const (
	boltMagic, boltVersion = 0xED0CDAED, 2
	boltPageHeaderBytes    = 16
	boltMetaBytes          = 56 // without the checksum
	boltElementBytes       = 16
	boltBucketBytes        = 16
	boltMinPageBytes       = 1024

	boltLeafPage, boltMetaPage, boltFreelistPage = 0x02, 0x04, 0x10
	boltBucketElement                            = 1
)

var errBoltMalformed = errors.New("it is not a whole bbolt database")

// boltBuckets is values by key, by the name of their bucket.
type boltBuckets map[string]map[string][]byte

func boltChecksum(meta []byte) uint64 {
	hash := fnv.New64a()
	hash.Write(meta[:boltMetaBytes])
	return hash.Sum64()
}

// section returns nil unless p has all of the bytes.
func section(p []byte, offset, length uint64) []byte {
	if offset > uint64(len(p)) || length > uint64(len(p))-offset {
		return nil
	}
	return p[offset:][:length]
}

// newestBoltMeta looks for the second meta at every page size, because the first may be torn.
func newestBoltMeta(content []byte) (newest []byte) {
	for offset := uint64(0); offset <= 64<<10; offset = max(2*offset, boltMinPageBytes) {
		meta := section(content, offset+boltPageHeaderBytes, boltMetaBytes+8)
		valid := meta != nil && le.Uint32(meta) == boltMagic && le.Uint64(meta[boltMetaBytes:]) == boltChecksum(meta)
		if valid && (newest == nil || le.Uint64(meta[48:]) > le.Uint64(newest[48:])) {
			newest = meta
		}
	}
	return newest
}

// parseBolt reads a database whose buckets each have one leaf, as those with so few keys do.
func parseBolt(content []byte) (boltBuckets, error) {
	meta := newestBoltMeta(content)
	if meta == nil {
		return nil, errBoltMalformed
	}
	page := func(id uint64) []byte {
		return content[min(id*uint64(le.Uint32(meta[8:])), uint64(len(content))):]
	}
	root, err := parseBoltLeaf(page(le.Uint64(meta[16:])))
	if err != nil {
		return nil, err
	}
	buckets := boltBuckets{}
	for name, bucket := range root {
		if len(bucket) < boltBucketBytes {
			return nil, errBoltMalformed
		}
		leaf := bucket[boltBucketBytes:]
		if id := le.Uint64(bucket); id != 0 {
			leaf = page(id)
		}
		buckets[name], err = parseBoltLeaf(leaf)
		if err != nil {
			return nil, err
		}
	}
	return buckets, nil
}

func parseBoltLeaf(page []byte) (map[string][]byte, error) {
	if len(page) < boltPageHeaderBytes || le.Uint16(page[8:]) != boltLeafPage {
		return nil, errBoltMalformed
	}
	values := map[string][]byte{}
	for i := range uint64(le.Uint16(page[10:])) {
		offset := boltPageHeaderBytes + i*boltElementBytes
		element := section(page, offset, boltElementBytes)
		if element == nil {
			return nil, errBoltMalformed
		}
		keyBytes := uint64(le.Uint32(element[8:]))
		pair := section(page, offset+uint64(le.Uint32(element[4:])), keyBytes+uint64(le.Uint32(element[12:])))
		if pair == nil {
			return nil, errBoltMalformed
		}
		values[string(pair[:keyBytes])] = pair[keyBytes:]
	}
	return values, nil
}

// encode returns a database of four pages: two metas, an empty freelist, and a root that holds the buckets.
func (b boltBuckets) encode() []byte {
	const freelist, root, pages = 2, 3, 4
	inline := map[string][]byte{}
	for name, values := range b {
		inline[name] = append(make([]byte, boltBucketBytes), encodeBoltLeaf(0, 0, values)...)
	}
	rootLeaf := encodeBoltLeaf(root, boltBucketElement, inline)
	pageBytes := boltMinPageBytes
	for pageBytes < len(rootLeaf) {
		pageBytes *= 2
	}
	content := make([]byte, pages*pageBytes)
	for id := range 2 {
		meta := le.AppendUint32(le.AppendUint32(le.AppendUint32(nil, boltMagic), boltVersion), uint32(pageBytes))
		meta = le.AppendUint32(meta, 0)
		for _, n := range []uint64{root, 0, freelist, pages, uint64(id)} {
			meta = le.AppendUint64(meta, n)
		}
		meta = le.AppendUint64(meta, boltChecksum(meta))
		copy(content[id*pageBytes:], append(boltPageHeader(uint64(id), boltMetaPage, 0), meta...))
	}
	copy(content[freelist*pageBytes:], boltPageHeader(freelist, boltFreelistPage, 0))
	copy(content[root*pageBytes:], rootLeaf)
	return content
}

func boltPageHeader(id uint64, flags uint16, count int) []byte {
	return le.AppendUint32(le.AppendUint16(le.AppendUint16(le.AppendUint64(nil, id), flags), uint16(count)), 0)
}

func encodeBoltLeaf(id uint64, elementFlags int, values map[string][]byte) []byte {
	page := boltPageHeader(id, boltLeafPage, len(values))
	var pairs []byte
	for i, key := range slices.Sorted(maps.Keys(values)) {
		distance := (len(values)-i)*boltElementBytes + len(pairs)
		for _, n := range []int{elementFlags, distance, len(key), len(values[key])} {
			page = le.AppendUint32(page, uint32(n))
		}
		pairs = append(append(pairs, key...), values[key]...)
	}
	return append(page, pairs...)
}
