package store

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/wompmq/womp/store/vfs"
)

const (
	manifestName    = "manifest"
	newManifestName = "manifest.new"
	spareName       = "spare"
	reserveName     = "reserve"
	segmentSuffix   = ".segment"
	summarySuffix   = ".summary"
	damagedSuffix   = ".damaged"
)

// directory is an open data directory, with its path for error messages.
type directory struct {
	vfs.Dir
	path string
}

func numberedName(number uint64, suffix string) string {
	return fmt.Sprintf("%010d%s", number, suffix)
}

// parseName is the inverse of numberedName.
func parseName(name, suffix string) (uint64, bool) {
	number, err := strconv.ParseUint(strings.TrimSuffix(name, suffix), 10, 64)
	return number, err == nil && name == numberedName(number, suffix)
}

func (d directory) damage(name string, offset int64, cause string) *DamageError {
	return &DamageError{File: filepath.Join(d.path, name), Offset: offset, Cause: cause}
}

// withAdvice adds to a damage error what an operator can do about it.
func (d directory) withAdvice(damage error) error {
	return fmt.Errorf("%w; restore a backup, or run \"womp check --data %s --salvage\"", damage, d.path)
}

// segmentNumbers lists the segment files, in or out of the manifest.
func (d directory) segmentNumbers() ([]uint64, error) {
	names, err := d.List()
	var numbers []uint64
	for _, name := range names {
		if number, ok := parseName(name, segmentSuffix); ok {
			numbers = append(numbers, number)
		}
	}
	return numbers, err
}

// discard removes a file that may be absent.
func (d directory) discard(name string) error {
	if err := d.Remove(name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// removeOrphans removes what a crash left behind: the journal's own files that the manifest m does not name.
func (d directory) removeOrphans(m manifest) error {
	names, err := d.List()
	if err != nil {
		return err
	}
	for _, name := range names {
		number, numbered := parseName(name, segmentSuffix)
		if !numbered {
			number, numbered = parseName(name, summarySuffix)
		}
		if numbered && (number < m.first || number > m.last) || name == spareName || name == newManifestName {
			if err := d.discard(name); err != nil {
				return err
			}
		}
	}
	return nil
}

// unsyncedDir is a scratch journal's directory, where syncs do nothing.
type unsyncedDir struct{ vfs.Dir }

type unsyncedFile struct{ vfs.File }

func (unsyncedDir) Sync() error  { return nil }
func (unsyncedFile) Sync() error { return nil }

func (d unsyncedDir) Create(name string) (vfs.File, error) { return unsynced(d.Dir.Create(name)) }
func (d unsyncedDir) Open(name string) (vfs.File, error)   { return unsynced(d.Dir.Open(name)) }

func unsynced(f vfs.File, err error) (vfs.File, error) {
	if err != nil {
		return nil, err
	}
	return unsyncedFile{f}, nil
}
