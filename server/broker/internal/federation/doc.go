// Package federation runs the links between brokers. spec/link.md defines their frames.
//
// A link joins the home broker, whose configuration has the link and which dials, to a target:
//
//	                          on the home broker    on the target
//	delivery on demand        proxy.go              demand.go, remote.go, remoteack.go
//	transfer, exactly once    transfer.go           arrival.go
//	publications and replies  relay.go              arrival.go, identity.go
//
// The package holds no messages. It acts on the broker only through [Host], much as a client
// would, and knows the broker's connections, queues and consumers only by their handles.
//
// The broker calls these hooks as it works:
//
//	a consumer came, changed or went    Links.ConsumerChanged
//	a subscription came or went         Links.SubscriptionChanged
//	the users were reloaded             Links.UserChanged, Link.SetUser
//	a message is routed                 Relay.Target, Links.ReplyRoute
//	a delivery to a proxy begins        Link.Prepare
//	a message has crossed a link        Link.CountMoved
//	a remote message's delivery ends    RemoteQueue.Taken, Acknowledged or Returned, and PendingAcks for the reply
//	a step ends                         Links.FlushOne
//
// The broker also drives each link's connection, with Links.Open or Accept, Link.Receive and
// Link.Release. Receive may return an [Arrival], which the broker stores or refuses. The other
// methods of Links serve the start (Restore), the configuration, STATS and KICK.
package federation
