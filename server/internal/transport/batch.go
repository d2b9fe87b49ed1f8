package transport

import (
	"sync"

	"github.com/wompmq/womp/protocol"
)

// A Batch holds the requests of one read. Taking the broker's lock once for many requests
// is what makes pipelining fast, and the bound keeps them in the processor's cache.
type Batch struct {
	requests [256]protocol.Request
	count    int
	limit    int
}

// Connections share batches, so that an idle connection holds none.
var batches = sync.Pool{New: func() any { return new(Batch) }}

// NewBatch returns an empty batch. A whole batch may have to wait in the session, so it is short while memory is scarce.
func (c *Conn) NewBatch() *Batch {
	const shortLimit = 16
	b := batches.Get().(*Batch)
	b.limit = len(b.requests)
	if c.listener.srv.Budget().Requests.Scarce() {
		b.limit = shortLimit
	}
	return b
}

// Release gives back a batch that is empty.
func (b *Batch) Release() { batches.Put(b) }

// Full reports whether the batch must be submitted and cleared before the next Add.
func (b *Batch) Full() bool { return b.count == b.limit }

// Add returns a new, empty request at the end of the batch.
func (b *Batch) Add() *protocol.Request {
	b.count++
	return &b.requests[b.count-1]
}

// Requests returns the requests that were added.
func (b *Batch) Requests() []protocol.Request { return b.requests[:b.count] }

// RemoveLast undoes the last Add.
func (b *Batch) RemoveLast() {
	b.count--
	reset(&b.requests[b.count])
}

// Clear removes all the requests.
func (b *Batch) Clear() {
	for i := range b.count {
		reset(&b.requests[i])
	}
	b.count = 0
}

// reset empties a request, and keeps its slices unless they have grown unusually large.
func reset(r *protocol.Request) {
	const maxKeptElements = 1024
	r.Reset()
	if cap(r.AckIDs)+cap(r.XHeaders)+cap(r.Params) > maxKeptElements {
		*r = protocol.Request{}
	}
}
