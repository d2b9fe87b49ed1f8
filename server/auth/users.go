// Package auth checks passwords, and says what each user may do.
//
// It is not a public API.
package auth

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"strings"
	"sync/atomic"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/config"
	"github.com/wompmq/womp/server/internal/password"
)

const maxPasswordBytes = 1024

// Hash returns a password's hash, for a <user> element. It refuses a password
// that some transport could not carry.
func Hash(plain string) (string, error) {
	switch {
	case plain == "":
		return "", errors.New("the password is empty")
	case len(plain) > maxPasswordBytes:
		return "", errors.New("the password is longer than 1024 bytes")
	case !utf8.ValidString(plain):
		return "", errors.New("the password is not UTF-8")
	case strings.ContainsFunc(plain, unicode.IsControl):
		return "", errors.New("the password holds a line break or another control character")
	case strings.Trim(plain, " ") != plain:
		return "", errors.New("the password starts or ends with a space, which the wire would trim")
	}
	return password.New(plain).String(), nil
}

// Users is the users of one configuration. It is safe for concurrent use.
type Users struct {
	byName map[string]*User
	// dummyHash is checked for an unknown user, so that the refusal takes as long as for a known user.
	dummyHash *password.Hash
	// secret is the key of the digests under which accepted passwords are cached.
	secret   [32]byte
	throttle *throttle
}

// User is someone who has logged in. A nil *User stands for anyone on a server
// without users, and may do anything.
type User struct {
	name     string
	hash     *password.Hash // nil if the hash cannot be parsed, and then every password is wrong
	grants   [Admin + 1][]protocol.Destination
	accepted atomic.Pointer[[sha256.Size]byte]
	lastMiss atomic.Pointer[time.Time]
}

// NewUsers returns the given users, none of whom has logged in yet.
func NewUsers(users []config.User) *Users {
	u := &Users{byName: map[string]*User{}, throttle: newThrottle()}
	rand.Read(u.secret[:])
	for _, c := range users {
		user := &User{name: c.Name}
		user.grants[Send], user.grants[Receive], user.grants[Admin] = c.Send, c.Receive, c.Admin
		if hash, err := password.Parse(c.Hash); err == nil {
			user.hash, u.dummyHash = hash, hash
		}
		u.byName[c.Name] = user
	}
	return u
}

// Required reports whether there are users, and so whether a login is needed.
func (u *Users) Required() bool { return len(u.byName) > 0 }

// Find returns the user of that name, or nil. Check for nil before asking for rights, because a nil *User may do
// anything.
func (u *Users) Find(name string) *User { return u.byName[name] }

// Cached returns the user if Login has accepted this password before. It is
// quick. Nil means only that Login must decide.
func (u *Users) Cached(login, passcode string) *User {
	user := u.byName[login]
	if user == nil || user.accepted.Load() == nil {
		return nil
	}
	// If the right password were answered at once, an attacker would not need to wait for refusals. So after each
	// wrong password, all of this user's logins go through the throttle for a while.
	now := u.throttle.now()
	if !u.isCached(user, passcode) {
		user.lastMiss.Store(&now)
		return nil
	}
	if miss := user.lastMiss.Load(); miss != nil && now.Sub(*miss) < maxPenalty {
		return nil
	}
	return user
}

func (u *Users) isCached(user *User, passcode string) bool {
	digest, accepted := u.digest(passcode), user.accepted.Load()
	return accepted != nil && subtle.ConstantTimeCompare(accepted[:], digest[:]) == 1
}

func (u *Users) digest(passcode string) [sha256.Size]byte {
	return sha256.Sum256(append(append(make([]byte, 0, 128), u.secret[:]...), passcode...))
}

// Login checks a password, which takes tens of milliseconds, and longer when it
// is wrong. remote is the client's address. The error is ctx's, or a
// *protocol.Error with the code unauthenticated.
func (u *Users) Login(ctx context.Context, remote, login, passcode string) (*User, error) {
	if login == "" {
		return nil, protocol.Errorf(protocol.Unauthenticated, "this server needs a login and a passcode")
	}
	user := u.byName[login]
	right, err := u.throttle.try(ctx, remote, func() bool {
		switch {
		case user == nil || user.hash == nil:
			_ = u.dummyHash != nil && u.dummyHash.Matches(passcode)
			return false
		case u.isCached(user, passcode):
			return true
		case !user.hash.Matches(passcode):
			return false
		}
		user.accepted.Store(new(u.digest(passcode)))
		return true
	})
	switch {
	case err != nil:
		return nil, err
	case !right:
		return nil, protocol.Errorf(protocol.Unauthenticated, "the login or the passcode is wrong")
	}
	return user, nil
}

// Name returns the user's login, or "" for a nil User.
func (u *User) Name() string {
	if u == nil {
		return ""
	}
	return u.name
}
