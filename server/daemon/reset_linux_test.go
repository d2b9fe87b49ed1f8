package daemon_test

import (
	"crypto/tls"
	"net"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/wompmq/womp/internal/testwait"
)

// reset waits until the server's kernel has all that was written, and then resets the connection.
func (c *client) reset() {
	c.t.Helper()
	conn := c.conn
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	socket := conn.(*net.TCPConn)
	raw, err := socket.SyscallConn()
	check(c.t, err)
	testwait.Until(c.t, "the server's kernel to acknowledge all", func() bool {
		var unsent int
		check(c.t, raw.Control(func(fd uintptr) { unsent, err = unix.IoctlGetInt(int(fd), unix.SIOCOUTQ) }))
		check(c.t, err)
		return unsent == 0
	})
	check(c.t, socket.SetLinger(0))
	check(c.t, socket.Close())
}

// sendAndReset sends more messages than the server holds for a connection whose requests wait, and half of one more.
// It resets the connection without reading a reply, and expects each whole message to be stored.
func (f *fixture) sendAndReset(t *testing.T, c *client) {
	t.Helper()
	count := 1
	if c.pipelines {
		count = 800
	}
	var frames strings.Builder
	for i := range count {
		frames.WriteString(c.send("q", strconv.Itoa(i)))
	}
	half := c.send("q", "cut short")
	c.write(frames.String() + half[:len(half)-3]).reset()

	reader := f.dial(t, plainWOMP)
	for i := range count {
		reader.write(reader.receive("q")).expectBody(strconv.Itoa(i))
	}
	reader.store("q", "next").write(reader.receive("q")).expectBody("next")
}

func TestEveryFrameThatArrivedIsRunAfterAReset(t *testing.T) {
	onEveryEndpoint(t, func(t *testing.T, f *fixture, e endpoint) {
		f.sendAndReset(t, f.dial(t, e).open())
	})
}

func TestFramesBehindAWaitingReceiveAreRunAfterAResetAndTheReceiveTakesNothing(t *testing.T) {
	onEveryPipeliningEndpoint(t, func(t *testing.T, f *fixture, e endpoint) {
		c := f.dial(t, e).open()
		f.sendAndReset(t, c.write(c.receive("empty")))
		f.dial(t, e).open().store("empty", "for the living")
		f.expectStored(t, e, "empty", "for the living")
	})
}

func TestFramesBehindUnreadDeliveriesAreRunAfterAResetAndTheDeliveriesReturn(t *testing.T) {
	large := strings.Repeat("0123456789ab", 1<<20) // more than the sockets' buffers hold
	onEveryPipeliningEndpoint(t, func(t *testing.T, f *fixture, e endpoint) {
		c := f.dial(t, e).open().store("written", large).store("waiting", large[:2<<20])
		_, err := c.write(c.receive("written")).in.Peek(1)
		check(t, err)
		f.sendAndReset(t, c.write(c.receive("waiting")))
		f.expectStored(t, e, "written", large)
		f.expectStored(t, e, "waiting", large[:2<<20])
	})
}

func onEveryPipeliningEndpoint(t *testing.T, test func(*testing.T, *fixture, endpoint)) {
	t.Parallel()
	for _, e := range allEndpoints(t) {
		if e.dialect.pipelines {
			t.Run(e.name, func(t *testing.T) { test(t, newFixture(t, ""), e) })
		}
	}
}

// STOMP's codec waits for the reply that names a temporary queue, so replies must reach it after the reset.
func TestSTOMPFramesThatNeedTemporaryQueuesAreRunAfterAReset(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	c := f.dial(t, plainSTOMP).open()
	for i := range 50 {
		c.write("SEND\nreceipt:r\ndestination:requests\nreply-to:/temp-queue/" + strconv.Itoa(i) + "\n\n\x00")
	}
	f.sendAndReset(t, c)
}
