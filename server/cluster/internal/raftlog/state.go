package raftlog

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"maps"
	"sync"

	"github.com/wompmq/womp/store/vfs"
)

// The state file holds two copies of
//
//	| "WOMP-RFT" | format 4 | length 4 | a state, as JSON | checksum 4 |
//
// each in a block of its own. A change is written and synced to the first copy, and
// then to the second. So the first copy that passes its checksum is the newest, and
// neither a torn write nor damage to one copy loses a vote. A change needs no
// free space and no descriptor. Numbers are little-endian, and checksums are CRC-32C.
const (
	// StateName is the name of the state file.
	StateName = "state"

	stateMagic       = "WOMP-RFT"
	stateHeaderBytes = 16
	stateCopyBytes   = 4096
	format           = 2
)

var (
	le         = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

type state struct {
	// The log's segments are numbered from FirstSegment up to, and without, NextSegment.
	// Any other segment is left over from a crash.
	FirstSegment uint64 `json:"firstSegment"`
	NextSegment  uint64 `json:"nextSegment"`
	// First is the index of the first entry. Entries before it in the first segment are deleted.
	First uint64 `json:"first"`
	// Synced is an index up to which the entries are known to be synced.
	Synced uint64            `json:"synced"`
	Values map[string][]byte `json:"values"`
	// Provisional says that this state counts only if the marker has replaced format 1's database.
	Provisional bool `json:"provisional,omitempty"`
}

func (s state) encode() ([]byte, error) {
	text, _ := json.Marshal(s) // numbers and bytes cannot fail
	p := le.AppendUint32(le.AppendUint32([]byte(stateMagic), format), uint32(len(text)))
	p = append(p, text...)
	p = le.AppendUint32(p, crc32.Checksum(p, castagnoli))
	if len(p) > stateCopyBytes {
		return nil, fmt.Errorf("the stable values need %d bytes, and the state file has room for %d", len(p), stateCopyBytes)
	}
	return append(p, make([]byte, stateCopyBytes-len(p))...), nil
}

// createState replaces the state file.
func (d directory) createState(s state) error {
	p, err := s.encode()
	if err != nil {
		return err
	}
	return d.replace(StateName, bytes.Repeat(p, 2))
}

func (d directory) parseState(content []byte) (s state, err error) {
	for ; len(content) >= stateCopyBytes; content = content[stateCopyBytes:] {
		end := stateHeaderBytes + int64(le.Uint32(content[12:]))
		if !bytes.HasPrefix(content, []byte(stateMagic)) || end+4 > stateCopyBytes ||
			le.Uint32(content[end:]) != crc32.Checksum(content[:end], castagnoli) {
			continue
		}
		if found := le.Uint32(content[8:]); found != format {
			return s, fmt.Errorf("the cluster's log in %s is in format %d, and this version of womp reads up to format %d: use a newer womp", d.path, found, format)
		}
		err = json.Unmarshal(content[stateHeaderBytes:end], &s)
		return s, err
	}
	return s, d.damage(StateName, 0, "both copies fail their checksums")
}

// stateFile is the open state file. It is safe for concurrent use.
type stateFile struct {
	file vfs.File

	mu      sync.Mutex
	current state
	failed  error
}

func (d directory) openState() (*stateFile, error) {
	file, err := d.Open(StateName)
	if isMissing(err) {
		return nil, d.damage(StateName, 0, "the file is missing")
	}
	if err != nil {
		return nil, err
	}
	f := &stateFile{file: file}
	content, err := readAll(file)
	if err == nil {
		f.current, err = d.parseState(content)
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return f, nil
}

func (f *stateFile) load() state {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.current
}

func (f *stateFile) failure() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.failed
}

// update stores a change. After a failed write it is unknown which state a start would find, so no change follows one.
func (f *stateFile) update(change func(*state)) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.failed != nil {
		return f.failed
	}
	next := f.current
	next.Values = map[string][]byte{}
	maps.Copy(next.Values, f.current.Values)
	change(&next)
	p, err := next.encode()
	if err != nil {
		return err
	}
	for _, offset := range []int64{0, stateCopyBytes} {
		if err := writeAndSync(f.file, p, offset); err != nil {
			f.failed = fmt.Errorf("the state file cannot be written: %v", err) //nolint:errorlint // no caller may retry it, whatever the cause
			return f.failed
		}
	}
	f.current = next
	return nil
}

// Set implements raft.StableStore.
func (l *Log) Set(key, value []byte) error {
	return l.state.update(func(s *state) { s.Values[string(key)] = bytes.Clone(value) })
}

// Get implements raft.StableStore. The value of an unknown key is empty.
func (l *Log) Get(key []byte) ([]byte, error) {
	return bytes.Clone(l.state.load().Values[string(key)]), nil
}

// SetUint64 implements raft.StableStore.
func (l *Log) SetUint64(key []byte, value uint64) error {
	return l.Set(key, le.AppendUint64(nil, value))
}

// GetUint64 implements raft.StableStore. The value of an unknown key is 0.
func (l *Log) GetUint64(key []byte) (uint64, error) { return number(l.state.load().Values, key) }

func number(values map[string][]byte, key []byte) (uint64, error) {
	switch value := values[string(key)]; len(value) {
	case 0:
		return 0, nil
	case 8:
		return le.Uint64(value), nil
	default:
		return 0, fmt.Errorf("the stable value %s has %d bytes, and a number has 8", key, len(value))
	}
}
