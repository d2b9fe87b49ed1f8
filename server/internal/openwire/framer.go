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

// dispatchStartBytes is enough of a MessageDispatch to hold its consumer, its destination and its message's id.
const dispatchStartBytes = 4 << 10

// An UnreadableDispatchError is a MessageDispatch that is longer than the limit, or malformed. The Framer passes over that frame.
type UnreadableDispatchError struct {
	Start     MessageDispatch // the fields that could be read
	Oversized bool
	cause     error
}

func (e *UnreadableDispatchError) Error() string { return e.cause.Error() }

func unreadableDispatch(frame string, oversized bool, cause error) error {
	e := &UnreadableDispatchError{Oversized: oversized, cause: cause}
	e.Start.fields(&coder{reading: true, in: frame[HeaderBytes+1:]})
	return e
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
// After any error but an *OversizedSendError or an *UnreadableDispatchError, the stream cannot be read further.
func (f *Framer) Next() (Object, error) {
	skipped := min(f.skipping, len(f.unread))
	f.unread, f.skipping = f.unread[skipped:], f.skipping-skipped
	if len(f.unread) <= HeaderBytes {
		return nil, nil
	}
	header := string(f.unread[:HeaderBytes])
	size, err := FrameBytes(header, f.MaxFrameBytes)
	if err != nil {
		return nil, f.skipIfMessage(header, err)
	}
	if len(f.unread) < size {
		return nil, nil
	}
	frame := string(f.unread[:size])
	f.unread = f.unread[size:]
	f.borrowed = f.borrowed || size > len(f.unread) // so that Trim frees the buffer of a large frame
	object, err := Decode(frame)
	if err != nil && frame[HeaderBytes] == new(MessageDispatch).typeCode() {
		return nil, unreadableDispatch(frame, false, err)
	}
	return object, err
}

// skipIfMessage returns the error for a frame whose length is refused, or nil while too little of the frame has arrived.
func (f *Framer) skipIfMessage(header string, refusal error) error {
	size, err := FrameBytes(header, math.MaxInt32)
	if err != nil {
		return refusal
	}
	switch newObject(f.unread[HeaderBytes]).(type) {
	case *Message:
		if len(f.unread) < commandHeadBytes {
			return nil
		}
		oversized := &OversizedSendError{Bytes: size, Limit: f.MaxFrameBytes}
		oversized.Header.fields(&coder{reading: true, in: string(f.unread[HeaderBytes+1 : commandHeadBytes])})
		f.skipping = size
		return oversized
	case *MessageDispatch:
		startBytes := min(size, dispatchStartBytes)
		if len(f.unread) < startBytes {
			return nil
		}
		f.skipping = size
		return unreadableDispatch(string(f.unread[:startBytes]), true, refusal)
	}
	return refusal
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
