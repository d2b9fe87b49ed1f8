package protocol

import (
	"math"
	"math/bits"
	"slices"
	"strings"
	"time"
)

// header is a request's header in the standard spelling.
type header uint8

const (
	hUnknown header = iota
	hCommand
	hRequestID
	hTransaction
	hDestination
	hDeliveryMode
	hPriority
	hTimeToLive
	hDelay
	hCorrelationID
	hContentType
	hReplyTo
	hKey
	hGroup
	hDuplicateID
	hProducerID
	hSequence
	hXHeader
	hMessageID
	hTimestamp
	hRedelivered
	hDeliveryCount
	hSubscription
	hName
	hClientID
	hSelector
	hRule
	hParam
	hWait
	hAck
	hAckTimeout
	hPrefetch
	hGroupPrefetch
	hAckID
	hReason
	hAfter
	hLimit
	hTo
	hLogin
	hPasscode
	hHeartbeat
	hConnection
	hVersion
	hAction
	hAddress

	// The flags, in the order of their bits in Flags.
	hQuiet
	hRemove
	hDurable
	hShared
	hReplace
	hExclusive
	hNoLocal
	hKeep
	hDead
	hUnseen
	hRecover
	hTaken
	hConnections

	headerCount
)

var headerNames = [headerCount]string{
	hCommand: "command", hRequestID: "request-id", hTransaction: "transaction", hDestination: "destination",
	hDeliveryMode: "delivery-mode", hPriority: "priority", hTimeToLive: "time-to-live", hDelay: "delay",
	hCorrelationID: "correlation-id", hContentType: "content-type", hReplyTo: "reply-to", hKey: "key",
	hGroup: "group", hDuplicateID: "duplicate-id", hProducerID: "producer-id", hSequence: "sequence",
	hXHeader: "x-header", hMessageID: "message-id", hTimestamp: "timestamp", hRedelivered: "redelivered",
	hDeliveryCount: "delivery-count", hSubscription: "subscription", hName: "name", hClientID: "client-id",
	hSelector: "selector", hRule: "rule", hParam: "param", hWait: "wait", hAck: "ack", hAckTimeout: "ack-timeout",
	hPrefetch: "prefetch", hGroupPrefetch: "group-prefetch", hAckID: "ack-id", hReason: "reason", hAfter: "after",
	hLimit: "limit", hTo: "to", hLogin: "login", hPasscode: "passcode", hHeartbeat: "heartbeat",
	hConnection: "connection", hVersion: "version", hQuiet: "quiet", hRemove: "remove", hDurable: "durable",
	hShared: "shared", hReplace: "replace", hExclusive: "exclusive", hNoLocal: "no-local", hKeep: "keep",
	hDead: "dead", hUnseen: "unseen", hRecover: "recover", hTaken: "taken", hConnections: "connections",
	hAction: "action", hAddress: "address",
}

// headerSlots is a hash table over headerNames, with linear probing. Every
// header of every frame is looked up, and a map takes three times as long.
var headerSlots = func() (slots [256]header) {
	for h := hCommand; h < headerCount; h++ {
		slot := headerHash(headerNames[h])
		for slots[slot] != hUnknown {
			slot++
		}
		slots[slot] = h
	}
	return slots
}()

func headerHash(name string) uint8 { return name[0]*7 + name[len(name)-1]*29 + uint8(len(name))*53 }

func headerNamed(name string) header {
	if name == "" {
		return hUnknown
	}
	for slot := headerHash(name); ; slot++ {
		if h := headerSlots[slot]; h == hUnknown || headerNames[h] == name {
			return h
		}
	}
}

func (h header) isFlag() bool { return h >= hQuiet }
func (h header) flag() Flags  { return 1 << (h - hQuiet) }

// headerSet has a bit for each header.
type headerSet uint64

func (s headerSet) has(h header) bool { return s&(1<<h) != 0 }
func (s headerSet) first() header     { return header(bits.TrailingZeros64(uint64(s))) }

