package broker

import "github.com/wompmq/womp/internal/container"

// orphanTable is the groups that wait for a connection to take from their queues again.
type orphanTable struct {
	byKey container.Map[orphanKey, *orphanSet]
	sets  container.List[orphanSet] // some may have become empty
}

type orphanKey struct {
	queue *queue
	party uint64
}

type orphanSet struct {
	key     orphanKey
	groups  container.List[group]
	inTable container.Node[orphanSet]
}

func (table *orphanTable) add(g *group) {
	key := orphanKey{g.queue, g.party}
	set := table.byKey.Get(key)
	if set == nil {
		// Each new set looks at two old ones, so the empty sets never outnumber the others by much.
		for range min(2, table.sets.Len()) {
			oldest := table.sets.Front()
			table.sets.PushBack(&oldest.inTable, oldest)
			table.dropIfEmpty(oldest)
		}
		set = &orphanSet{key: key}
		table.byKey.Set(key, set)
		table.sets.PushBack(&set.inTable, set)
	}
	set.groups.PushBack(&g.inOwner, g)
}

func (table *orphanTable) dropIfEmpty(set *orphanSet) {
	if set.groups.Len() == 0 {
		table.byKey.Delete(set.key)
		set.inTable.Remove()
	}
}

// orphan deals with a group whose consumer, perhaps a GET, has ended with unacknowledged
// deliveries. Once those no longer count against group-prefetch, the same connection may
// go on with the group. No other connection may.
func (g *group) orphan() {
	g.hide()
	if g.prefetched > 0 {
		return
	}
	if bound := g.holdersBinding(); bound != nil {
		g.adopt(bound)
		return
	}
	holder := g.holder
	holder.orphans.add(g)
	for c := range holder.wildcardConsumers.All {
		g.queue.broker.meter.Charge(1)
		if c.party == g.party && c.search.covers(g.queue) {
			c.bindIfCovered(g.queue)
			return
		}
	}
}

// holdersBinding returns a binding of the group's holder to its queue, or nil. It searches whichever of the two has fewer consumers.
func (g *group) holdersBinding() *binding {
	q, meter := g.queue, g.queue.broker.meter
	if q.bindings.Len() <= g.holder.consumers.Len() {
		for bound := range q.bindings.All {
			meter.Charge(1)
			if c := bound.consumer; c.conn == g.holder && c.party == g.party && !c.ended {
				return bound
			}
		}
		return nil
	}
	for c := range g.holder.consumers.All {
		meter.Charge(1)
		if bound := c.bindingOn(q); bound != nil && c.party == g.party && !c.ended {
			return bound
		}
	}
	return nil
}

// adoptOrphans gives a new binding the groups of its queue that wait for its connection.
func (bound *binding) adoptOrphans() {
	c, q := bound.consumer, bound.queue
	if set := c.conn.orphans.byKey.Get(orphanKey{q, c.party}); set != nil {
		q.broker.repeatInSteps(q, func() bool { return set.groups.Len() > 0 && bound.active() }, func() { set.groups.Front().adopt(bound) })
	}
}

// bindToOrphans binds a new consumer with a wildcard to the queues whose groups wait for its connection. Those groups show no ready message.
func (b *Broker) bindToOrphans(c *consumer) {
	table := &c.conn.orphans
	if table.sets.Len() == 0 {
		return
	}
	b.startSearch(c, func(t *task) {
		for set := range paced(t, 1, table.sets.Walk) {
			if set.groups.Len() > 0 && set.key.party == c.party {
				c.bindIfCovered(set.key.queue)
			}
			table.dropIfEmpty(set)
		}
	})
}
