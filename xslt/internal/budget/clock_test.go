package budget

import (
	"context"
	"errors"
	"testing"
	"time"
)

// work runs f under a budget.
func work(ctx context.Context, maxTime time.Duration, f func(*Budget)) error {
	var b Budget
	b.Start(ctx, 0, maxTime)
	defer b.Stop()
	return Catch(func() { f(&b) })
}

func spin(b *Budget) {
	for {
		b.Tick()
	}
}

func TestWaitingDoesNotCountAgainstATimeLimit(t *testing.T) {
	const limit = 50 * time.Millisecond
	err := work(WithTimeLimit(t.Context(), limit), limit, func(b *Budget) {
		for range 4 {
			b.Tick()
			time.Sleep(limit) // the clock under test is the system's own
		}
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestWorkCountsAgainstATimeLimit(t *testing.T) {
	if err := work(t.Context(), time.Millisecond, spin); !errors.Is(err, ErrTime) {
		t.Fatalf("got %v", err)
	}
}

func TestPiecesOfWorkShareTheLimitOfTheirContext(t *testing.T) {
	ctx := WithTimeLimit(t.Context(), time.Millisecond)
	if err := work(ctx, 0, spin); !errors.Is(err, ErrTime) {
		t.Fatalf("the first got %v", err)
	}
	if err := work(ctx, 0, (*Budget).Tick); !errors.Is(err, ErrTime) {
		t.Fatalf("the second got %v", err)
	}
}
