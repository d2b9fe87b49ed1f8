package dom

import "slices"

// NameIndex finds the elements and attributes of one document by name. It is not safe for concurrent use.
type NameIndex struct {
	// The records of each name are a run of indexes, in document order.
	indexes []int32
	runs    map[uint64]indexRun // by Name.Key
	// present has a bit set for the key of each name, and for the PairKey of each
	// named node and its parent. Other keys can share that bit.
	present [presentWords]uint64
	// latest is the rest of a run, from the node that was last found, so that a walk needs only one search.
	latest []int32
}

const presentWords = 512

type indexRun struct{ from, to int32 }

// Size returns the number of nodes that n is, has as attributes or contains.
func (n Node) Size() int { return int(n.doc.records[n.index].end - n.index) }

// NameIndexBytes estimates the memory of a NameIndex of d.
func (d *Document) NameIndexBytes() int {
	const indexBytes, runBytes = 4, 40
	return len(d.records)*indexBytes + len(d.names)*runBytes + presentWords*8
}

// NewNameIndex indexes d.
func NewNameIndex(d *Document) *NameIndex {
	counts := make([]int32, len(d.names))
	for i := range d.records {
		counts[d.records[i].name]++
	}
	// A name can have several entries in d.names. All share the run of the first.
	first, firstOf := make([]int32, len(d.names)), map[uint64]int32{}
	for i := int32(1); int(i) < len(d.names); i++ {
		earlier, seen := firstOf[d.names[i].Key]
		if seen {
			first[i], counts[earlier], counts[i] = earlier, counts[earlier]+counts[i], 0
		} else {
			first[i], firstOf[d.names[i].Key] = i, i
		}
	}
	x, next, total := &NameIndex{runs: make(map[uint64]indexRun, len(firstOf))}, make([]int32, len(d.names)), int32(0)
	for key, i := range firstOf {
		next[i], x.runs[key] = total, indexRun{total, total + counts[i]}
		total += counts[i]
		x.note(key)
	}
	x.indexes = make([]int32, total)
	for i := range d.records {
		r := &d.records[i]
		if name := first[r.name]; name != 0 {
			x.note(PairKey(d.names[d.records[r.parent].name].Key, d.names[name].Key))
			x.indexes[next[name]] = int32(i)
			next[name]++
		}
	}
	return x
}

func (x *NameIndex) note(key uint64) { x.present[key/64%presentWords] |= 1 << (key % 64) }

// PairKey combines the Name.Key of a node with that of one of its children or attributes.
func PairKey(parent, child uint64) uint64 { return parent>>20 ^ child }

// Lacks reports whether it is certain, at a glance, that the document has nothing with a Name.Key or a PairKey.
func (x *NameIndex) Lacks(key uint64) bool { return x.present[key/64%presentWords]&(1<<(key%64)) == 0 }

// LacksUnder reports whether it is certain, at a glance, that no child or attribute of n has a Name.Key.
func (x *NameIndex) LacksUnder(n Node, key uint64) bool {
	return x.Lacks(PairKey(n.doc.names[n.doc.records[n.index].name].Key, key))
}

// Count returns how many nodes have a name, or a few more.
func (x *NameIndex) Count(name *Name) int {
	run := x.runs[name.Key]
	return int(run.to - run.from)
}

// candidates returns the records after origin and after last that may have the name of t.
func (x *NameIndex) candidates(origin, last Node, t *Test) []int32 {
	if last.doc != nil && len(x.latest) > 0 && x.latest[0] == last.index {
		return x.latest[1:]
	}
	run := x.runs[t.Name.Key]
	named := x.indexes[run.from:run.to]
	from, _ := slices.BinarySearch(named, max(origin.index, last.index)+1)
	return named[from:]
}

// Descendants is a Walk of all the nodes under an element or a root, attributes too. The test must have a Name.
func (x *NameIndex) Descendants(origin, last Node, t *Test) Node {
	d, end := origin.doc, origin.doc.records[origin.index].end
	candidates := x.candidates(origin, last, t)
	for passed, i := range candidates {
		if i >= end {
			break
		}
		if t.accepts(d, &d.records[i]) {
			x.latest = candidates[passed:]
			return Node{doc: d, index: i}
		}
	}
	return Node{}
}

// Children is a Walk of the child axis of an element or a root. The test must have a Name.
func (x *NameIndex) Children(origin, last Node, t *Test) Node {
	// Many nodes of the name, deeper down, would take longer to pass than the children do.
	const few = 16
	d, end := origin.doc, origin.doc.records[origin.index].end
	candidates := x.candidates(origin, last, t)
	for passed, i := range candidates {
		if i >= end {
			break
		}
		if passed == few {
			return NamedChildren(origin, last, t)
		}
		if r := &d.records[i]; r.parent == origin.index && t.accepts(d, r) {
			x.latest = candidates[passed:]
			return Node{doc: d, index: i}
		}
	}
	return Node{}
}
