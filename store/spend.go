package store

// FreeSpace gives up some of the journal's reserve to another writer that has found the disk
// full, and on which the journal's own removals depend. It reports whether there was any.
func (j *Journal) FreeSpace(bytes int64) bool { return j.freeSpace(bytes) }
