package server

import (
	"fmt"
	"math"
	"runtime/debug"
	"sync"
	"time"

	"github.com/wompmq/womp/server/broker"
)

// inlineRounds is how many times a goroutine that came for something else writes
// and reports back, before it leaves the rest to a goroutine of its own.
const inlineRounds = 4

// inlineOutputs is how many it writes. More are worth a hand-off, as it can
// then read or sync the next batch while another core encodes this one.
const inlineOutputs = 64

// A turn is the work that follows one hold of the lock.
type turn struct {
	broker.Effects
	renderer broker.Renderer
	fanOut   fanOut
	written  []written
}

type written struct {
	conn *broker.Conn
	ok   bool
}

func (t *turn) outputs() (n int) {
	for _, w := range t.Writes {
		n += len(w.Outputs)
	}
	return n
}

var turns = sync.Pool{New: func() any { return &turn{} }}

func (s *Server) now() broker.Time {
	now := time.Now()
	steady := now.Sub(s.started)
	if s.clock != nil {
		now = s.clock()
	}
	return broker.Time{Wall: now.UnixMilli(), Steady: steady.Milliseconds()}
}

// step gives the broker one input, and then carries out the effects on the same
// goroutine: a lone request is answered without a hand-off. It reports false,
// and does nothing, if the server has closed.
func (s *Server) step(input func(*broker.Broker)) bool {
	t := turns.Get().(*turn)
	running := s.locked(t, input)
	if t.outputs() > inlineOutputs {
		go s.carryOut(t, math.MaxInt)
	} else {
		s.carryOut(t, inlineRounds)
	}
	return running
}

func (s *Server) locked(t *turn, input func(*broker.Broker)) bool {
	s.mu.Lock()
	defer s.unlock()
	b := s.broker
	if b == nil {
		return false
	}
	now := s.now()
	b.Begin(now)
	input(b)
	b.End(&t.Effects)
	s.workers.running.Add(len(t.Jobs))
	if at := b.Deadline(); at < s.alarmAt {
		s.alarmAt = at
		s.alarm.Reset(time.Duration(at-now.Steady) * time.Millisecond)
	}
	if s.drained != nil && b.Connections() == 0 {
		close(s.drained)
		s.drained = nil
	}
	return true
}

// unlock turns a panic under the lock into one that no transport can recover:
// the broker's state is in doubt, and the journal is what can be trusted.
func (s *Server) unlock() {
	if cause := recover(); cause != nil {
		report := fmt.Sprintf("%v\n\n%s", cause, debug.Stack())
		go panic(report)
		select {}
	}
	s.mu.Unlock()
}

func (s *Server) tick() {
	s.step(func(b *broker.Broker) {
		s.alarmAt = math.MaxInt64
		b.Tick()
	})
}

func (s *Server) carryOut(t *turn, rounds int) {
	for ; ; rounds-- {
		if rounds == 0 && len(t.Writes) > 0 {
			go s.carryOut(t, math.MaxInt)
			return
		}
		for _, job := range t.Jobs {
			go s.work(job)
		}
		for _, w := range t.Writes {
			sessionOf(w.Conn).write(t, w.Outputs)
		}
		t.fanOut.reset()
		for _, c := range t.Resumed {
			sessionOf(c).signal()
		}
		for _, c := range t.Closed {
			sessionOf(c).closed()
		}
		if t.Reset(); len(t.written) == 0 {
			break
		}
		s.locked(t, func(b *broker.Broker) {
			for _, w := range t.written {
				b.Written(w.conn, w.ok)
			}
		})
		clear(t.written)
		t.written = t.written[:0]
	}
	t.renderer.Forget()
	turns.Put(t)
}
