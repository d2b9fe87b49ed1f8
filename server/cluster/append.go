package cluster

import (
	"slices"

	"github.com/hashicorp/raft"
)

// relayEntries passes a leader's entries to Raft's main loop, in a form that a node with little space can take.
//
// It leaves out the entries that the journal already holds. Raft would look them up in the log, which may have
// dropped them, and would then make the leader send the whole journal. And it passes a large call on in
// pieces, so that the node can apply each piece, and drop it from the log, before it needs space for the rest.
func (t *transport) relayEntries(rpc raft.RPC, call *raft.AppendEntriesRequest) {
	n := t.node
	if !n.joined.Load() {
		t.deliver(rpc) // this node has no log yet, and will be sent the journal
		return
	}
	call = skipApplied(call, n.machine.applied.Load())
	for maxBytes := max(n.space.local().Room, n.log.SegmentBytes()/16); ; {
		piece, rest := splitCall(call, maxBytes)
		if rest == nil {
			t.deliver(raft.RPC{Command: piece, RespChan: rpc.RespChan})
			return
		}
		stored := make(chan raft.RPCResponse, 1)
		t.deliver(raft.RPC{Command: piece, RespChan: stored})
		select {
		case answer := <-stored:
			if answer.Error != nil || !answer.Response.(*raft.AppendEntriesResponse).Success {
				rpc.Respond(answer.Response, answer.Error)
				return
			}
		case <-n.network.ctx.Done():
			return
		}
		call = rest
	}
}

// skipApplied makes a call begin no earlier than after the applied entry. That entry and
// all before it are committed, so every leader that Raft still accepts has the same ones.
func skipApplied(call *raft.AppendEntriesRequest, applied *position) *raft.AppendEntriesRequest {
	if call.PrevLogEntry == 0 || call.PrevLogEntry >= applied.index {
		return call
	}
	rest := *call
	rest.PrevLogEntry, rest.PrevLogTerm = applied.index, applied.term
	rest.Entries = call.Entries[min(applied.index-call.PrevLogEntry, uint64(len(call.Entries))):]
	return limitCommit(rest)
}

// splitCall returns a call with the first entries, at least one, that fit in maxBytes, and a call with the rest, if any.
func splitCall(call *raft.AppendEntriesRequest, maxBytes int64) (piece, rest *raft.AppendEntriesRequest) {
	count := slices.IndexFunc(call.Entries, func(e *raft.Log) bool {
		maxBytes -= int64(len(e.Data))
		return maxBytes < 0 && e != call.Entries[0]
	})
	if count < 0 {
		return call, nil
	}
	first, others := *call, *call
	first.Entries, others.Entries = call.Entries[:count], call.Entries[count:]
	others.PrevLogEntry, others.PrevLogTerm = call.Entries[count-1].Index, call.Entries[count-1].Term
	return limitCommit(first), &others
}

// limitCommit keeps Raft from committing entries beyond the call's last entry, because later entries in the log
// may come from an earlier leader.
func limitCommit(call raft.AppendEntriesRequest) *raft.AppendEntriesRequest {
	call.LeaderCommitIndex = min(call.LeaderCommitIndex, call.PrevLogEntry+uint64(len(call.Entries)))
	return &call
}
