package rest

import (
	"net/http"
	"sync"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/web"
)

// maxReplyQueues bounds the reply queues. At the bound, a queue whose reply was
// acknowledged is deleted to make room. A queue that still awaits its reply is kept.
const maxReplyQueues = 10_000

// replyQueue is a temporary queue made for Womp-Reply-To: auto.
type replyQueue struct {
	destination string
	owner       *replyOwner

	// Guarded by replyQueues.mu.
	used     time.Time
	polls    int
	answered bool
}

// replyOwner is the session that owns a user's reply queues. The queues share one session, so
// that they do not use up max-connections. Each queue holds the session once.
type replyOwner struct {
	session *web.Session
	queues  int // guarded by replyQueues.mu
}

type replyQueues struct {
	mu     sync.Mutex
	owners map[string]*replyOwner // by user
	queues map[string]*replyQueue // by destination
}

func newReplyQueues() *replyQueues {
	return &replyQueues{owners: map[string]*replyOwner{}, queues: map[string]*replyQueue{}}
}

// create makes a reply queue for the user of a request's session.
func (t *replyQueues) create(session *web.Session) (*replyQueue, error) {
	if err := t.makeRoom(); err != nil {
		return nil, err
	}
	owner := t.join(session)
	reply, err := owner.session.Do(web.Request(protocol.Create, "temp-queue://"))
	if err != nil {
		t.leave(owner)
		return nil, err
	}
	q := &replyQueue{destination: reply.Destination, owner: owner, used: time.Now()}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.queues[q.destination] = q
	return q, nil
}

func (t *replyQueues) makeRoom() error {
	t.mu.Lock()
	if len(t.queues) < maxReplyQueues {
		t.mu.Unlock()
		return nil
	}
	var oldest *replyQueue
	for _, q := range t.queues {
		if q.answered && q.polls == 0 && (oldest == nil || q.used.Before(oldest.used)) {
			oldest = q
		}
	}
	if oldest != nil {
		delete(t.queues, oldest.destination)
	}
	t.mu.Unlock()

	if oldest == nil {
		return web.Problemf(http.StatusTooManyRequests, protocol.TooLarge,
			"%d reply queues await their answers, the most there can be; acknowledge the answers that came", maxReplyQueues)
	}
	t.destroy(oldest)
	return nil
}

// join returns the owner for a user's next queue; if there is none, the given session becomes the owner.
func (t *replyQueues) join(session *web.Session) *replyOwner {
	t.mu.Lock()
	defer t.mu.Unlock()
	owner := t.owners[session.User()]
	if owner == nil || owner.session.Ended() {
		owner = &replyOwner{session: session}
		t.owners[session.User()] = owner
	}
	owner.queues++
	owner.session.Hold()
	return owner
}

func (t *replyQueues) leave(owner *replyOwner) {
	t.mu.Lock()
	owner.queues--
	if user := owner.session.User(); owner.queues == 0 && t.owners[user] == owner {
		delete(t.owners, user)
	}
	t.mu.Unlock()
	owner.session.Release()
}

// use returns a user's reply queue, which stays until done is called.
func (t *replyQueues) use(destination, user string) (*replyQueue, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	q := t.queues[destination]
	if q == nil || q.owner.session.Ended() {
		return nil, protocol.Errorf(protocol.NotFound, "%.300q is not a reply queue, or is gone: one lasts 5 minutes past its last use", destination)
	}
	if q.owner.session.User() != user {
		return nil, protocol.Errorf(protocol.Forbidden, "%s is another user's reply queue", destination)
	}
	q.polls++
	return q, nil
}

func (t *replyQueues) done(q *replyQueue) {
	t.mu.Lock()
	defer t.mu.Unlock()
	q.polls--
	q.used = time.Now()
}

// settled notes that a delivery from a destination, which may be a reply queue, was settled.
func (t *replyQueues) settled(destination string, acknowledged bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if q := t.queues[destination]; q != nil {
		q.used, q.answered = time.Now(), acknowledged
	}
}

func (t *replyQueues) remove(q *replyQueue) {
	t.mu.Lock()
	present := t.queues[q.destination] == q
	delete(t.queues, q.destination)
	t.mu.Unlock()
	if present {
		t.destroy(q)
	}
}

// destroy deletes a queue that has left the table.
func (t *replyQueues) destroy(q *replyQueue) {
	del := web.Request(protocol.Del, q.destination)
	del.Flags = protocol.FlagRemove
	q.owner.session.Start(del) // should it fail, the queue goes with its session
	t.leave(q.owner)
}

func (t *replyQueues) sweep(now time.Time) {
	var lapsed []*replyQueue
	t.mu.Lock()
	for destination, q := range t.queues {
		if q.polls == 0 && (now.Sub(q.used) > retention || q.owner.session.Ended()) {
			delete(t.queues, destination)
			lapsed = append(lapsed, q)
		}
	}
	t.mu.Unlock()
	for _, q := range lapsed {
		t.destroy(q)
	}
}
