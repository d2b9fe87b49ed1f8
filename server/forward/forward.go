// Package forward connects a broker's links: to other WOMP brokers, and as
// bridges over STOMP or OpenWire.
//
// It dials, logs in, carries bytes and reconnects. Package broker decides what crosses a WOMP link, and when a
// message counts as moved.
//
// It is not a public API.
package forward

import (
	"context"
	"errors"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server"
	"github.com/wompmq/womp/server/config"
)

const (
	minPause = 50 * time.Millisecond
	maxPause = 3 * time.Second
	// leadPause is how often a follower checks whether it has become the leader.
	leadPause = 100 * time.Millisecond
	// maxAddresses bounds the nodes of a target's cluster that a link remembers.
	maxAddresses = 8
)

// Links keeps a server's configured links connected.
type Links struct {
	srv     *server.Server
	running map[config.LinkKey]*link
}

// Start connects the links in the background. Its caller runs Reload and Close one at a time.
func Start(srv *server.Server) *Links {
	ls := &Links{srv: srv, running: map[config.LinkKey]*link{}}
	ls.Reload()
	return ls
}

// Reload follows the server's settings. A link that has not changed stays connected.
func (ls *Links) Reload() {
	cfg := ls.srv.Config()
	for key, l := range ls.running {
		if !reflect.DeepEqual(&l.Link, cfg.Link(key)) {
			l.stop()
			delete(ls.running, key)
		}
	}
	for _, settings := range cfg.Links {
		if ls.running[settings.LinkKey] == nil {
			ctx, cancel := context.WithCancel(context.Background())
			l := &link{Link: settings, srv: ls.srv, addresses: []string{settings.Address}, cancel: cancel}
			l.running.Go(func() { l.run(ctx) })
			ls.running[settings.LinkKey] = l
		}
	}
}

// Close ends every link.
func (ls *Links) Close() {
	for _, l := range ls.running {
		l.stop()
	}
}

type link struct {
	config.Link
	srv       *server.Server
	addresses []string // the configured one and the leaders that were named, the next to try first
	worked    bool     // the last connection moved a message or stayed up, so the next one need not wait long
	// existingQueues are the queues on RabbitMQ that a bridge must use without declaring them.
	existingQueues []string

	cancel  context.CancelFunc
	running sync.WaitGroup
}

func (l *link) stop() {
	l.cancel()
	l.running.Wait()
}

func (l *link) run(ctx context.Context) {
	var pause time.Duration
	for redirected := false; ctx.Err() == nil; {
		if l.srv.Ready() != nil {
			sleep(ctx, leadPause)
			continue
		}
		l.worked = false
		err := l.connect(ctx)
		if errors.Is(err, errQueueExists) {
			continue
		}
		l.existingQueues = nil // a queue may be gone by the next connection
		redirected = l.chooseNextAddress(err) && !redirected
		if redirected || ctx.Err() != nil {
			continue
		}
		if err != nil {
			l.srv.LinkFailed(l.LinkKey, err)
		}
		pause = min(max(2*pause, minPause), maxPause)
		if l.worked {
			pause = minPause
		}
		sleep(ctx, pause/2+rand.N(pause/2))
	}
}

// chooseNextAddress picks the address to try next, and reports whether that is a leader which err names.
func (l *link) chooseNextAddress(err error) bool {
	var refusal *protocol.Error
	if !errors.As(err, &refusal) || refusal.Leader == "" {
		if !l.worked {
			l.addresses = append(l.addresses[1:], l.addresses[0])
		}
		return false
	}
	others := slices.DeleteFunc(l.addresses, func(address string) bool { return address == refusal.Leader })
	if len(others) == maxAddresses {
		others = []string{l.Address}
	}
	l.addresses = append([]string{refusal.Leader}, others...)
	return true
}

// connect runs one connection to its end. It returns nil if the broker ended it.
func (l *link) connect(ctx context.Context) error {
	c, err := l.dial(ctx)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, c.closeSocket)()
	defer c.end()
	start := time.Now()
	switch {
	case !l.IsBridge():
		err = runWOMPLink(c)
	case l.SpeaksOpenWire():
		err = runBridge(ctx, c, newOpenWireClient(c))
	default:
		client := &stompClient{connection: c}
		err = client.explain(runBridge(ctx, c, client))
	}
	l.worked = l.worked || c.session != nil && time.Since(start) > maxPause
	return c.cause(err)
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
