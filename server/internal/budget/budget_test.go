package budget

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

const (
	kib   = 1 << 10
	share = 1024 * kib
)

// withBudget runs a test on a fake clock. The test must give back all that it takes.
func withBudget(t *testing.T, test func(*testing.T, *Budget)) {
	synctest.Test(t, func(t *testing.T) {
		b := New(3 * share)
		test(t, b)
		for i, p := range b.pools() {
			if p.Used() != 0 || p.queued.Load() != 0 || p.blocked != 0 || p.overdraft != nil || p.Waiting() != 0 {
				t.Errorf("share %d is left with %d bytes, %d of them blocked, and the overdraft %v", i, p.Used(), p.blocked, p.overdraft)
			}
		}
		if len(b.bodies)+len(b.stored) != 0 {
			t.Errorf("%d and %d bodies are left", len(b.bodies), len(b.stored))
		}
	})
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func block(ready <-chan struct{}) bool {
	<-ready
	return true
}

func TestOneReservationAtATimeMayPassTheLimit(t *testing.T) {
	withBudget(t, func(t *testing.T, b *Budget) {
		within, huge, third := b.Rules.NewReservation(nil), b.Rules.NewReservation(nil), b.Rules.NewReservation(nil)
		expect(t, "ten times the share", Granted(huge.Resize(10*share)), true)
		expect(t, "beside the overdraft", Granted(within.Resize(share)), true)
		waiting := third.Resize(1)
		expect(t, "past both", Granted(waiting), false)
		expect(t, "the overdraft grows", Granted(huge.Resize(20*share)), true)
		huge.Release()
		expect(t, "after the overdraft", Granted(waiting), true)
		expect(t, "the peak", b.TakePeak(), 21*share)
		expect(t, "the next peak", b.TakePeak(), share+1)
		within.Release()
		third.Release()
	})
}

func TestTheOverdraftGoesInTurnToTheOldestAndTheNewest(t *testing.T) {
	withBudget(t, func(t *testing.T, b *Budget) {
		var all []*Reservation
		var granted []<-chan struct{}
		for range 6 {
			r := b.Rules.NewReservation(nil)
			all, granted = append(all, r), append(granted, r.Resize(2*share))
		}
		for _, next := range []int{0, 5, 1, 4, 2, 3} {
			expect(t, "the next turn", Granted(granted[next]), true)
			expect(t, "in use", b.Rules.Used(), 2*share)
			all[next].Release()
		}
	})
}

func TestRequestsBehindWaitingGetsNeverKeepALargeFrameOut(t *testing.T) {
	withBudget(t, func(t *testing.T, b *Budget) {
		account, frame, behind := b.NewAccount(nil), b.Requests.NewReservation(nil), b.Requests.NewReservation(nil)
		expect(t, "half, behind a GET", behind.ResizeWithinHalf(share/2), true)
		expect(t, "more, behind a GET", behind.ResizeWithinHalf(share/2+1), false)
		account.SetRequests(2*share, false)
		expect(t, "scarce", account.RequestsScarce(), true)
		granted := frame.Resize(share)
		expect(t, "while the requests wait for the disk", Granted(granted), false)
		account.SetRequests(2*share, true)
		expect(t, "while they wait for a message", Granted(granted), true)
		account.Close()
		frame.Release()
		behind.Release()
	})
}

func TestABodyIsReadAndCountedOnce(t *testing.T) {
	withBudget(t, func(t *testing.T, b *Budget) {
		const size = 3 * share / 4
		var reads atomic.Int32
		source := Source{Place: 1, Bytes: size, Read: func() (string, error) {
			reads.Add(1)
			time.Sleep(time.Millisecond)
			return strings.Repeat("x", size), nil
		}}
		accounts := make([]*Account, 100)
		var jobs sync.WaitGroup
		for i := range accounts {
			accounts[i] = b.NewAccount(nil)
			jobs.Go(func() {
				job := b.Deliveries.NewReservation(nil)
				defer job.Release()
				content, err := job.Read(t.Context(), source, block)
				if err != nil {
					t.Error(err)
				}
				accounts[i].Hold(content)
				accounts[i].Hold(content[10:]) // the body without the headers
				accounts[i].Drop(content)
			})
		}
		jobs.Wait()
		expect(t, "reads", reads.Load(), 1)
		for _, a := range accounts {
			expect(t, "in use", b.Deliveries.Used(), size)
			a.Close()
		}
	})
}

func TestAReadMayReturnABodyThatIsHeldAlready(t *testing.T) {
	withBudget(t, func(t *testing.T, b *Budget) {
		account, job, content := b.NewAccount(nil), b.Deliveries.NewReservation(nil), strings.Repeat("x", kib)
		account.Hold(content)
		_, err := job.Read(t.Context(), Source{1, kib, func() (string, error) { return content, nil }}, block)
		expect(t, "the error", err, nil)
		job.Release()
		expect(t, "in use", b.Deliveries.Used(), kib)
		account.Drop(content)
	})
}

func TestAFailedReadIsNotShared(t *testing.T) {
	withBudget(t, func(t *testing.T, b *Budget) {
		first, second, gone := b.Deliveries.NewReservation(nil), b.Deliveries.NewReservation(nil), errors.New("gone")
		failure := make(chan error)
		go func() {
			_, err := first.Read(t.Context(), Source{1, 4, func() (string, error) { time.Sleep(time.Second); return "", gone }}, block)
			failure <- err
		}()
		synctest.Wait()
		content, err := second.Read(t.Context(), Source{1, 4, func() (string, error) { return "body", nil }}, block)
		expect(t, "the second reader's error", err, nil)
		expect(t, "its content", content, "body")
		expect(t, "the first reader's error", <-failure, gone)
		first.Release()
		second.Release()
	})
}

func TestAReadWaitsUntilTheLastOverdraftIsWritten(t *testing.T) {
	withBudget(t, func(t *testing.T, b *Budget) {
		account, job := b.NewAccount(nil), b.Deliveries.NewReservation(nil)
		account.Hold(strings.Repeat("x", 2*share))
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		_, err := job.Read(ctx, Source{Place: 1, Bytes: share}, Granted)
		expect(t, "a read that gives up", err, context.Canceled)
		job.Release()
		granted := job.Resize(share)
		expect(t, "before the write", Granted(granted), false)
		account.Close()
		expect(t, "after it", Granted(granted), true)
		job.Release()
	})
}

func TestAStalledSenderIsDisconnectedOnlyWhileOthersWait(t *testing.T) {
	for name, c := range map[string]struct {
		dribbles bool
		want     time.Duration
	}{"silent": {false, sweepInterval}, "dribbling": {true, overdraftTimeout - 2*sendTimeout}} {
		t.Run(name, func(t *testing.T) {
			withBudget(t, func(t *testing.T, b *Budget) {
				var stalled atomic.Bool
				holder, waiter := b.Requests.NewReservation(func() { stalled.Store(true) }), b.Requests.NewReservation(nil)
				holder.Resize(2 * share)
				start := time.Now()
				for !stalled.Load() {
					if time.Since(start) == 2*sendTimeout {
						waiter.Resize(2 * share)
					}
					if c.dribbles {
						holder.Resize(2 * share)
					}
					time.Sleep(sweepInterval)
					synctest.Wait()
				}
				expect(t, "the wait", time.Since(start)-2*sendTimeout, c.want)
				holder.Release()
				expect(t, "the waiter's bytes", b.Requests.Used(), 2*share)
				waiter.Release()
			})
		})
	}
}

// reader is a Client that reads something once in each interval, or never.
type reader struct {
	interval     time.Duration
	disconnected atomic.Bool
}

func (r *reader) Progress() (int64, bool) {
	if r.interval == 0 {
		return 0, true
	}
	return time.Now().UnixNano() / int64(r.interval), true
}

func (r *reader) Disconnect() { r.disconnected.Store(true) }

func TestOnlyAClientThatHasStoppedReadingIsDisconnected(t *testing.T) {
	withBudget(t, func(t *testing.T, b *Budget) {
		slow, stopped, holdsNothing := &reader{interval: receiveTimeout - time.Second}, &reader{}, &reader{}
		for client, bytes := range map[*reader]int{slow: share, stopped: share / 2, holdsNothing: kib} {
			account := b.NewAccount(client)
			defer account.Close()
			account.SetOutputs(bytes)
		}
		time.Sleep(time.Hour)
		expect(t, "disconnected while nobody waits", stopped.disconnected.Load(), false)
		job := b.Deliveries.NewReservation(nil)
		defer job.Release()
		job.Resize(share)
		time.Sleep(time.Hour)
		expect(t, "the client that stopped", stopped.disconnected.Load(), true)
		expect(t, "the slow client", slow.disconnected.Load(), false)
		expect(t, "the client that holds nothing", holdsNothing.disconnected.Load(), false)
	})
}

// The fake clock reports a deadlock as a panic.
func TestGrowingRequestsAllFinishWithinTheLimitAndOneRequest(t *testing.T) {
	const largest = 3 * share
	withBudget(t, func(t *testing.T, b *Budget) {
		var clients sync.WaitGroup
		for seed := range uint64(50) {
			clients.Go(func() {
				random, r := rand.New(rand.NewPCG(seed, 0)), b.Requests.NewReservation(nil)
				for range 10 {
					for bytes, size := int64(0), random.Int64N(largest); bytes < size; bytes += 128 * kib {
						<-r.Resize(bytes)
						time.Sleep(time.Duration(random.IntN(1000)))
					}
					r.Release()
				}
			})
		}
		clients.Wait()
		if peak := b.TakePeak(); peak <= share || peak > share+largest {
			t.Errorf("the peak is %d", peak)
		}
	})
}

func TestOutputsThatJobsAreMakingNeverKeepThoseJobsWaiting(t *testing.T) {
	withBudget(t, func(t *testing.T, b *Budget) {
		account, job := b.NewAccount(nil), b.Deliveries.NewReservation(nil)
		account.SetUnfinishedOutputs(2 * share)
		expect(t, "scarce", account.DeliveriesScarce(), true)
		expect(t, "the job's result", Granted(job.Resize(share)), true)
		job.Release()
		account.Close()
	})
}

// The job of a connection that has closed goes on to its next message. withBudget checks what is left.
func TestAJobThatGaveUpAWaitLeavesNothingCounted(t *testing.T) {
	withBudget(t, func(t *testing.T, b *Budget) {
		source := func(place int) Source {
			return Source{Place: place, Bytes: share / 4, Read: func() (string, error) { return strings.Repeat("x", share/4), nil }}
		}
		job, other, overdrawn := b.Deliveries.NewReservation(nil), b.Deliveries.NewReservation(nil), b.Deliveries.NewReservation(nil)
		for place, r := range []*Reservation{job, other} {
			_, err := r.Read(t.Context(), source(place), block)
			expect(t, "a read", err, nil)
		}
		expect(t, "the overdraft", Granted(overdrawn.Resize(share)), true)
		expect(t, "the first result", Granted(job.Resize(share)), false)
		ended, cancel := context.WithCancel(t.Context())
		cancel()
		_, err := job.Read(ended, source(1), Granted)
		expect(t, "the next read", err, context.Canceled)
		expect(t, "the next result", Granted(job.Resize(share)), false)
		job.Release()
		other.Release()
		overdrawn.Release()
	})
}

func TestABusyClientKeepsItsConnectionWhileThoseWhoWaitAreServed(t *testing.T) {
	withBudget(t, func(t *testing.T, b *Budget) {
		busy := &reader{}
		account := b.NewAccount(busy)
		defer account.Close()
		account.SetOutputs(share / 2)
		running := b.Deliveries.NewReservation(nil)
		running.Resize(share)
		serveOthers := func(duration time.Duration) {
			for start := time.Now(); time.Since(start) < duration; {
				next := b.Deliveries.NewReservation(nil)
				expect(t, "a job need not wait", Granted(next.Resize(share)), false)
				time.Sleep(starvationTimeout - time.Second)
				running.Release()
				running = next
			}
		}
		serveOthers(busyTimeout - starvationTimeout)
		expect(t, "disconnected while busy", busy.disconnected.Load(), false)
		serveOthers(2 * starvationTimeout)
		expect(t, "disconnected in the end", busy.disconnected.Load(), true)
		running.Release()
	})
}
