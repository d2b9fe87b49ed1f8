package server

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"runtime/debug"
	"sync"
	"time"

	"github.com/wompmq/womp/server/broker"
)

// inlineRounds is how many rounds of writes the goroutine that called step does itself. After that, a new
// goroutine takes over.
const inlineRounds = 4

// inlineOutputs is the most outputs that the goroutine that called step writes itself. More outputs go to a new
// goroutine, so that the caller can read or sync the next batch while another core encodes this one.
const inlineOutputs = 64

// A turn is the work that follows one hold of the lock.
type turn struct {
	broker.Effects
	renderer broker.Renderer
	fanOut   fanOut
	written  []written
}

// written is the outcome of a broker.Write.
type written struct {
	conn *broker.Conn
	err  error
}

func (w written) report(b *broker.Broker) {
	lost := errors.Is(w.err, ErrOutputLost)
	if lost {
		b.LoseOutput(w.conn)
	}
	b.Written(w.conn, w.err == nil)
	if w.err != nil && !lost {
		b.Close(w.conn) // also one that had lost its output before
	}
}

func (t *turn) outputs() (n int) {
	for _, w := range t.Writes {
		n += len(w.Outputs)
	}
	return n
}

var turns = sync.Pool{New: func() any { return &turn{} }}

func (s *Server) timeAt(now time.Time) broker.Time {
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
		go s.runEffects(t, math.MaxInt)
	} else {
		s.runEffects(t, inlineRounds)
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
	began := time.Now()
	now := s.timeAt(began)
	b.Begin(now)
	input(b)
	b.End(&t.Effects)
	s.workers.running.Add(len(t.Jobs))
	if at := b.Deadline(); at < s.timerAt {
		s.timerAt = at
		s.timer.Reset(time.Duration(at-now.Steady) * time.Millisecond)
	}
	if s.drained != nil && b.Connections() == 0 && !b.Busy() {
		close(s.drained)
		s.drained = nil
	}
	if s.observeLock != nil {
		s.observeLock(time.Since(began))
	}
	return true
}

// unlock releases the lock. After a panic under the lock it ends the process instead, with a panic that no
// transport can recover: the broker's state may be inconsistent, and only the journal can be trusted.
func (s *Server) unlock() {
	if cause := recover(); cause != nil {
		report := fmt.Sprintf("%v\n\n%s", cause, debug.Stack())
		go panic(report)
		select {}
	}
	s.mu.Unlock()
}

func (s *Server) tick() {
	runtime.Gosched() // postponed work sets the timer again at once, and must not keep the lock from those who wait for it
	s.step(func(b *broker.Broker) {
		s.timerAt = math.MaxInt64
		b.Tick()
	})
}

func (s *Server) runEffects(t *turn, rounds int) {
	for ; ; rounds-- {
		if rounds == 0 && len(t.Writes) > 0 {
			go s.runEffects(t, math.MaxInt)
			return
		}
		for _, job := range t.Jobs {
			go s.work(job)
		}
		for _, w := range t.Writes {
			sessionOf(w.Conn).write(t, w.Outputs)
		}
		t.fanOut.resetIfFull()
		for _, c := range t.Resumed {
			sessionOf(c).signal()
		}
		for _, c := range t.Closed {
			sessionOf(c).closed()
		}
		t.Reset()
		if len(t.written) == 0 {
			break
		}
		s.locked(t, func(b *broker.Broker) {
			for _, w := range t.written {
				w.report(b)
			}
		})
		clear(t.written)
		t.written = t.written[:0]
	}
	t.fanOut.reset()
	t.renderer.Forget()
	turns.Put(t)
}
