package testwait

import (
	"fmt"
	"testing"
	"testing/synctest"
)

// recorder keeps a failure instead of ending the test.
type recorder struct {
	testing.TB
	failure string
}

func (r *recorder) Fatalf(format string, args ...any) { r.failure = fmt.Sprintf(format, args...) }

func TestAWaitEndsAsSoonAsTheConditionHolds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		checks := 0
		Until(t, "the third check", func() bool { checks++; return checks >= 3 })
		UntilState(t, "the fifth check", func() (bool, any) { checks++; return checks >= 5, nil })
		if checks != 5 {
			t.Errorf("the conditions were checked %d times", checks)
		}
	})
}

func TestAWaitThatTimesOutSaysWhatItWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := &recorder{TB: t}
		Until(r, "a leader", func() bool { return false })
		if r.failure != "gave up waiting for a leader" {
			t.Errorf("Until failed with %q", r.failure)
		}
		UntilState(r, "a leader", func() (bool, any) { return false, "candidate" })
		if r.failure != "gave up waiting for a leader; the last state was:\ncandidate" {
			t.Errorf("UntilState failed with %q", r.failure)
		}
	})
}
