package broker

import (
	"strings"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/broker/internal/dedup"
	"github.com/wompmq/womp/server/broker/internal/dest"
	"github.com/wompmq/womp/server/broker/internal/ids"
	"github.com/wompmq/womp/server/broker/internal/schedule"
	"github.com/wompmq/womp/server/internal/extension"
	"github.com/wompmq/womp/server/internal/foreign"
	"github.com/wompmq/womp/server/internal/record"
	"github.com/wompmq/womp/store"
)

// A PUT with a schedule stores its message as an entry of one queue that no client can name. It is planned and applied
// like any PUT, so transactions, duplicate ids, prices and limits need no rules of their own for it. The schedule
// starts when that entry is enqueued, and ends when the entry is removed. scheduler.go has the firings.

// scheduleTable is the broker's schedules, and what fires them.
type scheduleTable struct {
	*schedule.Table
	queue      *queue
	schedulers [schedule.Shards]scheduler
	quietUntil int64 // on the steady clock; no firing's problem is logged before then
}

func (b *Broker) initSchedules() {
	t := &b.schedules
	t.Table = schedule.NewTable(&b.wall, &b.steady, func(shard int) { t.schedulers[shard].wake() })
	t.queue = &queue{broker: b, name: schedulesName, number: record.ScheduleQueue}
	t.queue.messages.Init(b.backlogs, t.queue, true)
	for shard := range t.schedulers {
		s := &t.schedulers[shard]
		s.shard, s.conn = shard, &Conn{broker: b, id: "scheduler", scheduler: s}
		s.conn.trusted.Store(true)
	}
}

// schedulesName stands for the queue of the schedules in an error or a report.
const schedulesName = "the schedules"

func (q *queue) holdsSchedules() bool { return q.number == record.ScheduleQueue }

// ScheduleTotals counts the schedules and their firings.
type ScheduleTotals = schedule.Totals

// ScheduleTotals counts the firings since the start.
func (b *Broker) ScheduleTotals() ScheduleTotals { return b.schedules.Totals() }

// prepareSchedule is the part of Prepare for a PUT that has a schedule. It returns the content that each firing sends.
func prepareSchedule(r *protocol.Request) string {
	r.Err = schedule.Check(r.Schedule)
	if r.Err != nil {
		return ""
	}
	// These two headers are about the schedule, and must not act again on a firing that a consumer or a link sends on.
	fired := r.Message
	fired.DuplicateID, fired.Delay = "", protocol.Optional[time.Duration]{}
	return record.EncodeContent(&fired)
}

// putSchedule goes on with a PUT that has a schedule, once its message is accepted. The
// message is routed only to refuse it now if every firing would be refused. The copies are not stored.
func (b *Broker) putSchedule(req *request, r *protocol.Request, m *message, sequence dedup.Sequence, tx *transaction) *protocol.Error {
	asked := r.Schedule
	m.schedule = schedule.Define(record.Schedule{
		Destination: dest.Join(m.copies[0].To), User: req.conn.user.Name(),
		Every: (asked.Every + time.Millisecond - 1).Milliseconds(), Delay: r.Delay.Value.Milliseconds(), Count: uint64(asked.Count),
		Cron: strings.Clone(asked.Cron), TimeZone: strings.Clone(asked.TimeZone),
	})
	b.meter.Charge(m.schedule.Work())
	start := m.timestamp
	switch {
	case asked.Cron != "":
		start = max(start, asked.At.UnixMilli())
	case !asked.At.IsZero():
		start = asked.At.UnixMilli()
	case !r.Delay.Set:
		start += m.schedule.Every
	}
	first, err := m.schedule.First(start)
	if err != nil {
		return err
	}
	// The entry is stored whatever the message's delivery mode. The other headers stay in its content, for the firings.
	m.due, m.persistent, m.expires, m.priority, m.key, m.group = first, true, 0, 0, "", ""
	if r.Flags.Has(extension.FlagScheduledJobID) {
		b.addJobID(req, m.retain(), sequence.Clone(), tx)
		return nil
	}
	return b.route(req, m, sequence, tx)
}

