//go:build unix

package cluster_test

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/internal/testwait"
	"github.com/wompmq/womp/store/vfs"
)

// unpack gives the node a data directory that the release with raft-wal wrote. See testdata/README.md.
func (n *node) unpack(disk vfs.FS, name string) {
	t := n.t
	file, err := os.Open(filepath.Join("testdata", name+".tar.gz"))
	check(t, err)
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	check(t, err)
	for archive := tar.NewReader(unzipped); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return
		}
		check(t, err)
		if header.Typeflag != tar.TypeReg {
			continue
		}
		content, err := io.ReadAll(archive)
		check(t, err)
		dir, err := disk.Lock(filepath.Dir(n.data(header.Name)))
		check(t, err)
		copied, err := dir.Create(filepath.Base(header.Name))
		check(t, err)
		_, err = copied.WriteAt(content, 0)
		check(t, errors.Join(err, copied.Close(), dir.Close()))
	}
}

func TestDirectoriesThatTheReleaseLeftOpenWhole(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"killed", "sealed"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t, 1)
			n := c[0]
			n.unpack(vfs.OS{}, name)
			c.expect("check --data "+n.data(), 0, "is sound")
			conn := c.start().dial(nil)
			put(t, conn, "orders", "fourth order")
			n.kill()
			n.start()
			wantBodies(t, conn, "orders", "first order", "second order", "third order", "fourth order")
		})
	}
}

func TestADiskThatTheReleaseFilledCanBeDrained(t *testing.T) {
	t.Parallel()
	const subscriptions, messages = 1000, 160
	c, disk := newCluster(t, 1), vfs.NewMemory()
	c[0].unpack(disk, "full")
	disk.SetCapacity(disk.Used())
	c[0].newHost(disk, "<config/>", "2s").boot()
	conn, ctx := c.dial(nil), testContext(t)
	drain(t, conn, "orders", 3)
	subscription, err := subscribeToPrices(ctx, conn, "s0")
	check(t, err)
	for range messages {
		d, err := subscription.Next(ctx)
		check(t, err)
		check(t, d.Ack(ctx))
	}
	for i := 1; i < subscriptions; i++ {
		removed, err := conn.Purge(testContext(t), fmt.Sprint("subscription://s", i))
		if err != nil || removed != messages {
			t.Fatalf("subscription %d had %d messages: %v", i, removed, err)
		}
	}
	testwait.Until(t, "room for a send", func() bool {
		_, err := conn.Put(testContext(t), "orders", client.Message{Body: "x"})
		return err == nil
	})
}
