package broker

import (
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/dest"
	"github.com/wompmq/womp/server/config"
	"github.com/wompmq/womp/server/internal/extension"
	"github.com/wompmq/womp/server/internal/foreign"
	"github.com/wompmq/womp/server/internal/linkwire"
	"github.com/wompmq/womp/server/internal/record"
)

// maxPendingBytes is how much of a connection's requests may wait before its socket is no
// longer read. Below it reading goes on, so that a client that hangs up behind a waiting GET is noticed.
const maxPendingBytes = 256 << 10

// replyToAuto, as a reply-to, asks for a temporary queue with a subscription.
const replyToAuto = "auto"

// A pendingRequest waits behind the connection's current request.
type pendingRequest struct {
	request *protocol.Request
	content string
	bytes   int
}

// Prepare does the part of a request that needs no lock. For a PUT it fills in
// the defaults, and returns the content that Submit takes with it.
func Prepare(r *protocol.Request, cfg *config.Config) string {
	if r.Command != protocol.Put && !linkwire.VerbOf(r).HasMessage() || r.Err != nil {
		return ""
	}
	if r.DeliveryMode == 0 {
		r.DeliveryMode = cfg.DeliveryMode
	}
	// Another broker's message goes to the name that the bridge gives.
	if r.Command == protocol.Put && r.Via == "" && (foreign.MayHoldInstruction(r.Destination) || foreign.MayHoldInstruction(r.ReplyTo)) {
		r.Flags |= extension.FlagForeignName
	}
	if r.State == extension.StateExpired {
		r.Schedule = nil
	}
	if r.Command == protocol.Put && strings.EqualFold(r.ReplyTo, replyToAuto) {
		if r.Schedule != nil {
			r.Err = protocol.Errorf(protocol.BadHeader, "a schedule outlives its connection, so its reply-to cannot be auto; name a destination")
		}
		r.ReplyTo = replyToAuto
		return "" // the content is made once the reply queue has a name
	}
	if r.ReplyTo != "" {
		var buffer [1]protocol.Destination
		to, err := dest.ParseTargets(buffer[:0], r.ReplyTo, &cfg.Limits.Limits)
		if err != nil {
			r.Err = protocol.Errorf(err.Code, "reply-to: %s", err.Text)
			return ""
		}
		r.ReplyTo = dest.Join(to)
	}
	if r.Schedule != nil {
		return prepareSchedule(r)
	}
	if r.Flags.Has(extension.FlagUnlistedDuplicateID) {
		stored := r.Message
		stored.DuplicateID = ""
		return record.EncodeContent(&stored)
	}
	return record.EncodeContent(&r.Message)
}

// Submit runs a connection's requests, each with its content from Prepare. It
// reports whether the driver should read more. If not, Effects.Resumed says when.
func (b *Broker) Submit(c *Conn, requests []protocol.Request, contents []string) (more bool) {
	taken, more := b.SubmitSome(c, requests, contents)
	if taken == len(requests) {
		return more
	}
	b.work.runnable.Push(c)
	return c.addPending(requests[taken:], contents[taken:])
}

// SubmitSome is Submit, except that it leaves the requests that the step's quantum has no room for. The
// driver submits those in its next step, which saves copying them.
func (b *Broker) SubmitSome(c *Conn, requests []protocol.Request, contents []string) (taken int, more bool) {
	b.Heard(c)
	for ; taken < len(requests) && c.pending.Len() == 0 && !c.released; taken++ {
		b.throttleIfAhead(c, &requests[taken], contents[taken])
		if !c.mayRun(&requests[taken]) {
			break
		}
		if b.meter.Exhausted() {
			return taken, true
		}
		b.run(c, &requests[taken], contents[taken])
	}
	if c.released {
		return len(requests), true
	}
	return len(requests), c.addPending(requests[taken:], contents[taken:])
}

// addPending copies requests that must wait, and reports whether the driver should read more.
func (c *Conn) addPending(requests []protocol.Request, contents []string) (more bool) {
	for i := range requests {
		r, p := &requests[i], pendingRequest{content: contents[i]}
		if p.content != "" {
			r.Body, r.XHeaders = "", r.XHeaders[:0]
		}
		p.request, p.bytes = cloneAndMeasure(r)
		p.bytes += len(p.content)
		c.pending.Push(p)
		c.pendingBytes += p.bytes
	}
	c.chargeRequests()
	c.paused = c.pendingBytes >= c.pendingLimit()
	return !c.paused
}

// mayRun reports whether a connection's next request may run now.
func (c *Conn) mayRun(r *protocol.Request) bool {
	// One end of a link must read on when it cannot write, or both ends could wait for ever.
	return !c.suspended && !c.throttled && (!c.congested() || c.link.IsHome() || c.mayRunUnanswered(r))
}

// mayRunUnanswered reports whether a request may run although the outbox is full, because the request is answered only if it
// fails. A client that sends and acknowledges on the thread that reads its socket would otherwise wait for ever.
func (c *Conn) mayRunUnanswered(r *protocol.Request) bool {
	const maxLateReplyBytes = 16 << 10
	switch r.Command {
	case protocol.Put, protocol.Ack, protocol.Nack, protocol.Touch:
		return r.Flags.Has(protocol.FlagQuiet) && c.outbox.lateReplyBytes < maxLateReplyBytes
	}
	return false
}

