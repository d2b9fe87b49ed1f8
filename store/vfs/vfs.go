// Package vfs is the file system interface of the journal and of Raft's log: one flat, locked directory of files.
// [OS] is the real file system, and [Memory] is a simulated one that loses power, fills up and fails on demand.
//
// It is not a public API.
package vfs

import (
	"errors"
	"io"
	"syscall"
)

// ErrLocked means that another process, or another journal in this one, holds the directory.
var ErrLocked = errors.New("in use by another process")

// FS opens directories. Each stays locked until it is closed.
type FS interface {
	// Lock opens a directory for writing, and creates it if it is absent.
	Lock(path string) (Dir, error)
	// Inspect opens an existing directory for reading, and creates nothing.
	Inspect(path string) (Dir, error)
}

// Dir is an open directory. Create, Rename and Remove may each be undone by a
// power loss, in any combination, until Sync returns.
type Dir interface {
	// List returns the names of the files, sorted.
	List() ([]string, error)
	Open(name string) (File, error)
	// Create makes an empty file, or empties an existing one.
	Create(name string) (File, error)
	Rename(from, to string) error
	Remove(name string) error
	Sync() error
	// Space reports the bytes that may still be written to the disk, and its size.
	Space() (free, total int64, err error)
	Close() error
}

// File is an open file. Any part of a write may be undone by a power loss
// until Sync returns. After a failed Sync, what is read may not be what is stored.
type File interface {
	io.ReaderAt
	io.WriterAt
	Size() (int64, error)
	// Resize cuts the file, or extends it with zeros that take up real space.
	Resize(size int64) error
	Sync() error
	Close() error
}

// IsFull reports whether err says that the disk, or the user's share of it, is full.
func IsFull(err error) bool {
	for _, full := range fullErrors {
		if errors.Is(err, full) {
			return true
		}
	}
	return false
}

// IsOutOfDescriptors reports whether err says that the process, or the system, may open no more files or sockets.
func IsOutOfDescriptors(err error) bool {
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)
}
