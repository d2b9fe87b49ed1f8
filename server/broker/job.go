package broker

import (
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/auth"
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/rules"
	"github.com/wompmq/womp/server/selector"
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

// Validator is the part of an Env that runs a rule to accept or refuse a message.
type Validator interface {
	Validate(rule *rules.Rule, m *protocol.Message) *protocol.Error
}

// A Job is work for outside the lock. Run touches none of the broker's state.
type Job struct {
	Conn *Conn
	// Heavy jobs run rules or XPath, and so may take seconds and much memory.
	Heavy bool
	// Sends is true if what the job reads or makes is written to the connection.
	Sends bool
	// Run's error means that the store cannot be trusted.
	Run func(Env) error

	finish  func()
	request *request // that waits for the job, if one does
}

// A jobWeight says whether a job is Heavy.
type jobWeight bool

const (
	lightJob jobWeight = false
	heavyJob jobWeight = true
)

// weightOf returns the weight of a job that runs a rule and a selector. Either may be nil.
func weightOf(rule *rule, s *selector.Selector) jobWeight {
	return jobWeight(rule != nil || s != nil && !s.Cheap())
}

// Done takes the result of a job that has run.
func (b *Broker) Done(j *Job) {
	if !j.Conn.closed {
		j.finish()
	}
}

// Abort follows Fail, for the job that met the failure. The job's client is told why.
func (b *Broker) Abort(j *Job) {
	if j.request == nil {
		b.evict(j.Conn, b.failure, "")
	} else if !j.Conn.closed {
		j.Conn.resume()
		j.request.refuse(b.failure)
	}
}

// startJob has run called outside the lock, and then finish in a later step.
func (c *Conn) startJob(weight jobWeight, run func(Env) error, finish func()) *Job {
	job := &Job{Conn: c, Heavy: bool(weight), Run: run, finish: finish}
	c.broker.effects.Jobs = append(c.broker.effects.Jobs, job)
	return job
}

// await runs a job, after which the request goes on in the function then. The connection's later requests wait.
func (req *request) await(weight jobWeight, run func(Env) error, then func() *protocol.Error) {
	c := req.conn
	c.suspended = true
	if bodyBytes := c.transit.runningBytes; weight == heavyJob && bodyBytes > 0 {
		run = withTree(bodyBytes, run) // a selector or a route may parse the request's own body
	}
	job := c.startJob(weight, run, func() {
		c.resume()
		if err := then(); err != nil {
			req.refuse(err)
		}
	})
	job.request, job.Sends = req, req.command == protocol.Browse
}

// withRule goes on with a request once the rule that it names, if any, is loaded.
func (req *request) withRule(r *protocol.Request, then func(*request, *protocol.Request, *rule) *protocol.Error) *protocol.Error {
	if r.Rule == "" {
		return then(req, r, nil)
	}
	r = cloneRequest(r)
	loaded := &rule{name: r.Rule, params: r.Params}
	var err *protocol.Error
	req.await(lightJob, func(env Env) error {
		loaded.compiled, err = env.Rule(loaded.name)
		return nil
	}, func() *protocol.Error {
		if err != nil {
			return err
		}
		return then(req, r, loaded)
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

// A job looks at no more than this, or at one message.
const (
	entriesPerJob = 1024
	bytesPerJob   = 1 << 20
)

// A jobSize counts the entries that a job is given.
type jobSize struct {
	entries, bytes int
}

func (s *jobSize) full() bool { return s.entries >= entriesPerJob || s.bytes >= bytesPerJob }

func (s *jobSize) add(e *backlog.Entry) {
	s.entries++
	s.bytes += int(e.Size)
}
