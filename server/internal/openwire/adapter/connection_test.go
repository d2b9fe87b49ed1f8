package adapter_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/wompmq/womp/server/internal/openwire"
	"github.com/wompmq/womp/server/internal/openwire/openwiretest"
)

func TestTheServerSpeaksFirstAndOffersOnlyLooseEncoding(t *testing.T) {
	b := start(t, "")
	for version := int32(openwire.MinVersion); version <= openwire.MaxVersion+1; version++ {
		c := b.dial()
		offer := openwiretest.Expect[*openwire.WireFormatInfo](c)
		options := must(openwire.DecodeMap(offer.Options, 100))
		for name, want := range map[string]bool{"TightEncodingEnabled": false, "CacheEnabled": false, "TcpNoDelayEnabled": true} {
			if !slices.Contains(options, openwire.Entry{Name: name, Value: want}) {
				t.Errorf("the options are %v; want %s to be %v", options, name, want)
			}
		}
		c.Write(&openwire.WireFormatInfo{Version: version})
		if info := openwiretest.Expect[*openwire.BrokerInfo](c); info.Name == "" || info.ID == nil {
			t.Errorf("the broker has no name or no id: %+v", info)
		}
	}
}

func TestABadOpeningClosesTheSocketWithItsCause(t *testing.T) {
	b := start(t, "")
	current := &openwire.WireFormatInfo{Version: openwire.MaxVersion}
	for cause, frames := range map[string][]openwire.Object{
		"speaks OpenWire 9":        {&openwire.WireFormatInfo{Version: 9}},
		"must be a WireFormatInfo": {&openwire.ConnectionInfo{}},
		"in the options":           {&openwire.WireFormatInfo{Version: openwire.MaxVersion, Options: "x"}},
		"network of ActiveMQ":      {current, &openwire.BrokerInfo{Network: true}},
		"is no command":            {current, q},
		"the limit is 16384":       {current, &openwire.Message{Kind: openwire.BytesMessage, Content: strings.Repeat("x", 20_000)}},
	} {
		c := b.dial()
		c.Write(frames...)
		openwiretest.Expect[*openwire.WireFormatInfo](c)
		if len(frames) > 1 {
			openwiretest.Expect[*openwire.BrokerInfo](c)
		}
		c.ExpectError(cause)
		c.ExpectClosed()
	}
}

func TestKeepAlivesFlowBothWaysAndSilenceEndsTheConnection(t *testing.T) {
	b := start(t, "")
	unwatched := b.connect()
	unwatched.Write(&openwire.KeepAliveInfo{Header: openwire.Header{ResponseRequired: true}})
	if answer := openwiretest.Expect[*openwire.KeepAliveInfo](unwatched); answer.ResponseRequired {
		t.Error("the answer to a KeepAliveInfo asks for another")
	}

	silent := b.dial().Negotiate(openwire.Entry{Name: "MaxInactivityDuration", Value: int64(400)})
	silent.Write(&openwire.ConnectionInfo{ID: &openwire.ConnectionID{Value: "ID:silent"}})
	openwiretest.Expect[*openwire.KeepAliveInfo](silent)
	b.awaitConnections(1)
	unwatched.ExpectNothing()
}

func TestUsersAndPermissionsApply(t *testing.T) {
	b := start(t, user("ann", `send="q" receive="r"`))
	stranger := b.dial().Negotiate()
	id := &openwire.ConnectionID{Value: "ID:stranger"}
	stranger.ExpectRefusal(&openwire.ConnectionInfo{ID: id, User: "ann", Password: "wrong"}, "SecurityException", "unauthenticated")
	stranger.ExpectRefusal(stranger.Text(q, "x"), "SecurityException", "needs a connection")

	c := b.connectWith(login("ann"))
	c.Call(&openwire.ProducerInfo{Destination: q}, &openwire.ProducerInfo{}, c.Text(q, "x"), c.Consumer(queue("r"), 1))
	browser := c.Consumer(q, 1)
	browser.Browser = true
	for _, command := range []openwire.Command{
		&openwire.ProducerInfo{Destination: queue("r")}, c.Text(queue("q,r"), "x"), c.Consumer(q, 1), browser,
		&openwire.DestinationInfo{Destination: q, Remove: true}, &openwire.DestinationInfo{Destination: queue("other")},
	} {
		c.ExpectRefusal(command, "SecurityException", `"ann" has no`)
	}
}

