package adapter_test

import (
	"strconv"
	"testing"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/internal/testwait"
	"github.com/wompmq/womp/server/auth"
	"github.com/wompmq/womp/server/internal/openwire"
	"github.com/wompmq/womp/server/internal/openwire/openwiretest"
	"github.com/wompmq/womp/server/servertest"
)

var (
	queue, topic = openwiretest.Queue, openwiretest.Topic
	ack          = openwiretest.Ack
	q            = queue("q")
)

type broker struct {
	*servertest.Server
	t           *testing.T
	connections int
}

func start(t *testing.T, config string) *broker {
	t.Parallel()
	return &broker{Server: servertest.Start(t, servertest.Options{Config: "<config>" + config + "</config>"}), t: t}
}

func (b *broker) dial() *openwiretest.Client { return openwiretest.Dial(b.t, b.OpenWireAddr()) }

func (b *broker) connect() *openwiretest.Client { return b.connectWith(openwire.ConnectionInfo{}) }

func (b *broker) connectWith(info openwire.ConnectionInfo) *openwiretest.Client {
	b.t.Helper()
	b.connections++
	return b.dial().Negotiate().Open("ID:test-"+strconv.Itoa(b.connections), info)
}

// native returns a client on WOMP's own wire.
func (b *broker) native() *client.Client {
	b.t.Helper()
	c := must(client.Dial(b.t.Context(), b.Addr(), nil))
	b.t.Cleanup(func() { _ = c.Close() })
	return c
}

// awaitConnections waits until so many OpenWire connections are left.
func (b *broker) awaitConnections(count int) {
	b.t.Helper()
	native := b.native()
	testwait.Until(b.t, "connections to close", func() bool {
		open := 0
		for _, c := range must(native.Connections(b.t.Context())) {
			if c.Transport == "openwire" {
				open++
			}
		}
		return open == count
	})
}

// user returns a <user> whose password is its name.
func user(name, allow string) string {
	return `<user name="` + name + `" hash="` + must(auth.Hash(name)) + `"><allow ` + allow + `/></user>`
}

func login(name string) openwire.ConnectionInfo {
	return openwire.ConnectionInfo{User: name, Password: name}
}

func remove(id openwire.Object, lastDelivered int64) *openwire.RemoveInfo {
	return &openwire.RemoveInfo{ID: id, LastDelivered: lastDelivered}
}

func closing(c *openwiretest.Client, lastDelivered int64) *openwire.RemoveInfo {
	return remove(&openwire.ConnectionID{Value: c.ID}, lastDelivered)
}

func expectRedeliveries(t *testing.T, dispatches []*openwire.MessageDispatch, want ...int32) {
	t.Helper()
	for i, d := range dispatches {
		if d.Redeliveries != want[i] {
			t.Errorf("dispatch %d has %d redeliveries; want %d", i, d.Redeliveries, want[i])
		}
	}
}

func property(m *openwire.Message, name string) any {
	for _, p := range must(openwire.DecodeMap(m.Properties, 100)) {
		if p.Name == name {
			return p.Value
		}
	}
	return nil
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
