// Package client is the Go client of the WOMP message broker.
//
//	c, err := client.Dial(ctx, "127.0.0.1:9667", nil)
//	…
//	defer c.Close()
//	_, err = c.Put(ctx, "orders", client.Message{Body: "two crates"})
//
// A [Client] is one connection that recovers by itself: it tries its servers in turn,
// follows a cluster's leader, subscribes again, and resends what was not confirmed.
// Calls that are made during the recovery wait as long as their contexts allow.
//
// # Guarantees
//
// A send that succeeds is stored once, however often it had to be resent. A send that
// fails stored nothing, unless its error is [ErrUnknownOutcome]. Messages are stored in
// the order of the calls that sent them.
//
// A message is received at least once: it stays on the server until its [Delivery] is
// acknowledged, and is redelivered if the connection is lost first.
//
// # Errors
//
// A request that the server refuses fails with a [*protocol.Error], and so does a
// request that the client finds invalid before sending it. The code tells one kind of
// error from another:
//
//	errors.Is(err, protocol.QueueFull)
package client
