package broker_test

import (
	"slices"

	"github.com/wompmq/womp/protocol"
)

// A modelBranch is an XA transaction that has been prepared.
type modelBranch struct {
	transaction
	state   protocol.State // empty once it has been committed or rolled back
	owner   *actor         // nil after a restart
	sent    []*item        // which have their places in the order of arrival, and are not among the model's items
	notDue  []*item        // those of the sent items whose delay a restart found to be over
	outcome *outcome       // that waits for its sync
}

type outcome struct {
	commits bool
	sync    uint64
	by      *actor
}

func (m *model) listBranches() (list []string) {
	for _, br := range m.branches {
		if br.state != "" {
			list = append(list, br.id+":"+string(br.state))
		}
	}
	return list
}

// keepBranch adds what a restart must find of a branch to a model that has the durable items.
func (m *model) keepBranch(br *modelBranch) {
	kept := &modelBranch{transaction: transaction{id: br.id}, state: br.state}
	for _, i := range br.sent {
		if sent := *i; i.persistent {
			kept.sent = append(kept.sent, &sent)
		}
	}
	for _, acked := range br.acked {
		if at := slices.IndexFunc(m.items, func(i *item) bool { return i.id == acked.id }); at >= 0 {
			kept.acked = append(kept.acked, m.items[at])
		}
	}
	switch {
	case br.outcome == nil:
		setStatus(kept.acked, prepared)
	case br.outcome.commits:
		m.commitBranch(kept)
		fallthrough
	default:
		kept.sent, kept.acked = nil, nil
	}
	if kept.state != "" {
		m.branches = append(m.branches, kept)
	}
}

func setStatus(items []*item, to status) {
	for _, i := range items {
		i.status = to
	}
}

func (m *model) commitBranch(br *modelBranch) {
	for _, i := range br.acked {
		m.remove(i)
	}
	m.items = append(m.items, br.sent...)
}

func (m *model) resumeBranches() {
	for _, br := range m.branches {
		br.notDue = slices.DeleteFunc(slices.Clone(br.sent), func(i *item) bool { return i.due > m.now })
	}
}

// transactXA takes the actor's XA transaction one step further.
func (a *actor) transactXA() {
	s := a.sim
	switch tx := a.transaction; {
	case tx == nil:
		a.transaction = &transaction{id: s.name("x"), xa: true}
		a.xa(nil, "start", a.transaction.id, "time-to-live=24h")
		for range s.random.IntN(4) {
			pick(s, []func(){a.put, a.ack})()
		}
	case !tx.xa:
	case s.oneIn(8):
		a.rollBack()
		a.xa(nil, "rollback", tx.id)
	case s.oneIn(6):
		a.commit()
		a.xa(nil, "commit-one-phase", tx.id)
	default:
		want := a.prepare()
		a.xa(func(r *protocol.Reply) { is(s.t, "the vote", r.State, want) }, "prepare", tx.id)
	}
}

func (a *actor) xa(check func(*protocol.Reply), action, xid string, words ...string) {
	a.request(check, "XA", append(words, "action="+action, "transaction="+xid)...)
}

func (a *actor) prepare() protocol.State {
	tx, m := a.transaction, &a.sim.model
	a.transaction = nil
	if len(tx.puts)+len(tx.acked) == 0 {
		return protocol.StateReadOnly
	}
	visible := len(m.items)
	for _, put := range tx.puts {
		put()
	}
	br := &modelBranch{transaction: *tx, state: protocol.StatePrepared, owner: a, sent: slices.Clone(m.items[visible:])}
	for _, i := range br.sent {
		i.delayed = false // the commit decides that
	}
	m.items, m.branches = m.items[:visible], append(m.branches, br)
	setStatus(br.acked, prepared)
	return protocol.StatePrepared
}

// resolve ends any actor's prepared transaction, or forgets a forced outcome.
func (a *actor) resolve() {
	s := a.sim
	if len(s.model.branches) == 0 {
		return
	}
	br := pick(s, s.model.branches)
	if br.outcome != nil {
		return
	}
	if br.state != protocol.StatePrepared {
		s.model.branches = slices.DeleteFunc(s.model.branches, func(other *modelBranch) bool { return other == br })
		a.xa(nil, "forget", br.id)
		return
	}
	action := pick(s, []string{"commit", "commit", "commit", "rollback", "rollback", "force-commit", "force-rollback"})
	br.state = map[string]protocol.State{"force-commit": protocol.StateHeuristicCommit, "force-rollback": protocol.StateHeuristicRollback}[action]
	br.outcome = &outcome{commits: action == "commit" || action == "force-commit", sync: s.disk.sequence() + 1, by: a}
	setStatus(br.acked, promised)
	a.resolving = true
	a.xa(nil, action, br.id)
}

// applyOutcomes lets clients see the outcomes that are recorded in batches up to that one, in the order of those batches.
func (s *simulation) applyOutcomes(synced uint64) {
	due := slices.DeleteFunc(slices.Clone(s.model.branches), func(br *modelBranch) bool { return br.outcome == nil || br.outcome.sync > synced })
	slices.SortFunc(due, func(x, y *modelBranch) int { return int(x.outcome.sync) - int(y.outcome.sync) })
	for _, br := range due {
		s.applyOutcome(br)
		br.outcome.by.resolving = false
		br.outcome, br.sent, br.acked = nil, nil, nil
	}
	s.model.branches = slices.DeleteFunc(s.model.branches, func(br *modelBranch) bool { return br.state == "" && br.outcome == nil })
	s.model.age()
}

func (s *simulation) applyOutcome(br *modelBranch) {
	switch {
	case br.outcome.commits:
		for _, i := range br.sent {
			i.since, i.sync, i.delayed = s.model.moment, br.outcome.sync, i.due > s.model.now && !slices.Contains(br.notDue, i)
		}
		s.model.commitBranch(br)
	case br.state == protocol.StateHeuristicRollback:
		for _, i := range br.acked {
			s.model.requeue(i, false)
		}
	case br.owner != nil:
		br.owner.requeueAcked(&br.transaction)
	default:
		br.outcome.by.requeueAcked(&br.transaction) // it has no consumers to pause
	}
}
