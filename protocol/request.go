package protocol

import "time"

// Command is a wire verb. Its zero value stands for one that could not be read.
type Command uint8

// The commands. Only the server sends Deliver, for a pushed message.
const (
	Put Command = iota + 1
	Get
	Del
	Subscribe
	Unsubscribe
	Ack
	Nack
	Touch
	Browse
	Move
	Begin
	Commit
	Rollback
	Create
	Connect
	Stop
	Start
	Stats
	Kick
	Backup
	Ping
	Link
	Cluster
	Deliver
	XA
	Schedules
	Unschedule

	commandCount // a new command goes just before this, so that the others keep their values
)

// isRequest reports whether a client may send the command.
func (c Command) isRequest() bool { return c != 0 && c != Deliver && c < commandCount }

// AckMode says when a delivery is settled. Its zero value means AckAuto.
type AckMode uint8

// The acknowledgement modes.
const (
	AckAuto AckMode = iota + 1
	AckClient
)

// Flags is a set of a request's flag headers.
type Flags uint32

// The flags, each named after its header.
const (
	FlagQuiet Flags = 1 << iota
	FlagRemove
	FlagDurable
	FlagShared
	FlagReplace
	FlagExclusive
	FlagNoLocal
	FlagKeep
	FlagDead
	FlagUnseen
	FlagRecover
	FlagTaken
	FlagConnections
)

// Has reports whether any of the given flags is on.
func (f Flags) Has(flags Flags) bool { return f&flags != 0 }

// Request is a command and its headers. The embedded Message is what a PUT
// sends; other commands use its Destination, Key, MessageID and Delay.
type Request struct {
	Command Command
	Classic bool // the spelling, which the reply follows
	Flags   Flags
	Message

	RequestID   string
	Transaction string
	ProducerID  string
	Sequence    uint64
	Schedule    *Schedule // nil unless a PUT has one

	Subscription  string
	Name          string
	ClientID      string
	Selector      string
	Rule          string
	Params        []Param
	Wait          time.Duration
	AckMode       AckMode
	AckTimeout    time.Duration
	Prefetch      Optional[int]
	GroupPrefetch int

	AckIDs []string
	Reason string

	After string
	Limit int
	To    string

	Login      string
	Passcode   string
	Heartbeat  time.Duration
	Connection string
	Version    int

	Action  Action // what CLUSTER does to the node that Name names, or XA to the branch that Transaction names
	Address string

	// Err is why the request cannot run. The server answers with it in the
	// request's turn; the other fields hold whatever could be read.
	Err *Error
	// Tag is never sent on the wire. The server copies it to the reply, for a transport that has to tell its
	// replies apart.
	Tag uint64
}
