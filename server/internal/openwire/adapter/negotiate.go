package adapter

import (
	"math"
	"slices"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/extension"
	"github.com/wompmq/womp/server/internal/openwire"
)

// Each end offers an inactivity timeout, and both use the lower.
const (
	optionInactivityTimeout = "MaxInactivityDuration"
	maxInactivityTimeout    = 30 * time.Second
	minInactivityTimeout    = 100 * time.Millisecond
)

// offeredOptions refuses tight encoding, the cache and stack traces, each of which holds only if both ends ask for it.
var offeredOptions = openwire.Map{
	{Name: "TightEncodingEnabled", Value: false},
	{Name: "CacheEnabled", Value: false},
	{Name: "StackTraceEnabled", Value: false},
	{Name: "SizePrefixDisabled", Value: false},
	{Name: "TcpNoDelayEnabled", Value: true},
	// A client applies this limit to what it reads, and a delivery may be larger than the frame that max-frame admitted.
	{Name: "MaxFrameSize", Value: int64(math.MaxInt32)},
	{Name: optionInactivityTimeout, Value: maxInactivityTimeout.Milliseconds()},
	// A client sends no KeepAliveInfo during this delay. ActiveMQ spells the name so.
	{Name: "MaxInactivityDurationInitalDelay", Value: minInactivityTimeout.Milliseconds()},
	{Name: "ProviderName", Value: "WOMP"},
}

// These hold only constants, so encoding them cannot fail.
var (
	encodedOptions, _ = openwire.EncodeMap(offeredOptions)
	keepAliveFrame, _ = openwire.Append(nil, &openwire.KeepAliveInfo{})
)

// Greet writes the server's WireFormatInfo. A cluster's follower refuses the PING, and so closes the socket without
// a greeting. A client that fails over takes that for a node which is down, and goes on to the next of its addresses.
func (c *connection) Greet() {
	ping := protocol.Request{Command: protocol.Ping}
	c.onReply(&ping, func(*protocol.Reply) {
		c.write(&openwire.WireFormatInfo{Version: openwire.MaxVersion, Options: encodedOptions})
	})
	c.conn.Session().Submit([]protocol.Request{ping})
}

// negotiate reads the client's first frame.
func (c *connection) negotiate(first openwire.Object) {
	version, options, err := readWireFormat(first)
	if err != nil {
		c.closeWith(err)
		return
	}
	c.negotiated, c.inactivityTimeout = true, agreeOnTimeout(options)
	name, isJava := c.conn.Session().BrokerName(), isJavaClient(version, options)
	ping := c.add(protocol.Ping)
	ping.Flags |= extension.FlagLateLogin
	c.onReply(ping, func(*protocol.Reply) {
		c.isJava = isJava
		c.write(&openwire.BrokerInfo{ID: &openwire.BrokerID{Value: "ID:" + name}, Name: name})
	})
	if c.inactivityTimeout > 0 {
		c.conn.StartHeartbeat(c.inactivityTimeout/2, keepAliveFrame)
	}
}

// readWireFormat checks a client's WireFormatInfo.
func readWireFormat(first openwire.Object) (version int32, options openwire.Map, refusal *protocol.Error) {
	info, ok := first.(*openwire.WireFormatInfo)
	if !ok {
		return 0, nil, protocol.Errorf(protocol.BadFrame, "the first frame must be a WireFormatInfo, not a %s", openwire.TypeName(first))
	}
	if info.Version < openwire.MinVersion {
		return 0, nil, protocol.Errorf(protocol.BadFrame, "the client speaks OpenWire %d; this server speaks versions %d to %d",
			info.Version, openwire.MinVersion, openwire.MaxVersion)
	}
	options, err := openwire.DecodeMap(info.Options, len(info.Options))
	if err != nil {
		return 0, nil, protocol.Errorf(protocol.BadFrame, "in the options of the WireFormatInfo, %v", err)
	}
	return info.Version, options, nil
}

// agreeOnTimeout returns the inactivity timeout that both ends use.
func agreeOnTimeout(options openwire.Map) time.Duration {
	for _, option := range options {
		if milliseconds, ok := option.Value.(int64); ok && option.Name == optionInactivityTimeout && milliseconds > 0 {
			return max(time.Duration(min(milliseconds, maxInactivityTimeout.Milliseconds()))*time.Millisecond, minInactivityTimeout)
		}
	}
	return 0
}

// isJavaClient tells ActiveMQ's Java client from those for .NET and C++, which offer older versions and do not name their platform.
func isJavaClient(version int32, options openwire.Map) bool {
	return version >= openwire.MaxVersion || slices.ContainsFunc(options, func(option openwire.Entry) bool { return option.Name == "PlatformDetails" })
}

// keepAlive answers a KeepAliveInfo that requires it. The answer is another KeepAliveInfo, and not a Response.
func (c *connection) keepAlive(info *openwire.KeepAliveInfo) {
	if info.ResponseRequired {
		c.onReply(c.add(protocol.Ping), func(*protocol.Reply) { c.write(&openwire.KeepAliveInfo{}) })
	}
}
