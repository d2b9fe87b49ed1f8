package raftlog

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"

	"github.com/wompmq/womp/store/vfs"
)

// temporaryName is the file that replace is writing.
const temporaryName = "temporary"

// directory is the log's open directory, with its path for error messages.
type directory struct {
	vfs.Dir
	path string
}

func (d directory) damage(name string, through uint64, format string, args ...any) *DamageError {
	return &DamageError{File: filepath.Join(d.path, name), Cause: fmt.Sprintf(format, args...), Through: through}
}

func (d directory) readFile(name string) ([]byte, error) {
	file, err := d.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return readAll(file)
}

func readAll(file vfs.File) ([]byte, error) {
	size, err := file.Size()
	if err != nil {
		return nil, err
	}
	content := make([]byte, size)
	_, err = io.ReadFull(io.NewSectionReader(file, 0, size), content)
	return content, err
}

// create makes a synced file, whose name is synced too, and leaves it open.
func (d directory) create(name string, content []byte) (vfs.File, error) {
	file, err := d.Create(name)
	if err != nil {
		return nil, err
	}
	if err = writeAndSync(file, content, 0); err == nil {
		err = syncOnce(d)
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// replace gives a file new content. A power loss leaves the old content or the new.
func (d directory) replace(name string, content []byte) error {
	file, err := d.create(temporaryName, content)
	if err != nil {
		return err
	}
	file.Close()
	if err := d.Rename(temporaryName, name); err != nil {
		return err
	}
	return syncOnce(d)
}

// remove removes a file that may be absent.
func (d directory) remove(name string) error {
	if err := d.Remove(name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func writeAndSync(file vfs.File, p []byte, offset int64) error {
	if _, err := file.WriteAt(p, offset); err != nil {
		return err
	}
	return syncOnce(file)
}
