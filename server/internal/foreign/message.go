package foreign

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/stompwire"
)

// A meaning is what an x-header that WOMP obeys asks for.
type meaning uint8

const (
	scheduledDelay meaning = iota
	scheduledTime
	scheduledPeriod
	scheduledRepeat
	scheduledCron
	exchangeDelay
	group
	duplicateID
)

var xHeaders = map[meaning][]string{
	scheduledDelay:  {"AMQ_SCHEDULED_DELAY"},
	scheduledTime:   {"AMQ_SCHEDULED_TIME", "_AMQ_SCHED_DELIVERY"},
	scheduledPeriod: {periodName},
	scheduledRepeat: {repeatName},
	scheduledCron:   {cronName},
	exchangeDelay:   {"x-delay"},
	group:           {"JMSXGroupID", "_AMQ_GROUP_ID"},
	duplicateID:     {"_AMQ_DUPL_ID"},
}

var obeyedXHeaders = func() (x index[meaning]) {
	for meaning, names := range xHeaders {
		x.add(&meaning, names...)
	}
	return x
}()

// ReadMessage obeys the x-headers of a PUT that are instructions. WOMP's own headers take precedence. now returns
// the milliseconds since 1970. A message that comes from another broker is left alone, because that broker has
// already obeyed its instructions.
func ReadMessage(r *protocol.Request, now func() int64, warn Warn) *protocol.Error {
	m, timeToLive := &r.Message, r.TimeToLive
	var repeated repetition
	for i := 0; i < len(m.XHeaders); i++ {
		x := &m.XHeaders[i]
		name, meaning := obeyedXHeaders.find(x.Name)
		if m.Via != "" && name != "AMQ_SCHEDULED_DELAY" { // a bridge never passes that one on
			continue
		}
		if meaning == nil {
			if err := checkSupported(&unsupportedXHeaders, x.Name, x.Value, warn); err != nil {
				return err
			}
			continue
		}
		value := strings.TrimSpace(x.Value)
		repeated.note(*meaning, value)
		isDelay, err := meaning.obey(m, name, value, now, warn)
		if err != nil {
			return err
		}
		if isDelay { // a consumer that sends the message on must not delay it again
			m.XHeaders = slices.Delete(m.XHeaders, i, i+1)
			i--
		}
	}
	if m.Via == "" {
		if err := repeated.apply(r, now, warn); err != nil {
			return err
		}
	}
	if r.Schedule != nil {
		m.TimeToLive = timeToLive // it starts at each firing
		removeXHeaders(m, senderStamps...)
	} else if m.TimeToLive != timeToLive {
		removeXHeaders(m, "JMSExpiration") // the sender's library worked it out without the delay
	}
	return nil
}

func (h meaning) obey(m *protocol.Message, name, value string, now func() int64, warn Warn) (isDelay bool, err *protocol.Error) {
	switch h {
	case scheduledDelay:
		milliseconds, err := stompwire.ParseNumber(name, cmp.Or(value, "0"))
		delayBeforeTimeToLive(m, milliseconds)
		return true, err
	case scheduledTime:
		due, err := stompwire.ParseNumber(name, cmp.Or(value, "0"))
		if left := due - now(); left > 0 && m.Delay.Value == 0 {
			m.Delay = protocol.Some(stompwire.Duration(left))
		}
		return true, err
	case exchangeDelay:
		// RabbitMQ refuses no value, and it negates the number when it delivers the message.
		milliseconds, err := strconv.ParseInt(value, 10, 64)
		if err != nil {
			warn(name, notMilliseconds)
		} else if milliseconds > 0 {
			delayBeforeTimeToLive(m, milliseconds)
			return true, nil
		}
	case group:
		m.Group = cmp.Or(m.Group, value)
	case duplicateID:
		m.DuplicateID = cmp.Or(m.DuplicateID, value)
	}
	return false, nil
}

const notMilliseconds = "the value is not a number of milliseconds above 0, so it is passed on as an ordinary header"

// delayBeforeTimeToLive delays a message whose time to live starts when the delay ends, as in ActiveMQ and RabbitMQ.
func delayBeforeTimeToLive(m *protocol.Message, milliseconds int64) {
	if milliseconds == 0 || m.Delay.Value > 0 {
		return
	}
	m.Delay = protocol.Some(stompwire.Duration(milliseconds))
	if m.TimeToLive > 0 {
		m.TimeToLive = stompwire.Duration(m.TimeToLive.Milliseconds() + m.Delay.Value.Milliseconds())
	}
}
