package faults

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/wompmq/womp/protocol"
	core "github.com/wompmq/womp/server/broker"
	"github.com/wompmq/womp/store"
	"github.com/wompmq/womp/store/vfs"
)

const firstSummary = "0000000001.summary"

// stoppedDisk holds a backlog over several segments. The first segment has a summary. It holds every queue's
// definition, the message whose body is in marked, and the acknowledgement of the message whose body is in
// settled.
type stoppedDisk struct {
	*vfs.Memory
	oracle          *oracle
	marked, settled string
	ackAt           int // an offset within the record of that acknowledgement
}

func stopWithABacklog(t *testing.T) stoppedDisk {
	d := stoppedDisk{Memory: smallDisk(), oracle: newOracle()}
	b := startOn(t, d.Memory)
	a := d.oracle.actor(t, b.address, "first")
	a.keepOld()
	must(t, a.round(100))
	must(t, a.produce(3, 1000, left))
	r, taken, err := a.take(left)
	must(t, err)
	must(t, a.do(nil, taken, acknowledgement(protocol.Ack, r)))
	d.ackAt = len(bytes.TrimRight(read(t, d.Memory, firstSegment), "\x00")) - 1
	queues, err := a.contents()
	must(t, err)
	d.settled, d.marked = r.Body, queues[left][1]
	for read(t, d.Memory, firstSummary) == nil {
		must(t, a.produce(1, 64*kib, in))
	}
	must(t, b.stop())
	return d
}

func flip(at func(content []byte) int) func([]byte) []byte {
	return func(content []byte) []byte {
		content[at(content)] ^= 4
		return content
	}
}

func remove([]byte) []byte { return nil }

// salvage checks that a server refuses the damage, at its start or on meeting it, and never shows a wrong state.
// It returns what a server holds after a salvage.
func (d stoppedDisk) salvage(t *testing.T, disk *vfs.Memory) (*store.Report, map[string][]string, *rawClient) {
	t.Helper()
	b, err := tryStart(options(disk.Clone(), "data"))
	if err == nil {
		audit := d.oracle.auditAt(b.address)
		if err = b.stop(); err == nil {
			must(t, audit) // the summary stood in for what is damaged
		} else if !errors.Is(audit, protocol.StoreFailed) {
			t.Fatalf("the client that met the damage was told %v", audit)
		}
	}
	if err != nil && (!errors.As(err, new(*store.DamageError)) || !strings.Contains(err.Error(), "womp check --data data --salvage")) {
		t.Fatalf("the server stopped with %v", err)
	}
	report, err := store.Salvage("data", store.Options{FS: disk}, func(report *store.Report, batch *store.Batch) error {
		core.TakeInventory(report).Mend(batch)
		return nil
	})
	if err != nil || len(report.Damage) == 0 {
		t.Fatalf("the salvage found no damage: %v", err)
	}
	w := dial(t, startOn(t, disk.Crash(0)).address)
	queues, err := w.contents()
	must(t, err)
	return report, queues, w
}

// auditExcept checks queues against the oracle, as if the lost messages had been acknowledged.
func (d stoppedDisk) auditExcept(queues map[string][]string, lost ...entry) error {
	model := d.oracle.copyDuring(func() {})
	model.confirmed(model.begin("salvage", nil, lost))
	return model.audit(queues)
}

func TestAFlippedBitStopsTheServerAndASalvageAccountsForIt(t *testing.T) {
	d := stopWithABacklog(t)
	bare := edit(t, d.Memory, firstSummary, remove)
	body := func(content []byte) int { return bytes.Index(content, []byte(d.marked)) + 500 }
	for name, start := range map[string]*vfs.Memory{"summarised": d.Memory, "bare": bare} {
		t.Run("body, "+name, func(t *testing.T) {
			report, queues, _ := d.salvage(t, edit(t, start, firstSegment, flip(body)))
			if len(report.Lost) != 1 || len(report.Unread) > 0 {
				t.Fatalf("the salvage reports %+v", report)
			}
			if destination, id, _ := core.TakeInventory(report).Describe(report.Lost[0]); destination != left || id == "" {
				t.Errorf("it lost the message %q in %s", id, destination)
			}
			must(t, d.auditExcept(queues, entry{left, d.marked}))
		})
		for part, at := range map[string]int{"segment header": 15, "frame header": 50} {
			t.Run(part+", "+name, func(t *testing.T) {
				_, queues, _ := d.salvage(t, edit(t, start, firstSegment, flip(func([]byte) int { return at })))
				must(t, d.auditExcept(queues))
			})
		}
	}
	ack := flip(func([]byte) int { return d.ackAt })
	t.Run("acknowledgement, summarised", func(t *testing.T) {
		_, queues, _ := d.salvage(t, edit(t, d.Memory, firstSegment, ack))
		must(t, d.auditExcept(queues))
	})
	t.Run("acknowledgement, bare", func(t *testing.T) {
		report, queues, _ := d.salvage(t, edit(t, bare, firstSegment, ack))
		if len(report.Unread) != 1 || queues[left][0] != d.settled {
			t.Fatalf("a message whose acknowledgement is unread must come again, with a warning: %+v", report.Unread)
		}
		queues[left] = queues[left][1:]
		must(t, d.auditExcept(queues))
	})
}

