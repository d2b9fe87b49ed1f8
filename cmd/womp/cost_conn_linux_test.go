package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// costTimeout bounds each wait of the cost benchmarks.
const costTimeout = 3 * time.Minute

// requestFrame makes a counted frame. A header is "name=value", a flag's name, or "@name=value" for an int x-header.
// Nothing is escaped, and the body is a whole element or empty.
func requestFrame(command, body string, headers ...string) []byte {
	head := "<message><headers><command>" + command + "</command>"
	for _, header := range headers {
		name, value, _ := strings.Cut(header, "=")
		if id, ok := strings.CutPrefix(name, "@"); ok {
			head += `<x-header id="` + id + `" type="int">` + value + "</x-header>"
		} else {
			head += "<" + name + ">" + value + "</" + name + ">"
		}
	}
	return fmt.Appendf(nil, "%d\n%s</headers>%s</message>", len(head)+len(body)+len("</headers></message>"), head, body)
}

func bodyOf(bytes int) string { return "<body>" + strings.Repeat("x", bytes) + "</body>" }

var pingFrame = requestFrame("PING", "")

// A batch is quiet requests and then a PING, ready to be written.
type batch []byte

// batchesOf makes n requests into batches.
func batchesOf(n int, frame func(i int) []byte) (batches []batch) {
	var next batch
	for i := range n {
		next = append(next, frame(i)...)
		if len(next) >= 256<<10 || i == n-1 {
			batches, next = append(batches, append(next, pingFrame...)), nil
		}
	}
	return batches
}

// A rawConn writes frames that are made already, and reads replies without parsing them, so that it costs little.
type rawConn struct {
	net.Conn
	in    *bufio.Reader
	fail  func(format string, args ...any) // does not return
	reply []byte
}

func dialRaw(address string, fail func(string, ...any)) *rawConn {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		fail("%v", err)
	}
	return &rawConn{Conn: conn, in: bufio.NewReader(conn), fail: fail}
}

func (c *rawConn) check(err error) {
	if err != nil {
		c.fail("%v", err)
	}
}

func (c *rawConn) write(frames []byte) {
	c.check(c.SetWriteDeadline(time.Now().Add(costTimeout)))
	_, err := c.Write(frames)
	c.check(err)
}

// read returns the next frame, which is valid until the next call.
func (c *rawConn) read() []byte {
	if c.in.Buffered() == 0 {
		c.check(c.SetReadDeadline(time.Now().Add(costTimeout)))
	}
	line, err := c.in.ReadSlice('\n')
	c.check(err)
	length, err := strconv.Atoi(string(line[:len(line)-1]))
	c.check(err)
	if length > cap(c.reply) {
		c.reply = make([]byte, 2*length)
	}
	_, err = io.ReadFull(c.in, c.reply[:length])
	c.check(err)
	return c.reply[:length]
}

// expect reads a frame that has this text.
func (c *rawConn) expect(text string) []byte {
	reply := c.read()
	if !bytes.Contains(reply, []byte(text)) {
		c.fail("got %.500s, which lacks %s", reply, text)
	}
	return reply
}

const (
	okReply    = "<status>OK<"
	emptyReply = "<status>EMPTY<"
	pingReply  = "<status>OK</status><command>PING<"
	delivered  = "<command>DELIVER<"
)

// do runs a request that has no body and must succeed.
func (c *rawConn) do(command string, headers ...string) []byte {
	c.write(requestFrame(command, "", headers...))
	return c.expect(okReply)
}

// send runs batches of requests that must all succeed.
func (c *rawConn) send(batches []batch) {
	for _, b := range batches {
		c.write(b)
		c.expect(pingReply)
	}
}

// repeat runs one quiet request n times.
func (c *rawConn) repeat(n int, frame []byte) {
	perBatch := max(1, 256<<10/len(frame))
	frames := bytes.Repeat(frame, perBatch)
	for ; n > 0; n -= perBatch {
		c.write(frames[:min(n, perBatch)*len(frame)])
		c.write(pingFrame)
		c.expect(pingReply)
	}
}

// numbers returns every value of one attribute in a reply.
func (c *rawConn) numbers(reply []byte, attribute string) (all []int) {
	for _, match := range regexp.MustCompile(" "+attribute+`="(\d+)"`).FindAllSubmatch(reply, -1) {
		n, err := strconv.Atoi(string(match[1]))
		c.check(err)
		all = append(all, n)
	}
	return all
}

func (c *rawConn) sum(reply []byte, attribute string) (sum int) {
	for _, n := range c.numbers(reply, attribute) {
		sum += n
	}
	return sum
}

// count sums one attribute of STATS over the destinations that match.
func (c *rawConn) count(destination, attribute string) int {
	return c.sum(c.do("STATS", "destination="+destination), attribute)
}

func (c *rawConn) expectCount(destination, attribute string, want int) {
	if got := c.count(destination, attribute); got != want {
		c.fail("%s has %s=%d, want %d", destination, attribute, got, want)
	}
}

func (c *rawConn) awaitCount(destination, attribute string, want int) {
	for deadline := time.Now().Add(costTimeout); c.count(destination, attribute) != want && time.Now().Before(deadline); {
		time.Sleep(50 * time.Millisecond)
	}
	c.expectCount(destination, attribute, want)
}
