package faults

import (
	"errors"
	"log/slog"
	"os"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/wompmq/womp/server"
	"github.com/wompmq/womp/server/config"
	"github.com/wompmq/womp/server/daemon"
	"github.com/wompmq/womp/store/vfs"
)

const (
	kib = 1 << 10
	mib = 1 << 20

	// A disk this small gets the journal's smallest segments, so that little traffic fills many.
	smallDiskBytes    = 16 * mib
	smallSegmentBytes = 256 * kib

	startTimeout = timeout / 2
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// scale returns short, or long when WOMP_SOAK=1.
func scale[T any](short, long T) T {
	if os.Getenv("WOMP_SOAK") == "1" {
		return long
	}
	return short
}

func smallDisk() *vfs.Memory {
	disk := vfs.NewMemory()
	disk.SetCapacity(smallDiskBytes)
	return disk
}

// options describes a server on a disk, or with nil on the real one.
func options(disk vfs.FS, data string) server.Options {
	cfg := config.Default()
	cfg.Listen, cfg.HTTP, cfg.STOMP, cfg.Data = "127.0.0.1:0", "off", "off", data
	cfg.MemoryBytes = 64 * kib // so that most bodies are read back
	return server.Options{Config: cfg, FS: disk, Logger: slog.New(slog.DiscardHandler)}
}

// broker is a server in this process.
type broker struct {
	*daemon.Daemon
	address string
	stop    func() error
}

func tryStart(o server.Options) (*broker, error) {
	var d *daemon.Daemon
	started := make(chan error, 1)
	go func() {
		var err error
		d, err = daemon.Start(o)
		started <- err
	}()
	select {
	case err := <-started:
		if err != nil {
			return nil, err
		}
	case <-time.After(startTimeout):
		return nil, errors.New("the server has neither started nor failed; it may be waiting for disk space")
	}
	return &broker{d, d.Addr("womp"), sync.OnceValue(d.Close)}, nil
}

func start(t testing.TB, o server.Options) *broker {
	t.Helper()
	b, err := tryStart(o)
	must(t, err)
	t.Cleanup(func() { _ = b.stop() })
	return b
}

func startOn(t testing.TB, disk vfs.FS) *broker {
	t.Helper()
	return start(t, options(disk, "data"))
}

// auditAt checks a running server's queues against the oracle.
func (model *oracle) auditAt(address string) error {
	w, err := tryDial(address)
	if err != nil {
		return err
	}
	defer w.Close()
	queues, err := w.contents()
	if err != nil {
		return err
	}
	return model.audit(queues)
}

// auditOn starts a server on a disk, and checks its queues against the oracle.
func (model *oracle) auditOn(disk vfs.FS) error {
	b, err := tryStart(options(disk, "data"))
	if err != nil {
		return err
	}
	return errors.Join(model.auditAt(b.address), b.stop())
}

// watchHeap returns a check that the live heap has not grown by more than a bound since.
func watchHeap(t testing.TB) (within func(bytes int64)) {
	live := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // the first only moves what pools hold to their victim caches
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before := live()
	return func(bytes int64) {
		t.Helper()
		if grown := live() - before; grown > bytes {
			t.Errorf("the heap has grown by %d KiB, and may by %d", grown/kib, bytes/kib)
		}
	}
}
