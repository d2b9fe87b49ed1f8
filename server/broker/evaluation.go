package broker

import (
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/broker/internal/ids"
	"github.com/wompmq/womp/server/config"
	"github.com/wompmq/womp/server/selector"
)

// compileSelector returns nil for a request without a selector.
func compileSelector(source string, limits *config.Limits) (*selector.Selector, *protocol.Error) {
	if source == "" {
		return nil, nil
	}
	return selector.Compile(source, limits.MaxSelectorBytes, limits.MaxSelectorDepth)
}

// A selectorResult is what a selector says of one message.
type selectorResult struct {
	matched bool
	failure *protocol.Error // if the selector could not be evaluated
}

// An evaluation is a job that reads some of a queue's messages, and evaluates a selector on each.
type evaluation struct {
	selector *selector.Selector // nil matches all
	broker   string
	views    []messageView
	results  []selectorResult
}

func (q *queue) newEvaluation(refs []backlog.Ref, s *selector.Selector) *evaluation {
	job := &evaluation{selector: s, broker: q.broker.Name(), views: make([]messageView, len(refs)), results: make([]selectorResult, len(refs))}
	for i, ref := range refs {
		job.views[i] = q.view(q.messages.Find(ref))
	}
	return job
}

func (job *evaluation) run(env Env) error {
	var m protocol.Message
	for i := 0; i < len(job.views) && !env.Abandoned(); i++ {
		view, result := &job.views[i], &job.results[i]
		found, err := view.fetch(env)
		if err != nil {
			return err
		}
		result.matched = found
		if view.unreadable != nil && job.selector != nil {
			// The code is not store-failed, because a client would reconnect and send the request again.
			result.failure = protocol.Errorf(protocol.InUse, "message %s: %s", ids.MessageID(job.broker, view.message), view.unreadable.Text)
		}
		if !found || job.selector == nil {
			continue
		}
		view.showWithID(&m, job.broker)
		result.matched, result.failure = job.selector.Evaluate(&m)
		if result.failure != nil {
			result.failure = protocol.Errorf(result.failure.Code, "message %s: %s", m.MessageID, result.failure.Text)
		}
	}
	return nil
}
