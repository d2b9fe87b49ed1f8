package web

import (
	"net"
	"sync"
	"sync/atomic"

	"github.com/wompmq/womp/protocol"
)

// Batch is what the server pushed between two flushes.
type Batch struct {
	Replies []*protocol.Reply
	written chan<- error
}

// Done reports the outcome of writing the batch to the client.
func (b Batch) Done(err error) { b.written <- err }

// peer is the server's end of a Session. It hands each reply to the call that
// waits for it, and everything else to the reader of batches.
type peer struct {
	batches   chan Batch
	closed    chan struct{}
	streaming atomic.Bool       // someone reads batches; otherwise the server's final error would block Flush
	pushed    []*protocol.Reply // the server never calls Send and Flush at once

	mu      sync.Mutex
	lastTag uint64
	calls   map[uint64]chan *protocol.Reply // nil once closed
}

func newPeer() *peer {
	return &peer{batches: make(chan Batch), closed: make(chan struct{}), calls: map[uint64]chan *protocol.Reply{}}
}

// expect returns a new tag and the channel for its reply, which is closed
// instead if the session ends first.
func (p *peer) expect() (uint64, <-chan *protocol.Reply) {
	call := make(chan *protocol.Reply, 1)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lastTag++
	if p.calls == nil {
		close(call)
	} else {
		p.calls[p.lastTag] = call
	}
	return p.lastTag, call
}

func (p *peer) Send(r *protocol.Reply) {
	p.mu.Lock()
	call := p.calls[r.Tag]
	delete(p.calls, r.Tag)
	p.mu.Unlock()

	switch {
	case call != nil:
		call <- cloneReply(r)
	case p.streaming.Load():
		p.pushed = append(p.pushed, cloneReply(r))
	}
}

func (p *peer) Flush(wait bool) (done bool, err error) {
	if len(p.pushed) == 0 || !wait {
		return len(p.pushed) == 0, nil
	}
	written := make(chan error, 1)
	batch := Batch{Replies: p.pushed, written: written}
	p.pushed = nil
	select {
	case p.batches <- batch:
	case <-p.closed:
		return false, net.ErrClosed
	}
	select {
	case err = <-written:
		return err == nil, err
	case <-p.closed:
		return false, net.ErrClosed
	}
}

func (p *peer) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, call := range p.calls {
		close(call)
	}
	p.calls = nil
	close(p.closed)
}
