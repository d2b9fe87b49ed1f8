// Package quota counts what each user has on the broker, and holds that to the limits of the user's <user> element.
//
// It keeps these invariants:
//
//   - A name has one Account for as long as the broker runs, so the counts outlive a reload that removes a limit or a user.
//   - An account's stored bytes are the sum of the charges for its entries.
//
// A nil *Account stands for nobody: it has no limits and counts nothing.
package quota

import (
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/config"
)

// Usage is what one user has, and may have.
type Usage struct {
	User         string
	Limits       config.UserLimits
	Connections  int
	Destinations int
	Schedules    int
	StoredBytes  int64
}

// An Account is one user's counts.
type Account struct {
	usage Usage
	index uint32 // in the ledger's accounts
}

// User returns the user's name, or "" for nobody.
func (a *Account) User() string {
	if a == nil {
		return ""
	}
	return a.usage.User
}

// AsSender returns the account to charge for a new message, which is nobody's unless the user has a max-store.
func (a *Account) AsSender() *Account {
	if a == nil || !a.usage.Limits.MaxStoreBytes.Set {
		return nil
	}
	return a
}

// AsCreator returns the account to charge for a new queue, which is nobody's unless the user has a max-destinations.
func (a *Account) AsCreator() *Account {
	if a == nil || !a.usage.Limits.MaxDestinations.Set {
		return nil
	}
	return a
}

// AddConnections changes the number of the user's connections.
func (a *Account) AddConnections(n int) {
	if a != nil {
		a.usage.Connections += n
	}
}

// AddDestinations changes the number of the user's destinations.
func (a *Account) AddDestinations(n int) {
	if a != nil {
		a.usage.Destinations += n
	}
}

// AddSchedules changes the number of the user's schedules.
func (a *Account) AddSchedules(n int) {
	if a != nil {
		a.usage.Schedules += n
	}
}

// CheckConnection refuses one more connection if that would pass max-connections.
func (a *Account) CheckConnection() *protocol.Error {
	if a == nil {
		return nil
	}
	u := &a.usage
	if limit := u.Limits.MaxConnections; limit.Set && u.Connections >= limit.Value {
		return protocol.Errorf(protocol.TooLarge, "user %q has a max-connections of %d, and has %d open", u.User, limit.Value, u.Connections)
	}
	return nil
}

// CheckDestinations refuses n more destinations if they would pass max-destinations.
func (a *Account) CheckDestinations(n int) *protocol.Error {
	if a == nil {
		return nil
	}
	u := &a.usage
	if limit := u.Limits.MaxDestinations; limit.Set && n > 0 && u.Destinations+n > limit.Value {
		return protocol.Errorf(protocol.TooLarge, "user %q has a max-destinations of %d, and has %d; the request needs %d more",
			u.User, limit.Value, u.Destinations, n)
	}
	return nil
}

// CheckSchedules refuses n more schedules if they would pass the user's max-schedules.
func (a *Account) CheckSchedules(n int) *protocol.Error {
	if a == nil {
		return nil
	}
	u := &a.usage
	if limit := u.Limits.MaxSchedules; limit.Set && u.Schedules+n > limit.Value {
		return protocol.Errorf(protocol.TooLarge, "user %q has a max-schedules of %d, and has %d; the request needs %d more",
			u.User, limit.Value, u.Schedules, n)
	}
	return nil
}

// CheckStore refuses that many more bytes of messages if they would pass max-store.
// It refuses even 0 bytes to a user whom dead letters, or a reload, have taken past the limit.
func (a *Account) CheckStore(bytes int64) *protocol.Error {
	if a == nil {
		return nil
	}
	u := &a.usage
	if limit := u.Limits.MaxStoreBytes; limit.Set && u.StoredBytes+bytes > limit.Value {
		return protocol.Errorf(protocol.StoreFull, "user %q has a max-store of %d bytes, and has %d stored; consuming the user's messages makes room",
			u.User, limit.Value, u.StoredBytes)
	}
	return nil
}
