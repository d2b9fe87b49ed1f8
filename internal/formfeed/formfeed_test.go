package formfeed_test

import (
	"testing"

	"github.com/wompmq/womp/internal/formfeed"
)

func TestOnlyAFormFeedOutsideQuotesBecomesASpace(t *testing.T) {
	if got, want := formfeed.ToSpace("\"it's\"\f=\f'a''\fb'\f"), "\"it's\" = 'a''\fb' "; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
