package record

import (
	"encoding/binary"
	"errors"

	"github.com/wompmq/womp/store"
)

// The keys of the broker's values. A name follows each key that ends in a slash.
const (
	KeyBroker       = "broker"        // the broker's name, with which its message ids begin
	KeyIDCeiling    = "ids"           // in decimal
	KeyQueueNumber  = "queues"        // the last number given to a queue, in decimal
	KeyQueue        = "queue/"        // NUMBER: a Queue
	KeySubscription = "subscription/" // NUMBER: a Subscription
	KeyDuplicateID  = "mark/"         // [NUL, USER, NUL,] DESTINATIONS, NUL, DUPLICATE-ID: an Original
	KeyProducer     = "producer/"     // PRODUCER-ID: a Producer
	KeyLinkSecret   = "link-secret"   // from which the broker derives the names of its channels on other brokers
	KeyCommit       = "commit/"       // ID: see CommitKey
	KeyCommitPart   = "commit-part/"  // ID/NUMBER: a CommitPart
	KeyBranch       = "branch/"       // ID: a Branch
	KeyChannel      = "channel/"      // NAME: a Channel
)

// The functions named Price give the most that recording a value costs.

const queueNumberBytes = len("4294967295")

func queueNumberPrice() int64 { return store.SetPrice(len(KeyQueueNumber), queueNumberBytes) }

// QueuePrice is the price of recording that a queue exists.
func QueuePrice(name string) int64 {
	return queueNumberPrice() + store.SetPrice(len(KeyQueue)+queueNumberBytes, len(name))
}

// Subscription is a durable subscription.
type Subscription struct {
	ClientID, Name  string
	Topics          []string
	Selector        string
	NoLocal, Shared bool
	Owner           string
}

const (
	subscriptionClientID = 1
	subscriptionName     = 2
	subscriptionTopic    = 3 // may repeat
	subscriptionSelector = 4
	subscriptionNoLocal  = 5
	subscriptionShared   = 6
	subscriptionOwner    = 7
)

// Encode returns the stored value.
func (s *Subscription) Encode() string {
	dst := AppendTextField(nil, subscriptionClientID, s.ClientID)
	dst = AppendTextField(dst, subscriptionName, s.Name)
	for _, topic := range s.Topics {
		dst = AppendTextField(dst, subscriptionTopic, topic)
	}
	dst = AppendTextField(dst, subscriptionSelector, s.Selector)
	dst = appendFlagField(dst, subscriptionNoLocal, s.NoLocal)
	dst = appendFlagField(dst, subscriptionShared, s.Shared)
	return string(AppendTextField(dst, subscriptionOwner, s.Owner))
}

// Price is the price of recording s, be it new or changed.
func (s *Subscription) Price() int64 {
	return queueNumberPrice() + store.SetPrice(len(KeySubscription)+queueNumberBytes, len(s.Encode()))
}

// DecodeSubscription is the inverse of Subscription.Encode.
func DecodeSubscription(value string) (s Subscription, err error) {
	f := NewReader(value)
	for f.More() {
		switch tag := f.Tag(); tag {
		case subscriptionClientID:
			s.ClientID = f.Text()
		case subscriptionName:
			s.Name = f.Text()
		case subscriptionTopic:
			s.Topics = append(s.Topics, f.Text())
		case subscriptionSelector:
			s.Selector = f.Text()
		case subscriptionNoLocal:
			s.NoLocal = f.Number() != 0
		case subscriptionShared:
			s.Shared = f.Number() != 0
		case subscriptionOwner:
			s.Owner = f.Text()
		default:
			f.Skip(tag)
		}
	}
	if len(s.Topics) == 0 {
		f.Fail(errors.New("the subscription has no topic"))
	}
	return s, f.Err()
}

// Original is the first message that had a duplicate-id. It is stored as two numbers without tags, and then fields.
type Original struct {
	Message   uint64
	Timestamp int64
}

// Encode returns the stored value.
func (o Original) Encode() string { return encodePair(o.Message, o.Timestamp) }

// DecodeOriginal is the inverse of Original.Encode.
func DecodeOriginal(value string) (o Original, err error) {
	f := NewReader(value)
	o.Message, o.Timestamp = f.Number(), int64(f.Number())
	f.skipRest()
	return o, f.Err()
}

// OriginalPrice is the price of recording an Original under that name.
func OriginalPrice(name string) int64 {
	return store.SetPrice(len(KeyDuplicateID)+len(name), pairBytes)
}

// Producer is the last sequence number of a producer. It is stored as two numbers without tags, and then the owner.
type Producer struct {
	Sequence uint64
	UsedAt   int64
	Owner    string // the user who sent that number
}

// Encode returns the stored value.
func (p Producer) Encode() string { return encodePair(p.Sequence, p.UsedAt) + p.Owner }

// DecodeProducer is the inverse of Producer.Encode.
func DecodeProducer(value string) (p Producer, err error) {
	f := NewReader(value)
	p.Sequence, p.UsedAt = f.Number(), int64(f.Number())
	p.Owner = f.Rest()
	return p, f.Err()
}

// ProducerPrice is the price of recording a Producer.
func ProducerPrice(id, owner string) int64 {
	return store.SetPrice(len(KeyProducer)+len(id), pairBytes+len(owner))
}

const pairBytes = 2 * binary.MaxVarintLen64

func encodePair(n uint64, at int64) string {
	var buffer [pairBytes]byte
	return string(binary.AppendUvarint(binary.AppendUvarint(buffer[:0], n), uint64(at)))
}

// Channel is what a broker remembers of another broker's transfers to it. It is stored as the mark without a tag, and then fields.
type Channel struct {
	Mark   string // the ticket of the last transfer stored
	Login  string // of the link that last opened the channel
	Broker string // the broker name that the channel owns, if any
}

// These fields need no newer format, because readers of the first format ignore whatever follows the mark.
const (
	channelLogin = SkippableText + iota
	channelBroker
)

// Encode returns the stored value.
func (c Channel) Encode() string {
	dst := AppendTextField(AppendText(nil, c.Mark), channelLogin, c.Login)
	return string(AppendTextField(dst, channelBroker, c.Broker))
}

// Price is the price of recording c under that name.
func (c Channel) Price(name string) int64 {
	return store.SetPrice(len(KeyChannel)+len(name), 3*textFieldBytes+len(c.Mark)+len(c.Login)+len(c.Broker))
}

// DecodeChannel is the inverse of Channel.Encode.
func DecodeChannel(value string) (c Channel, err error) {
	f := NewReader(value)
	c.Mark = f.Text()
	for f.More() {
		switch tag := f.Tag(); tag {
		case channelLogin:
			c.Login = f.Text()
		case channelBroker:
			c.Broker = f.Text()
		default:
			f.Skip(tag)
		}
	}
	return c, f.Err()
}
