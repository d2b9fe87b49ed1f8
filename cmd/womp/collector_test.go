package main

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestMemoryIsReturnedOnceAfterEachLoad(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		peaksMiB := []int64{1, 4, 0, 100, 80, 100, 1, 0, 0, 30, 0, 0}
		ticks, freedAt := 0, []int(nil)
		go returnMemory(t.Context(), func() int64 {
			ticks++
			return peaksMiB[min(ticks, len(peaksMiB))-1] << 20
		}, func() { freedAt = append(freedAt, ticks-1) })
		time.Sleep(time.Minute)
		synctest.Wait()
		if !slices.Equal(freedAt, []int{6, 10}) {
			t.Errorf("memory was returned after the samples %v", freedAt)
		}
	})
}