// addJobID gives a message its schedule's id as an x-header, and then routes the message. That copies the body, so a job does it.
func (b *Broker) addJobID(req *request, retained *message, sequence dedup.Sequence, tx *transaction) {
	header := protocol.XHeader{Name: foreign.ScheduledJobID, Value: ids.MessageID(b.Name(), retained.number)}
	req.await(lightJob, func(Env) error {
		sent := &retained.copies[0]
		sent.Content = record.EditContent(sent.Content, func(m *protocol.Message) { m.XHeaders = append(m.XHeaders, header) })
		return nil
	}, func() *protocol.Error {
		if answered, err := b.checkSequence(req, sequence); answered || err != nil {
			return err
		}
		return b.route(req, retained, sequence, tx)
	})
}

// addSchedule is addMessage for a message that has a schedule.
func (p *plan) addSchedule(m *message, skipGone bool) *protocol.Error {
	b, q := p.broker, p.broker.schedules.queue
	for _, routed := range m.copies {
		p.spend(len(routed.To))
		for _, d := range routed.To {
			switch {
			case b.isGone(d) && !skipGone:
				return temporaryGone(d)
			case d.Kind == protocol.Queue && b.queues.byName.Get(d) == nil:
				if err := b.checkCreate(p.sender, d, 0); err != nil {
					return err
				}
			}
		}
	}
	p.schedules += m.schedule.Destinations()
	if limit := b.config.Limits.MaxSchedules; b.schedules.Destinations()+p.schedules > limit {
		return protocol.Errorf(protocol.TooLarge, "the server has its max-schedules of %d; a message with only a delay needs no schedule", limit)
	}
	if err := p.sender.account.CheckSchedules(p.schedules); err != nil {
		return err
	}
	p.copyCount++
	p.copies = append(p.copies, plannedCopy{message: m, content: m.copies[0].Content, start: len(p.targets)})
	if err := p.addTarget(q, nil); err != nil {
		return err
	}
	p.endCopy()
	p.messagePrice += m.schedule.Price()
	p.spend(scheduleWork + b.meter.UnitsOfBytes(len(m.schedule.Destination)))
	return nil
}

// requireScheduleFormat is one of a plan's last checks.
func (p *plan) requireScheduleFormat() *protocol.Error {
	if p.schedules == 0 {
		return nil
	}
	return p.broker.journal.RequireFormat(store.SkippableFieldsFormat, "a schedule")
}

// isGone reports whether d is a temporary destination that neither this broker nor a linked one has.
func (b *Broker) isGone(d protocol.Destination) bool {
	if !dest.IsTemporary(d) || b.ownerOf(d) != nil {
		return false
	}
	outflow, _ := b.links.ReplyRoute(d)
	return queueOf(outflow) == nil
}

// add gives a new entry of the schedules' queue its schedule, which has not started.
func (t *scheduleTable) add(e *backlog.Entry, d *schedule.Definition, progress schedule.Progress) {
	t.Add(&schedule.Schedule{Definition: d, Progress: progress, Number: e.Message, EntryID: e.ID})
	t.queue.broker.quotas.Account(d.User).AddSchedules(d.Destinations())
}

// remove follows the removal of an entry of the schedules' queue.
func (t *scheduleTable) remove(e *backlog.Entry) {
	s := t.Find(e.Message)
	t.Remove(s)
	t.queue.broker.quotas.Account(s.User).AddSchedules(-s.Destinations())
}

// restore is add for a stored entry.
func (t *scheduleTable) restore(e *backlog.Entry, meta *record.Meta, state *record.State) error {
	stored, err := record.DecodeSchedule(meta.Schedule)
	if err == nil {
		t.add(e, schedule.Define(stored), schedule.Progress{Next: state.Due, Fired: state.Fired})
	}
	return err
}

// start is enqueue for an entry of the schedules' queue.
func (t *scheduleTable) start(e *backlog.Entry) {
	t.queue.messages.SetState(e, backlog.Blocked)
	t.queue.broker.meter.Charge(scheduleWork / 2)
	t.Start(t.Find(e.Message))
}

// entry returns the entry of a schedule that has not been removed.
func (t *scheduleTable) entry(s *schedule.Schedule) *backlog.Entry {
	return t.queue.messages.Find(backlog.Ref{ID: s.EntryID})
}
