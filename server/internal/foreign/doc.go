// Package foreign reads the instructions that programs write for ActiveMQ, Artemis and RabbitMQ, and turns them
// into WOMP's own headers. An instruction that WOMP cannot obey is logged. It is refused only if ignoring it would
// lose or misroute messages.
//
// The server reads a message's x-headers with [ReadMessage], and the broker reads a request's destinations with
// [Names.ReadDestinations], so both hold on every transport. The STOMP adapter reads the headers that only STOMP has.
package foreign
