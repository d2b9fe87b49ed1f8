package vfs

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

func syncData(f *os.File) error {
	return call("fdatasync", f, unix.Fdatasync)
}

func allocate(f *os.File, from, to int64) error {
	return call("fallocate", f, func(fd int) error { return unix.Fallocate(fd, 0, from, to-from) })
}

// call repeats a system call that a signal interrupted, which is no failure.
func call(op string, f *os.File, do func(fd int) error) error {
	for {
		err := do(int(f.Fd()))
		if err == nil {
			return nil
		}
		if !errors.Is(err, unix.EINTR) {
			return &os.PathError{Op: op, Path: f.Name(), Err: err}
		}
	}
}
