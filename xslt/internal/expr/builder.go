package expr

// Builder gathers a sequence. It counts its own memory and what its items hold,
// so its user can release a Mark between one item and the next. Value must end
// its use, unless the evaluation aborts.
type Builder struct {
	c     *Context
	first Item
	items []Item // nil until there are two
	// The items hold no more than was allocated since the start. An item that is
	// cloned adds only its footprint to held.
	footprints, start int64
	held, counted     int64
}

// NewBuilder returns an empty Builder.
func (c *Context) NewBuilder() Builder { return Builder{c: c, start: c.allocated()} }

// Len returns the number of items so far.
func (b *Builder) Len() int {
	if b.items == nil && b.first.Exists() {
		return 1
	}
	return len(b.items)
}

// Add appends an item, unless it is none.
func (b *Builder) Add(it Item) {
	if !it.Exists() {
		return
	}
	if footprint := it.footprint(); footprint > 0 {
		it = b.hold(it, footprint)
	}
	if !b.first.Exists() {
		b.first = it
		return
	}
	b.reserve(1)
	b.items = append(b.items, it)
}

// hold counts the memory that an item keeps alive, and returns the item or a clone.
func (b *Builder) hold(it Item, footprint int64) Item {
	b.footprints = min(b.footprints+footprint, maxFootprint)
	allocated := b.c.allocated() - b.start
	if !worthCloning(b.footprints, allocated) {
		b.held = allocated
		b.count(cap(b.items))
		return it
	}
	b.held += footprint
	b.count(cap(b.items))
	return it.clone()
}

// Append appends the items of v.
func (b *Builder) Append(v *Value) {
	length := v.Len()
	if length > 0 {
		b.Add(v.At(0))
	}
	if length > 1 {
		b.c.Tick()
		b.reserve(length - 1)
	}
	for i := 1; i < length; i++ {
		b.Add(v.At(i))
	}
}

// reserve makes room for more items after the first.
func (b *Builder) reserve(more int) {
	if more <= cap(b.items)-len(b.items) {
		return
	}
	length := b.Len()
	room := length + max(more, length/2+2)
	b.count(room)
	items := make([]Item, length, room)
	items[0] = b.first
	copy(items, b.items)
	b.items = items
}

func (b *Builder) count(room int) {
	more := int64(room*itemBytes) + b.held - b.counted
	if more > 0 {
		b.counted += more
		b.c.building += more
		b.c.Keep(int(more))
	}
}

// Value returns the sequence, whose memory is now charged as that of any other value is.
func (b *Builder) Value() Value {
	b.c.building -= b.counted
	b.c.Keep(int(-b.counted))
	b.c.Charge(int(b.counted))
	b.counted = 0
	if b.items == nil {
		return ItemValue(b.first)
	}
	return SequenceValue(b.items)
}
