package faults

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/wompmq/womp/internal/testwait"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server"
	"github.com/wompmq/womp/server/config"
	"github.com/wompmq/womp/store/vfs"
)

const (
	fanOutPattern = "topic://fan.>"
	subscribers   = 20
	expiring      = "queue://expiring"
	expired       = "queue://DLQ.expiring"
)

var fanOutTopic = "topic://fan." + strings.Repeat("x", 100)

func subscriber(i int) string { return fmt.Sprint("subscription://fan", i) }

// deadLetteringOptions describes a server that dead-letters what expires, and whose clock is that far ahead.
func deadLetteringOptions(t *testing.T, disk vfs.FS, ahead func() time.Duration) server.Options {
	parsed, err := config.Parse("config.xml", []byte(`<config><queues><queue name="expiring" expired="dead-letter"/></queues></config>`))
	must(t, err)
	o := options(disk, "data")
	o.Config.Queues = parsed.Queues
	o.Clock = func() time.Time { return time.Now().Add(ahead()) }
	return o
}

// subscribe attaches to one of the durable subscriptions, to poll it.
func (a *actor) subscribe(i int) {
	r := request(protocol.Subscribe, fanOutPattern)
	r.Name, r.Flags, r.Prefetch = fmt.Sprint("fan", i), protocol.FlagDurable, protocol.Some(0)
	r.Subscription, r.AckMode = subscriber(i), protocol.AckClient
	a.ok(a.t, r)
}

// publish sends n tiny messages to all the subscribers, in one transaction.
func (a *actor) publish(n int) error {
	var adds []entry
	requests := []protocol.Request{{Command: protocol.Begin}}
	for range n {
		body := newBody(0)
		requests = append(requests, put(fanOutTopic, body))
		for i := range subscribers {
			adds = append(adds, entry{subscriber(i), body})
		}
	}
	requests = append(requests, protocol.Request{Command: protocol.Commit})
	for i := range requests {
		requests[i].Transaction = "t"
	}
	return a.do(adds, nil, requests...)
}

// produceExpiring sends messages that expire in an hour. The oracle has them where they will be after that.
func (a *actor) produceExpiring(n int) error {
	return a.pipeline(n, func() ([]entry, protocol.Request) {
		r := put(expiring, newBody(0))
		r.TimeToLive = time.Hour
		return []entry{{expired, r.Body}}, r
	})
}

// drainEverything consumes every message, each with an acknowledgement of its own.
func (a *actor) drainEverything() {
	a.t.Helper()
	queues := []string{in, left, right, dead, expired}
	for i := range subscribers {
		a.subscribe(i)
		queues = append(queues, subscriber(i))
	}
	for _, queue := range queues {
		a.drainQueue(queue)
	}
}

func unlessFull(err error) error {
	if errors.Is(err, protocol.StoreFull) || errors.Is(err, errEmpty) {
		return nil
	}
	return err
}

// awaitExpiry returns once the server has noticed that its clock has moved on.
func (a *actor) awaitExpiry() {
	a.t.Helper()
	testwait.Until(a.t, "the messages to expire", func() bool {
		return a.ok(a.t, request(protocol.Stats, expiring)).Stats.Destinations[0].Ready == 0
	})
}

