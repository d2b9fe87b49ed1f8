// Package store is the journal: one segmented log of entries and values that
// loses nothing it has committed. It knows bytes and ids, not messages.
//
// An entry has an id, a queue, a body with its meta (which entries may share),
// and perhaps a small state. A value is a string under a key. Both change only
// through a [Batch], which survives a crash whole or not at all.
//
// A journal is a directory:
//
//	manifest            which segments make up the log, and how far it is known to be synced
//	0000000007.segment  a header, then frames
//	0000000007.summary  the segment's records without their bodies; disposable
//	spare, reserve      a file waiting to be reused, and space kept for a full disk
//
// and the log is a run of frames, numbered without gaps across segments:
//
//	segment  | header | frame | frame | frame | zeros, or a reused file's old bytes |
//	frame    | header | record | record | record |      one write and one sync
//	record   | head | body |                            only a put or a copy has a body
//
// Each layout is drawn above the code that writes it. Recovery rests on three rules:
//
//  1. A frame is written only when every earlier one is synced. So a frame
//     proves that all earlier frames were synced, and the manifest's checkpoint
//     proves it for the last one. A bad frame is a torn write only if there is no
//     such proof, and is damage otherwise.
//  2. A segment is in the manifest before a frame goes into it, and out of the
//     manifest before its file is touched again.
//  3. Segments are retired oldest first, and only when the copies and removals that
//     emptied them are synced. So a removal always outlives what it removed.
//
// In memory, a record's address is its place: a count of the log's bytes since Open. A batch gets its place, and
// changes the catalog, when it is appended. One goroutine then commits batches, and another does all the
// maintenance. Maintenance holds the journal's lock for a bounded number of entries at a time, and nobody copies a large
// body under that lock.
//
// It is not a public API.
package store
