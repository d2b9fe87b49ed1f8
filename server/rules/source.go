package rules

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// timeGrain is the coarsest step of a file system's modification times. A file
// that was read this soon after an edit may be edited again under the same time.
const timeGrain = 2 * time.Second

var (
	errNotAFile    = errors.New("it is not a regular file")
	errOutside     = errors.New("it is outside the rules directory")
	errNoDirectory = errors.New("the rules directory cannot be opened")
)

// A source is one file as it was read.
type source struct {
	name    string // within the directory
	path    string
	content []byte
	err     error // it names none of the server's paths, for a client will read it
	info    fs.FileInfo
	// settled says that any later edit shows in the file's size or time.
	settled bool
}

// read is the only way to a file's content, and never leaves the directory.
func (d *Directory) read(name string) source {
	s := source{name: name, path: filepath.Join(d.path, filepath.FromSlash(name))}
	if !fs.ValidPath(name) {
		s.err = errOutside
		return s
	}
	root, err := os.OpenRoot(d.path)
	if err != nil {
		s.err = fmt.Errorf("%w: %s", errNoDirectory, cause(err).Error())
		return s
	}
	defer root.Close()
	now := time.Now()
	// Stat comes first: opening a pipe would block.
	s.info, err = root.Stat(name)
	if err == nil && !s.info.Mode().IsRegular() {
		err = errNotAFile
	}
	if err == nil {
		s.content, err = root.ReadFile(name)
	}
	s.err = cause(err)
	s.settled = err == nil && now.Sub(s.info.ModTime()) > timeGrain
	return s
}

func cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// untouched costs one system call. That needs no confinement: it can only
// confirm the very file that was read.
func (s *source) untouched() bool {
	if !s.settled {
		return false
	}
	info, err := os.Stat(s.path)
	return err == nil && os.SameFile(info, s.info) && info.Size() == s.info.Size() && info.ModTime().Equal(s.info.ModTime())
}

// current reports whether every file would still be read as it was.
func (d *Directory) current(sources []source) bool {
	for i := range sources {
		s := &sources[i]
		if s.untouched() {
			continue
		}
		again := d.read(s.name)
		if fmt.Sprint(again.err) != fmt.Sprint(s.err) || !bytes.Equal(again.content, s.content) {
			return false
		}
		*s = again
	}
	return len(sources) > 0
}

// documents holds the files that document() has read, so that a look-up table
// is not read again for each message.
type documents struct {
	mu     sync.Mutex
	byName map[string]*source
	bytes  int
}

// document serves document().
func (d *Directory) document(name string) ([]byte, error) {
	s := d.documents.find(name)
	if s == nil || !s.untouched() {
		if s = new(d.read(strings.Clone(name))); s.settled {
			d.documents.add(s)
		}
	}
	return s.content, s.err
}

func (c *documents) find(name string) *source {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.byName[name]
}

// add starts afresh when the cache is full.
func (c *documents) add(s *source) {
	const maxBytes, entryBytes = 32 << 20, 1 << 10
	size := len(s.content) + len(s.name) + len(s.path) + entryBytes
	if size > maxBytes {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bytes += size; c.byName == nil || c.bytes > maxBytes {
		c.byName, c.bytes = map[string]*source{}, size
	}
	c.byName[s.name] = s
}
