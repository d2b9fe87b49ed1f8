package config

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"net"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/wompmq/womp/protocol"
)

var (
	sizeSyntax    = regexp.MustCompile(`^(\d+(?:\.\d+)?)\s*(?:([kmgt])(i?b?)|b|bytes?)?$`)
	groupedSyntax = regexp.MustCompile(`^[1-9]\d{0,2}([,_]\d{3})+$`)

	errSize = errors.New("it must be a size such as 4096, 512KiB, 64MiB or 2GiB")
)

// ParseSize reads a number of bytes: 4096, 64MiB, 1.5 GiB. KiB, MiB, GiB and
// TiB, or their first letters alone, are powers of 1,024; kB, MB, GB and TB are
// powers of 1,000. Letter case does not matter.
func ParseSize(s string) (int64, error) {
	parts := sizeSyntax.FindStringSubmatch(strings.ToLower(withoutSeparators(strings.TrimSpace(s))))
	if parts == nil {
		return 0, errSize
	}
	size, ok := new(big.Rat).SetString(parts[1])
	if !ok || parts[2] == "" && strings.Contains(parts[1], ".") {
		return 0, errSize
	}
	if parts[2] != "" {
		step := big.NewRat(1024, 1)
		if parts[3] == "b" {
			step.SetInt64(1000)
		}
		for range strings.Index("kmgt", parts[2]) + 1 {
			size.Mul(size, step)
		}
	}
	bytes := new(big.Int).Quo(size.Num(), size.Denom())
	if !bytes.IsInt64() {
		return 0, errors.New("it is too large a size")
	}
	return bytes.Int64(), nil
}

// withoutSeparators writes 100,000 and 100_000 as 100000.
func withoutSeparators(s string) string {
	if groupedSyntax.MatchString(s) {
		return strings.NewReplacer(",", "", "_", "").Replace(s)
	}
	return s
}

func sizeIn[T int | int64](least, most T) func(string) (T, error) {
	return func(s string) (T, error) {
		n, err := ParseSize(s)
		if err == nil {
			err = checkRange(n, int64(least), int64(most))
		}
		return T(n), err
	}
}

func countIn(least, most int) func(string) (int, error) {
	return func(s string) (int, error) {
		// Out of range, Atoi gives the nearest int.
		n, err := strconv.Atoi(withoutSeparators(s))
		if errors.Is(err, strconv.ErrSyntax) {
			return 0, errors.New("it must be a whole number")
		}
		return n, checkRange(int64(n), int64(least), int64(most))
	}
}

func checkRange(n, least, most int64) error {
	switch {
	case n < least:
		return fmt.Errorf("it must be at least %d", least)
	case n > most:
		return fmt.Errorf("it must be at most %d", most)
	default:
		return nil
	}
}

func parseFactor(s string) (float64, error) {
	f, err := strconv.ParseFloat(s, 64)
	if err != nil || math.IsNaN(f) || f < 1 || f > 1000 {
		return 0, errors.New("it must be a number from 1 to 1000, such as 1.5")
	}
	return f, nil
}

func parseDuration(s string) (time.Duration, error) {
	d, err := protocol.ParseDuration(s)
	if err != nil {
		return 0, errors.New("it must be a duration such as 250ms, 30s, 5m, 2h or 7d")
	}
	return d, nil
}

func parsePositiveDuration(s string) (time.Duration, error) {
	d, err := parseDuration(s)
	if err == nil && d == 0 {
		err = errors.New("it must be more than 0")
	}
	return d, err
}

// parseFlag takes the empty value as on, like a flag on the wire: <logging/>.
func parseFlag(s string) (bool, error) {
	switch strings.ToLower(s) {
	case "", "on", "true", "yes", "1":
		return true, nil
	case "off", "false", "no", "0":
		return false, nil
	default:
		return false, errors.New("it must be on or off (true or false)")
	}
}

func parseDeliveryMode(s string) (protocol.DeliveryMode, error) {
	switch strings.ToUpper(s) {
	case "PERSISTENT":
		return protocol.Persistent, nil
	case "NONPERSISTENT", "NON_PERSISTENT", "NON-PERSISTENT":
		return protocol.NonPersistent, nil
	default:
		return 0, errors.New("it must be PERSISTENT or NONPERSISTENT")
	}
}

// either reads one of two keywords as false or true.
func either(off, on string) func(string) (bool, error) {
	return func(s string) (bool, error) {
		if !strings.EqualFold(s, off) && !strings.EqualFold(s, on) {
			return false, fmt.Errorf("it must be %s or %s", off, on)
		}
		return strings.EqualFold(s, on), nil
	}
}

// orKeyword extends parse to accept a keyword, which stands for meaning.
func orKeyword[T any](keyword string, meaning T, parse func(string) (T, error)) func(string) (T, error) {
	return func(s string) (T, error) {
		if strings.EqualFold(s, keyword) {
			return meaning, nil
		}
		value, err := parse(s)
		if err != nil {
			err = fmt.Errorf("%w, or %s", err, keyword)
		}
		return value, err
	}
}

// orNone reads a limit for which 0 is a value like any other.
func orNone[T any](parse func(string) (T, error)) func(string) (protocol.Optional[T], error) {
	return orKeyword("none", protocol.Optional[T]{}, func(s string) (protocol.Optional[T], error) {
		value, err := parse(s)
		return protocol.Some(value), err
	})
}

func parseText(s string) (string, error) {
	if s == "" {
		return "", errors.New("it must not be empty")
	}
	return s, nil
}

func (r *reader) parsePath(s string) (string, error) {
	if s == "" || filepath.IsAbs(s) {
		return parseText(s)
	}
	return filepath.Join(r.directory, s), nil
}

func parseLoopbackPort(s string) (string, error) {
	port, err := strconv.ParseUint(s, 10, 16)
	if err != nil {
		return "", errors.New("it must be a number from 0 to 65535")
	}
	return fmt.Sprintf("127.0.0.1:%d", port), nil
}

// parseAddress reads HOST:PORT, or a port alone, which is then on loopback.
func parseAddress(s string) (string, error) {
	if address, err := parseLoopbackPort(s); err == nil {
		return address, nil
	}
	host, port, err := net.SplitHostPort(s)
	if err == nil {
		_, err = parseLoopbackPort(port)
	}
	if err != nil || strings.ContainsAny(host, "/ ") {
		return "", errors.New("it must be HOST:PORT, with a port from 0 to 65535")
	}
	return s, nil
}
