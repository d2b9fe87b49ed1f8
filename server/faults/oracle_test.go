package faults

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
)

// An entry is one message in one queue. Messages are told apart by their bodies.
type entry struct{ queue, body string }

func (p entry) String() string { return fmt.Sprintf("%.24q in %s", p.body, p.queue) }

// A change is what one request does, all of it or none.
type change struct {
	actor             string
	adds, removes     []entry
	certain, rejected bool // certain: the change was confirmed, or its message was seen; rejected: it had no effect
}

// oracle knows what the queues must hold. Clients record each change before they request it, and then the server's
// answer.
type oracle struct {
	mu      sync.Mutex
	changes []*change
	adder   map[entry]*change
	remover map[entry]*change
}

func newOracle() *oracle { return &oracle{adder: map[entry]*change{}, remover: map[entry]*change{}} }

func (o *oracle) begin(actor string, adds, removes []entry) *change {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.add(&change{actor: actor, adds: adds, removes: removes})
}

func (o *oracle) add(c *change) *change {
	o.changes = append(o.changes, c)
	for _, p := range c.adds {
		o.adder[p] = c
	}
	for _, p := range c.removes {
		o.remover[p] = c
	}
	return c
}

func (o *oracle) confirmed(c *change) {
	o.mu.Lock()
	defer o.mu.Unlock()
	c.certain = true
}

func (o *oracle) refused(c *change) {
	o.mu.Lock()
	defer o.mu.Unlock()
	c.rejected = true
}

// delivered checks a delivery against the oracle. A message that a consumer has seen counts as confirmed.
func (o *oracle) delivered(p entry) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	adder, remover := o.adder[p], o.remover[p]
	switch {
	case adder == nil || adder.rejected:
		return fmt.Errorf("%v was invented", p)
	case remover != nil && remover.certain:
		return fmt.Errorf("%v came back after it was settled", p)
	}
	adder.certain = true
	return nil
}

// copyDuring returns a copy of the oracle, which cannot change while during runs.
func (o *oracle) copyDuring(during func()) *oracle {
	o.mu.Lock()
	defer o.mu.Unlock()
	during()
	clone := newOracle()
	for _, c := range o.changes {
		clone.add(new(*c))
	}
	return clone
}

// audit checks every queue's messages against the oracle, and decides each change that was in doubt.
func (o *oracle) audit(queues map[string][]string) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	found := map[entry]bool{}
	for queue, bodies := range queues {
		for _, body := range bodies {
			if found[entry{queue, body}] {
				return fmt.Errorf("%v is there twice", entry{queue, body})
			}
			found[entry{queue, body}] = true
		}
	}
	expected := map[entry]int{} // by the order of their changes
	for i, c := range o.changes {
		if err := c.decide(found); err != nil {
			return err
		}
		for _, p := range c.adds {
			if c.certain {
				expected[p] = i
			}
		}
		for _, p := range c.removes {
			if c.certain {
				delete(expected, p)
			}
		}
	}
	for p := range expected {
		if !found[p] {
			return fmt.Errorf("%v was lost", p)
		}
	}
	return o.auditOrder(queues, expected)
}

func (c *change) decide(found map[entry]bool) error {
	if c.certain || c.rejected {
		return nil
	}
	done := 0
	for i, p := range slices.Concat(c.adds, c.removes) {
		if found[p] == (i < len(c.adds)) {
			done++
		}
	}
	c.certain, c.rejected = done > 0, done == 0
	if c.certain && done < len(c.adds)+len(c.removes) {
		return fmt.Errorf("the change that adds %v and removes %v is torn", c.adds, c.removes)
	}
	return nil
}

func (o *oracle) auditOrder(queues map[string][]string, expected map[entry]int) error {
	for _, queue := range slices.Sorted(maps.Keys(queues)) {
		last := map[string]int{}
		for _, body := range queues[queue] {
			p := entry{queue, body}
			i, ok := expected[p]
			switch {
			case !ok && o.remover[p] != nil:
				return fmt.Errorf("%v came back after it was settled", p)
			case !ok:
				return fmt.Errorf("%v was invented", p)
			case i < last[o.changes[i].actor]:
				return fmt.Errorf("%v is out of order", p)
			}
			last[o.changes[i].actor] = i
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
		o := newOracle()
		for _, body := range []string{"a", "b", "c"} {
			o.confirmed(o.begin("producer", []entry{{"in", body}}, nil))
		}
		o.begin("producer", []entry{{"in", "d"}}, nil)
		o.refused(o.begin("producer", []entry{{"in", "e"}}, nil))
		o.confirmed(o.begin("worker", nil, []entry{{"in", "a"}}))
		o.begin("worker", []entry{{"out", "b1"}, {"out", "b2"}}, []entry{{"in", "b"}})
		in, out, _ := strings.Cut(held, "|")
		err := o.audit(map[string][]string{"in": strings.Fields(in), "out": strings.Fields(out)})
		if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %q", held, err, want)
		}
	}
}