func TestAClientIDHasOneHolderAndIsFreeWhenCloseReturns(t *testing.T) {
	b := start(t, "")
	holder, other := b.connectWith(openwire.ConnectionInfo{ClientID: "app"}), b.dial().Negotiate()
	info := &openwire.ConnectionInfo{ID: &openwire.ConnectionID{Value: "ID:other"}, ClientID: "app"}
	other.ExpectRefusal(info, "InvalidClientIDException", "app")
	holder.Call(closing(holder, -1))
	other.Call(info)

	holder.Open(holder.ID, openwire.ConnectionInfo{ClientID: "second"}).Send(q, "on the same socket")
}

func TestAConnectionPastTheLimitIsToldWhy(t *testing.T) {
	b := start(t, `<limits max-connections="1"/>`)
	b.connect()
	c := b.dial()
	c.ExpectError("max-connections")
	c.ExpectClosed()
}

func TestCommandsWithAnyFieldMissingOrOutOfRangeAreAnswered(t *testing.T) {
	b := start(t, "")
	b.connect().Send(q, openwiretest.Numbered(20)...)
	random := rand.New(rand.NewPCG(1, 2))
	c := b.connect()
	for range 3000 {
		c.Request(randomCommand(random, c))
	}
	c.Call(closing(c, -1))
	b.connect().ExpectQueue("unrelated")
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func randomCommand(random *rand.Rand, c *openwiretest.Client) openwire.Command {
	number, flag := pick[int32](random, 0, 1, 2, -1, 1<<31-1, -1<<31), random.IntN(2) == 0
	text := pick(random, "", "a", "\x00", "a = 1")
	destination := pick(random, nil, q, q, topic("t"), queue(""), queue("a..b,>"), &openwire.Destination{Kind: openwire.TemporaryQueue, Name: "ID:x:1"})
	consumer := pick(random, nil, &openwire.ConsumerID{Value: 1}, &openwire.ConsumerID{Value: 2}, &openwire.ConsumerID{Session: -1})
	transaction := pick(random, nil, &openwire.TransactionID{Value: 1}, &openwire.TransactionID{XA: true, Global: text})
	id := pick(random, nil, &openwire.MessageID{}, &openwire.MessageID{
		Producer: &openwire.ProducerID{Connection: "ID:test-1", Session: 1, Value: 1}, ProducerSequence: random.Int64N(20),
	})
	return pick[openwire.Command](random,
		&openwire.ConsumerInfo{ID: consumer, Destination: destination, Prefetch: number, Browser: flag, Selector: text, Subscription: text},
		&openwire.ConsumerControl{Consumer: consumer, Prefetch: number},
		&openwire.MessagePull{Consumer: consumer, Timeout: int64(number)},
		&openwire.MessageAck{Consumer: consumer, Kind: openwire.AckKind(random.IntN(8)), Last: id, Count: number, Transaction: transaction},
		&openwire.Message{Kind: openwire.MapMessage, Destination: destination, ID: id, Content: text, Compressed: flag, Transaction: transaction},
		&openwire.ProducerInfo{Destination: destination, WindowBytes: number},
		&openwire.TransactionInfo{Transaction: transaction, Operation: openwire.TransactionOperation(random.IntN(9))},
		&openwire.DestinationInfo{Destination: destination, Remove: flag},
		&openwire.RemoveSubscriptionInfo{Subscription: text, ClientID: c.ID},
		&openwire.RemoveInfo{ID: pick[openwire.Object](random, nil, q, &openwire.SessionID{}, &openwire.ConsumerID{Value: 1}), LastDelivered: int64(number)},
		&openwire.Response{},
	)
}
