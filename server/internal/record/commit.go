package record

import (
	"encoding/binary"
	"fmt"

	"github.com/wompmq/womp/store"
)

// A transaction that is too large for one batch is stored in parts, which need store.SkippableFieldsFormat:
//
//	commit/ID           is set before the first part. Unsetting it commits the transaction
//	commit-part/ID/N    is set in the batch that has the part's entries and duplicate ids
//
// A start that finds commit/ID removes the entries and duplicate ids that the parts added. A start that
// finds parts without it removes the entries that they acknowledge. Either way it then unsets the keys.

// CommitKey returns the key that marks a transaction as not yet committed.
func CommitKey(id uint64) string { return fmt.Sprint(KeyCommit, id) }

// CommitPartKey returns the key of a transaction's part with that number.
func CommitPartKey(id uint64, part int) string { return fmt.Sprint(KeyCommitPart, id, "/", part) }

const commitKeyBytes = len(KeyCommitPart) + len("18446744073709551615/4294967295")

// CommitPrice is the price of the key that CommitKey returns, and of raising the format.
func CommitPrice() int64 { return 2 * store.SetPrice(commitKeyBytes, binary.MaxVarintLen32) }

// A CommitPart says what one batch adds to a transaction.
type CommitPart struct {
	FirstID, EndID uint64   // the entries that it adds have the ids from FirstID, up to but not including EndID
	DuplicateKeys  []string // that it adds
	Acknowledged   []uint64 // the ids of the entries that the transaction removes
	Unselectable   []uint64 // those of a prepared branch's entries that are dead-lettered, because a selector failed on them
}

const (
	partFirstID      = 1
	partEndID        = 2
	partDuplicateKey = 3 // may repeat
	partAcknowledged = 4 // may repeat
	partUnselectable = 5 // may repeat
)

// Encode returns the stored value.
func (p *CommitPart) Encode() string {
	dst := AppendNumberField(AppendNumberField(nil, partFirstID, p.FirstID), partEndID, p.EndID)
	for _, key := range p.DuplicateKeys {
		dst = AppendTextField(dst, partDuplicateKey, key)
	}
	for _, id := range p.Acknowledged {
		dst = AppendNumberField(dst, partAcknowledged, id)
	}
	for _, id := range p.Unselectable {
		dst = AppendNumberField(dst, partUnselectable, id)
	}
	return string(dst)
}

// UnselectablePrice is what each of a part's Unselectable ids adds to its Price.
func UnselectablePrice() int64 {
	return store.SetPrice(0, numberFieldBytes) - store.SetPrice(0, 0)
}

// Price is the price of recording p, whatever its FirstID and EndID, but without its Unselectable ids.
func (p *CommitPart) Price() int64 {
	bytes := (2 + len(p.Acknowledged)) * numberFieldBytes
	for _, key := range p.DuplicateKeys {
		bytes += textFieldBytes + len(key)
	}
	return store.SetPrice(commitKeyBytes, bytes)
}

// DecodeCommitPart is the inverse of CommitPart.Encode.
func DecodeCommitPart(value string) (p CommitPart, err error) {
	f := NewReader(value)
	for f.More() {
		switch tag := f.Tag(); tag {
		case partFirstID:
			p.FirstID = f.Number()
		case partEndID:
			p.EndID = f.Number()
		case partDuplicateKey:
			p.DuplicateKeys = append(p.DuplicateKeys, f.Text())
		case partAcknowledged:
			p.Acknowledged = append(p.Acknowledged, f.Number())
		case partUnselectable:
			p.Unselectable = append(p.Unselectable, f.Number())
		default:
			f.Skip(tag)
		}
	}
	return p, f.Err()
}
