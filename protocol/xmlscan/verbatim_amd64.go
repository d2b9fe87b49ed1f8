package xmlscan

// verbatimPrefix returns how many verbatim bytes s starts with. Every body
// passes through it twice, on its way in and out.
func verbatimPrefix(s string) int {
	if len(s) >= 16 {
		return verbatimBlocks(s)
	}
	for i := range len(s) {
		if !verbatim[s[i]] {
			return i
		}
	}
	return len(s)
}

// verbatimBlocks is verbatimWords in SSE2, which every amd64 has. s has at least 16 bytes.
//
//go:noescape
func verbatimBlocks(s string) int
