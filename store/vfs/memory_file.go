package vfs

import (
	"io"
	"io/fs"
	"slices"
	"syscall"
)

type inode struct {
	cached, stored []byte
	edits          []edit // made since the last sync
}

// edit is a write of data at offset, or a change of the size to offset.
type edit struct {
	offset int64
	data   []byte
	resize bool
}

func (e edit) applyTo(content []byte) []byte {
	end := int(e.offset) + len(e.data)
	if end > len(content) {
		content = append(content, make([]byte, end-len(content))...)
	}
	if e.resize {
		return content[:end]
	}
	copy(content[e.offset:], e.data)
	return content
}

func (n *inode) edit(e edit) {
	n.cached = e.applyTo(n.cached)
	n.edits = append(n.edits, e)
}

type memoryFile struct {
	dir    *memoryDir
	name   string
	inode  *inode
	closed bool
}

func (f *memoryFile) do(call Call, effect func() error) error {
	call.Name = f.name
	return f.dir.do(call, func() error {
		if f.closed {
			return fs.ErrClosed
		}
		return effect()
	})
}

// largest is the size that the file could reach on what is free.
func (f *memoryFile) largest() int64 {
	return int64(len(f.inode.cached)) + max(0, f.dir.m.capacity-f.dir.m.used())
}

func (f *memoryFile) ReadAt(p []byte, offset int64) (n int, err error) {
	err = f.do(Call{Op: OpRead}, func() error {
		if offset < int64(len(f.inode.cached)) {
			n = copy(p, f.inode.cached[offset:])
		}
		return nil
	})
	if err == nil && n < len(p) {
		err = io.EOF
	}
	return n, err
}

func (f *memoryFile) WriteAt(p []byte, offset int64) (n int, err error) {
	err = f.do(Call{Op: OpWrite, data: &p}, func() error {
		n = int(max(0, min(int64(len(p)), f.largest()-offset)))
		if n > 0 {
			f.inode.edit(edit{offset: offset, data: slices.Clone(p[:n])})
		}
		if n < len(p) {
			return syscall.ENOSPC
		}
		return nil
	})
	return n, err
}

func (f *memoryFile) Resize(size int64) error {
	return f.do(Call{Op: OpResize}, func() error {
		if size > f.largest() {
			return syscall.ENOSPC
		}
		f.inode.edit(edit{offset: size, resize: true})
		return nil
	})
}

func (f *memoryFile) Size() (int64, error) {
	f.dir.m.mu.Lock()
	defer f.dir.m.mu.Unlock()
	return int64(len(f.inode.cached)), nil
}

func (f *memoryFile) Sync() error {
	n := f.inode
	err := f.do(Call{Op: OpSync}, func() error {
		for _, e := range n.edits {
			n.stored = e.applyTo(n.stored)
		}
		n.edits = nil
		return nil
	})
	f.dir.m.mu.Lock()
	defer f.dir.m.mu.Unlock()
	if err != nil && !f.dir.m.halted {
		n.edits = nil
	}
	return err
}

func (f *memoryFile) Close() error {
	f.dir.m.mu.Lock()
	defer f.dir.m.mu.Unlock()
	f.closed = true
	return nil
}
