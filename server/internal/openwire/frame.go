// Package openwire reads and writes the frames of OpenWire, the protocol of ActiveMQ's own clients.
//
// It knows versions 10 to 12, which have one layout, in loose encoding. A peer uses tight encoding, the
// cache and stack traces only if both ends ask for them, so an end that uses this package does not ask.
//
//	| length of the rest 4 | type 1 | the type's fields |
//
// Numbers are big-endian. A field that may be null begins with a byte that says whether it is present.
// The name of a Java class is only ever text here.
package openwire

import (
	"encoding/binary"
	"fmt"
	"reflect"

	"github.com/wompmq/womp/server/internal/splice"
)

// The versions that this package reads and writes.
const (
	MinVersion = 10
	MaxVersion = 12
)

// HeaderBytes is the size of a frame's length.
const HeaderBytes = 4

// An Object is what a frame holds, or a part of that.
type Object interface {
	typeCode() byte
	// fields passes each field to the coder, in the order of the wire.
	fields(c *coder)
}

// FrameBytes returns the size of the frame that begins with header, which has at least HeaderBytes.
func FrameBytes(header string, maxBytes int) (int, error) {
	length := int64(int32(binary.BigEndian.Uint32([]byte(header[:HeaderBytes]))))
	switch {
	case length < 1:
		return 0, fmt.Errorf("an OpenWire frame gives its length as %d", length)
	case length+HeaderBytes > int64(maxBytes):
		return 0, fmt.Errorf("an OpenWire frame has %d bytes, and the limit is %d", length+HeaderBytes, maxBytes)
	}
	return int(length) + HeaderBytes, nil
}

// Decode reads one whole frame. The strings of the result may share the frame's memory.
func Decode(frame string) (Object, error) {
	c := &coder{reading: true, in: frame}
	var length int32
	c.int32(&length)
	if int(length) != len(c.in) {
		c.fail("its length is given as %d, and is %d", length, len(c.in))
	}
	object := c.readObject()
	if c.in != "" {
		c.fail("%d bytes follow its last field", len(c.in))
	}
	if c.err != nil {
		return nil, fmt.Errorf("an OpenWire frame cannot be read: %w", c.err)
	}
	return object, nil
}

// Append adds the frame of an object to dst. After an error, it returns dst as it was.
func Append(dst []byte, object Object) ([]byte, error) { return AppendSpliced(dst, object, nil) }

// AppendSpliced is Append, except that it adds a message's large content to splices instead of copying it. splices may be nil.
func AppendSpliced(dst []byte, object Object, splices *splice.List) ([]byte, error) {
	c := &coder{out: append(dst, make([]byte, HeaderBytes)...), splicing: splices != nil}
	c.writeObject(object)
	if c.err != nil {
		return dst, fmt.Errorf("an OpenWire frame cannot be written: %w", c.err)
	}
	binary.BigEndian.PutUint32(c.out[len(dst):], uint32(len(c.out)+c.splicedBytes-len(dst)-HeaderBytes))
	if c.splicing {
		*splices = append(*splices, c.splices...)
	}
	return c.out, nil
}

// TypeName returns the name of an object's type, as in "ConsumerInfo".
func TypeName(object Object) string { return reflect.TypeOf(object).Elem().Name() }

// newObject returns nil for a type that only brokers of one network exchange, or that is obsolete.
func newObject(code byte) Object {
	switch {
	case code >= byte(PlainMessage) && code <= byte(BlobMessage):
		return &Message{Kind: MessageKind(code)}
	case code >= byte(Queue) && code <= byte(TemporaryTopic):
		return &Destination{Kind: DestinationKind(code)}
	case code == typeXATransactionID:
		return &TransactionID{XA: true}
	case constructors[code] != nil:
		return constructors[code]()
	}
	return nil
}

var constructors = indexByType(
	construct[WireFormatInfo], construct[BrokerInfo], construct[ConnectionInfo], construct[SessionInfo], construct[ConsumerInfo],
	construct[ProducerInfo], construct[TransactionInfo], construct[DestinationInfo], construct[RemoveSubscriptionInfo],
	construct[KeepAliveInfo], construct[ShutdownInfo], construct[RemoveInfo], construct[FlushCommand], construct[ConnectionError],
	construct[ConsumerControl], construct[ConnectionControl], construct[ProducerAck], construct[MessagePull], construct[MessageDispatch],
	construct[MessageAck], construct[Response], construct[ExceptionResponse], construct[DataArrayResponse], construct[IntegerResponse],
	construct[MessageID], construct[TransactionID], construct[ConnectionID], construct[SessionID], construct[ConsumerID],
	construct[ProducerID], construct[BrokerID],
)

// pointerTo is satisfied by the pointer to a struct that is an Object.
type pointerTo[T any] interface {
	*T
	Object
}

func construct[T any, P pointerTo[T]]() Object { return P(new(T)) }

func indexByType(all ...func() Object) (index [256]func() Object) {
	for _, constructor := range all {
		index[constructor().typeCode()] = constructor
	}
	return index
}
