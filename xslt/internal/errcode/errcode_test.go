package errcode

import (
	"errors"
	"testing"

	"github.com/wompmq/womp/xslt/internal/budget"
)

func TestTryCatchesAnErrorWithACode(t *testing.T) {
	err := Try(func() { Raise("FOAR0001", "%d is divided by zero", 7) })
	if err == nil || Of(err).Local != "FOAR0001" || err.Error() != "7 is divided by zero [FOAR0001]" {
		t.Errorf("Try returned %v", err)
	}
}

func TestTryLetsALimitUnwind(t *testing.T) {
	err := budget.Catch(func() {
		t.Errorf("Try returned %v", Try(func() { budget.Exceed("too much") }))
	})
	if !errors.Is(err, budget.ErrLimit) {
		t.Errorf("the outer Catch returned %v", err)
	}
}
