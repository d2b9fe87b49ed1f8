//go:build unix

package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/internal/testwait"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/store/vfs"
)

const (
	smallDiskBytes = 6 << 20
	subscribers    = 12
	combinedConfig = `<config><queues>
		<queue name="expiring" expired="dead-letter"/><queue name=">" max-failures="1000" retry-delay="0"/>
	</queues></config>`
)

// A combinedTrial is a cluster on small disks, under a load that keeps those nearly full.
type combinedTrial struct {
	t *testing.T
	cluster
	hosts         map[*node]*host
	oracle        *oracle
	subscriptions []string
	answers       atomic.Int64 // to sends
}

var longTopic = "topic://prices." + strings.Repeat("x", 200)

// send makes one send: a message that may expire, or a transaction with a fan-out.
func (tr *combinedTrial) send(ctx context.Context, conn *client.Client, random *rand.Rand) (err error) {
	var s *send
	var bodies []string
	size := func() int { return 1 << random.IntN(19) }
	switch random.IntN(4) {
	case 0:
		s, bodies = tr.oracle.newSend([]string{"plain"}, size())
		_, err = conn.Put(ctx, "plain", client.Message{Body: bodies[0]})
	case 1:
		s, bodies = tr.oracle.newSend([]string{"expiring"}, size())
		_, err = conn.Put(ctx, "expiring", client.Message{Body: bodies[0], TimeToLive: time.Duration(1+random.IntN(500)) * time.Millisecond})
	case 2:
		s, bodies = tr.oracle.newSend(tr.subscriptions, 5, size(), 5)
		err = commit(ctx, conn, bodies, longTopic)
	default:
		s, bodies = tr.oracle.newSend([]string{"plain", "second"}, size(), size())
		err = commit(ctx, conn, bodies, "plain", "second")
	}
	tr.oracle.answer(s, err)
	tr.answers.Add(1)
	return err
}

func commit(ctx context.Context, conn *client.Client, bodies []string, destinations ...string) error {
	tx := conn.Begin()
	for _, body := range bodies {
		for _, destination := range destinations {
			if err := tx.Put(destination, client.Message{Body: body}); err != nil {
				_ = tx.Rollback() // it is never committed, so the first error says all
				return err
			}
		}
	}
	return tx.Commit(ctx)
}

func (tr *combinedTrial) queues() []string {
	return append([]string{"plain", "second", "expiring", "DLQ.expiring"}, tr.subscriptions...)
}

// consume takes up to so many messages from a queue or a durable subscription.
// No consumer may be refused for lack of room; any other error is a fault's doing.
func (tr *combinedTrial) consume(ctx context.Context, conn *client.Client, queue string, limit int64) {
	if err := tr.tryToConsume(ctx, conn, queue, limit); errors.Is(err, protocol.StoreFull) {
		tr.t.Errorf("consuming from %s: %v", queue, err)
	}
}

func (tr *combinedTrial) tryToConsume(ctx context.Context, conn *client.Client, queue string, limit int64) error {
	next := func() (*client.Delivery, error) { return conn.Get(ctx, queue, nil) }
	if name, durable := strings.CutPrefix(queue, "subscription://"); durable {
		stats, err := conn.Stats(ctx, queue)
		if err != nil || len(stats) == 0 {
			return err
		}
		subscription, err := subscribeToPrices(ctx, conn, name)
		if err != nil {
			return err
		}
		defer subscription.Close()
		limit = min(limit, stats[0].Ready)
		next = func() (*client.Delivery, error) {
			ctx, cancel := context.WithTimeout(ctx, time.Second)
			defer cancel()
			return subscription.Next(ctx)
		}
	}
	for range limit {
		d, err := next()
		if err != nil {
			return err
		}
		state := tr.oracle.deliver(strings.TrimPrefix(queue, "DLQ."), d.Body)
		if err := d.Ack(ctx); err != nil || state == nil {
			return err
		}
		tr.oracle.acknowledge(state)
	}
	return nil
}

func subscribeToPrices(ctx context.Context, conn *client.Client, name string) (*client.Subscription, error) {
	return conn.Subscribe(ctx, "topic://prices.>", &client.SubscribeOptions{Name: name, Durable: true, Prefetch: 1})
}

// startLoad sends faster than it consumes. One goroutine consumes, so that the oracle sees deliveries in their
// order.
func (tr *combinedTrial) startLoad(seed uint64) (stop func()) {
	var stopped atomic.Bool
	var workers sync.WaitGroup
	repeat := func(stream uint64, step func(context.Context, *client.Client, *rand.Rand)) {
		conn, random := tr.dial(&client.Options{Heartbeat: time.Second}), rand.New(rand.NewPCG(seed, stream))
		workers.Go(func() {
			defer conn.Close()
			for !stopped.Load() {
				ctx, cancel := context.WithTimeout(context.Background(), testwait.Timeout)
				step(ctx, conn, random)
				cancel()
				time.Sleep(2 * time.Millisecond) // to leave the machine to the nodes
			}
		})
	}
	for stream := range uint64(2) {
		repeat(1+stream, func(ctx context.Context, conn *client.Client, random *rand.Rand) { _ = tr.send(ctx, conn, random) })
	}
	repeat(3, func(ctx context.Context, conn *client.Client, random *rand.Rand) {
		tr.consume(ctx, conn, tr.queues()[random.IntN(len(tr.queues()))], 3)
	})
	stop = sync.OnceFunc(func() { stopped.Store(true); workers.Wait() })
	tr.t.Cleanup(stop)
	return stop
}

