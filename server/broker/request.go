package broker

import (
	"errors"
	"slices"
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/linkwire"
)

// maxPendingBytes is how much of a connection's requests may wait before its
// socket is no longer read. Below it reading goes on, so that a client that
// hangs up behind a waiting GET is noticed.
const maxPendingBytes = 256 << 10

type pendingRequest struct {
	request *protocol.Request
	content string
	bytes   int
}

// An ask is what a reply needs to know of its request.
type ask struct {
	command     protocol.Command
	classic     bool
	quiet       bool
	tag         uint64
	requestID   string
	need        uint64       // the log sequence that the reply rests on
	transaction *transaction // which fails with it
	undo        func()       // what it has changed, should it still fail
}

func (a *ask) output(status protocol.Status) Output {
	return Output{need: a.need, command: a.command, status: status, classic: a.classic, tag: a.tag, requestID: a.requestID}
}

// Submit runs a connection's requests, each with its content from Prepare. It
// reports whether the driver should read more; if not, Effects.Resumed says when.
func (b *Broker) Submit(c *Conn, requests []protocol.Request, contents []string) (more bool) {
	b.Heard(c)
	for i := range requests {
		r := &requests[i]
		switch {
		case c.closed || c.evicted:
			return true
		case c.pending.len() == 0 && b.mayRun(c, r):
			b.handle(c, r, contents[i])
		default:
			p := pendingRequest{content: contents[i]}
			if p.content != "" {
				r.Body, r.XHeaders = "", r.XHeaders[:0]
			}
			p.request, p.bytes = measureClone(r)
			p.bytes += len(p.content)
			c.pending.push(p)
			c.pendingBytes += p.bytes
		}
	}
	c.paused = c.pendingBytes >= c.share(maxPendingBytes)
	return !c.paused
}

func (b *Broker) mayRun(c *Conn, r *protocol.Request) bool {
	// One end of a link must read on when it cannot write, or both could wait for ever.
	if c.suspended || c.throttled || c.congested() && !c.isHome() {
		return false
	}
	stores := r.Command == protocol.Put && r.Transaction == "" || r.Command == protocol.Commit || linkwire.VerbOf(r).HasMessage()
	if stores && !b.stopping && b.journal.behind() {
		c.throttled = true
		b.throttled = append(b.throttled, c)
	}
	return !c.throttled
}

// run goes on with the requests that had to wait.
func (b *Broker) run(c *Conn) {
	for c.pending.len() > 0 && b.mayRun(c, c.pending.items()[0].request) {
		p, _ := c.pending.pop()
		c.pendingBytes -= p.bytes
		b.handle(c, p.request, p.content)
	}
	if c.paused && c.pendingBytes < c.share(maxPendingBytes) && !c.closed {
		c.paused = false
		b.Heard(c)
		b.effects.Resumed = append(b.effects.Resumed, c)
	}
	if c.finishing {
		b.flush(c)
	}
}

func (b *Broker) resume(c *Conn) {
	c.suspended = false
	b.runnable.push(c)
}

func (b *Broker) handle(c *Conn, r *protocol.Request, content string) {
	c.ask = ask{
		command: r.Command, classic: r.Classic, quiet: r.Flags.Has(protocol.FlagQuiet),
		tag: r.Tag, requestID: strings.Clone(r.RequestID),
	}
	if verb := linkwire.VerbOf(r); verb != 0 && c.peer != nil {
		b.receive(c.peer, verb, r, content)
		return
	}
	if r.Transaction != "" && r.Command != protocol.Begin {
		c.ask.transaction, _ = c.transaction(r.Transaction)
	}
	if err := b.execute(c, r, content); err != nil {
		b.refuse(c, err)
	}
}

func (b *Broker) execute(c *Conn, r *protocol.Request, content string) *protocol.Error {
	switch {
	case r.Err != nil:
		c.doubtTransactions(r)
		return r.Err
	case b.stopping:
		return errShuttingDown
	case !c.Trusted() && r.Command != protocol.Connect && r.Command != protocol.Ping:
		return protocol.Errorf(protocol.Unauthenticated, "this server has users: CONNECT with a login and a passcode first")
	case c.peer != nil && !c.isHome() && r.Command != protocol.Ping:
		return protocol.Errorf(protocol.BadFrame, "this connection is a link, which takes no %s", r.Command)
	case r.Command == protocol.Put:
		return b.put(c, r, content)
	case r.Command == protocol.Ack:
		return b.ack(c, r)
	}
	// Dispatch waits for the end of a run of PUTs and ACKs. Other commands must not be able to tell.
	b.dispatchAll()
	switch r.Command {
	case protocol.Get:
		return b.withRule(c, r, b.get)
	case protocol.Subscribe:
		return b.withRule(c, r, b.subscribe)
	case protocol.Unsubscribe:
		return b.unsubscribe(c, r)
	case protocol.Stop, protocol.Start:
		return b.stopOrStart(c, r)
	case protocol.Nack:
		return b.nack(c, r)
	case protocol.Touch:
		return b.touch(c, r)
	case protocol.Del:
		return b.del(c, r)
	case protocol.Move:
		return b.move(c, r)
	case protocol.Browse:
		return b.withRule(c, r, b.browse)
	case protocol.Begin:
		return b.begin(c, r)
	case protocol.Commit:
		return b.commit(c, r)
	case protocol.Rollback:
		return b.rollback(c, r)
	case protocol.Backup:
		return b.backup(c, r)
	case protocol.Create:
		return b.create(c, r)
	case protocol.Connect:
		return b.connect(c, r)
	case protocol.Stats:
		return b.stats(c, r)
	case protocol.Kick:
		return b.kick(c, r)
	case protocol.Cluster:
		return b.cluster(c, r)
	case protocol.Link:
		return b.acceptLink(c, r)
	case protocol.Ping:
		// Its OK vouches for the quiet requests before it.
		if c.unconfirmed > b.journal.committed {
			c.ask.need = b.journal.barrier()
		}
		b.ok(c)
		return nil
	}
	return protocol.Errorf(protocol.UnknownCommand, "%s is not a command that a client can send", r.Command)
}

