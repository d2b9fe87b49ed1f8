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

// hashing bounds the processors and the memory that passwords take. It is the
// process's, so that a reload does not raise the bound.
var hashing = make(chan struct{}, min(max(runtime.GOMAXPROCS(0)/2, 1), 4))

// gate lets each host have one password checked at a time, so that a host that
// floods holds only one place in the line for hashing.
type gate struct {
	mu    sync.Mutex
	hosts map[netip.Prefix]*host
	now   func() time.Time
	after func(time.Duration) <-chan time.Time
}

type host struct {
	turn        chan struct{}
	callers     int
	penalty     time.Duration
	lastFailure time.Time
}

func newGate() *gate {
	return &gate{hosts: map[netip.Prefix]*host{}, now: time.Now, after: time.After}
}

// try runs check in its turn. After a false, it waits out the host's penalty.
func (g *gate) try(ctx context.Context, remote string, check func() bool) (right bool, err error) {
	key := hostKey(remote)
	h := g.enter(key)
	defer g.leave(key, h)

	// The turn passes before the penalty, or one client with an old password
	// would lock out the others behind the same address.
	err = holding(ctx, h.turn, func() error {
		return holding(ctx, hashing, func() error {
			right = check()
			return nil
		})
	})
	if right || err != nil {
		return right, err
	}
	select {
	case <-g.after(g.penalise(h)):
		return false, nil
	case <-ctx.Done():
		return false, ctx.Err()
	}
}

func holding(ctx context.Context, semaphore chan struct{}, run func() error) error {
	select {
	case semaphore <- struct{}{}:
		defer func() { <-semaphore }()
		return run()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// hostKey takes an IPv6 network as one host, since a host can have all of one.
func hostKey(remote string) netip.Prefix {
	address, _ := netip.ParseAddrPort(remote)
	ip := address.Addr().Unmap()
	key, _ := ip.Prefix(min(ip.BitLen(), 64))
	return key
}

func (g *gate) enter(key netip.Prefix) *host {
	g.mu.Lock()
	defer g.mu.Unlock()
	h := g.hosts[key]
	if h == nil {
		if len(g.hosts) >= maxIdleHosts {
			g.forgetOne()
		}
		h = &host{turn: make(chan struct{}, 1)}
		g.hosts[key] = h
	}
	h.callers++
	return h
}

func (g *gate) forgetOne() {
	for key, h := range g.hosts {
		if h.callers == 0 {
			delete(g.hosts, key)
			return
		}
	}
}

func (g *gate) leave(key netip.Prefix, h *host) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if h.callers--; h.callers == 0 && g.now().Sub(h.lastFailure) > forgetAfter {
		delete(g.hosts, key)
	}
}

func (g *gate) penalise(h *host) time.Duration {
	g.mu.Lock()
	defer g.mu.Unlock()
	now := g.now()
	if now.Sub(h.lastFailure) > forgetAfter {
		h.penalty = 0
	}
	h.penalty, h.lastFailure = min(max(2*h.penalty, firstPenalty), maxPenalty), now
	return h.penalty
}
