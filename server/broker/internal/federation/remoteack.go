package federation

import (
	"slices"

	"github.com/wompmq/womp/protocol"
)

// A remoteAck is one step's acknowledgements on their way to the home broker's disk.
type remoteAck struct {
	done    bool
	err     *protocol.Error
	waiting []*PendingAcks
}

func (a *remoteAck) end(err *protocol.Error) {
	a.done, a.err = true, err
	for _, p := range a.waiting {
		p.changed()
	}
	a.waiting = nil
}

func (r *remoteState) failAcks() {
	if r.gathering != nil {
		r.awaitingSync.Push(r.gathering)
		r.gathering = nil
	}
	for _, a := range r.awaitingSync.Drain() {
		a.end(protocol.Errorf(protocol.StoreFailed,
			"the link to a message's own broker was lost before that confirmed an acknowledgement; the message may come again"))
	}
}

// PendingAcks holds back a client's reply until other brokers have synced the
// acknowledgements that it confirms, as the log's watermark does for this broker's own.
type PendingAcks struct {
	acks    []*remoteAck
	changed func()
}

// NewPendingAcks returns an empty set, which calls changed whenever its Result may have changed.
func NewPendingAcks(changed func()) *PendingAcks { return &PendingAcks{changed: changed} }

// Add adds the acknowledgements that q has reported in this step.
func (p *PendingAcks) Add(q *RemoteQueue) {
	r := &q.link.remote
	if r.gathering == nil {
		r.gathering = &remoteAck{}
	}
	a := r.gathering
	if n := len(p.acks); n > 0 && p.acks[n-1] == a {
		return
	}
	// Drop the finished remote acks but keep the first failure, because a reply carries only one error.
	failed := false
	p.acks = slices.DeleteFunc(p.acks, func(old *remoteAck) bool {
		needless := old.done && (old.err == nil || failed)
		failed = failed || old.err != nil
		return needless
	})
	p.acks, a.waiting = append(p.acks, a), append(a.waiting, p)
}

// Result reports whether all the acknowledgements have ended, and the failure of one of them.
func (p *PendingAcks) Result() (done bool, err *protocol.Error) {
	for _, a := range p.acks {
		if !a.done {
			return false, nil
		}
		if a.err != nil {
			err = a.err
		}
	}
	return true, err
}
