package broker

import (
	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/server/broker/internal/backlog"
)

// A binding that searches by an index and finds nothing becomes idle: it leaves its queue's rotation, and is listed under
// the keys that it waits for. A message that becomes ready wakes only the first binding under its key. Whenever a binding
// stops taking messages, it wakes the next binding under each of its keys, if that one has a message left to look at.

// maxTurnsPassed bounds the search for a woken binding's place in the rotation.
const maxTurnsPassed = 256

// idleBindings is the idle bindings that wait for one key, in their turns. Those that have a message left to look at come first.
type idleBindings struct {
	container.List[binding]
	index  *index
	key    uint64
	places int // of bindings, idle or not
}

// An idlePlace is where a binding is listed, under one key, while it is idle.
type idlePlace struct {
	among *idleBindings
	node  container.Node[binding]
}

func (bound *binding) startIdling() {
	if len(bound.search.indexes) == 0 {
		return
	}
	if bound.idlePlaces == nil {
		bound.takeIdlePlaces()
	}
	bound.stopIdling()
	bound.idle = true
	bound.inTurn.Remove()
	for i := range bound.idlePlaces {
		// A binding that was woken in vain keeps its turn, unless another has yet to look at a message.
		place := &bound.idlePlaces[i]
		if bound.wokenAt > bound.servedAt && place.among.firstBehind() == nil {
			place.among.InsertBefore(&place.node, bound, func(*binding) bool { return true })
		} else {
			place.among.PushBack(&place.node, bound)
		}
	}
	bound.wakeOthers()
}

func (bound *binding) takeIdlePlaces() {
	for _, x := range bound.search.indexes {
		for _, l := range bound.search.Lookups {
			if l.Index == x.Index {
				for _, key := range l.Keys {
					bound.idlePlaces = append(bound.idlePlaces, idlePlace{among: x.addIdlePlace(key)})
				}
			}
		}
	}
}

func (x *index) addIdlePlace(key uint64) *idleBindings {
	among := x.idle.Get(key)
	if among == nil {
		among = &idleBindings{index: x, key: key}
		x.idle.Set(key, among)
	}
	among.places++
	return among
}

func (bound *binding) giveUpIdlePlaces() {
	bound.stopIdling()
	bound.wakeOthers()
	for i := range bound.idlePlaces {
		among := bound.idlePlaces[i].among
		among.places--
		if among.places == 0 {
			among.index.idle.Delete(among.key)
		}
	}
	bound.idlePlaces = nil
}

func (bound *binding) stopIdling() {
	if !bound.idle {
		return
	}
	bound.idle = false
	for i := range bound.idlePlaces {
		bound.idlePlaces[i].node.Remove()
	}
}

// wake puts an idle binding in the rotation, before the first binding that has had a message more lately than it has.
func (bound *binding) wake() {
	q, passed := bound.queue, 0
	bound.wokenAt = q.broker.ids.Next()
	bound.stopIdling()
	q.rotation.InsertBefore(&bound.inTurn, bound, func(other *binding) bool {
		passed++
		return other.servedAt > bound.servedAt || passed == maxTurnsPassed
	})
	q.broker.meter.Charge(1 + (passed+len(bound.idlePlaces))/8)
	q.markDirty()
}

// wakeFirst follows an entry that has become ready under a key.
func (x *index) wakeFirst(key uint64) {
	if among := x.idle.Get(key); among != nil && among.Len() > 0 {
		among.Front().wake()
	}
}

// wakeOthers follows a binding that takes no more messages for now.
func (bound *binding) wakeOthers() {
	for i := range bound.idlePlaces {
		if next := bound.idlePlaces[i].among.firstBehind(); next != nil {
			next.wake()
		}
	}
}

// firstBehind returns the first binding if it has a message left to look at, and otherwise nil.
func (among *idleBindings) firstBehind() *binding {
	if first := among.Front(); first != nil && first.selection.IsBehind(among.index.Index, among.key) {
		return first
	}
	return nil
}

// catchUpIndexes files the entries that idle bindings may be waiting for. If a job must read an entry first, it wakes all
// the index's bindings, which then wait for that job. It reports false if the meter was exhausted before it had finished.
func (q *queue) catchUpIndexes() (finished bool) {
	for _, x := range q.indexes {
		all := x.idle.Get(unreadableKey)
		for all != nil && all.Len() > 0 && q.messages.Count(backlog.Ready) > 0 && x.Unfiled(0) != nil {
			if q.broker.meter.Exhausted() {
				return false
			}
			if filed := x.fileCached(); !filed {
				all.Front().wake()
			}
		}
	}
	return true
}
