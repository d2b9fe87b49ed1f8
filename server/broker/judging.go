package broker

import (
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/selector"
)

// A judging tries a selector on some of a queue's entries, in a job.
type judging struct {
	selector *selector.Selector // nil matches all
	prefix   string
	subjects []likeness
	matched  []bool
	failures map[int]*protocol.Error // of the subjects on which the selector reached a limit, or that are unreadable
}

func (b *Broker) newJudging(q *queue, refs []ref, s *selector.Selector) *judging {
	j := &judging{selector: s, prefix: b.ids.prefix, subjects: make([]likeness, len(refs)), matched: make([]bool, len(refs))}
	j.failures = map[int]*protocol.Error{}
	for i, r := range refs {
		j.subjects[i] = b.likeness(q, q.find(r))
	}
	return j
}

func (j *judging) run(env Env) (err error) {
	var m protocol.Message
	for i := 0; i < len(j.subjects) && err == nil && !env.Abandoned(); i++ {
		if j.matched[i], err = j.subjects[i].fetch(env); j.matched[i] && j.selector != nil {
			j.subjects[i].showWithID(&m, j.prefix)
			matched, failure := j.selector.Evaluate(&m)
			j.matched[i] = matched
			if failure != nil {
				j.failures[i] = protocol.Errorf(failure.Code, "message %s: %s", m.MessageID, failure.Text)
			}
		} else if l := &j.subjects[i]; l.unreadable != nil && j.selector != nil {
			// The code is not store-failed, because a client would reconnect and send the request again.
			j.failures[i] = protocol.Errorf(protocol.InUse, "message %s: %s", messageID(j.prefix, l.message), l.unreadable.Text)
		}
	}
	return err
}
