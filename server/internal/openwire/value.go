package openwire

import (
	"fmt"
	"math"
)

// A Map is a message's properties, the body of a MapMessage, or the options of a WireFormatInfo.
//
// A value is nil, or a bool, int8, Char, int16, int32, int64, float32, float64, string, []byte, Map or List.
type Map []Entry

// An Entry is one name of a Map, and its value.
type Entry struct {
	Name  string
	Value any
}

// A List is values in order, as in the body of a StreamMessage.
type List []any

// A Char is one UTF-16 code unit.
type Char uint16

const (
	tagNull = iota
	tagBool
	tagByte
	tagChar
	tagShort
	tagInt
	tagLong
	tagDouble
	tagFloat
	tagString
	tagBytes
	tagMap
	tagList
	tagLongString
)

// DecodeMap reads a map with at most maxValues values, nested ones included. No bytes at all are an empty map.
func DecodeMap(encoded string, maxValues int) (m Map, err error) {
	if encoded == "" {
		return nil, nil
	}
	r := valueReader{coder{reading: true, in: encoded}, maxValues}
	m = r.readMap()
	return m, r.finish("map")
}

// DecodeStream reads the body of a StreamMessage, which has at most maxValues values.
func DecodeStream(encoded string, maxValues int) (values List, err error) {
	r := valueReader{coder{reading: true, in: encoded}, maxValues}
	for r.in != "" {
		values = append(values, r.readValue())
	}
	return values, r.finish("stream")
}

type valueReader struct {
	coder
	maxValues int
}

func (r *valueReader) finish(what string) error {
	if r.in != "" {
		r.fail("%d bytes follow its last value", len(r.in))
	}
	if r.err != nil {
		return fmt.Errorf("an OpenWire %s cannot be read: %w", what, r.err)
	}
	return nil
}

func read[T ~uint8 | ~uint16 | ~int8 | ~int16 | ~int32 | ~int64](r *valueReader, bytes int) (value T) {
	number(&r.coder, &value, bytes)
	return value
}

func (r *valueReader) readText(lengthBytes int) (text string) {
	r.javaText(&text, lengthBytes)
	return text
}

// eachItem calls readItem for each item of a map or a list. A count below 0 stands for null.
func (r *valueReader) eachItem(readItem func()) {
	if r.depth == maxDepth {
		r.fail("its maps and lists are nested more than %d deep", maxDepth)
	}
	r.depth++
	for count := read[int32](r, 4); count > 0 && r.err == nil; count-- {
		readItem()
	}
	r.depth--
}

func (r *valueReader) readMap() (m Map) {
	r.eachItem(func() { m = append(m, Entry{r.readText(2), r.readValue()}) })
	return m
}

func (r *valueReader) readValue() any {
	r.objects++
	if r.objects > r.maxValues {
		r.fail("it has more than %d values", r.maxValues)
	}
	switch tag := read[byte](r, 1); tag {
	case tagNull:
		return nil
	case tagBool:
		return read[byte](r, 1) != 0
	case tagByte:
		return read[int8](r, 1)
	case tagChar:
		return read[Char](r, 2)
	case tagShort:
		return read[int16](r, 2)
	case tagInt:
		return read[int32](r, 4)
	case tagLong:
		return read[int64](r, 8)
	case tagDouble:
		return math.Float64frombits(uint64(read[int64](r, 8)))
	case tagFloat:
		return math.Float32frombits(uint32(read[int32](r, 4)))
	case tagString:
		return r.readText(2)
	case tagLongString:
		return r.readText(4)
	case tagBytes:
		return []byte(r.take(int(read[int32](r, 4))))
	case tagMap:
		return r.readMap()
	case tagList:
		var values List
		r.eachItem(func() { values = append(values, r.readValue()) })
		return values
	default:
		r.fail("a value has the unknown type %d", tag)
		return nil
	}
}

// EncodeMap is the inverse of DecodeMap.
func EncodeMap(m Map) (string, error) {
	var w valueWriter
	w.writeMap(m, true)
	return w.finish("map")
}

// MapInModifiedUTF8 rewrites an encoded map with every string in modified UTF-8. It returns a map that it cannot read as it is.
func MapInModifiedUTF8(encoded string) string {
	if !hasFourByteLead(encoded) {
		return encoded
	}
	entries, err := DecodeMap(encoded, maxObjects)
	if err != nil {
		return encoded
	}
	var w valueWriter
	w.writeMap(entries, false)
	if w.err != nil {
		return encoded
	}
	return string(w.out)
}

// EncodeStream is the inverse of DecodeStream.
func EncodeStream(values List) (string, error) {
	var w valueWriter
	for _, value := range values {
		w.writeValue(value, false)
	}
	return w.finish("stream")
}

type valueWriter struct{ coder }

func (w *valueWriter) finish(what string) (string, error) {
	if w.err != nil {
		return "", fmt.Errorf("an OpenWire %s cannot be written: %w", what, w.err)
	}
	return string(w.out), nil
}

// writeNumber writes a tag, and then a number of that many bytes.
func (w *valueWriter) writeNumber(tag byte, value int64, bytes int) {
	w.byte(&tag)
	number(&w.coder, &value, bytes)
}

func (w *valueWriter) writeMap(m Map, outermost bool) {
	w.int32(new(int32(len(m))))
	for _, entry := range m {
		w.javaText(&entry.Name, 2)
		w.writeValue(entry.Value, outermost)
	}
}

// writeValue writes a string of an outermost map as ordinary UTF-8. ActiveMQ's
// Java client writes such a string as modified UTF-8, but reads it as ordinary.
func (w *valueWriter) writeValue(value any, inOutermostMap bool) {
	switch v := value.(type) {
	case nil:
		w.out = append(w.out, tagNull)
	case bool:
		w.out = append(w.out, tagBool)
		w.bool(&v)
	case int8:
		w.writeNumber(tagByte, int64(v), 1)
	case Char:
		w.writeNumber(tagChar, int64(v), 2)
	case int16:
		w.writeNumber(tagShort, int64(v), 2)
	case int32:
		w.writeNumber(tagInt, int64(v), 4)
	case int64:
		w.writeNumber(tagLong, v, 8)
	case float64:
		w.writeNumber(tagDouble, int64(math.Float64bits(v)), 8)
	case float32:
		w.writeNumber(tagFloat, int64(math.Float32bits(v)), 4)
	case string:
		if !inOutermostMap {
			v = toModifiedUTF8(v)
		}
		w.writeString(v)
	case []byte:
		w.writeNumber(tagBytes, int64(len(v)), 4)
		w.out = append(w.out, v...)
	case Map:
		w.out = append(w.out, tagMap)
		w.writeMap(v, false)
	case List:
		w.writeNumber(tagList, int64(len(v)), 4)
		for _, item := range v {
			w.writeValue(item, false)
		}
	default:
		w.fail("it has a value of the type %T", v)
	}
}

func (w *valueWriter) writeString(encoded string) {
	if len(encoded) <= math.MaxInt16 { // some clients read the short length as signed
		w.writeNumber(tagString, int64(len(encoded)), 2)
	} else {
		w.writeNumber(tagLongString, int64(len(encoded)), 4)
	}
	w.out = append(w.out, encoded...)
}
