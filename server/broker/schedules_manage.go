package broker

import (
	"cmp"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/access"
	"github.com/wompmq/womp/server/broker/internal/ids"
	"github.com/wompmq/womp/server/broker/internal/schedule"
)

// A page of SCHEDULES ends at its limit, or once it has maxScheduleListingBytes.
const (
	defaultScheduleLimit    = 100
	maxScheduleListingBytes = 512 << 10
)

// listSchedules runs SCHEDULES.
func (b *Broker) listSchedules(req *request, r *protocol.Request) *protocol.Error {
	if r.MessageID != "" {
		return b.showSchedule(req, r)
	}
	after, valid := ids.Parse(r.After)
	if !valid && r.After != "" {
		return protocol.Errorf(protocol.BadHeader, "after is %.80q; it must be the next of the last page", r.After)
	}
	limit := cmp.Or(r.Limit, defaultScheduleLimit)
	page, bytes := &protocol.Reply{Stats: &protocol.Statistics{}}, 0
	req.awaitTask(func(t *task) {
		rows, entries := &page.Stats.Schedules, &b.schedules.queue.messages
		for e := entries.ArrivedAfter(after); e != nil; e = entries.ArrivedAfter(after) {
			if s := b.schedules.Find(e.Message); s.Started() && b.checkManage(req.conn, s) == nil {
				if len(*rows) == limit || bytes >= maxScheduleListingBytes {
					page.Next = ids.Format(after)
					return
				}
				*rows = append(*rows, b.describeSchedule(s))
				bytes += listedBytes(s)
			}
			after = e.ID
			t.spend(scheduleWork)
		}
	}, func() *protocol.Error {
		req.awaitAllRecords() // so that a crash cannot undo what the page shows
		req.reply(page, bytes)
		return nil
	})
	return nil
}

func (b *Broker) describeSchedule(s *schedule.Schedule) protocol.ScheduleStats {
	e := b.schedules.entry(s)
	return protocol.ScheduleStats{
		ID: ids.MessageID(b.Name(), s.Number), Destination: s.Destination, User: s.User, Created: e.Timestamp, Next: s.Next,
		Every: s.Every, Count: int64(s.Count), Cron: s.Cron, TimeZone: s.TimeZone, Delay: s.Delay,
		Fired: int64(s.Fired), Bytes: int64(e.Size), Problem: s.Problem,
	}
}

// showSchedule runs a SCHEDULES that names one schedule.
func (b *Broker) showSchedule(req *request, r *protocol.Request) *protocol.Error {
	s, err := b.findSchedule(req, r.MessageID)
	if err != nil {
		return err
	}
	req.reply(&protocol.Reply{Stats: &protocol.Statistics{Schedules: []protocol.ScheduleStats{b.describeSchedule(s)}}}, listedBytes(s))
	return nil
}

// unschedule runs UNSCHEDULE.
func (b *Broker) unschedule(req *request, r *protocol.Request) *protocol.Error {
	s, err := b.findSchedule(req, r.MessageID)
	if err != nil {
		return err
	}
	b.schedules.queue.remove(b.schedules.entry(s))
	req.awaitRecords()
	req.ok()
	return nil
}

// findSchedule returns a schedule that the request's user may manage. The reply
// waits for the sync, so that a crash cannot bring back a schedule that has just ended.
func (b *Broker) findSchedule(req *request, id string) (*schedule.Schedule, *protocol.Error) {
	req.awaitAllRecords()
	s := b.schedules.Find(b.ids.MessageNumber(id))
	if s == nil || !s.Started() {
		return nil, protocol.Errorf(protocol.NotFound, "there is no schedule %.80q; it may have ended", id)
	}
	return s, b.checkManage(req.conn, s)
}

func listedBytes(s *schedule.Schedule) int {
	return outputBytes + len(s.Destination) + len(s.Cron) + len(s.Problem)
}

func (b *Broker) checkManage(c *Conn, s *schedule.Schedule) *protocol.Error {
	b.meter.Charge(len(s.Destination) / 16)
	return access.CheckSchedule(c.user, s.User, s.Destination)
}
