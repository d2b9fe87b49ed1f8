//go:build unix

package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/internal/testwait"
)

// A history is a load on a cluster, and what its clients were told.
//
// Numbered messages go to the queues "jobs" and "in". Consumers settle the jobs,
// and relays move each of the others to both "left" and "right" in a transaction.
type history struct {
	t       *testing.T
	ctx     context.Context // ends when the load is to stop
	stop    context.CancelFunc
	workers sync.WaitGroup

	mu      sync.Mutex
	clock   int
	sent    map[string]int // by queue: the numbers below this are confirmed
	tried   map[int]bool   // jobs whose ACK was sent
	settled map[int]int    // jobs whose ACK was confirmed, and when
	relayed map[int]int    // messages whose COMMIT was confirmed, and when
}

const (
	backlog = 300 // the messages that are kept waiting, so that there is always something to lose
	batch   = 20
)

func startHistory(t *testing.T, c cluster) *history {
	h := &history{t: t, sent: map[string]int{}, tried: map[int]bool{}, settled: map[int]int{}, relayed: map[int]int{}}
	h.ctx, h.stop = context.WithCancel(context.Background())
	repeat := func(heartbeat time.Duration, step func(context.Context, *client.Client)) {
		conn := c.dial(&client.Options{Heartbeat: heartbeat})
		h.workers.Go(func() {
			defer conn.Close()
			for h.ctx.Err() == nil {
				ctx, cancel := context.WithTimeout(context.Background(), testwait.Timeout)
				step(ctx, conn)
				cancel()
				time.Sleep(5 * time.Millisecond) // to leave the machine to the nodes
			}
		})
	}
	// Clients with a long heartbeat stay with a frozen leader, and are the first that it answers when it wakes.
	const short, long = 500 * time.Millisecond, time.Minute
	repeat(short, func(ctx context.Context, conn *client.Client) { h.produce(ctx, conn, "jobs", h.settled) })
	repeat(short, func(ctx context.Context, conn *client.Client) { h.produce(ctx, conn, "in", h.relayed) })
	for _, heartbeat := range []time.Duration{short, long} {
		repeat(heartbeat, h.consume)
		repeat(heartbeat, h.relay)
	}
	t.Cleanup(h.finish)
	return h
}

func (h *history) finish() {
	h.stop()
	h.workers.Wait()
}

func (h *history) locked(f func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	f()
}

func (h *history) now() (now int) {
	h.locked(func() { h.clock++; now = h.clock })
	return now
}

// body is sometimes too large for one entry of the log.
func body(n int) string {
	size := n % 200
	if n%500 == 499 {
		size = 700 << 10
	}
	return fmt.Sprint(n, " ", strings.Repeat("x", size))
}

func (h *history) number(text string) int {
	prefix, _, _ := strings.Cut(text, " ")
	n, err := strconv.Atoi(prefix)
	if err != nil || text != body(n) {
		h.t.Errorf("nobody sent %.40q", text)
	}
	return n
}

func (h *history) produce(ctx context.Context, conn *client.Client, queue string, taken map[int]int) {
	var next, waiting int
	h.locked(func() { next, waiting = h.sent[queue], h.sent[queue]-len(taken) })
	if waiting > backlog {
		return
	}
	for n := next; n < next+batch; n++ {
		if _, err := conn.PutAsync(ctx, queue, client.Message{Body: body(n)}); err != nil {
			h.t.Errorf("sending: %v", err)
		}
	}
	if err := conn.Flush(ctx); err != nil {
		h.t.Errorf("sending: %v", err)
		h.stop()
	}
	h.locked(func() { h.sent[queue] += batch })
}

// take gets a message, which must not be one that was settled before it was asked for.
func (h *history) take(ctx context.Context, conn *client.Client, queue string, settled map[int]int) (*client.Delivery, int) {
	asked := h.now()
	d, err := conn.Get(ctx, queue, nil)
	if err != nil {
		if !errors.Is(err, client.ErrEmpty) {
			h.t.Logf("taking from %s: %v", queue, err)
		}
		return nil, 0
	}
	n := h.number(d.Body)
	h.locked(func() {
		if at, was := settled[n]; was && at < asked {
			h.t.Errorf("%d came from %s again, after its settling was confirmed", n, queue)
		}
	})
	return d, n
}

func (h *history) confirm(queue string, settled map[int]int, numbers ...int) {
	now := h.now()
	h.locked(func() {
		for _, n := range numbers {
			if _, twice := settled[n]; twice {
				h.t.Errorf("%d of %s was settled twice", n, queue)
			}
			settled[n] = now
		}
	})
}

func (h *history) consume(ctx context.Context, conn *client.Client) {
	if d, n := h.take(ctx, conn, "jobs", h.settled); d != nil {
		h.locked(func() { h.tried[n] = true })
		if d.Ack(ctx) == nil {
			h.confirm("jobs", h.settled, n)
		}
	}
}

func (h *history) relay(ctx context.Context, conn *client.Client) {
	d, n := h.take(ctx, conn, "in", h.relayed)
	if d == nil {
		return
	}
	tx, m := conn.Begin(), client.Message{Body: d.Body}
	if err := errors.Join(tx.Put("left", m), tx.Ack(d), tx.Put("right", m)); err != nil {
		h.t.Errorf("filling a transaction: %v", err)
	}
	if tx.Commit(ctx) == nil {
		h.confirm("in", h.relayed, n)
	}
}

// advance waits until each kind of request has been confirmed some more.
func (h *history) advance() {
	h.t.Helper()
	counts := func() (counts []int) {
		h.locked(func() { counts = []int{h.sent["jobs"], h.sent["in"], len(h.settled), len(h.relayed)} })
		return counts
	}
	before := counts()
	testwait.Until(h.t, "the load to go on", func() bool {
		return h.t.Failed() || slices.EqualFunc(counts(), before, func(now, then int) bool { return now >= then+batch })
	})
	if h.t.Failed() {
		h.t.FailNow()
	}
}

// audit checks what the cluster holds against what it confirmed. The load must have finished.
func (h *history) audit(conn *client.Client) {
	t := h.t
	t.Helper()
	count := func(queue string, ordered bool) map[int]int {
		counts, last := map[int]int{}, -1
		for _, text := range bodies(t, conn, queue) {
			n := h.number(text)
			counts[n]++
			if ordered && n <= last {
				t.Errorf("%s has %d after %d", queue, n, last)
			}
			last = n
		}
		return counts
	}
	jobs, in, left, right := count("jobs", true), count("in", true), count("left", false), count("right", false)
	for n := range h.sent["jobs"] {
		if _, settled := h.settled[n]; settled && jobs[n] > 0 {
			t.Errorf("job %d is back, though its ACK was confirmed", n)
		} else if !h.tried[n] && jobs[n] != 1 {
			t.Errorf("job %d was confirmed, and is there %d times", n, jobs[n])
		}
	}
	for n := range h.sent["in"] {
		if _, relayed := h.relayed[n]; in[n]+left[n] != 1 || left[n] != right[n] || relayed && in[n] > 0 {
			t.Errorf("%d (commit confirmed: %t) is there %d times, and was relayed %d and %d times", n, relayed, in[n], left[n], right[n])
		}
	}
	t.Logf("%v sent, %d settled, %d relayed", h.sent, len(h.settled), len(h.relayed))
}
