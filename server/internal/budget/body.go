package budget

import (
	"context"
	"unsafe"
)

// A body is a large message in memory. It counts against Deliveries once, for as long as anybody holds it.
type body struct {
	bytes   int64
	holders int
	end     *byte // its key in Budget.bodies; nil if it has none

	// Of a body that is read from disk:
	place   any
	read    chan struct{} // closed once content and err are set
	content string
	err     error
}

// endOf returns the address of a text's last byte. A message's content ends with its body, so the two have one key.
func endOf(text string) *byte { return unsafe.StringData(text[len(text)-1:]) }

// hold counts one more holder of a text that is in memory.
func (b *Budget) hold(text string) *body {
	held := b.bodies[endOf(text)]
	if held == nil {
		held = &body{bytes: int64(len(text)), end: endOf(text)}
		b.bodies[held.end] = held
		b.Deliveries.add(held.bytes)
	}
	held.holders++
	return held
}

// release counts one holder less. The caller then calls admitWaiting.
func (b *Budget) release(held *body) {
	held.holders--
	if held.holders > 0 {
		return
	}
	delete(b.bodies, held.end)
	if b.stored[held.place] == held {
		delete(b.stored, held.place)
	}
	b.Deliveries.add(-held.bytes)
}

// A Source is a large body on disk.
type Source struct {
	// Place is comparable, and equal for two sources only if they have the same bytes.
	Place any
	Bytes int64
	Read  func() (string, error)
}

// Read returns a body, and holds it until Release. The reservation must be of Deliveries. If the body is in
// memory or somebody is reading it, Read shares that copy. Otherwise it first waits for room.
// It passes each channel that it has to wait for to await, which returns false if ctx ends first.
func (r *Reservation) Read(ctx context.Context, source Source, await func(<-chan struct{}) bool) (string, error) {
	for ctx.Err() == nil {
		held, first := r.share(source, 0)
		if held == nil {
			if granted := await(r.Resize(r.bytes + source.Bytes)); !granted {
				return "", ctx.Err()
			}
			held, first = r.share(source, source.Bytes)
		}
		if first {
			return r.pool.budget.read(held, source)
		}
		if read := await(held.read); !read {
			return "", ctx.Err()
		}
		// The other reader may have failed only because its own entry was removed.
		if held.err == nil {
			return held.content, nil
		}
	}
	return "", ctx.Err()
}

// share holds the body of a source if there is one. If there is none and its bytes are reserved, share
// makes the body, which the caller must then read.
func (r *Reservation) share(source Source, reserved int64) (held *body, first bool) {
	b := r.pool.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	held = b.stored[source.Place]
	if held == nil && reserved == 0 {
		return nil, false
	}
	first = held == nil
	if first {
		held = &body{bytes: source.Bytes, place: source.Place, read: make(chan struct{})}
		b.stored[held.place] = held
		b.Deliveries.used.Add(held.bytes) // in place of the reserved bytes, so the peak stays
	}
	held.holders++
	r.bodies, r.bodyBytes = append(r.bodies, held), r.bodyBytes+held.bytes
	r.set(r.bytes - reserved)
	return held, first
}

func (b *Budget) read(held *body, source Source) (string, error) {
	held.err = context.Canceled // which the other readers see if Read panics
	defer func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		if held.err != nil {
			delete(b.stored, held.place)
		} else if held.content != "" && b.bodies[endOf(held.content)] == nil {
			// The journal returns a body that is not yet written without copying it, so the body may have a holder already.
			held.end = endOf(held.content)
			b.bodies[held.end] = held
		}
		close(held.read)
	}()
	held.content, held.err = source.Read()
	return held.content, held.err
}
