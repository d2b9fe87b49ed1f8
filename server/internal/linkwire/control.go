package linkwire

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/protocol/xmlscan"
	"github.com/wompmq/womp/server/internal/record"
)

// Flags is a set of a Control's flags.
type Flags uint32

// The flags.
const (
	OnDemand  Flags = 1 << iota // Hello: the home broker asks to be told about consumers
	Exclusive                   // Want
	Classic                     // Want: Key may be a message id too
	Unseen                      // Return
	Failed                      // Return
	Dead                        // Return and Refused
	Unwanted                    // Return: send this consumer no more messages from that queue

	allFlags = 1<<iota - 1
)

// Control is a frame without a message. spec/link.md says which fields each verb uses.
type Control struct {
	Verb          Verb
	Flags         Flags
	Name          string // of a broker, a channel or a want
	Destinations  []protocol.Destination
	Tickets       []string
	MaxFrameBytes int
	Party         uint64
	Selector      string
	Key           string
	MessageID     string
	GroupPrefetch int
	Prefetch      int
	Polls         int
	Delay         protocol.Optional[time.Duration]
	Reason        string
	RolledBack    bool // Return: the consumer waits for as long as the message does
}

const (
	controlFlags = iota + 1
	controlName
	controlDestination // may repeat
	controlTicket      // may repeat
	controlMaxFrame
	controlParty
	controlSelector
	controlKey
	controlMessageID
	controlGroupPrefetch
	controlPrefetch
	controlPolls
	controlDelay // stored plus one, so that zero differs from absent
	controlReason

	controlRolledBack = record.SkippableNumber + 1
)

// maxListed bounds a frame's tickets, and its destinations.
const maxListed = 4096

// Has reports whether a flag is on.
func (c *Control) Has(flag Flags) bool { return c.Flags&flag != 0 }

// Ticket returns the first ticket, or "".
func (c *Control) Ticket() string {
	if len(c.Tickets) == 0 {
		return ""
	}
	return c.Tickets[0]
}

// Encode returns the frame, without its length.
func (c *Control) Encode() string {
	dst := record.AppendNumberField([]byte{byte(c.Verb)}, controlFlags, int64(c.Flags))
	dst = record.AppendTextField(dst, controlName, c.Name)
	for _, d := range c.Destinations {
		dst = record.AppendTextField(dst, controlDestination, d.String())
	}
	for _, ticket := range c.Tickets {
		dst = record.AppendTextField(dst, controlTicket, ticket)
	}
	dst = record.AppendNumberField(dst, controlMaxFrame, c.MaxFrameBytes)
	dst = record.AppendNumberField(dst, controlParty, c.Party)
	dst = record.AppendTextField(dst, controlSelector, c.Selector)
	dst = record.AppendTextField(dst, controlKey, c.Key)
	dst = record.AppendTextField(dst, controlMessageID, c.MessageID)
	dst = record.AppendNumberField(dst, controlGroupPrefetch, c.GroupPrefetch)
	dst = record.AppendNumberField(dst, controlPrefetch, c.Prefetch)
	dst = record.AppendNumberField(dst, controlPolls, c.Polls)
	if c.Delay.Set {
		dst = record.AppendNumberField(dst, controlDelay, c.Delay.Value.Milliseconds()+1)
	}
	if c.RolledBack {
		dst = record.AppendNumberField(dst, controlRolledBack, 1)
	}
	return string(record.AppendTextField(dst, controlReason, c.Reason))
}

// Request returns the frame as a request that can be submitted to a session.
func (c *Control) Request() protocol.Request {
	return protocol.Request{Command: protocol.Link, Tag: uint64(c.Verb), Message: protocol.Message{Body: c.Encode()}}
}

// Decode reads what Encode wrote. The result shares no memory with the read buffer.
func Decode(payload string) (*Control, *protocol.Error) {
	c := &Control{Verb: Verb(payload[0])}
	r := record.NewReader(strings.Clone(payload[1:]))
	for r.More() {
		c.read(&r, r.Tag())
		if max(len(c.Tickets), len(c.Destinations)) > maxListed {
			r.Fail(fmt.Errorf("it lists more than %d tickets or destinations", maxListed))
		}
	}
	if c.Name != "" && !isID(c.Name) || !xmlscan.IsText(c.Reason) {
		r.Fail(errors.New("its name or reason is malformed"))
	}
	return c, badFrame(r.Err())
}

// namesLimits admits any name that a broker can be configured to take.
var namesLimits = protocol.Limits{MaxNameBytes: 32 << 10, MaxComposite: 1}

func (c *Control) read(r *record.Reader[string], tag byte) {
	switch tag {
	case controlFlags:
		c.Flags = Flags(r.NumberUpTo(allFlags))
	case controlName:
		c.Name = r.Text()
	case controlDestination:
		var err *protocol.Error
		c.Destinations, err = protocol.ParseDestinations(c.Destinations, r.Text(), &namesLimits)
		if err != nil {
			r.Fail(fmt.Errorf("it has a bad destination: %s", err.Text))
		}
	case controlTicket:
		c.Tickets = append(c.Tickets, r.Text())
	case controlMaxFrame:
		c.MaxFrameBytes = int(r.NumberUpTo(maxCount))
	case controlParty:
		c.Party = r.NumberUpTo(math.MaxInt64)
	case controlSelector:
		c.Selector = r.Text()
	case controlKey:
		c.Key = r.Text()
	case controlMessageID:
		c.MessageID = r.Text()
	case controlGroupPrefetch:
		c.GroupPrefetch = int(r.NumberUpTo(maxCount))
	case controlPrefetch:
		c.Prefetch = int(r.NumberUpTo(maxCount))
	case controlPolls:
		c.Polls = int(r.NumberUpTo(maxCount))
	case controlDelay:
		c.Delay = protocol.Some(time.Duration(max(r.NumberUpTo(maxMilliseconds), 1)-1) * time.Millisecond)
	case controlRolledBack:
		c.RolledBack = r.Number() != 0
	case controlReason:
		c.Reason = r.Text()
	default:
		r.Skip(tag)
	}
}
