package cluster

import (
	"errors"
	"net"
	"sync/atomic"
	"testing"
	"time"
)

func TestAWriteToAFrozenNodeEndsOnceTheNodeStopsAnswering(t *testing.T) {
	t.Parallel()
	frozen, err := net.Listen("tcp", "127.0.0.1:0") // it never reads
	must(t, err)
	defer frozen.Close()
	socket, err := net.Dial("tcp", frozen.Addr().String())
	must(t, err)
	must(t, socket.SetDeadline(time.Now().Add(time.Minute)))
	const answers = 5
	var asked atomic.Int64
	c := closeWhenSilent(socket, time.Millisecond, func() bool { return asked.Add(1) <= answers })
	defer c.Close()

	for chunk := make([]byte, 1<<20); err == nil; {
		_, err = c.Write(chunk)
	}
	if !errors.Is(err, net.ErrClosed) || asked.Load() != answers+1 {
		t.Errorf("the write ended with %v, after the node was asked for %d times", err, asked.Load())
	}
}
