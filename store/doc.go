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
//	segment  | header | frame | frame | frame | zeros, or bytes of an earlier life |
//	frame    | header | record | record | record |      one write and one sync
//	record   | head | body |                            only a put or a copy has a body
//
// Each layout is drawn above the code that writes it. Recovery rests on three rules:
//
//  1. A frame is written only when every earlier one is synced. So a frame
//     vouches for all before it, the manifest vouches for the last, and a bad
//     frame is a torn write only if nothing vouches for it.
//  2. A segment is in the manifest before a frame goes into it, and out of the
//     manifest before its file is touched again.
//  3. Segments leave oldest first, and only when the copies and removals that
//     emptied them are synced. So a removal always outlives what it removed.
//
// In memory, a place is a count of the log's bytes since Open. A batch gets
// its place, and changes the catalog, when it is appended; one goroutine then
// commits, and another does all the upkeep.
//
// It is not a public API.
package store
