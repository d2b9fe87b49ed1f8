package store

import (
	"fmt"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/wompmq/womp/internal/testwait"
	"github.com/wompmq/womp/store/vfs"
)

// A diskShape is a backlog that lies still, and a flow that passes beside it.
type diskShape struct {
	stillBodyBytes, flowBodyBytes int
	values                        bool // the backlog is values rather than entries
	interleaved                   bool // the backlog arrives in the midst of the flow, a little in every segment
	subscribers                   int  // each still message has so many more entries, each with a state
}

// A pacedRun drives a stepped journal, and notes the most that it ever takes of the disk beside the reserve.
type pacedRun struct {
	diskShape
	t    *testing.T
	j    *Journal
	disk *vfs.Memory
	// starved gives compaction a step only while the journal lags, as when the flow is faster than compaction.
	starved bool

	nextID                  uint64
	stillBytes              int64
	flowBytes, peak, copied int64
}

const pacedSegmentBytes = 16 << 10

func newPacedRun(t *testing.T, shape diskShape, starved bool) *pacedRun {
	r := &pacedRun{diskShape: shape, t: t, disk: vfs.NewMemory(), starved: starved}
	var err error
	r.j, err = open(testDir, Options{FS: r.disk, SegmentBytes: pacedSegmentBytes})
	must(t, err)
	t.Cleanup(func() { r.j.Close() })
	return r
}

func (r *pacedRun) commit() {
	for r.j.commit() {
	}
	r.peak = max(r.peak, r.disk.Used()-r.j.reserve.size())
}

// append is a writer that heeds Lagging.
func (r *pacedRun) append(b *Batch) {
	r.j.Append(b, true)
	r.commit()
	for steps, worked := 0, true; worked || r.j.Lagging(); steps++ {
		end := r.j.end
		if r.starved && !r.j.Lagging() {
			worked = r.maintainWithoutCompacting()
		} else {
			worked, _ = r.j.maintain()
		}
		r.copied += max(0, r.j.end-end-frameHeaderBytes)
		r.commit()
		if steps > 100_000 {
			r.t.Fatal("the writer waits for ever")
		}
	}
}

func (r *pacedRun) maintainWithoutCompacting() (worked bool) {
	for _, step := range []func() (bool, error){r.j.deleteRetired, r.j.retire, r.j.prepare, r.j.summarise} {
		stepped, err := step()
		must(r.t, err)
		worked = worked || stepped
	}
	return worked
}

// addStill adds about a sixteenth of a segment to the backlog, or one message.
func (r *pacedRun) addStill() {
	var b Batch
	body := strings.Repeat("s", r.stillBodyBytes)
	for b.Len() < pacedSegmentBytes/16 {
		if r.values {
			b.Set(fmt.Sprint("key", r.nextID), body)
		} else {
			b.Put(r.nextID, nil, body, make([]uint32, 1+r.subscribers))
		}
		r.nextID++
		for range r.subscribers {
			b.Mark(r.nextID, []byte("a topic's name"))
			r.nextID++
		}
	}
	r.stillBytes += int64(b.Len())
	r.append(&b)
}

func (r *pacedRun) flow() {
	var puts, removals Batch
	for body := strings.Repeat("f", r.flowBodyBytes); puts.Len() < pacedSegmentBytes/8; r.nextID++ {
		puts.Put(r.nextID, nil, body, []uint32{1})
		removals.Remove(r.nextID)
	}
	r.flowBytes += int64(puts.Len() + removals.Len())
	r.append(&puts)
	r.append(&removals)
}

// bound is the formula of docs/storage.md.
func (r *pacedRun) bound() int64 {
	c := &r.j.catalog
	largestRequest := int64(max(r.stillBodyBytes, r.flowBodyBytes, pacedSegmentBytes/8))
	return 2*r.stillBytes + 50*int64(c.entries.count) + c.valueBytes + 2*c.states.bytes + 11*pacedSegmentBytes/2 + 3*largestRequest
}

