package store

// The position is the value of the empty key, which [Journal.Values] leaves out.
// So it is stored, compacted and copied into snapshots like any other value.

// Apply appends b, which it first extends, together with a position: the
// caller's note of how far it has come in a log of its own, such as an index.
// A crash keeps both or neither. The batch is not urgent; see [Journal.Sync].
func (j *Journal) Apply(b *Batch, position string) (sequence uint64) {
	b.Set("", position)
	return j.Append(b, false)
}

// Position returns the position of the last [Journal.Apply], in this run or
// an earlier one, whether or not it is synced. It is empty if there was none.
func (j *Journal) Position() string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.position
}

// Sync waits until all that was appended before the call is committed.
// It returns the journal's failure if that will never be.
func (j *Journal) Sync() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.awaitDurable()
}

func (r *record) isPosition() bool { return r.kind == kindSet && len(r.key) == 0 }
