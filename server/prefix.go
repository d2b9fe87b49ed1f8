package server

// ReadPrefix implements broker.PrefixReader. After any error the job calls Read, which retries or reports it.
func (e *env) ReadPrefix(id uint64, scratch bool, n int) (meta []byte, prefix string, err error) {
	if scratch {
		return e.readers.scratch.ReadPrefix(id, n)
	}
	return e.readers.journal.ReadPrefix(id, n)
}
