package stomp

import (
	"sync"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server"
	"github.com/wompmq/womp/server/config"
	"github.com/wompmq/womp/server/internal/foreign"
	"github.com/wompmq/womp/server/internal/stompwire"
	"github.com/wompmq/womp/server/internal/transport"
)

// ownHeaders is the room for STOMP's own headers beside the x-headers.
const ownHeaders = 64

// connection is the transport.Codec of one STOMP client. Decode runs on the connection's
// reading goroutine, and may wait for a reply. Encode runs on any goroutine.
type connection struct {
	conn   *transport.Conn
	limits config.Limits
	server *server.Server

	// Only Decode uses these.
	decoder       stompwire.Decoder
	frame         stompwire.Frame
	batch         *transport.Batch
	connected     bool
	subscriptions map[string]*subscription // by id
	browserCount  int
	lastSerial    uint64
	transactions  map[string]*transaction

	// These are set before CONNECT is submitted, for its reply.
	version                          stompwire.Version
	serverHeartbeat, clientHeartbeat time.Duration

	// Only Encode uses these.
	encoder       stompwire.Encoder
	hasFinalFrame bool // the ERROR or RECEIPT that ends the connection has been chosen

	// mu guards what both directions use. It is never held while the session is called.
	mu          sync.Mutex
	bySerial    map[uint64]*subscription
	outstanding outstanding
	temporaries temporaries

	submitting sync.Mutex  // Decode and the browsers take turns
	results    chan result // of the request that Decode waits for
}

func newConnection(conn *transport.Conn, srv *server.Server) *connection {
	limits := srv.Config().Limits
	c := &connection{
		conn:          conn,
		limits:        limits,
		server:        srv,
		results:       make(chan result, 1),
		subscriptions: map[string]*subscription{},
		transactions:  map[string]*transaction{},
		bySerial:      map[uint64]*subscription{},
		outstanding:   outstanding{},
	}
	c.decoder.MaxFrameBytes = min(transport.SmallFrameBytes, limits.MaxFrameBytes) // until CONNECT succeeds
	c.encoder.Splices = conn.Splices()
	c.decoder.MaxHeaders = limits.MaxXHeaders + ownHeaders
	return c
}

// Decode implements transport.Codec. It submits all the whole frames as one batch.
func (c *connection) Decode(data []byte, atEOF bool) (progress transport.Progress) {
	c.decoder.Feed(data)
	c.batch = c.conn.NewBatch()
	for f := &c.frame; !c.conn.Finishing(); {
		whole, err := c.decoder.Next(f)
		switch {
		case whole:
			progress.Submitted = true
			err = c.translate(f)
		case err == nil && atEOF && c.decoder.Buffered() > 0:
			err = protocol.Errorf(protocol.BadFrame, "the connection ends inside a frame; a NUL must end each")
		}
		if err != nil {
			// The error is sent in its turn, after the replies to the earlier frames.
			c.withReceipt(c.add(protocol.Ping, tagPlain), f).Err = err
			c.conn.Finish()
		} else if !whole {
			break
		}
	}
	c.submitBatch()
	c.batch.Release()
	c.batch = nil
	c.decoder.Trim()
	progress.Buffered = c.decoder.Buffered()
	return progress
}

// Discard implements transport.Codec.
func (c *connection) Discard() { c.decoder, c.frame = stompwire.Decoder{}, stompwire.Frame{} }

func (c *connection) translate(f *stompwire.Frame) *protocol.Error {
	if f.Command == "CONNECT" || f.Command == "STOMP" {
		return c.connect(f)
	}
	if !c.connected {
		return protocol.Errorf(protocol.BadFrame, "the first frame must be CONNECT, not %s", f.Command)
	}
	switch f.Command {
	case "SEND":
		return c.send(f)
	case "ACK":
		return c.settle(f, protocol.Ack)
	case "NACK":
		return c.settle(f, protocol.Nack)
	case "SUBSCRIBE":
		return c.subscribe(f)
	case "UNSUBSCRIBE":
		return c.unsubscribe(f)
	case "BEGIN":
		return c.begin(f)
	case "COMMIT":
		return c.commit(f)
	case "ABORT":
		return c.abort(f)
	case "DISCONNECT":
		c.disconnect(f)
		return nil
	default:
		return protocol.Errorf(protocol.UnknownCommand, "%s is no command of a STOMP client", f.Command)
	}
}

// warnAbout returns the function that logs those of a frame's instructions that are not obeyed.
func (c *connection) warnAbout(f *stompwire.Frame) foreign.Warn {
	return func(instruction, instead string) {
		c.server.WarnOfInstruction(f.Get("destination"), instruction, instead)
	}
}
