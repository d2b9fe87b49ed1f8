package protocol

import "time"

// DefaultPriority is the priority of a message that names none.
const DefaultPriority = 4

// Optional is a header whose absence differs from its zero value.
type Optional[T any] struct {
	Value T
	Set   bool
}

// Some returns a header that is present.
func Some[T any](value T) Optional[T] { return Optional[T]{value, true} }

// Or returns the header's value, or fallback when it is absent.
func (o Optional[T]) Or(fallback T) T {
	if o.Set {
		return o.Value
	}
	return fallback
}

// DeliveryMode says whether a message outlives a restart. Its zero value leaves
// that to the server's configuration.
type DeliveryMode uint8

// The delivery modes.
const (
	Persistent DeliveryMode = iota + 1
	NonPersistent
)

// BodyKind says what a body holds, and so how it travels.
type BodyKind uint8

// The kinds of body.
const (
	BodyText  BodyKind = iota // text; it goes as base64 if XML cannot carry it
	BodyXML                   // well-formed XML content with no prolog, as in <payload>
	BodyBytes                 // any bytes, always as base64
)

// XHeader is a header that the application defines. Type is empty, or one of
// string, boolean, byte, short, int, long, float and double.
type XHeader struct {
	Name, Type, Value string
}

// Param sets an xsl:param of a rule to a string.
type Param struct {
	Name, Value string
}

// Message is a body and its headers.
type Message struct {
	// Set by the producer.
	Destination   string
	DeliveryMode  DeliveryMode
	Priority      Optional[int]
	TimeToLive    time.Duration
	Delay         Optional[time.Duration]
	CorrelationID string
	ContentType   string
	ReplyTo       string
	Key           string
	Group         string
	DuplicateID   string
	XHeaders      []XHeader
	Body          string
	BodyKind      BodyKind

	// Set by the server.
	MessageID           string
	Timestamp           int64 // milliseconds since 1970 UTC
	DeliveryCount       int   // above 1, the message is redelivered
	AckID               string
	OriginalDestination string
	DeadReason          string
	OriginalTimeToLive  time.Duration // of a dead letter, which has no TimeToLive because it no longer expires
	Via                 string        // the brokers that have forwarded the message, separated by commas; only links carry it
	Extensions          string        // encoded fields of a later version, which a broker passes on; only links carry them
	State               State         // in a BROWSE listing
}

// State is where a browsed message stands.
type State string

// The states that BROWSE shows.
const (
	StateReady    State = "ready"
	StateDelayed  State = "delayed"
	StateInFlight State = "in-flight"
)
