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
	c := connectOnDisk(t, 4<<20)
	texts := openwiretest.Numbered(5000) // whose dead letters are larger than the disk
	sending := begin(c, 1)
	for _, text := range texts {
		sending.send(q, text)
	}
	sending.commit()
	c.Consume(q, int32(len(texts)))
	poison := ack(openwire.AckPoison, c.Receive(texts...)...)
	poison.PoisonCause = &openwire.Exception{Text: strings.Repeat("long ", 200)}
	c.Write(poison)

	// The last message is among those for whose dead letters there is no room, so it comes again.
	refused := false
	for {
		switch frame := c.Next().(type) {
		case *openwire.ConnectionError:
			refused = strings.Contains(frame.Exception.Text, "store-full")
		case *openwire.MessageDispatch:
			if frame.Message.Content != openwire.EncodeText(texts[len(texts)-1]) {
				continue
			}
			if !refused {
				t.Error("the client was not told that the disk is full")
			}
			return
		default:
			t.Fatalf("got %v", frame)
		}
	}
}
