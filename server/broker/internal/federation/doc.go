// Package federation runs the links between brokers. spec/link.md defines their frames.
//
// A link joins the home broker, whose configuration has the link and which dials, to a target:
//
//	                          on the home broker    on the target
//	delivery on demand        proxy.go              demand.go, remote.go, remoteack.go
//	transfer, exactly once    transfer.go           arrival.go
//	publications and replies  relay.go              arrival.go, identity.go
//
// The package holds no messages. It acts on the broker through the interfaces in
// host.go, much as a client would. The broker calls it at these points:
//
//	a link's connection       Links.Open or Accept, Link.Receive, Link.Release
//	a consumer came or went   Links.ConsumerChanged, Links.SubscriptionChanged
//	a message is routed       Relay.Target, Links.ReplyRoute, and the methods of Arrival
//	a delivery begins         Link.Prepare
//	a delivery ended          the methods of RemoteQueue
//	a step ends               Links.FlushOne
package federation
