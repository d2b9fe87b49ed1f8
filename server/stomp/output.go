package stomp

import (
	"errors"
	"net"
	"sync"
	"time"

	"github.com/wompmq/womp/server/internal/stompwire"
)

// maxPooledBytes is the largest buffer that is worth keeping for reuse.
const maxPooledBytes = 1 << 20

var (
	buffers = sync.Pool{New: func() any { return new([]byte) }}
	longAgo = time.Unix(1, 0)

	errSpoiled = errors.New("a frame could not be written whole")
)

// output gathers frames, and writes them and the heart-beats between them.
type output struct {
	socket net.Conn
	direct directWriter

	// The session never calls Send and Flush at once, which is what guards these.
	pending  stompwire.Encoder
	borrowed *[]byte // where pending's buffer goes back to the pool
	spoiled  bool

	writing sync.Mutex
	written int  // of pending; above 0, the socket may be in the middle of a frame
	broken  bool // nothing more may be written
	active  bool // something was written since the last tick
	ticker  *time.Timer
}

func (o *output) attach(socket net.Conn) {
	o.socket = socket
	o.direct.attach(socket)
}

// encoder returns the place for the next frame.
func (o *output) encoder() *stompwire.Encoder {
	if o.borrowed == nil {
		o.borrowed = buffers.Get().(*[]byte)
		o.pending.Bytes = (*o.borrowed)[:0]
	}
	return &o.pending
}

// spoil makes the next flush fail, because what is pending cannot be trusted.
func (o *output) spoil() { o.spoiled = true }

func (o *output) flush(wait bool) (done bool, err error) {
	switch {
	case o.spoiled:
		return false, errSpoiled
	case o.borrowed == nil:
		return true, nil
	case wait:
		o.writing.Lock()
	case !o.writing.TryLock():
		return false, nil
	}
	defer o.writing.Unlock()
	if o.broken {
		return false, net.ErrClosed
	}

	var n int
	if rest := o.pending.Bytes[o.written:]; len(rest) > 0 {
		if o.active = true; wait {
			n, err = o.socket.Write(rest)
		} else {
			n, err = o.direct.write(rest)
		}
	}
	o.written += n
	if o.broken = err != nil; o.broken || o.written < len(o.pending.Bytes) {
		return false, err
	}
	if cap(o.pending.Bytes) <= maxPooledBytes {
		*o.borrowed = o.pending.Bytes
		buffers.Put(o.borrowed)
	}
	o.borrowed, o.pending.Bytes, o.written = nil, nil, 0
	return true, nil
}

// beat makes sure that something is written at least once in each interval, unless that is 0.
func (o *output) beat(interval time.Duration) {
	if interval == 0 {
		return
	}
	// A write just after one tick spares the next, so two ticks must fit the interval.
	tick := interval * 2 / 5
	o.writing.Lock()
	defer o.writing.Unlock()
	o.ticker = time.AfterFunc(tick, func() {
		o.writing.Lock()
		defer o.writing.Unlock()
		if !o.broken && !o.active && o.written == 0 {
			_, err := o.socket.Write([]byte{'\n'})
			o.broken = err != nil
		}
		if o.active = false; !o.broken {
			o.ticker.Reset(tick)
		}
	})
}

// interrupt fails a write that is blocked.
func (o *output) interrupt() { _ = o.socket.SetWriteDeadline(longAgo) }

// end writes the last frame, if it can follow a whole one, and closes the sending side.
func (o *output) end(last []byte) {
	o.writing.Lock()
	defer o.writing.Unlock()
	if o.ticker != nil {
		o.ticker.Stop()
	}
	whole := !o.broken && o.written == 0
	if o.broken = true; !whole {
		return
	}
	_ = o.socket.SetWriteDeadline(time.Now().Add(farewellTime))
	if len(last) > 0 {
		if _, err := o.socket.Write(last); err != nil {
			return
		}
	}
	if socket, ok := o.socket.(interface{ CloseWrite() error }); ok {
		_ = socket.CloseWrite()
	}
}
