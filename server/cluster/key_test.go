package cluster

import (
	"crypto/ed25519"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/wompmq/womp/server/config"
)

var oldSecret, newSecret = strings.Repeat("0", 32), strings.Repeat("1", 32)

func keyFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "cluster.key")
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestAKeyFileIsReadInAnySpelling(t *testing.T) {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(oldSecret + "\r\n")
	must(t, err)
	var want ed25519.PrivateKey
	for _, text := range []string{oldSecret, "\uFEFF" + oldSecret + "\r\n", "# made in March\r\r " + oldSecret + " \r", wide} {
		keys, err := readKeys(keyFile(t, text))
		must(t, err)
		if want == nil {
			want = keys[0]
		}
		if len(keys) != 1 || !want.Equal(keys[0]) {
			t.Errorf("%q gives another key", text)
		}
	}
}

func TestEachEndMustAcceptTheOthersSecret(t *testing.T) {
	networkWith := func(text string) *network {
		settings, err := tlsConfig(&config.Cluster{KeyFile: keyFile(t, text)})
		must(t, err)
		w, err := listen("127.0.0.1:0", settings, func() report { return report{ID: "a"} })
		must(t, err)
		t.Cleanup(w.close)
		return w
	}
	// The steps of a change of secret. Nodes that are one step apart must get along.
	steps := []*network{
		networkWith(oldSecret), networkWith(oldSecret + "\n" + newSecret), networkWith(newSecret + "\n" + oldSecret), networkWith(newSecret),
	}
	for i, caller := range steps {
		for j, called := range steps {
			_, r, err := caller.dial(called.listener.Addr().String(), time.Minute)
			if near := max(i-j, j-i) <= 1; (err == nil) != near || (r.ID == "a") != near {
				t.Errorf("step %d calling step %d got %q, %v", i, j, r.ID, err)
			}
		}
	}
}
