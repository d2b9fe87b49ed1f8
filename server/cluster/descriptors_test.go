//go:build unix

package cluster_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/internal/testwait"
)

const descriptorLimit = 128

// limitDescriptors makes the node's process start with a limit that it cannot raise.
func (n *node) limitDescriptors() {
	binary, err := n.binary()
	check(n.t, err)
	script := filepath.Join(n.dir, "limited")
	check(n.t, os.WriteFile(script, fmt.Appendf(nil, "#!/bin/sh\nulimit -n %d && exec '%s' \"$@\"\n", descriptorLimit, binary), 0o700))
	n.binary = func() (string, error) { return script, nil }
}

// exhaustDescriptors opens idle connections until the node can accept no more.
func (n *node) exhaustDescriptors() {
	for range descriptorLimit {
		conn, err := net.Dial("tcp", n.stomp)
		check(n.t, err)
		n.t.Cleanup(func() { conn.Close() })
		_, err = conn.Write([]byte("CONNECT\naccept-version:1.0\n"))
		check(n.t, err)
	}
	testwait.Until(n.t, n.name+" to stop accepting", func() bool {
		status, _ := n.get("/readyz")
		return status == 0
	})
}

func TestNodesWithoutDescriptorsRotateTheLogSendTheJournalAndVote(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, steady...)
	for _, n := range c {
		n.binary = plainWomp // the race detector would multiply the time
		n.limitDescriptors()
	}
	c.start().awaitAllVoting()
	leader := c.leader()
	voter, absent := c.without(leader)[0], c.without(leader)[1]
	conn := cluster{leader}.dial(&client.Options{Window: 2})
	absent.kill()
	leader.exhaustDescriptors()
	voter.exhaustDescriptors()

	sent := make([]string, 80) // more than the log keeps
	for i := range sent {
		sent[i] = fmt.Sprint(i, strings.Repeat("x", 1<<20))
	}
	put(t, conn, "q", sent...)
	testwait.Until(t, "the leader to cut its log", func() bool { return len(leader.files("raft/0000000001.log")) == 0 })

	absent.start()
	testwait.Until(t, "the journal to arrive", func() bool { return absent.logged("has the leader's journal") })
	testwait.Until(t, "a handover", func() bool { return absent.ready() || conn.TransferLeadership(testContext(t), absent.name) == nil })
	absent.says("leader")
	leader.kill()
	successor := cluster{absent}.dial(nil)
	put(t, successor, "confirmed with the voter", "x")
	wantBodies(t, successor, "q", sent...)
}