// runPending goes on with the requests that had to wait.
func (b *Broker) runPending(c *Conn) {
	for c.pending.Len() > 0 {
		next := &c.pending.Items()[0]
		b.throttleIfAhead(c, next.request, next.content)
		if !c.mayRun(next.request) {
			break
		}
		if b.meter.Exhausted() {
			b.postponeConn(c)
			break
		}
		p, _ := c.pending.Pop()
		c.pendingBytes -= p.bytes
		b.run(c, p.request, p.content)
	}
	c.chargeRequests()
	if c.paused && c.pendingBytes < c.pendingLimit() && !c.closed {
		c.paused = false
		b.Heard(c)
		b.effects.Resumed = append(b.effects.Resumed, c)
	}
	if c.finishing {
		c.markWritable()
	}
}

// resume lets a connection's later requests run, now that the current request no longer waits.
func (c *Conn) resume() {
	c.suspended = false
	c.broker.work.runnable.Push(c)
}

func (b *Broker) run(c *Conn, r *protocol.Request, content string) {
	b.meter.Charge(1)
	req := c.newRequest(r)
	c.transit.runningBytes = max(len(content), len(r.Body))
	if verb := linkwire.VerbOf(r); verb != 0 && c.link != nil {
		b.receiveFrame(req, verb, r, content)
		return
	}
	if r.Transaction != "" && r.Command != protocol.Begin && r.Command != protocol.XA {
		req.transaction, _ = c.transaction(r.Transaction)
	}
	if err := b.execute(req, r, content); err != nil {
		req.refuse(err)
	}
}

// execute runs a command. A command that returns no error has answered the request, or will.
func (b *Broker) execute(req *request, r *protocol.Request, content string) *protocol.Error {
	switch c := req.conn; {
	case r.Err != nil:
		c.failTransactionsIfUnreadable(r)
		return r.Err
	case b.stopping:
		return errShuttingDown
	case !c.Trusted() && r.Command != protocol.Connect && r.Command != protocol.Ping:
		return protocol.Errorf(protocol.Unauthenticated, "this server has users: CONNECT with a login and a passcode first")
	case c.link != nil && !c.link.IsHome() && r.Command != protocol.Ping:
		return protocol.Errorf(protocol.BadFrame, "this connection is a link, which takes no %s", r.Command)
	case r.Flags.Has(extension.FlagForeignName):
		return b.putToForeignName(req, r, content)
	case r.Command == protocol.Put:
		return b.put(req, r, content)
	case r.Command == protocol.Ack:
		return b.ack(req, r)
	}
	if err := b.readForeignNames(r); err != nil {
		return err
	}
	// Dispatch waits for the end of a run of PUTs and ACKs. Other commands must not be able to tell.
	b.dispatchAll()
	return b.executeAfterDispatch(req, r)
}

// executeAfterDispatch runs a command other than PUT and ACK.
func (b *Broker) executeAfterDispatch(req *request, r *protocol.Request) *protocol.Error {
	switch r.Command {
	case protocol.Get:
		return req.withRule(r, b.get)
	case protocol.Subscribe:
		return req.withRule(r, b.subscribe)
	case protocol.Unsubscribe:
		return b.unsubscribe(req, r)
	case protocol.Stop, protocol.Start:
		return b.stopOrStart(req, r)
	case protocol.Nack:
		return b.nack(req, r)
	case protocol.Touch:
		return b.touch(req, r)
	case protocol.Del:
		return req.whenUnlocked(r, b.del)
	case protocol.Move:
		return req.whenUnlocked(r, b.move)
	case protocol.Browse:
		return req.whenUnlocked(r, func(req *request, r *protocol.Request) *protocol.Error { return req.withRule(r, b.browse) })
	case protocol.Begin:
		return begin(req, r)
	case protocol.Commit:
		return b.commit(req, r)
	case protocol.Rollback:
		return b.rollback(req, r)
	case protocol.XA:
		return b.runXA(req, r)
	case protocol.Backup:
		return b.backup(req, r)
	case protocol.Create:
		return b.create(req, r)
	case protocol.Connect:
		return b.connect(req, r)
	case protocol.Stats:
		return b.stats(req, r)
	case protocol.Schedules:
		return b.listSchedules(req, r)
	case protocol.Unschedule:
		return b.unschedule(req, r)
	case protocol.Kick:
		return b.kick(req, r)
	case protocol.Cluster:
		return b.runClusterCommand(req, r)
	case protocol.Link:
		return b.acceptLink(req, r)
	case protocol.Ping:
		b.ping(req, r)
		return nil
	}
	return protocol.Errorf(protocol.UnknownCommand, "%s is not a command that a client can send", r.Command)
}

// ping answers with an OK that confirms the quiet requests before the PING.
func (b *Broker) ping(req *request, r *protocol.Request) {
	req.conn.logsInLate = req.conn.logsInLate || r.Flags.Has(extension.FlagLateLogin)
	if req.conn.unconfirmedSequence > b.journal.Committed() {
		req.awaitAllRecords()
	}
	req.ok()
}
