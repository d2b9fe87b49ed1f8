package openwire

import (
	"math"
	"slices"
)

// startBytes is enough of a message, or of its dispatch, to hold the ids and the destinations that come first.
const startBytes = 4 << 10

// An UnreadableSendError is a Message that is longer than the limit, or malformed. The Framer passes over that frame.
type UnreadableSendError struct {
	Start Message // the fields that could be read
	Bytes int
	cause error
}

func (e *UnreadableSendError) Error() string { return e.cause.Error() }

// An UnreadableDispatchError is a MessageDispatch that is longer than the limit, or malformed. The Framer passes over that frame.
type UnreadableDispatchError struct {
	Start     MessageDispatch // the fields that could be read
	Oversized bool
	cause     error
}

func (e *UnreadableDispatchError) Error() string { return e.cause.Error() }

// carriesMessage reports whether a frame of that type is passed over if it cannot be read.
func carriesMessage(code byte) bool {
	switch newObject(code).(type) {
	case *Message, *MessageDispatch:
		return true
	}
	return false
}

// unreadableMessage returns the error for a frame of that size which carries a message. start is the whole frame, or its beginning.
func unreadableMessage(start string, size int, oversized bool, cause error) error {
	object := newObject(start[HeaderBytes])
	object.fields(&coder{reading: true, in: start[HeaderBytes+1:]})
	if dispatch, ok := object.(*MessageDispatch); ok {
		return &UnreadableDispatchError{Start: *dispatch, Oversized: oversized, cause: cause}
	}
	return &UnreadableSendError{Start: *object.(*Message), Bytes: size, cause: cause}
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
// After any error but an *UnreadableSendError or an *UnreadableDispatchError, the stream cannot be read further.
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
	if err != nil && carriesMessage(frame[HeaderBytes]) {
		return nil, unreadableMessage(frame, size, false, err)
	}
	return object, err
}

// skipIfMessage returns the error for a frame whose length is refused, or nil while too little of the frame has arrived.
func (f *Framer) skipIfMessage(header string, refusal error) error {
	size, err := FrameBytes(header, math.MaxInt32)
	if err != nil || !carriesMessage(f.unread[HeaderBytes]) {
		return refusal
	}
	needed := min(size, startBytes)
	if len(f.unread) < needed {
		return nil
	}
	f.skipping = size
	return unreadableMessage(string(f.unread[:needed]), size, true, refusal)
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
