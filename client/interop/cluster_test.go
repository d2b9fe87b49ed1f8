package interop_test

import (
	"io"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/internal/testwait"
)

// Each peer is told of one follower only, so it must find every leader by following
// redirections.
func TestClientsFollowTheLeader(t *testing.T) {
	nodes := startCluster(t, "a", "b", "c")
	follower := nodes[(slices.Index(nodes, leaderOf(t, nodes))+1)%len(nodes)]
	testKills(t, follower, startPeers(t, follower), func() {
		oldLeader := leaderOf(t, nodes)
		oldLeader.kill()
		leaderOf(t, slices.DeleteFunc(slices.Clone(nodes), func(b *broker) bool { return b == oldLeader }))
		oldLeader.start(t)
	})
}

func startCluster(t *testing.T, names ...string) []*broker {
	addresses := freeAddresses(t, 2*len(names))
	var peers []string
	for i, name := range names {
		peers = append(peers, name+"="+addresses[len(names)+i])
	}
	var nodes []*broker
	for i, name := range names {
		node := &broker{dir: t.TempDir(), address: addresses[i], flags: []string{"--node", name, "--peers", strings.Join(peers, ",")}}
		node.start(t)
		nodes = append(nodes, node)
	}
	return nodes
}

func freeAddresses(t *testing.T, count int) []string {
	addresses := make([]string, count)
	for i := range addresses {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		addresses[i] = listener.Addr().String()
	}
	return addresses
}

// leaderOf waits for one of the nodes to serve.
func leaderOf(t *testing.T, nodes []*broker) *broker {
	t.Helper()
	found := -1
	testwait.Until(t, "a leader", func() bool {
		found = slices.IndexFunc(nodes, (*broker).serves)
		return found >= 0
	})
	return nodes[found]
}

// serves reports whether the node is the leader. It uses no client library, because a
// library would follow a redirection.
func (b *broker) serves() bool {
	conn, err := net.Dial("tcp", b.address)
	if err != nil {
		return false
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(testwait.Timeout))
	_, _ = io.WriteString(conn, "<browse><destination>none</destination></browse>\nquit\n") // a failure shows in reading
	reply, _ := io.ReadAll(conn)
	return strings.Contains(string(reply), "<status>OK</status>")
}
