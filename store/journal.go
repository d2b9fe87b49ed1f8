package store

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"math"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wompmq/womp/store/vfs"
)

const (
	defaultSegmentBytes = 16 << 20
	firstSegmentBytes   = 256 << 10 // segments grow from here, so that an empty journal is small
	minSegmentBytes     = 1 << 10
)

// FS is the file system that a journal lives on.
type FS = vfs.FS

// Options configure a journal. The zero value is a durable one on the real disk.
type Options struct {
	FS FS

	// Scratch makes a journal that never syncs, starts empty, and makes no
	// file until it is first used. It needs a directory of its own.
	Scratch bool

	// SegmentBytes is the usual size of a segment: by default 16 MiB, or less on a small disk.
	SegmentBytes int64

	// OnCommit gets the new watermark after each sync that raised it, and the same one again when [Journal.Lagging]
	// has ended. It runs on the journal's goroutine with no lock held, and may call anything that does not wait for a sync.
	OnCommit func(sequence uint64)
	// OnSync gets the time that each commit's write and sync took.
	OnSync func(time.Duration)
	// OnFailure is called at most once. Nothing is committed afterwards.
	OnFailure func(error)

	Logger *slog.Logger

	// Progress reports on each pass of Open, Entries, Check and Salvage over the log.
	Progress func(doneBytes, totalBytes int64)
}

func noProgress(int64, int64) {}

func (o Options) withDefaults() Options {
	if o.FS == nil {
		o.FS = vfs.OS{}
	}
	if o.Logger == nil {
		o.Logger = slog.New(slog.DiscardHandler)
	}
	if o.Progress == nil {
		o.Progress = noProgress
	}
	return o
}

// segmentBytes returns the segment size, which is smaller on a small disk so that many segments fit.
func (o Options) segmentBytes(d vfs.Dir) int64 {
	if o.SegmentBytes > 0 {
		return max(o.SegmentBytes, minSegmentBytes)
	}
	if d != nil {
		if _, total, err := d.Space(); err == nil && total > 0 {
			return min(max(total/64, firstSegmentBytes), defaultSegmentBytes)
		}
	}
	return defaultSegmentBytes
}

// Journal is an open journal. It is safe for concurrent use.
type Journal struct {
	options      Options
	segmentBytes int64

	committed atomic.Uint64
	unsynced  atomic.Int64
	room      atomic.Int64

	settlementRoom atomic.Int64
	settlement     atomic.Int64 // the part of settlementRoom that is not headroom

	mu          sync.Mutex
	changed     sync.Cond // on mu: durable rose, a segment became ready, or the journal is stopping
	dir         directory // in a scratch journal, maintenance opens it on first use
	catalog     catalog
	segments    []*segment // oldest first; frames go into the last
	ready       []*segment // in the manifest, and still empty
	largestEnd  int64      // the size of the largest of the segments
	commitQueue            // what is appended and not yet committed
	err         error
	closing     bool
	closed      bool

	reserve     reserve
	pacing      pacing
	maintenance maintenance

	commitWake, maintenanceWake chan struct{}
	commitDone, maintenanceDone chan struct{}
	closeOnce                   sync.Once
}

// Open locks the directory, which it creates if need be, and recovers the
// journal in it. If synced data is damaged it changes nothing, and the error wraps a [DamageError].
func Open(dir string, o Options) (*Journal, error) {
	j, err := open(dir, o)
	if err != nil {
		return nil, err
	}
	j.commitDone, j.maintenanceDone = make(chan struct{}), make(chan struct{})
	go j.commitLoop()
	go j.maintenanceLoop()
	return j, nil
}

