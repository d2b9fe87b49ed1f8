package rules

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/wompmq/womp/xslt"
)

type recordedMemory struct {
	heapBytes []int64
	err       error
}

func (m *recordedMemory) Reserve(heapBytes, _ int64) error {
	m.heapBytes = append(m.heapBytes, heapBytes)
	return m.err
}

func TestARunIsLentMoreMemoryOnlyWhenItNeedsMore(t *testing.T) {
	const mib = 1 << 20
	for _, c := range []struct {
		needs    int64
		refusal  error
		reserved []int64
		want     error
	}{
		{mib, nil, []int64{4 * mib}, nil},
		{mib + 1, nil, []int64{4 * mib, 32 * mib}, nil},
		{20 * mib, nil, []int64{4 * mib, 32 * mib, 80 * mib}, nil},
		{20*mib + 1, nil, []int64{4 * mib, 32 * mib, 80 * mib}, xslt.ErrMaxBytes},
		{mib, context.Canceled, []int64{4 * mib}, context.Canceled},
	} {
		memory := &recordedMemory{err: c.refusal}
		err := Limits{Bytes: 20 * mib, Memory: memory}.withMemory(0, func(l Limits) error {
			if l.Bytes < c.needs {
				return xslt.ErrMaxBytes
			}
			return nil
		})
		if !errors.Is(err, c.want) || !slices.Equal(memory.heapBytes, c.reserved) {
			t.Errorf("a run that needs %d bytes reserved %v and ended with %v", c.needs, memory.heapBytes, err)
		}
	}
}
