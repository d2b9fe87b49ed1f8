package store

// states holds the entries' states. A short state needs no pointer and no allocation.
type states struct {
	short shrinkingMap[uint64, shortState]
	long  shrinkingMap[uint64, string]
	bytes int64 // of all the states
}

type shortState struct {
	length byte
	bytes  [23]byte
}

// add stores the state of an entry that has none.
func (s *states) add(id uint64, state []byte) {
	s.bytes += int64(len(state))
	var short shortState
	if len(state) > len(short.bytes) {
		s.long.set(id, string(state))
		return
	}
	short.length = byte(copy(short.bytes[:], state))
	s.short.set(id, short)
}

func (s *states) delete(id uint64) {
	s.bytes -= int64(s.length(id))
	s.short.delete(id)
	s.long.delete(id)
}

func (s *states) length(id uint64) int {
	if short, ok := s.short.get(id); ok {
		return int(short.length)
	}
	long, _ := s.long.get(id)
	return len(long)
}

func (s *states) appendTo(dst []byte, id uint64) []byte {
	if short, ok := s.short.get(id); ok {
		return append(dst, short.bytes[:short.length]...)
	}
	long, _ := s.long.get(id)
	return append(dst, long...)
}
