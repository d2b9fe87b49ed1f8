package console

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/wompmq/womp/protocol"
)

// recording feeds a history by a clock of its own.
type recording struct {
	*history
	now   time.Time
	queue protocol.DestinationStats
}

func newRecording() *recording {
	r := &recording{history: newHistory(), now: time.UnixMilli(1_700_000_000_000), queue: protocol.DestinationStats{Name: "queue://q"}}
	r.record(r.now, nil)
	return r
}

// run records a period in which the given numbers of messages a second arrive and are acknowledged.
func (r *recording) run(d time.Duration, in, out int64) {
	for range d / sampleInterval {
		r.now = r.now.Add(sampleInterval)
		r.queue.Received += 2 * in
		r.queue.Settled += 2 * out
		r.queue.Ready += 2 * (in - out)
		if r.queue.Oldest == 0 && r.queue.Ready > 0 {
			r.queue.Oldest = r.now.UnixMilli()
		}
		r.record(r.now, []protocol.DestinationStats{r.queue})
	}
}

func (r *recording) row() row { return (&Console{history: r.history}).rowOf(&r.queue, r.now) }

func TestABacklogIsDatedHoursLater(t *testing.T) {
	r := newRecording()
	r.run(time.Hour, 10, 10)
	began := r.now.UnixMilli()
	r.run(5*time.Hour, 10, 7)
	if got, want := r.row().trend, (trend{In: 10, Out: 7, Change: 180, Since: began}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	c := r.chart([]string{"queue://q"}, historySpan, 6)
	if want := []float64{0, 0, 10800, 21600, 32400, 43200, 54000}; !slices.Equal(c.Depth, want) {
		t.Errorf("depths are %v, want %v", c.Depth, want)
	}
	if want := []float64{0, 10, 7, 7, 7, 7, 7}; !slices.Equal(c.Out, want) {
		t.Errorf("rates are %v, want %v", c.Out, want)
	}
}

func TestABusyQueuesBacklogIsNotDatedFromWhenItWasLastEmpty(t *testing.T) {
	r := newRecording()
	r.run(2*time.Second, 20, 0)
	for range 900 {
		r.run(2*time.Second, 105, 100)
		r.run(2*time.Second, 95, 100)
	}
	began := r.now.UnixMilli()
	for _, lasts := range []time.Duration{time.Minute, 3 * time.Hour} {
		r.run(lasts, 100, 70)
		if r.row().Since != began {
			t.Errorf("after %v, the date is %d ms off", lasts, r.row().Since-began)
		}
	}
}

func TestStatusFollowsAQueuesStory(t *testing.T) {
	r := newRecording()
	for _, step := range []struct {
		lasts   time.Duration
		in, out int64
		want    status
	}{
		{time.Minute, 0, 0, idle},
		{time.Minute, 5, 5, flowing},
		{2 * time.Second, 5, 0, flowing},
		{time.Minute, 5, 0, backingUp},
		{2 * time.Minute, 0, 0, waiting},
		{30 * time.Second, 0, 5, draining},
		{32 * time.Second, 0, 5, flowing},
		{time.Minute, 0, 0, idle},
	} {
		r.run(step.lasts, step.in, step.out)
		if got := r.row(); got.Status != step.want {
			t.Fatalf("after %+v: got %+v", step, got)
		}
	}
}

func TestMessagesAreHeldOnceNoneHasBeenSettledForAMinute(t *testing.T) {
	r := newRecording()
	r.queue.InFlight = 3
	for _, step := range []struct {
		lasts time.Duration
		rate  int64
		want  status
	}{{2 * time.Minute, 1, flowing}, {58 * time.Second, 0, flowing}, {2 * time.Second, 0, held}, {2 * time.Second, 1, flowing}} {
		r.run(step.lasts, step.rate, step.rate)
		if got := r.row(); got.Status != step.want {
			t.Fatalf("after %+v: got %+v", step, got)
		}
	}
}

func TestABacklogFromBeforeTheStartHasNoDate(t *testing.T) {
	r := &recording{history: newHistory(), now: time.Now(), queue: protocol.DestinationStats{Name: "queue://q", Ready: 500, Oldest: 1}}
	r.run(time.Minute, 0, 0)
	if got := r.row(); got.Status != waiting || got.trend != (trend{}) {
		t.Errorf("got %+v", got)
	}
}

func TestAQueueThatIsMadeAgainStartsAfresh(t *testing.T) {
	r := newRecording()
	r.run(time.Minute, 100, 0)
	r.queue = protocol.DestinationStats{Name: "queue://q"}
	r.run(2*time.Second, 5, 0)
	if got := r.row().trend; got.In != 1 || got.Change != 10 {
		t.Errorf("got %+v", got)
	}
	r.record(r.now.Add(-time.Hour), nil)
	if len(r.tracks) != 0 || r.last <= r.now.UnixMilli() {
		t.Errorf("%d tracks are left, and the last sample is at %d", len(r.tracks), r.last)
	}
}

func TestOnlyADayIsKept(t *testing.T) {
	r := newRecording()
	r.run(time.Minute, 1, 0)
	r.run(historySpan, 0, 0)
	if s := r.tracks["queue://q"].series; len(s) != 1 || s[0].depth != 60 {
		t.Errorf("got %v", s)
	}
}

func TestTenThousandBusyQueuesStayWithinTheBudget(t *testing.T) {
	r := newRecording()
	queues := make([]protocol.DestinationStats, 10_000)
	for i := range queues {
		queues[i].Name = fmt.Sprint("queue://", i)
	}
	for range 50 {
		for i := range queues {
			queues[i].Ready += 2
			queues[i].Received += 2
		}
		r.now = r.now.Add(sampleInterval)
		r.record(r.now, queues)
	}
	allocated := 0
	for _, track := range r.tracks {
		allocated += cap(track.series)
	}
	if allocated > pointBudget*4/3 {
		t.Errorf("%d points are allocated, for a budget of %d", allocated, pointBudget)
	}
	if got, want := r.trend(&queues[7]), (trend{In: 1, Change: 60, Since: r.first}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
