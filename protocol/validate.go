package protocol

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/wompmq/womp/protocol/xmlscan"
)

// Reset empties the request, and keeps the capacity of its slices.
func (r *Request) Reset() {
	xHeaders, params, ackIDs := r.XHeaders, r.Params, r.AckIDs
	*r = Request{}
	r.XHeaders, r.Params, r.AckIDs = emptied(xHeaders), emptied(params), emptied(ackIDs)
}

// emptied returns s with no elements. It zeroes them first, because their strings would keep an old frame in
// memory.
func emptied[T any](s []T) []T {
	if len(s) > 0 {
		clear(s)
	}
	return s[:0]
}

// Validate checks a request that was built by hand as ParseRequest checks one
// that it reads. A destination is checked only for its presence.
func (r *Request) Validate(limits *Limits) *Error {
	if !r.Command.isRequest() {
		return Errorf(UnknownCommand, "the request has no command that a client may send")
	}
	size, err := r.checkText()
	if err == nil {
		err = r.checkRanges()
	}
	if err == nil {
		err = r.check(limits, size)
	}
	if err == nil && r.BodyKind == BodyXML {
		_, err = asPayload(r.Body, limits.MaxDepth)
	}
	return err
}

// sized are the headers whose values count towards max-header-bytes, together
// with the ids and values of x-headers and params. A selector has its own limit.
const sized = textHeaders &^ (1 << hSelector)

// checkText checks that XML can carry every text, and returns the total size of the headers in sized.
func (r *Request) checkText() (size int, err *Error) {
	set := textHeaders
	if r.Command == Put {
		set &= 1<<hSubscription - 1 // the later headers are for consumers, and a PUT neither writes nor reads them
	}
	for ; set != 0; set &= set - 1 {
		h := set.first()
		if value := *r.text(h); value != "" && !xmlscan.IsText(value) {
			return 0, notText(headerNames[h])
		} else if sized.has(h) {
			size += len(value)
		}
	}
	for _, x := range r.XHeaders {
		if !xmlscan.IsText(x.Name) || !xmlscan.IsText(x.Value) {
			return 0, notText("the x-header " + quote(x.Name))
		}
	}
	for _, p := range r.Params {
		if !xmlscan.IsText(p.Name) || !xmlscan.IsText(p.Value) {
			return 0, notText("the param " + quote(p.Name))
		}
	}
	for _, id := range r.AckIDs {
		if !xmlscan.IsText(id) {
			return 0, notText("an ack-id")
		}
		if trim(id) == "" {
			return 0, Errorf(BadHeader, "an ack-id is empty")
		}
	}
	return size, nil
}

func notText(what string) *Error {
	return Errorf(BadHeader, "%s holds a control character that XML cannot carry, or is not UTF-8", what)
}

func (r *Request) checkRanges() *Error {
	switch {
	case r.Priority.Value < 0 || r.Priority.Value > 9:
		return Errorf(BadHeader, `priority is "%d"; it must be 0 to 9`, r.Priority.Value)
	case r.Prefetch.Value < 0 || r.Prefetch.Value > math.MaxInt32:
		return Errorf(BadHeader, `prefetch is "%d"; it must be 0 to 2147483647`, r.Prefetch.Value)
	case r.DeliveryMode > NonPersistent:
		return Errorf(BadHeader, "delivery-mode must be PERSISTENT or NONPERSISTENT")
	case r.Action != 0 && !actionsOf(r.Command).has(r.Action):
		return Errorf(BadHeader, "action must be %s", actionsOf(r.Command))
	case r.AckMode > AckClient:
		return Errorf(BadHeader, "ack must be auto or client")
	}
	for _, h := range countHeaders {
		if n := *r.count(h); n < 0 || n > math.MaxInt32 {
			return Errorf(BadHeader, `%s is "%d"; it must be 1 to 2147483647`, headerNames[h], n)
		}
	}
	for _, h := range durationHeaders {
		if err := checkDuration(h, *r.duration(h)); err != nil {
			return err
		}
	}
	return checkDuration(hDelay, r.Delay.Value)
}

func checkDuration(h header, d time.Duration) *Error {
	if d < 0 || d > maxDuration {
		return Errorf(BadHeader, "%s is %v; it must be from 0 to 36500d", headerNames[h], d)
	}
	return nil
}

// check applies the rules that involve several headers. size is the total size of the headers in sized.
func (r *Request) check(limits *Limits, size int) *Error {
	if missing := r.missing(); missing != "" {
		return Errorf(BadHeader, "%s needs %s", r.Command, missing)
	}
	switch c := r.Command; {
	case r.Flags.Has(FlagQuiet) && (c == Get || c == Browse || c == Stats || c == Backup || c == Schedules || c == Cluster):
		return Errorf(BadHeader, "%s cannot be quiet: its reply is what it asks for", c)
	case c == XA && r.checkXA() != nil:
		return r.checkXA()
	case r.Flags.Has(FlagNoLocal) && r.Flags.Has(FlagShared):
		return Errorf(BadHeader, "a shared subscription cannot be no-local")
	case (r.ProducerID == "") != (r.Sequence == 0):
		return Errorf(BadHeader, "producer-id and sequence go together; give both or neither")
	case r.Sequence != 0 && c == Put && r.Transaction != "":
		return Errorf(BadHeader, "in a transaction, producer-id and sequence go on the COMMIT")
	case len(r.XHeaders) > limits.MaxXHeaders:
		return Errorf(TooLarge, "the message has too many x-headers; max-x-headers is %d", limits.MaxXHeaders)
	}
	if r.Schedule != nil {
		if err := r.Schedule.check(); err != nil {
			return err
		}
	}
	for i := range r.XHeaders {
		x := &r.XHeaders[i]
		if err := x.check(); err != nil {
			return err
		}
		size += len(x.Name) + len(x.Value)
	}
	for _, p := range r.Params {
		if p.Name == "" {
			return Errorf(BadHeader, `a param needs an id: <param id="NAME">`)
		}
		size += len(p.Name) + len(p.Value)
	}
	if size > limits.MaxHeaderBytes {
		return Errorf(TooLarge, "the headers hold %d bytes; max-header-bytes is %d", size, limits.MaxHeaderBytes)
	}
	return nil
}

