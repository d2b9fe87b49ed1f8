package broker

import (
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/store"
)

// A feature that stores a new kind of field, value or record calls requireFormat
// first, and returns the refusal if it gets one:
//
//	if err := b.requireFormat(store.SkippableFieldsFormat, "a message with a schedule"); err != nil {
//
// A skippable field needs store.SkippableFieldsFormat. Anything else needs a
// format that no released version reads, which is one more constant in store/format.go.

// unreadableRetryDelay is how long an unreadable dead letter waits between tries.
const unreadableRetryDelay = time.Minute

// formatChecker is the part of a Cluster that knows which formats its nodes read.
type formatChecker interface {
	// CheckFormat names a node that may be unable to read f. It does not block, so a step may call it.
	CheckFormat(f store.Format) error
}

// requireFormat lets this step and all later ones write records in the format f.
// A raise cannot be undone, so a caller makes its other checks first where it can.
func (b *Broker) requireFormat(f store.Format, feature string) *protocol.Error {
	if f <= b.format {
		return nil
	}
	if cluster, clustered := b.nodes.(formatChecker); clustered {
		if err := cluster.CheckFormat(f); err != nil {
			return protocol.Errorf(protocol.InUse, "%s needs storage format %d, which the cluster takes up only when every node can read it: %v", feature, f, err)
		}
	}
	b.format = f
	b.journal.batch.RaiseFormat(f)
	return nil
}

// admitExtensions returns the content to store for a message from a link. Where the format cannot be raised,
// a transfer with skippable fields waits at its home. Nobody sends a Publish again, so that loses the fields instead.
func (b *Broker) admitExtensions(p *peer, r *protocol.Request, content string) (string, *protocol.Error) {
	if r.Extensions == "" || r.DeliveryMode == protocol.NonPersistent {
		return content, nil
	}
	err := b.requireFormat(store.SkippableFieldsFormat, "a message with fields from a newer version of womp")
	if err != nil && !p.transfer {
		return b.withoutExtensions(content), nil
	}
	return content, err
}

// setAsideUnreadable dead-letters a message whose stored content this version cannot decode. The content
// stays as it is. In a dead-letter queue the message waits between tries, so that it holds up no other.
func (b *Broker) setAsideUnreadable(d *delivery, why *protocol.Error) {
	if !d.queue.isDeadLetterQueue() {
		b.logger.Error("dead-lettering a message that cannot be read", "destination", d.queue.name, "cause", why.Text)
	}
	b.giveBack(d, outcome{dead: true, delay: protocol.Some(unreadableRetryDelay), reason: why.Text})
}
