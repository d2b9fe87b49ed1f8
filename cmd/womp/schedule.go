package main

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/protocol"
)

// leastAtMilliseconds is in 2001. A smaller number for --at was meant as seconds, a date or a time of day, and would send at once.
const leastAtMilliseconds = 1_000_000_000_000

// scheduleFlags are the flags that put builds a schedule from.
func scheduleFlags() []cli.Flag {
	return []cli.Flag{
		textFlag("at", "send it at `TIME`, such as 2030-01-31T09:00:00+01:00"),
		durationFlag("every", 0, "send it again after every `DURATION`"),
		textFlag("cron", "send it at each time of `SPEC`, such as '30 2 * * MON-FRI'"),
		textFlag("time-zone", "read --cron in `ZONE`, such as Europe/Amsterdam (default: UTC)"),
		countFlag("count", 0, 1, "end --every or --cron after `N` messages; with both, send N from each time of --cron"),
	}
}

// scheduleOf returns the schedule that the flags describe, or nil.
func scheduleOf(c *cli.Context) (*client.Schedule, error) {
	s := client.Schedule{Every: durationOf(c, "every"), Count: c.Int("count"), Cron: c.String("cron"), TimeZone: c.String("time-zone")}
	if c.IsSet("at") {
		var put protocol.Request
		if err := put.Set("at", c.String("at")); err != nil {
			return nil, usageErrorf(c, "--%s", err.Text)
		}
		s.At = put.Schedule.At
		if n, err := strconv.ParseInt(strings.TrimSpace(c.String("at")), 10, 64); err == nil && n < leastAtMilliseconds {
			return nil, usageErrorf(c, "--at is %d, which as milliseconds since 1970 is %s; give a time such as 2030-01-31T09:00:00+01:00",
				n, s.At.UTC().Format(time.RFC3339))
		}
	}
	switch {
	case c.IsSet("every") && s.Every == 0:
		return nil, usageErrorf(c, "--every must be above 0")
	case s.Count > 0 && s.Every == 0 && s.Cron == "":
		return nil, usageErrorf(c, "--count needs --every or --cron")
	case s.TimeZone != "" && s.Cron == "":
		return nil, usageErrorf(c, "--time-zone needs --cron")
	case s == client.Schedule{}:
		return nil, nil
	}
	return &s, nil
}

func scheduleCommand() *cli.Command {
	return &cli.Command{
		Name:      "schedule",
		Usage:     "list or remove schedules",
		UsageText: "womp schedule COMMAND [ARGUMENTS] [FLAGS]",
		Description: `womp put makes a schedule with --at, --every or --cron.

Examples:
  womp put jobs report --cron '0 2 * * *' --time-zone Europe/Amsterdam
  womp schedule list`,
		Subcommands: []*cli.Command{{
			Name:      "list",
			Usage:     "list the schedules, oldest first",
			UsageText: "womp schedule list [FLAGS]",
			Description: `PROBLEM says why a firing waits.

Examples:
  womp schedule list --json`,
			Flags:  clientFlags(jsonFlag("print a JSON array")),
			Action: runScheduleList,
		}, {
			Name:      "remove",
			Usage:     "end a schedule",
			UsageText: "womp schedule remove ID [FLAGS]",
			Description: `The messages that the schedule has already sent stay in their queues.

Examples:
  womp schedule remove 3hq0d9ck2m-1kam4nmds0007`,
			Flags:  clientFlags(),
			Action: runScheduleRemove,
		}},
	}
}

func runScheduleList(c *cli.Context) error {
	if err := wantArguments(c, 0); err != nil {
		return err
	}
	return withClient(c.Context, c, func(conn *client.Client) error {
		schedules := []protocol.ScheduleStats{}
		for s, err := range conn.Schedules(c.Context) {
			if err != nil {
				return err
			}
			schedules = append(schedules, s)
		}
		if c.Bool("json") {
			return writeJSON(c.App.Writer, schedules)
		}
		return writeSchedules(c.App.Writer, schedules)
	})
}

func writeSchedules(w io.Writer, schedules []protocol.ScheduleStats) error {
	rows := newTable(w, "ID", "DESTINATION", "NEXT", "REPEATS", "FIRED", "USER", "PROBLEM")
	for _, s := range schedules {
		next := time.UnixMilli(s.Next).Format(time.RFC3339)
		if err := rows.add(s.ID, s.Destination, next, describeRepetition(&s), s.Fired, s.User, s.Problem); err != nil {
			return err
		}
	}
	return rows.flush()
}

func describeRepetition(s *protocol.ScheduleStats) string {
	var parts []string
	if s.Cron != "" {
		parts = append(parts, strings.TrimSpace(s.Cron+" "+s.TimeZone))
	}
	if s.Every > 0 {
		parts = append(parts, fmt.Sprint("every ", time.Duration(s.Every)*time.Millisecond))
	}
	if s.Count > 0 {
		parts = append(parts, fmt.Sprint("count ", s.Count))
	}
	return strings.Join(parts, ", ")
}

func runScheduleRemove(c *cli.Context) error {
	if err := wantArguments(c, 0, "ID"); err != nil {
		return err
	}
	return withClient(c.Context, c, func(conn *client.Client) error {
		err := conn.Unschedule(c.Context, c.Args().First())
		if errors.Is(err, protocol.NotFound) {
			return protocol.Errorf(protocol.NotFound, "there is no schedule %q; womp schedule list shows those that have not ended", c.Args().First())
		}
		return err
	})
}
