package raftlog

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"

	"github.com/hashicorp/raft"

	"github.com/wompmq/womp/store/vfs"
)

var voteKey = []byte("vote")

// model is what a log should hold.
type model struct {
	entries []*raft.Log
	vote    uint64
}

// An operation is one change of a log, and the model after it.
type operation struct {
	name  string
	run   func(*Log) error
	after model
}

// randomOperations does what Raft does: it appends, votes, and deletes either end of the log or all of it.
func randomOperations(seed uint64, count int) (list []operation) {
	random := rand.New(rand.NewPCG(seed, 0))
	var m model
	for term := uint64(1); len(list) < count; {
		var op operation
		held := len(m.entries)
		switch choice := random.IntN(16); {
		case choice < 2:
			m.vote++
			vote := m.vote
			op = operation{name: "vote", run: func(l *Log) error { return l.SetUint64(voteKey, vote) }}
		case choice == 2:
			op = operation{name: "checkpoint", run: (*Log).Checkpoint}
		case choice < 5 && held > 1:
			cut := 1 + random.IntN(held-1)
			op = deletion(m.entries[:cut])
			m.entries = m.entries[cut:]
		case choice < 7 && held > 1:
			cut := 1 + random.IntN(held-1)
			op = deletion(m.entries[cut:])
			m.entries = m.entries[:cut]
			term++
		case choice == 7 && held > 0:
			op = deletion(m.entries)
			m.entries = nil
			term++
		default:
			next := uint64(1 + random.IntN(100))
			if held > 0 {
				next = m.entries[held-1].Index + 1
			}
			added := entries(next, term, 1+random.IntN(4), 200*random.IntN(4))
			op = operation{name: "append " + describe(added), run: func(l *Log) error { return l.StoreLogs(added) }}
			m.entries = slices.Concat(m.entries, added)
		}
		op.after = m
		list = append(list, op)
	}
	return list
}

func deletion(list []*raft.Log) operation {
	return operation{name: "delete " + describe(list), run: func(l *Log) error { return l.DeleteRange(list[0].Index, list[len(list)-1].Index) }}
}

// runUntilFailure returns the model before the first operation that fails, and that operation.
func runUntilFailure(disk *vfs.Memory, list []operation) (before model, failed operation) {
	l, err := Open(testPath, options(disk))
	if err != nil {
		return before, operation{name: "create"}
	}
	for _, op := range list {
		if op.run(l) != nil {
			return before, op
		}
		before = op.after
	}
	_ = l.Close() // it may be the step that fails
	return before, operation{name: "close", after: before}
}

// allows reports whether an unfinished operation may leave the state found.
func (op operation) allows(before, found model) bool {
	shorter, longer := before.entries, op.after.entries
	if len(shorter) > len(longer) {
		shorter, longer = longer, shorter
	}
	n := len(found.entries)
	between := n >= len(shorter) && n <= len(longer) && sameEntries(shorter, longer[:len(shorter)]) && sameEntries(found.entries, longer[:n])
	return (between || sameEntries(found.entries, before.entries) || sameEntries(found.entries, op.after.entries)) &&
		(found.vote == before.vote || found.vote == op.after.vote)
}

func readModel(t *testing.T, l *Log) model {
	t.Helper()
	vote, err := l.GetUint64(voteKey)
	must(t, err)
	return model{readEntries(t, l), vote}
}

// verifyRecovery checks that the log opens in a state that the failed operation allows,
// that it keeps that state through another power loss, and that it takes more entries.
func verifyRecovery(t *testing.T, disk *vfs.Memory, before model, failed operation, when string) {
	t.Helper()
	report, err := Check(disk, testPath)
	if err != nil && !isMissing(err) || err == nil && len(report.Damage) > 0 {
		t.Fatalf("%s, in %s: the check gave %+v, %v", when, failed.name, report, err)
	}
	l, err := Open(testPath, options(disk))
	if err != nil {
		t.Fatalf("%s, in %s: %v", when, failed.name, err)
	}
	found := readModel(t, l)
	if !failed.allows(before, found) {
		t.Fatalf("%s, in %s: the log went from %s and vote %d to %s and vote %d",
			when, failed.name, describe(before.entries), before.vote, describe(found.entries), found.vote)
	}
	first, last := l.Bounds()
	if report != nil && (report.First != first || report.Last != last) {
		t.Fatalf("%s, in %s: the check found entries %d to %d, and the start %d to %d", when, failed.name, report.First, report.Last, first, last)
	}
	added := entries(last+1, 1000, 1, 0)
	must(t, l.StoreLogs(added))
	again := mustOpen(t, options(disk.Crash(0)))
	wantEntries(t, again, slices.Concat(found.entries, added))
	if vote := readModel(t, again).vote; vote != found.vote {
		t.Fatalf("%s, in %s: the vote was %d, and after another power loss it is %d", when, failed.name, found.vote, vote)
	}
}

func TestAPowerLossOrAKillAtEveryStepKeepsWhatWasStored(t *testing.T) {
	t.Parallel()
	for seed := range scale[uint64](1, 60) {
		list := randomOperations(seed, 50)
		for step := 1; ; step++ {
			disk := vfs.NewMemory()
			halted := haltAt(disk, step)
			before, failed := runUntilFailure(disk, list)
			if !*halted {
				break
			}
			when := fmt.Sprintf("workload %d, step %d", seed, step)
			verifyRecovery(t, disk.Clone(), before, failed, when+", a kill")
			for loss := range scale[uint64](4, 6) {
				verifyRecovery(t, disk.Crash(loss*uint64(step)), before, failed, fmt.Sprint(when, ", power loss ", loss))
			}
		}
	}
}

func TestAPowerLossAtEveryStepOfRecoveryKeepsWhatWasStored(t *testing.T) {
	t.Parallel()
	for seed := range scale[uint64](1, 20) {
		list := randomOperations(seed, 25)
		for step := 1; ; step += scale(5, 1) { // of the first loss; the second comes at every step
			disk := vfs.NewMemory()
			halted := haltAt(disk, step)
			before, failed := runUntilFailure(disk, list)
			if !*halted {
				break
			}
			for _, left := range []*vfs.Memory{disk.Clone(), disk.Crash(uint64(step))} {
				for second := 1; ; second++ {
					recovering := left.Clone()
					haltAt(recovering, second)
					if _, err := Open(testPath, options(recovering)); err == nil {
						break
					}
					when := fmt.Sprintf("workload %d, step %d, and step %d of recovery", seed, step, second)
					verifyRecovery(t, recovering.Crash(uint64(step*second)), before, failed, when)
				}
			}
		}
	}
}

func TestAnIOErrorAtEveryStepKeepsWhatWasStored(t *testing.T) {
	t.Parallel()
	for seed := range scale[uint64](1, 60) {
		list := randomOperations(seed, 50)
		for step, injected := 1, true; injected; step++ {
			disk := vfs.NewMemory()
			injected = false
			disk.Intercept(func(call vfs.Call) error {
				if call.N != step {
					return nil
				}
				injected = true
				return syscall.EIO
			})
			before, failed := runUntilFailure(disk, list)
			verifyRecovery(t, disk.Clone(), before, failed, fmt.Sprintf("workload %d, an error at step %d", seed, step))
		}
	}
}
