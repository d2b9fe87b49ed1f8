//go:build unix

package cluster_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"syscall"
	"testing"
	"time"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/internal/testwait"
	"github.com/wompmq/womp/protocol"
)

// A trial is a cluster under load, and the means to break it.
type trial struct {
	cluster
	*network
	*history
	random *rand.Rand
}

// minority returns the leader, and as many others as leave a majority.
func (tr *trial) minority() (few, many cluster) {
	leader := tr.leader()
	others := tr.without(leader)
	tr.random.Shuffle(len(others), func(i, j int) { others[i], others[j] = others[j], others[i] })
	n := len(tr.cluster)/2 - 1
	return append(cluster{leader}, others[:n]...), others[n:]
}

// outage takes the leader's side away, and brings it back once the others have gone on without it.
func (tr *trial) outage(begin, end func(*node)) {
	few, _ := tr.minority()
	for _, n := range few {
		begin(n)
	}
	tr.advance()
	for _, n := range few {
		end(n)
	}
}

func (tr *trial) partition(cut func(few, many cluster)) {
	few, many := tr.minority()
	cut(few, many)
	many.leader()
	tr.advance()
	tr.heal()
}

var faults = []struct {
	name   string
	inject func(*trial)
}{
	{"the leader is killed", func(tr *trial) { tr.outage((*node).kill, (*node).start) }},
	{"the leader is wiped", func(tr *trial) { tr.outage((*node).wipe, (*node).start) }},
	{"the leader is stopped", func(tr *trial) { tr.outage((*node).stop, (*node).start) }},
	{"the leader is paused", func(tr *trial) {
		tr.outage(func(n *node) { n.signal(syscall.SIGSTOP) }, func(n *node) { n.signal(syscall.SIGCONT) })
	}},
	{"the leader is cut off", func(tr *trial) {
		tr.partition(func(few, many cluster) { tr.stall(few, many); tr.stall(many, few) })
	}},
	{"the leader is heard, and hears nothing", func(tr *trial) {
		tr.partition(func(few, many cluster) { tr.stall(many, few) })
	}},
	{"the leader hears, and is not heard", func(tr *trial) { tr.partition(tr.stall) }},
	{"the leader can be called, and cannot call", func(tr *trial) { tr.partition(tr.block) }},
	{"one follower loses the leader", func(tr *trial) {
		few, many := tr.minority()
		tr.block(few[:1], many[:1])
		tr.advance()
		tr.heal()
	}},
	{"all are killed", func(tr *trial) {
		for _, n := range tr.cluster {
			n.signal(syscall.SIGKILL)
		}
		for _, n := range tr.cluster {
			n.kill()
			n.start()
		}
	}},
	{"a follower is wiped as the leader is killed", func(tr *trial) {
		few, many := tr.minority()
		many[0].wipe()
		few[0].kill()
		many[0].start()
		few[0].start()
	}},
}

// With WOMP_SOAK=1 this test runs many rounds, in a random order, and on five nodes too.
func TestNoFaultUndoesAConfirmation(t *testing.T) {
	t.Parallel()
	sizes, rounds, seed := []int{3}, 1, uint64(1)
	if soak {
		sizes, rounds, seed = []int{3, 5}, 8, rand.Uint64()
	}
	for _, size := range sizes {
		t.Run(fmt.Sprint(size, " nodes"), func(t *testing.T) {
			t.Parallel()
			t.Log("seed", seed)
			c := newCluster(t, size, "--memory", "32KiB")
			for _, n := range c {
				n.write("config.xml", `<config><queues><queue name=">" max-failures="1000" retry-delay="0"/></queues></config>`)
			}
			tr := &trial{cluster: c, network: routeThroughProxies(c), random: rand.New(rand.NewPCG(seed, 0))}
			tr.history = startHistory(t, c.start())
			tr.advance()
			for range rounds {
				for _, i := range tr.random.Perm(len(faults)) {
					t.Log(time.Now().Format(time.TimeOnly), faults[i].name)
					faults[i].inject(tr)
					tr.advance()
					c.awaitAllVoting()
				}
			}
			tr.finish()
			conn := c.dial(nil)
			for _, n := range c {
				c.lead(n) // so that every node's journal is audited
				tr.audit(conn)
			}
		})
	}
}

func TestAWipedNodeDoesNotHelpALaggingOneToForget(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3).start()
	holder, wiped, lagging := c[0], c[1], c[2]
	lagging.kill()
	conn := c.dial(nil)
	put(t, conn, "q", "confirmed by two")
	holder.kill()
	wiped.wipe()
	wiped.start()
	lagging.start()

	testwait.Until(t, "an election to fail", func() bool { return lagging.logged("Election timeout reached") })
	lagging.says("knows no leader; 1 of the 3 voting nodes answer it")
	wiped.says("is not a member")
	holder.start()
	c.awaitAllVoting()
	c.lead(wiped)
	wantBodies(t, conn, "q", "confirmed by two")
}

func TestAPausedLeaderDeliversNothingThatItsSuccessorSettled(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3)
	w := routeThroughProxies(c)
	conn := c.start().dial(&client.Options{Heartbeat: 500 * time.Millisecond})
	put(t, conn, "q", "once")
	old, stale := c.dialLeaderRaw()
	old.signal(syscall.SIGSTOP)
	w.stall(c.without(old), cluster{old}) // so that it cannot learn of its successor when it wakes

	testwait.Until(t, "the message to be settled", func() bool {
		d, err := conn.Get(testContext(t), "q", nil)
		return errors.Is(err, client.ErrEmpty) || err == nil && d.Ack(testContext(t)) == nil
	})
	stale.send("<get><destination>q</destination></get>")
	old.signal(syscall.SIGCONT)
	if reply := stale.reply(); reply != nil && reply.Status != protocol.StatusError {
		t.Errorf("the old leader answered %+v", reply)
	}
}
