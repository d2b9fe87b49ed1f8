package broker

import (
	"slices"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/selector"
)

// A queue gets an index when a selector with equalities reads it. The index is built in delivery order, and only as far
// as a search needs: a search goes on once no unfiled message could come before the message that it has found.

const (
	// A queue may always have guaranteedIndexes. It may have up to maxIndexes while all the
	// broker's indexes hold at most maxFiledEntries. A selector that gets no index scans the queue.
	guaranteedIndexes = 2
	maxIndexes        = 8
	maxFiledEntries   = 500_000

	// filingsPerTurn is how many cached messages are filed before a search looks again.
	filingsPerTurn = 64

	// unreadableKey files the messages whose headers cannot be decoded. Every search meets them, as a scan would.
	unreadableKey = 1
)

var unreadableKeys = []uint64{unreadableKey}

// An index files a queue's messages by the values of some headers, and lists the bindings that wait for each value.
type index struct {
	*backlog.Index
	queue   *queue
	headers *selector.HeaderSet
	idle    container.Map[uint64, *idleBindings] // by key

	users   int // searches that have not been released
	retired bool
	closed  bool
	expiry  container.Timer

	// While a job reads headers for the index:
	reader  *binding   // whose connection has the job
	waiting []*binding // the reader among them
}

// A filing is where a message belongs in an index.
type filing struct {
	key    uint64
	hasKey bool
}

// findIndex returns nil if q has no index on these headers.
func (q *queue) findIndex(headers *selector.HeaderSet) *index {
	for _, x := range q.indexes {
		if x.headers.Name() == headers.Name() && !x.retired {
			return x
		}
	}
	return nil
}

// hasRoomForIndexes reports whether q has, or may make, an index for each lookup.
func (q *queue) hasRoomForIndexes(lookups []selector.Lookup) bool {
	missing := 0
	for _, l := range lookups {
		if q.findIndex(l.Headers) == nil {
			missing++
		}
	}
	total, filed := len(q.indexes)+missing, q.broker.backlogs.FiledEntries()+missing*q.messages.Len()
	return missing == 0 || total <= guaranteedIndexes || total <= maxIndexes && filed <= q.broker.maxFiledEntries
}

// acquireIndex finds or makes an index, which the caller must release.
func (q *queue) acquireIndex(headers *selector.HeaderSet) *index {
	x := q.findIndex(headers)
	if x == nil {
		x = &index{queue: q, headers: headers}
		x.Index, x.expiry.Fire = q.messages.NewIndex(x.wakeFirst), x.close
		q.indexes = append(q.indexes, x)
	}
	x.users++
	q.broker.steady.Stop(&x.expiry)
	return x
}

func (x *index) release() {
	x.users--
	switch {
	case x.users > 0:
	case x.retired:
		x.close()
	default:
		x.queue.broker.steady.After(backlog.UnusedIndexTime, &x.expiry)
	}
}

func (x *index) close() {
	x.closed = true
	x.Close()
	x.queue.indexes = container.Without(x.queue.indexes, x)
}

// retireExcessIndex has the bindings of a queue's newest index scan instead, if the indexes have outgrown their limit.
func (q *queue) retireExcessIndex() {
	b := q.broker
	if len(q.indexes) <= guaranteedIndexes || b.backlogs.FiledEntries() <= b.maxFiledEntries || q.indexes[len(q.indexes)-1].retired {
		return
	}
	x := q.acquireIndex(q.indexes[len(q.indexes)-1].headers)
	x.retired = true
	b.startTask(func(t *task) {
		t.endTurn() // because a search may be under way
		for _, bound := range q.bindings.Items() {
			t.pause()
			b.meter.Charge(1)
			if bound.active() && slices.Contains(bound.search.indexes, x) {
				bound.stopSearching()
				bound.startSearching(search{queue: q})
				bound.consumer.parked.PushBack(&bound.inTurn, bound)
				bound.consumer.markCredited()
			}
		}
		x.release()
	})
}

// file files an entry, unless the index has done so already or has an earlier entry to file first.
func (x *index) file(e *backlog.Entry, f filing) {
	x.queue.broker.meter.Charge(1)
	switch {
	case !x.IsNext(e):
	case f.hasKey:
		x.File(e, f.key)
		x.queue.retireExcessIndex()
	default:
		x.Pass(e)
	}
}

func (x *index) filingOf(m *protocol.Message) filing {
	key, ok := x.headers.Key(m)
	return filing{key, ok}
}

// fileArrival files a new entry while its content is at hand, which saves reading the content back.
func (q *queue) fileArrival(e *backlog.Entry, content string) {
	if len(q.indexes) == 0 || q.broker.meter.Exhausted() {
		return
	}
	m := q.showUnderLock(e, content)
	for _, x := range q.indexes {
		x.file(e, x.filingOf(m))
	}
}

// fileCached files the next few entries if their contents are in memory, and reports whether it filed any.
func (x *index) fileCached() (filed bool) {
	q, b := x.queue, x.queue.broker
	for range filingsPerTurn {
		e := x.Unfiled(0)
		if e == nil || e.Body == 0 || filed && b.meter.Exhausted() {
			break
		}
		x.file(e, x.filingOf(q.showUnderLock(e, b.backlogs.Cache.Content(e))))
		filed = true
	}
	return filed
}

// newFilingJob returns a job that reads the headers of the next entries, and the function that then files them.
func (x *index) newFilingJob() (run func(Env) error, finish func()) {
	q, name := x.queue, x.queue.broker.Name()
	refs := x.UnfiledRun(q.broker.entriesPerEvaluation())
	views, filings := q.views(refs), make([]filing, 0, len(refs))
	run = func(env Env) error {
		var m protocol.Message
		for i := 0; i < len(views) && !env.Abandoned(); i++ {
			headers, found, err := views[i].fetchHeaders(env)
			if err != nil {
				return err
			}
			f := filing{unreadableKey, true}
			if found {
				headers.showWithID(&m, name)
				f = x.filingOf(&m)
			}
			filings = append(filings, f)
			if views[i].size >= bytesPerJob && env.Overdue() {
				break // such a content is slow to verify if an older version stored it
			}
		}
		return nil
	}
	return run, func() {
		for i, f := range filings {
			if e := q.messages.Find(refs[i]); e != nil && !x.closed {
				x.file(e, f)
			}
		}
	}
}

// awaitFilingJob has a binding get nothing until a job has filed more entries. All the bindings share one such job.
func (x *index) awaitFilingJob(bound *binding) {
	bound.startWaitingForJob()
	x.waiting = append(x.waiting, bound)
	if x.reader != nil {
		return
	}
	x.reader = bound
	run, finish := x.newFilingJob()
	bound.consumer.conn.startJob(lightJob, run, func() {
		finish()
		if x.reader == bound {
			x.resumeWaiting()
		}
	})
}

// resumeWaiting follows the end of the job, or of its reader. The job of a closed connection never finishes.
func (x *index) resumeWaiting() {
	for _, bound := range x.waiting {
		bound.stopWaitingForJob()
		x.queue.broker.postponeBinding(bound)
	}
	x.reader, x.waiting = nil, nil
}

// awaitFiling files more entries, after which the request goes on in the function then.
func (req *request) awaitFiling(x *index, then func() *protocol.Error) {
	if filed := x.fileCached(); !filed {
		run, finish := x.newFilingJob()
		req.await(lightJob, run, func() *protocol.Error {
			finish()
			return then()
		})
		return
	}
	for filed := true; filed && !x.queue.broker.meter.Exhausted(); {
		filed = x.fileCached()
	}
	req.awaitNextStep(then)
}
