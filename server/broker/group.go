package broker

import (
	"slices"
	"strings"
	"time"
)

// groupMemory is how long an empty group remembers its consumer.
const groupMemory = time.Minute

// A group keeps the messages of one name in one queue in order, by letting only
// the oldest that waits be seen by consumers.
type group struct {
	name    string
	queue   *queue
	handle  uint32
	entries int
	waiting fifo[ref] // by arrival; all its entries but those in flight
	shown   ref       // the entry that is ready or bound, if its id is not 0

	owner     *tap   // the consumer that it stays with
	holder    *Conn  // the connection with its unsettled deliveries
	party     uint64 // and which one behind it, if that is a link
	unsettled int
	counted   int  // those of them that count against group-prefetch
	refused   bool // the owner's selector does not want the oldest

	place  link[group] // among its owner's groups, or its holder's orphans
	idle   link[group]
	idleAt int64
}

type groups struct {
	handles slab[*group]
	count   int
	idle    list[group] // the longest idle first
	sweep   timer
}

func (b *Broker) groupOf(e *entry) *group { return b.groups.handles.items[e.group] }

// groupName returns "" for an entry that is in no group.
func (b *Broker) groupName(e *entry) string {
	if e.group == 0 {
		return ""
	}
	return b.groupOf(e).name
}

// join counts a new entry into its group, and returns the group's handle.
func (b *Broker) join(q *queue, name string) uint32 {
	g := q.groups[name]
	if g == nil {
		if idle := b.groups.idle.front(); idle != nil && b.groups.count >= b.config.Limits.MaxGroups {
			b.forget(idle)
		}
		if q.groups == nil {
			q.groups = map[string]*group{}
		}
		g = &group{name: strings.Clone(name), queue: q}
		g.handle = b.groups.handles.add(g)
		q.groups[g.name] = g
		b.groups.count++
	}
	g.idle.unlink()
	g.entries++
	return g.handle
}

func (b *Broker) leave(g *group, r ref) {
	g.entries--
	g.stopWaiting(r)
	b.promote(g)
}

func (g *group) wait(r ref) {
	if refs := g.waiting.items(); len(refs) == 0 || refs[len(refs)-1].id < r.id {
		g.waiting.push(r)
	} else if i, found := slices.BinarySearchFunc(refs, r, byArrival); !found {
		g.waiting.insert(i, r)
	}
}

func (g *group) stopWaiting(r ref) {
	if i, found := slices.BinarySearchFunc(g.waiting.items(), r, byArrival); found {
		g.waiting.delete(i)
	}
	if g.shown == r {
		g.shown = ref{}
	}
}

// claim records that a tap was given the group's oldest message.
func (b *Broker) claim(g *group, t *tap, r ref) {
	g.stopWaiting(r)
	if g.owner != t {
		g.owner = t
		t.groups.push(&g.place, g)
	}
	g.holder, g.party = t.consumer.conn, t.consumer.party
	g.unsettled++
	g.counted++
	b.promote(g)
}

// disown parts a group from its consumer. The caller promotes it.
func (b *Broker) disown(g *group) {
	b.hide(g)
	g.owner, g.refused = nil, false
	g.place.unlink()
}

func (b *Broker) hide(g *group) {
	if g.shown.id != 0 {
		if e := g.queue.find(g.shown); e != nil && (e.state == ready || e.state == bound) {
			b.setState(g.queue, e, behind)
		}
		g.shown = ref{}
	}
}

// promote shows the group's oldest waiting message to whoever may have it now.
// It follows every change to the group.
func (b *Broker) promote(g *group) {
	q := g.queue
	unwanted := g.owner != nil && (g.refused || q.excludes(g.owner))
	if g.unsettled == 0 {
		g.holder = nil
		if unwanted {
			b.disown(g)
		} else if g.owner == nil {
			g.place.unlink()
		}
	}
	if g.waiting.len() == 0 {
		if g.entries == 0 && g.unsettled == 0 {
			b.rest(g)
		}
		return
	}
	head := g.waiting.items()[0]
	if g.shown != head {
		b.hide(g)
	}
	e := q.find(head)
	switch t := g.owner; {
	case e.state == delayed || e.state == held:
	case t == nil && g.unsettled == 0:
		if e.state != ready {
			g.shown = head
			b.offer(q, e)
		}
	case t == nil:
		b.orphan(g)
	case unwanted || g.counted >= t.consumer.groupPrefetch:
		b.hide(g)
	case e.state != bound:
		g.shown = head
		b.setState(q, e, bound)
		t.offers.add(q, offer{ref: head})
		b.nudge(t)
	}
}

// orphan deals with a group whose consumer, a GET perhaps, has ended with
// deliveries unsettled. Once those no longer count against group-prefetch, the
// same connection may go on with the group, and no other.
func (b *Broker) orphan(g *group) {
	b.hide(g)
	if g.counted > 0 {
		return
	}
	g.holder.orphans.push(&g.place, g)
	for t := range g.queue.taps.all {
		if t.consumer.conn == g.holder && t.consumer.party == g.party {
			b.adopt(t, g)
			return
		}
	}
}

func (b *Broker) adopt(t *tap, g *group) {
	g.owner = t
	t.groups.push(&g.place, g)
	b.promote(g)
}

// rest keeps an empty group for as long as it has a consumer to remember.
func (b *Broker) rest(g *group) {
	if g.owner == nil {
		b.forget(g)
	} else if g.idle.list == nil {
		g.idleAt = b.now.Steady
		b.groups.idle.push(&g.idle, g)
		if !b.groups.sweep.isSet() {
			b.after(groupMemory, &b.groups.sweep)
		}
	}
}

func (b *Broker) forget(g *group) {
	g.place.unlink()
	g.idle.unlink()
	delete(g.queue.groups, g.name)
	b.groups.handles.remove(g.handle)
	b.groups.count--
}

func (b *Broker) forgetIdleGroups() {
	for n := 0; b.groups.idle.len > 0; n++ {
		g := b.groups.idle.front()
		if at := g.idleAt + groupMemory.Milliseconds(); at > b.now.Steady || n == entriesPerStep {
			b.steady.set(&b.groups.sweep, max(at, b.now.Steady+1))
			return
		}
		b.forget(g)
	}
}
