package convert

import (
	"strconv"
	"strings"

	"github.com/wompmq/womp/server/internal/openwire"
)

const idPrefix = "ID:"

// IDText returns the JMSMessageID that a client shows for an id. It returns "" for no id.
func IDText(id *openwire.MessageID) string {
	switch {
	case id == nil:
		return ""
	case id.Text != "":
		return idPrefix + strings.TrimPrefix(id.Text, idPrefix)
	case id.Producer == nil:
		return ""
	}
	var room [96]byte
	text := append(room[:0], id.Producer.Connection...)
	for _, n := range [...]int64{id.Producer.Session, id.Producer.Value, id.ProducerSequence} {
		text = strconv.AppendInt(append(text, ':'), n, 10)
	}
	return string(text)
}

// parseID reads "CONNECTION:SESSION:PRODUCER:SEQUENCE". It returns nil for an id that IDText would not spell so.
func parseID(text string) *openwire.MessageID {
	var numbers [3]int64
	for i := len(numbers) - 1; i >= 0; i-- {
		colon := strings.LastIndexByte(text, ':')
		digits := text[colon+1:]
		n, err := strconv.ParseInt(digits, 10, 64)
		var room [20]byte
		if colon < 1 || err != nil || string(strconv.AppendInt(room[:0], n, 10)) != digits {
			return nil
		}
		numbers[i], text = n, text[:colon]
	}
	return &openwire.MessageID{
		Producer: &openwire.ProducerID{Connection: text, Session: numbers[0], Value: numbers[1]}, ProducerSequence: numbers[2],
	}
}

// sequenceBits is how many of the low bits of a message's number become its producer's sequence. The other bits name
// the producer. A broker's numbers leap at a restart, and ActiveMQ's client takes time in proportion to a leap in a sequence.
const sequenceBits = 16

// DeriveID returns the id of a message that did not come with one. It depends only
// on the message-id, which is a broker's name, a hyphen and a number in base 32.
func DeriveID(messageID string) *openwire.MessageID {
	text := idPrefix + messageID
	broker, digits, _ := strings.Cut(text, "-")
	number, err := strconv.ParseUint(digits, 32, 64)
	if err != nil {
		broker, number = text, 0
	}
	id := numberedID(broker, number)
	id.Text = text
	return id
}

// NumberedID returns the id, without a text, that stands for one of a broker's numbers.
func NumberedID(broker string, number uint64) *openwire.MessageID {
	return numberedID(idPrefix+broker, number)
}

func numberedID(connection string, number uint64) *openwire.MessageID {
	return &openwire.MessageID{
		Producer:         &openwire.ProducerID{Connection: connection, Value: int64(number >> sequenceBits)},
		ProducerSequence: int64(number&(1<<sequenceBits-1)) + 1,
	}
}
