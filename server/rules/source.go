package rules

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"time"
)

// timeGrain is the coarsest step of a file system's modification times. A file
// that was read this soon after an edit may be edited again under the same time.
const timeGrain = 2 * time.Second

var (
	errNotAFile = errors.New("it is not a regular file")
	errOutside  = errors.New("it is outside the rules directory")
)

// A source is one file as it was read.
type source struct {
	name    string
	content []byte
	err     error
	info    fs.FileInfo
	// settled says that any later edit shows in the file's size or time.
	settled bool
}

func readSource(root *os.Root, name string) source {
	s := source{name: name}
	if !fs.ValidPath(name) {
		s.err = errOutside
		return s
	}
	now := time.Now()
	// Stat comes first: opening a pipe would block.
	s.info, s.err = root.Stat(name)
	if s.err == nil && !s.info.Mode().IsRegular() {
		s.err = errNotAFile
	}
	if s.err == nil {
		s.content, s.err = root.ReadFile(name)
	}
	s.err = cause(s.err)
	s.settled = s.err == nil && now.Sub(s.info.ModTime()) > timeGrain
	return s
}

// current reports whether every file would still be read as it was.
func current(root *os.Root, sources []source) bool {
	for i := range sources {
		if !sources[i].current(root) {
			return false
		}
	}
	return len(sources) > 0
}

func (s *source) current(root *os.Root) bool {
	if s.settled {
		info, err := root.Stat(s.name)
		if err == nil && os.SameFile(info, s.info) && info.Size() == s.info.Size() && info.ModTime().Equal(s.info.ModTime()) {
			return true
		}
	}
	again := readSource(root, s.name)
	if (again.err == nil) != (s.err == nil) || !bytes.Equal(again.content, s.content) {
		return false
	}
	s.info, s.settled = again.info, again.settled
	return true
}

// cause strips the server's paths from an error, which a client will read.
func cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
