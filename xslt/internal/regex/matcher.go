package regex

import (
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/wompmq/womp/xslt/internal/budget"
)

type action uint8

const (
	restore action = iota // put position back into the register at address
	resume                // go on at address and position
	shorten               // give back one character of an opClass, down to the position limit
	extend                // take one more character for an opClass, which may take limit more
)

// A frame says what to do when the match fails.
type frame struct {
	action          action
	address         int32
	position, limit int
}

const (
	frameBytes = 24
	// pooledFrames is the size of stack that costs the budget nothing.
	pooledFrames = 128
)

type matcher struct {
	re        *Regexp
	budget    *budget.Budget
	text      string
	registers []int
	stack     []frame
	// visited has a bit for each instruction and position. It is made only once
	// the search has failed often enough to pay for it, and from then on no
	// choice is tried twice, so that the time is not exponential.
	visited  []uint8
	failures int
	kept     int // bytes
}

// Without the pool, each call of fn:matches would allocate a stack.
var matchers = sync.Pool{New: func() any { return &matcher{stack: make([]frame, 0, pooledFrames)} }}

func newMatcher(re *Regexp, b *budget.Budget, text string) *matcher {
	m := matchers.Get().(*matcher)
	m.re, m.budget, m.text = re, b, text
	m.registers = slices.Grow(m.registers[:0], re.registers)[:re.registers]
	return m
}

func (m *matcher) release() {
	m.budget.Keep(-m.kept)
	if cap(m.stack) == pooledFrames && cap(m.registers) <= pooledFrames {
		*m = matcher{registers: m.registers, stack: m.stack}
		matchers.Put(m)
	}
}

func (m *matcher) keep(bytes int) {
	m.kept += bytes
	m.budget.Keep(bytes)
}

func (m *matcher) push(f frame) {
	if len(m.stack) == cap(m.stack) {
		m.keep(len(m.stack) * frameBytes)
		m.stack = append(make([]frame, 0, 2*len(m.stack)), m.stack...)
	}
	m.stack = append(m.stack, f)
}

func (m *matcher) set(register int32, value int) {
	m.push(frame{action: restore, address: register, position: m.registers[register]})
	m.registers[register] = value
}

func (m *matcher) visitedBytes() int { return len(m.re.program)*(len(m.text)+1)/8 + 1 }

// revisit marks a choice as tried, and reports whether it was tried before.
func (m *matcher) revisit(address int32, position int) bool {
	if m.visited == nil {
		return false
	}
	i := position*len(m.re.program) + int(address)
	before := m.visited[i/8]
	m.visited[i/8] |= 1 << (i % 8)
	return m.visited[i/8] == before
}

// search finds the first match at or after from, and leaves it in the registers.
func (m *matcher) search(from int) bool {
	for i := range m.registers {
		m.registers[i] = -1
	}
	if m.visited != nil {
		m.keep(-len(m.visited))
	}
	m.stack, m.visited, m.failures = m.stack[:0], nil, 0
	for start := m.candidate(from); start >= 0; {
		if end, matched := m.run(start); matched {
			m.registers[0], m.registers[1] = start, end
			return true
		}
		// A pattern such as \s+$ that fails at the start of a run fails all through the run.
		if first := &m.re.program[0]; first.op == opClass && first.max == unbounded {
			start, _ = m.take(first.class, start, unbounded)
		}
		if start == len(m.text) {
			break
		}
		_, width := utf8.DecodeRuneInString(m.text[start:])
		start = m.candidate(start + width)
	}
	return false
}

// candidate returns the first position, at or after from, that the first
// instruction does not rule out. It returns -1 if there is none.
func (m *matcher) candidate(from int) int {
	switch first := &m.re.program[0]; {
	case first.op == opText:
		if i := strings.Index(m.text[from:], first.text); i >= 0 {
			return from + i
		}
		return -1
	case first.op == opLineStart && !m.re.flags.multiline && from > 0:
		return -1
	case first.op == opClass && first.min > 0:
		for from < len(m.text) && m.text[from] < utf8.RuneSelf && !first.class.containsASCII(m.text[from]) {
			from++
		}
	}
	return from
}

