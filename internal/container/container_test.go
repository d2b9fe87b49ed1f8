package container_test

import (
	"cmp"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/wompmq/womp/internal/container"
)

const steps = 10_000

func TestInsertBeforeFindsAnItemsPlace(t *testing.T) {
	var list container.List[int]
	items := []int{5, 1, 9, 3}
	nodes := make([]container.Node[int], len(items))
	for _, i := range []int{0, 1, 2, 3, 1, 2} {
		list.InsertBefore(&nodes[i], &items[i], func(other *int) bool { return *other > items[i] })
	}
	nodes[0].Remove()
	var got []int
	for item := range list.All {
		got = append(got, *item)
	}
	if !slices.Equal(got, []int{1, 3, 9}) || list.Len() != 3 {
		t.Errorf("got %v, with the length %d", got, list.Len())
	}
}

func TestAFIFOAgreesWithASlice(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	var fifo container.FIFO[int]
	var model []int
	for step := 1; step <= steps; step++ {
		switch n, i := random.IntN(100), random.IntN(len(model)+1); {
		case n < 35:
			fifo.Push(step)
			model = append(model, step)
		case n < 55:
			fifo.Insert(i, step)
			model = slices.Insert(model, i, step)
		case n < 70 && i < len(model):
			fifo.Delete(i)
			model = slices.Delete(model, i, i+1)
		case n < 97:
			item, ok := fifo.Pop()
			if ok != (len(model) > 0) || ok && item != model[0] {
				t.Fatalf("step %d: Pop gave %d, %v from %v", step, item, ok, model)
			}
			model = model[min(1, len(model)):]
		case n < 98:
			fifo.Skip(i)
			model = model[i:]
		case n < 99:
			fifo.Drop(i)
			model = model[i:]
		default:
			items := fifo.Drain()
			if fifo.Len() != 0 {
				t.Fatalf("step %d: Drain left %v", step, fifo.Items())
			}
			fifo = container.NewFIFO(items)
		}
		if fifo.Len() != len(model) || !slices.Equal(fifo.Items(), model) {
			t.Fatalf("step %d: got %v, want %v", step, fifo.Items(), model)
		}
	}
}

func TestAFIFOThatNeverEmptiesReusesItsMemory(t *testing.T) {
	fifo := container.NewFIFO(make([]int, 10))
	allocations := testing.AllocsPerRun(1, func() {
		for i := range steps {
			fifo.Push(i)
			fifo.Pop()
		}
	})
	if allocations > 0 {
		t.Errorf("it made %v allocations", allocations)
	}
}

func TestAFIFOGivesBackAllItsMemoryAfterASkip(t *testing.T) {
	const capacity = 10_000
	fifo := container.NewFIFO(make([]int, capacity))
	fifo.Skip(capacity - 1)
	if items := fifo.Drain(); len(items) != 1 || cap(items) != capacity {
		t.Errorf("Drain gave %d items in room for %d", len(items), cap(items))
	}
}

func TestListsAgreeWithSlices(t *testing.T) {
	type item struct{ node container.Node[item] }
	random := rand.New(rand.NewPCG(1, 0))
	var items [8]item
	var lists [2]container.List[item]
	var models [2][]*item
	for step := range steps {
		x := &items[random.IntN(len(items))]
		for i := range models {
			models[i] = slices.DeleteFunc(models[i], func(other *item) bool { return other == x })
		}
		var home *container.List[item]
		if i := random.IntN(len(lists) + 1); i < len(lists) {
			home, models[i] = &lists[i], append(models[i], x)
			home.PushBack(&x.node, x)
		} else {
			x.node.Remove()
		}
		if x.node.List() != home {
			t.Fatalf("step %d: the node names the wrong list", step)
		}
		for i, model := range models {
			l := &lists[i]
			if l.Len() != len(model) || !slices.Equal(l.Items(), model) || (l.Front() == nil) != (len(model) == 0) || len(model) > 0 && l.Front() != model[0] {
				t.Fatalf("step %d: list %d has %d items, %v; want %v", step, i, l.Len(), l.Items(), model)
			}
		}
	}
}

