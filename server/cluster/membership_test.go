//go:build unix

package cluster

import (
	"testing"
)

func TestANodeThatFrozeAfterItWasSeenCaughtUpGetsNoVote(t *testing.T) {
	t.Parallel()
	leader, frozen := newPeer(t, "a"), newPeer(t, "b") // nothing takes the calls to b
	storage := newTestNode(t)
	leader.machine, leader.space = storage.machine, storage.space
	r, _ := leader.startLeading()
	must(t, r.AddNonvoter(frozen.id, frozen.address, 0, 0).Error())
	seen := observation{report: report{ID: frozen.id, Joined: true}}
	leader.monitor.watches[frozen.settings.Address("b")] = &watch{last: seen}

	if err := leader.admit(r); err != nil || len(voters(leader.members())) != 1 {
		t.Errorf("the members are %v, after %v", leader.members(), err)
	}
}
