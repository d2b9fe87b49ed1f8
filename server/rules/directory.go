// Package rules finds stylesheets in the rules directory, follows edits to
// them, and applies them to messages.
//
// It is not a public API.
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

	documents documents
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
	if file := name + extension; !fs.ValidPath(file) || strings.ContainsAny(file, "\\\x00") {
		return nil, protocol.Errorf(protocol.UnknownRule, "%q is not the name of a rule: name a file in the rules directory, without %s", name, extension)
	}
	s := d.slot(name)
	s.mu.Lock()
	defer s.mu.Unlock()
	if !d.current(s.sources) {
		d.compile(s, name)
	}
	if s.err != nil && s.err.Code == protocol.UnknownRule {
		d.mu.Lock()
		delete(d.slots, name)
		d.mu.Unlock()
	}
	return s.rule, s.err
}

func unknown(name string, err error) *protocol.Error {
	switch {
	case errors.Is(err, errNoDirectory):
		return protocol.Errorf(protocol.UnknownRule, "there is no rule %q: %v", name, err)
	case !errors.Is(err, fs.ErrNotExist):
		return protocol.Errorf(protocol.UnknownRule, "there is no rule %q: %s%s: %v", name, name, extension, err)
	case strings.EqualFold(path.Ext(name), extension):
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

func (d *Directory) compile(s *slot, name string) {
	s.sources, s.rule, s.err = nil, nil, nil
	load := func(file string) ([]byte, error) {
		read := d.read(file)
		s.sources = append(s.sources, read)
		return read.content, read.err
	}
	file := name + extension
	text, err := load(file)
	if errors.Is(err, fs.ErrNotExist) {
		file = name + strings.ToUpper(extension)
		text, err = load(file)
	}
	switch {
	case errors.Is(err, fs.ErrPermission):
		s.err = protocol.Errorf(protocol.RuleFailed, "%s: %v", file, err)
		return
	case err != nil:
		s.err = unknown(name, err)
		return
	}
	sheet, err := xslt.Compile(text, xslt.CompileOptions{Name: file, Load: load})
	if err != nil {
		s.err = protocol.Errorf(protocol.RuleFailed, "%v", err)
		return
	}
	s.rule = &Rule{sheet: sheet, load: d.document}
}

// Names lists the rules, sorted. Hidden files, and what cannot be read, are left out.
func (d *Directory) Names() []string {
	root, err := os.OpenRoot(d.path)
	if err != nil {
		return nil
	}
	defer root.Close()
	var names []string
	// The walk's function never fails, so neither does the walk.
	_ = fs.WalkDir(root.FS(), ".", func(file string, entry fs.DirEntry, err error) error {
		ext := path.Ext(file)
		switch {
		case err != nil || file == ".":
		case strings.HasPrefix(entry.Name(), "."):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case ext == extension || ext == strings.ToUpper(extension):
			if info, err := root.Stat(file); err == nil && info.Mode().IsRegular() {
				names = append(names, strings.TrimSuffix(file, ext))
			}
		}
		return nil
	})
	slices.Sort(names)
	return slices.Compact(names)
}
