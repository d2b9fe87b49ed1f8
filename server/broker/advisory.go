package broker

import (
	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/auth"
)

// advisoryTable tells connections of temporary destinations: see extension.FlagAdvisories. Each
// creation, removal and new subscriber is a task, and those tasks run one after another.
type advisoryTable struct {
	temporaries container.OrderedSet[protocol.Destination]
	advised     container.List[Conn]
	lastTask    *task // nil once all have ended
}

// inTurn does a task's work after that of the earlier tasks.
func (a *advisoryTable) inTurn(t *task, work func()) {
	previous := a.lastTask
	a.lastTask = t
	if previous != nil {
		t.awaitEnd(previous)
	}
	work()
	if a.lastTask == t {
		a.lastTask = nil
	}
}

// subscribeToAdvisories runs a SUBSCRIBE that has extension.FlagAdvisories.
func (b *Broker) subscribeToAdvisories(req *request) {
	a, c := &b.advisories, req.conn
	c.advisoryTag = req.tag
	req.confirmAfterTask(func(t *task) *protocol.Error {
		a.inTurn(t, func() {
			if c.released {
				return
			}
			a.advised.PushBack(&c.inAdvised, c)
			for d := range paced(t, 2, a.temporaries.All) {
				b.advise(c, protocol.Create, d)
			}
		})
		return nil
	})
}

func (b *Broker) adviseCreation(d protocol.Destination) {
	b.advisories.temporaries.Add(d)
	b.adviseAll(protocol.Create, d)
}

func (b *Broker) adviseRemoval(d protocol.Destination) {
	b.advisories.temporaries.Remove(d)
	b.adviseAll(protocol.Del, d)
}

func (b *Broker) adviseAll(event protocol.Command, d protocol.Destination) {
	a := &b.advisories
	if a.advised.Len() == 0 {
		return
	}
	b.startTask(func(t *task) {
		a.inTurn(t, func() {
			for c := range paced(t, 2, a.advised.Walk) {
				b.advise(c, event, d)
				if limit := b.config.Limits.MaxBacklogBytes; int64(c.outbox.bytes) > maxOutboxBytes+maxPageBytes+limit+int64(b.config.Limits.MaxFrameBytes) {
					b.evict(c, protocol.Errorf(protocol.QueueFull, "the advisories fell behind by the max-backlog of %d bytes", limit), "")
				}
			}
		})
	})
}

func (b *Broker) advise(c *Conn, event protocol.Command, d protocol.Destination) {
	if event == protocol.Create && !b.mayKnow(c, d) {
		return
	}
	reply := &protocol.Reply{Message: protocol.Message{Destination: d.String()}}
	c.send(&Output{command: event, status: protocol.StatusOK, tag: c.advisoryTag, reply: reply, bytes: len(reply.Destination)})
}

// mayKnow reports whether a connection may learn the name of a temporary destination, which is the right to send to
// it. A name of the broker's making is a secret from other users. A name of a client's making can be guessed anyway.
func (b *Broker) mayKnow(c *Conn, d protocol.Destination) bool {
	owner := b.ownerOf(d)
	return owner != nil && (b.isClientNamed(d) || c.user.MayAll(auth.Admin) || c.user.Name() == owner.user.Name())
}

// replyAfterAdvisories answers a request once every advisory so far is in its outbox.
func (b *Broker) replyAfterAdvisories(req *request, reply *protocol.Reply) {
	req.awaitTask(func(t *task) { b.advisories.inTurn(t, func() {}) }, func() *protocol.Error {
		req.reply(reply, 0)
		return nil
	})
}