// open is Open without the goroutines: the caller runs commit and maintain.
func open(path string, o Options) (*Journal, error) {
	j := &Journal{
		options:         o.withDefaults(),
		dir:             directory{path: path},
		commitWake:      make(chan struct{}, 1),
		maintenanceWake: make(chan struct{}, 1),
	}
	j.changed.L = &j.mu
	j.maintenance.reader = j.Reader()
	j.end, j.durable, j.nextFrame = segmentHeaderBytes, segmentHeaderBytes, 1
	j.room.Store(math.MaxInt64)
	j.settlementRoom.Store(math.MaxInt64)
	start := j.recover
	if o.Scratch {
		start = j.startScratch
	}
	if err := start(); err != nil {
		j.release()
		if damage := (*DamageError)(nil); errors.As(err, &damage) {
			err = j.dir.withAdvice(err)
		}
		return nil, err
	}
	return j, nil
}

func (j *Journal) startScratch() error {
	j.segmentBytes = j.options.segmentBytes(nil) // until the size of the disk is known
	d, err := j.options.FS.Inspect(j.dir.path)
	if err == nil {
		d.Close()
		err = j.openScratch()
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (j *Journal) openScratch() error {
	locked, err := j.options.FS.Lock(j.dir.path)
	if err != nil {
		return err
	}
	d := directory{unsyncedDir{locked}, j.dir.path}
	if file, err := d.Open(manifestName); err == nil {
		file.Close()
		d.Close()
		return fmt.Errorf("%s holds a durable journal, so it cannot be used for scratch", d.path)
	}
	if err := d.removeOrphans(manifest{}); err != nil {
		d.Close()
		return err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.dir, j.segmentBytes = d, j.options.segmentBytes(d)
	return nil
}

// Committed returns the sequence of the last batch that is synced.
func (j *Journal) Committed() uint64 { return j.committed.Load() }

// Unsynced returns the size of the batches that are appended and not yet committed.
func (j *Journal) Unsynced() int64 { return j.unsynced.Load() }

func (j *Journal) active() *segment {
	if len(j.segments) == 0 {
		return nil
	}
	return j.segments[len(j.segments)-1]
}

func (j *Journal) findLargestEnd() {
	j.largestEnd = 0
	for _, s := range j.segments {
		j.largestEnd = max(j.largestEnd, s.end)
	}
}

// yieldLock lets whoever waits for the lock go first. The caller holds the lock.
func (j *Journal) yieldLock() {
	j.mu.Unlock()
	runtime.Gosched()
	j.mu.Lock()
}

// fail stops the journal for good. The caller holds the lock.
func (j *Journal) fail(err error) {
	if j.err == nil {
		j.err = fmt.Errorf("the journal in %s has stopped: %w", j.dir.path, err)
		j.changed.Broadcast()
		signal(j.commitWake)
	}
}

func signal(wake chan struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// Close commits what is appended, writes a checkpoint, and unlocks the directory. It returns the journal's
// failure, if there was one.
func (j *Journal) Close() error {
	j.closeOnce.Do(j.close)
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.err
}

func (j *Journal) close() {
	j.mu.Lock()
	j.closing, j.urgent = true, true
	j.changed.Broadcast()
	j.mu.Unlock()
	if j.commitDone != nil {
		signal(j.commitWake)
		<-j.commitDone
		<-j.maintenanceDone
	}
	if j.failure() == nil {
		j.handleError(j.checkpoint())
	}
	j.release()
}

func (j *Journal) failure() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.err
}

// release closes every file that is not pinned, and the directory.
func (j *Journal) release() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.closed = true
	j.changed.Broadcast()
	if j.lazyTimer != nil {
		j.lazyTimer.Stop()
	}
	work := &j.maintenance
	for _, list := range [][]*segment{j.segments, j.ready, work.retired} {
		for _, s := range list {
			j.closeIfUnwanted(s)
		}
	}
	if work.preparing != nil {
		work.preparing.close()
	}
	if work.manifestFile != nil {
		work.manifestFile.file.Close()
	}
	j.reserve.close()
	if j.dir.Dir == nil {
		return
	}
	if j.options.Scratch {
		_ = j.dir.removeOrphans(manifest{}) // the next start tries again
	}
	j.dir.Close()
}
