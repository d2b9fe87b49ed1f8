package faults

import (
	"bytes"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/wompmq/womp/protocol"
)

// besideBadClients runs misbehaving clients against a server, and checks that another client is served and that
// the heap stays within a bound.
func besideBadClients(t *testing.T, heapBytes int64, misbehave func(connect func() *rawClient, serve func())) {
	o, model := options(nil, t.TempDir()), newOracle()
	o.Config.MemoryBytes, o.Config.Limits.MaxBacklogBytes = mib, 4*mib
	b := start(t, o)
	a := model.actor(t, b.address, "well-behaved")
	a.keepOld()
	within := watchHeap(t)
	misbehave(func() *rawClient { return dial(t, b.address) }, func() { must(t, a.round(kib)) })
	must(t, a.round(kib))
	within(heapBytes)
	must(t, model.auditAt(b.address))
}

func TestAConsumerThatNeverReadsHoldsUpNobody(t *testing.T) {
	besideBadClients(t, 24*mib, func(connect func() *rawClient, serve func()) {
		for _, source := range []string{"flood", "topic://flood"} {
			subscribe := request(protocol.Subscribe, source)
			subscribe.AckMode, subscribe.Prefetch = protocol.AckClient, protocol.Some(100_000)
			connect().ok(t, subscribe)
		}
		producer, message := connect(), put("flood, topic://flood", newBody(128*kib))
		for i := range 48 {
			message.DeliveryMode = []protocol.DeliveryMode{protocol.Persistent, protocol.NonPersistent}[i%2]
			producer.ok(t, slices.Repeat([]protocol.Request{message}, 8)...)
		}
		serve()
		if n := producer.ok(t, request(protocol.Del, "flood")).Count.Value; n != 48*8 {
			t.Errorf("the queue held %d", n)
		}
	})
}

func TestAProducerThatFloodsAndNeverReadsIsPaused(t *testing.T) {
	besideBadClients(t, 16*mib, func(connect func() *rawClient, _ func()) {
		message := put("flood", "x")
		message.RequestID = newBody(4 * kib)
		connect().flood(t, encode(message), mib)
		connect().flood(t, bytes.Repeat([]byte("<stats/>"), 1000), 0)
	})
}

func TestAClientThatDribblesAFrameHoldsUpNobody(t *testing.T) {
	besideBadClients(t, 8*mib, func(connect func() *rawClient, serve func()) {
		for _, frame := range [][]byte{encode(put("slow", "dribbled")), []byte("<get><destination>slow</destination></get>")} {
			w := connect()
			for i := range frame {
				_, err := w.Write(frame[i : i+1])
				must(t, err)
				if i%20 == 0 {
					serve()
				}
			}
			if r, err := w.reply(); err != nil || r.Status != protocol.StatusOK {
				t.Fatalf("%s got %+v, %v", frame, r, err)
			}
		}
	})
}

func TestManyHugeFramesThatNeverEndShareOneBound(t *testing.T) {
	// Unfinished frames get 32 MiB and one frame more, in buffers that grow by doubling.
	besideBadClients(t, 100*mib, func(connect func() *rawClient, _ func()) {
		part := append(fmt.Appendf(nil, "%d\n<message><body>", 30*mib), bytes.Repeat([]byte("x"), mib)...)
		for i := range 300 {
			w := connect()
			w.buffer = nil
			_ = w.SetWriteDeadline(time.Now().Add(5 * time.Millisecond))
			_, _ = w.Write(part[:len(part)>>(i%3*8)]) // it times out once the server takes no more
		}
	})
}

func TestTheClockJumpingEitherWayLosesNothingAndDropsNobody(t *testing.T) {
	const year = 365 * 24 * time.Hour
	var offset atomic.Int64
	disk, model, ids := smallDisk(), newOracle(), map[string]bool{}
	for _, jump := range []time.Duration{year, -10 * year, 0} {
		o := options(disk, "data")
		o.Clock = func() time.Time { return time.Now().Add(time.Duration(offset.Load())) }
		b := start(t, o)
		a, waiting := model.actor(t, b.address, "only"), dial(t, b.address)
		get := request(protocol.Get, "awaited")
		get.Wait, get.AckMode, get.AckTimeout, get.RequestID = time.Hour, protocol.AckClient, time.Hour, "1"
		must(t, waiting.send(get))
		waiting.ok(t, protocol.Request{Command: protocol.Connect, Heartbeat: time.Hour})
		must(t, a.produce(2, 100, old))

		offset.Store(int64(jump))
		must(t, a.produce(2, 100, old))
		must(t, a.round(100))
		id := a.ok(t, put("awaited", "still")).MessageID
		if ids[id] {
			t.Fatalf("the message-id %s was given twice", id)
		}
		ids[id] = true
		r, err := waiting.reply()
		if err != nil || r.MessageID != id {
			t.Fatalf("after a jump of %v, the waiting GET got %+v, %v", jump, r, err)
		}
		waiting.ok(t, acknowledgement(protocol.Ack, r))
		disk = disk.Crash(0)
		must(t, b.stop())
		must(t, model.auditOn(disk.Clone()))
	}
}
