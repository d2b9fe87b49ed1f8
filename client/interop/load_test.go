package interop_test

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/wompmq/womp/internal/testwait"
)

// testKills arranges the peers in a ring. Each peer sends numbers to a queue of its
// own, and moves its neighbour's numbers to an output queue in transactions, while a
// broker is killed again and again. Every number must come out once.
func testKills(t *testing.T, b *broker, peers []peer, kill func()) {
	const kills, batch, maxBatchesAhead = 3, 20, 3
	const idle = 20 * time.Millisecond // leaves the processor to the peer that is awaited
	observer := dial(t, b)
	var group sync.WaitGroup
	var producing atomic.Bool
	producing.Store(true)
	batches := make([]atomic.Int64, len(peers))
	ctx, stop := context.WithCancel(t.Context())
	defer group.Wait()
	defer stop()

	var produced sync.WaitGroup
	for i, p := range peers {
		neighbour, mover := peers[(i+1)%len(peers)].name, (i+len(peers)-1)%len(peers)
		do := func(command ...string) {
			if _, err := p.do(command...); err != nil {
				t.Errorf("%s: %v", p.name, err)
				stop()
			}
		}
		produced.Add(1)
		group.Go(func() {
			for producing.Load() && ctx.Err() == nil {
				// Without this limit, a fast peer would leave a slow peer a backlog of
				// any size.
				if next := batches[i].Load(); next < batches[mover].Load()+maxBatchesAhead {
					do(append([]string{"produce", "in." + p.name}, numbers(next*batch, batch)...)...)
					batches[i].Add(1)
				} else {
					time.Sleep(idle)
				}
				do("move", "in."+neighbour, "out."+neighbour)
			}
			produced.Done()
			for ; ctx.Err() == nil; time.Sleep(idle) {
				do("move", "in."+neighbour, "out."+neighbour)
			}
		})
	}

	await := func(what string, condition func() bool) {
		testwait.Until(t, what, func() bool { return condition() || ctx.Err() != nil })
		if ctx.Err() != nil {
			t.FailNow()
		}
	}
	advance := func() {
		for i, p := range peers {
			target := batches[i].Load() + 3
			await(p.name+" to go on", func() bool { return batches[i].Load() >= target })
		}
	}
	for range kills {
		advance()
		kill()
	}
	advance()
	producing.Store(false)
	produced.Wait()

	for i, p := range peers {
		await("in."+p.name+" to empty", func() bool { return len(bodies(t, observer, "in."+p.name)) == 0 })
		got, want := bodies(t, observer, "out."+p.name), numbers(0, batches[i].Load()*batch)
		slices.Sort(got)
		slices.Sort(want)
		if !slices.Equal(got, want) {
			t.Errorf("%s sent %d numbers; %d came out, %d of them distinct", p.name, len(want), len(got), len(slices.Compact(got)))
		}
	}
}

func numbers(first, count int64) []string {
	list := make([]string, count)
	for i := range list {
		list[i] = strconv.FormatInt(first+int64(i), 10)
	}
	return list
}
