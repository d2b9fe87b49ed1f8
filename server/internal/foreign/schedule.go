package foreign

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/extension"
	"github.com/wompmq/womp/server/internal/stompwire"
)

// ScheduledJobID is the x-header in which ActiveMQ tells a consumer the id of a message's schedule.
const ScheduledJobID = "scheduledJobId"

const (
	periodName = "AMQ_SCHEDULED_PERIOD"
	repeatName = "AMQ_SCHEDULED_REPEAT"
	cronName   = "AMQ_SCHEDULED_CRON"
)

// senderStamps are the x-headers that hold what a JMS sender's library gave one send. Each firing is a new
// message, which a consumer's library must not drop as a duplicate or as expired.
var senderStamps = []string{"JMSMessageID", "JMSTimestamp", "JMSExpiration", "_AMQ_DUPL_ID"}

// repetition is the values of ActiveMQ's x-headers that repeat a message.
type repetition struct {
	period, repeat, cron string
	// ActiveMQ looks at the repeat only if the message has a delay, a period or a cron, even an empty one.
	scheduled bool
}

// note takes the trimmed value of any x-header that is obeyed.
func (h *repetition) note(asked meaning, value string) {
	switch asked {
	case scheduledDelay:
		h.scheduled = true
	case scheduledPeriod:
		h.period, h.scheduled = value, true
	case scheduledCron:
		h.cron, h.scheduled = value, true
	case scheduledRepeat:
		h.repeat = value
	}
}

// apply obeys the x-headers as ActiveMQ does. Its AMQ_SCHEDULED_DELAY is already the message's Delay.
func (h *repetition) apply(r *protocol.Request, now func() int64, warn Warn) *protocol.Error {
	if !h.scheduled {
		if isOn(h.repeat) {
			warn(repeatName, "without AMQ_SCHEDULED_PERIOD, _DELAY or _CRON the message is sent once, as in ActiveMQ")
		}
		return nil
	}
	removeXHeaders(&r.Message, periodName, repeatName, cronName)
	period, err := stompwire.ParseNumber(periodName, cmp.Or(h.period, "0"))
	if err != nil {
		return err
	}
	repeat, parseErr := strconv.ParseInt(cmp.Or(h.repeat, "0"), 10, 32)
	switch {
	case parseErr != nil || repeat == math.MaxInt32:
		return protocol.Errorf(protocol.BadHeader, "%s is %.40q; it must be 0 to 2147483646, or -1 for ever", repeatName, h.repeat)
	case repeat < 0 && period == 0:
		return protocol.Errorf(protocol.BadHeader, "%s is %d, which repeats for ever, so %s must be above 0", repeatName, repeat, periodName)
	case r.Schedule != nil && (repeat != 0 || period != 0 || h.cron != ""):
		return protocol.Errorf(protocol.BadHeader, "the message has both a schedule of its own and AMQ_SCHEDULED_PERIOD, _REPEAT or _CRON; give only one")
	}
	delayBeforeTimeToLive(&r.Message, period) // unless the message has a delay, its first firing waits for one period
	if repeat == 0 && h.cron == "" {
		return nil
	}
	r.Schedule = &protocol.Schedule{Cron: h.cron}
	if h.cron != "" {
		r.Schedule.TimeZone = "Local"
	}
	if repeat == 0 {
		// The delay then only puts off the start, and is not added to each time of the cron.
		r.Schedule.At, r.Delay = time.UnixMilli(now()).Add(r.Delay.Value), protocol.Optional[time.Duration]{}
	} else {
		r.Schedule.Every, r.Schedule.Count = stompwire.Duration(max(period, 1)), int(max(repeat+1, 0))
	}
	r.Flags |= extension.FlagScheduledJobID
	removeXHeaders(&r.Message, ScheduledJobID)
	return nil
}

func removeXHeaders(m *protocol.Message, names ...string) {
	m.XHeaders = slices.DeleteFunc(m.XHeaders, func(x protocol.XHeader) bool {
		return containsFold(names, x.Name)
	})
}
