package backlog

// A stamp orders the moments at which the entries of a backlog became Ready.
type stamp uint64

// The stamps below those of Ready entries.
const (
	absent   stamp = 0
	notReady stamp = 1
)

// A tree is a set of entries in delivery order, each with its stamp. It is a treap, and nil is the empty tree.
// Each subtree knows its latest stamp, so a search passes over any number of entries that are not Ready at once.
type tree struct {
	left, right *tree
	ref         Ref
	stamp       stamp
	latest      stamp
}

// mix scatters ids, which come in sequence.
func mix(id uint64) uint64 {
	id = (id ^ id>>30) * 0xBF58476D1CE4E5B9
	id = (id ^ id>>27) * 0x94D049BB133111EB
	return id ^ id>>31
}

func (t *tree) isAbove(other *tree) bool { return mix(t.ref.ID) > mix(other.ref.ID) }

func (t *tree) latestStamp() stamp {
	if t == nil {
		return absent
	}
	return t.latest
}

func (t *tree) updated() *tree {
	t.latest = max(t.stamp, t.left.latestStamp(), t.right.latestStamp())
	return t
}

// with adds an entry or changes its stamp, and returns the new root. The stamp absent removes the entry.
func (t *tree) with(ref Ref, s stamp) *tree {
	switch {
	case t == nil && s == absent:
		return nil
	case t == nil:
		return &tree{ref: ref, stamp: s, latest: s}
	case ref == t.ref && s == absent:
		return join(t.left, t.right)
	case ref == t.ref:
		t.stamp = s
	case ByDelivery(ref, t.ref) < 0:
		t.left = t.left.with(ref, s)
		if top := t.left; top != nil && top.isAbove(t) {
			t.left = top.right
			top.right = t.updated()
			return top.updated()
		}
	default:
		t.right = t.right.with(ref, s)
		if top := t.right; top != nil && top.isAbove(t) {
			t.right = top.left
			top.left = t.updated()
			return top.updated()
		}
	}
	return t.updated()
}

// join makes one tree of two. All the entries of left come before those of right.
func join(left, right *tree) *tree {
	switch {
	case left == nil:
		return right
	case right == nil:
		return left
	case left.isAbove(right):
		left.right = join(left.right, right)
		return left.updated()
	}
	right.left = join(left, right.left)
	return right.updated()
}

// next returns the first entry past a position whose stamp is later than since, or nil.
func (t *tree) next(position Ref, since stamp) *tree {
	for ; t.latestStamp() > since; t = t.right {
		if ByDelivery(t.ref, position) <= 0 {
			continue
		}
		if found := t.left.next(position, since); found != nil {
			return found
		}
		if t.stamp > since {
			return t
		}
	}
	return nil
}
