package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/protocol"
)

func benchCommand() *cli.Command {
	return &cli.Command{
		Name:      "bench",
		Usage:     "measure a server's rate and latency",
		UsageText: "womp bench [FLAGS]",
		Description: `Sends to a queue of its own, which it removes afterwards. Every send is confirmed
and every delivery acknowledged. It fails if a message is lost, doubled or changed.

Examples:
  womp bench
  womp bench --producers 16 --window 1 --consumers 4
  womp bench --non-persistent --topic --consumers 10
  womp bench --latency
  womp bench --rule sortinvoice --file order.xml --json`,
		Flags: clientFlags(
			countFlag("producers", 1, 1, "`N` connections that send"),
			countFlag("consumers", 1, 0, "`N` connections that receive; with 0 the queue only fills"),
			countFlag("window", 256, 1, "`N` unconfirmed sends for each producer"),
			countFlag("prefetch", 256, 1, "`N` unsettled deliveries for each consumer"),
			countFlag("size", 256, 0, "`BYTES` in a body"),
			textFlag("file", "send the body in `FILE` instead"),
			ruleFlag(), paramFlag(),
			&cli.BoolFlag{Name: "non-persistent", Usage: "send messages that are not synced to disk"},
			&cli.BoolFlag{Name: "topic", Usage: "publish to a topic, so that every consumer gets every message"},
			&cli.BoolFlag{Name: "latency", Usage: "send each message only once the last has arrived"},
			durationFlag("duration", 5*time.Second, "send for `DURATION`"),
			countFlag("count", 0, 1, "send `N` messages in all instead"),
			&cli.StringFlag{Name: "prefix", Value: "womp.bench", Usage: "the `NAME` that the queue's begins with"},
			jsonFlag("print the result as JSON"),
		),
		Action: runBench,
	}
}

// benchPlan describes the load that a benchmark generates.
type benchPlan struct {
	Producers  int    `json:"producers"`
	Consumers  int    `json:"consumers"`
	Window     int    `json:"window"`
	Prefetch   int    `json:"prefetch"`
	Size       int    `json:"size"`
	Persistent bool   `json:"persistent"`
	Topic      bool   `json:"topic"`
	Latency    bool   `json:"latency"`
	Rule       string `json:"rule,omitempty"`

	destination string
	message     client.Message
	rule        client.Rule
	duration    time.Duration
	count       int // instead of duration
}

// benchResult is what a benchmark measured. Rate counts each message once, from the
// first send until the last message has arrived and been acknowledged.
type benchResult struct {
	benchPlan
	Seconds     float64 `json:"seconds"`
	Sent        int64   `json:"sent"`
	Received    int64   `json:"received"`
	Lost        int64   `json:"lost"`
	Doubled     int64   `json:"doubled"`
	Changed     int64   `json:"changed"`
	Redelivered int64   `json:"redelivered"`
	Rate        float64 `json:"messages-per-second"`
	Median      float64 `json:"median-microseconds"`
	P99         float64 `json:"p99-microseconds"`
}

// benchMemoryBytes paces the collector. With a heap as small as the benchmark's, Go's
// default would collect every few thousand messages.
const benchMemoryBytes = 32 << 20

func runBench(c *cli.Context) error {
	plan, err := benchPlanOf(c)
	if err != nil {
		return err
	}
	paceCollector(benchMemoryBytes)
	ctx, cancel := untilSignal(c.Context)
	defer cancel()
	result, err := runLoad(ctx, plan, func() (*client.Client, error) {
		return dialServer(ctx, c, client.Options{Window: plan.Window})
	})
	if result == nil {
		return err
	}

	if c.Bool("json") {
		err = errors.Join(err, writeJSON(c.App.Writer, result))
	} else {
		_, writeErr := fmt.Fprint(c.App.Writer, result.String())
		err = errors.Join(err, writeErr)
	}
	if result.Lost+result.Doubled+result.Changed > 0 {
		err = errors.Join(err, fmt.Errorf("%d messages were lost, %d doubled and %d changed", result.Lost, result.Doubled, result.Changed))
	}
	return err
}

func benchPlanOf(c *cli.Context) (benchPlan, error) {
	plan := benchPlan{
		Producers:  c.Int("producers"),
		Consumers:  c.Int("consumers"),
		Window:     c.Int("window"),
		Prefetch:   c.Int("prefetch"),
		Persistent: !c.Bool("non-persistent"),
		Topic:      c.Bool("topic"),
		Latency:    c.Bool("latency"),
		Rule:       c.String("rule"),
		duration:   durationOf(c, "duration"),
		count:      c.Int("count"),
	}
	err := wantArguments(c, 0)
	switch {
	case err != nil:
	case c.IsSet("size") && c.IsSet("file"):
		err = usageErrorf(c, "give either --size or --file, not both")
	case c.IsSet("count") && c.IsSet("duration"):
		err = usageErrorf(c, "give either --count or --duration, not both")
	case plan.duration == 0:
		err = usageErrorf(c, "--duration must be more than 0")
	case c.Int("size") > 1<<30:
		err = usageErrorf(c, "--size is %d; it must be at most 1 GiB", c.Int("size"))
	case plan.Rule != "" && !c.IsSet("file"):
		err = usageErrorf(c, "--rule needs --file, with a body that the rule can transform")
	case plan.Consumers == 0 && (plan.Topic || plan.Latency || plan.Rule != ""):
		err = usageErrorf(c, "--topic, --latency and --rule need a consumer")
	case plan.Latency && plan.Producers > 1:
		err = usageErrorf(c, "--latency has one producer")
	default:
		plan.rule, err = ruleOf(c)
	}
	if err != nil {
		return plan, err
	}

	plan.message = client.Message{Body: strings.Repeat("x", c.Int("size")), DeliveryMode: protocol.Persistent}
	if c.IsSet("file") {
		body, err := os.ReadFile(c.String("file"))
		if err != nil {
			return plan, err
		}
		plan.message.Body = string(body)
	}
	plan.Size = len(plan.message.Body)
	if !plan.Persistent {
		plan.message.DeliveryMode = protocol.NonPersistent
	}
	if plan.Latency {
		plan.Window = 1
	}
	kind := "queue://"
	if plan.Topic {
		kind = "topic://"
	}
	plan.destination = kind + c.String("prefix") + "." + strings.ToLower(rand.Text()[:8])
	return plan, nil
}

func (r *benchResult) String() string {
	mode, kind := "persistent", "queue"
	if !r.Persistent {
		mode = "non-persistent"
	}
	if r.Topic {
		kind = "topic"
	}
	text := fmt.Sprintf("load      %s %s, %d-byte bodies; producers %d, window %d, consumers %d\n", mode, kind, r.Size, r.Producers, r.Window, r.Consumers)
	text += fmt.Sprintf("rate      %.0f messages/s (%d in %.2f s)\n", r.Rate, r.Sent, r.Seconds)
	if r.Consumers > 0 {
		text += fmt.Sprintf("latency   median %.0f µs, 99th percentile %.0f µs\n", r.Median, r.P99)
	}
	return text + fmt.Sprintf("checked   %d received, %d lost, %d doubled, %d changed, %d redelivered\n", r.Received, r.Lost, r.Doubled, r.Changed, r.Redelivered)
}
