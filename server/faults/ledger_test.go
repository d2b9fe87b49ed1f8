package faults

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
)

// A place is one message in one queue. Messages are told apart by their bodies.
type place struct{ queue, body string }

func (p place) String() string { return fmt.Sprintf("%.24q in %s", p.body, p.queue) }

// A change is what one request does, all of it or none.
type change struct {
	actor          string
	adds, removes  []place
	certain, ended bool // it was confirmed, or its message was seen; it was refused
}

// ledger is the oracle. Clients note each change before they ask for it, and what they are told of it.
type ledger struct {
	mu      sync.Mutex
	changes []*change
	adder   map[place]*change
	remover map[place]*change
}

func newLedger() *ledger { return &ledger{adder: map[place]*change{}, remover: map[place]*change{}} }

func (l *ledger) begin(actor string, adds, removes []place) *change {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.add(&change{actor: actor, adds: adds, removes: removes})
}

func (l *ledger) add(c *change) *change {
	l.changes = append(l.changes, c)
	for _, p := range c.adds {
		l.adder[p] = c
	}
	for _, p := range c.removes {
		l.remover[p] = c
	}
	return c
}

func (l *ledger) confirmed(c *change) {
	l.mu.Lock()
	defer l.mu.Unlock()
	c.certain = true
}

func (l *ledger) refused(c *change) {
	l.mu.Lock()
	defer l.mu.Unlock()
	c.ended = true
}

// delivered holds a delivery against the ledger. What a consumer has seen counts as confirmed.
func (l *ledger) delivered(p place) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	adder, remover := l.adder[p], l.remover[p]
	switch {
	case adder == nil || adder.ended:
		return fmt.Errorf("%v was invented", p)
	case remover != nil && remover.certain:
		return fmt.Errorf("%v came back after it was settled", p)
	}
	adder.certain = true
	return nil
}

// copyDuring returns the ledger as it is throughout a call of during.
func (l *ledger) copyDuring(during func()) *ledger {
	l.mu.Lock()
	defer l.mu.Unlock()
	during()
	twin := newLedger()
	for _, c := range l.changes {
		twin.add(new(*c))
	}
	return twin
}

// audit holds every queue's messages against the ledger, and decides each change that was in doubt.
func (l *ledger) audit(queues map[string][]string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	found := map[place]bool{}
	for queue, bodies := range queues {
		for _, body := range bodies {
			if found[place{queue, body}] {
				return fmt.Errorf("%v is there twice", place{queue, body})
			}
			found[place{queue, body}] = true
		}
	}
	due := map[place]int{} // by the order of their changes
	for i, c := range l.changes {
		if err := c.decide(found); err != nil {
			return err
		}
		for _, p := range c.adds {
			if c.certain {
				due[p] = i
			}
		}
		for _, p := range c.removes {
			if c.certain {
				delete(due, p)
			}
		}
	}
	for p := range due {
		if !found[p] {
			return fmt.Errorf("%v was lost", p)
		}
	}
	return l.auditOrder(queues, due)
}

func (c *change) decide(found map[place]bool) error {
	if c.certain || c.ended {
		return nil
	}
	done := 0
	for i, p := range slices.Concat(c.adds, c.removes) {
		if found[p] == (i < len(c.adds)) {
			done++
		}
	}
	if c.certain, c.ended = done > 0, done == 0; c.certain && done < len(c.adds)+len(c.removes) {
		return fmt.Errorf("the change that adds %v and removes %v is torn", c.adds, c.removes)
	}
	return nil
}

func (l *ledger) auditOrder(queues map[string][]string, due map[place]int) error {
	for _, queue := range slices.Sorted(maps.Keys(queues)) {
		last := map[string]int{}
		for _, body := range queues[queue] {
			p := place{queue, body}
			i, ok := due[p]
			switch {
			case !ok && l.remover[p] != nil:
				return fmt.Errorf("%v came back after it was settled", p)
			case !ok:
				return fmt.Errorf("%v was invented", p)
			case i < last[l.changes[i].actor]:
				return fmt.Errorf("%v is out of order", p)
			}
			last[l.changes[i].actor] = i
		}
	}
	return nil
}

func TestTheOracleFindsEachKindOfWrong(t *testing.T) {
	for held, want := range map[string]string{
		"b c|": "", "c|b1 b2": "", "b c d|": "",
		"b|": "lost", "a b c|": "came back", "b c e|": "invented", "b c x|": "invented", "b c c|": "twice",
		"c b|": "out of order", "c|b1": "torn", "b c|b1 b2": "torn", "c|": "torn",
	} {
		l := newLedger()
		for _, body := range []string{"a", "b", "c"} {
			l.confirmed(l.begin("producer", []place{{"in", body}}, nil))
		}
		l.begin("producer", []place{{"in", "d"}}, nil)
		l.refused(l.begin("producer", []place{{"in", "e"}}, nil))
		l.confirmed(l.begin("worker", nil, []place{{"in", "a"}}))
		l.begin("worker", []place{{"out", "b1"}, {"out", "b2"}}, []place{{"in", "b"}})
		in, out, _ := strings.Cut(held, "|")
		err := l.audit(map[string][]string{"in": strings.Fields(in), "out": strings.Fields(out)})
		if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %q", held, err, want)
		}
	}
}
