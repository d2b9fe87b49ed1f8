package rest

import "sync/atomic"

// ordinaryBytes is what a request's headers, and its body, may each take outside
// any budget. So large requests never crowd out ordinary ones.
const ordinaryBytes = 16 << 10

// account charges what one request has read to a budget that all share.
type account struct {
	shared *atomic.Int64
	read   atomic.Int64
}

func charged(read int64) int64 { return max(0, read-ordinaryBytes) }

// add counts n more bytes, and reports whether the request may go on.
func (a *account) add(n int, budget int64) bool {
	read := a.read.Add(int64(n))
	return charged(read) == 0 || a.shared.Add(charged(read)-charged(read-int64(n))) <= budget
}

func (a *account) clear() { a.shared.Add(-charged(a.read.Swap(0))) }
