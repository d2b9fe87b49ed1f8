package broker

import (
	"slices"
	"strings"
	"time"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/broker/internal/quantum"
)

// groupMemory is how long an empty group remembers its consumer.
const groupMemory = time.Minute

// A group keeps in order the messages of one queue that have the same group name.
// It does that by showing consumers only its oldest waiting message.
type group struct {
	name    string
	queue   *queue
	handle  uint32
	entries int
	waiting container.FIFO[backlog.Ref] // all its entries but those in flight, by arrival
	shown   backlog.Ref                 // the entry that is Ready or Assigned, if its id is not 0

	owner          *binding // that the group stays with
	holder         *Conn    // the connection that has its unacknowledged deliveries
	party          uint64   // and the connection behind the holder, if that is a link
	unacknowledged int
	prefetched     int  // those deliveries that count against group-prefetch
	declined       bool // the owner's selector does not match the oldest message

	inOwner container.Node[group] // among its owner's groups, or its holder's orphaned groups
	inIdle  container.Node[group]
	idleAt  int64
}

// groupTable is the groups of all queues.
type groupTable struct {
	steady  *container.Timers
	meter   *quantum.Meter
	handles container.Slab[*group]
	count   int
	idle    container.List[group] // have no messages; the longest idle first
	sweep   container.Timer
}

func (gs *groupTable) init(steady *container.Timers, meter *quantum.Meter) {
	gs.steady, gs.meter = steady, meter
	gs.sweep.Fire = gs.forgetIdle
}

// active returns the number of groups that have messages.
func (gs *groupTable) active() int { return gs.count - gs.idle.Len() }

// join counts a new entry into its group, and returns the group's handle. At the limit, a new group takes the place of an idle one.
func (gs *groupTable) join(q *queue, name string, limit int) uint32 {
	g := q.groups.Get(name)
	if g == nil {
		if idle := gs.idle.Front(); idle != nil && gs.count >= limit {
			gs.forget(idle)
		}
		g = &group{name: strings.Clone(name), queue: q}
		g.handle = gs.handles.Add(g)
		q.groups.Set(g.name, g)
		gs.count++
	}
	g.inIdle.Remove()
	g.entries++
	return g.handle
}

// markIdle keeps an empty group for a while, if it has a consumer to remember.
func (gs *groupTable) markIdle(g *group) {
	if g.owner == nil {
		gs.forget(g)
	} else if g.inIdle.List() == nil {
		g.idleAt = gs.steady.Now()
		gs.idle.PushBack(&g.inIdle, g)
		if !gs.sweep.IsSet() {
			gs.steady.After(groupMemory, &gs.sweep)
		}
	}
}

func (gs *groupTable) forget(g *group) {
	gs.meter.Charge(2)
	g.inOwner.Remove()
	g.inIdle.Remove()
	g.queue.groups.Delete(g.name)
	gs.handles.Remove(g.handle)
	gs.count--
}

func (gs *groupTable) forgetIdle() {
	for gs.idle.Len() > 0 {
		g := gs.idle.Front()
		if at := g.idleAt + groupMemory.Milliseconds(); at > gs.steady.Now() || gs.meter.Exhausted() {
			gs.steady.Set(&gs.sweep, at)
			return
		}
		gs.forget(g)
	}
}

// groupOf returns nil for an entry that is in no group.
func (q *queue) groupOf(e *backlog.Entry) *group {
	if e.Group == 0 {
		return nil
	}
	return *q.broker.groups.handles.At(e.Group)
}

// groupName returns "" for an entry that is in no group.
func (q *queue) groupName(e *backlog.Entry) string {
	if g := q.groupOf(e); g != nil {
		return g.name
	}
	return ""
}

// leave follows the removal of one of the group's entries.
func (g *group) leave(ref backlog.Ref) {
	g.entries--
	g.removeWaiting(ref)
	g.update()
}

func (g *group) addWaiting(ref backlog.Ref) {
	if refs := g.waiting.Items(); len(refs) == 0 || refs[len(refs)-1].ID < ref.ID {
		g.waiting.Push(ref)
	} else if i, found := slices.BinarySearchFunc(refs, ref, backlog.ByArrival); !found {
		g.waiting.Insert(i, ref)
	}
}

func (g *group) removeWaiting(ref backlog.Ref) {
	if i, found := slices.BinarySearchFunc(g.waiting.Items(), ref, backlog.ByArrival); found {
		g.waiting.Delete(i)
	}
	if g.shown == ref {
		g.shown = backlog.Ref{}
	}
}

// claim records that a binding was given the group's oldest message.
func (g *group) claim(bound *binding, ref backlog.Ref) {
	g.removeWaiting(ref)
	if g.owner != bound {
		g.owner = bound
		bound.groups.PushBack(&g.inOwner, g)
	}
	g.holder, g.party = bound.consumer.conn, bound.consumer.party
	g.unacknowledged++
	g.prefetched++
	g.update()
}

func (g *group) adopt(bound *binding) {
	g.owner = bound
	bound.groups.PushBack(&g.inOwner, g)
	g.update()
}

// disown parts a group from its owner. The caller then calls update.
func (g *group) disown() {
	g.hide()
	g.owner, g.declined = nil, false
	g.inOwner.Remove()
}

// hide takes the shown message away from consumers again.
func (g *group) hide() {
	if g.shown.ID == 0 {
		return
	}
	if e := g.queue.messages.Find(g.shown); e != nil && (e.State() == backlog.Ready || e.State() == backlog.Assigned) {
		g.queue.messages.SetState(e, backlog.Blocked)
	}
	g.shown = backlog.Ref{}
}

// update shows the group's oldest waiting message to whoever may have it now. It follows every change to the group.
func (g *group) update() {
	q := g.queue
	unwanted := g.owner != nil && (g.declined || g.owner.excluded())
	if g.unacknowledged == 0 {
		g.holder = nil
		if unwanted {
			g.disown()
		} else if g.owner == nil {
			g.inOwner.Remove()
		}
	}
	if g.waiting.Len() == 0 {
		if g.entries == 0 && g.unacknowledged == 0 {
			q.broker.groups.markIdle(g)
		}
		return
	}
	oldest := g.waiting.Items()[0]
	if g.shown != oldest {
		g.hide()
	}
	switch e, owner := q.messages.Find(oldest), g.owner; {
	case e.State() == backlog.Delayed || e.State() == backlog.Held:
	case owner == nil && g.unacknowledged == 0:
		if e.State() != backlog.Ready {
			g.shown = oldest
			q.makeReady(e)
		}
	case owner == nil:
		g.orphan()
	case unwanted || g.prefetched >= owner.consumer.groupPrefetch:
		g.hide()
	case e.State() != backlog.Assigned:
		g.shown = oldest
		q.messages.SetState(e, backlog.Assigned)
		owner.offers.Add(&q.messages, backlog.Offer{Ref: oldest})
		owner.markOffered()
	}
}
