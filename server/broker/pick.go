package broker

import (
	"strings"

	"github.com/wompmq/womp/protocol"
)

// A pick narrows a request to the messages with a key, an id, or both.
type pick struct {
	key, id string
	message uint64
	either  bool // a classic client's one field stands for the key or the id
}

func (b *Broker) pickOf(r *protocol.Request) pick {
	p := pick{key: strings.Clone(r.Key), id: strings.Clone(r.MessageID)}
	switch {
	case r.MessageID != "":
		p.message = b.ids.messageNumber(r.MessageID)
	case r.Classic && r.Key != "":
		p.message, p.either = b.ids.messageNumber(r.Key), true
	}
	return p
}

// picked returns the entries that p names, in delivery order. The slice is good until q changes.
func (q *queue) picked(p pick) []ref {
	if refs := q.keys[p.key]; refs != nil && (p.message == 0 || p.either) {
		return refs.items()
	}
	if p.message == 0 {
		return nil
	}
	var found []ref
	for priority := priorities - 1; priority >= 0; priority-- {
		for _, c := range q.lanes[priority].chunks {
			if p.message < c.firstNumber || p.message > c.lastNumber {
				continue
			}
			for i := range c.entries {
				e := &c.entries[i]
				if e.message == p.message && e.state != gone && (p.key == "" || p.either || q.extra(e).key == p.key) {
					found = append(found, e.ref())
				}
			}
		}
	}
	return found
}

// A tap that waits for a key or an id takes no turns. It is called when its
// message is ready, so thousands of them cost other messages nothing.

// A call is a ready entry that such taps wait for.
type call struct {
	queue *queue
	entry ref
	name  pick
}

func (t *tap) picks() bool {
	return (t.consumer.pick.key != "" || t.consumer.pick.message != 0) && t.queue.loans == nil
}

// names returns what a queue files a pick's taps under.
func (p pick) names() []pick {
	switch {
	case p.either:
		return []pick{{key: p.key}, {message: p.message}}
	case p.message != 0:
		return []pick{{message: p.message}}
	}
	return []pick{{key: p.key}}
}

func (q *queue) addPicker(t *tap) {
	if q.pickers == nil {
		q.pickers = map[pick][]*tap{}
	}
	for _, name := range t.consumer.pick.names() {
		q.pickers[name] = append(q.pickers[name], t)
	}
}

func (q *queue) removePicker(t *tap) {
	for _, name := range t.consumer.pick.names() {
		if q.pickers[name] = without(q.pickers[name], t); len(q.pickers[name]) == 0 {
			delete(q.pickers, name)
		}
	}
}

// callPickers notes the taps that wait for an entry which has become ready.
func (b *Broker) callPickers(q *queue, e *entry) {
	for _, name := range [...]pick{{message: e.message}, {key: q.extra(e).key}} {
		if q.pickers[name] != nil {
			b.called.push(call{q, e.ref(), name})
		}
	}
}

// serveCall tries the longest waiting tap first, until one has taken the entry.
func (b *Broker) serveCall(c call) {
	for i := 0; i < len(c.queue.pickers[c.name]); {
		if e := c.queue.find(c.entry); e == nil || e.state != ready {
			return
		}
		t := c.queue.pickers[c.name][i]
		if b.serve(t); t.attached() {
			i++
		}
	}
}
