package openwire

import (
	"fmt"
	"math"
	"slices"
)

// commandHeadBytes is the size of a frame's length and type, and of a command's Header.
const commandHeadBytes = HeaderBytes + 1 + 5

// An OversizedSendError is a message whose frame is longer than the limit. The Framer passes over that frame.
type OversizedSendError struct {
	Header       Header
	Bytes, Limit int
}

func (e *OversizedSendError) Error() string {
	return fmt.Sprintf("an OpenWire message has %d bytes, and the limit is %d", e.Bytes, e.Limit)
}

// A Framer reads the frames of a stream whose bytes arrive in pieces.
type Framer struct {
	MaxFrameBytes int

	unread   []byte
	borrowed bool // unread is the memory of the caller of Feed
	skipping int  // the bytes of an oversized frame that are still to come
}

// Feed adds the next bytes. The Framer uses their memory until Trim.
func (f *Framer) Feed(data []byte) {
	f.borrowed = len(f.unread) == 0
	if f.borrowed {
		f.unread = data
	} else {
		f.unread = append(f.unread, data...)
	}
}

// Next returns the object of the next frame, or nil if that has not arrived whole.
// After any error but an *OversizedSendError, the stream cannot be read further.
func (f *Framer) Next() (Object, error) {
	skipped := min(f.skipping, len(f.unread))
	f.unread, f.skipping = f.unread[skipped:], f.skipping-skipped
	if len(f.unread) <= HeaderBytes {
		return nil, nil
	}
	header := string(f.unread[:HeaderBytes])
	size, err := FrameBytes(header, f.MaxFrameBytes)
	if err != nil {
		return nil, f.skipIfSend(header, err)
	}
	if len(f.unread) < size {
		return nil, nil
	}
	frame := string(f.unread[:size])
	f.unread = f.unread[size:]
	f.borrowed = f.borrowed || size > len(f.unread) // so that Trim frees the buffer of a large frame
	return Decode(frame)
}

// skipIfSend returns the error for a frame whose length is refused, or nil while too little of the frame has arrived.
func (f *Framer) skipIfSend(header string, refusal error) error {
	size, err := FrameBytes(header, math.MaxInt32)
	if _, isSend := newObject(f.unread[HeaderBytes]).(*Message); err != nil || !isSend {
		return refusal
	}
	if len(f.unread) < commandHeadBytes {
		return nil
	}
	oversized := &OversizedSendError{Bytes: size, Limit: f.MaxFrameBytes}
	oversized.Header.fields(&coder{reading: true, in: string(f.unread[HeaderBytes+1 : commandHeadBytes])})
	f.skipping = size
	return oversized
}

// Trim keeps a copy of the bytes that Next has not read, and lets go of all other memory.
func (f *Framer) Trim() {
	if len(f.unread) == 0 {
		f.unread = nil
	} else if f.borrowed {
		f.unread = slices.Clone(f.unread)
	}
	f.borrowed = false
}

// Buffered returns the number of bytes that Next has not read.
func (f *Framer) Buffered() int { return len(f.unread) }
