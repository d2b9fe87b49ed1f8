package selector

import (
	"strings"

	"github.com/wompmq/womp/protocol"
)

// A field is something that a selector can read of a message, other than an x-header. Its zero value stands for none.
type field uint8

const (
	// These stay the same while a message is in a queue.
	priorityField field = iota + 1
	timestampField
	sendTimeField
	correlationIDField
	messageIDField
	deliveryModeField
	durabilityField
	groupField
	typeField
	replyToField
	contentTypeField
	keyField
	duplicateIDField
	delayField
	deliveryTimeField
	destinationField
	addressField

	// No index files these. They change, or are not known where an index is filed.
	deliveryCountField
	redeliveredField
	expirationField
	optionalExpirationField
	originalDestinationField
	originalAddressField
	originalTimeToLiveField
	originalExpirationField
	deadReasonField
	sizeField
)

// A header is what a name in a selector stands for: the x-header if a message has it, and otherwise the field.
type header struct {
	field   field
	xHeader string // or "" for none
}

// reservedNames always stand for a field. Only a message id and a timestamp give way to the
// x-headers of their names, in which an OpenWire client's own are kept.
var reservedNames = map[string]struct {
	field      field
	staticType staticType
}{
	"JMSPriority":       {priorityField, numeric},
	"JMSTimestamp":      {sendTimeField, numeric},
	"JMSXDeliveryCount": {deliveryCountField, numeric},
	"JMSCorrelationID":  {correlationIDField, textual},
	"JMSMessageID":      {messageIDField, textual},
	"JMSDeliveryMode":   {deliveryModeField, textual},
	"JMSXGroupID":       {groupField, textual},
}

// fieldNames stand for a field in a message that has no x-header of that name.
var fieldNames = map[string]field{
	"JMSType":         typeField,
	"JMSDestination":  destinationField,
	"JMSReplyTo":      replyToField,
	"JMSExpiration":   expirationField,
	"JMSRedelivered":  redeliveredField,
	"JMSDeliveryTime": deliveryTimeField,

	// The properties of the JMS driver.
	"JMS_WOMP_ContentType":         contentTypeField,
	"JMS_WOMP_Key":                 keyField,
	"JMS_WOMP_DuplicateID":         duplicateIDField,
	"JMS_WOMP_Delay":               delayField,
	"JMS_WOMP_OriginalDestination": originalDestinationField,
	"JMS_WOMP_OriginalTimeToLive":  originalTimeToLiveField,
	"JMS_WOMP_DeadReason":          deadReasonField,

	// ActiveMQ
	"JMSActiveMQBrokerInTime": timestampField,
	"AMQ_SCHEDULED_DELAY":     delayField,
	"originalExpiration":      originalExpirationField,
	"dlqDeliveryFailureCause": deadReasonField,

	// Artemis
	"AMQPriority":       priorityField,
	"AMQTimestamp":      timestampField,
	"AMQExpiration":     expirationField,
	"AMQDurable":        durabilityField,
	"AMQSize":           sizeField,
	"AMQUserID":         messageIDField,
	"AMQAddress":        addressField,
	"AMQGroupID":        groupField,
	"AMQCorrelationID":  correlationIDField,
	"_AMQ_GROUP_ID":     groupField,
	"_AMQ_DUPL_ID":      duplicateIDField,
	"_AMQ_ORIG_ADDRESS": originalAddressField,
	"_AMQ_ORIG_QUEUE":   originalAddressField,
	"content-type":      contentTypeField,
}

// amqpNames are RabbitMQ's names for the parts of an AMQP message.
var amqpNames = map[string]header{
	"header.priority":                 {field: priorityField},
	"properties.message_id":           {field: messageIDField},
	"properties.to":                   {field: destinationField},
	"properties.subject":              {typeField, "JMSType"},
	"properties.reply_to":             {field: replyToField},
	"properties.correlation_id":       {field: correlationIDField},
	"properties.content_type":         {field: contentTypeField},
	"properties.content_encoding":     {xHeader: "content-encoding"},
	"properties.absolute_expiry_time": {field: optionalExpirationField},
	"properties.creation_time":        {field: timestampField},
	"properties.group_id":             {field: groupField},
	"properties.group_sequence":       {xHeader: "JMSXGroupSeq"},
}

var amqpSections = map[string]string{"h": "header", "p": "properties"}

// unsetNames are properties that other brokers set, and that this one has no value for.
var unsetNames = map[string]bool{
	"JMSXProducerTXID": true, "JMSXConsumerTXID": true, "JMSXRcvTimestamp": true, "JMSXState": true,
	"JMSXGroupFirstForConsumer": true, "JMSActiveMQBrokerOutTime": true, "JMSActiveMQBrokerPath": true,
}

