package broker

import (
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/auth"
	"github.com/wompmq/womp/server/rules"
)

// Env is what a Job may do that the broker may not.
type Env interface {
	// Read returns an entry's content, from the log or the scratch log.
	Read(id uint64, scratch bool) (content string, found bool, err error)
	Rule(name string) (*rules.Rule, *protocol.Error)
	Apply(rule *rules.Rule, m *protocol.Message, params []protocol.Param) *protocol.Error
	Login(users *auth.Users, login, passcode string) (*auth.User, error)
	// Backup returns the next page of the connection's snapshot, or with no after the first of a new one.
	Backup(after string) (*protocol.Reply, *protocol.Error)
	// Overdue reports that the job has run long enough to hand in what it has.
	Overdue() bool
	// Abandoned reports that the job's connection has closed.
	Abandoned() bool
}

// A Job is work for outside the lock. Run touches none of the broker's state.
type Job struct {
	Conn *Conn
	// Heavy jobs run rules or XPath, and so may take seconds and much memory.
	Heavy bool
	// Run's error means that the store cannot be trusted.
	Run func(Env) error

	finish  func()
	awaited bool // by its connection's current request
}

// Done takes the result of a job that has run.
func (b *Broker) Done(j *Job) {
	if !j.Conn.closed {
		j.finish()
	}
}

// Abort follows Fail, for the job that met the failure: its client is told why.
func (b *Broker) Abort(j *Job) {
	if !j.awaited {
		b.evict(j.Conn, b.failure, "")
	} else if !j.Conn.closed {
		b.resume(j.Conn)
		b.refuse(j.Conn, b.failure)
	}
}

func (b *Broker) start(c *Conn, heavy bool, run func(Env) error, finish func()) *Job {
	job := &Job{Conn: c, Heavy: heavy, Run: run, finish: finish}
	b.effects.Jobs = append(b.effects.Jobs, job)
	return job
}

// await runs a job for the current request, which then goes on in the function
// then. The connection's later requests wait.
func (b *Broker) await(c *Conn, heavy bool, run func(Env) error, then func() *protocol.Error) {
	c.suspended = true
	job := b.start(c, heavy, run, func() {
		b.resume(c)
		if err := then(); err != nil {
			b.refuse(c, err)
		}
	})
	job.awaited = true
}

// withRule goes on with a request once the rule that it names, if any, is loaded.
func (b *Broker) withRule(c *Conn, r *protocol.Request, then func(*Conn, *protocol.Request, *rule) *protocol.Error) *protocol.Error {
	if r.Rule == "" {
		return then(c, r, nil)
	}
	r = cloneRequest(r)
	loaded := &rule{name: r.Rule, params: r.Params}
	var err *protocol.Error
	b.await(c, false, func(env Env) error {
		loaded.compiled, err = env.Rule(loaded.name)
		return nil
	}, func() *protocol.Error {
		if err != nil {
			return err
		}
		return then(c, r, loaded)
	})
	return nil
}

// A rule is a request's stylesheet. Only one job at a time uses it.
type rule struct {
	name     string
	params   []protocol.Param
	compiled *rules.Rule
}

// refresh follows an edit, and keeps the last good stylesheet if the file is gone or broken.
func (r *rule) refresh(env Env) {
	if compiled, err := env.Rule(r.name); err == nil {
		r.compiled = compiled
	}
}

const (
	// entriesPerStep bounds the work on a backlog under one hold of the lock.
	entriesPerStep = 4096
	// A job looks at no more than this, or at one message.
	entriesPerJob = 1024
	bytesPerJob   = 1 << 20
)

// A batchLimit counts the entries that a job is given.
type batchLimit struct {
	entries, bytes int
}

func (l *batchLimit) takes(e *entry) bool {
	if l.entries >= entriesPerJob || l.bytes >= bytesPerJob {
		return false
	}
	l.entries++
	l.bytes += int(e.size)
	return true
}
