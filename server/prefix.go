package server

import "github.com/wompmq/womp/store"

// These methods implement broker.PrefixReader. After any error the job calls Read, which retries or reports it.

func (e *env) ReadPrefix(id uint64, scratch bool, n int) (meta []byte, prefix string, err error) {
	return e.readers.of(scratch).ReadPrefix(id, n)
}

func (e *env) ReadVerifiedPrefix(id uint64, scratch bool, n int) (prefix string, err error) {
	return e.readers.of(scratch).ReadVerifiedPrefix(id, n)
}

func (r *readers) of(scratch bool) *store.Reader {
	if scratch {
		return r.scratch
	}
	return r.journal
}
