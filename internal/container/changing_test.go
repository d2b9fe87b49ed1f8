package container_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/wompmq/womp/internal/container"
)

func TestAMapAgreesWithAGoMapAsItGrowsAndEmpties(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	var m container.Map[int, int]
	model := map[int]int{}
	for _, setPercent := range []int{90, 5, 60, 0} {
		for step := range 3 * steps {
			key := random.IntN(3000)
			if random.IntN(100) < setPercent {
				m.Set(key, step)
				model[key] = step
			} else {
				m.Delete(key)
				delete(model, key)
			}
			key = random.IntN(3000)
			want, present := model[key]
			if got, found := m.Lookup(key); got != want || found != present || m.Get(key) != want || m.Len() != len(model) {
				t.Fatalf("step %d: %d has %d, %v among %d keys; want %d, %v among %d", step, key, got, found, m.Len(), want, present, len(model))
			}
		}
		if got := maps.Collect(m.All); !maps.Equal(got, model) {
			t.Fatalf("All gave %d keys, want %d", len(got), len(model))
		}
	}
}

func TestAnOrderedSetAgreesWithASlice(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	var set container.OrderedSet[int]
	var model []int
	for step := range steps {
		item, addPercent := 1+random.IntN(40), []int{80, 5}[step/200%2]
		position := set.Position()
		added := 0
		if random.IntN(100) >= addPercent {
			set.Remove(item)
			model = container.Without(model, item)
		} else {
			set.Add(item)
			if !slices.Contains(model, item) {
				model, added = append(model, item), item
			}
		}
		if next, _ := set.Next(position); next != added {
			t.Fatalf("step %d: %d follows the old end, want %d", step, next, added)
		}
		var stepped []int
		for next, at := set.Next(0); next != 0; next, at = set.Next(at) {
			stepped = append(stepped, next)
		}
		got := slices.Collect(set.All)
		if !slices.Equal(got, model) || !slices.Equal(stepped, model) || set.Len() != len(model) ||
			set.First() != append(got, 0)[0] || set.Contains(item) != slices.Contains(model, item) {
			t.Fatalf("step %d: got %v and %v, want %v", step, got, stepped, model)
		}
	}
}

// checkWalk changes a collection of the items 1 to size while it is ranged over.
func checkWalk(t *testing.T, random *rand.Rand, size int, walk func(func(int) bool), add, remove func(int)) {
	t.Helper()
	var left []int
	for item := 1; item <= size; item++ {
		add(item)
		left = append(left, item)
	}
	for item := range walk {
		if len(left) == 0 || item != left[0] {
			t.Fatalf("got %d, when %v were left", item, left)
		}
		left = left[1:]
		for range random.IntN(6) {
			changed := 1 + random.IntN(size)
			remove(changed)
			left = container.Without(left, changed)
			if random.IntN(3) == 0 {
				add(changed)
			}
		}
	}
	if len(left) > 0 {
		t.Fatalf("%v were left out", left)
	}
}

func TestAWalkYieldsTheItemsThatStayWhateverChanges(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 500 {
		size := random.IntN(40)
		var set container.OrderedSet[int]
		checkWalk(t, random, size, set.All, set.Add, set.Remove)

		var list container.List[int]
		nodes := make([]container.Node[int], size+1)
		walk := func(yield func(int) bool) {
			for item := range list.Walk {
				for range list.Walk {
					break // another walk comes and goes
				}
				if !yield(*item) {
					return
				}
			}
		}
		checkWalk(t, random, size, walk, func(item int) { list.PushBack(&nodes[item], &item) }, func(item int) { nodes[item].Remove() })
	}
}

func TestASlabFindsOnlyTheHandlesInUse(t *testing.T) {
	var slab container.Slab[int]
	for item := range steps {
		slab.Add(item)
	}
	for handle, item := range slab.Slots() {
		if item%5000 != 0 {
			slab.Remove(handle)
		}
	}
	var found []int
	for handle := range uint32(2 * steps) {
		if item := slab.Find(handle); item != nil {
			found = append(found, *item)
		}
	}
	if !slices.Equal(found, []int{0, 5000}) {
		t.Errorf("found %v", found)
	}
}
