package forward

import (
	"cmp"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/openwire"
	"github.com/wompmq/womp/server/internal/openwire/convert"
	"github.com/wompmq/womp/server/internal/splice"
	"github.com/wompmq/womp/server/internal/stompwire"
)

const (
	// openWireSession is the number of a bridge's only session.
	openWireSession = 1
	// openWireReadBytes bounds a batch of small messages, which share one sync.
	openWireReadBytes = 256 << 10
	// maxWireFormatOptions is far more options than any broker sends.
	maxWireFormatOptions = 1000
)

// openWireClient is the bridgeClient for OpenWire.
type openWireClient struct {
	*connection
	framer              openwire.Framer
	buffer              []byte
	connectionID        string
	remoteMaxFrameBytes int64 // 0 if the other broker names no limit
	lastCommandID       int32
	lastConsumer        int64
}

func newOpenWireClient(c *connection) *openWireClient {
	return &openWireClient{
		connection: c, connectionID: "ID:womp-" + rand.Text(),
		framer: openwire.Framer{MaxFrameBytes: c.srv.Config().Limits.MaxFrameBytes}, buffer: make([]byte, openWireReadBytes),
	}
}

func (c *openWireClient) producerID() *openwire.ProducerID {
	return &openwire.ProducerID{Connection: c.connectionID, Session: openWireSession, Value: 1}
}

// nextHeader returns the header of a command whose response is a receipt. Other commands have the id 0.
func (c *openWireClient) nextHeader() openwire.Header {
	c.lastCommandID = c.lastCommandID%math.MaxInt32 + 1
	return openwire.Header{CommandID: c.lastCommandID, ResponseRequired: true}
}

func receiptOf(commandID int32) string { return strconv.Itoa(int(commandID)) }

func (c *openWireClient) writeFrames(objects ...openwire.Object) (err error) {
	var frames []byte
	for _, object := range objects {
		frames, err = openwire.Append(frames, object)
		if err != nil {
			return err
		}
	}
	return c.write(frames)
}

// login does not say that the connection is a failover: client's, because ActiveMQ would then discard
// each message whose sequence is lower than that of an earlier message.
func (c *openWireClient) login(clientID string) error {
	readTimeout, err := c.negotiate()
	if err != nil {
		return err
	}
	if err := c.call(&openwire.ConnectionInfo{
		ID: &openwire.ConnectionID{Value: c.connectionID}, ClientID: cmp.Or(clientID, c.connectionID), User: c.Login, Password: c.passcode,
	}); err != nil {
		return err
	}
	if err := c.call(&openwire.SessionInfo{ID: &openwire.SessionID{Connection: c.connectionID, Value: openWireSession}}); err != nil {
		return err
	}
	if err := c.call(&openwire.ProducerInfo{ID: c.producerID()}); err != nil {
		return err
	}
	c.readTimeout = readTimeout
	return nil
}

// call sends a command of the login, and waits for its response.
func (c *openWireClient) call(command openwire.Command) error {
	*command.Head() = c.nextHeader()
	if err := c.writeFrames(command); err != nil {
		return err
	}
	var answers batch
	for len(answers.receipts) == 0 && answers.err == nil {
		answers = c.readBatch()
	}
	return answers.err
}

