package store

import (
	"errors"
	"math"
	"sync"

	"github.com/wompmq/womp/store/vfs"
)

// removalBytes is what is set aside for the mark and the removal of each entry.
const removalBytes = 32

// reserve is a file that only takes up space. Whoever fills the disk, the
// journal can shrink it to write the removals and copies that will free more.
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

// spend frees some space, little more than is asked so that others cannot take
// it all, and reports whether there was any to free.
func (r *reserve) spend(bytes int64) bool {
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
		if r.file, err = d.Create(reserveName); err != nil {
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

// withReserve repeats a write for as long as the disk is full and the reserve can help.
func (j *Journal) withReserve(write func() error) error {
	for {
		err := write()
		if !vfs.IsFull(err) || errors.As(err, new(syncError)) || !j.reserve.spend(0) {
			return err
		}
	}
}

// reserveBytes is enough to remove everything, and to copy all that lives in any one segment.
func (j *Journal) reserveBytes() int64 {
	if j.options.Scratch {
		return 0
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	largest := j.segmentBytes
	for _, s := range j.segments {
		largest = max(largest, s.end)
	}
	c := &j.catalog
	return min(c.liveBytes, largest) + removalBytes*int64(c.entries.count+c.values.count) + min(j.segmentBytes, 64<<10)
}

// keepReserve grows the reserve to its due, as far as the disk allows.
func (j *Journal) keepReserve(mayShrink bool) {
	want, have := j.reserveBytes(), j.reserve.size()
	if have >= want && (have <= want*3/2 || !mayShrink) {
		return
	}
	size := want + want/4
	if size > have {
		free, _, err := j.dir.Space()
		if err != nil {
			return
		}
		if size = min(size, have+free-j.stepBytes()); size <= have {
			return
		}
	}
	j.upkeep.overQuota = !j.report(j.reserve.resize(j.dir, size)) && j.Room() == 0
}

// measureRoom asks the disk. Between measurements, appends count the room down.
func (j *Journal) measureRoom() {
	u := &j.upkeep
	if j.dir.Dir == nil {
		return
	}
	j.keepReserve(false)
	room := int64(math.MaxInt64)
	if free, total, err := j.dir.Space(); err == nil && total > 0 {
		// The margin takes what was accepted just before the journal said it was full.
		room = free - max(0, j.reserveBytes()-j.reserve.size()) - 2*j.segmentBytes
	}
	if u.starved.Load() || u.overQuota {
		room = 0
	}
	j.mu.Lock()
	room -= j.end - j.durable
	j.room.Store(room)
	j.mu.Unlock()
	u.tight = room < 2*j.segmentBytes
	switch {
	case room <= 0 && !u.wasFull:
		u.wasFull = true
		j.options.Logger.Warn("the disk is nearly full: new messages are refused until there is room", "directory", j.dir.path)
	case room > j.segmentBytes && u.wasFull:
		u.wasFull = false
		j.options.Logger.Info("the disk has room again", "directory", j.dir.path)
	}
}

// fits reports whether a copy would leave space for the removals that may follow it.
// One that did not fit would stall them.
func (j *Journal) fits(bytes int64) bool {
	free, _, err := j.dir.Space()
	free += j.reserve.size()
	j.mu.Lock()
	defer j.mu.Unlock()
	return err != nil || bytes+j.end-j.durable+j.stepBytes() < free
}
