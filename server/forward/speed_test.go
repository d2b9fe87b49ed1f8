package forward_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/wompmq/womp/client"
)

// BenchmarkLink sends persistent messages of 256 bytes from one pipelined
// producer to one consumer that acknowledges: on one broker, and across a link.
func BenchmarkLink(b *testing.B) {
	b.Run("local", func(b *testing.B) {
		home := start(b, "")
		measure(b, home, home)
	})
	for _, mode := range []string{"store", "demand"} {
		b.Run(mode, func(b *testing.B) {
			target := start(b, "")
			measure(b, start(b, `<forward to=%q mode=%q/>`, target.address(), mode), target)
		})
		b.Run(mode+"-20ms-each-way", func(b *testing.B) {
			target := start(b, "")
			measure(b, start(b, `<forward to=%q mode=%q/>`, newProxy(b, target.address(), 20*time.Millisecond).address, mode), target)
		})
	}
}

func measure(b *testing.B, home, target *broker) {
	consumer := &broker{t: b}
	consumer.dial(target.address())
	home.put("q", "the link is up")
	consumer.take("q")
	sub, err := consumer.Subscribe(b.Context(), "q", &client.SubscribeOptions{Prefetch: 4096})
	check(b, err)
	consuming, done := context.WithCancel(b.Context())
	defer done()
	var received atomic.Int64
	ended := make(chan error, 1)
	go func() {
		ended <- sub.Consume(consuming, func(context.Context, *client.Delivery) error {
			if received.Add(1) == int64(b.N) {
				done()
			}
			return nil
		})
	}()

	m := client.Message{Body: strings.Repeat("x", 256)}
	b.ResetTimer()
	for range b.N {
		_, err := home.PutAsync(b.Context(), "q", m)
		check(b, err)
	}
	check(b, home.Flush(b.Context()))
	if err := <-ended; received.Load() != int64(b.N) {
		b.Fatalf("%d of %d messages arrived: %v", received.Load(), b.N, err)
	}
	b.StopTimer()
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "messages/s")
	home.holds("q")
	target.holds("q")
}
