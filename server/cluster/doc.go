// Package cluster makes several servers one broker. Consensus is hashicorp/raft's.
//
// Raft's log holds the journal's batches, and every node applies the committed
// ones to a journal of its own. Only the leader runs a broker:
//
//	broker → term → Raft's log, synced on a majority → machine → journal
//	   ↑________________ committed _______________________|
//
// The journal notes the log entry that it has reached, so it is also Raft's
// snapshot: nothing is copied to cut the log, and a node that lacks the log's
// start is sent the journal's segments as they are at that moment.
//
// A member is a name and a random incarnation, made with its data directory. A
// wiped node is therefore a stranger to Raft, and holds none of the promises
// that it has forgotten. The leader takes it in without a vote, and gives it its
// predecessor's place once it has caught up. Founding a cluster and adding a
// node go the same way.
//
// It is not a public API.
package cluster
