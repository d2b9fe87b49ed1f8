// Package linkwire reads and writes the frames that follow LINK, which
// spec/link.md defines.
//
// They pass through a session as requests and replies whose Command is Link and
// whose Tag is the verb. A frame with a message fills in the Message, with the
// ticket as its AckID and the frame's subject as Subscription. Any other is a
// Control, and travels encoded, as the Body.
package linkwire

import (
	"strconv"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/splice"
)

// The versions of the frames. A link uses the highest that both of its ends know.
const (
	// Version is the first, which every broker knows.
	Version = 1 + iota
	// SkippableFieldsVersion allows fields that a receiver skips if it does not know them.
	SkippableFieldsVersion

	// NewestVersion is what LINK asks for.
	NewestVersion = iota
)

// Verb is a frame's first byte.
type Verb byte

// The verbs.
const (
	Hello Verb = 'H'
	Beat  Verb = 'B'

	Want   Verb = 'W'
	Credit Verb = 'C'
	Unwant Verb = 'U'
	Keep   Verb = 'K'

	Lend   Verb = 'L'
	Taken  Verb = 'T'
	Settle Verb = 'A'
	Return Verb = 'N'
	Sync   Verb = 'Y'
	Synced Verb = 'Z'

	Publish Verb = 'P'

	Reckon   Verb = 'R'
	Mark     Verb = 'M'
	Transfer Verb = 'X'
	Stored   Verb = 'S'
	Refused  Verb = 'F'
)

// HasMessage reports whether the frame carries a message.
func (v Verb) HasMessage() bool { return v == Lend || v == Publish || v == Transfer }

// IsFrame reports whether a payload is a link's frame rather than XML.
func IsFrame(payload string) bool { return payload != "" && payload[0] >= 'A' && payload[0] <= 'Z' }

// VerbOf returns 0 for a request that is no link frame.
func VerbOf(r *protocol.Request) Verb {
	if r.Command != protocol.Link {
		return 0
	}
	return Verb(r.Tag)
}

// Parse reads a frame into r, which must be empty. A message must obey the same rules as a PUT. If it does not,
// r.Err is set and r still holds the ticket.
func Parse(payload string, limits *protocol.Limits, r *protocol.Request) {
	verb := Verb(payload[0])
	if verb.HasMessage() {
		r.Err = parseMessage(payload[1:], limits, r)
	} else {
		r.Body = payload
	}
	r.Command, r.Tag = protocol.Link, uint64(verb)
}

// Append appends what a link's session sends: a frame, or an ordinary reply.
func Append(dst []byte, r *protocol.Reply) []byte { return AppendSpliced(dst, r, nil) }

// AppendSpliced is Append, but it leaves a large message's body to splices.
func AppendSpliced(dst []byte, r *protocol.Reply, splices *splice.List) []byte {
	switch verb := Verb(r.Tag); {
	case r.Command == protocol.Deliver:
		var room [384]byte
		head := appendHead(append(room[:0], byte(verb)), r)
		return splices.Append(append(appendLength(dst, len(head)+len(r.Body)), head...), r.Body)
	case r.Command == protocol.Link && verb != 0 && r.Err == nil:
		return append(appendLength(dst, len(r.Body)), r.Body...)
	}
	return protocol.AppendReply(dst, protocol.Counted, r)
}

func appendLength(dst []byte, n int) []byte {
	return append(strconv.AppendInt(dst, int64(n), 10), '\n')
}

// The highest numbers: of a count, and of a time or a duration in milliseconds.
const (
	maxCount        = 1<<31 - 1
	maxMilliseconds = 1 << 43
)

// badFrame returns the protocol error for a frame that cannot be read, or nil if cause is nil.
func badFrame(cause error) *protocol.Error {
	if cause == nil {
		return nil
	}
	return protocol.Errorf(protocol.BadFrame, "a link's frame cannot be read: %v", cause)
}