// run tries to match from one position.
func (m *matcher) run(position int) (end int, matched bool) {
	text, address := m.text, int32(0)
	for {
		m.budget.Tick()
		in, next, ok := &m.re.program[address], address+1, true
		switch in.op {
		case opMatch:
			return position, true
		case opText:
			ok = strings.HasPrefix(text[position:], in.text)
			position += len(in.text)
		case opClass:
			position, ok = m.repeatClass(in, address, position)
		case opLineStart:
			ok = position == 0 || m.re.flags.multiline && text[position-1] == '\n' && position < len(text)
		case opLineEnd:
			ok = position == len(text)
			if m.re.flags.multiline {
				ok = ok && !strings.HasSuffix(text, "\n") || !ok && text[position] == '\n'
			}
		case opBackReference:
			position, ok = m.repeatGroup(in.register, position)
		case opSave:
			m.set(in.register, position)
		case opJump:
			next = in.target
		case opFork:
			next, ok = m.fork(in, address, position)
		case opLoopStart:
			m.set(in.register, 0)
			m.set(in.register+1, -1)
		case opLoopTest:
			if turns := m.registers[in.register]; turns == in.max || m.registers[in.register+1] == position {
				next = in.target
			} else if turns >= in.min {
				next, ok = m.fork(in, address, position)
			}
		case opLoopEnter:
			m.set(in.register, m.registers[in.register]+1)
			m.set(in.register+1, position)
		}
		if !ok {
			next, position, ok = m.backtrack()
		}
		if !ok {
			return 0, false
		}
		address = next
	}
}

func (m *matcher) fork(in *instruction, address int32, position int) (next int32, ok bool) {
	if m.revisit(address, position) {
		return 0, false
	}
	first, second := address+1, in.target
	if in.reluctant {
		first, second = second, first
	}
	m.push(frame{action: resume, address: second, position: position})
	return first, true
}

// take passes over at most limit members of a class.
func (m *matcher) take(c *class, position, limit int) (end, count int) {
	for ; count < limit; count++ {
		width := c.width(m.text, position)
		if width == 0 {
			break
		}
		m.budget.Tick()
		position += width
	}
	return position, count
}

func (m *matcher) repeatClass(in *instruction, address int32, position int) (end int, ok bool) {
	shortest, count := m.take(in.class, position, in.min)
	switch {
	case count < in.min:
		return 0, false
	case in.min == in.max:
		return shortest, true
	case m.revisit(address, position):
		return 0, false
	case in.reluctant:
		m.push(frame{extend, address, shortest, in.max - in.min})
		return shortest, true
	}
	end, _ = m.take(in.class, shortest, in.max-in.min)
	if end > shortest {
		m.push(frame{shorten, address, end, shortest})
	}
	return end, true
}

// repeatGroup matches a back-reference. A group that took no part is empty.
func (m *matcher) repeatGroup(register int32, position int) (end int, ok bool) {
	start, stop := m.registers[register], m.registers[register+1]
	if start < 0 || stop < start {
		return position, true
	}
	captured := m.text[start:stop]
	if !m.re.flags.caseless {
		return position + len(captured), strings.HasPrefix(m.text[position:], captured)
	}
	end, _ = m.take(anyCharacter(), position, utf8.RuneCountInString(captured))
	return end, strings.EqualFold(m.text[position:end], captured)
}

// backtrack returns the latest alternative that is left.
func (m *matcher) backtrack() (address int32, position int, ok bool) {
	const freeFailures = 1000
	m.failures++
	if m.failures > freeFailures && m.visited == nil && m.re.stateless && m.failures > m.visitedBytes() {
		m.keep(m.visitedBytes())
		m.visited = make([]uint8, m.visitedBytes())
	}
	for len(m.stack) > 0 {
		f := m.stack[len(m.stack)-1]
		m.stack = m.stack[:len(m.stack)-1]
		switch f.action {
		case restore:
			m.registers[f.address] = f.position
		case resume:
			return f.address, f.position, true
		case shorten:
			_, width := utf8.DecodeLastRuneInString(m.text[f.limit:f.position])
			f.position -= width
			if f.position > f.limit {
				m.push(f)
			}
			return f.address + 1, f.position, true
		case extend:
			if width := m.re.program[f.address].class.width(m.text, f.position); width > 0 && f.limit > 0 {
				m.push(frame{extend, f.address, f.position + width, f.limit - 1})
				return f.address + 1, f.position + width, true
			}
		}
	}
	return 0, 0, false
}
