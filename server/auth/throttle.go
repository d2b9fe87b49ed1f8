package auth

import (
	"context"
	"net/netip"
	"runtime"
	"sync"
	"time"
)

// A wrong password is answered after firstPenalty, and each further one from its
// host after twice as long as the last.
const (
	firstPenalty = 50 * time.Millisecond
	maxPenalty   = time.Second
	forgetAfter  = time.Minute
	maxIdleHosts = 10_000
)

// hashSlots limits how many passwords are hashed at once, and so the processors and memory that logins take. It is
// shared by the whole process, so that a reload does not raise the limit.
var hashSlots = make(chan struct{}, min(max(runtime.GOMAXPROCS(0)/2, 1), 4))

// throttle checks one password at a time for each host, so that a host that floods the server takes only one place
// in the queue for hashing.
type throttle struct {
	mu    sync.Mutex
	hosts map[netip.Prefix]*host
	now   func() time.Time
	after func(time.Duration) <-chan time.Time
}

type host struct {
	slot        chan struct{}
	callers     int
	penalty     time.Duration
	lastFailure time.Time
}

func newThrottle() *throttle {
	return &throttle{hosts: map[netip.Prefix]*host{}, now: time.Now, after: time.After}
}

// try runs check once the host's earlier checks are done. If check fails, try waits for the host's penalty before
// it returns.
func (t *throttle) try(ctx context.Context, remote string, check func() bool) (right bool, err error) {
	key := hostKey(remote)
	h := t.enter(key)
	defer t.leave(key, h)

	// The host's slot is freed before the penalty. Otherwise one client with an old password would lock out the
	// other clients behind the same address.
	err = withSemaphore(ctx, h.slot, func() error {
		return withSemaphore(ctx, hashSlots, func() error {
			right = check()
			return nil
		})
	})
	if right || err != nil {
		return right, err
	}
	select {
	case <-t.after(t.penalise(h)):
		return false, nil
	case <-ctx.Done():
		return false, ctx.Err()
	}
}

func withSemaphore(ctx context.Context, semaphore chan struct{}, run func() error) error {
	select {
	case semaphore <- struct{}{}:
		defer func() { <-semaphore }()
		return run()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// hostKey treats an IPv6 /64 network as one host, because one host can use every address in it.
func hostKey(remote string) netip.Prefix {
	address, _ := netip.ParseAddrPort(remote)
	ip := address.Addr().Unmap()
	key, _ := ip.Prefix(min(ip.BitLen(), 64))
	return key
}

func (t *throttle) enter(key netip.Prefix) *host {
	t.mu.Lock()
	defer t.mu.Unlock()
	h := t.hosts[key]
	if h == nil {
		if len(t.hosts) >= maxIdleHosts {
			t.forgetOne()
		}
		h = &host{slot: make(chan struct{}, 1)}
		t.hosts[key] = h
	}
	h.callers++
	return h
}

func (t *throttle) forgetOne() {
	for key, h := range t.hosts {
		if h.callers == 0 {
			delete(t.hosts, key)
			return
		}
	}
}

func (t *throttle) leave(key netip.Prefix, h *host) {
	t.mu.Lock()
	defer t.mu.Unlock()
	h.callers--
	if h.callers == 0 && t.now().Sub(h.lastFailure) > forgetAfter {
		delete(t.hosts, key)
	}
}

func (t *throttle) penalise(h *host) time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := t.now()
	if now.Sub(h.lastFailure) > forgetAfter {
		h.penalty = 0
	}
	h.penalty, h.lastFailure = min(max(2*h.penalty, firstPenalty), maxPenalty), now
	return h.penalty
}
