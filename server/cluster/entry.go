package cluster

import (
	"encoding/binary"
	"errors"
	"fmt"
	"iter"

	"github.com/wompmq/womp/store"
)

// A proposal is journal batches, end to end. It takes one entry of Raft's log,
// or several if it is large, and is applied whole with the last:
//
//	| format 1 | flags 1 | term 8 | part of the proposal |
//
// The format is the one that the proposal raises the journal to, and otherwise
// the first. A node that cannot read that format stops at the entry.
//
// The term is the one in which the proposing broker was loaded. Raft accepts an entry from a node that has lost
// the lead and won it back, but that broker has missed what happened in between, so such an entry is skipped.
const (
	entryHeaderBytes = 10
	flagFirst        = 1
	flagLast         = 2
	// maxPartBytes times maxAppendEntries bounds one call to a follower.
	maxPartBytes = 512 << 10
)

type entry struct {
	first, last bool
	term        uint64
	part        []byte
}

// entriesOf yields at least one entry, each in memory of its own.
func entriesOf(term uint64, proposal []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		format := store.FormatOf(proposal)
		for flags := byte(flagFirst); ; flags = 0 {
			n := min(len(proposal), maxPartBytes)
			if n == len(proposal) {
				flags |= flagLast
			}
			p := append(make([]byte, 0, entryHeaderBytes+n), byte(format), flags)
			p = append(binary.LittleEndian.AppendUint64(p, term), proposal[:n]...)
			proposal = proposal[n:]
			if !yield(p) || flags&flagLast != 0 {
				return
			}
		}
	}
}

func parseEntry(p []byte) (entry, error) {
	if len(p) < entryHeaderBytes || p[0] == 0 {
		return entry{}, errors.New("its header is malformed")
	}
	if format := store.Format(p[0]); format > store.NewestFormat {
		return entry{}, fmt.Errorf("it is in journal format %d, and this version of womp reads only formats up to %d: use a newer womp", format, store.NewestFormat)
	}
	return entry{p[1]&flagFirst != 0, p[1]&flagLast != 0, binary.LittleEndian.Uint64(p[2:]), p[entryHeaderBytes:]}, nil
}