// maxBranchIDBytes leaves room for the longest X/Open id in hexadecimal.
const maxBranchIDBytes = 512

// checkXA refuses a header that the request's action would ignore.
func (r *Request) checkXA() *Error {
	switch {
	case r.Flags.Has(FlagQuiet) && r.Action != ActionStart && r.Action != ActionJoin && r.Action != ActionEnd:
		return Errorf(BadHeader, "XA %s cannot be quiet: a transaction manager needs its reply", r.Action)
	case r.TimeToLive != 0 && r.Action != ActionStart:
		return Errorf(BadHeader, "XA %s takes no time-to-live; only start does", r.Action)
	case r.Reason != "" && r.Action != ActionEnd && r.Action != ActionRollback:
		return Errorf(BadHeader, "XA %s takes no reason; only end and rollback do", r.Action)
	case len(r.Transaction) > maxBranchIDBytes:
		return Errorf(TooLarge, "the id of an XA transaction may have %d bytes, and this one has %d", maxBranchIDBytes, len(r.Transaction))
	case r.Transaction != "" && r.Action == ActionRecover:
		return Errorf(BadHeader, "XA recover takes no transaction: it lists them all")
	}
	return nil
}

// missing names the header that the command needs and lacks.
func (r *Request) missing() string {
	switch r.Command {
	case Put, Del, Subscribe, Browse, Move, Create:
		if r.Destination == "" && r.Classic {
			return "a queueName"
		} else if r.Destination == "" {
			return "a destination"
		}
	case Get:
		if r.Destination == "" && r.Subscription == "" {
			return "a destination or a subscription"
		}
	case Unsubscribe:
		if r.Destination == "" && r.Subscription == "" && (r.Name == "" || !r.Flags.Has(FlagRemove)) {
			return "a subscription, a destination, or a name with the flag remove"
		}
	case Ack, Nack, Touch:
		if len(r.AckIDs) == 0 {
			return "an ack-id"
		}
	case Begin, Commit, Rollback:
		if r.Transaction == "" {
			return "a transaction"
		}
	case Unschedule:
		if r.MessageID == "" {
			return "a message-id, which is the id of the schedule"
		}
	case Kick:
		if r.Connection == "" {
			return "a connection"
		}
	case Cluster, XA:
		return r.missingForAction()
	case Link:
		if r.Version == 0 {
			return "a version"
		}
	}
	return ""
}

// missingForAction names the header that the action of a CLUSTER or an XA needs and lacks.
func (r *Request) missingForAction() string {
	switch {
	case r.Command == XA && r.Action == 0:
		return "an action"
	case r.Command == XA && r.Transaction == "" && r.Action != ActionRecover:
		return "a transaction"
	case r.Name == "" && (r.Action == ActionAdd || r.Action == ActionRemove):
		return "a name"
	case r.Address == "" && r.Action == ActionAdd:
		return "an address"
	}
	return ""
}

// check validates the x-header, and puts its type in lower case.
func (x *XHeader) check() *Error {
	if x.Name == "" {
		return Errorf(BadHeader, `an x-header needs an id: <x-header id="NAME">`)
	}
	if x.Type == "" {
		return nil
	}
	known := keyword(xHeaderTypes[:], x.Type)
	if known == 0 {
		return Errorf(BadHeader, "the x-header %s has the type %s; it must be one of %s",
			quote(x.Name), quote(x.Type), strings.Join(xHeaderTypes[1:], ", "))
	}
	x.Type = xHeaderTypes[known]
	var err error
	switch value := trim(x.Value); x.Type {
	case "boolean":
		if !strings.EqualFold(value, "true") && !strings.EqualFold(value, "false") {
			err = strconv.ErrSyntax
		}
	case "byte":
		_, err = strconv.ParseInt(value, 10, 8)
	case "short":
		_, err = strconv.ParseInt(value, 10, 16)
	case "int":
		_, err = strconv.ParseInt(value, 10, 32)
	case "long":
		_, err = strconv.ParseInt(value, 10, 64)
	case "float":
		_, err = strconv.ParseFloat(value, 32)
	case "double":
		_, err = strconv.ParseFloat(value, 64)
	}
	if errors.Is(err, strconv.ErrRange) {
		return Errorf(BadHeader, "the x-header %s is %s, which is out of range for the type %s", quote(x.Name), quote(x.Value), x.Type)
	} else if err != nil {
		return Errorf(BadHeader, "the x-header %s is %s, which is not of the type %s", quote(x.Name), quote(x.Value), x.Type)
	}
	return nil
}
