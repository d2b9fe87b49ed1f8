package server

import (
	"context"
	"errors"
	"math"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/auth"
	"github.com/wompmq/womp/server/broker"
	"github.com/wompmq/womp/server/rules"
	"github.com/wompmq/womp/store"
	"github.com/wompmq/womp/store/vfs"
)

// jobTime is how long a job keeps finished deliveries back while it works on more.
// It is short so that their acknowledgements return before the consumer's prefetch runs dry.
const jobTime = time.Millisecond

const descriptorRetry = 50 * time.Millisecond

// workers limits how many jobs run at once. Heavy jobs, such as rules, have a limit of their own, so they never
// delay a read. That limit is high enough that a few slow rules leave room for the others.
type workers struct {
	light, heavy chan struct{}
	encoders     chan struct{} // see slowEncodingBytes
	readers      sync.Pool
	running      sync.WaitGroup
}

func (w *workers) init() {
	w.light = make(chan struct{}, max(32, 4*runtime.GOMAXPROCS(0)))
	w.heavy = make(chan struct{}, max(16, 2*runtime.GOMAXPROCS(0)))
	w.encoders = make(chan struct{}, max(1, runtime.GOMAXPROCS(0)/2))
}

// readers is reused between jobs, to keep what the readers have read ahead.
type readers struct {
	journal, scratch *store.Reader
}

// work runs a job, and then the job that follows from it, while its caches are warm.
func (s *Server) work(job *broker.Job) {
	for job != nil {
		job = s.runJob(job)
	}
}

func (s *Server) runJob(job *broker.Job) (next *broker.Job) {
	defer s.workers.running.Done()
	e := &env{session: sessionOf(job.Conn), slots: s.workers.light, sends: job.Sends}
	defer e.memory.release() // after the broker has counted what it keeps of the result
	if job.Heavy {
		e.slots = s.workers.heavy
	}
	select {
	case e.slots <- struct{}{}:
	case <-e.session.ctx.Done():
		return nil
	}
	e.readers, _ = s.workers.readers.Get().(*readers)
	if e.readers == nil {
		e.readers = &readers{s.journal.Reader(), s.scratch.Reader()}
	}
	e.started = time.Now()
	var err error
	panicErr := e.session.guard(func() error {
		err = job.Run(e)
		return nil
	})
	e.memory.endRun()
	<-e.slots
	switch {
	case panicErr != nil || errors.Is(err, context.Canceled) || errors.Is(err, ErrDeposed) || vfs.IsOutOfDescriptors(err):
		e.session.Close()
	case err != nil:
		s.Fail(err)
		s.step(func(b *broker.Broker) { b.Abort(job) })
	default:
		s.workers.readers.Put(e.readers)
		return s.finishJob(job)
	}
	return nil
}

// finishJob gives the broker a job's result. If that starts more jobs, finishJob returns one of them for the
// caller to run.
func (s *Server) finishJob(job *broker.Job) (next *broker.Job) {
	t := turns.Get().(*turn)
	s.locked(t, func(b *broker.Broker) { b.Done(job) })
	if len(t.Jobs) == 0 {
		s.runEffects(t, inlineRounds)
		return nil
	}
	next = t.Jobs[0]
	t.Jobs = slices.Delete(t.Jobs, 0, 1)
	go s.runEffects(t, math.MaxInt)
	return next
}

// env is one job's broker.Env.
type env struct {
	session *Session
	slots   chan struct{}
	readers *readers
	started time.Time
	sends   bool // see broker.Job
	memory  jobMemory
}

func (e *env) Read(id uint64, scratch bool) (string, bool, error) {
	reader := e.readers.journal
	if scratch {
		reader = e.readers.scratch
	}
	content, err := e.readShared(reader, id)
	for err != nil && vfs.IsOutOfDescriptors(err) && !e.Abandoned() {
		e.yield(func() { time.Sleep(descriptorRetry) })
		content, err = e.readShared(reader, id)
	}
	if r := e.session.replica; r != nil && !scratch && errors.Is(err, store.ErrNotFound) {
		content, err = r.readCommitted(func() (string, error) { return e.readShared(reader, id) })
	}
	if errors.Is(err, store.ErrNotFound) {
		return "", false, nil
	}
	return content, err == nil, err
}

// yield frees the job's worker slot while wait runs.
func (e *env) yield(wait func()) {
	<-e.slots
	defer func() { e.slots <- struct{}{} }()
	wait()
}

func (e *env) Rule(name string) (*rules.Rule, *protocol.Error) {
	return e.session.server.rules.Load(name)
}

func (e *env) Apply(rule *rules.Rule, m *protocol.Message, params []protocol.Param) *protocol.Error {
	return e.runRule(func(limits rules.Limits) *protocol.Error { return rule.Apply(e.session.ctx, m, params, limits) })
}

// Validate implements broker.Validator.
func (e *env) Validate(rule *rules.Rule, m *protocol.Message) *protocol.Error {
	return e.runRule(func(limits rules.Limits) *protocol.Error { return rule.Validate(e.session.ctx, m, limits) })
}

func (e *env) runRule(run func(rules.Limits) *protocol.Error) *protocol.Error {
	s := e.session.server
	if observe := s.observer.Load().Rule; observe != nil {
		defer func(start time.Time) { observe(time.Since(start)) }(time.Now())
	}
	limits := &s.Config().Limits
	return run(rules.Limits{Time: limits.RuleTime, Bytes: limits.RuleBytes, Depth: limits.RuleDepth, Memory: e})
}

// Login frees the job's worker slot while it runs, because package auth has its own limit and delays wrong
// passwords.
func (e *env) Login(users *auth.Users, login, passcode string) (user *auth.User, err error) {
	e.yield(func() { user, err = users.Login(e.session.ctx, e.session.conn.Remote(), login, passcode) })
	return user, err
}

func (e *env) Overdue() bool   { return time.Since(e.started) > jobTime }
func (e *env) Abandoned() bool { return e.session.ctx.Err() != nil }
