package record

import (
	"strings"

	"github.com/wompmq/womp/store"
)

// Queue is a queue's definition. It is stored as the name alone, or, from store.SkippableFieldsFormat on,
// as the name, a NUL and then fields.
type Queue struct {
	Name    string
	Creator string // the user whose max-destinations it counts against, if any
}

const queueCreator = SkippableText

// Encode returns the stored value.
func (q Queue) Encode() string {
	if q.Creator == "" {
		return q.Name
	}
	return string(AppendTextField([]byte(q.Name+"\x00"), queueCreator, q.Creator))
}

// DecodeQueue is the inverse of Queue.Encode.
func DecodeQueue(value string) (q Queue, err error) {
	name, fields, _ := strings.Cut(value, "\x00")
	q.Name = name
	f := NewReader(fields)
	for f.More() {
		switch tag := f.Tag(); tag {
		case queueCreator:
			q.Creator = f.Text()
		default:
			f.Skip(tag)
		}
	}
	return q, f.Err()
}

// CreatorPrice is what a creator with a name of that length adds to QueuePrice.
func CreatorPrice(nameBytes int) int64 {
	if nameBytes == 0 {
		return 0
	}
	return store.SetPrice(0, 1+textFieldBytes+nameBytes) - store.SetPrice(0, 0)
}
