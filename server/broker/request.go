package broker

import (
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/federation"
)

// A request is the context of a protocol.Request that is running: what its reply needs to know, and what its failure undoes.
type request struct {
	conn    *Conn
	command protocol.Command
	classic bool
	quiet   bool
	tag     uint64
	id      string

	requiredSequence uint64              // that the log must commit before the reply is written
	transaction      *transaction        // which fails if the request does
	arrival          *federation.Arrival // if the request is a message from another broker
	refusalState     protocol.State      // of the request's XA branch, if the request is refused
	undo             func()              // reverses what the request has changed, should it still fail
}

// newRequest reuses the memory of the connection's last request, since a connection runs one at a time (BenchmarkDelivery).
func (c *Conn) newRequest(r *protocol.Request) *request {
	req := &c.current
	*req = request{} // see the comment of buffers
	req.conn, req.command, req.classic, req.tag = c, r.Command, r.Classic, r.Tag
	req.quiet, req.id = r.Flags.Has(protocol.FlagQuiet), strings.Clone(r.RequestID)
	return req
}

// awaitRecords makes the OK wait for the sync of this step's records.
// Nobody waits for a quiet request, so its records go with the next sync.
func (req *request) awaitRecords() {
	if w := req.conn.broker.journal; req.quiet {
		req.conn.unconfirmedSequence = w.Sequence()
	} else {
		req.requiredSequence = w.RequestSync()
	}
}

// awaitAllRecords makes the reply wait for the sync of every record so far, other requests' too.
func (req *request) awaitAllRecords() { req.requiredSequence = req.conn.broker.journal.Barrier() }

func (req *request) output(status protocol.Status) Output {
	return Output{requiredSequence: req.requiredSequence, command: req.command, status: status, classic: req.classic, tag: req.tag, requestID: req.id}
}

func (req *request) ok() {
	if req.quiet {
		req.noteUnconfirmed(req.requiredSequence)
		return
	}
	req.reply(nil, 0)
}

// noteUnconfirmed has the connection's next PING wait for that sequence, in place of a quiet request's OK.
func (req *request) noteUnconfirmed(sequence uint64) {
	req.conn.unconfirmedSequence = max(req.conn.unconfirmedSequence, sequence)
}

// reply answers with OK and the headers in r, which takes about that many bytes.
func (req *request) reply(r *protocol.Reply, bytes int) {
	o := req.output(protocol.StatusOK)
	o.reply, o.bytes = r, bytes
	req.confirm(&o)
}

// confirm sends an OK, unless the request is quiet.
func (req *request) confirm(o *Output) {
	c := req.conn
	if req.quiet {
		req.noteUnconfirmed(o.requiredSequence)
		return
	}
	// These replies confirm their own acknowledgements, and the quiet ones before them.
	if c.pendingAcks != nil && (o.command == protocol.Ack || o.command == protocol.Commit || o.command == protocol.Ping) {
		o.pendingAcks, c.pendingAcks = c.pendingAcks, nil
	}
	c.send(o)
}

func (req *request) refuse(err *protocol.Error) {
	req.refuseWith(&protocol.Reply{Err: err, Message: protocol.Message{State: req.refusalState}})
}

func (req *request) refuseWith(r *protocol.Reply) {
	if req.arrival != nil {
		req.arrival.Refuse(r.Err, r.Err.Code == protocol.RuleFailed)
		return
	}
	if req.conn.scheduler != nil {
		req.conn.scheduler.fail(r.Err)
		return
	}
	if req.transaction != nil {
		req.transaction.fail(r.Err)
	}
	if req.undo != nil {
		req.undo()
	}
	o := req.output(protocol.StatusError)
	o.reply, o.bytes = r, len(r.Err.Text)
	req.conn.send(&o)
}
