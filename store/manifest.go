package store

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"
	"sync/atomic"

	"github.com/wompmq/womp/store/vfs"
)

// The manifest file holds two copies, a block apart, of
//
//	| "WOMP-MAN" | format 4 | generation 8 | journal 8 | first 8 | last 8 | first frame 8 | synced frame 8 | synced segment 8 | checksum 4 |
//
// An update writes and syncs one copy and then the other, in place. So it needs
// no free space, and either a torn write or a flipped bit leaves a good copy.
// Every future format keeps the first two fields.
const (
	manifestMagic = "WOMP-MAN"
	manifestBytes = 72
	blockBytes    = 4096
)

type manifest struct {
	format        Format
	generation    uint64
	journal       uint64 // random; tells this journal's segments from those of another
	first, last   uint64 // segments; first is 0 while a restore is unfinished
	firstFrame    uint64
	syncedFrame   uint64 // the last frame that is known to be synced
	syncedSegment uint64 // the segment that holds syncedFrame
}

func (m *manifest) fields() []*uint64 {
	return []*uint64{&m.generation, &m.journal, &m.first, &m.last, &m.firstFrame, &m.syncedFrame, &m.syncedSegment}
}

func (m manifest) encode() []byte {
	p := le.AppendUint32([]byte(manifestMagic), uint32(max(m.format, FirstFormat)))
	for _, field := range m.fields() {
		p = le.AppendUint64(p, *field)
	}
	return le.AppendUint32(p, checksum(0, p))
}

// decodeManifest returns the format that p claims, and whether p is a good copy in a format that this version reads.
func decodeManifest(p []byte) (m manifest, format Format, ok bool) {
	if !bytes.HasPrefix(p, []byte(manifestMagic)) {
		return m, 0, false
	}
	for i, field := range m.fields() {
		*field = le.Uint64(p[12+8*i:])
	}
	m.format = Format(le.Uint32(p[8:]))
	return m, m.format, m.format <= NewestFormat && bytes.Equal(p[:manifestBytes], m.encode())
}

func randomNumber() uint64 {
	var p [8]byte
	_, _ = rand.Read(p[:]) // it never fails
	return le.Uint64(p[:])
}

// manifestFile is the open manifest file, with the contents that were last read or saved.
type manifestFile struct {
	saving sync.Mutex // maintenance saves the manifest, and a commit raises its format
	manifest
	file   vfs.File
	newest int // the index of the copy that was loaded
	good   int // how many copies passed their checksum

	storedFormat atomic.Uint32 // the manifest's format, for readers that must not wait for a save
	neededFormat atomic.Uint32 // the format that the appended batches need
}

// errNoJournal means that a directory has neither manifest nor segments.
var errNoJournal = errors.New("holds no journal")

func (d directory) openManifest() (*manifestFile, error) {
	file, err := d.Open(manifestName)
	if errors.Is(err, fs.ErrNotExist) {
		numbers, err := d.segmentNumbers()
		if err != nil {
			return nil, err
		}
		if len(numbers) > 0 {
			return nil, d.damage(manifestName, 0, "the file is missing, but there are segments")
		}
		return nil, fmt.Errorf("%s %w", d.path, errNoJournal)
	}
	if err != nil {
		return nil, err
	}
	f := &manifestFile{file: file}
	if err := f.read(d); err != nil {
		file.Close()
		return nil, err
	}
	return f, nil
}

func (f *manifestFile) read(d directory) error {
	p := make([]byte, 2*blockBytes)
	if _, err := f.file.ReadAt(p, 0); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	var formats [2]Format
	for i := range formats {
		m, format, ok := decodeManifest(p[i*blockBytes:])
		formats[i] = format
		if ok && (f.good == 0 || m.generation > f.generation) {
			f.manifest, f.newest = m, i
		}
		if ok {
			f.good++
		}
	}
	// A good copy beside one in a newer format means that a crash interrupted the raise, before any record needed it.
	switch claimed := max(formats[0], formats[1]); {
	case f.good > 0:
		f.storedFormat.Store(uint32(f.format))
		return nil
	case claimed > NewestFormat:
		return errNewerFormat(d.path, claimed)
	}
	return d.damage(manifestName, 0, "both copies fail their checksum")
}

// save stores m, in the format that the file has. If it fails, either m or the manifest before it is stored.
func (f *manifestFile) save(m manifest) error {
	f.saving.Lock()
	defer f.saving.Unlock()
	m.format = f.format
	return f.store(m)
}

// raise changes the format, and nothing else.
func (f *manifestFile) raise(format Format) error {
	f.saving.Lock()
	defer f.saving.Unlock()
	m := f.manifest
	m.format = format
	return f.store(m)
}

func (f *manifestFile) store(m manifest) error {
	f.generation++
	m.generation = f.generation
	if err := f.writeBoth(m); err != nil {
		return err
	}
	f.manifest = m
	f.storedFormat.Store(uint32(m.format))
	return nil
}

// writeBoth writes the copy that was loaded first, and then the other. At a start m is the same as the loaded
// copy, so a torn write does no harm even if that copy is the only good one.
func (f *manifestFile) writeBoth(m manifest) error {
	p := m.encode()
	for _, i := range []int{f.newest, 1 - f.newest} {
		if _, err := f.file.WriteAt(p, int64(i*blockBytes)); err != nil {
			return err
		}
		if err := syncOnce(f.file); err != nil {
			return err
		}
	}
	return nil
}

// replaceManifest makes m the directory's manifest in one step, whatever was there.
func (d directory) replaceManifest(m manifest) error {
	file, err := d.Create(newManifestName)
	if err != nil {
		return err
	}
	p := make([]byte, 2*blockBytes)
	copy(p, m.encode())
	copy(p[blockBytes:], m.encode())
	if _, err = file.WriteAt(p, 0); err == nil {
		err = syncOnce(file)
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	// The segments that m names must be in the directory before m is.
	if err := syncOnce(d); err != nil {
		return err
	}
	if err := d.Rename(newManifestName, manifestName); err != nil {
		return err
	}
	return syncOnce(d)
}
