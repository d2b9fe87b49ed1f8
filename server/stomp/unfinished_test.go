package stomp

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestPastTheBoundOnlyOneLargeFrameIsReadAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		all, idle := newUnfinished(0), func() {}
		first, second, small := &share{all: all}, &share{all: all}, &share{all: all}
		if first.claim(minUnfinishedBytes, nil, idle) != 0 {
			t.Error("a frame within the bound is hurried")
		}
		if second.claim(1<<20, nil, idle) != passSilence || small.claim(uncountedBytes, nil, idle) != 0 {
			t.Error("the frame that passes the bound, and it alone, must have a time limit")
		}

		admitted := make(chan time.Duration, 1)
		go func() { admitted <- first.claim(minUnfinishedBytes, nil, idle) }()
		time.Sleep(passTime - time.Second)
		if left := second.claim(2<<20, nil, idle); left != time.Second || len(admitted) > 0 {
			t.Errorf("the holder has %v left, and %d others are read", left, len(admitted))
		}
		second.release()
		if <-admitted != 0 {
			t.Error("a frame is hurried after room was made")
		}
		if first.release(); all.bytes.Load() != 0 || len(all.pass) != 0 {
			t.Errorf("%d bytes and %d passes are left over", all.bytes.Load(), len(all.pass))
		}
	})
}
