package protocol

// Kind is a kind of destination.
type Kind uint8

// The kinds of destination.
const (
	Queue Kind = iota + 1
	Topic
	TempQueue
	TempTopic
	Subscription // a durable subscription's backlog: NAME or CLIENT-ID/NAME
)

// Destination is one queue or topic, or a wildcard pattern over them.
type Destination struct {
	Kind Kind
	Name string
}
