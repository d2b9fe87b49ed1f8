//go:build unix

package cluster

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/raft"

	"github.com/wompmq/womp/internal/testwait"
)

// Raft's main loop sends to NotifyCh after it has won an election and before it reads the term for its first
// entry, so an unbuffered NotifyCh holds the loop in the window of upstream's issue 695.
func TestAHeartbeatOfALaterTermCannotMakeALeaderWriteInThatTerm(t *testing.T) {
	t.Parallel()
	old, successor := newPeer(t, "a"), newPeer(t, "b")
	notify := make(chan bool)
	c := old.quickConfig()
	c.NotifyCh = notify
	r, log := old.startRaft(c)
	<-r.LeaderCh()
	won := r.CurrentTerm()

	answered := make(chan error, 1)
	go func() { answered <- successor.appendEntries(old, raft.AppendEntriesRequest{Term: won + 1}) }()
	testwait.Until(t, "the heartbeat to arrive", func() bool { return old.superseded(won) || len(answered) > 0 })
	<-notify
	must(t, <-answered)
	<-notify
	var first raft.Log
	must(t, log.GetLog(2, &first))
	if first.Term != won {
		t.Errorf("the leader of term %d wrote an entry in term %d", won, first.Term)
	}
}

func TestAFollowerAnswersHeartbeatsWhileItsDiskIsSlow(t *testing.T) {
	t.Parallel()
	leader, follower := newPeer(t, "a"), newPeer(t, "b")
	r, log := follower.startRaft(follower.raftConfig(), leader)
	log.held.Store(true)
	stored := make(chan error, 1)
	go func() {
		stored <- leader.appendEntries(follower, raft.AppendEntriesRequest{Term: 1, PrevLogEntry: 1, PrevLogTerm: 1, Entries: []*raft.Log{{Index: 2, Term: 1}}})
	}()
	<-log.writing
	for range 5 {
		must(t, leader.appendEntries(follower, raft.AppendEntriesRequest{Term: 1}))
	}
	log.release <- struct{}{}
	must(t, <-stored)

	// Heartbeats also reach Raft, which would otherwise start an election.
	for range 3 {
		before := r.LastContact()
		must(t, leader.appendEntries(follower, raft.AppendEntriesRequest{Term: 1}))
		testwait.Until(t, "Raft to see a heartbeat", func() bool { return r.LastContact().After(before) })
	}
}

func TestAnAnsweredHeartbeatWithholdsVotesForAnElectionTimeout(t *testing.T) {
	t.Parallel()
	leader, follower, rival := newPeer(t, "a"), newPeer(t, "b"), newPeer(t, "c")
	r, _ := follower.startRaft(follower.raftConfig(), leader, rival)
	rival.answerVotes(sameTerm)
	// This is the state just after the transport has answered a heartbeat that Raft has yet to see.
	if !follower.transport.leader.promise(r, 1) {
		t.Fatal("a follower made no promise in its own term")
	}
	want := func(at time.Duration, free bool) {
		t.Helper()
		follower.clock.Store(int64(at))
		var answer raft.RequestVoteResponse
		if err := follower.transport.RequestVote(rival.id, rival.address, follower.voteRequest(2, false), &answer); (err == nil) != free {
			t.Errorf("after %s, asking for a vote returned %v", at, err)
		}
		must(t, rival.transport.RequestVote(follower.id, follower.address, rival.voteRequest(2, false), &answer))
		if answer.Granted != free {
			t.Errorf("after %s, granted is %t", at, answer.Granted)
		}
	}
	want(follower.settings.ElectionTimeout-1, false)
	want(follower.settings.ElectionTimeout, true)
	if leader.appendEntries(follower, raft.AppendEntriesRequest{Term: 1}) == nil {
		t.Error("the follower accepted a heartbeat after it had voted for another leader")
	}
}

func TestASuccessorAsksForOtherVotesOnlyOnceTheLeaderHasSteppedDown(t *testing.T) {
	t.Parallel()
	leader, successor, voter := newPeer(t, "a"), newPeer(t, "b"), newPeer(t, "c")
	successor.startRaft(successor.raftConfig(), leader, voter)
	must(t, leader.appendEntries(successor, raft.AppendEntriesRequest{Term: 1}))
	successor.clock.Store(int64(successor.settings.ElectionTimeout)) // so that its own promise has run out
	var leaderTerm atomic.Uint64
	leader.answerVotes(func(*raft.RequestVoteRequest) uint64 { return leaderTerm.Load() })
	asked := voter.answerVotes(sameTerm)
	want := func(situation string, term uint64, wantAsked int64) {
		t.Helper()
		err := successor.transport.RequestVote(voter.id, voter.address, successor.voteRequest(term, true), new(raft.RequestVoteResponse))
		if got := asked.Swap(0); got != wantAsked {
			t.Errorf("when %s, the voter was asked %d times (%v)", situation, got, err)
		}
	}
	leaderTerm.Store(1)
	want("the leader stays in its term", 2, 0)
	leaderTerm.Store(3)
	want("the leader of the last term is unknown", 3, 0)
	want("the leader has stepped down", 2, 1)
	leader.network.cancel()
	want("the leader's connections break", 2, 0)
	leader.network.close()
	want("the leader has exited", 2, 1)
}

func TestALeaderWhoseDiskHangsEndsItsTermWhenItsSuccessorCalls(t *testing.T) {
	t.Parallel()
	old, successor := newPeer(t, "a"), newPeer(t, "b")
	r, log := old.startLeading()
	log.held.Store(true)
	leading := old.beginTerm(r)
	go old.endWhenSuperseded(leading)
	<-log.writing

	go func() { _ = successor.appendEntries(old, raft.AppendEntriesRequest{Term: leading.number + 1}) }() // it gets no answer
	testwait.Until(t, "the term to end", func() bool { return !leading.active() })
}
