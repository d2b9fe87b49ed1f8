package client_test

import (
	"testing"
	"time"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/protocol"
)

func TestAScheduleFiresAsOftenAsItsCount(t *testing.T) {
	_, c := start(t, "")
	_, err := c.Put(c.ctx, "q", client.Message{Body: "tick", Schedule: &client.Schedule{Every: time.Microsecond, Count: 3}})
	check(t, err)
	s := c.subscribe("q", nil)
	wantBodies(t, []string{c.next(s).Body, c.next(s).Body, c.next(s).Body}, "tick", "tick", "tick")
	for schedule, err := range c.Schedules(c.ctx) {
		t.Errorf("%+v is left (%v)", schedule, err)
	}
	_, err = c.Put(c.ctx, "q", client.Message{Schedule: &client.Schedule{}})
	wantError(t, err, protocol.BadHeader)
}

func TestSchedulesAreListedAcrossPagesAndRemoved(t *testing.T) {
	const n = 1001
	_, c := start(t, "")
	first := time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC)
	reused := &client.Schedule{}
	for i := range n {
		reused.At = first.Add(time.Duration(i) * time.Second)
		c.putAsync("q", client.Message{Schedule: reused})
	}
	check(t, c.Flush(c.ctx))
	var listed []protocol.ScheduleStats
	for schedule, err := range c.Schedules(c.ctx) {
		check(t, err)
		if want := first.UnixMilli() + 1000*int64(len(listed)); schedule.Next != want {
			t.Fatalf("got %+v, want the next firing at %d", schedule, want)
		}
		listed = append(listed, schedule)
	}
	if len(listed) != n {
		t.Fatalf("%d schedules are listed", len(listed))
	}
	check(t, c.Unschedule(c.ctx, listed[0].ID))
	wantError(t, c.Unschedule(c.ctx, listed[0].ID), protocol.NotFound)
}
