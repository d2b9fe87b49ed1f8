package record

import (
	"encoding/binary"
	"hash/crc32"
	"unsafe"
)

// The store has one checksum for a whole content. So that a selector can trust the headers of a large
// content without reading its body, the message's meta has a second checksum, which covers only the headers.

// SmallContentBytes is the size up to which a content has no HeaderChecksum, because it takes no longer to read it whole.
const SmallContentBytes = 4 << 10

// A HeaderChecksum has the length of a content's headers in its upper half. Its lower half is
// the CRC-32C of the headers and of the message's number. The zero value stands for none.
type HeaderChecksum uint64

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// ChecksumHeaders returns the checksum for the content of the message with that number.
func ChecksumHeaders(content string, message uint64) HeaderChecksum {
	if len(content) <= SmallContentBytes {
		return 0
	}
	return checksumOf(content[:headerBytes(content)], message)
}

func checksumOf(headers string, message uint64) HeaderChecksum {
	// The bytes are only read, and a conversion would allocate for every large message.
	sum := crc32.Update(uint32(message^message>>32), castagnoli, unsafe.Slice(unsafe.StringData(headers), len(headers)))
	return HeaderChecksum(len(headers))<<32 | HeaderChecksum(sum)
}

// Len returns the length of the headers.
func (c HeaderChecksum) Len() int { return int(c >> 32 & (1<<31 - 1)) }

// Verify returns the headers at the start of a content, if the checksum covers them. They decode as a content with an empty body.
func (c HeaderChecksum) Verify(prefix string, message uint64) (headers string, ok bool) {
	if c == 0 || c.Len() > len(prefix) || checksumOf(prefix[:c.Len()], message) != c {
		return "", false
	}
	return prefix[:c.Len()], true
}

// headerBytes returns the length of a content without its body.
func headerBytes(content string) int {
	f := NewReader(content)
	for f.More() {
		switch tag := f.Tag(); {
		case tag == contentBody:
			f.Number()
			return len(content) - len(f.Rest())
		case tag <= contentDelay || tag >= SkippableNumber:
			f.Number()
		case tag == contentXHeader:
			_, _, _ = f.Text(), f.Text(), f.Text()
		default:
			f.Text()
		}
	}
	return len(content)
}

// SpilledMeta returns the meta of a content in the scratch log, which no start reads.
func SpilledMeta(content string, message uint64) []byte {
	m := Meta{Message: message, Headers: ChecksumHeaders(content, message)}
	if m.Headers == 0 {
		return nil
	}
	return m.Append(make([]byte, 0, 2*(1+binary.MaxVarintLen64)))
}
