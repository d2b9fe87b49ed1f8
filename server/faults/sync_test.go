package faults

import (
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/config"
	"github.com/wompmq/womp/store/vfs"
)

func TestASyncThatFailsOnceStopsTheServer(t *testing.T) {
	disk, model := vfs.NewMemory(), newOracle()
	for round := range scale[int64](5, 40) {
		b := startOn(t, disk)
		must(t, model.auditAt(b.address))
		var syncs atomic.Int64
		disk.Intercept(func(c vfs.Call) error {
			if (c.Op == vfs.OpSync || c.Op == vfs.OpSyncDir) && syncs.Add(1) == 1+9*(round%10) {
				return syscall.EIO
			}
			return nil
		})
		startTraffic(t, model, b.address).running.Wait()
		<-b.Failed()
		if err := b.stop(); !errors.Is(err, syscall.EIO) {
			t.Fatalf("the server stopped with %v", err)
		}

		// The pages that the sync dropped still read well, until the power fails after the next confirmations.
		disk = disk.Clone()
		b = startOn(t, disk)
		must(t, model.auditAt(b.address))
		must(t, model.actor(t, b.address, "next").produce(2, 100, old))
		disk = disk.Crash(uint64(round))
		must(t, b.stop())
	}
	must(t, model.auditOn(disk))
}

// stall holds every sync until release is called.
func stall(t *testing.T, disk *vfs.Memory) (release func()) {
	released := make(chan struct{})
	disk.Intercept(func(c vfs.Call) error {
		if c.Op == vfs.OpSync {
			<-released
		}
		return nil
	})
	release = sync.OnceFunc(func() { close(released) })
	t.Cleanup(release)
	return release
}

func TestWhileASyncStallsNothingIsConfirmedAndNobodyIsDropped(t *testing.T) {
	const heartbeat = time.Second
	disk, model := vfs.NewMemory(), newOracle()
	b := startOn(t, disk)
	producer, consumer := model.actor(t, b.address, "producer"), model.actor(t, b.address, "consumer")
	pinger, flooder := dial(t, b.address), dial(t, b.address)
	pinger.ok(t, request(protocol.Create, "flood, patient, "+in))
	patient, err := client.Dial(t.Context(), b.address, &client.Options{Heartbeat: heartbeat / 2})
	must(t, err)
	defer patient.Close()
	within := watchHeap(t)

	release := stall(t, disk)
	consumer.wait = 2 * timeout
	answered := make(chan error, 3)
	go func() { answered <- producer.produce(1, 100, in) }()
	go func() { answered <- consumer.consume(in) }()
	go func() {
		_, err := patient.Put(t.Context(), "patient", client.Message{Body: "once"})
		answered <- err
	}()
	connect := protocol.Request{Command: protocol.Connect, Heartbeat: heartbeat}
	frame := encode(put("flood", newBody(64*kib)))
	flooder.ok(t, connect)
	flooded := flooder.flood(t, frame, 8*mib+512*kib) // enough to be paused
	within(32 * mib)
	pinger.ok(t, connect)
	for end := time.Now().Add(scale(2*heartbeat+heartbeat/4, 30*time.Second)); time.Now().Before(end); time.Sleep(heartbeat / 20) {
		pinger.ok(t, request(protocol.Ping, ""))
	}
	if len(answered) > 0 {
		t.Fatalf("an answer came before its sync: %v", <-answered)
	}
	within(32 * mib)

	release()
	for range flooded / len(frame) {
		_, err := flooder.reply() // the flooder was silent for two heartbeats, but only because the server was not reading
		must(t, err)
	}
	must(t, errors.Join(<-answered, <-answered, <-answered))
	if n, err := patient.Purge(t.Context(), "patient"); n != 1 {
		t.Errorf("the client's one send made %d messages: %v", n, err)
	}
	must(t, model.auditOn(disk.Crash(0)))
}

// A send whose route needs a worker is stored when the worker is done, however far behind the disk is by then.
func TestLargeSendsFromManyConnectionsWaitOutAStalledSync(t *testing.T) {
	const connections = 70
	routed, err := config.Parse("config.xml", []byte(`<config><route from="routed" when="XPATH '/a'" to="direct"/></config>`))
	must(t, err)
	disk := vfs.NewMemory()
	o := options(disk, "data")
	o.Config.Routes = routed.Routes
	b := start(t, o)
	observer := dial(t, b.address)
	observer.ok(t, request(protocol.Create, "direct"))

	release := stall(t, disk)
	body := "<a>" + strings.Repeat("x", 256*kib) + "</a>"
	answered := make(chan error, connections)
	for i := range connections {
		w := dial(t, b.address)
		must(t, w.send(put([]string{"routed", "direct"}[i%2], body)))
		go func() {
			_, err := w.reply()
			answered <- err
		}()
	}
	observer.ok(t, request(protocol.Ping, ""))
	if len(answered) > 0 {
		t.Fatalf("an answer came before its sync: %v", <-answered)
	}
	release()
	for range connections {
		must(t, <-answered)
	}
	if stored := observer.ok(t, request(protocol.Del, "direct")).Count.Value; stored != connections {
		t.Fatalf("%d of %d confirmed messages were stored", stored, connections)
	}
}