func (p *parser) header(t token) *node {
	p.cost += lookupCost
	n := &node{op: opHeader, at: t.start, header: header{fieldNames[t.text], t.text}, textKind: p.textKind}
	switch reserved, isReserved := reservedNames[t.text]; {
	case isReserved:
		n.header = header{field: reserved.field}
		if reserved.staticType != textual || p.textKind != untyped {
			n.staticType = reserved.staticType
		}
	case t.kind == quotedNameToken:
	case unsetNames[t.text]:
		if p.warning == nil {
			p.warning = p.errorAt(t.start, "this broker does not set %s", t.text)
		}
	case strings.Contains(t.text, "."):
		n.header = p.amqpHeader(t)
	}
	return n
}

func (p *parser) amqpHeader(t token) header {
	section, name, _ := strings.Cut(t.text, ".")
	if section == "application_properties" {
		return header{xHeader: name}
	}
	if full, abbreviated := amqpSections[section]; abbreviated {
		section = full
	}
	h, known := amqpNames[section+"."+name]
	if !known {
		p.fail(t.start, "%s is no AMQP field that this broker has; the name of an x-header goes in double quotes if it has a dot", excerpt(t.text))
	}
	return h
}

// isIndexable reports whether an index may file messages by h. A message id has keys of its own kind, which an x-header would not share.
func (h header) isIndexable() bool {
	return h.field < deliveryCountField && (h.field != messageIDField || h.xHeader == "")
}

func (h header) isDestination() bool {
	return h.field == destinationField || h.field == replyToField || h.field == originalDestinationField
}

// canonical returns a value of h as messages spell it.
func (h header) canonical(s string) string {
	if h.field == messageIDField {
		return strings.TrimPrefix(s, messageIDPrefix)
	}
	if h.isDestination() {
		limits := protocol.DefaultLimits()
		if ds, err := protocol.ParseDestinations(nil, s, &limits); err == nil && len(ds) == 1 {
			return ds[0].String()
		}
	}
	return s
}

func (h header) value(m *protocol.Message, bodyBytes int) value {
	if h.xHeader != "" {
		if v := xHeader(m, h.xHeader); v.kind != null {
			return v
		}
	}
	switch h.field {
	case priorityField:
		return exactValue(int64(m.Priority.Or(protocol.DefaultPriority)))
	case timestampField:
		return exactValue(m.Timestamp)
	case sendTimeField:
		if sent := xHeader(m, "JMSTimestamp"); sent.kind == exact {
			return sent
		}
		return exactValue(m.Timestamp)
	case deliveryTimeField:
		return exactValue(m.Timestamp + m.Delay.Value.Milliseconds())
	case delayField:
		if m.Delay.Set {
			return exactValue(m.Delay.Value.Milliseconds())
		}
	case expirationField, optionalExpirationField:
		if m.TimeToLive > 0 {
			return exactValue(m.Timestamp + m.TimeToLive.Milliseconds())
		} else if h.field == expirationField {
			return exactValue(0)
		}
	case originalTimeToLiveField:
		if m.OriginalTimeToLive > 0 {
			return exactValue(m.OriginalTimeToLive.Milliseconds())
		}
	case originalExpirationField:
		if m.OriginalTimeToLive > 0 {
			return exactValue(m.Timestamp + m.OriginalTimeToLive.Milliseconds())
		}
	case deliveryCountField:
		return exactValue(int64(m.DeliveryCount))
	case redeliveredField:
		return truthOf(m.DeliveryCount > 1).value()
	case sizeField:
		return exactValue(int64(bodyBytes))
	case messageIDField:
		if sent := xHeader(m, "JMSMessageID"); sent.isText() {
			return optional(messageID, sent.text)
		}
		return optional(messageID, m.MessageID)
	case typeField:
		return xHeader(m, "type") // its name in ActiveMQ's STOMP
	default:
		return optional(text, h.field.text(m))
	}
	return value{}
}

// text returns a field that is a string, or "" if m lacks it.
func (f field) text(m *protocol.Message) string {
	switch f {
	case correlationIDField:
		return m.CorrelationID
	case groupField:
		return m.Group
	case replyToField:
		return m.ReplyTo
	case contentTypeField:
		return m.ContentType
	case keyField:
		return m.Key
	case duplicateIDField:
		return m.DuplicateID
	case destinationField:
		return m.Destination
	case addressField:
		return withoutScheme(m.Destination)
	case originalDestinationField:
		return m.OriginalDestination
	case originalAddressField:
		return withoutScheme(m.OriginalDestination)
	case deadReasonField:
		return m.DeadReason
	case deliveryModeField:
		if m.DeliveryMode == protocol.NonPersistent {
			return "NON_PERSISTENT"
		}
		return "PERSISTENT"
	case durabilityField:
		if m.DeliveryMode == protocol.NonPersistent {
			return "NON_DURABLE"
		}
		return "DURABLE"
	}
	return ""
}

func withoutScheme(destination string) string {
	_, name, _ := strings.Cut(destination, "://")
	return name
}

func optional(k kind, s string) value {
	if s == "" {
		return value{}
	}
	return value{kind: k, text: s}
}

// xHeader returns the value of the first x-header with that name.
func xHeader(m *protocol.Message, name string) value {
	for i := range m.XHeaders {
		if h := &m.XHeaders[i]; h.Name == name {
			return typedValue(h.Type, h.Value)
		}
	}
	return value{}
}
