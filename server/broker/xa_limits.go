package broker

import (
	"cmp"
	"math"
	"slices"

	"github.com/wompmq/womp/protocol"
)

// A prepared branch outlives its connection and has no timeout, so these limits bound what branches can keep.
//
// Entries in queues and in durable subscriptions count against max-store by themselves. A branch's uncounted bytes are its
// messages for non-durable subscriptions, which max-backlog counts only once they are committed, and the duplicate ids of
// its messages that reach nobody.

const (
	// maxRecordedBranches bounds the reply to a recover.
	maxRecordedBranches = 10_000
	// maxRecordedBranchesOfUser keeps a user whose transaction manager has failed from stopping the others.
	maxRecordedBranchesOfUser = 2_000
)

// checkNumber refuses one more prepared branch of a user, whose name is empty if the server has no users.
func (table *branchTable) checkNumber(user string) *protocol.Error {
	const which = "XA transactions that are in doubt or not yet forgotten; womp transactions lists them"
	switch {
	case table.recorded.Len() >= maxRecordedBranches:
		return protocol.Errorf(protocol.TooLarge, "the server has its limit of %d %s", maxRecordedBranches, which)
	case user != "" && table.recordedByUser.Get(user) >= maxRecordedBranchesOfUser:
		return protocol.Errorf(protocol.TooLarge, "user %q has the limit of %d %s", user, maxRecordedBranchesOfUser, which)
	}
	return nil
}

// uncountedBytes returns what the plan keeps of the copies that have no entry which counts against max-store.
func (p *plan) uncountedBytes() (bytes int64) {
	counts := func(t target) bool { return !t.queue.isNonDurableSubscription() }
	for _, planned := range p.copies {
		switch targets := p.targets[planned.start:planned.end]; {
		case planned.continued || slices.ContainsFunc(targets, counts):
		case len(targets) > 0:
			bytes += int64(len(planned.content))
		case planned.addsDuplicateKey():
			bytes += int64(len(planned.message.duplicateKey))
		}
	}
	return bytes
}

// checkUncountedBytes refuses a branch only once the store is past a limit. A consumer
// that publishes to a topic can therefore drain a store that is merely full.
func (c *largeCommit) checkUncountedBytes() *protocol.Error {
	if c.uncountedBytes == 0 {
		return nil
	}
	return cmp.Or(c.broker.checkMaxStore(0), c.plan.payer().CheckStore(0))
}

// chargeUncountedBytes charges the user under the commit's id, which no entry has.
func (c *largeCommit) chargeUncountedBytes() {
	c.broker.branches.uncountedBytes += c.uncountedBytes
	c.broker.quotas.Charge(c.id, c.plan.payer(), uint32(min(c.uncountedBytes, math.MaxUint32)))
}

func (c *largeCommit) releaseUncountedBytes() {
	c.broker.branches.uncountedBytes -= c.uncountedBytes
	c.broker.quotas.Release(c.id)
}