func (s headerSet) names() (names []string) {
	for ; s != 0; s &= s - 1 {
		names = append(names, headerNames[s.first()])
	}
	return names
}

const (
	anyCommand headerSet = 1<<hCommand | 1<<hRequestID | 1<<hQuiet
	allHeaders headerSet = 1<<headerCount - 1<<hCommand
	// In the classic spelling, a message may have elements of its own with the names of clusterOnly.
	clusterOnly    headerSet = 1<<hAction | 1<<hAddress
	classicHeaders headerSet = allHeaders &^ clusterOnly
	// filters narrow what a command touches.
	filters  headerSet = 1<<hKey | 1<<hMessageID | 1<<hSelector
	rules    headerSet = 1<<hRule | 1<<hParam
	numbered headerSet = 1<<hProducerID | 1<<hSequence
	// ignored are headers that the server sets. A PUT may carry them, so that a client can send on a message that
	// it received.
	ignored headerSet = 1<<hTimestamp | 1<<hRedelivered | 1<<hDeliveryCount
)

// commandHeaders holds what each command takes besides anyCommand.
var commandHeaders = [commandCount]headerSet{
	Put: 1<<hDestination | 1<<hDeliveryMode | 1<<hPriority | 1<<hTimeToLive | 1<<hDelay | 1<<hCorrelationID |
		1<<hContentType | 1<<hReplyTo | 1<<hKey | 1<<hGroup | 1<<hDuplicateID | 1<<hXHeader | 1<<hTransaction |
		numbered | ignored,
	Get: 1<<hDestination | 1<<hSubscription | 1<<hWait | 1<<hAck | 1<<hAckTimeout | filters | rules,
	Del: 1<<hDestination | 1<<hRemove | filters,
	Subscribe: 1<<hDestination | 1<<hSubscription | 1<<hSelector | 1<<hAck | 1<<hAckTimeout | 1<<hPrefetch |
		1<<hGroupPrefetch | 1<<hName | 1<<hClientID | 1<<hDurable | 1<<hShared | 1<<hReplace | 1<<hExclusive |
		1<<hNoLocal | rules,
	Unsubscribe: 1<<hSubscription | 1<<hDestination | 1<<hKeep | 1<<hRemove | 1<<hName | 1<<hClientID,
	Ack:         1<<hAckID | 1<<hTransaction,
	Nack:        1<<hAckID | 1<<hDelay | 1<<hReason | 1<<hDead | 1<<hUnseen | 1<<hRecover,
	Touch:       1<<hAckID | 1<<hTaken,
	Browse:      1<<hDestination | 1<<hAfter | 1<<hLimit | filters | rules,
	Move:        1<<hDestination | 1<<hTo | 1<<hMessageID | 1<<hSelector,
	Begin:       1 << hTransaction,
	Commit:      1<<hTransaction | numbered,
	Rollback:    1<<hTransaction | 1<<hReason,
	Create:      1 << hDestination,
	Backup:      1 << hAfter,
	Connect:     1<<hClientID | 1<<hLogin | 1<<hPasscode | 1<<hHeartbeat,
	Stop:        1 << hSubscription,
	Start:       1 << hSubscription,
	Stats:       1<<hDestination | 1<<hConnections,
	Schedules:   1<<hMessageID | 1<<hAfter | 1<<hLimit,
	Unschedule:  1 << hMessageID,
	Kick:        1 << hConnection,
	Link:        1 << hVersion,
	Cluster:     1<<hAction | 1<<hName | 1<<hAddress,
	XA:          1<<hAction | 1<<hTransaction | 1<<hTimeToLive | 1<<hReason,
}

func (c Command) headers() headerSet {
	if !c.isRequest() {
		return allHeaders
	}
	return commandHeaders[c] | anyCommand
}

