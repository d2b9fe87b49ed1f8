package adapter_test

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/wompmq/womp/server"
	"github.com/wompmq/womp/server/config"
	"github.com/wompmq/womp/server/daemon"
	"github.com/wompmq/womp/server/internal/openwire"
	"github.com/wompmq/womp/server/internal/openwire/openwiretest"
	"github.com/wompmq/womp/store/vfs"
)

// connectOnDisk starts a server on a disk of that many bytes.
func connectOnDisk(t *testing.T, capacity int64) *openwiretest.Client {
	disk, cfg := vfs.NewMemory(), config.Default()
	disk.SetCapacity(capacity)
	for _, address := range daemon.PlainAddresses(cfg) {
		*address = "127.0.0.1:0"
	}
	cfg.Data, cfg.Rules = t.TempDir(), t.TempDir()
	d := must(daemon.Start(server.Options{Config: cfg, Logger: slog.New(slog.DiscardHandler), FS: disk}))
	t.Cleanup(func() { _ = d.Close() })
	return openwiretest.Dial(t, d.Addr("openwire")).Negotiate().Open("ID:test", openwire.ConnectionInfo{})
}

func TestAPoisonAckThatAFullDiskRefusesDoesNotStallItsConsumer(t *testing.T) {
	t.Parallel()
	c := connectOnDisk(t, 8<<20)
	c.Send(q, "poison", "next")
	for bytes := 1 << 20; bytes > 0; {
		if _, refused := c.Request(c.Text(queue("filler"), strings.Repeat("x", bytes))).(*openwire.ExceptionResponse); refused {
			bytes /= 2
		}
	}
	c.Consume(q, 1)
	poison := ack(openwire.AckPoison, c.Receive("poison")...)
	poison.PoisonCause = &openwire.Exception{Text: strings.Repeat("long ", 200)}
	c.Write(poison)
	c.ExpectError("store-full")
	c.Write(ack(openwire.AckStandard, c.Receive("next")...))
	c.Receive("poison")
}
