// Package openwiretest is an OpenWire client for tests. It sends exactly the commands that a test gives it, over a real socket.
package openwiretest

import (
	"errors"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/internal/testwait"
	"github.com/wompmq/womp/server/internal/openwire"
)

// A Client is one socket. Its methods fail the test when the server does not answer as they expect.
type Client struct {
	// ID is the connection's id, once Open has set it.
	ID string

	t         testing.TB
	socket    net.Conn
	framer    openwire.Framer
	commandID int32
	consumers int64
	sent      int64
	pushed    []openwire.Object // came while a response was awaited
}

// Dial connects, and sends nothing. The socket closes when the test ends.
func Dial(t testing.TB, address string) *Client {
	t.Helper()
	socket, err := net.Dial("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	c := &Client{t: t, socket: socket, framer: openwire.Framer{MaxFrameBytes: 1 << 30}}
	t.Cleanup(c.Drop)
	return c
}

// Negotiate exchanges WireFormatInfo, and reads the BrokerInfo.
func (c *Client) Negotiate(options ...openwire.Entry) *Client {
	c.t.Helper()
	encoded, err := openwire.EncodeMap(options)
	c.check(err)
	c.Write(&openwire.WireFormatInfo{Version: openwire.MaxVersion, Options: encoded})
	Expect[*openwire.WireFormatInfo](c)
	Expect[*openwire.BrokerInfo](c)
	return c
}

// Open logs in under a connection id. The client id is the same unless info has another.
func (c *Client) Open(id string, info openwire.ConnectionInfo) *Client {
	c.t.Helper()
	c.ID, info.ID = id, &openwire.ConnectionID{Value: id}
	if info.ClientID == "" {
		info.ClientID = id
	}
	c.Call(&info)
	return c
}

// Drop closes the socket without a word.
func (c *Client) Drop() { _ = c.socket.Close() }

func (c *Client) check(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

// Write sends frames as they are, with one call to the socket.
func (c *Client) Write(objects ...openwire.Object) {
	c.t.Helper()
	var frames []byte
	for _, object := range objects {
		var err error
		frames, err = openwire.Append(frames, object)
		c.check(err)
	}
	c.WriteBytes(frames)
}

// WriteBytes sends any bytes.
func (c *Client) WriteBytes(bytes []byte) {
	c.t.Helper()
	c.check(c.socket.SetWriteDeadline(time.Now().Add(testwait.Timeout)))
	_, err := c.socket.Write(bytes)
	c.check(err)
}

// read returns nil once the server has closed the socket.
func (c *Client) read() openwire.Object {
	c.t.Helper()
	for {
		object, err := c.framer.Next()
		c.check(err)
		if object != nil {
			return object
		}
		_ = c.socket.SetReadDeadline(time.Now().Add(testwait.Timeout)) // the read reports a closed socket
		buffer := make([]byte, 16<<10)
		n, err := c.socket.Read(buffer)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			c.t.Fatal("the server sends nothing, and keeps the socket open")
		} else if err != nil {
			return nil
		}
		c.framer.Feed(buffer[:n])
	}
}

// Next returns the next frame that no call has taken, or nil once the server has closed the socket.
func (c *Client) Next() openwire.Object {
	c.t.Helper()
	if len(c.pushed) == 0 {
		return c.read()
	}
	next := c.pushed[0]
	c.pushed = c.pushed[1:]
	return next
}

// Expect returns the next frame, which must be of the type T.
func Expect[T openwire.Object](c *Client) T {
	c.t.Helper()
	next := c.Next()
	object, ok := next.(T)
	if !ok {
		c.t.Fatalf("got %s; want a %T", describe(next), object)
	}
	return object
}

// ExpectClosed fails if a frame comes before the server closes the socket.
func (c *Client) ExpectClosed() {
	c.t.Helper()
	if next := c.Next(); next != nil {
		c.t.Fatalf("got %s; want the socket to close", describe(next))
	}
}

// ExpectNothing fails if the server has sent a frame that the test has not taken.
func (c *Client) ExpectNothing() {
	c.t.Helper()
	c.Call(&openwire.FlushCommand{})
	if len(c.pushed) > 0 {
		c.t.Fatalf("got %s; want nothing", describe(c.pushed[0]))
	}
}

// Request sends a command that requires a response, and returns that response, of whichever type.
func (c *Client) Request(command openwire.Command) openwire.Object {
	c.t.Helper()
	c.commandID++
	*command.Head() = openwire.Header{CommandID: c.commandID, ResponseRequired: true}
	c.Write(command)
	for {
		object := c.read()
		if object == nil {
			c.t.Fatalf("the server closed the socket instead of answering a %T", command)
		}
		if response := responseOf(object); response == nil {
			c.pushed = append(c.pushed, object)
		} else if response.CorrelationID != c.commandID {
			c.t.Fatalf("got the response to command %d; want that to %d", response.CorrelationID, c.commandID)
		} else {
			return object
		}
	}
}

func responseOf(object openwire.Object) *openwire.Response {
	switch object := object.(type) {
	case *openwire.Response:
		return object
	case *openwire.ExceptionResponse:
		return &object.Response
	case *openwire.IntegerResponse:
		return &object.Response
	case *openwire.DataArrayResponse:
		return &object.Response
	}
	return nil
}

// Call is Request for commands that must succeed.
func (c *Client) Call(commands ...openwire.Command) {
	c.t.Helper()
	for _, command := range commands {
		if refusal, ok := c.Request(command).(*openwire.ExceptionResponse); ok {
			c.t.Fatalf("a %T was answered with %s", command, describe(refusal))
		}
	}
}

// ExpectRefusal is Request for a command that must fail. The exception's class must end in class, and its text must hold text.
func (c *Client) ExpectRefusal(command openwire.Command, class, text string) {
	c.t.Helper()
	response := c.Request(command)
	refusal, ok := response.(*openwire.ExceptionResponse)
	if !ok || !strings.HasSuffix(refusal.Exception.Class, "."+class) || !strings.Contains(refusal.Exception.Text, text) {
		c.t.Fatalf("a %T was answered with %s; want a %s with %q", command, describe(response), class, text)
	}
}

// ExpectError takes the next frame, which must be a ConnectionError whose text holds text.
func (c *Client) ExpectError(text string) {
	c.t.Helper()
	if failure := Expect[*openwire.ConnectionError](c); !strings.Contains(failure.Exception.Text, text) {
		c.t.Fatalf("got %s; want %q in it", describe(failure), text)
	}
}
