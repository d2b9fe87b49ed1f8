package web

import (
	"net"
	"sync"
	"sync/atomic"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/budget"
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
	budget    *budget.Budget
	batches   chan Batch
	closed    chan struct{}
	streaming atomic.Bool       // someone reads batches; otherwise the server's final error would block Flush
	pushed    []*protocol.Reply // the server never calls Send and Flush at once

	mu       sync.Mutex
	lastTag  uint64
	calls    map[uint64]chan *protocol.Reply     // nil once closed
	accounts map[*protocol.Reply]*budget.Account // of the large replies that a handler has yet to write
}

func newPeer(b *budget.Budget) *peer {
	return &peer{budget: b, batches: make(chan Batch), closed: make(chan struct{}), calls: map[uint64]chan *protocol.Reply{}}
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
		own := cloneReply(r)
		p.hold(own)
		call <- own
	case p.streaming.Load():
		p.pushed = append(p.pushed, cloneReply(r))
	}
}

// rowBytes is about what a message's headers, or a row of STATS, take.
const rowBytes = 512

// hold charges a large reply to the budget, because the broker counts a reply as written once a call has it.
func (p *peer) hold(r *protocol.Reply) {
	var large []string
	bytes := rowBytes * len(r.Messages)
	add := func(body string) {
		if len(body) >= budget.LargeBytes {
			large = append(large, body)
		} else {
			bytes += len(body)
		}
	}
	add(r.Body)
	for i := range r.Messages {
		add(r.Messages[i].Body)
	}
	if r.Stats != nil {
		bytes += rowBytes * (len(r.Stats.Destinations) + len(r.Stats.Connections) + len(r.Stats.Schedules))
	}
	if large == nil && bytes < budget.LargeBytes {
		return
	}
	account := p.budget.NewAccount(nil) // the HTTP server disconnects a client that stops reading
	account.SetOutputs(bytes)
	for _, body := range large {
		account.Hold(body)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.accounts == nil {
		p.accounts = map[*protocol.Reply]*budget.Account{}
	}
	p.accounts[r] = account
}

func (p *peer) drop(r *protocol.Reply) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if account := p.accounts[r]; account != nil {
		account.Close()
		delete(p.accounts, r)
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
	for _, account := range p.accounts {
		account.Close()
	}
	p.calls, p.accounts = nil, nil
	close(p.closed)
}
