package quota

import (
	"strings"

	"github.com/wompmq/womp/server/config"
)

// A Ledger has every user's account, and knows which account pays for each queue entry. The zero value is empty.
type Ledger struct {
	byUser      map[string]*Account
	accounts    []*Account
	limited     []*Account // in the order of the configuration
	longestName int

	// Only the entries that have a sender are here. A Go map never shrinks, so the entries are in
	// pages of neighbouring ids, and a page goes with its last entry.
	pages map[uint64]map[uint16]charge
}

// A charge holds no pointer, so that the garbage collector need not read the pages.
type charge struct {
	account, bytes uint32
}

func locate(entryID uint64) (page uint64, slot uint16) { return entryID >> 16, uint16(entryID) }

// Configure puts the limits of these users in force, and lifts all others.
func (l *Ledger) Configure(users []config.User) {
	for _, a := range l.limited {
		a.usage.Limits = config.UserLimits{}
	}
	l.limited = nil
	for _, user := range users {
		if user.Limits != (config.UserLimits{}) {
			a := l.Account(user.Name)
			a.usage.Limits = user.Limits
			l.limited = append(l.limited, a)
		}
		if user.Limits.MaxDestinations.Set {
			l.longestName = max(l.longestName, len(user.Name))
		}
	}
}

// Account finds or opens a user's account. The empty name is nobody's.
func (l *Ledger) Account(user string) *Account {
	a := l.byUser[user]
	if a != nil || user == "" {
		return a
	}
	if l.byUser == nil {
		l.byUser = map[string]*Account{}
	}
	a = &Account{usage: Usage{User: strings.Clone(user)}, index: uint32(len(l.accounts))}
	l.byUser[a.usage.User], l.accounts = a, append(l.accounts, a)
	return a
}

// CreatorBytes is the length of the longest name that a new queue may have to be recorded with.
func (l *Ledger) CreatorBytes() int { return l.longestName }

// Usage returns the usage of each user who has a limit.
func (l *Ledger) Usage() []Usage {
	all := make([]Usage, len(l.limited))
	for i, a := range l.limited {
		all[i] = a.usage
	}
	return all
}

// Charge has a sender pay that many bytes for an entry, in place of any earlier charge for the entry.
// With 0 bytes it only remembers the sender.
func (l *Ledger) Charge(entryID uint64, sender *Account, bytes uint32) {
	if sender == nil {
		return
	}
	page, slot := locate(entryID)
	charges := l.pages[page]
	if charges == nil {
		if l.pages == nil {
			l.pages = map[uint64]map[uint16]charge{}
		}
		charges = map[uint16]charge{}
		l.pages[page] = charges
	}
	if old, found := charges[slot]; found {
		l.accounts[old.account].usage.StoredBytes -= int64(old.bytes)
	}
	charges[slot] = charge{sender.index, bytes}
	sender.usage.StoredBytes += int64(bytes)
}

// Sender returns the account that pays for an entry.
func (l *Ledger) Sender(entryID uint64) *Account {
	page, slot := locate(entryID)
	if c, found := l.pages[page][slot]; found {
		return l.accounts[c.account]
	}
	return nil
}

// Release ends the charge for an entry, if there is one.
func (l *Ledger) Release(entryID uint64) {
	if len(l.pages) == 0 {
		return
	}
	page, slot := locate(entryID)
	charges := l.pages[page]
	c, found := charges[slot]
	if !found {
		return
	}
	l.accounts[c.account].usage.StoredBytes -= int64(c.bytes)
	delete(charges, slot)
	if len(charges) == 0 {
		delete(l.pages, page)
	}
}
