package protocol

import "fmt"

// Code names a kind of error. It is an error itself, so that
// errors.Is(err, protocol.StaleAck) tells one kind from another.
type Code string

// The error codes.
const (
	BadFrame        Code = "bad-frame"
	BadXML          Code = "bad-xml"
	BadHeader       Code = "bad-header"
	BadDestination  Code = "bad-destination"
	BadSelector     Code = "bad-selector"
	XMLInBody       Code = "xml-in-body"
	UnknownCommand  Code = "unknown-command"
	NotFound        Code = "not-found"
	UnknownRule     Code = "unknown-rule"
	RuleFailed      Code = "rule-failed"
	StaleAck        Code = "stale-ack"
	OutOfSequence   Code = "out-of-sequence"
	InUse           Code = "in-use"
	TooLarge        Code = "too-large"
	QueueFull       Code = "queue-full"
	StoreFull       Code = "store-full"
	StoreFailed     Code = "store-failed"
	Unauthenticated Code = "unauthenticated"
	Forbidden       Code = "forbidden"
	NotLeader       Code = "not-leader"
	ShuttingDown    Code = "shutting-down"
)

func (c Code) Error() string { return string(c) }

// Error is a refused request: its code, and a text that names the cause.
type Error struct {
	Code Code
	Text string
	// Leader is the address to try next, with NotLeader, if one is known.
	Leader string
}

// Errorf returns an Error with a formatted text.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Text: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return string(e.Code) + ": " + e.Text }

// Unwrap returns the error's Code.
func (e *Error) Unwrap() error { return e.Code }
