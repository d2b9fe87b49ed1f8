package broker

import (
	"slices"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/broker/internal/dedup"
	"github.com/wompmq/womp/server/broker/internal/ids"
	"github.com/wompmq/womp/server/broker/internal/journal"
	"github.com/wompmq/womp/server/broker/internal/schedule"
	"github.com/wompmq/womp/server/internal/record"
)

// problemLogInterval is the least time between two log entries about firings that wait.
const problemLogInterval = 10 * time.Second

// A scheduler fires the due schedules of one shard, one at a time.
//
// A firing is a PUT by the schedule's user on the scheduler's connection, which has no client. It is checked, routed, priced
// and throttled as any PUT is. The schedule's progress is recorded in the batch that commits the
// message, so a crash keeps both or neither. That is why each firing happens exactly once.
type scheduler struct {
	conn   *Conn
	shard  int
	firing *schedule.Schedule // nil between firings
}

// SchedulerConns returns the connections on which schedules fire. Their jobs need an
// Owner and an account, but they never have a Write and never close.
func (b *Broker) SchedulerConns() (conns []*Conn) {
	for i := range b.schedules.schedulers {
		conns = append(conns, b.schedules.schedulers[i].conn)
	}
	return conns
}

func (s *scheduler) wake() { s.conn.broker.postpone(s, s.fireNext) }

// fireNext begins a firing, which ends in finish or in fail.
func (s *scheduler) fireNext() {
	b := s.conn.broker
	if s.firing != nil || b.stopping {
		return
	}
	s.firing = b.schedules.TakeDue(s.shard)
	if s.firing == nil {
		return
	}
	b.meter.Charge(scheduleWork)
	req := s.conn.newRequest(&protocol.Request{Command: protocol.Put})
	view := b.schedules.queue.view(b.schedules.entry(s.firing))
	if view.content == "" {
		s.readAndSend(req, &view)
	} else if err := s.send(req, view.content); err != nil {
		s.fail(err)
	}
	s.conn.chargeRequests()
}

// readAndSend has a job read the schedule's message from disk.
func (s *scheduler) readAndSend(req *request, view *messageView) {
	var found bool
	s.conn.transit.runningBytes = 0
	req.await(lightJob, func(env Env) (err error) {
		found, err = view.fetch(env)
		return err
	}, func() *protocol.Error {
		switch {
		case view.unreadable != nil:
			return view.unreadable
		case !found:
			return protocol.Errorf(protocol.StoreFailed, "the schedule's message is not in the store")
		}
		return s.send(req, view.content)
	})
}

// send runs the firing's PUT.
func (s *scheduler) send(req *request, content string) *protocol.Error {
	b, c := s.conn.broker, s.conn
	if err := s.check(); err != nil {
		return err
	}
	c.user, c.account = nil, nil
	if name := s.firing.User; name != "" && b.users.Required() {
		c.user, c.account = b.users.Find(name), b.quotas.Account(name)
		if c.user == nil {
			return protocol.Errorf(protocol.Forbidden, "the schedule's user, %q, no longer exists", name)
		}
	}
	var put protocol.Request
	if err := record.DecodeContent(content, &put.Message); err != nil {
		panic(err) // a content in memory is known to decode
	}
	put.Destination = s.firing.Destination
	b.meter.Charge(len(put.XHeaders)/4 + len(put.Destination)/16)
	m, err := b.accept(req, &put, content)
	if err != nil {
		return err
	}
	if to := &m.copies[0].To; slices.ContainsFunc(*to, b.isGone) {
		*to = slices.DeleteFunc(slices.Clone(*to), b.isGone)
		if len(*to) == 0 {
			b.schedules.queue.remove(b.schedules.entry(s.firing))
			s.finish()
			return nil
		}
	}
	c.transit.runningBytes = len(content)
	c.noteLog()
	return b.route(req, m, dedup.Sequence{}, nil)
}

// The methods below are called from the code of PUT, where a client's connection has a nil scheduler.

// check reports why the firing cannot be stored now, as far as that does not depend on its destinations.
func (s *scheduler) check() *protocol.Error {
	if s == nil {
		return nil
	}
	switch b := s.conn.broker; {
	case b.stopping:
		return errShuttingDown
	case s.firing.Removed():
		return protocol.Errorf(protocol.NotFound, "the schedule has been removed")
	case s.firing.Flaw != nil:
		return s.firing.Flaw
	default:
		return b.journal.CheckPrice(journal.Room, s.price())
	}
}

// price is the price of recordProgress.
func (s *scheduler) price() int64 {
	if s == nil {
		return 0
	}
	return record.ProgressPrice()
}

// creditBytes is how far the firing may pass --max-store and its user's max-store. It is the size of the schedule's
// own message, because a store that is full of schedules would otherwise never empty.
func (s *scheduler) creditBytes() int64 {
	if s == nil || s.firing.Removed() {
		return 0
	}
	return int64(s.conn.broker.schedules.entry(s.firing).Size)
}

// recordProgress is called in the step that commits the firing. Even a non-persistent message then
// waits for the sync, because a crash before that would have the schedule fire again.
func (s *scheduler) recordProgress() {
	if s == nil {
		return
	}
	b, fired := s.conn.broker, s.firing
	b.meter.Charge(fired.Work() + stateWork)
	more := b.schedules.Fired(fired)
	if more {
		state := record.State{Due: fired.Next, Fired: fired.Fired}
		b.journal.Batch.Mark(fired.EntryID, state.Append(nil))
	} else {
		b.schedules.queue.remove(b.schedules.entry(fired))
	}
	s.conn.lastPutSequence = b.journal.RequestSync()
	s.conn.current.requiredSequence = s.conn.lastPutSequence
}

// fail ends a firing that has stored nothing. The schedule is tried again.
func (s *scheduler) fail(cause *protocol.Error) {
	b, failed := s.conn.broker, s.firing
	if !failed.Removed() && !b.stopping {
		if now := b.steady.Now(); failed.Problem == "" && now >= b.schedules.quietUntil {
			b.schedules.quietUntil = now + problemLogInterval.Milliseconds()
			b.logger.Warn("a schedule's firing waits", "schedule", ids.MessageID(b.Name(), failed.Number), "destination", failed.Destination, "cause", cause)
		}
		b.schedules.Failed(failed, backlog.ShortenReason(cause.Error()), int(b.schedules.entry(failed).Size))
	}
	s.finish()
}

// abandon takes the place of closing the connection, which the driver does when a job ends without a result.
func (s *scheduler) abandon() {
	s.conn.resume()
	s.fail(protocol.Errorf(protocol.StoreFailed, "reading or routing the schedule's message was cut short; the server's log may say why"))
}

func (s *scheduler) finish() {
	s.firing = nil
	s.wake()
}
