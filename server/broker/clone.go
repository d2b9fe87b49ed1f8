package broker

import (
	"slices"
	"strings"

	"github.com/wompmq/womp/protocol"
)

// cloneRequest copies a request that must outlast its caller's buffers.
func cloneRequest(r *protocol.Request) *protocol.Request {
	clone, _ := cloneAndMeasure(r)
	return clone
}

// cloneAndMeasure copies the strings too, because each may keep a whole socket read in memory.
func cloneAndMeasure(r *protocol.Request) (clone *protocol.Request, bytes int) {
	c := *r
	bytes = 640 // the struct
	cloneAll := func(texts ...*string) {
		for _, s := range texts {
			*s = strings.Clone(*s)
			bytes += len(*s)
		}
	}
	cloneAll(&c.Destination, &c.CorrelationID, &c.ContentType, &c.ReplyTo, &c.Key, &c.Group, &c.DuplicateID, &c.Body,
		&c.MessageID, &c.AckID, &c.Via, &c.OriginalDestination, &c.DeadReason, &c.RequestID, &c.Transaction, &c.ProducerID, &c.Subscription,
		&c.Name, &c.ClientID, &c.Selector, &c.Rule, &c.Reason, &c.After, &c.To, &c.Login, &c.Passcode, &c.Address, &c.Connection)
	c.XHeaders, c.Params, c.AckIDs = slices.Clone(c.XHeaders), slices.Clone(c.Params), slices.Clone(c.AckIDs)
	for i := range c.XHeaders {
		cloneAll(&c.XHeaders[i].Name, &c.XHeaders[i].Type, &c.XHeaders[i].Value)
	}
	if c.Schedule != nil {
		c.Schedule = new(*c.Schedule)
		cloneAll(&c.Schedule.Cron, &c.Schedule.TimeZone)
	}
	for i := range c.Params {
		cloneAll(&c.Params[i].Name, &c.Params[i].Value)
	}
	for i := range c.AckIDs {
		cloneAll(&c.AckIDs[i])
	}
	return &c, bytes + 48*(len(c.XHeaders)+len(c.Params)+len(c.AckIDs))
}
