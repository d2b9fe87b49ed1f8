package convert

import (
	"slices"
	"strconv"
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/openwire"
)

// These x-headers hold the fields of an OpenWire message that have no header of WOMP's own.
const (
	headerMessageID     = "JMSMessageID"
	headerTimestamp     = "JMSTimestamp"
	headerExpiration    = "JMSExpiration"
	headerType          = "JMSType"
	headerCorrelationID = "JMSCorrelationID"
	headerGroupSequence = "JMSXGroupSeq"
	headerUser          = "JMSXUserID"
	headerBlobType      = "JMS_WOMP_BlobType"
)

// maxExpirationDrift is how many milliseconds the sender's expiration may differ from the broker's and still be
// shown. A greater difference means that the message has been given another time to live since it was sent.
const maxExpirationDrift = 1000

// appendHeaders adds the x-headers for the fields of sent. m already has the message's properties.
func appendHeaders(xHeaders []protocol.XHeader, sent *openwire.Message, m *protocol.Message) []protocol.XHeader {
	addText := func(name, value string) {
		if value != "" {
			xHeaders = append(xHeaders, protocol.XHeader{Name: name, Type: "string", Value: value})
		}
	}
	addNumber := func(name, typeName string, value int64) {
		xHeaders = append(xHeaders, protocol.XHeader{Name: name, Type: typeName, Value: strconv.FormatInt(value, 10)})
	}
	// A client takes a second message with one id for a duplicate, so each firing of a schedule needs its own id.
	repeats := hasXHeader(m, "AMQ_SCHEDULED_CRON") || hasXHeader(m, "AMQ_SCHEDULED_REPEAT")
	if !repeats {
		addText(headerMessageID, IDText(sent.ID))
		addNumber(headerTimestamp, "long", sent.Timestamp)
	}
	// The time to live of a scheduled message starts when the message is due.
	if sent.Expiration > 0 && !repeats && !hasXHeader(m, "AMQ_SCHEDULED_DELAY") {
		addNumber(headerExpiration, "long", sent.Expiration)
	}
	if sent.GroupSequence != 0 {
		addNumber(headerGroupSequence, "int", int64(sent.GroupSequence))
	}
	if correlationIDFromWOMP(m.CorrelationID) != sent.CorrelationID {
		addText(headerCorrelationID, sent.CorrelationID)
	}
	addText(headerType, sent.Type)
	addText(headerUser, sent.User)
	addText(headerBlobType, sent.BlobType)
	return xHeaders
}

// hasXHeader reports whether m has that x-header with a value other than 0.
func hasXHeader(m *protocol.Message, name string) bool {
	return slices.ContainsFunc(m.XHeaders, func(x protocol.XHeader) bool { return x.Name == name && x.Value != "0" && x.Value != "" })
}

// restoreHeader puts an x-header of m into the field of out that it stands for, and reports whether there is such a field.
func restoreHeader(out *openwire.Message, x protocol.XHeader, m *protocol.Message) bool {
	switch x.Name {
	case headerMessageID:
		out.ID = parseID(x.Value)
		if out.ID == nil && x.Value != "" {
			out.ID = DeriveID(m.MessageID)
			out.ID.Text = x.Value
		}
	case headerTimestamp:
		timestamp, err := parseInt(x.Value, 64)
		if err != nil {
			return false
		}
		out.Timestamp = timestamp
	case headerExpiration:
		expiration, err := parseInt(x.Value, 64)
		if err != nil {
			return false
		}
		if out.Expiration > 0 && expiration >= out.Expiration-maxExpirationDrift && expiration <= out.Expiration+maxExpirationDrift {
			out.Expiration = expiration
		}
	case headerGroupSequence:
		sequence, err := parseInt(x.Value, 32)
		if err != nil {
			return false
		}
		out.GroupSequence = int32(sequence)
	case headerCorrelationID:
		if correlationIDToWOMP(x.Value) == m.CorrelationID {
			out.CorrelationID = x.Value
		}
	case headerType:
		out.Type = x.Value
	case headerUser:
		out.User = x.Value
	case headerBlobType:
		out.BlobType = x.Value
	default:
		return false
	}
	return true
}

func parseInt(text string, bits int) (int64, error) {
	return strconv.ParseInt(strings.Trim(text, xmlSpace), 10, bits)
}
