package vfs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

const lockName = "lock"

// OS is the operating system's file system.
type OS struct{}

// Lock implements [FS].
func (OS) Lock(path string) (Dir, error) {
	if err := makeDirectory(filepath.Clean(path)); err != nil {
		return nil, err
	}
	return openDir(path, os.O_RDWR, os.O_CREATE)
}

// Inspect implements [FS].
func (OS) Inspect(path string) (Dir, error) {
	return openDir(path, os.O_RDONLY, 0)
}

// makeDirectory is os.MkdirAll that survives a power loss.
func makeDirectory(path string) error {
	parent := filepath.Dir(path)
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) || parent == path {
		return err
	}
	if err := makeDirectory(parent); err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o750); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	handle, err := os.Open(parent)
	if err != nil {
		return err
	}
	defer handle.Close()
	return syncDirectory(handle)
}

type osDir struct {
	path   string
	access int
	handle *os.File // held, so that syncing works when descriptors have run out
	lock   *os.File
}

func openDir(path string, access, create int) (Dir, error) {
	handle, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	d := &osDir{path: path, access: access, handle: handle}
	if err := d.takeLock(create); err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

func (d *osDir) takeLock(create int) error {
	if info, err := d.handle.Stat(); err == nil && !info.IsDir() {
		return fmt.Errorf("%s is a file, not a directory", d.path)
	}
	lock, err := os.OpenFile(d.join(lockName), d.access|create, 0o640)
	if create == 0 && errors.Is(err, fs.ErrNotExist) {
		return nil // the directory is a copy that no writer has opened, so it has no lock file
	}
	if err != nil {
		return err
	}
	d.lock = lock
	if err := lockFile(lock, d.access == os.O_RDWR); err != nil {
		return fmt.Errorf("directory %s is locked: %w", d.path, err)
	}
	return nil
}

func (d *osDir) join(name string) string { return filepath.Join(d.path, name) }

func (d *osDir) List() ([]string, error) {
	entries, err := os.ReadDir(d.path)
	var names []string
	for _, e := range entries {
		if !e.IsDir() && e.Name() != lockName {
			names = append(names, e.Name())
		}
	}
	return names, err
}

func (d *osDir) Open(name string) (File, error) { return d.open(name, 0) }

func (d *osDir) Create(name string) (File, error) { return d.open(name, os.O_CREATE|os.O_TRUNC) }

func (d *osDir) open(name string, flags int) (File, error) {
	f, err := os.OpenFile(d.join(name), d.access|flags, 0o640)
	if err != nil {
		return nil, err
	}
	return osFile{f}, nil
}

func (d *osDir) Rename(from, to string) error { return rename(d.join(from), d.join(to)) }

func (d *osDir) Remove(name string) error { return os.Remove(d.join(name)) }

func (d *osDir) Sync() error { return syncDirectory(d.handle) }

func (d *osDir) Space() (free, total int64, err error) { return space(d.handle) }

func (d *osDir) Close() error {
	err := d.handle.Close()
	if d.lock != nil {
		err = errors.Join(err, d.lock.Close())
	}
	return err
}

type osFile struct{ *os.File }

func (f osFile) Size() (int64, error) {
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

func (f osFile) Sync() error { return syncData(f.File) }

func (f osFile) Resize(size int64) error {
	now, err := f.Size()
	if err != nil {
		return err
	}
	if size <= now {
		return f.Truncate(size)
	}
	err = allocate(f.File, now, size)
	if errors.Is(err, errors.ErrUnsupported) {
		err = f.writeZeros(now, size)
	}
	if err != nil {
		_ = f.Truncate(now) // gives back what a partial attempt took
	}
	return err
}

func (f osFile) writeZeros(from, to int64) error {
	zeros := make([]byte, min(to-from, 1<<20))
	for ; from < to; from += int64(len(zeros)) {
		if _, err := f.WriteAt(zeros[:min(to-from, int64(len(zeros)))], from); err != nil {
			return err
		}
	}
	return nil
}