// advance waits until some more sends have been confirmed or refused.
func (tr *combinedTrial) advance() {
	tr.t.Helper()
	target := tr.answers.Load() + 30
	testwait.Until(tr.t, "the load to go on", func() bool { return tr.answers.Load() >= target })
}

// losePower halts the hosts at the same moment, some steps into the first one's I/O or when that one is idle.
func (tr *combinedTrial) losePower(random *rand.Rand, hosts ...*host) {
	halted := make(chan struct{})
	halt := sync.OnceFunc(func() {
		for _, h := range hosts {
			h.disk().HaltWrites()
		}
		close(halted)
	})
	step := 1 + random.IntN(40)
	hosts[0].intercept(func(call vfs.Call) {
		if call.N == step {
			halt()
		}
	})
	select {
	case <-halted:
	case <-time.After(time.Second):
		halt()
	}
	for _, h := range hosts {
		h.reboot(random.Uint64())
	}
}

func (tr *combinedTrial) allHosts() (hosts []*host) {
	for _, n := range tr.cluster {
		hosts = append(hosts, tr.hosts[n])
	}
	return hosts
}

// takeFreeSpace does what another program does that fills the disks.
func (tr *combinedTrial) takeFreeSpace() {
	for _, h := range tr.hosts {
		h.disk().SetCapacity(h.disk().Used())
	}
}

func (tr *combinedTrial) follower() *host { return tr.hosts[tr.without(tr.leader())[0]] }

var combinedFaults = map[string]func(*combinedTrial, *rand.Rand){
	"the leader loses power": func(tr *combinedTrial, random *rand.Rand) { tr.losePower(random, tr.hosts[tr.leader()]) },
	"a follower loses power": func(tr *combinedTrial, random *rand.Rand) { tr.losePower(random, tr.follower()) },
	"all lose power":         func(tr *combinedTrial, random *rand.Rand) { tr.losePower(random, tr.allHosts()...) },
	"the leader's syncs stall": func(tr *combinedTrial, random *rand.Rand) {
		leader := tr.hosts[tr.leader()]
		leader.stalled.Lock()
		time.Sleep(time.Duration(random.IntN(800)) * time.Millisecond)
		leader.stalled.Unlock()
	},
	"a follower's syncs stall, and it then loses power": func(tr *combinedTrial, random *rand.Rand) {
		follower := tr.follower()
		follower.stalled.Lock()
		resume := sync.OnceFunc(follower.stalled.Unlock)
		defer resume()
		tr.advance()
		follower.disk().HaltWrites()
		resume()
		follower.reboot(random.Uint64())
	},
}

// drain consumes until the broker is empty, with no help but the space that consuming frees.
func (tr *combinedTrial) drain(conn *client.Client) {
	var left []protocol.DestinationStats
	defer func() {
		if len(left) > 0 {
			tr.t.Logf("the broker still holds %+v", left)
		}
	}()
	testwait.Until(tr.t, "the broker to be empty", func() bool {
		ctx := testContext(tr.t)
		for _, queue := range tr.queues() {
			tr.consume(ctx, conn, queue, math.MaxInt64)
		}
		stats, err := conn.Stats(ctx, "")
		left = slices.DeleteFunc(stats, func(s protocol.DestinationStats) bool { return s.Bytes == 0 })
		return tr.t.Failed() || err == nil && len(left) == 0
	})
}

// With WOMP_SOAK=1 this test runs many random seeds, with more rounds of each fault.
func TestCombinedFaultsLoseNothingAndLeaveTheBrokerDrainable(t *testing.T) {
	t.Parallel()
	seeds, rounds := []uint64{1}, 1
	if soak {
		seeds, rounds = nil, 3
		for range 8 {
			seeds = append(seeds, rand.Uint64())
		}
	}
	for _, seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			runCombinedTrial(t, seed, rounds)
		})
	}
}

func runCombinedTrial(t *testing.T, seed uint64, rounds int) {
	tr := &combinedTrial{t: t, cluster: newCluster(t, 3), oracle: &oracle{t: t}}
	tr.hosts = tr.startOnMemory(smallDiskBytes, combinedConfig, "500ms")
	conn, random := tr.dial(&client.Options{Heartbeat: time.Second}), rand.New(rand.NewPCG(seed, 0))
	for i := range subscribers {
		name := fmt.Sprint("s", i)
		subscription, err := subscribeToPrices(testContext(t), conn, name)
		check(t, err)
		check(t, subscription.Close())
		tr.subscriptions = append(tr.subscriptions, "subscription://"+name)
	}

	stop := tr.startLoad(seed)
	names := slices.Sorted(maps.Keys(combinedFaults))
	for range rounds {
		for _, i := range random.Perm(len(names)) {
			tr.advance()
			t.Log(time.Now().Format(time.TimeOnly), names[i])
			combinedFaults[names[i]](tr, random)
		}
	}
	tr.advance()
	stop()

	// The disks fill to the last message, another program takes what is left, and the power fails.
	for refusals := 0; refusals < 20 && !t.Failed(); {
		if errors.Is(tr.send(testContext(t), conn, random), protocol.StoreFull) {
			refusals++
		}
	}
	tr.awaitAllVoting()
	tr.takeFreeSpace()
	tr.losePower(random, tr.allHosts()...)
	tr.takeFreeSpace()
	tr.drain(conn)
	confirmed, refused := tr.oracle.audit()
	t.Logf("%d sends were confirmed, and %d refused", confirmed, refused)

	testwait.Until(t, "room for a send", func() bool {
		_, err := conn.Put(testContext(t), "after", client.Message{Body: "x"})
		return err == nil
	})
	tr.awaitAllVoting()
	tr.checkPrices(conn)
	tr.checkExpiryWithoutRoom(conn)
}
