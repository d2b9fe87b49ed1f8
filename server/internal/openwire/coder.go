package openwire

import (
	"encoding/binary"
	"fmt"
	"math"
	"strings"

	"github.com/wompmq/womp/server/internal/splice"
)

const (
	// maxDepth bounds the nesting of objects, and of maps and lists.
	maxDepth = 16
	// maxObjects bounds the objects of one frame, each of which takes far more memory than its bytes.
	maxObjects = 1 << 16
)

// A coder either reads the fields that it is given, or writes them, so that each layout is stated once.
// It keeps its first error, after which it reads only zero values.
type coder struct {
	reading bool
	in      string
	out     []byte
	err     error

	depth, objects int

	splicing     bool // large values are left out of out
	splices      splice.List
	splicedBytes int
}

func (c *coder) fail(format string, args ...any) {
	if c.err == nil {
		c.err, c.in = fmt.Errorf(format, args...), ""
	}
}

// take returns the next n bytes, or else nothing.
func (c *coder) take(n int) string {
	if n < 0 || n > len(c.in) {
		c.fail("a field of %d bytes begins %d bytes before the end", n, len(c.in))
		return ""
	}
	taken := c.in[:n]
	c.in = c.in[n:]
	return taken
}

// number codes an integer of that many bytes.
func number[T ~uint8 | ~uint16 | ~int8 | ~int16 | ~int32 | ~int64](c *coder, value *T, bytes int) {
	var buffer [8]byte
	if c.reading {
		copy(buffer[8-bytes:], c.take(bytes))
		*value = T(binary.BigEndian.Uint64(buffer[:]))
		return
	}
	binary.BigEndian.PutUint64(buffer[:], uint64(*value))
	c.out = append(c.out, buffer[8-bytes:]...)
}

func (c *coder) byte(value *byte)   { number(c, value, 1) }
func (c *coder) int32(value *int32) { number(c, value, 4) }
func (c *coder) int64(value *int64) { number(c, value, 8) }

func (c *coder) bool(value *bool) {
	var b byte
	if *value {
		b = 1
	}
	c.byte(&b)
	if c.reading {
		*value = b != 0
	}
}

// present codes the byte that begins a field which may be null, and reports whether the rest of the field follows.
func (c *coder) present(hasValue bool) bool {
	c.bool(&hasValue)
	return hasValue
}

// counted codes bytes behind a length of two or four bytes.
func (c *coder) counted(value *string, lengthBytes int) {
	length := int64(len(*value))
	if limit := int64(math.MaxUint16); lengthBytes == 2 && length > limit {
		c.fail("a text of %d bytes is longer than the %d that its field holds", length, limit)
	}
	number(c, &length, lengthBytes)
	switch {
	case c.reading:
		*value = c.take(int(min(length, math.MaxInt32)))
	case c.splicing:
		end := len(c.out) + len(*value)
		c.out = c.splices.Append(c.out, *value)
		c.splicedBytes += end - len(c.out)
	default:
		c.out = append(c.out, *value...)
	}
}

// javaText codes text in Java's modified UTF-8.
func (c *coder) javaText(value *string, lengthBytes int) {
	encoded := toModifiedUTF8(*value)
	c.counted(&encoded, lengthBytes)
	if c.reading {
		*value = c.decodeText(encoded)
	}
}

func (c *coder) decodeText(encoded string) string {
	text, ok := fromModifiedUTF8(encoded)
	if !ok {
		c.fail("a text is not UTF-8, or has half of a surrogate pair")
	}
	return text
}

// text codes a string. An empty one stands for null.
func (c *coder) text(value *string) {
	if c.present(*value != "") {
		c.javaText(value, 2)
	}
}

// bytes codes a byte array. An empty one stands for null.
func (c *coder) bytes(value *string) {
	if c.present(*value != "") {
		c.counted(value, 4)
	}
}

// requiredBytes is bytes for an array that may be empty, but not null.
func (c *coder) requiredBytes(value *string) {
	if c.present(true) {
		c.counted(value, 4)
	}
}

func (c *coder) readObject() Object {
	var code byte
	c.byte(&code)
	object := newObject(code)
	c.objects++
	switch {
	case object == nil:
		c.fail("it holds the type %d, which is not one of a client's", code)
	case c.depth == maxDepth:
		c.fail("its objects are nested more than %d deep", maxDepth)
	case c.objects > maxObjects:
		c.fail("it holds more than %d objects", maxObjects)
	default:
		c.depth++
		object.fields(c)
		c.depth--
	}
	return object
}

func (c *coder) writeObject(object Object) {
	c.out = append(c.out, object.typeCode())
	object.fields(c)
}

// object codes a field that holds an object of any type, or nil.
func (c *coder) object(value *Object) {
	switch {
	case !c.present(*value != nil):
	case c.reading:
		*value = c.readObject()
	default:
		c.writeObject(*value)
	}
}

// field codes a field that holds an object of one type, or nil.
func field[T any, P pointerTo[T]](c *coder, value *P) {
	var object Object
	if *value != nil {
		object = *value
	}
	c.object(&object)
	if !c.reading || object == nil {
		return
	}
	typed, ok := object.(P)
	if !ok {
		c.fail("it has a %T where a %T belongs", object, typed)
	}
	*value = typed
}

// array codes a list of objects. A nil list stands for null.
func (c *coder) array(values *[]Object) {
	if !c.present(*values != nil) {
		return
	}
	if len(*values) > math.MaxInt16 {
		c.fail("a list of %d objects is longer than the %d that its field holds", len(*values), math.MaxInt16)
	}
	count := int16(len(*values))
	number(c, &count, 2)
	if c.reading {
		if count < 0 || int(count) > len(c.in) {
			c.fail("a list of %d objects begins %d bytes before the end", count, len(c.in))
			return
		}
		c.objects += int(count)
		*values = make([]Object, count)
	}
	for i := range *values {
		c.object(&(*values)[i])
	}
}

// exception codes a Java exception, or nil.
func (c *coder) exception(value **Exception) {
	if !c.present(*value != nil) {
		return
	}
	if c.reading {
		*value = &Exception{}
	}
	c.text(&(*value).Class)
	c.lossyText(&(*value).Text)
}

// lossyText is text for a string that only people read. It replaces what is not Unicode, such as half of a surrogate pair.
func (c *coder) lossyText(value *string) {
	if !c.reading {
		c.text(value)
		return
	}
	if !c.present(false) {
		return
	}
	var encoded string
	c.counted(&encoded, 2)
	text, ok := fromModifiedUTF8(encoded)
	if !ok {
		text = strings.ToValidUTF8(encoded, "\uFFFD")
	}
	*value = text
}

// These pass over the fields that matter only within a network of ActiveMQ brokers, and write their zero values.

func (c *coder) skipBool()   { c.bool(new(bool)) }
func (c *coder) skipInt64()  { c.int64(new(int64)) }
func (c *coder) skipText()   { c.text(new(string)) }
func (c *coder) skipObject() { c.object(new(Object)) }
func (c *coder) skipArray()  { c.array(new([]Object)) }
