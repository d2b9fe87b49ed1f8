//go:build unix

package cluster_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// corrupt applies change where text first occurs in one of the files.
func corrupt(t *testing.T, files []string, text string, change func(from []byte)) {
	t.Helper()
	for _, file := range files {
		content, err := os.ReadFile(file)
		check(t, err)
		if at := bytes.Index(content, []byte(text)); at >= 0 {
			change(content[at:])
			check(t, os.WriteFile(file, content, 0o600))
			return
		}
	}
	t.Fatalf("none of %q holds %q", files, text)
}

func remove(t *testing.T, files ...string) {
	t.Helper()
	for _, file := range files {
		check(t, os.RemoveAll(file))
	}
}

func TestADamagedNodeTakesNoPart(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3).start()
	conn, n := c.dial(nil), c[2]
	for _, body := range []string{"first order", "second order", "third order"} {
		put(t, conn, "q", body)
	}
	c.lead(n) // so its journal has them all
	n.stop()
	sound := filepath.Join(n.dir, "sound")
	check(t, os.Rename(n.data(), sound))

	flip := func(p []byte) { p[0] ^= 1 }
	const advice = "and the others will fill it"
	for _, damage := range []struct {
		do  func()
		why []string
	}{
		{func() { corrupt(t, n.files("*.segment"), "second order", flip) }, []string{".segment is damaged", advice}},
		{func() { corrupt(t, n.files("raft/*.log"), "second order", func(p []byte) { clear(p) }) }, []string{".log is damaged", advice}},
		{func() { remove(t, n.files("raft/*.log")...) }, []string{".log is damaged: the file is missing", advice}},
		{func() { remove(t, n.data("raft", "state")) }, []string{"state is damaged", advice}},
		{func() { remove(t, append(n.files("*.segment"), n.data("manifest"))...) }, []string{"the journal has been replaced", advice}},
		{func() { remove(t, n.data("raft")) }, []string{"is in a cluster already"}},
	} {
		check(t, os.CopyFS(n.data(), os.DirFS(sound)))
		damage.do()
		if isNodes := len(n.files("raft/wal-meta.db")) > 0; isNodes && len(n.files("manifest")) > 0 {
			c.expect("check --data "+n.data(), 1, damage.why...)
		}
		n.refuses(damage.why...)
		remove(t, n.data())
	}

	check(t, os.Rename(sound, n.data()))
	c.expect("check --data "+n.data(), 0, "is sound: 3 messages")
	c.expect("check --salvage --data "+n.data(), 1, advice)
	n.name, n.peers = "z", strings.Replace(n.peers, "c=", "z=", 1)
	n.refuses("belongs to the node c, but --node is z")

	n.name, n.peers = "c", c[0].peers
	n.wipe()
	n.start()
	c.lead(n)
	wantBodies(t, conn, "q", "first order", "second order", "third order")
}

func TestMistakenFlagsStopTheStart(t *testing.T) {
	t.Parallel()
	n := newNode(t, "a")
	n.write("short.key", "secret\n")
	peers := " --peers a=" + n.replication
	for flags, why := range map[string]string{
		"--node a":         "--node needs --peers",
		peers:              "--peers needs --node",
		"--node b" + peers: `--node is "b", which --peers does not list`,
		"--node a" + peers + ",b=" + everyInterface(n.wire): "--allow-plain-cluster",
		"--node a --cluster-key short.key" + peers:          "has a secret of 6 characters",
	} {
		n.flags = strings.Fields(flags)
		n.refuses(why)
	}
}
