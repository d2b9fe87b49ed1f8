package broker

import (
	"fmt"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/internal/record"
)

// A delivery whose content is on disk, or must pass through a rule, is staged with its
// consumer, and the deliveries behind it wait there too. Each consumer has one job at a
// time for them, so its order holds and a slow rule delays no other consumer.

// unreadableRetryDelay is how long an unreadable dead letter waits between tries.
const unreadableRetryDelay = time.Minute

// A stagedMessage is one staged delivery's part in a job.
type stagedMessage struct {
	delivery deliveryRef
	messageView
	found   bool
	ruleErr *protocol.Error
}

func (b *Broker) stage(d *delivery) {
	c := d.consumer
	c.staged.PushBack(&d.inConsumer, d)
	c.stagedBytes += int(d.size)
	if !c.hasStagedJob {
		// The job is made at the end of the step, when all its deliveries are staged.
		c.hasStagedJob = true
		b.work.staged.Push(c)
	}
}

// startStagedJob starts the job of a consumer whose turn has come in queue.
func (b *Broker) startStagedJob(c *consumer, queue *stagingQueue) {
	conn := c.conn
	var size jobSize
	var messages []stagedMessage
	for d := range c.staged.All {
		if size.full() || size.bytes >= conn.outboxLimit() || d.isLarge() && queue == &conn.outbox.staging.small {
			break
		}
		e := d.findEntry()
		size.add(e)
		messages = append(messages, stagedMessage{delivery: d.ref(), messageView: d.queue.view(e)})
	}
	if len(messages) == 0 {
		b.work.staged.Push(c) // its deliveries were requeued while it waited
		return
	}
	counted := size.bytes + outputBytes*len(messages)
	if c.rule != nil {
		counted = ruleJobBytes
	}
	queue.bytes += counted
	conn.chargeOutputs()
	job := conn.startJob(weightOf(c.rule, nil), func(env Env) (err error) {
		messages, err = fetchAndTransform(env, messages, c.rule)
		return err
	}, func() {
		for i := range messages {
			if d := messages[i].delivery.resolve(); d != nil {
				b.finishStaged(d, &messages[i])
			}
		}
		queue.bytes -= counted
		if staging := &conn.outbox.staging; queue == &staging.large {
			staging.largeRead = true
		}
		conn.chargeOutputs()
		b.work.staged.Push(c)
		c.markCredited()
	})
	job.Sends = true
}

// fetchAndTransform returns the messages that it finished, which are at least one.
func fetchAndTransform(env Env, messages []stagedMessage, rule *rule) ([]stagedMessage, error) {
	if rule != nil {
		rule.refresh(env)
	}
	var m protocol.Message
	bytes := 0
	for i := range messages {
		s := &messages[i]
		var err error
		s.found, err = s.fetch(env)
		if err != nil {
			return nil, err
		}
		if !s.found || rule == nil {
			continue
		}
		s.show(&m)
		s.ruleErr = env.Apply(rule.compiled, &m, rule.params)
		if s.ruleErr == nil {
			s.content = record.EncodeContent(&m)
		}
		bytes += len(s.content)
		if bytes >= bytesPerJob || env.Overdue() {
			return messages[:i+1], nil
		}
	}
	return messages, nil
}

func (b *Broker) finishStaged(d *delivery, s *stagedMessage) {
	switch e := d.findEntry(); {
	case s.unreadable != nil:
		// The content stays as it is. In a dead-letter queue the message waits between tries, so that it holds up no other.
		if !d.queue.isDeadLetterQueue() {
			b.logger.Error("dead-lettering a message that cannot be read", "destination", d.queue.name, "cause", s.unreadable.Text)
		}
		b.requeueDelivery(d, backlog.Outcome{Dead: true, Delay: protocol.Some(unreadableRetryDelay), Reason: s.unreadable.Text})
	case !s.found:
		panic(fmt.Sprintf("broker: entry %d of %s is in memory but not in the store", e.ID, d.queue.name))
	case e.Expired(b.wall.Now()):
		b.requeueDelivery(d, backlog.Outcome{Unseen: true})
	case s.ruleErr == nil:
		d.consumer.stagedBytes -= int(d.size)
		b.emit(d, e, &Output{messageView: s.messageView})
	case d.get == nil && d.consumer.viewsOnly:
		d.consumer.reportFailure(d.queue, e, &s.messageView, s.ruleErr)
		b.endDelivery(d)
	case d.get == nil:
		b.requeueDelivery(d, backlog.Outcome{Dead: true, Reason: s.ruleErr.Error()})
	default:
		var m protocol.Message
		s.showWithID(&m, b.Name())
		get := d.get
		d.get = nil
		b.requeueDelivery(d, backlog.Outcome{Failed: true, Reason: s.ruleErr.Error()})
		o := get.request.output(protocol.StatusError)
		o.requiredSequence = b.journal.Barrier()
		o.reply = &protocol.Reply{Err: s.ruleErr, Message: protocol.Message{MessageID: m.MessageID}}
		b.answerGet(get, &o)
	}
}

// requeueStaged requeues the messages that were set aside for a consumer and not yet sent to it.
func (b *Broker) requeueStaged(c *consumer) {
	for d := c.staged.Front(); d != nil; d = c.staged.Front() {
		b.requeueDelivery(d, backlog.Outcome{Unseen: true})
	}
}
