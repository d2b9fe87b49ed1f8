package broker

import (
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/access"
	"github.com/wompmq/womp/server/broker/internal/dest"
	"github.com/wompmq/womp/server/broker/internal/journal"
	"github.com/wompmq/womp/server/internal/extension"
)

// create runs CREATE.
func (b *Broker) create(req *request, r *protocol.Request) *protocol.Error {
	c := req.conn
	ds, err := dest.ParseNames(nil, r.Destination, &b.config.Limits.Limits)
	if err != nil {
		return err
	}
	fresh, price := 0, int64(0)
	for _, d := range ds {
		price += b.definitionPrice(d)
		switch {
		case d.Kind == protocol.Subscription:
			return protocol.Errorf(protocol.BadDestination, "CREATE does not make %s; SUBSCRIBE with durable does", d)
		case dest.IsTemporary(d) && d.Name != "":
			if err := b.checkTemporaryName(c, d, r.Flags); err != nil {
				return err
			}
		}
		if err := access.CheckCreate(c.user, d); err != nil {
			return err
		}
		if d.Kind != protocol.Topic && b.queues.byName.Get(d) == nil {
			if err := b.checkCreate(c, d, fresh); err != nil {
				return err
			}
			fresh++
		}
	}
	if err := b.journal.CheckPrice(journal.Headroom, price); err != nil {
		return err
	}
	for i, d := range ds {
		switch {
		case dest.IsTemporary(d):
			ds[i] = b.ensureTemporary(c, d)
		case d.Kind == protocol.Topic:
			b.topic(d)
		default:
			b.ensureQueue(d, c.account)
			req.awaitAllRecords()
		}
	}
	reply := &protocol.Reply{Message: protocol.Message{Destination: dest.Join(ds)}}
	if r.Flags.Has(extension.FlagClientNamed) {
		b.replyAfterAdvisories(req, reply)
		return nil
	}
	req.reply(reply, 0)
	return nil
}
