package backlog

import (
	"slices"

	"github.com/wompmq/womp/internal/container"
)

// A Filter names the messages that have a key, a message number, or both. The zero value names none in particular.
type Filter struct {
	Key     string
	Message uint64
	Either  bool // if no message has the key, the message number is enough
}

// IsZero reports whether the filter has neither a key nor a message number.
func (f Filter) IsZero() bool { return f.Key == "" && f.Message == 0 }

// Matching returns the entries that a filter names, in delivery order. The slice is valid until b changes.
func (b *Backlog) Matching(f Filter) []Ref {
	if refs := b.keys[f.Key]; refs != nil && (f.Message == 0 || f.Either) {
		return refs.Items()
	}
	if f.Message == 0 {
		return nil
	}
	var found []Ref
	for priority := Priorities - 1; priority >= 0; priority-- {
		for _, c := range b.levels[priority].chunks {
			if f.Message < c.firstMessage || f.Message > c.lastMessage {
				continue
			}
			for i := range c.entries {
				e := &c.entries[i]
				if e.Message == f.Message && e.state != removed && (f.Key == "" || f.Either || b.Key(e) == f.Key) {
					found = append(found, e.Ref())
				}
			}
		}
	}
	return found
}

func (b *Backlog) indexKey(key string, ref Ref) {
	refs := b.keys[key]
	if refs == nil {
		if b.keys == nil {
			b.keys = map[string]*container.FIFO[Ref]{}
		}
		refs = &container.FIFO[Ref]{}
		b.keys[key] = refs
	}
	i, _ := slices.BinarySearchFunc(refs.Items(), ref, ByDelivery)
	refs.Insert(i, ref)
}

func (b *Backlog) unindexKey(key string, ref Ref) {
	refs := b.keys[key]
	i, _ := slices.BinarySearchFunc(refs.Items(), ref, ByDelivery)
	refs.Delete(i)
	if refs.Len() == 0 {
		delete(b.keys, key)
	}
}
