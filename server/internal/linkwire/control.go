package linkwire

import (
	"math"
	"strings"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/protocol/xmlscan"
)

// Flags is a set of a Control's flags.
type Flags uint32

// The flags.
const (
	OnDemand  Flags = 1 << iota // Hello: the home broker wants to hear of consumers
	Exclusive                   // Want
	Classic                     // Want: Key may be a message id too
	Unseen                      // Return
	Failed                      // Return
	Dead                        // Return and Refused
	Unwanted                    // Return: lend this consumer no more from that queue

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
	controlDelay // plus one
	controlReason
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
	dst := appendNumberField([]byte{byte(c.Verb)}, controlFlags, int64(c.Flags))
	dst = appendTextField(dst, controlName, c.Name)
	for _, d := range c.Destinations {
		dst = appendTextField(dst, controlDestination, d.String())
	}
	for _, ticket := range c.Tickets {
		dst = appendTextField(dst, controlTicket, ticket)
	}
	dst = appendNumberField(dst, controlMaxFrame, int64(c.MaxFrameBytes))
	dst = appendNumberField(dst, controlParty, int64(c.Party))
	dst = appendTextField(dst, controlSelector, c.Selector)
	dst = appendTextField(dst, controlKey, c.Key)
	dst = appendTextField(dst, controlMessageID, c.MessageID)
	dst = appendNumberField(dst, controlGroupPrefetch, int64(c.GroupPrefetch))
	dst = appendNumberField(dst, controlPrefetch, int64(c.Prefetch))
	dst = appendNumberField(dst, controlPolls, int64(c.Polls))
	if c.Delay.Set {
		dst = appendNumberField(dst, controlDelay, c.Delay.Value.Milliseconds()+1)
	}
	return string(appendTextField(dst, controlReason, c.Reason))
}

// Request is the frame as a session takes it.
func (c *Control) Request() protocol.Request {
	return protocol.Request{Command: protocol.Link, Tag: uint64(c.Verb), Message: protocol.Message{Body: c.Encode()}}
}

// Decode reads what Encode wrote. Its strings share no memory with the frame's neighbours.
func Decode(payload string) (*Control, *protocol.Error) {
	c := &Control{Verb: Verb(payload[0])}
	r := reader{rest: strings.Clone(payload[1:])}
	for tag := r.tag(); tag != 0; tag = r.tag() {
		if c.read(&r, tag); max(len(c.Tickets), len(c.Destinations)) > maxListed {
			r.fail("lists more than %d tickets or destinations", maxListed)
		}
	}
	if c.Name != "" && !isID(c.Name) || !xmlscan.IsText(c.Reason) {
		r.fail("has a malformed name or reason")
	}
	return c, r.err
}

// namesLimits admits any name that a broker can be configured to take.
var namesLimits = protocol.Limits{MaxNameBytes: 32 << 10, MaxComposite: 1}

func (c *Control) read(r *reader, tag byte) {
	switch tag {
	case controlFlags:
		c.Flags = Flags(r.number(allFlags))
	case controlName:
		c.Name = r.text()
	case controlDestination:
		var err *protocol.Error
		if c.Destinations, err = protocol.ParseDestinations(c.Destinations, r.text(), &namesLimits); err != nil {
			r.fail("has a bad destination: %s", err.Text)
		}
	case controlTicket:
		c.Tickets = append(c.Tickets, r.text())
	case controlMaxFrame:
		c.MaxFrameBytes = int(r.number(maxCount))
	case controlParty:
		c.Party = uint64(r.number(math.MaxInt64))
	case controlSelector:
		c.Selector = r.text()
	case controlKey:
		c.Key = r.text()
	case controlMessageID:
		c.MessageID = r.text()
	case controlGroupPrefetch:
		c.GroupPrefetch = int(r.number(maxCount))
	case controlPrefetch:
		c.Prefetch = int(r.number(maxCount))
	case controlPolls:
		c.Polls = int(r.number(maxCount))
	case controlDelay:
		c.Delay = protocol.Some(time.Duration(max(r.number(maxMilliseconds), 1)-1) * time.Millisecond)
	case controlReason:
		c.Reason = r.text()
	default:
		r.unknown(tag)
	}
}
