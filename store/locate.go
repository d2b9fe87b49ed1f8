package store

// A Location is where an entry's body is stored. Entries that have equal locations have the same body.
type Location struct {
	journal *Journal
	place   int64
	// Bytes is the size of the record that holds the body.
	Bytes int
}

// Locate returns the zero Location if there is no such entry. Compaction may move the body afterwards.
func (r *Reader) Locate(id uint64) Location {
	r.j.mu.Lock()
	defer r.j.mu.Unlock()
	found := r.j.catalog.entries.find(id)
	if found == nil {
		return Location{}
	}
	return Location{r.j, found.place, found.size()}
}
