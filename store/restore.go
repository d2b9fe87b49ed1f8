package store

import (
	"bytes"
	"errors"
	"fmt"
	"io"
)

const copyBufferBytes = 256 << 10

// Restore makes dir, which must not be open, hold the journal that a [Snapshot]
// streamed. It verifies every checksum, and returns when all is synced.
//
// A journal that is in dir stays whole until the new one is, so there must be
// room for both: a failure or a crash leaves one or the other. Where there was
// none, it leaves a directory that [Open] refuses as an unfinished restore.
func Restore(dir string, snapshot io.Reader, o Options) error {
	h, err := readSnapshotHeader(snapshot)
	if err != nil {
		return err
	}
	locked, err := o.withDefaults().FS.Lock(dir)
	if err != nil {
		return err
	}
	defer locked.Close()
	w, err := beginRewrite(directory{locked, dir}, h.format, h.firstFrame)
	if err != nil {
		return err
	}
	buffer := make([]byte, copyBufferBytes)
	for n := uint64(0); n < h.segments && err == nil; n++ {
		err = w.receive(snapshot, buffer)
	}
	if err == nil && w.nextFrame != h.nextFrame {
		err = errors.New("the snapshot is damaged: it lacks its last batches")
	}
	if err != nil {
		w.abandon()
		return err
	}
	return w.finish()
}

func readSnapshotHeader(snapshot io.Reader) (snapshotHeader, error) {
	p := make([]byte, snapshotHeaderBytes)
	if err := readSnapshot(snapshot, p); err != nil {
		return snapshotHeader{}, err
	}
	h := snapshotHeader{Format(le.Uint32(p[8:])), le.Uint64(p[12:]), le.Uint64(p[20:]), le.Uint64(p[28:])}
	switch {
	case !bytes.HasPrefix(p, []byte(snapshotMagic)):
		return h, errors.New("this is not a snapshot of a journal")
	case h.format > NewestFormat:
		return h, errNewerFormat("the snapshot", h.format)
	case !bytes.Equal(p, h.encode()) || h.segments == 0:
		return h, errors.New("the snapshot is damaged: its header fails its checksum")
	}
	return h, nil
}

func readSnapshot(snapshot io.Reader, p []byte) error {
	_, err := io.ReadFull(snapshot, p)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the snapshot is cut short")
	}
	if err != nil {
		return fmt.Errorf("cannot read the snapshot: %w", err)
	}
	return nil
}

// receive stores the next segment of a snapshot.
func (w *rewrite) receive(snapshot io.Reader, buffer []byte) error {
	if err := readSnapshot(snapshot, buffer[:partHeaderBytes]); err != nil {
		return err
	}
	end := int64(le.Uint64(buffer[8:]))
	s, err := w.create(le.Uint64(buffer))
	if err != nil {
		return err
	}
	defer s.close()
	for s.end < end {
		p := buffer[:min(int64(len(buffer)), end-s.end)]
		if err := readSnapshot(snapshot, p); err != nil {
			return err
		}
		if err := writeAt(s.file, p, s.end); err != nil {
			return err
		}
		s.end += int64(len(p))
	}
	err = w.complete(s)
	if errors.As(err, new(*DamageError)) {
		return fmt.Errorf("the snapshot, or the journal that it was taken from, is damaged: %w", err)
	}
	return err
}