// Set reads one header of the standard spelling, as ParseRequest would. Once
// Command is set, it refuses a header that the command does not take. Each
// ack-id is added to those before it; set XHeaders and Params directly.
func (r *Request) Set(header, value string) *Error {
	h, value := headerNamed(header), trim(value)
	switch {
	case h == hUnknown && isScheduleHeader(header) && (r.Command == Put || r.Command == 0):
		return r.setSchedule(header, value)
	case h == hUnknown:
		return unknownHeader(r.Command, header)
	case h == hXHeader || h == hParam:
		return Errorf(BadHeader, "%s needs an id", header)
	case value == "" && !h.isFlag():
		return checkEmpty(r.Command, 1<<h)
	case !r.Command.headers().has(h):
		return notTaken(r.Command, h)
	}
	return r.set(h, value)
}

// set reads a trimmed value, which only a flag may leave empty.
func (r *Request) set(h header, value string) *Error {
	var n uint64
	ok, want := true, durationForms
	switch h {
	case hCommand:
		return r.setCommand(value)
	case hTimestamp, hRedelivered, hDeliveryCount, hXHeader, hParam:
	case hAckID:
		r.AckIDs = append(r.AckIDs, value)
	case hDeliveryMode:
		r.DeliveryMode = DeliveryMode(keyword(deliveryModeNames[:], value))
		ok, want = r.DeliveryMode != 0, "PERSISTENT or NONPERSISTENT"
	case hAck:
		r.AckMode = AckMode(keyword(ackModeNames[:], value))
		ok, want = r.AckMode != 0, "auto or client"
	case hAction:
		r.Action = actionsOf(r.Command).parse(value)
		if r.Action == 0 {
			ok, want = false, actionsOf(r.Command).String()
		}
	case hPriority:
		n, ok = parseNumber(value, 0, 9)
		r.Priority, want = Optional[int]{int(n), ok}, "0 to 9"
	case hPrefetch:
		n, ok = parseNumber(value, 0, math.MaxInt32)
		r.Prefetch, want = Optional[int]{int(n), ok}, "0 to 2147483647"
	case hSequence:
		r.Sequence, ok = parseNumber(value, 1, math.MaxUint64)
		want = "a whole number from 1 up"
	case hGroupPrefetch, hLimit, hVersion:
		n, ok = parseNumber(value, 1, math.MaxInt32)
		*r.count(h), want = int(n), "1 to 2147483647"
	case hDelay:
		r.Delay.Value, ok = parseDuration(value)
		r.Delay.Set = ok
	case hTimeToLive, hWait, hAckTimeout, hHeartbeat:
		*r.duration(h), ok = parseDuration(value)
	default:
		switch {
		case !h.isFlag():
			*r.text(h) = value
		case value == "" || strings.EqualFold(value, "true"):
			r.Flags |= h.flag()
		default:
			r.Flags &^= h.flag()
			ok, want = strings.EqualFold(value, "false"), "empty, true or false"
		}
	}
	if !ok {
		return Errorf(BadHeader, "%s is %s; it must be %s", headerNames[h], quote(value), want)
	}
	return nil
}

// requestNames is commandNames, with an empty name for each command that a client may not send.
var requestNames = func() [commandCount]string {
	names := commandNames
	names[Deliver] = ""
	return names
}()

func (r *Request) setCommand(name string) *Error {
	r.Command = Command(keyword(requestNames[:], name))
	if r.Command == 0 {
		return Errorf(UnknownCommand, "unknown command %s (did you mean %s?)", quote(name), nearest(name, requestNames[:]))
	}
	return nil
}

// textHeaders are the headers whose fields [Request.text] returns.
const textHeaders headerSet = 1<<hRequestID | 1<<hTransaction | 1<<hDestination | 1<<hCorrelationID |
	1<<hContentType | 1<<hReplyTo | 1<<hKey | 1<<hGroup | 1<<hDuplicateID | 1<<hProducerID | 1<<hMessageID |
	1<<hSubscription | 1<<hName | 1<<hClientID | 1<<hSelector | 1<<hRule | 1<<hReason | 1<<hAfter | 1<<hTo |
	1<<hLogin | 1<<hPasscode | 1<<hAddress | 1<<hConnection

