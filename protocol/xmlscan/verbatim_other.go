//go:build !amd64

package xmlscan

func verbatimPrefix(s string) int { return verbatimWords(s) }
