package server

import (
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker"
)

// A Copier is a Peer that takes frames that are already encoded, so that a topic's
// message is encoded once for all the subscribers that get identical frames.
type Copier interface {
	// Style is equal for two peers that encode a reply to the same bytes.
	Style() protocol.Style
	// SendFrame is Send for a whole WOMP frame.
	SendFrame(frame []byte)
}

const (
	fanOutBits     = 11
	maxFanOutBytes = 1 << 20
)

// fanOut remembers the frames of a turn's rounds of writes. One subscriber may get a message a round later than another.
type fanOut struct {
	slots  []fanOutSlot // by a hash of the message
	used   []int
	frames []byte
}

type fanOutSlot struct {
	look       broker.Look
	style      protocol.Style
	start, end int
}

// frame returns the shared encoding of an output, or nil if the output is not worth sharing.
func (t *turn) frame(o *broker.Output, style protocol.Style, name string) []byte {
	f := &t.fanOut
	number := o.SharedNumber()
	if number == 0 {
		return nil
	}
	if f.slots == nil {
		f.slots = make([]fanOutSlot, 1<<fanOutBits)
	}
	const golden = 0x9e3779b97f4a7c15 // spreads numbers that rise in even steps
	i := int(number * golden >> (64 - fanOutBits))
	slot := &f.slots[i]
	if slot.end == 0 || slot.style != style || !o.HasLook(&slot.look) {
		if len(f.frames) > maxFanOutBytes {
			return nil
		}
		start := len(f.frames)
		f.frames = protocol.AppendReply(f.frames, style, t.renderer.Render(o, name))
		o.Look(&slot.look)
		slot.style, slot.start, slot.end, f.used = style, start, len(f.frames), append(f.used, i)
	}
	return f.frames[slot.start:slot.end]
}

func (f *fanOut) resetIfFull() {
	if len(f.frames) > maxFanOutBytes/2 {
		f.reset()
	}
}

func (f *fanOut) reset() {
	if len(f.used) == 0 {
		return
	}
	for _, i := range f.used {
		f.slots[i] = fanOutSlot{}
	}
	f.used, f.frames = f.used[:0], f.frames[:0]
	if cap(f.frames) > 2*maxFanOutBytes {
		f.frames = nil
	}
}