func TestASlabAgreesWithAMapAndReusesHandles(t *testing.T) {
	const mostItems = 20
	random := rand.New(rand.NewPCG(1, 0))
	var slab container.Slab[int]
	var handles []uint32
	model := map[uint32]int{}
	for step := 1; step <= steps; step++ {
		if i := random.IntN(mostItems); i < len(handles) {
			slab.Remove(handles[i])
			delete(model, handles[i])
			handles = slices.Delete(handles, i, i+1)
		} else {
			handle := slab.Add(step)
			if handle == 0 || handle > mostItems || model[handle] != 0 || *slab.At(handle) != step {
				t.Fatalf("step %d: got the handle %d while %v are in use", step, handle, handles)
			}
			handles, model[handle] = append(handles, handle), step
		}
		if got := maps.Collect(slab.Slots()); !maps.Equal(got, model) || slab.Len() != len(model) {
			t.Fatalf("step %d: got %d items, %v; want %v", step, slab.Len(), got, model)
		}
	}
}

func TestTimersFireByTimeAndThenInTheOrderThatTheyWereSet(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	var clock container.Timers
	var timers [20]container.Timer
	var due [len(timers)]int64
	var waiting, fired []int // indexes of timers, in the order of firing
	for i := range timers {
		timers[i].Fire = func() { fired = append(fired, i) }
	}
	for step := range steps {
		i := random.IntN(len(timers))
		others := slices.DeleteFunc(slices.Clone(waiting), func(other int) bool { return other == i })
		switch n := random.IntN(10); {
		case n < 6:
			due[i] = clock.Now() + random.Int64N(10) - 2
			clock.Set(&timers[i], due[i])
			waiting = append(others, i)
			slices.SortStableFunc(waiting, func(a, b int) int { return cmp.Compare(due[a], due[b]) })
		case n < 7:
			clock.Stop(&timers[i])
			waiting = others
		default:
			clock.SetNow(clock.Now() + random.Int64N(4) - 1)
			limit, count := random.IntN(5), 0
			for count < min(limit, len(waiting)) && due[waiting[count]] <= clock.Now() {
				count++
			}
			clock.RunDue(limit)
			if !slices.Equal(fired, waiting[:count]) {
				t.Fatalf("step %d: %v fired, want %v", step, fired, waiting[:count])
			}
			waiting, fired = waiting[count:], nil
		}
		untilNext := int64(math.MaxInt64)
		if len(waiting) > 0 {
			untilNext = max(due[waiting[0]]-clock.Now(), 0)
		}
		if clock.UntilNext() != untilNext || timers[i].IsSet() != slices.Contains(waiting, i) || timers[i].At() != due[i] || fired != nil {
			t.Fatalf("step %d: UntilNext is %d, want %d; timer %d is %+v; %v fired", step, clock.UntilNext(), untilNext, i, timers[i], fired)
		}
	}
}

func TestATimerMaySetItselfAgain(t *testing.T) {
	var clock container.Timers
	var timer container.Timer
	timer.Fire = func() { clock.After(time.Second, &timer) }
	clock.SetNow(5)
	clock.Set(&timer, 5)
	clock.RunDue(10)
	if !timer.IsSet() || timer.At() != 1006 {
		t.Errorf("the timer is %+v, want it set for 1006", timer)
	}
}

func TestWithoutAndDistinctKeepTheOrder(t *testing.T) {
	for _, c := range []struct{ got, want []int }{
		{container.Without([]int{3, 1, 2, 1}, 1), []int{3, 2, 1}},
		{container.Without([]int{3, 1}, 2), []int{3, 1}},
		{container.Distinct([]int{3, 1, 3, 2, 1}), []int{3, 1, 2}},
		{container.Distinct([]int{1, 1}), []int{1}},
	} {
		if !slices.Equal(c.got, c.want) {
			t.Errorf("got %v, want %v", c.got, c.want)
		}
	}
}
