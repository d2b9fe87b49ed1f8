package vfs

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"sync"
)

// ErrHalted is what every call on a halted [Memory] returns.
var ErrHalted = errors.New("the machine has stopped")

// Op names a kind of call.
type Op string

// The calls that [Memory.Intercept] sees.
const (
	OpOpen    Op = "open"
	OpCreate  Op = "create"
	OpRead    Op = "read"
	OpWrite   Op = "write"
	OpResize  Op = "resize"
	OpSync    Op = "sync"
	OpRename  Op = "rename"
	OpRemove  Op = "remove"
	OpSyncDir Op = "sync directory"
)

// Call is a call that is about to take effect.
type Call struct {
	N    int // 1, 2, 3… since Intercept
	Op   Op
	Name string

	data *[]byte // a pointer, so that a Call is comparable
}

// Data returns what a write stores. It is valid only during the call.
func (c Call) Data() []byte {
	if c.data == nil {
		return nil
	}
	return *c.data
}

// Memory is a file system for tests. It keeps what is stored apart from what
// is only cached, so that [Memory.Crash] can lose the difference.
// It is safe for concurrent use.
type Memory struct {
	mu        sync.Mutex
	dirs      map[string]*directory
	capacity  int64
	halted    bool
	readable  bool // open files can be read although the file system is halted
	calls     int
	intercept func(Call) error
}

// NewMemory returns an empty file system of a tebibyte.
func NewMemory() *Memory {
	return &Memory{dirs: map[string]*directory{}, capacity: 1 << 40}
}

// Intercept calls f before each later call, with no lock held. It may block
// to stall the call, or return an error to fail it. As on Linux, the writes
// that a failed sync should have stored stay readable, and no later sync stores them.
func (m *Memory) Intercept(f func(Call) error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.intercept, m.calls = f, 0
}

// SetCapacity sets the size of the disk. It may be less than what is used.
func (m *Memory) SetCapacity(bytes int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.capacity = bytes
}

// Used returns the total size of all files.
func (m *Memory) Used() int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.used()
}

func (m *Memory) used() (bytes int64) {
	for _, d := range m.dirs {
		for _, n := range d.cached {
			bytes += int64(len(n.cached))
		}
	}
	return bytes
}

// Halt fails every later call. Halt and then Crash is a power loss under a
// running program; Halt and then Clone is kill -9.
func (m *Memory) Halt() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.halted = true
}

// HaltWrites is Halt for a program that would panic at a failed read: open files can still be read.
func (m *Memory) HaltWrites() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.halted, m.readable = true, true
}

// Lock implements [FS].
func (m *Memory) Lock(path string) (Dir, error) { return m.openDir(path, true) }

// Inspect implements [FS].
func (m *Memory) Inspect(path string) (Dir, error) { return m.openDir(path, false) }

func (m *Memory) openDir(path string, writable bool) (Dir, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	path = filepath.Clean(path)
	d := m.dirs[path]
	switch {
	case m.halted:
		return nil, ErrHalted
	case d == nil && !writable:
		return nil, &fs.PathError{Op: "open", Path: path, Err: fs.ErrNotExist}
	case d == nil:
		d = &directory{cached: map[string]*inode{}, stored: map[string]*inode{}}
		m.dirs[path] = d
	case d.locked:
		return nil, fmt.Errorf("directory %s is locked: %w", path, ErrLocked)
	}
	d.locked = true
	return &memoryDir{m: m, directory: d, writable: writable}, nil
}

type directory struct {
	cached, stored map[string]*inode
	changes        []change // what turns stored into cached
	locked         bool
}

// change is a creation (no from), a removal (no to) or a rename.
type change struct {
	from, to string
	inode    *inode
}

func (c change) applyTo(names map[string]*inode) {
	if names[c.from] == c.inode {
		delete(names, c.from)
	}
	if c.to != "" {
		names[c.to] = c.inode
	}
}

func (d *directory) change(c change) {
	c.applyTo(d.cached)
	d.changes = append(d.changes, c)
}

type memoryDir struct {
	*directory
	m        *Memory
	writable bool
}

// do runs one call under the file system's lock, unless it is made to fail.
func (d *memoryDir) do(call Call, effect func() error) error {
	m := d.m
	m.mu.Lock()
	m.calls++
	call.N = m.calls
	intercept := m.intercept
	m.mu.Unlock()
	var err error
	if intercept != nil {
		err = intercept(call)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case m.halted && (call.Op != OpRead || !m.readable):
		err = ErrHalted
	case !d.writable && call.Op != OpOpen && call.Op != OpRead:
		err = fs.ErrPermission
	case err == nil:
		err = effect()
	}
	if err != nil {
		return &fs.PathError{Op: string(call.Op), Path: call.Name, Err: err}
	}
	return nil
}

func (d *memoryDir) List() ([]string, error) {
	d.m.mu.Lock()
	defer d.m.mu.Unlock()
	return slices.Sorted(maps.Keys(d.cached)), nil
}

func (d *memoryDir) Open(name string) (f File, err error) {
	err = d.do(Call{Op: OpOpen, Name: name}, func() error {
		if d.cached[name] == nil {
			return fs.ErrNotExist
		}
		f = &memoryFile{dir: d, name: name, inode: d.cached[name]}
		return nil
	})
	return f, err
}

func (d *memoryDir) Create(name string) (f File, err error) {
	err = d.do(Call{Op: OpCreate, Name: name}, func() error {
		if n := d.cached[name]; n != nil {
			n.edit(edit{resize: true})
		} else {
			d.change(change{to: name, inode: new(inode)})
		}
		f = &memoryFile{dir: d, name: name, inode: d.cached[name]}
		return nil
	})
	return f, err
}

func (d *memoryDir) Rename(from, to string) error { return d.move(OpRename, from, to) }

func (d *memoryDir) Remove(name string) error { return d.move(OpRemove, name, "") }

func (d *memoryDir) move(op Op, from, to string) error {
	return d.do(Call{Op: op, Name: from}, func() error {
		if d.cached[from] == nil {
			return fs.ErrNotExist
		}
		d.change(change{from, to, d.cached[from]})
		return nil
	})
}

func (d *memoryDir) Sync() error {
	return d.do(Call{Op: OpSyncDir, Name: "."}, func() error {
		d.stored, d.changes = maps.Clone(d.cached), nil
		return nil
	})
}

func (d *memoryDir) Space() (free, total int64, err error) {
	d.m.mu.Lock()
	defer d.m.mu.Unlock()
	return max(0, d.m.capacity-d.m.used()), d.m.capacity, nil
}

func (d *memoryDir) Close() error {
	d.m.mu.Lock()
	defer d.m.mu.Unlock()
	d.locked = false
	return nil
}
