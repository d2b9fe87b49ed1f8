package adapter_test

import (
	"testing"

	"github.com/wompmq/womp/server/internal/openwire"
	"github.com/wompmq/womp/server/servertest"
)

// startLinked starts two brokers. The consumers of the second are given the first's messages in the queue "q".
func startLinked(t *testing.T) (home, remote *broker) {
	remote = start(t, "")
	config := `<config><forward destinations="queue://q" to="womp://` + remote.Addr() + `"/></config>`
	return &broker{Server: servertest.Start(t, servertest.Options{Config: config}), t: t}, remote
}

func TestAReplyFindsItsWayBackOverALink(t *testing.T) {
	home, remote := startLinked(t)
	requester, responder := home.connect(), watchTemporaries(remote.connect())
	request := requester.Text(q, "request")
	request.ReplyTo = createTemporary(requester, openwire.TemporaryQueue, "1")
	requester.Consume(request.ReplyTo, 1)
	requester.Call(request)

	responder.Consume(q, 1)
	advised := nextAdvisory(responder).Destination
	if replyTo := responder.Receive("request")[0].Message.ReplyTo; *replyTo != *advised {
		t.Fatalf("the reply-to is %v, and the advisory was of %v", replyTo, advised)
	}
	responder.Send(advised, "reply")
	requester.Receive("reply")
}

func TestAMessageThatWentBackOverALostLinkCannotBeCommitted(t *testing.T) {
	home, remote := startLinked(t)
	home.connect().Send(q, "in")
	c := remote.connect()
	c.Consume(q, 1)
	before := c.Receive("in")
	home.Restart()
	c.Receive("in")

	begin(c, 1).ack(before...).send(queue("out"), "from the first delivery").expectRolledBack("stale-ack")
	c.ExpectClosed()
	remote.connect().ExpectQueue("out")
	home.connect().ExpectQueue("q", "in")
}