func TestAConsumerThatMeetsADamagedBodyIsToldAndGetsNothing(t *testing.T) {
	d := stopWithABacklog(t)
	disk := edit(t, d.Memory, firstSegment, flip(func(content []byte) int { return bytes.Index(content, []byte(d.marked)) }))
	w := dial(t, startOn(t, disk).address)
	w.ok(t, request(protocol.Get, left))
	if r, err := w.roundTrip(request(protocol.Get, left)); !errors.Is(err, protocol.ShuttingDown) {
		t.Fatalf("got %+v, %v", r, err)
	}
	if _, err := w.reply(); !errors.Is(err, protocol.StoreFailed) {
		t.Fatalf("got %v", err)
	}
}

func TestASegmentDeletedOrCutShortStopsTheServerAndASalvageKeepsTheRest(t *testing.T) {
	d := stopWithABacklog(t)
	first := read(t, d.Memory, firstSegment)
	for name, kept := range map[string][]byte{"deleted": nil, "cut short": first[:100*kib]} {
		var lost []entry
		for p, c := range d.oracle.adder {
			if body := []byte(p.body); c.certain && d.oracle.remover[p] == nil && bytes.Contains(first, body) && !bytes.Contains(kept, body) {
				lost = append(lost, p)
			}
		}
		disk := edit(t, d.Memory, firstSegment, func([]byte) []byte { return kept })
		t.Run(name, func(t *testing.T) {
			report, queues, _ := d.salvage(t, disk.Clone())
			if len(report.Lost) != len(lost) || len(report.Unread) > 0 {
				t.Fatalf("%d were lost, and the salvage lists %d, with %v unread", len(lost), len(report.Lost), report.Unread)
			}
			must(t, d.auditExcept(queues, lost...))
		})
		t.Run(name+", with its summary", func(t *testing.T) {
			report, queues, w := d.salvage(t, edit(t, disk, firstSummary, remove))
			if len(report.Unread) == 0 {
				t.Fatal("the salvage does not say that it cannot tell what was lost")
			}
			// The definition of in may have gone too, but not its later messages.
			for _, stray := range core.TakeInventory(report).Strays {
				move := request(protocol.Move, stray.Name)
				move.To = in
				w.ok(t, move)
				queues, _ = w.contents()
			}
			must(t, d.auditExcept(queues, lost...))
		})
	}
}

func TestADamagedSummaryLosesNothing(t *testing.T) {
	d := stopWithABacklog(t)
	for _, damage := range []func([]byte) []byte{remove, flip(func(p []byte) int { return len(p) / 2 }), func(p []byte) []byte { return p[:len(p)/2] }} {
		must(t, d.oracle.auditOn(edit(t, d.Memory, firstSummary, damage)))
	}
}

func TestASalvageTellsAQueueFromItsRemovedNamesake(t *testing.T) {
	disk := smallDisk()
	b := startOn(t, disk)
	w, del := dial(t, b.address), request(protocol.Del, in)
	del.Flags = protocol.FlagRemove
	w.ok(t, put(in, "removed"))
	w.ok(t, del)
	at := len(bytes.TrimRight(read(t, disk, firstSegment), "\x00")) - 1
	w.ok(t, put(in, "waiting"))
	must(t, b.stop())

	disk = edit(t, disk, firstSegment, flip(func([]byte) int { return at }))
	report, queues, w := stoppedDisk{}.salvage(t, disk)
	strays := core.TakeInventory(report).Strays
	if !slices.Equal(queues[in], []string{"waiting"}) || fmt.Sprint(strays) != "[{salvaged.1 1 1}]" {
		t.Fatalf("the queue holds %q, beside %v", queues[in], strays)
	}
	if got := w.ok(t, request(protocol.Get, "salvaged.1")).Body; got != "removed" {
		t.Errorf("the stray is %q", got)
	}
}
