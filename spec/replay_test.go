// Package spec_test checks the specification against the server.
package spec_test

import (
	"bufio"
	"errors"
	"flag"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/server/servertest"
)

var update = flag.Bool("update", false, "rewrite the server's lines in each transcript")

// timeout is how long a line may take on a loaded machine.
const timeout = 30 * time.Second

// The events of a transcript.
const (
	disconnects = "(disconnects)"
	endsInput   = "(closes its sending side)"
	closes      = "(closes)"
	restarts    = "(restarts)"
)

func specPages(t *testing.T) (pages []*page) {
	t.Helper()
	paths, err := filepath.Glob("*.md")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no pages are found: %v", err)
	}
	for _, path := range paths {
		pages = append(pages, readPage(t, path))
	}
	return pages
}

func TestTranscripts(t *testing.T) {
	for _, p := range specPages(t) {
		t.Run(filepath.Base(p.path), func(t *testing.T) {
			t.Parallel()
			replayAll(t, p, p.transcripts(t))
		})
	}
}

func TestTheConversationInTheREADME(t *testing.T) {
	p := readPage(t, "../README.md")
	replayAll(t, p, []transcript{p.netcat(t)})
}

func replayAll(t *testing.T, p *page, transcripts []transcript) {
	before := p.text()
	for _, tr := range transcripts {
		t.Run(tr.title, tr.replay)
	}
	if p.text() != before {
		if err := os.WriteFile(p.path, []byte(p.text()), 0o600); err != nil {
			t.Error(err)
		}
	}
}

// A replay is one run of a transcript.
type replay struct {
	t           *testing.T
	page        *page
	server      *servertest.Server
	names       *names
	connections map[string]*connection
}

type connection struct {
	*net.TCPConn
	lines *bufio.Reader
	over  bool // nothing more can be sent on it
}

func (tr transcript) replay(t *testing.T) {
	server := servertest.Start(t, servertest.Options{Config: "<config>" + tr.config + "</config>", Rules: "../testdata/rules"})
	r := &replay{t, tr.page, server, newNames(), map[string]*connection{}}
	for _, s := range tr.steps {
		if s.byServer {
			r.receive(s)
		} else {
			r.send(s)
		}
	}
	for _, c := range r.connections {
		if !c.over {
			r.wantSilence(c, tr.steps[len(tr.steps)-1])
		}
	}
}

func (r *replay) check(s step, err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatalf("%s:%d: %v", r.page.path, s.line+1, err)
	}
}

func (r *replay) send(s step) {
	c := r.connections[s.connection]
	if c == nil || c.over {
		socket, err := net.Dial("tcp", r.server.Addr())
		r.check(s, err)
		r.t.Cleanup(func() { socket.Close() })
		c = &connection{TCPConn: socket.(*net.TCPConn), lines: bufio.NewReader(socket)}
		r.connections[s.connection] = c
	}
	if s.text != disconnects && s.text != endsInput {
		_, err := io.WriteString(c, r.names.expand(s.text)+"\n")
		r.check(s, err)
		return
	}
	c.over = true
	r.check(s, c.CloseWrite())
	if s.text == disconnects { // the server closes its side once it has handled the client's close
		if line := r.read(c, s); line != closes {
			r.check(s, errors.New("the server also sent "+line))
		}
	}
}

func (r *replay) receive(s step) {
	if s.text == restarts {
		r.server.Restart()
		for _, c := range r.connections {
			c.over = true
		}
		return
	}
	c := r.connections[s.connection]
	if c == nil {
		r.check(s, errors.New("the client has sent nothing yet"))
	}
	switch got := r.names.abstract(r.read(c, s), s.text); {
	case got == s.text:
	case *update:
		r.page.lines[s.line] = s.prefix + got
	default:
		r.t.Fatalf("%s:%d: the server sent\n%s\nand not\n%s\nIf that is right, run: go test ./spec -update", r.page.path, s.line+1, got, s.text)
	}
}

func (r *replay) read(c *connection, s step) string {
	r.check(s, c.SetReadDeadline(time.Now().Add(timeout)))
	line, err := c.lines.ReadString('\n')
	if line == "" && errors.Is(err, io.EOF) {
		c.over = true
		c.Close()
		return closes
	}
	r.check(s, err)
	return strings.TrimSuffix(line, "\n")
}

// wantSilence fails if the server has sent more than the transcript shows. It sends a PING, whose reply comes
// after any such lines.
func (r *replay) wantSilence(c *connection, last step) {
	_, err := io.WriteString(c, "<ping><request-id>the end</request-id></ping>\n")
	r.check(last, err)
	line := r.read(c, last)
	if !strings.HasPrefix(line, "<") && line != closes {
		line = r.read(c, last) // that was a length
	}
	if !strings.Contains(line, "<request-id>the end</request-id>") {
		r.check(last, errors.New("after the last line the server also sent "+line))
	}
}
