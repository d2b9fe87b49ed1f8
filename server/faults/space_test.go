package faults

import (
	"errors"
	"sync"
	"testing"

	"github.com/wompmq/womp/internal/testwait"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/store/vfs"
)

func TestOldMessagesDoNotPinTheDiskUnderHeavyTraffic(t *testing.T) {
	t.Parallel()
	const bodyBytes = 16 * kib
	disk, model := smallDisk(), newOracle()
	a := model.actor(t, startOn(t, disk).address, "only")
	a.keepOld()
	var live int64
	for round := range scale(160, 3000) {
		if round%5 == 0 && live < 2*mib {
			must(t, a.produce(1, bodyBytes, news))
			live += bodyBytes
		}
		must(t, a.round(bodyBytes))
		if round%20 == 19 {
			testwait.Until(t, "the disk to hold twice what is live, and slack", func() bool { return disk.Used() <= 2*live+9*smallSegmentBytes })
		}
	}
	must(t, model.auditOn(disk.Crash(1)))
}

// fill sends until it is refused for want of space.
func (a *actor) fill(bytes int) {
	a.t.Helper()
	for {
		if err := a.produce(4, bytes, in); errors.Is(err, protocol.StoreFull) {
			return
		} else if err != nil {
			a.t.Fatal(err)
		}
	}
}

func (a *actor) drain() int { return a.drainQueue(in) }

func (a *actor) drainQueue(queue string) (count int) {
	a.t.Helper()
	for ; ; count++ {
		if err := a.consume(queue); errors.Is(err, errEmpty) {
			return count
		} else if err != nil {
			a.t.Fatal(err)
		}
	}
}

// awaitRoom returns once a send of that size is confirmed.
func (a *actor) awaitRoom(bytes int) {
	a.t.Helper()
	testwait.Until(a.t, "room", func() bool {
		err := a.produce(1, bytes, in)
		if !errors.Is(err, protocol.StoreFull) {
			must(a.t, err)
		}
		return err == nil
	})
}

func TestAFullDiskRefusesSendsLetsConsumersDrainAndRecoversUnaided(t *testing.T) {
	t.Parallel()
	const capacity = 4 * mib
	for name, shrink := range map[string]func(*vfs.Memory){
		"filled by the broker":     func(*vfs.Memory) {},
		"and then by someone else": func(disk *vfs.Memory) { disk.SetCapacity(disk.Used()) },
	} {
		t.Run(name, func(t *testing.T) {
			disk, model := vfs.NewMemory(), newOracle()
			disk.SetCapacity(capacity)
			b := startOn(t, disk)
			a := model.actor(t, b.address, "only")
			a.keepOld()
			for round := range 3 {
				a.fill(10 * kib)
				shrink(disk)
				if round > 0 {
					disk = disk.Crash(uint64(round))
					shrink(disk)
					b = startOn(t, disk)
					a = model.actor(t, b.address, "only")
					must(t, model.auditAt(b.address))
				}
				if stored := a.drain() * 10 * kib; stored < capacity/4 {
					t.Fatalf("the disk was called full at %d KiB", stored/kib)
				}
				a.awaitRoom(100 * kib)
				disk.SetCapacity(capacity)
			}
			must(t, model.auditOn(disk.Crash(0)))
		})
	}
}

func TestASendLargerThanTheFreeSpaceIsRefusedAndBlocksNobody(t *testing.T) {
	disk, model := vfs.NewMemory(), newOracle()
	disk.SetCapacity(4 * mib)
	a := model.actor(t, startOn(t, disk).address, "only")
	transient := put(left, newBody(5*mib))
	transient.DeliveryMode = protocol.NonPersistent
	transaction := []protocol.Request{{Command: protocol.Begin}, put(left, newBody(2*mib)), put(left, newBody(2*mib)), {Command: protocol.Commit}}
	for i := range transaction {
		transaction[i].Transaction = "t"
	}
	for _, requests := range [][]protocol.Request{{put(left, newBody(5*mib))}, transaction, {transient}} {
		if _, err := a.roundTrip(requests...); !errors.Is(err, protocol.StoreFull) {
			t.Fatalf("got %v", err)
		}
		must(t, a.round(kib))
	}
	must(t, model.auditOn(disk.Crash(0)))
}

func TestANonPersistentBacklogThatFillsTheDiskBlocksNobody(t *testing.T) {
	disk, model := vfs.NewMemory(), newOracle()
	disk.SetCapacity(4 * mib)
	a := model.actor(t, startOn(t, disk).address, "only")
	must(t, a.produce(3, kib, in))
	transient := put("transient", newBody(100*kib))
	transient.DeliveryMode = protocol.NonPersistent
	count := 0
	for ; ; count++ {
		if count == 15 {
			disk.SetCapacity(disk.Used())
		}
		if _, err := a.roundTrip(transient); errors.Is(err, protocol.StoreFull) {
			break
		} else if err != nil || count > 200 {
			t.Fatalf("send %d: %v", count, err)
		}
	}
	a.drain()
	for range count {
		if a.ok(t, request(protocol.Get, "transient")).Body != transient.Body {
			t.Fatal("a non-persistent message is gone, or changed")
		}
	}
	a.awaitRoom(kib)
	must(t, model.auditOn(disk.Crash(0)))
}

func TestAFullDiskRecoversThoughEverySegmentKeepsSomethingAlive(t *testing.T) {
	t.Parallel()
	disk, model := vfs.NewMemory(), newOracle()
	disk.SetCapacity(4 * mib)
	a := model.actor(t, startOn(t, disk).address, "only")
	for {
		if err := errors.Join(a.produce(1, 10*kib, old), a.produce(1, 15*kib, in)); errors.Is(err, protocol.StoreFull) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
	}
	disk.SetCapacity(disk.Used())
	a.drain()
	a.awaitRoom(100 * kib)
	must(t, model.auditOn(disk.Crash(0)))
}

func TestProducersWaitForCompactionAndThenGoOn(t *testing.T) {
	t.Parallel()
	const rounds = 16
	disk := smallDisk()
	w := dial(t, startOn(t, disk).address)
	w.ok(t, put(old, "pins the first segment"))
	readable := make(chan struct{})
	allowReads := sync.OnceFunc(func() { close(readable) })
	defer allowReads()
	disk.Intercept(func(c vfs.Call) error {
		if c.Op == vfs.OpRead {
			<-readable
		}
		return nil
	})

	waited := testwait.HeldBack(t, rounds, func() error {
		_, err := w.roundTrip(put(in, newBody(smallSegmentBytes/2)), request(protocol.Del, in))
		return err
	}, allowReads)
	if !waited {
		t.Errorf("%d segments flowed past a compaction that could not read", rounds/2)
	}
}
