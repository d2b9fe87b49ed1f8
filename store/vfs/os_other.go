//go:build !linux

package vfs

import (
	"errors"
	"os"
)

// syncData is F_FULLFSYNC on macOS, and FlushFileBuffers on Windows.
func syncData(f *os.File) error { return f.Sync() }

func allocate(*os.File, int64, int64) error { return errors.ErrUnsupported }
