//go:build unix

package cluster_test

import (
	"bufio"
	"io"
	"net"
	"testing"
	"time"

	"github.com/wompmq/womp/internal/testwait"
	"github.com/wompmq/womp/protocol"
)

// A rawConn is a connection that, unlike a client, stays with its node.
type rawConn struct {
	t testing.TB
	net.Conn
	lines *bufio.Reader
}

func newRawConn(t testing.TB, conn net.Conn, err error) *rawConn {
	t.Helper()
	check(t, err)
	t.Cleanup(func() { conn.Close() })
	check(t, conn.SetDeadline(time.Now().Add(testwait.Timeout)))
	return &rawConn{t, conn, bufio.NewReader(conn)}
}

func dialRaw(t testing.TB, address string) *rawConn {
	t.Helper()
	conn, err := net.Dial("tcp", address)
	return newRawConn(t, conn, err)
}

func (c cluster) dialLeaderRaw() (leader *node, conversation *rawConn) {
	testwait.Until(c[0].t, "the leader to answer", func() bool {
		leader = c.leader()
		conversation = dialRaw(leader.t, leader.wire)
		reply := conversation.ask("<ping/>")
		return reply != nil && reply.Status == protocol.StatusOK
	})
	return leader, conversation
}

// send ignores a failure, which the next call of reply shows.
func (k *rawConn) send(text string) { _, _ = io.WriteString(k, text) }

// reply returns nil once the connection has ended.
func (k *rawConn) reply() *protocol.Reply {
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

func (k *rawConn) ask(xml string) *protocol.Reply {
	k.t.Helper()
	k.send(xml)
	return k.reply()
}
