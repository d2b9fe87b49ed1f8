package broker

import (
	"fmt"

	"github.com/wompmq/womp/protocol"
)

// A delivery whose content is on disk, or must pass through a rule, is staged
// with its consumer, and those behind it queue up there too. Each consumer has
// one job at a time, so its order holds and a slow rule delays nobody else.

// A load is one staged delivery's part in a job.
type load struct {
	delivery deliveryRef
	likeness
	found bool
	err   *protocol.Error
}

func (b *Broker) stage(d *delivery) {
	c := d.consumer
	c.staged.push(&d.place, d)
	c.stagedBytes += int(d.size)
	if !c.loading {
		// The job is made at the end of the step, when all its deliveries are staged.
		c.loading = true
		b.loadable.push(c)
	}
}

func (b *Broker) load(c *consumer) {
	var batch batchLimit
	var loads []load
	for d := range c.staged.all {
		e := d.queue.find(d.entry)
		if !batch.takes(e) {
			break
		}
		loads = append(loads, load{delivery: d.ref(), likeness: b.likeness(d.queue, e)})
	}
	if c.loading = len(loads) > 0; !c.loading {
		return
	}
	b.start(c.conn, c.rule != nil, func(env Env) (err error) {
		loads, err = runLoads(env, loads, c.rule)
		return err
	}, func() {
		for i := range loads {
			if d := loads[i].delivery.get(); d != nil {
				b.loaded(d, &loads[i])
			}
		}
		b.loadable.push(c)
		b.wake(c)
	})
}

// runLoads returns the loads that it finished, at least one.
func runLoads(env Env, loads []load, rule *rule) ([]load, error) {
	if rule != nil {
		rule.refresh(env)
	}
	var m protocol.Message
	bytes := 0
	for i := range loads {
		l := &loads[i]
		var err error
		if l.found, err = l.fetch(env); err != nil {
			return nil, err
		}
		if l.found && rule != nil {
			l.show(&m)
			if l.err = env.Apply(rule.compiled, &m, rule.params); l.err == nil {
				l.content = encodeContent(&m)
			}
			if bytes += len(l.content); bytes >= bytesPerJob || env.Overdue() {
				return loads[:i+1], nil
			}
		}
	}
	return loads, nil
}

func (b *Broker) loaded(d *delivery, l *load) {
	e := d.queue.find(d.entry)
	switch {
	case l.unreadable != nil:
		b.setAsideUnreadable(d, l.unreadable)
	case !l.found:
		panic(fmt.Sprintf("broker: entry %d of %s is in memory but not in the store", e.id, d.queue.name))
	case e.expired(b.now.Wall):
		b.giveBack(d, outcome{unseen: true})
	case l.err == nil:
		d.consumer.stagedBytes -= int(d.size)
		b.emit(d, e, &l.likeness)
	case d.poll == nil:
		b.giveBack(d, outcome{dead: true, reason: l.err.Error()})
	default:
		var m protocol.Message
		l.showWithID(&m, b.ids.prefix)
		p := d.poll
		d.poll = nil
		b.giveBack(d, outcome{failed: true, reason: l.err.Error()})
		o := p.ask.output(protocol.StatusError)
		o.need = b.journal.barrier()
		o.reply = &protocol.Reply{Err: l.err, Message: protocol.Message{MessageID: m.MessageID}}
		b.answer(p, &o)
	}
}

// unstage returns the deliveries that a consumer has been promised and not yet sent.
func (b *Broker) unstage(c *consumer) {
	for d := c.staged.front(); d != nil; d = c.staged.front() {
		b.giveBack(d, outcome{unseen: true})
	}
}