func TestTheDiskHoldsAboutTwiceTheBacklog(t *testing.T) {
	t.Parallel()
	for name, shape := range map[string]diskShape{
		"medium bodies":                   {stillBodyBytes: 1000, flowBodyBytes: 1000},
		"bodies larger than a segment":    {stillBodyBytes: 30_000, flowBodyBytes: 30_000},
		"bodies of a fifth of a segment":  {stillBodyBytes: 3400, flowBodyBytes: 3400},
		"tiny bodies":                     {stillBodyBytes: 10, flowBodyBytes: 10},
		"a tiny flow beside large bodies": {stillBodyBytes: 4000, flowBodyBytes: 10},
		"a large flow beside tiny bodies": {stillBodyBytes: 10, flowBodyBytes: 10_000},
		"a backlog in every segment":      {stillBodyBytes: 1000, flowBodyBytes: 1000, interleaved: true},
		"many small values":               {stillBodyBytes: 10, flowBodyBytes: 1000, values: true},
		"fan-out with states":             {stillBodyBytes: 100, flowBodyBytes: 1000, subscribers: 20},
	} {
		for pace, starved := range map[string]bool{"a flow faster than compaction": true, "a slow flow": false} {
			t.Run(name+", "+pace, func(t *testing.T) {
				t.Parallel()
				r, largest := newPacedRun(t, shape, starved), scale(16, 400)
				if min(shape.stillBodyBytes, shape.flowBodyBytes) < 1000 {
					largest = scale(6, 400) // small records take long
				}
				for _, segments := range []int64{2, int64(largest)} {
					for r.stillBytes < segments*pacedSegmentBytes {
						r.addStill()
						if r.interleaved {
							r.flow()
						}
					}
					r.flowBytes, r.copied = 0, 0
					for r.flowBytes < 3*r.stillBytes+6*pacedSegmentBytes {
						r.flow()
					}
					if r.peak > r.bound() {
						t.Errorf("a backlog of %d bytes took %d of the disk, and may take %d", r.stillBytes, r.peak, r.bound())
					}
					if r.copied > 3*r.flowBytes {
						t.Errorf("compaction copied %d bytes beside a flow of %d", r.copied, r.flowBytes)
					}
				}
			})
		}
	}
}

func TestAQueueThatIsConsumedInOrderIsNeverCopiedOrHeldUp(t *testing.T) {
	for _, bodyBytes := range []int{50, 1000} {
		r := newPacedRun(t, diskShape{}, false)
		depth := uint64(10 * pacedSegmentBytes / bodyBytes)
		for id := uint64(0); id < 4*depth; {
			var b Batch
			for ; b.Len() < 2000; id++ {
				b.Put(depth+id, nil, strings.Repeat("x", bodyBytes), []uint32{1})
				b.Remove(id)
			}
			r.append(&b)
			if r.j.pacing.debt > 0 || r.copied > 0 {
				t.Fatalf("with bodies of %d bytes, compaction has copied %d bytes and owes %d", bodyBytes, r.copied, r.j.pacing.debt)
			}
		}
	}
}

func TestWritersDoNotWaitForACompactionThatCannotGoOn(t *testing.T) {
	for name, obstruct := range map[string]func(*pacedRun){
		"the disk is full": func(r *pacedRun) { r.disk.SetCapacity(r.disk.Used()) },
		"reads fail": func(r *pacedRun) {
			r.disk.Intercept(func(c vfs.Call) error { return map[vfs.Op]error{vfs.OpRead: syscall.EIO}[c.Op] })
		},
	} {
		r := newPacedRun(t, diskShape{stillBodyBytes: 1000}, false)
		for r.stillBytes < 10*pacedSegmentBytes {
			r.addStill()
		}
		for ; !r.j.Lagging(); r.nextID++ {
			r.j.Append(put(r.nextID, strings.Repeat("x", 1000)), true)
			r.j.Append(remove(r.nextID), true)
			r.commit()
		}
		obstruct(r)
		for range 30 {
			r.j.maintain()
		}
		if r.j.Lagging() {
			t.Errorf("%s, and writers still wait", name)
		}
	}
}

func TestOnCommitSaysWhenTheLagHasEnded(t *testing.T) {
	var j *Journal
	var sawNoLag atomic.Bool
	o := options(vfs.NewMemory())
	o.OnCommit = func(uint64) { sawNoLag.Store(!j.Lagging()) }
	j = mustOpen(t, testDir, o)
	j.Append(put(0, "still"), true)
	j.maintenance.paused.Lock()
	for id := uint64(1); !j.Lagging(); id++ {
		j.Append(put(id, strings.Repeat("x", 500)), true)
		awaitCommit(t, j, j.Append(remove(id), true))
	}
	testwait.Until(t, "the last commit to be reported", func() bool {
		awaitCommit(t, j, j.Append(new(Batch), true))
		return !sawNoLag.Load()
	})
	j.maintenance.paused.Unlock()
	testwait.Until(t, "the end of the lag to be reported", sawNoLag.Load)
}
