package cluster

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/hashicorp/raft"
)

// A position is the log entry that a journal has reached, and who the members
// were then. The journal stores it with each batch, as
//
//	INDEX TERM {"index":7,"formed":true,"members":[{"id":"a#…","address":"a#…@HOST:PORT","voter":true}]}
type position struct {
	index, term uint64
	*membership
}

// A membership is one of Raft's configurations. It is immutable.
type membership struct {
	Index uint64 `json:"index"`
	// Formed says that every founder has had its vote. Until then a majority may
	// be one node, and nobody serves.
	Formed  bool              `json:"formed"`
	Members []membershipEntry `json:"members"`

	encoded string
}

type membershipEntry struct {
	ID      raft.ServerID      `json:"id"`
	Address raft.ServerAddress `json:"address"`
	Voter   bool               `json:"voter"`
}

// next returns the membership that follows r.
func (r *membership) next(index uint64, members []raft.Server) *membership {
	next := &membership{Index: index, Formed: r.Formed || len(voters(members)) == len(members)}
	for _, m := range members {
		next.Members = append(next.Members, membershipEntry{m.ID, m.Address, m.Suffrage == raft.Voter})
	}
	encoded, _ := json.Marshal(next) // texts, numbers and booleans cannot fail
	next.encoded = string(encoded)
	return next
}

func (p position) encode() string {
	return strconv.FormatUint(p.index, 10) + " " + strconv.FormatUint(p.term, 10) + " " + p.encoded
}

// parsePosition reads "" as the position before the first entry.
func parsePosition(text string) (position, error) {
	p := position{membership: &membership{}}
	if text == "" {
		return p, nil
	}
	numbers, members, _ := strings.Cut(text, "{")
	p.encoded = "{" + members
	_, err := fmt.Sscanf(numbers, "%d %d", &p.index, &p.term)
	if err == nil {
		err = json.Unmarshal([]byte(p.encoded), p.membership)
	}
	if err != nil {
		return p, fmt.Errorf("the journal's place in the cluster's log is in a form that this version of womp does not know: %w", err)
	}
	return p, nil
}

// meta describes a snapshot of the journal at p.
func (p position) meta(id string, size int64) *raft.SnapshotMeta {
	meta := &raft.SnapshotMeta{Version: raft.SnapshotVersionMax, ID: id, Index: p.index, Term: p.term, ConfigurationIndex: p.Index, Size: size}
	for _, m := range p.Members {
		server := raft.Server{Suffrage: raft.Nonvoter, ID: m.ID, Address: m.Address}
		if m.Voter {
			server.Suffrage = raft.Voter
		}
		meta.Configuration.Servers = append(meta.Configuration.Servers, server)
	}
	return meta
}
