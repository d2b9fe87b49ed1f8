package convert

import (
	"slices"
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/protocol/xmlscan"
	"github.com/wompmq/womp/server/internal/openwire"
	"github.com/wompmq/womp/server/internal/stompwire"
)

// These properties stand for WOMP's own headers.
const (
	propertyContentType         = "JMS_WOMP_ContentType"
	propertyKey                 = "JMS_WOMP_Key"
	propertyDelay               = "JMS_WOMP_Delay"
	propertyDuplicateID         = "JMS_WOMP_DuplicateID"
	propertyOriginalDestination = "JMS_WOMP_OriginalDestination"
	propertyDeadReason          = "JMS_WOMP_DeadReason"
	propertyOriginalTimeToLive  = "JMS_WOMP_OriginalTimeToLive"

	// propertyFailureCause is ActiveMQ's name for the reason of a dead letter.
	propertyFailureCause = "dlqDeliveryFailureCause"
)

// headerOtherProperties is the x-header that holds, as a <map>, the properties that cannot be x-headers themselves.
const headerOtherProperties = "JMS_WOMP_Properties"

// DecodeProperties reads a message's properties, unless there are more than the limits on headers could allow.
func DecodeProperties(encoded string, limits *protocol.Limits) (openwire.Map, error) {
	return openwire.DecodeMap(encoded, max(limits.MaxXHeaders, limits.MaxHeaderBytes/minValueBytes)+1)
}

// propertiesToWOMP gives m the headers and x-headers for a message's encoded properties.
func propertiesToWOMP(encoded string, m *protocol.Message, limits *protocol.Limits) *protocol.Error {
	properties, err := DecodeProperties(encoded, limits)
	if err != nil {
		return protocol.Errorf(protocol.BadHeader, "in the message's properties, %v", err)
	}
	var others openwire.Map
	for _, p := range properties {
		typeName, text, isSimple := formatSimple(p.Value)
		if !isSimple || !xmlscan.IsText(text) || !canNameXHeader(p.Name) {
			others = append(others, p)
		} else if err := setProperty(m, protocol.XHeader{Name: p.Name, Type: typeName, Value: text}); err != nil {
			return err
		}
	}
	if others != nil {
		m.XHeaders = append(m.XHeaders, protocol.XHeader{Name: headerOtherProperties, Type: "string", Value: formatMap(others)})
	}
	return nil
}

// canNameXHeader reports whether an x-header of this name would come back as a property.
func canNameXHeader(name string) bool {
	switch name {
	case "", headerMessageID, headerTimestamp, headerExpiration, headerType, headerCorrelationID, headerGroupSequence, headerUser,
		headerBlobType, headerOtherProperties:
		return false
	}
	return xmlscan.IsText(name)
}

func setProperty(m *protocol.Message, x protocol.XHeader) *protocol.Error {
	switch x.Name {
	case propertyContentType:
		m.ContentType = strings.Trim(x.Value, xmlSpace)
	case propertyKey:
		m.Key = strings.Trim(x.Value, xmlSpace)
	case propertyDuplicateID:
		m.DuplicateID = strings.Trim(x.Value, xmlSpace)
	case stompwire.ViaHeader:
		return stompwire.SetVia(m, x.Value)
	case propertyDelay:
		delay, err := protocol.ParseDuration(x.Value)
		if err != nil {
			return protocol.Errorf(protocol.BadHeader, "in the property %s, %v", x.Name, err)
		}
		m.Delay = protocol.Some(delay)
	case propertyOriginalDestination, propertyDeadReason, propertyOriginalTimeToLive:
		// A dead letter that a program sends again is an ordinary message.
	default:
		m.XHeaders = append(m.XHeaders, x)
	}
	return nil
}

// appendProperty adds the properties that an x-header stands for. A client keeps the last of several with one name.
func appendProperty(properties openwire.Map, x protocol.XHeader) openwire.Map {
	if x.Name == headerOtherProperties {
		if others, err := parseMap(x.Value, len(x.Value)); err == nil {
			return append(properties, others...)
		}
	}
	value, err := parseSimple(x.Type, x.Value)
	if err != nil {
		value = x.Value
	}
	return append(properties, openwire.Entry{Name: x.Name, Value: value})
}

// appendWOMPProperties adds the properties for the headers of m that JMS lacks.
func appendWOMPProperties(properties openwire.Map, m *protocol.Message, contentType string) openwire.Map {
	set := func(name string, value any) {
		properties = slices.DeleteFunc(properties, func(p openwire.Entry) bool { return p.Name == name })
		properties = append(properties, openwire.Entry{Name: name, Value: value})
	}
	if contentType != "" {
		set(propertyContentType, contentType)
	}
	if m.Key != "" {
		set(propertyKey, m.Key)
	}
	if m.OriginalDestination != "" {
		set(propertyOriginalDestination, m.OriginalDestination)
	}
	if m.DeadReason != "" {
		set(propertyDeadReason, m.DeadReason)
		set(propertyFailureCause, m.DeadReason)
	}
	if m.OriginalTimeToLive > 0 {
		set(propertyOriginalTimeToLive, m.OriginalTimeToLive.Milliseconds())
	}
	return properties
}
