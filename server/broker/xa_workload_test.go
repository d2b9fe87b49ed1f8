package broker_test

import (
	"fmt"
	"slices"

	"github.com/wompmq/womp/protocol"
)

// prepareBranch sends a whole XA transaction, and keeps it for resolveBranch if it is prepared.
func (m *randomWorkload) prepareBranch(p *randomClient) {
	xid := fmt.Sprint("transaction=xa", m.serial)
	m.request(p, nil, "XA", "action=start", xid)
	p.rolledBack = true // any client may roll the branch back
	var names []string
	for range m.random.IntN(4) {
		name, to := fmt.Sprint("m", m.serial), m.any("q.a", "q.held", "alias", "routed", "topic://t", "topic://fan.x", p.temporary)
		m.single[name], m.excused[name] = slices.Contains(workloadQueues, to), !slices.Contains(workloadQueues, to)
		words := m.some(3, "group=g|group=h", "key=k", "@n=1", "delay=1500", "duplicate-id="+name)
		m.request(p, func() { names = append(names, name) }, "PUT", append(words, "destination="+to, "correlation-id="+name, "body=<a/>", xid)...)
	}
	for ; len(p.held) > 0 && m.oneIn(2); p.held = p.held[1:] {
		m.excused[p.held[0].CorrelationID] = true
		m.request(p, nil, "ACK", "ack-id="+p.held[0].AckID, xid)
	}
	m.request(p, func() { m.prepared = append(m.prepared, preparedBranch{xid, names}) }, "XA", "action=prepare", xid)
}

type preparedBranch struct {
	xid   string // as a header
	names []string
}

// resolveBranch may be lost with its connection. The branch then stays in doubt until the drain.
func (m *randomWorkload) resolveBranch(p *randomClient) {
	if len(m.prepared) == 0 {
		return
	}
	br, action := m.prepared[0], m.any("commit", "commit", "rollback", "force-commit", "force-rollback")
	m.prepared = m.prepared[1:]
	m.request(p, func() {
		for _, name := range br.names {
			m.owed[name] = action == "commit" || action == "force-commit"
		}
	}, "XA", "action="+action, br.xid)
}

// commitAllBranches holds the broker to its promise that a prepared branch can be committed.
func (m *randomWorkload) commitAllBranches(c *client) {
	for _, br := range m.prepared {
		c.ask("XA", "action=commit", br.xid) // an empty branch is over already
		for _, name := range br.names {
			m.owed[name] = true
		}
	}
	for _, tx := range c.ok("XA", "action=recover").Stats.Transactions {
		if tx.State == protocol.StatePrepared {
			c.ok("XA", "action=commit", "transaction="+tx.XID)
		}
	}
}
