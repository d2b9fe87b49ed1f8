package cluster

import (
	"cmp"
	"crypto/rand"
	"slices"
	"strings"

	"github.com/hashicorp/raft"
)

// To Raft, a member's id is NAME#INCARNATION, and its address is ID@HOST:PORT. So two incarnations can share a
// port, and a connection names the incarnation that it is for.

func newID(name string) raft.ServerID { return raft.ServerID(name + "#" + rand.Text()[:16]) }

func nameOf(id raft.ServerID) string {
	name, _, _ := strings.Cut(string(id), "#")
	return name
}

func raftAddress(id raft.ServerID, address string) raft.ServerAddress {
	return raft.ServerAddress(string(id) + "@" + address)
}

// locate returns a member's id and network address. This node's --peers overrides the stored address, so that an
// address can change, or differ from node to node.
func (n *Node) locate(member raft.ServerAddress) (raft.ServerID, string) {
	id, address, _ := strings.Cut(string(member), "@")
	return raft.ServerID(id), cmp.Or(n.settings.Address(nameOf(raft.ServerID(id))), address)
}

// members is the latest configuration, committed or not. It is empty on a node that has yet to join.
func (n *Node) members() []raft.Server {
	if r := n.raft.Load(); r != nil {
		return r.GetConfiguration().Configuration().Servers
	}
	return nil
}

func voters(members []raft.Server) []raft.Server {
	return slices.DeleteFunc(slices.Clone(members), func(m raft.Server) bool { return m.Suffrage != raft.Voter })
}

func named(members []raft.Server, name string) []raft.Server {
	return slices.DeleteFunc(slices.Clone(members), func(m raft.Server) bool { return nameOf(m.ID) != name })
}

func includes(members []raft.Server, id raft.ServerID) bool {
	return slices.ContainsFunc(members, func(m raft.Server) bool { return m.ID == id })
}

func majority(voters int) int { return voters/2 + 1 }
