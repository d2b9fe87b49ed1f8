// Package cluster makes several servers one broker. It uses hashicorp/raft for consensus.
//
// Raft's log holds the journal's batches, and every node applies the committed
// ones to a journal of its own. Only the leader runs a broker:
//
//	broker → term → Raft's log, synced on a majority → machine → journal
//	   ↑________________ committed _______________________|
//
// The journal records the log entry that it has reached, so it is also Raft's snapshot. Nothing is copied to
// compact the log, and a node that lacks the log's start is sent the journal's segments as they are at that
// moment.
//
// A member is a name and a random incarnation id, which is created with its data directory. A wiped node is
// therefore a new member to Raft, so its forgotten votes and entries are not counted on. The leader adds it as a
// non-voter, and replaces its predecessor with it once it has caught up. Founding a cluster and adding a node work
// the same way.
//
// It is not a public API.
package cluster
