package store

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/wompmq/womp/store/vfs"
)

const (
	testDir          = "data"
	testSegmentBytes = 4 << 10
	firstID          = 1 << 61
)

// scale returns short, or long when WOMP_SOAK=1.
func scale(short, long int) int {
	if os.Getenv("WOMP_SOAK") == "1" {
		return long
	}
	return short
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type modelEntry struct {
	queue             uint32
	meta, body, state string
}

// model is what a journal should hold.
type model struct {
	entries map[uint64]modelEntry
	values  map[string]string
}

func newModel() model { return model{map[uint64]modelEntry{}, map[string]string{}} }

func (m model) clone() model { return model{maps.Clone(m.entries), maps.Clone(m.values)} }

func (m model) equal(o model) bool {
	return maps.Equal(m.entries, o.entries) && maps.Equal(m.values, o.values)
}

func (m model) String() string {
	var s strings.Builder
	for _, id := range slices.Sorted(maps.Keys(m.entries)) {
		fmt.Fprintf(&s, "%d:%d/%q ", id-firstID, m.entries[id].queue, m.entries[id].state)
	}
	return fmt.Sprint(s.String(), m.values)
}

// contents reads all that a journal holds.
func contents(j *Journal) (model, error) {
	m, reader := newModel(), j.Reader()
	err := j.Entries(func(e Entry) error {
		body, err := reader.Read(e.ID)
		if _, twice := m.entries[e.ID]; err == nil && (twice || len(body) != e.Size) {
			err = fmt.Errorf("entry %d came twice, or with the wrong size", e.ID)
		}
		m.entries[e.ID] = modelEntry{e.Queue, string(e.Meta), body, string(e.State)}
		return err
	})
	if err != nil {
		return m, err
	}
	return m, j.Values(func(key, value string) error {
		if _, twice := m.values[key]; twice {
			return fmt.Errorf("key %q came twice", key)
		}
		m.values[key] = value
		return nil
	})
}

func expect(t testing.TB, j *Journal, want model) {
	t.Helper()
	got, err := contents(j)
	must(t, err)
	if !got.equal(want) {
		t.Fatalf("the journal holds\n%v\nand should hold\n%v", got, want)
	}
}

// workload makes random batches, and keeps the model after each.
type workload struct {
	random  *rand.Rand
	nextID  uint64
	made    map[uint64]modelEntry // every entry, even one that its own batch removed
	history []model               // history[n] follows the batch with sequence n
}

func newWorkload(seed uint64, start model) *workload {
	w := &workload{random: rand.New(rand.NewPCG(seed, 1)), nextID: firstID, history: []model{start}, made: map[uint64]modelEntry{}}
	for id := range start.entries {
		w.nextID = max(w.nextID, id+1<<20)
	}
	return w
}

func (w *workload) now() model { return w.history[len(w.history)-1] }

func (w *workload) text(maxBytes int) string {
	p := make([]byte, w.random.IntN(maxBytes+1))
	for i := range p {
		p[i] = byte('a' + w.random.IntN(26))
	}
	return string(p)
}

func (w *workload) batch() *Batch {
	b, m := new(Batch), w.now().clone()
	for range 1 + w.random.IntN(5) {
		w.change(b, m)
		maps.Copy(w.made, m.entries)
	}
	w.history = append(w.history, m)
	return b
}

func (w *workload) change(b *Batch, m model) {
	ids := slices.Sorted(maps.Keys(m.entries))
	var id uint64
	if len(ids) > 0 {
		// Mostly a recent one, so that a few grow old and have to be copied.
		id = ids[max(w.random.IntN(len(ids)), w.random.IntN(len(ids)), w.random.IntN(len(ids)))]
	}
	e := m.entries[id]
	switch n := w.random.IntN(20); {
	case n < 7 && len(ids) < 12 || len(ids) == 0:
		w.put(b, m)
	case n < 13:
		b.Remove(id)
		delete(m.entries, id)
	case n < 15:
		e.queue, e.state = w.random.Uint32N(300), w.text(3)
		b.Link(w.nextID, id, e.queue, []byte(e.state))
		m.entries[w.nextID] = e
		w.nextID++
		if n == 13 {
			b.Remove(id)
			delete(m.entries, id)
		}
	case n < 17:
		e.state = w.text(30)
		b.Mark(id, []byte(e.state))
		m.entries[id] = e
	case n < 19:
		key, value := fmt.Sprint("key", w.random.IntN(8)), w.text(20)
		b.Set(key, value)
		m.values[key] = value
	default:
		key := fmt.Sprint("key", w.random.IntN(8))
		b.Unset(key)
		delete(m.values, key)
	}
}

func (w *workload) put(b *Batch, m model) {
	e := modelEntry{meta: w.text(8), body: w.text(500)}
	switch w.random.IntN(80) {
	case 0:
		e.body = w.text(2 * testSegmentBytes)
	case 1:
		w.nextID += 1 << 33
	}
	queues := make([]uint32, 1+w.random.IntN(5)/3*w.random.IntN(3))
	id := w.nextID
	for i := range queues {
		queues[i] = w.random.Uint32N(300)
		e.queue = queues[i]
		m.entries[w.nextID] = e
		w.nextID++
	}
	b.Put(id, []byte(e.meta), e.body, queues)
}

// run drives a journal that has no goroutines: it appends batches, commits and
// does maintenance in an order that the seed decides. It stops early if the journal fails.
func (w *workload) run(j *Journal, batches int) {
	for batches > 0 && j.failure() == nil {
		switch n := w.random.IntN(20); {
		case n < 6:
			j.Append(w.batch(), true)
			batches--
		case n < 11:
			j.commit()
		case n < 19:
			j.maintain()
		case w.random.IntN(4) == 0:
			j.tick()
		}
	}
}

// matches checks that got is the state after some whole batch, no earlier than the confirmed one.
func (w *workload) matches(got model, confirmed uint64) error {
	if slices.ContainsFunc(w.history[confirmed:], got.equal) {
		return nil
	}
	return fmt.Errorf("recovered\n%v\nbut batch %d was confirmed, which left\n%v", got, confirmed, w.history[confirmed])
}

func options(disk *vfs.Memory) Options { return Options{FS: disk, SegmentBytes: testSegmentBytes} }

// openStepped opens a journal that does nothing unless the test makes it.
func openStepped(t testing.TB, disk *vfs.Memory) *Journal {
	t.Helper()
	j, err := open(testDir, options(disk))
	must(t, err)
	return j
}

// quiesce runs a stepped journal until it has nothing left to do.
func quiesce(t testing.TB, j *Journal) {
	t.Helper()
	for steps, quiet := 0, 0; quiet < 3; steps++ {
		j.Hurry()
		committed := j.commit()
		if worked, _ := j.maintain(); worked || committed || len(j.groups) > 0 && j.failure() == nil {
			quiet = 0
		} else {
			j.tick()
			quiet++
		}
		if steps > 100_000 {
			t.Fatal("the journal never comes to rest")
		}
	}
}

// recovered opens the disk, and returns what it holds.
func recovered(disk *vfs.Memory) (model, error) {
	j, err := open(testDir, options(disk))
	if err != nil {
		return model{}, err
	}
	defer j.Close()
	return contents(j)
}
