package daemon_test

import (
	"bufio"
	"fmt"
	"hash/crc32"
	"io"
	"math"

	"github.com/wompmq/womp/server/internal/openwire"
)

var openWireDialect = dialect{
	opening: openWireFrame(&openwire.WireFormatInfo{Version: openwire.MaxVersion}) +
		openWireFrame(&openwire.ConnectionInfo{Header: openwire.Header{ResponseRequired: true}, ID: &openwire.ConnectionID{Value: "ID:c"}}),
	send: func(queue, body string) string {
		return openWireFrame(&openwire.Message{
			Header: openwire.Header{ResponseRequired: true}, Kind: openwire.BytesMessage, Persistent: true,
			Destination: &openwire.Destination{Kind: openwire.Queue, Name: queue}, Content: body,
		})
	},
	receive: func(queue string) string {
		return openWireFrame(&openwire.ConsumerInfo{
			ID:          &openwire.ConsumerID{Value: int64(crc32.ChecksumIEEE([]byte(queue)))},
			Destination: &openwire.Destination{Kind: openwire.Queue, Name: queue}, Prefetch: 1000,
		})
	},
	readReply: readOpenWire,
	pipelines: true,
}

func openWireFrame(object openwire.Object) string {
	frame, err := openwire.Append(nil, object)
	if err != nil {
		panic(err)
	}
	return string(frame)
}

// readOpenWire passes over the frames with which the server introduces itself.
func readOpenWire(in *bufio.Reader) (string, error) {
	header, err := in.Peek(openwire.HeaderBytes)
	if err != nil {
		return "", err
	}
	size, err := openwire.FrameBytes(string(header), math.MaxInt32)
	if err != nil {
		return "", err
	}
	frame := make([]byte, size)
	if _, err := io.ReadFull(in, frame); err != nil {
		return "", err
	}
	object, err := openwire.Decode(string(frame))
	switch object := object.(type) {
	case nil:
		return "", err
	case *openwire.WireFormatInfo, *openwire.BrokerInfo:
		return readOpenWire(in)
	case *openwire.Response:
		return "", nil
	case *openwire.MessageDispatch:
		if object.Message.Kind == openwire.BytesMessage {
			return object.Message.Content, nil
		}
		text, _, err := openwire.DecodeText(object.Message.Content)
		return text, err
	}
	return "", fmt.Errorf("the reply is %.500q", frame)
}
