package rules

import (
	"errors"

	"github.com/wompmq/womp/xslt"
)

const (
	// A run first gets firstBytes, or growth times its body if that is more. Each further try gets growth times as much.
	firstBytes = 1 << 20
	growth     = 8

	// heapPerByte is about how much of the heap a run takes for each byte that counts against its limit.
	heapPerByte = 4
	// treePerByte allows for a node in every three bytes of XML.
	treePerByte = 8
)

// Memory lends a run its memory.
type Memory interface {
	// Reserve waits until the run may take heapBytes and may make a result of resultBytes. It replaces
	// the earlier reservation. It fails only if the context of the run has ended.
	Reserve(heapBytes, resultBytes int64) error
}

// TreeBytes is the memory that the tree of an XML body may take.
func TreeBytes(bodyBytes int) int64 { return treePerByte * int64(bodyBytes) }

// withMemory calls run with a limit that its Memory has granted. Few runs need all of Bytes, and reserving
// that much would let only one run at a time. So a run starts with less, and starts again if that was too little.
// A rule has no effects, so only time is lost.
func (l Limits) withMemory(bodyBytes int, run func(Limits) error) error {
	if l.Memory == nil {
		return run(l)
	}
	try := l
	try.Bytes = min(max(firstBytes, growth*int64(bodyBytes)), l.Bytes)
	resultBytes := int64(bodyBytes) // an estimate, which serves until the result exists
	for {
		if err := l.Memory.Reserve(TreeBytes(bodyBytes)+heapPerByte*try.Bytes, resultBytes); err != nil {
			return err
		}
		if err := run(try); try.Bytes == l.Bytes || !errors.Is(err, xslt.ErrMaxBytes) {
			return err
		}
		try.Bytes = min(growth*try.Bytes, l.Bytes)
		resultBytes = try.Bytes
	}
}
