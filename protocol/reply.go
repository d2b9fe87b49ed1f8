package protocol

// Status is the outcome of a request. A pushed message has none.
type Status uint8

// The statuses.
const (
	StatusOK Status = iota + 1
	StatusEmpty
	StatusError
)

// Reply is what the server writes: the answer to a request, or a pushed message.
//
// With HasMessage, the embedded Message is a whole delivery. Without it, only
// those of its headers that are set are written: a PUT's MessageID, Timestamp
// and ReplyTo, CREATE's Destination, the MessageID that a rule failed on.
type Reply struct {
	Command Command
	Status  Status
	Classic bool
	Err     *Error // with StatusError

	HasMessage bool
	Message

	RequestID    string
	Subscription string
	Duplicate    bool
	Count        Optional[int] // DEL and MOVE
	Incomplete   *Error        // MOVE: why it left messages behind, although it moved some
	Version      int           // CONNECT
	Connection   string        // CONNECT
	Messages     []Message     // BROWSE
	Next         string        // BROWSE and SCHEDULES
	Stats        *Statistics   // STATS, CLUSTER, XA and SCHEDULES

	// Tag is copied from the request. It is never sent on the wire.
	Tag uint64
	// EntryNumber tells apart the copies of a delivered message, which share its id. It is the same at each
	// delivery of one copy, and the broker uses it for no other. It is never sent on the wire.
	EntryNumber uint64
}

// Statistics is the answer to STATS.
type Statistics struct {
	Destinations []DestinationStats
	Connections  []ConnectionStats
	Links        []LinkStats
	Nodes        []NodeStats        // in the answer to CLUSTER
	Transactions []TransactionStats // in the answer to an XA recover
	Schedules    []ScheduleStats    // in the answer to SCHEDULES
}

// The states of an XA transaction branch. A reply to XA may have one as its State.
const (
	StateReadOnly          State = "read-only"
	StatePrepared          State = "prepared"
	StateRolledBack        State = "rolled-back"
	StateHeuristicCommit   State = "heuristic-commit"
	StateHeuristicRollback State = "heuristic-rollback"
)

// TransactionStats describes an XA transaction branch that is in doubt, or whose outcome was forced.
type TransactionStats struct {
	XID      string `json:"xid"`
	State    State  `json:"state"`
	User     string `json:"user"`
	Prepared int64  `json:"prepared"` // when, in milliseconds since 1970
	Sent     int64  `json:"sent"`     // the messages that it sends
	Received int64  `json:"received"` // the messages that it acknowledges
}

// DestinationStats describes a queue, a topic or a durable subscription. The
// totals count from the server's start.
type DestinationStats struct {
	Name      string `json:"name"`
	Ready     int64  `json:"ready"`
	InFlight  int64  `json:"in-flight"`
	Delayed   int64  `json:"delayed"`
	Consumers int64  `json:"consumers"`
	Bytes     int64  `json:"bytes"`
	Oldest    int64  `json:"oldest"` // the oldest message's timestamp; 0 when empty

	Received    int64 `json:"received"`
	Settled     int64 `json:"settled"`
	Redelivered int64 `json:"redelivered"`
	Expired     int64 `json:"expired"`
	Dead        int64 `json:"dead"`
}

// ConnectionStats describes a connection.
type ConnectionStats struct {
	ID        string    `json:"id"`
	ClientID  string    `json:"client-id"`
	User      string    `json:"user"`
	Transport string    `json:"transport"`
	Remote    string    `json:"remote"`
	Since     int64     `json:"since"`
	InFlight  int64     `json:"in-flight"`
	Holdings  []Holding `json:"holdings"`
}

// Holding is one of a connection's subscriptions, or its GETs on one
// destination, with the deliveries that it has not settled.
type Holding struct {
	Destination  string `json:"destination"`
	Subscription string `json:"subscription"` // empty for GETs
	Durable      string `json:"durable"`      // the subscription:// name of a durable subscription
	InFlight     int64  `json:"in-flight"`
}

// NodeStats describes a member of a cluster, as the node that answers sees it.
type NodeStats struct {
	Name string `json:"name"`
	// Role is "leader", "follower", "candidate", "joining" (it has no vote until
	// it has caught up) or "unreachable".
	Role      string `json:"role"`
	Address   string `json:"address"`   // for replication
	Advertise string `json:"advertise"` // for clients
	Term      int64  `json:"term"`
	Applied   int64  `json:"applied"` // the index of the last log entry in its journal
	Lag       int64  `json:"lag"`     // in log entries, behind the node that answers
	Problem   string `json:"problem"`
}

// LinkStats describes a link to another broker, or the transfers that are in
// doubt with a broker which no link reaches.
type LinkStats struct {
	Target     string `json:"target"`
	Broker     string `json:"broker"` // the name of the WOMP broker that it last reached
	Mode       string `json:"mode"`   // demand, store or import
	State      string `json:"state"`  // connecting, up, down, standby or in-doubt
	Since      int64  `json:"since"`  // when it came into that state
	Error      string `json:"error"`
	Connection string `json:"connection"` // what KICK takes

	Waiting  int64 `json:"waiting"` // messages that it has yet to move
	Oldest   int64 `json:"oldest"`  // the timestamp of the oldest of those; 0 for none
	InFlight int64 `json:"in-flight"`
	Moved    int64 `json:"moved"` // since the server's start
}