// Each round fills a small disk with fan-out, transactions, dead letters and messages that then expire
// all at once. It then stalls a sync under more traffic, and loses power. Nobody adds space until a consumer has drained it.
func TestFaultsAndLoadCombined(t *testing.T) {
	t.Parallel()
	const capacity = 2 * mib
	for seed := range scale[uint64](1, 40) {
		t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) {
			t.Parallel()
			random, disk, model := rand.New(rand.NewPCG(seed, 0)), vfs.NewMemory(), newOracle()
			disk.SetCapacity(capacity)
			var ahead atomicDuration
			restart := func() (*broker, *actor) {
				b := start(t, deadLetteringOptions(t, disk, ahead.get))
				a := model.actor(t, b.address, "only")
				a.awaitExpiry()
				must(t, model.auditAt(b.address))
				return b, a
			}
			b, a := restart()
			for i := range subscribers {
				a.subscribe(i)
			}
			for round := range scale(2, 3) {
				work := []func() error{
					func() error { return a.publish(1 + random.IntN(10)) },
					func() error { return a.produceExpiring(1 + random.IntN(400)) },
					func() error { return a.produce(8, 500, in) },
					a.transact, a.deadLetterAndMove,
				}
				for refusals := 0; refusals < 20; {
					err := work[random.IntN(len(work))]()
					must(t, unlessFull(err))
					if errors.Is(err, protocol.StoreFull) {
						refusals++
					}
				}
				if random.IntN(2) == 0 {
					disk.SetCapacity(disk.Used()) // another program takes what is left
				}
				ahead.add(2 * time.Hour)
				a.awaitExpiry()
				for range 50 {
					must(t, unlessFull(a.consume(expired)))
				}

				release := stall(t, disk)
				var stalled sync.WaitGroup
				for i, step := range []func(*actor) error{
					func(a *actor) error { return a.publish(2) },
					func(a *actor) error { return a.consume(expired) },
					func(a *actor) error { return a.consume(in) },
				} {
					a := model.actor(t, b.address, fmt.Sprint("stalled ", i))
					stalled.Go(func() { _ = step(a) }) // the oracle records the outcome
				}
				a.ok(t, request(protocol.Ping, ""))
				disk.Halt()
				release()
				_ = b.stop()
				stalled.Wait()
				disk = disk.Crash(seed<<8 + uint64(round))

				b, a = restart()
				if round > 0 {
					a.drainEverything()
					disk.SetCapacity(capacity)
					a.awaitRoom(kib)
				}
			}
			must(t, model.auditAt(b.address))
		})
	}
}

type atomicDuration struct{ atomic.Int64 }

func (d *atomicDuration) get() time.Duration   { return time.Duration(d.Load()) }
func (d *atomicDuration) add(by time.Duration) { d.Add(int64(by)) }

// haltWhenWedged fails the test, and stops the server, once the journal has long been trying a write for which the disk has no space.
func haltWhenWedged(t *testing.T, disk *vfs.Memory) {
	const maxTries = 200
	var writes atomic.Int64 // since the last sync or deletion
	disk.Intercept(func(c vfs.Call) error {
		if c.Op == vfs.OpSync || c.Op == vfs.OpRemove {
			writes.Store(0)
		}
		if c.Op != vfs.OpWrite || !strings.HasSuffix(c.Name, ".segment") {
			return nil
		}
		tries := writes.Add(1)
		if tries == maxTries {
			t.Errorf("the journal has tried %d times to write %d bytes to a full disk", tries, len(c.Data()))
			disk.Halt()
		}
		return nil
	})
}

// An older version could use up the whole reserve on other records, and leave a directory like this one.
func TestADirectoryWhoseReserveIsSpentStartsAndDrains(t *testing.T) {
	t.Parallel()
	disk, model := smallDisk(), newOracle()
	var ahead atomicDuration
	b := start(t, deadLetteringOptions(t, disk, ahead.get))
	a := model.actor(t, b.address, "only")
	must(t, a.produce(2, 100, in))
	for range 12 {
		must(t, a.produceExpiring(1000))
	}
	testwait.Until(t, "a summary", func() bool { return read(t, disk, "0000000001.summary") != nil })
	must(t, b.stop())

	dir, err := disk.Lock("data")
	must(t, err)
	for _, name := range []string{"reserve", "spare"} {
		if err := dir.Remove(name); !errors.Is(err, fs.ErrNotExist) {
			must(t, err)
		}
	}
	must(t, dir.Close())
	disk.SetCapacity(disk.Used())
	haltWhenWedged(t, disk)

	ahead.add(2 * time.Hour)
	b = start(t, deadLetteringOptions(t, disk, ahead.get))
	a = model.actor(t, b.address, "only")
	a.awaitExpiry()
	must(t, model.auditAt(b.address))
	if n := a.drainQueue(in) + a.drainQueue(expired); n != 12_002 {
		t.Errorf("%d messages were left", n)
	}
	a.awaitRoom(kib)
}
