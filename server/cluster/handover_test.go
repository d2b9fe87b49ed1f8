//go:build unix

package cluster_test

import (
	"strings"
	"sync"
	"syscall"
	"testing"
)

// stableCluster starts three nodes that meet through proxies. Their election timeout is long enough that a busy
// machine starts no election, and that a node which has just frozen is still listed as a follower.
func stableCluster(t *testing.T) (c cluster, w *network, leader *node, followers cluster) {
	c = newCluster(t, 3, "--election-timeout", "2s")
	w = routeThroughProxies(c)
	c.start().awaitAllVoting()
	leader = c.leader()
	return c, w, leader, c.without(leader)
}

// freeze returns once the process has stopped.
func (n *node) freeze() {
	n.signal(syscall.SIGSTOP)
	if _, err := syscall.Wait4(n.process.Process.Pid, nil, syscall.WUNTRACED, nil); err != nil {
		n.t.Errorf("%s did not freeze: %v", n.name, err)
	}
}

func TestATransferToAFrozenNodeIsRefusedAndClientsStayConnected(t *testing.T) {
	t.Parallel()
	c, _, leader, followers := stableCluster(t)
	frozen, sound := followers[0], followers[1]
	_, conversation := c.dialLeaderRaw()
	frozen.freeze()
	put(t, cluster{leader}.dial(nil), "q", "kept")

	var commands sync.WaitGroup
	for range 4 {
		commands.Go(func() {
			output, status := cluster{leader}.command("cluster", "transfer", frozen.name)
			if status != 1 || !strings.Contains(output, frozen.name+" cannot lead") && !strings.Contains(output, "already") {
				t.Errorf("a transfer to a frozen node exited with %d:\n%s", status, output)
			}
		})
	}
	commands.Wait()
	if conversation.ask("<ping/>") == nil {
		t.Error("the leader dropped its clients")
	}

	rest := c.without(frozen)
	rest.expect("cluster transfer", 0, sound.name+" is the leader")
	conn := rest.dial(nil)
	put(t, conn, "q", "after")
	wantBodies(t, conn, "q", "kept", "after")
}

func TestTheLeaderServesAgainWhenItsSuccessorFailsInAHandover(t *testing.T) {
	t.Parallel()
	c, w, leader, followers := stableCluster(t)
	target, conn := followers[0], cluster{leader}.dial(nil)
	var sent []string
	for _, fault := range []func(){target.freeze, target.kill, target.freeze} {
		w.before(callTimeoutNow, func(route) { fault() })
		cluster{leader}.expect("cluster transfer "+target.name, 1, leader.name+" is still the leader")
		put(t, conn, "q", "after")
		sent = append(sent, "after")
		target.kill()
		target.start()
		c.awaitAllVoting()
	}
	c.expect("cluster transfer "+target.name, 0, target.name+" is the leader")
	wantBodies(t, conn, "q", sent...)
}

func TestATransferFailsWhenItsSuccessorDiesAsACandidate(t *testing.T) {
	t.Parallel()
	c, w, _, followers := stableCluster(t)
	target := followers[0]
	rest := c.without(target)
	w.before(callRequestVote, func(route) { target.kill() })
	output, status := rest.command("cluster", "transfer", target.name)
	if status != 1 {
		t.Errorf("the transfer exited with %d", status)
	}
	wantText(t, output, "the lead", " "+rest.leader().name)
	put(t, rest.dial(nil), "q", "after")
}

func TestAHandoverToAnyNodePassesOverOneThatFreezes(t *testing.T) {
	t.Parallel()
	c, w, leader, followers := stableCluster(t)
	frozen := make(chan *node, 1)
	w.before(callTimeoutNow, func(r route) {
		r.to.freeze()
		frozen <- r.to
	})
	output, status := cluster{leader}.command("cluster", "transfer")
	if len(frozen) == 0 {
		t.Fatalf("no node was offered the lead:\n%s", output)
	}
	late := <-frozen
	successor := followers.without(late)[0]
	if status != 0 || !strings.Contains(output, successor.name+" is the leader") {
		t.Fatalf("the transfer exited with %d:\n%s", status, output)
	}
	put(t, cluster{successor}.dial(nil), "q", "kept")

	// The offer that the frozen node finds when it wakes does no harm.
	late.signal(syscall.SIGCONT)
	c.awaitAllVoting()
	conn := c.dial(nil)
	put(t, conn, "q", "after")
	wantBodies(t, conn, "q", "kept", "after")
}

// The follower that remains cannot be elected without the vote of the leader that is stopping.
func TestAStoppingLeaderHandsOverToTheFollowerThatIsNotFrozen(t *testing.T) {
	t.Parallel()
	_, _, leader, followers := stableCluster(t)
	frozen, sound := followers[0], followers[1]
	frozen.freeze()
	leader.stop()
	if !leader.logged(`"handing over the lead" node=`+sound.name) || leader.logged("not handed over") {
		t.Errorf("%s did not hand over to %s", leader.name, sound.name)
	}
}

func TestARemovalThatLeavesAFrozenNodeInTheMajorityIsRefused(t *testing.T) {
	t.Parallel()
	_, _, leader, followers := stableCluster(t)
	frozen, sound := followers[0], followers[1]
	conn := cluster{leader}.dial(nil)
	frozen.freeze()
	cluster{leader}.expect("cluster remove "+sound.name, 1, "no majority")
	put(t, conn, "q", "with three")
	cluster{leader}.expect("cluster remove "+frozen.name, 0)
	put(t, conn, "q", "with two")
}

func TestAddingANodeThatFreezesFailsAndLeavesTheClusterServing(t *testing.T) {
	t.Parallel()
	alone, added := newCluster(t, 1).start(), newNode(t, "b")
	added.peers = append(cluster{added}, alone...).peers(func(n *node) string { return n.replication })
	added.start()
	added.says("is not a member")
	w := newNetwork(t)
	add := "cluster add b=" + w.proxy(route{alone[0], added})

	added.freeze()
	alone.expect(add, 1, "start b first")
	added.signal(syscall.SIGCONT)

	w.before(callInstallSnapshot, func(route) { added.freeze() })
	alone.expect(add, 1, "b was added but does not answer")
	conn := alone.dial(nil)
	put(t, conn, "q", "while b is frozen")
	alone.expect("cluster remove b", 0)
	put(t, conn, "q", "without b")
}
