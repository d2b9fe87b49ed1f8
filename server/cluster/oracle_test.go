//go:build unix

package cluster_test

import (
	"errors"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/protocol"
)

// An oracle records what clients have been told of each send, and of each copy that the send makes.
type oracle struct {
	t *testing.T

	mu    sync.Mutex
	sends []*send // by id
}

// A send is a request that takes effect whole or not at all.
type send struct {
	copies             map[copyKey]*copyState
	confirmed, refused bool
}

// A copyKey names one message of a send in one queue.
type copyKey struct {
	queue string
	part  int
}

type copyState struct {
	size             int
	delivered, acked bool
}

// newSend records a send of messages with these sizes to each of the queues, and returns their bodies.
func (l *oracle) newSend(queues []string, sizes ...int) (s *send, bodies []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s = &send{copies: map[copyKey]*copyState{}}
	for part, size := range sizes {
		bodies = append(bodies, oracleBody(len(l.sends), part, size))
		for _, queue := range queues {
			s.copies[copyKey{queue, part}] = &copyState{size: size}
		}
	}
	l.sends = append(l.sends, s)
	return s, bodies
}

func oracleBody(id, part, size int) string {
	return strconv.Itoa(id) + " " + strconv.Itoa(part) + " " + strings.Repeat("x", size)
}

// answer records the outcome of a send. Any error but a refusal leaves the outcome unknown.
func (l *oracle) answer(s *send, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s.confirmed = err == nil
	s.refused = errors.Is(err, protocol.StoreFull) && !errors.Is(err, client.ErrUnknownOutcome)
}

// deliver records a delivery. It returns nil for a message that should not have come.
func (l *oracle) deliver(queue, body string) *copyState {
	l.mu.Lock()
	defer l.mu.Unlock()
	var state *copyState
	if fields := strings.SplitN(body, " ", 3); len(fields) == 3 {
		id, _ := strconv.Atoi(fields[0])
		part, _ := strconv.Atoi(fields[1])
		if id < len(l.sends) {
			state = l.sends[id].copies[copyKey{queue, part}]
		}
		if state != nil && body != oracleBody(id, part, state.size) {
			state = nil
		}
	}
	switch {
	case state == nil:
		l.t.Errorf("nobody sent %.30q to %s", body, queue)
	case state.acked:
		l.t.Errorf("%.30q came from %s again, after its acknowledgement was confirmed", body, queue)
	default:
		state.delivered = true
		return state
	}
	return nil
}

func (l *oracle) acknowledge(state *copyState) {
	l.mu.Lock()
	defer l.mu.Unlock()
	state.acked = true
}

// audit checks every send, once the broker is empty. It returns how many were confirmed and refused.
func (l *oracle) audit() (confirmed, refused int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for id, s := range l.sends {
		delivered := 0
		for _, state := range s.copies {
			if state.delivered {
				delivered++
			}
		}
		if whole := delivered == len(s.copies); s.confirmed && !whole || delivered > 0 && (s.refused || !whole) {
			l.t.Errorf("send %d (confirmed: %t, refused: %t) delivered %d of its %d copies", id, s.confirmed, s.refused, delivered, len(s.copies))
		}
		if s.confirmed {
			confirmed++
		} else if s.refused {
			refused++
		}
	}
	return confirmed, refused
}
