package stomp_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/internal/testwait"
	"github.com/wompmq/womp/server/auth"
	"github.com/wompmq/womp/server/servertest"
)

func TestARefusedFrameGetsOneErrorAndAClose(t *testing.T) {
	b := start(t, `<limits max-frame="4KiB" max-x-headers="2"/>`)
	for _, c := range [][]string{
		{"bad-header", "SEND"},
		{"bad-destination", "SEND", "destination:/queue/a.*"},
		{"bad-header", "SEND", "destination:q", "priority:high"},
		{"bad-header", "SEND", "destination:q", "note:\xff"},
		{"bad-header", "SEND", "destination:q", "AMQ_SCHEDULED_CRON:* * *"},
		{"too-large", "SEND", "destination:q", "a:1", "b:2", "c:3"},
		{"too-large", "SEND", "destination:q", "content-length:5000"},
		{"bad-frame", "SEND", "destination:q", "content-length:1"},
		{"not-found", "SEND", "destination:q", "transaction:none"},
		{"bad-selector", "SUBSCRIBE", "destination:q", "id:0", "selector:a >\n"},
		{"bad-selector", "SUBSCRIBE", "destination:q", "id:0", "selector:a >", "browser:true"},
		{"unknown-rule", "SUBSCRIBE", "destination:q", "id:0", "rule:absent"},
		{"bad-header", "SUBSCRIBE", "destination:q", "id:0", "ack:never"},
		{"bad-header", "SUBSCRIBE", "destination:q", "id:0", "activemq.prefetchSize:many"},
		{"not-found", "UNSUBSCRIBE", "id:0"},
		{"bad-header", "ACK"},
		{"not-found", "ACK", "id:1", "transaction:none"},
		{"not-found", "COMMIT", "transaction:none"},
		{"bad-header", "BEGIN"},
		{"bad-frame", "CONNECT"},
		{"unknown-command", "FETCH"},
	} {
		p := b.connect()
		p.wantEnd(p.attempt(c[1], "body", c[2:]...), c[0])
	}
	b.wantRemaining("q")
}

func TestNoReceiptFollowsAFailure(t *testing.T) {
	p := start(t, "").connect()
	p.raw(p.encode("SEND", "", "destination:q", "receipt:1") + p.encode("SEND", "", "destination:a.*") + p.encode("DISCONNECT", "", "receipt:2"))
	wantHeaders(t, p.expect("RECEIPT"), "receipt-id:1")
	p.wantEnd(p.read(), "bad-destination")
}

// A client that closes its socket with frames still unread resets the connection.
func TestTheFramesBeforeDisconnectRunEvenIfTheClientThenResets(t *testing.T) {
	// The rule is slow, so that most of the frames are still waiting when the reset arrives.
	const slowRule = `<xsl:stylesheet version="2.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
		<xsl:template match="/"><m><xsl:value-of select="count((1 to 20000)[. mod 2 = 0])"/></m></xsl:template>
	</xsl:stylesheet>`
	rules := t.TempDir()
	if err := os.WriteFile(filepath.Join(rules, "slow.xsl"), []byte(slowRule), 0o600); err != nil {
		t.Fatal(err)
	}
	config := `<config><route from="in" rule="slow" to="out"/></config>`
	b := broker{servertest.Start(t, servertest.Options{Config: config, Rules: rules}), t}
	consumer, producer := b.connect().subscribe("out"), b.connect()

	const count = 20
	producer.raw(strings.Repeat(producer.encode("SEND", "<m/>", "destination:in"), count) + producer.encode("DISCONNECT", ""))
	consumer.message() // the server has now read the frames
	if err := errors.Join(producer.socket.(*net.TCPConn).SetLinger(0), producer.socket.Close()); err != nil {
		t.Fatal(err)
	}
	for range count - 1 {
		consumer.message()
	}
}

func TestOnlyAProperConnectOpens(t *testing.T) {
	b := start(t, "")
	b.connect("client-id:taken")
	for opening, code := range map[string]string{
		"SEND\ndestination:q\n\n\x00":                   "bad-frame",
		"POST / HTTP/1.1\r\n\r\n":                       "bad-frame",
		"CONNECT\naccept-version:2.0\n\n\x00":           "bad-header",
		"CONNECT\nheart-beat:soon\n\n\x00":              "bad-header",
		"CONNECT\nclient-id:taken\n\n\x00":              "in-use",
		"CONNECT\nlogin:" + strings.Repeat("x", 20<<10): "too-large",
	} {
		p := b.dial()
		p.raw(opening + "\n\n\x00CONNECT\n\n\x00SEND\ndestination:q\n\nsmuggled\x00")
		p.wantEnd(p.read(), code)
	}
	b.wantRemaining("q")
}

func TestFramesBehindALoginWaitForIt(t *testing.T) {
	hash, err := auth.Hash(`p:a\ss`)
	if err != nil {
		t.Fatal(err)
	}
	b := start(t, fmt.Sprintf(`<user name="u" hash="%s"><allow send="q" receive="q"/></user>`, hash))
	large := strings.Repeat("x", 100<<10)
	opening := func(passcode, body string) *peer {
		p := b.dial()
		p.raw("STOMP\naccept-version:1.2\nlogin:u\npasscode:" + passcode + "\n\n\x00SEND\ndestination:q\n\n" + body + "\x00")
		return p
	}
	wrong := opening("guess", "smuggled")
	wrong.wantEnd(wrong.read(), "unauthenticated")
	p := opening(`p:a\ss`, large)
	p.expect("CONNECTED")
	p.subscribe("q").receive(large)
	p.wantEnd(p.attempt("SEND", "", "destination:other"), "forbidden")
}

func TestAConnectionOverTheLimitIsToldSo(t *testing.T) {
	b := start(t, `<limits max-connections="1"/>`)
	b.connect()
	p := b.dial()
	p.wantEnd(p.read(), "too-large")
}

func TestAClientThatClosesItsSendingSideIsStillAnswered(t *testing.T) {
	b := start(t, "")
	p := b.dial()
	p.raw("CONNECT\n\n\x00SEND\ndestination:q\nreceipt:1\n\nwhole\x00SEND\ndestination:q\n\ncut sh")
	if err := p.socket.(*net.TCPConn).CloseWrite(); err != nil {
		t.Fatal(err)
	}
	p.expect("CONNECTED")
	p.expect("RECEIPT")
	p.wantEnd(p.read(), "bad-frame")
	b.wantRemaining("q", "whole")
}

func TestHeartBeatsAreSentAndASilentClientIsCut(t *testing.T) {
	b := start(t, "")
	listening, silent := b.dial(), b.dial()
	wantHeaders(t, listening.hello("heart-beat:0,1"), "heart-beat:100,0")
	wantHeaders(t, silent.hello("heart-beat:100,0"), "heart-beat:0,100")
	for f := silent.read(); f != nil; f = silent.read() {
		if f.Command != "ERROR" {
			t.Fatalf("got %v", f)
		}
	}
	beats := make([]byte, 3)
	_ = listening.socket.SetReadDeadline(time.Now().Add(testwait.Timeout))
	if _, err := io.ReadFull(listening.socket, beats); err != nil || string(beats) != "\n\n\n" {
		t.Fatalf("got %q, %v", beats, err)
	}
	listening.send("q", "still connected")
}