// confirmRecords makes the current request's OK wait for the sync of this step's records.
// Nobody waits for a quiet request, so its records go with the next sync.
func (b *Broker) confirmRecords(c *Conn) {
	if c.ask.quiet {
		c.unconfirmed = b.journal.sequence + 1
	} else {
		c.ask.need = b.journal.promise()
	}
}

func (b *Broker) ok(c *Conn) { b.reply(c, nil, 0) }

// reply answers the current request with OK and the headers in r, which weighs about that many bytes.
func (b *Broker) reply(c *Conn, r *protocol.Reply, bytes int) {
	o := c.ask.output(protocol.StatusOK)
	o.reply, o.bytes = r, bytes
	b.confirm(c, &o)
}

func (b *Broker) confirm(c *Conn, o *Output) {
	if c.ask.quiet {
		c.unconfirmed = max(c.unconfirmed, o.need)
		return
	}
	if len(c.errands) > 0 {
		c.vouchForErrands(o)
	}
	b.send(c, o)
}

func (b *Broker) refuse(c *Conn, err *protocol.Error) {
	b.refuseWith(c, &protocol.Reply{Err: err})
}

func (b *Broker) refuseWith(c *Conn, r *protocol.Reply) {
	if c.peer != nil && c.ask.command == protocol.Link && c.ask.tag != 0 {
		b.refuseArrival(c.peer, r.Err, r.Err.Code == protocol.RuleFailed)
		return
	}
	if tx := c.ask.transaction; tx != nil {
		tx.fail(r.Err)
	}
	if c.ask.undo != nil {
		c.ask.undo()
	}
	o := c.ask.output(protocol.StatusError)
	o.reply, o.bytes = r, len(r.Err.Text)
	b.send(c, &o)
}

// asRefusal keeps an error's own code, if it has one.
func asRefusal(err error, code protocol.Code) *protocol.Error {
	if refusal := (*protocol.Error)(nil); errors.As(err, &refusal) {
		return refusal
	}
	return protocol.Errorf(code, "%v", err)
}

// cloneRequest copies a request that must outlast its caller's buffers.
func cloneRequest(r *protocol.Request) *protocol.Request {
	clone, _ := measureClone(r)
	return clone
}

// measureClone copies the strings too, as each may hold a whole socket read in memory.
func measureClone(r *protocol.Request) (clone *protocol.Request, bytes int) {
	c := *r
	bytes = 640 // the struct
	keep := func(texts ...*string) {
		for _, s := range texts {
			*s = strings.Clone(*s)
			bytes += len(*s)
		}
	}
	keep(&c.Destination, &c.CorrelationID, &c.ContentType, &c.ReplyTo, &c.Key, &c.Group, &c.DuplicateID, &c.Body,
		&c.MessageID, &c.AckID, &c.Via, &c.OriginalDestination, &c.DeadReason, &c.RequestID, &c.Transaction, &c.ProducerID, &c.Subscription,
		&c.Name, &c.ClientID, &c.Selector, &c.Rule, &c.Reason, &c.After, &c.To, &c.Login, &c.Passcode, &c.Address, &c.Connection)
	c.XHeaders, c.Params, c.AckIDs = slices.Clone(c.XHeaders), slices.Clone(c.Params), slices.Clone(c.AckIDs)
	for i := range c.XHeaders {
		keep(&c.XHeaders[i].Name, &c.XHeaders[i].Type, &c.XHeaders[i].Value)
	}
	for i := range c.Params {
		keep(&c.Params[i].Name, &c.Params[i].Value)
	}
	for i := range c.AckIDs {
		keep(&c.AckIDs[i])
	}
	return &c, bytes + 48*(len(c.XHeaders)+len(c.Params)+len(c.AckIDs))
}
