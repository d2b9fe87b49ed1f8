package cluster

import (
	"fmt"
	"testing"

	"github.com/hashicorp/raft"
)

// callWith returns a call with entries of ten bytes after the entry previous. The term of each entry is its index.
func callWith(previous uint64, entries int) *raft.AppendEntriesRequest {
	call := &raft.AppendEntriesRequest{PrevLogEntry: previous, PrevLogTerm: previous, LeaderCommitIndex: 100}
	for index := previous + 1; len(call.Entries) < entries; index++ {
		call.Entries = append(call.Entries, &raft.Log{Index: index, Term: index, Data: make([]byte, 10)})
	}
	return call
}

func describeCall(call *raft.AppendEntriesRequest) string {
	if call == nil {
		return "none"
	}
	var indexes []uint64
	for _, e := range call.Entries {
		indexes = append(indexes, e.Index)
	}
	return fmt.Sprintf("%d/%d %v commit %d", call.PrevLogEntry, call.PrevLogTerm, indexes, call.LeaderCommitIndex)
}

func TestEntriesThatTheJournalHoldsAreSkipped(t *testing.T) {
	for want, call := range map[string]*raft.AppendEntriesRequest{
		"0/0 [] commit 100":      callWith(0, 0),
		"7/7 [8] commit 100":     callWith(7, 1),
		"7/7 [8 9 10] commit 10": callWith(5, 5),
		"7/7 [] commit 7":        callWith(2, 3),
	} {
		if got := describeCall(skipApplied(call, &position{index: 7, term: 7})); got != want {
			t.Errorf("%s became %s, not %s", describeCall(call), got, want)
		}
	}
}

func TestALargeCallIsPassedOnInPieces(t *testing.T) {
	for maxBytes, want := range map[int64]string{
		0:  "4/4 [5] commit 5, 5/5 [6 7] commit 100",
		25: "4/4 [5 6] commit 6, 6/6 [7] commit 100",
		30: "4/4 [5 6 7] commit 100, none",
	} {
		piece, rest := splitCall(callWith(4, 3), maxBytes)
		if got := describeCall(piece) + ", " + describeCall(rest); got != want {
			t.Errorf("with %d bytes the pieces are %s, not %s", maxBytes, got, want)
		}
	}
}
