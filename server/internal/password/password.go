// Package password makes and checks Argon2id hashes, in the PHC string format:
//
//	$argon2id$v=19$m=KIBIBYTES,t=PASSES,p=LANES$SALT$KEY
package password

import (
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/crypto/argon2"
	"golang.org/x/text/unicode/norm"
)

const costFormat = "m=%d,t=%d,p=%d"

// These limits bound what checking one password can cost the server.
const (
	maxMemoryKiB = 64 << 10
	maxPasses    = 16
)

// Hash is a salted hash of a password.
type Hash struct {
	memoryKiB, passes uint32
	lanes             uint8
	salt, key         []byte
}

// New hashes a password, at the cost that OWASP recommends.
func New(password string) *Hash {
	h := &Hash{memoryKiB: 19 << 10, passes: 2, lanes: 1, salt: make([]byte, 16)}
	rand.Read(h.salt)
	h.key = h.derive(password, 32)
	return h
}

// Parse reads what String wrote. Its errors do not repeat the text.
func Parse(s string) (*Hash, error) {
	malformed := errors.New("it must be what `womp passwd` prints, which starts with $argon2id$")
	rest, ok := strings.CutPrefix(s, "$argon2id$v=19$")
	parts := strings.Split(rest, "$")
	if !ok || len(parts) != 3 {
		return nil, malformed
	}
	var h Hash
	_, costErr := fmt.Sscanf(parts[0], costFormat, &h.memoryKiB, &h.passes, &h.lanes)
	salt, saltErr := base64.RawStdEncoding.DecodeString(parts[1])
	key, keyErr := base64.RawStdEncoding.DecodeString(parts[2])
	h.salt, h.key = salt, key
	switch {
	case errors.Join(costErr, saltErr, keyErr) != nil, h.String() != s, h.passes == 0, h.lanes == 0:
		return nil, malformed
	case len(salt) < 8, len(key) != 32:
		return nil, errors.New("it is cut short, or its key does not have 32 bytes")
	case h.memoryKiB > maxMemoryKiB, h.passes > maxPasses:
		return nil, fmt.Errorf("its cost may be at most m=%d,t=%d", maxMemoryKiB, maxPasses)
	}
	return &h, nil
}

func (h *Hash) String() string {
	encode := base64.RawStdEncoding.EncodeToString
	return fmt.Sprintf("$argon2id$v=19$"+costFormat+"$%s$%s", h.memoryKiB, h.passes, h.lanes, encode(h.salt), encode(h.key))
}

// Matches reports whether h is the hash of password. It is slow on purpose.
func (h *Hash) Matches(password string) bool {
	return subtle.ConstantTimeCompare(h.derive(password, uint32(len(h.key))), h.key) == 1
}

// derive normalises first, because keyboards differ in how they compose an é.
func (h *Hash) derive(password string, keyBytes uint32) []byte {
	return argon2.IDKey([]byte(norm.NFC.String(password)), h.salt, h.passes, h.memoryKiB, h.lanes, keyBytes)
}
