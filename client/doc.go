// Package client is the Go client of the WOMP message broker.
//
//	c, err := client.Dial(ctx, "127.0.0.1:9667", nil)
//	…
//	defer c.Close()
//	_, err = c.Put(ctx, "orders", client.Message{Body: "two crates"})
//
// A [Client] is one connection that mends itself: it goes round its servers,
// follows a cluster's leader, subscribes again, and resends what was not
// confirmed. Calls made meanwhile wait, as long as their contexts allow.
//
// # Guarantees
//
// A send that succeeds is stored once, however often it had to be resent. One
// that fails stored nothing, unless its error is [ErrUnknownOutcome]. Messages
// are stored in the order of the calls that sent them.
//
// A message is received at least once: it stays on the server until its
// [Delivery] is acknowledged, and comes again if the connection is lost first.
//
// # Errors
//
// What the server refuses is a [*protocol.Error], as is a request that is too
// plainly wrong to send. Tell one kind from another by its code:
//
//	errors.Is(err, protocol.QueueFull)
package client
