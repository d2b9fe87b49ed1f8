package record

import (
	"errors"
	"math"
)

// A schedule is an entry in the queue with the number ScheduleQueue, which has no definition among the values. The
// entry's content is the message that each firing sends, its Meta has the Schedule, and its State has Due and Fired.
// All of this needs store.SkippableFieldsFormat.

// ScheduleQueue is the number of the queue that holds the schedules.
const ScheduleQueue = math.MaxUint32

// Schedule says when a message is sent, where to, and by whom. Durations are milliseconds.
type Schedule struct {
	Destination    string
	User           string // empty if the server had no users
	Every, Delay   int64
	Count          uint64
	Cron, TimeZone string
}

const (
	scheduleDestination = 1
	scheduleUser        = 2
	scheduleEvery       = 3
	scheduleDelay       = 4
	scheduleCount       = 5
	scheduleCron        = 6
	scheduleTimeZone    = 7
)

// Encode returns the value of a Meta's Schedule.
func (s *Schedule) Encode() string {
	dst := AppendTextField(nil, scheduleDestination, s.Destination)
	dst = AppendTextField(dst, scheduleUser, s.User)
	dst = AppendNumberField(dst, scheduleEvery, s.Every)
	dst = AppendNumberField(dst, scheduleDelay, s.Delay)
	dst = AppendNumberField(dst, scheduleCount, s.Count)
	dst = AppendTextField(dst, scheduleCron, s.Cron)
	return string(AppendTextField(dst, scheduleTimeZone, s.TimeZone))
}

// Price is what s adds to ContentPrice, with the longer number of its queue.
func (s *Schedule) Price() int64 { return int64(2*textFieldBytes + len(s.Encode())) }

// DecodeSchedule is the inverse of Schedule.Encode.
func DecodeSchedule(encoded string) (s Schedule, err error) {
	f := NewReader(encoded)
	for f.More() {
		switch tag := f.Tag(); tag {
		case scheduleDestination:
			s.Destination = f.Text()
		case scheduleUser:
			s.User = f.Text()
		case scheduleEvery:
			s.Every = int64(f.NumberUpTo(math.MaxInt64))
		case scheduleDelay:
			s.Delay = int64(f.NumberUpTo(math.MaxInt64))
		case scheduleCount:
			s.Count = f.Number()
		case scheduleCron:
			s.Cron = f.Text()
		case scheduleTimeZone:
			s.TimeZone = f.Text()
		default:
			f.Skip(tag)
		}
	}
	if s.Destination == "" {
		f.Fail(errors.New("the schedule has no destination"))
	}
	return s, f.Err()
}

// ProgressPrice is the price of the State that a firing records.
func ProgressPrice() int64 { return StatePrice(numberFieldBytes) }