// negotiate exchanges WireFormatInfos, and starts the heartbeats. It returns how long
// the other broker may be silent, which is 0 for ever if that broker declines heartbeats.
func (c *openWireClient) negotiate() (readTimeout time.Duration, err error) {
	readTimeout = missedHeartbeats * c.Heartbeat
	options, err := openwire.EncodeMap(openwire.Map{
		{Name: "TcpNoDelayEnabled", Value: true},
		{Name: "MaxFrameSize", Value: int64(math.MaxInt64)}, // the bridge reads past a message that is too large
		{Name: "MaxInactivityDuration", Value: readTimeout.Milliseconds()},
		{Name: "MaxInactivityDurationInitalDelay", Value: c.Heartbeat.Milliseconds()}, // ActiveMQ spells it so
	})
	if err != nil {
		return 0, err
	}
	if err := c.writeFrames(&openwire.WireFormatInfo{Version: openwire.MaxVersion, Options: options}); err != nil {
		return 0, err
	}
	theirs, err := c.readWireFormatOptions()
	if err != nil {
		return 0, fmt.Errorf("no OpenWire greeting came, so check the port and the scheme: %w", err)
	}
	c.remoteMaxFrameBytes = longOption(theirs, "MaxFrameSize")
	theirTimeout := stompwire.Duration(longOption(theirs, "MaxInactivityDuration"))
	if theirTimeout <= 0 {
		return 0, nil
	}
	heartbeat, err := openwire.Append(nil, &openwire.KeepAliveInfo{})
	go c.sendHeartbeats(min(readTimeout, theirTimeout)/missedHeartbeats, heartbeat)
	return readTimeout, err
}

func (c *openWireClient) readWireFormatOptions() (openwire.Map, error) {
	object, err := c.awaitFrame()
	if err != nil {
		return nil, err
	}
	info, isInfo := object.(*openwire.WireFormatInfo)
	switch {
	case !isInfo:
		return nil, errors.New("the first frame is no WireFormatInfo")
	case info.Version < openwire.MinVersion:
		return nil, fmt.Errorf("the other broker offers version %d, and a bridge needs %d or later", info.Version, openwire.MinVersion)
	}
	return openwire.DecodeMap(info.Options, maxWireFormatOptions)
}

// longOption returns 0 for an option that is missing.
func longOption(options openwire.Map, name string) (value int64) {
	if i := slices.IndexFunc(options, func(option openwire.Entry) bool { return option.Name == name }); i >= 0 {
		value, _ = options[i].Value.(int64)
	}
	return value
}

func (c *openWireClient) appendSend(m protocol.Message, entryNumber uint64) (receipt string, err error) {
	m.XHeaders = slices.DeleteFunc(slices.Clone(m.XHeaders), func(x protocol.XHeader) bool { return isScheduleProperty(x.Name) })
	m.XHeaders = append(m.XHeaders, protocol.XHeader{Name: stompwire.ViaHeader, Value: m.Via})
	out, err := convert.FromWOMP(&m, &c.srv.Config().Limits.Limits)
	if err != nil {
		return "", err
	}
	out.Header, out.Producer, out.Redeliveries = c.nextHeader(), c.producerID(), 0
	out.ID = c.exportedID(m.MessageID, entryNumber, out.ID)

	var splices splice.List
	extended, err := openwire.AppendSpliced(c.pending, out, &splices)
	if err != nil {
		return "", err
	}
	if size := int64(binary.BigEndian.Uint32(extended[len(c.pending):])); c.remoteMaxFrameBytes > 0 && size > c.remoteMaxFrameBytes {
		return "", fmt.Errorf("its frame has %d bytes, and that broker's maxFrameSize is %d", size, c.remoteMaxFrameBytes)
	}
	c.pending, c.splices = extended, append(c.splices, splices...)
	return receiptOf(out.CommandID), nil
}

// exportedID returns the id under which a message goes out. shown is the id that OpenWire consumers see here.
//
// ActiveMQ confirms and discards a message whose producer and sequence it has seen. They therefore come from the number of
// the queue entry, because several messages of one queue may share a message-id or a JMSMessageID. The JMSMessageID becomes the
// id's text. A message without one gets no text, because ActiveMQ's STOMP consumers cannot acknowledge an id that has a text.
func (c *openWireClient) exportedID(messageID string, entryNumber uint64, shown *openwire.MessageID) *openwire.MessageID {
	id := convert.NumberedID(c.session.Broker(), entryNumber)
	if text := convert.IDText(shown); text != convert.DeriveID(messageID).Text {
		id.Text = text
	}
	return id
}
