// Package config holds a server's settings, and reads them from config.xml.
//
// It is not a public API.
package config

import (
	"math"
	"time"

	"github.com/wompmq/womp/protocol"
)

// Config is every setting of a server. It does not change once it is in use.
type Config struct {
	// One for each flag of `womp serve`.
	Listen         string
	HTTP           string // "off" for none
	STOMP          string // "off" for none
	OpenWire       string // "off" for none
	Data           string
	Rules          string
	MemoryBytes    int64
	MaxStoreBytes  int64 // 0 for no limit
	AllowAnonymous bool
	Cluster        Cluster

	Logging       bool
	DeliveryMode  protocol.DeliveryMode
	AutoCreate    bool
	Queues        []Queue
	Limits        Limits
	Composites    []Composite
	VirtualTopics []VirtualTopic
	Routes        []Route
	Validations   []Validation
	Links         []Link
	Outlets       []Outlet
	TLS           *TLS
	Users         []User
}

// Limits is the <limits> element.
type Limits struct {
	protocol.Limits
	MaxSelectorBytes    int
	MaxSelectorDepth    int
	MaxTransactionOps   int
	MaxTransactionBytes int64
	MaxBacklogBytes     int64
	XATimeout           time.Duration
	DuplicateWindow     time.Duration
	MaxDuplicateIDs     int
	RuleTime            time.Duration
	RuleBytes           int64
	RuleDepth           int
	MaxTransitBytes     int64 // 0 for the default; see TransitBytes
	MaxConnections      int
	MaxSubscriptions    int // on the server, waiting GETs and detached durable ones included
	MaxDestinations     int
	MaxGroups           int // on the server
	MaxSchedules        int
	MaxProducers        int // beyond this, the producers that have been idle longest are forgotten
}

// TransitBytes returns the budget for requests, deliveries and rules. By default a third of it
// holds four frames of the largest size, or rule-bytes if that is more, and at least 32 MiB.
func (l *Limits) TransitBytes() int64 {
	if l.MaxTransitBytes > 0 {
		return l.MaxTransitBytes
	}
	return 3 * max(4*int64(l.MaxFrameBytes), min(l.RuleBytes, math.MaxInt64/3), 32<<20)
}

// Queue is a <queue> element: a name or pattern, and the settings that it gives.
type Queue struct {
	Pattern           protocol.Destination
	MaxFailures       protocol.Optional[int]
	RetryDelay        protocol.Optional[time.Duration]
	RetryBackoff      protocol.Optional[float64]
	MaxMessages       protocol.Optional[int]
	DeadLetterExpired protocol.Optional[bool]
	HoldGroupOnDead   protocol.Optional[bool]
	PerUserDuplicates protocol.Optional[bool]
}

// Policy is how one queue treats its messages.
type Policy struct {
	MaxFailures       int
	RetryDelay        time.Duration
	RetryBackoff      float64
	MaxMessages       int // 0 for no limit
	DeadLetterExpired bool
	HoldGroupOnDead   bool
	PerUserDuplicates bool // each user's duplicate-ids are kept apart
}

// Composite is an alias: what is sent to Name goes to its members instead.
type Composite struct {
	Name protocol.Destination
	To   []protocol.Destination
}

// VirtualTopic also puts what is sent to Topic on the existing queues that match.
// Both may be patterns.
type VirtualTopic struct {
	Topic  protocol.Destination
	Queues []protocol.Destination
}

// Route sends the messages that are put on From and match the selector When to the destinations To, through Rule
// if there is one. With Copy, From gets the messages too.
type Route struct {
	From protocol.Destination // may be a pattern
	When string               // empty matches every message
	Rule string
	To   []protocol.Destination
	Copy bool
}

// Validation refuses what is sent to From unless Rule accepts it.
type Validation struct {
	From protocol.Destination // may be a pattern
	Rule string
}

// TLS is the <tls> element. An empty address means no such listener.
type TLS struct {
	CertFile, KeyFile             string
	Listen, HTTP, STOMP, OpenWire string
}

// User is a <user> element, with the patterns of all its <allow> children.
// A pattern whose Kind is zero was written as ">" alone, and covers everything.
type User struct {
	Name, Hash           string
	Send, Receive, Admin []protocol.Destination
	Limits               UserLimits
}

// UserLimits is the limits of one <user>. A limit that is not set bounds nothing.
type UserLimits struct {
	MaxConnections  protocol.Optional[int]
	MaxStoreBytes   protocol.Optional[int64]
	MaxDestinations protocol.Optional[int]
	MaxSchedules    protocol.Optional[int]
}
