// Package raftlog stores the log entries, the term and the vote of one Raft node
// in a directory of a [vfs.FS]. It knows nothing of the journal or of the broker.
//
//	state            which segments and entries the log has, and the stable values
//	0000000007.log   a segment: a header, and then one record for each entry
//	wal-meta.db      a marker that makes versions which read only format 1 refuse the directory
//
// Every change is synced before its method returns, and a power loss leaves the
// log as it was before the change or after it. Of an unfinished append or
// truncation, it may leave the first entries.
//
// A record that cannot be read is a torn write only if nothing proves that the
// record was synced. A record of a later write is such a proof, and so is the
// state file, which [Log.Checkpoint], [Log.Close] and each new segment bring up to date.
//
// All files stay open, so only a new segment needs a descriptor. Without one,
// the last segment goes on growing.
//
// This is format 2. Format 1 is that of hashicorp/raft-wal, and [Open] upgrades it.
package raftlog
