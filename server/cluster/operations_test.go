//go:build unix

package cluster_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/internal/testwait"
)

func TestASingleServerGrowsIntoAClusterAndItsNodesAreReplaced(t *testing.T) {
	t.Parallel()
	first := newCluster(t, 3)
	a, b, c := first[0], first[1], first[2]
	peers := b.peers
	b.peers = ""
	b.start()
	conn := cluster{b}.dial(nil)
	put(t, conn, "q", "before")
	cluster{b}.expect("cluster status", 1, "not in a cluster")
	b.stop()

	b.peers = peers
	a.start()
	b.start()
	b.says("every node must be there, and c is not")
	c.start()
	first.awaitAllVoting()
	put(t, conn, "q", "with three")
	first.expect("cluster status", 0, "ROLE", "leader", "follower", c.wire, c.replication)

	d := newNode(t, "d")
	grown := append(first, d)
	d.peers = grown.peers(func(n *node) string { return n.replication })
	grown.expect("cluster add d="+d.replication, 1, "start d first")
	d.start()
	d.says("is not a member")
	grown.expect("cluster add e="+d.replication, 1, "is the node d, not e")
	grown.expect("cluster add a="+d.replication, 1, "already has a node a")
	grown.expect("cluster add d="+everyInterface(d.replication), 1, "--cluster-key")
	grown.expect("cluster add d", 2, "NAME=HOST:PORT")
	grown.expect("cluster add d="+d.replication, 0, "Added d")
	grown.lead(d)
	grown.expect("cluster remove d", 1, "transfer the lead first")
	grown.expect("cluster remove z", 1, `no node "z"`)

	c.kill()
	testwait.Until(t, "c to be missed", func() bool {
		output, _ := grown.command("cluster", "status", "--json")
		return strings.Contains(output, `"unreachable"`)
	})
	grown.expect("cluster transfer c", 1, "c cannot lead")
	grown.expect("cluster remove c", 0)
	rest := grown.without(c)
	rest.awaitAllVoting()
	b.kill()
	conn = rest.dial(nil)
	put(t, conn, "q", "with a and d")
	wantBodies(t, conn, "q", "before", "with three", "with a and d")

	// With the majority gone, what one node has can still be served alone.
	a.kill()
	d.says("knows no leader")
	cluster{d}.expect("cluster status --timeout 1s", 1, "1 of the 3 voting nodes")
	d.stop()
	d.peers = ""
	d.refuses("belongs to a node of a cluster")
	check(t, os.RemoveAll(d.data("raft")))
	d.start()
	if got := bodies(t, cluster{d}.dial(nil), "q"); len(got) < 2 {
		t.Errorf("d alone has only %q", got)
	}
}

func TestABackupOfAClusterFoundsAnother(t *testing.T) {
	t.Parallel()
	old, restored := newCluster(t, 1).start(), newCluster(t, 2)
	put(t, old.dial(nil), "q", "kept")
	for _, n := range restored {
		old.expect("backup "+n.data(), 0)
		n.start()
	}
	restored[0].says("a cluster can begin from only one")
	restored[0].wipe()
	restored[0].start()
	restored.lead(restored[0])
	wantBodies(t, restored.dial(nil), "q", "kept")
}

func TestStateOutlivesTheLeader(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3).start()
	ctx, conn := testContext(t), c.dial(nil)
	subscription, err := conn.Subscribe(ctx, "topic://t", &client.SubscribeOptions{Name: "audit", Durable: true})
	check(t, err)
	check(t, subscription.Close())
	put(t, conn, "topic://t", "published")
	first, err := conn.Put(ctx, "q", client.Message{Body: "job", DuplicateID: "1"})
	check(t, err)
	_, err = conn.Put(ctx, "later", client.Message{Body: "delayed", Delay: time.Hour})
	check(t, err)
	var count int
	testwait.Until(t, "a confirmed NACK", func() bool {
		d, err := conn.Get(ctx, "q", nil)
		if err == nil {
			count, err = d.DeliveryCount, d.Retry(ctx, time.Millisecond, "later")
		}
		return err == nil
	})

	c.leader().kill()
	again, err := conn.Put(ctx, "q", client.Message{Body: "job", DuplicateID: "1"})
	if err != nil || !again.Duplicate || again.ID != "" && first.ID != "" && again.ID != first.ID {
		t.Errorf("sent again as %+v, %v; first as %+v", again, err, first)
	}
	if d, err := conn.Get(ctx, "q", &client.GetOptions{Wait: testwait.Timeout}); err != nil || d.DeliveryCount <= count {
		t.Errorf("after %d deliveries: %+v, %v", count, d, err)
	}
	if stats, err := conn.Stats(ctx, "later"); err != nil || stats[0].Delayed != 1 {
		t.Errorf("the delayed message: %+v, %v", stats, err)
	}
	wantBodies(t, conn, "subscription://audit", "published")
}

// With WOMP_SOAK=1 the backlog is five times as large.
func TestALaggingNodeIsSentABacklogFarLargerThanItsMemory(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, "--memory", "4MiB")
	for _, n := range c {
		n.binary = plainWomp // the race detector would multiply both time and memory
	}
	lagging := c.without(c.start().leader())[0]
	lagging.stop()
	messages := 90
	if soak {
		messages *= 5
	}
	filler := strings.Repeat("0123456789abcdef", 1<<16)
	conn := c.dial(&client.Options{Window: 2})
	for n := range messages {
		put(t, conn, "q", fmt.Sprint(n, filler))
	}
	for _, n := range c.without(lagging) {
		testwait.Until(t, n.name+" to cut its log", func() bool { return len(n.files("raft/*.log")) <= 5 })
	}

	lagging.start()
	sent := 0
	testwait.Until(t, "the journal to arrive", func() bool {
		put(t, conn, "meanwhile", "x")
		sent++
		return lagging.logged("has the leader's journal")
	})
	c.awaitAllVoting()
	if peak := lagging.peakBytes(); peak > 64<<20 {
		t.Errorf("receiving %d MiB took %d MiB of memory", messages, peak>>20)
	}
	lagging.kill()
	lagging.start()
	c.lead(lagging)
	n := 0
	for m, err := range conn.Browse(testContext(t), "q", nil) {
		check(t, err)
		if m.Body != fmt.Sprint(n, filler) {
			t.Fatalf("message %d is %.20q", n, m.Body)
		}
		n++
	}
	if meanwhile := len(bodies(t, conn, "meanwhile")); n != messages || meanwhile != sent {
		t.Errorf("it has %d of %d messages, and %d of %d that came meanwhile", n, messages, meanwhile, sent)
	}
}

func (n *node) files(pattern string) []string {
	files, err := filepath.Glob(n.data(pattern))
	check(n.t, err)
	return files
}

// peakBytes is 0 where the system does not tell.
func (n *node) peakBytes() int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", n.process.Process.Pid))
	match := regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindSubmatch(status)
	if match == nil {
		return 0
	}
	kilobytes, _ := strconv.Atoi(string(match[1]))
	return kilobytes << 10
}