func (r *Request) text(h header) *string {
	switch h {
	case hRequestID:
		return &r.RequestID
	case hTransaction:
		return &r.Transaction
	case hDestination:
		return &r.Destination
	case hCorrelationID:
		return &r.CorrelationID
	case hContentType:
		return &r.ContentType
	case hReplyTo:
		return &r.ReplyTo
	case hKey:
		return &r.Key
	case hGroup:
		return &r.Group
	case hDuplicateID:
		return &r.DuplicateID
	case hProducerID:
		return &r.ProducerID
	case hMessageID:
		return &r.MessageID
	case hSubscription:
		return &r.Subscription
	case hName:
		return &r.Name
	case hClientID:
		return &r.ClientID
	case hSelector:
		return &r.Selector
	case hRule:
		return &r.Rule
	case hReason:
		return &r.Reason
	case hAfter:
		return &r.After
	case hTo:
		return &r.To
	case hLogin:
		return &r.Login
	case hPasscode:
		return &r.Passcode
	case hAddress:
		return &r.Address
	}
	return &r.Connection
}

// durationHeaders are the headers whose fields [Request.duration] returns. Zero means absent.
var durationHeaders = [...]header{hTimeToLive, hWait, hAckTimeout, hHeartbeat}

func (r *Request) duration(h header) *time.Duration {
	switch h {
	case hTimeToLive:
		return &r.TimeToLive
	case hWait:
		return &r.Wait
	case hAckTimeout:
		return &r.AckTimeout
	}
	return &r.Heartbeat
}

// countHeaders are the headers whose fields [Request.count] returns. Zero means absent.
var countHeaders = [...]header{hGroupPrefetch, hLimit, hVersion}

func (r *Request) count(h header) *int {
	switch h {
	case hGroupPrefetch:
		return &r.GroupPrefetch
	case hLimit:
		return &r.Limit
	}
	return &r.Version
}

// otherNames maps what people write, in lower case, to the header that they
// mean, where the two are not spelled alike.
var otherNames = map[string]header{
	"queue": hDestination, "queuename": hDestination, "topic": hDestination, "processingrule": hRule,
	"ttl": hTimeToLive, "expires": hTimeToLive, "persistent": hDeliveryMode, "timeout": hWait,
	"user": hLogin, "username": hLogin, "password": hPasscode,
}

func unknownHeader(c Command, name string) *Error {
	meant := headerNames[otherNames[strings.ToLower(clip(name))]]
	if meant == "" {
		meant = nearest(name, slices.Concat(c.headerNames(c.headers()), allHeaders.names()))
	}
	hint := ""
	if c == Put {
		hint = `; a header of your own is <x-header id="NAME">`
	}
	return Errorf(BadHeader, "unknown header %s (did you mean %q?)%s", quote(name), meant, hint)
}

func notTaken(c Command, h header) *Error {
	if c == Put && h == hMessageID {
		return Errorf(BadHeader, "the server sets a PUT's message-id; to name a message yourself, use key or duplicate-id")
	}
	taken := c.headerNames(c.headers() &^ (ignored | 1<<hCommand | 1<<hQuiet))
	return Errorf(BadHeader, "%s does not take the header %q; it takes %s", c, headerNames[h], strings.Join(taken, ", "))
}

// checkEmpty refuses an empty filter on DEL and MOVE. A script's unset variable would otherwise purge or move a
// whole queue.
func checkEmpty(c Command, empty headerSet) *Error {
	empty &= filters
	if empty != 0 && (c == Del || c == Move) {
		return Errorf(BadHeader, "%s is empty; to %s every message, leave it out", headerNames[empty.first()], c)
	}
	return nil
}
