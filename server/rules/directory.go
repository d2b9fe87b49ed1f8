// Package rules finds stylesheets in the rules directory, follows edits to
// them, and applies them to messages.
package rules

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/xslt"
)

const extension = ".xsl"

// Directory is a rules directory. It need not exist yet. It is safe for concurrent use.
type Directory struct {
	path string

	mu    sync.Mutex
	slots map[string]*slot // only for names that have a file
}

// A slot has its own lock, so that a slow compilation holds up one name alone.
type slot struct {
	mu      sync.Mutex
	sources []source // the stylesheet and all that it includes
	rule    *Rule
	err     *protocol.Error
}

// Open returns the rules directory at path.
func Open(path string) *Directory {
	return &Directory{path: path, slots: map[string]*slot{}}
}

// Load returns the rule as its files are now. It compiles only after an edit.
func (d *Directory) Load(name string) (*Rule, *protocol.Error) {
	file := name + extension
	if !fs.ValidPath(file) || strings.ContainsAny(file, "\\\x00") {
		return nil, protocol.Errorf(protocol.UnknownRule, "%q is not the name of a rule: name a file in the rules directory, without %s", name, extension)
	}
	root, err := os.OpenRoot(d.path)
	if err != nil {
		return nil, protocol.Errorf(protocol.UnknownRule, "there is no rule %q: the rules directory cannot be opened: %v", name, cause(err))
	}
	defer root.Close()
	info, err := root.Stat(file)
	if err == nil && !info.Mode().IsRegular() {
		err = errNotAFile
	}
	if err != nil {
		d.mu.Lock()
		delete(d.slots, name)
		d.mu.Unlock()
		return nil, unknown(name, err)
	}

	s := d.slot(name)
	s.mu.Lock()
	defer s.mu.Unlock()
	if !current(root, s.sources) {
		s.compile(d, root, file)
	}
	return s.rule, s.err
}

func unknown(name string, err error) *protocol.Error {
	switch {
	case !errors.Is(err, fs.ErrNotExist):
		return protocol.Errorf(protocol.UnknownRule, "there is no rule %q: %s%s: %v", name, name, extension, cause(err))
	case path.Ext(name) == extension:
		return protocol.Errorf(protocol.UnknownRule, "there is no rule %q: leave out the %s", name, extension)
	}
	return protocol.Errorf(protocol.UnknownRule, "there is no rule %q: the rules directory has no %s%s", name, name, extension)
}

func (d *Directory) slot(name string) *slot {
	d.mu.Lock()
	defer d.mu.Unlock()
	s := d.slots[name]
	if s == nil {
		s = &slot{}
		d.slots[strings.Clone(name)] = s
	}
	return s
}

func (s *slot) compile(d *Directory, root *os.Root, file string) {
	s.sources, s.rule, s.err = nil, nil, nil
	load := func(name string) ([]byte, error) {
		read := readSource(root, name)
		s.sources = append(s.sources, read)
		return read.content, read.err
	}
	text, err := load(file)
	if err != nil {
		s.err = protocol.Errorf(protocol.RuleFailed, "%s: %v", file, err)
		return
	}
	sheet, err := xslt.Compile(text, xslt.CompileOptions{Name: file, Load: load})
	if err != nil {
		s.err = protocol.Errorf(protocol.RuleFailed, "%v", err)
		return
	}
	s.rule = &Rule{sheet: sheet, load: d.read}
}

// read serves document().
func (d *Directory) read(name string) ([]byte, error) {
	root, err := os.OpenRoot(d.path)
	if err != nil {
		return nil, cause(err)
	}
	defer root.Close()
	read := readSource(root, name)
	return read.content, read.err
}

// Names lists the rules, sorted. What cannot be read is left out.
func (d *Directory) Names() []string {
	var names []string
	// The walk's function never fails, so neither does the walk.
	_ = fs.WalkDir(os.DirFS(d.path), ".", func(file string, entry fs.DirEntry, err error) error {
		if name, ok := strings.CutSuffix(file, extension); ok && err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return nil
	})
	slices.Sort(names)
	return names
}
