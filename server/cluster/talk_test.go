//go:build unix

package cluster_test

import (
	"bufio"
	"io"
	"net"
	"testing"
	"time"

	"github.com/wompmq/womp/protocol"
)

// A talk is a connection that, unlike a client, stays with its node.
type talk struct {
	t testing.TB
	net.Conn
	lines *bufio.Reader
}

func talkOn(t testing.TB, conn net.Conn, err error) *talk {
	t.Helper()
	check(t, err)
	t.Cleanup(func() { conn.Close() })
	check(t, conn.SetDeadline(time.Now().Add(patience)))
	return &talk{t, conn, bufio.NewReader(conn)}
}

func talkTo(t testing.TB, address string) *talk {
	t.Helper()
	conn, err := net.Dial("tcp", address)
	return talkOn(t, conn, err)
}

func (c cluster) talkToLeader() (leader *node, conversation *talk) {
	eventually(c[0].t, "the leader to answer", func() bool {
		leader = c.leader()
		conversation = talkTo(leader.t, leader.wire)
		reply := conversation.ask("<ping/>")
		return reply != nil && reply.Status == protocol.StatusOK
	})
	return leader, conversation
}

// send leaves a failure for reply to show.
func (k *talk) send(text string) { _, _ = io.WriteString(k, text) }

// reply returns nil once the connection has ended.
func (k *talk) reply() *protocol.Reply {
	k.t.Helper()
	line, err := k.lines.ReadString('\n')
	if err != nil {
		return nil
	}
	var reply protocol.Reply
	if err := protocol.ParseReply(line, &reply); err != nil {
		k.t.Fatalf("%q: %v", line, err)
	}
	return &reply
}

func (k *talk) ask(xml string) *protocol.Reply {
	k.t.Helper()
	k.send(xml)
	return k.reply()
}
