package foreign

import (
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/protocol"
)

const scheduleTestTime = 1_800_000_000_000

// readScheduled reads a PUT whose x-headers are written as "DELAY=5|REPEAT=2", without their common prefix.
func readScheduled(headers string, own *protocol.Schedule) (*protocol.Request, *protocol.Error) {
	r := &protocol.Request{Schedule: own}
	r.TimeToLive, r.XHeaders = time.Second, []protocol.XHeader{{Name: "JMSMessageID", Value: "ID:1"}}
	for header := range strings.SplitSeq(headers, "|") {
		name, value, _ := strings.Cut(header, "=")
		r.XHeaders = append(r.XHeaders, protocol.XHeader{Name: "AMQ_SCHEDULED_" + name, Value: value})
	}
	return r, ReadMessage(r, func() int64 { return scheduleTestTime }, func(string, string) {})
}

func TestActiveMQsRepetitionsBecomeASchedule(t *testing.T) {
	const ms = time.Millisecond
	for headers, want := range map[string]struct {
		protocol.Schedule
		delay time.Duration
	}{
		"DELAY=30|PERIOD=10|REPEAT=9":                {protocol.Schedule{Every: 10 * ms, Count: 10}, 30 * ms},
		"PERIOD=10|REPEAT=-1":                        {protocol.Schedule{Every: 10 * ms}, 10 * ms},
		"DELAY=30|REPEAT=2":                          {protocol.Schedule{Every: ms, Count: 3}, 30 * ms},
		"CRON=0 * * * *|DELAY=30":                    {protocol.Schedule{Cron: "0 * * * *", TimeZone: "Local", At: time.UnixMilli(scheduleTestTime + 30)}, 0},
		"CRON=0 * * * *|DELAY=30|PERIOD=10|REPEAT=9": {protocol.Schedule{Cron: "0 * * * *", TimeZone: "Local", Every: 10 * ms, Count: 10}, 30 * ms},
	} {
		r, err := readScheduled(headers, nil)
		if err != nil || r.Schedule == nil || *r.Schedule != want.Schedule || r.Delay.Value != want.delay || r.TimeToLive != time.Second || len(r.XHeaders) != 0 {
			t.Errorf("%s gives %+v, %+v, %v", headers, r.Schedule, r.Message, err)
		}
	}
}

func TestAMessageThatActiveMQSendsOnceIsOnlyDelayed(t *testing.T) {
	for headers, want := range map[string]time.Duration{"PERIOD=5000": 5 * time.Second, "DELAY=1000|PERIOD=5000|REPEAT=0|CRON=": time.Second, "REPEAT=3": 0} {
		r, err := readScheduled(headers, nil)
		if err != nil || r.Schedule != nil || r.Delay.Value != want || r.TimeToLive != want+time.Second || r.XHeaders[0].Value != "ID:1" {
			t.Errorf("%s gives %+v, %+v, %v", headers, r.Schedule, r.Message, err)
		}
	}
}

func TestBadRepetitionsAreRefusedByName(t *testing.T) {
	for headers, want := range map[string]string{
		"PERIOD=soon": periodName, "PERIOD=-1": periodName, "PERIOD=1|REPEAT=often": repeatName,
		"PERIOD=1|REPEAT=2147483647": repeatName, "DELAY=1|REPEAT=-1": "must be above 0",
	} {
		if _, err := readScheduled(headers, nil); err == nil || !strings.Contains(err.Text, want) {
			t.Errorf("%s gives %v", headers, err)
		}
	}
	if _, err := readScheduled("PERIOD=1|REPEAT=1", &protocol.Schedule{Every: time.Second}); err == nil {
		t.Error("a message with two schedules is accepted")
	}
}
