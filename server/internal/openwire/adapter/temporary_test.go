package adapter_test

import (
	"testing"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/server/internal/openwire"
	"github.com/wompmq/womp/server/internal/openwire/openwiretest"
)

func watchTemporaries(c *openwiretest.Client) *openwiretest.Client {
	info := c.Consumer(topic("ActiveMQ.Advisory.TempQueue,ActiveMQ.Advisory.TempTopic"), 1000)
	info.ID.Session = -1
	c.Call(info)
	return c
}

func createTemporary(c *openwiretest.Client, kind openwire.DestinationKind, number string) *openwire.Destination {
	d := &openwire.Destination{Kind: kind, Name: c.ID + ":" + number}
	c.Call(&openwire.DestinationInfo{Destination: d})
	return d
}

func nextAdvisory(c *openwiretest.Client) *openwire.DestinationInfo {
	return openwiretest.Expect[*openwire.MessageDispatch](c).Message.Advisory.(*openwire.DestinationInfo)
}

func expectAdvisory(t *testing.T, c *openwiretest.Client, of *openwire.Destination, removed bool) {
	t.Helper()
	if got := nextAdvisory(c); *got.Destination != *of || got.Remove != removed {
		t.Fatalf("the advisory is of %v, removed %v; want %v, removed %v", got.Destination, got.Remove, of, removed)
	}
}

func TestAdvisoriesListAndFollowTheTemporaryDestinations(t *testing.T) {
	b := start(t, "")
	owner := b.connect()
	early := createTemporary(owner, openwire.TemporaryQueue, "1")
	c := watchTemporaries(b.connect())
	expectAdvisory(t, c, early, false)
	late := createTemporary(owner, openwire.TemporaryTopic, "2")
	expectAdvisory(t, c, late, false)
	owner.Call(&openwire.DestinationInfo{Destination: late, Remove: true})
	expectAdvisory(t, c, late, true)
	owner.Drop()
	expectAdvisory(t, c, early, true)
	c.ExpectRefusal(c.Text(early, "too late"), "InvalidDestinationException", "does not exist")
}

func TestATemporaryDestinationIsItsOwnersAlone(t *testing.T) {
	b := start(t, "")
	owner, other := b.connect(), b.connect()
	replies := createTemporary(owner, openwire.TemporaryQueue, "1")
	owner.Consume(replies, 10)
	other.ExpectRefusal(other.Consumer(replies, 10), "SecurityException", "another connection")
	other.ExpectRefusal(&openwire.DestinationInfo{Destination: replies, Remove: true}, "SecurityException", "another connection")
	other.ExpectRefusal(&openwire.DestinationInfo{Destination: replies}, "JMSException", "another connection")
	owner.ExpectRefusal(&openwire.DestinationInfo{Destination: replies, Remove: true}, "JMSException", "has a consumer")

	request := owner.Text(q, "request")
	request.ReplyTo = replies
	owner.Call(request)
	other.Consume(q, 10)
	other.Send(other.Receive("request")[0].Message.ReplyTo, "reply")
	if from := owner.Receive("reply")[0].Message.Destination; *from != *replies {
		t.Errorf("the reply is from %v; want %v", from, replies)
	}
}

func TestAResponderLearnsAnotherUsersSecretNameOnlyWithTheRequest(t *testing.T) {
	b := start(t, user("ann", `send="q"`)+user("bob", `receive="q"`))
	responder := watchTemporaries(b.connectWith(login("bob")))
	responder.Consume(q, 10)
	requester := must(client.Dial(t.Context(), "womp://ann:ann@"+b.Addr(), nil))
	defer requester.Close()
	replies := must(requester.TempQueue(t.Context()))
	responder.ExpectNothing()

	must(requester.Put(t.Context(), "q", client.Message{Body: "request", ReplyTo: replies}))
	advised := nextAdvisory(responder).Destination
	if replyTo := responder.Receive("request")[0].Message.ReplyTo; *replyTo != *advised {
		t.Fatalf("the reply-to is %v, and the advisory was of %v", replyTo, advised)
	}
	responder.Send(advised, "reply")
	if got := must(requester.Get(t.Context(), replies, nil)).Body; got != "reply" {
		t.Errorf("the reply is %q", got)
	}
}
