package store

import (
	"errors"
	"sync"

	"github.com/wompmq/womp/store/vfs"
)

// reserve is a file that only takes up space. When the disk is full, the journal shrinks the file to write the
// removals and copies that will free more.
type reserve struct {
	mu    sync.Mutex
	file  vfs.File
	bytes int64
}

// open finds the reserve of an earlier run, if there is one.
func (r *reserve) open(d directory) {
	if file, err := d.Open(reserveName); err == nil {
		r.file = file
		r.bytes, _ = file.Size() // if it is unknown, resize sets it
	}
}

func (r *reserve) size() int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.bytes
}

// release frees some space, and reports whether there was any to free. It frees little more than is asked for, so
// that other programs cannot take it all.
func (r *reserve) release(bytes int64) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	rest := max(0, r.bytes-max(bytes, r.bytes/16, blockBytes))
	if r.bytes == 0 || r.file.Resize(rest) != nil {
		return false
	}
	r.bytes = rest
	return true
}

func (r *reserve) resize(d directory, bytes int64) (err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.file == nil {
		r.file, err = d.Create(reserveName)
		if err != nil {
			return err
		}
	}
	if err = r.file.Resize(bytes); err == nil {
		r.bytes = bytes
	}
	return err
}

func (r *reserve) close() {
	if r.file != nil {
		r.file.Close()
	}
}

// withReserve repeats a write for as long as the disk is full and space can be freed.
func (j *Journal) withReserve(write func() error) error {
	for {
		err := write()
		if !vfs.IsFull(err) || errors.As(err, new(syncError)) || !j.freeSpace(0) {
			return err
		}
	}
}

// freeSpace gives up some of the space that the journal holds and can do without,
// for a write of that size which found the disk full. It reports whether there was any.
func (j *Journal) freeSpace(bytes int64) bool { return j.reserve.release(bytes) || j.discardSummary() }

// discardSummary deletes the summary of one segment, which only makes the next start slower.
func (j *Journal) discardSummary() bool {
	name := ""
	j.mu.Lock()
	for _, s := range j.segments {
		if s.summaryBytes > 0 {
			name, s.summaryBytes = s.summaryName(), 0
			j.maintenance.summariseFrom = min(j.maintenance.summariseFrom, s.number)
			break
		}
	}
	j.mu.Unlock()
	return name != "" && j.dir.discard(name) == nil
}

// adjustReserve grows the reserve to the size that is needed, as far as the disk allows. With mayShrink it also
// shrinks a reserve that is much too large.
func (j *Journal) adjustReserve(mayShrink bool) {
	j.mu.Lock()
	want := j.reserveBytes()
	j.mu.Unlock()
	have := j.reserve.size()
	if have >= want && (have <= want*3/2 || !mayShrink) {
		return
	}
	size := want + want/4
	if size > have {
		free, _, err := j.dir.Space()
		if err != nil {
			return
		}
		// Growing by more than is needed makes resizing rarer, but must not take the room for messages.
		size = max(want, min(size, have+j.Room()/2))
		size = min(size, have+free-j.stepBytes())
		if size <= have {
			return
		}
	}
	j.maintenance.overQuota = !j.handleError(j.reserve.resize(j.dir, size)) && j.Room() == 0
}

// FreeSpace gives up some of the journal's reserve to another writer that has found the disk
// full, and on which the journal's own removals depend. It reports whether there was any.
func (j *Journal) FreeSpace(bytes int64) bool { return j.freeSpace(bytes) }
