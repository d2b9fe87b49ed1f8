package schedule

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/server/internal/record"
)

// cronFirings returns the first n firings from start on, as the zone's clocks show them.
func cronFirings(t *testing.T, expression, zoneName, start string, n int) (shown []string) {
	t.Helper()
	d := Define(record.Schedule{Cron: expression, TimeZone: zoneName})
	if d.Flaw != nil {
		t.Fatal(d.Flaw)
	}
	from, err := time.Parse(time.RFC3339, start)
	if err != nil {
		t.Fatal(err)
	}
	first, refusal := d.First(from.UnixMilli())
	if refusal != nil {
		t.Fatal(refusal)
	}
	for p := (Progress{Next: first}); len(shown) < n; p, _ = d.Following(p, p.Next) {
		shown = append(shown, time.UnixMilli(p.Next).In(d.cron.zone).Format("2006-01-02 15:04 -0700"))
	}
	return shown
}

func TestCronTimes(t *testing.T) {
	const amsterdam = "Europe/Amsterdam" // its clocks skip 02:00 to 03:00 on 28 March 2027, and repeat that hour on 31 October
	for _, c := range []struct{ name, cron, zone, start, want string }{
		{"the default zone is UTC", "0 2 * * *", "", "2027-01-01T02:00:00Z", "2027-01-01 02:00 +0000, 2027-01-02 02:00 +0000"},
		{"a zone of half hours", "0 2 * * *", "Asia/Kolkata", "2027-01-01T00:00:00Z", "2027-01-02 02:00 +0530"},
		{"names in any case", "0 9 * Jan MON-tue", "", "2027-01-01T00:00:00Z", "2027-01-04 09:00 +0000, 2027-01-05 09:00 +0000, 2027-01-11 09:00 +0000"},
		{"Sunday is 7 too", "0 0 * * 7", "", "2027-01-01T00:00:00Z", "2027-01-03 00:00 +0000"},
		{"either day counts", "0 0 2 * MON", "", "2027-01-01T00:00:00Z", "2027-01-02 00:00 +0000, 2027-01-04 00:00 +0000"},
		{"a descriptor", "@Monthly", "", "2027-01-05T00:00:00Z", "2027-02-01 00:00 +0000"},
		{"a leap day after eight years", "0 0 29 2 *", "", "2096-01-01T00:00:00Z", "2096-02-29 00:00 +0000, 2104-02-29 00:00 +0000"},
		{
			"a skipped time fires at the change", "30 2 * * *", amsterdam, "2027-03-27T00:00:00Z",
			"2027-03-27 02:30 +0100, 2027-03-28 03:00 +0200, 2027-03-29 02:30 +0200",
		},
		{"several skipped times fire once", "0,30 2,3 * * *", amsterdam, "2027-03-28T00:00:00Z", "2027-03-28 03:00 +0200, 2027-03-28 03:30 +0200"},
		{"a repeated time fires once", "30 2 * * *", amsterdam, "2027-10-31T00:00:00Z", "2027-10-31 02:30 +0200, 2027-11-01 02:30 +0100"},
		{"a start in the repeated hour", "30 2 * * *", amsterdam, "2027-10-31T01:10:00Z", "2027-11-01 02:30 +0100"},
		{"every hour, in spring", "30 * * * *", amsterdam, "2027-03-28T00:00:00Z", "2027-03-28 01:30 +0100, 2027-03-28 03:30 +0200"},
		{
			"every hour, in autumn", "0,30 * * * *", amsterdam, "2027-10-31T00:00:00Z",
			"2027-10-31 02:00 +0200, 2027-10-31 02:30 +0200, 2027-10-31 02:00 +0100, 2027-10-31 02:30 +0100, 2027-10-31 03:00 +0100",
		},
		{"a change of half an hour", "15 2 * * *", "Australia/Lord_Howe", "2027-10-02T00:00:00Z", "2027-10-03 02:30 +1100, 2027-10-04 02:15 +1100"},
		{"a skipped midnight", "@daily", "America/Havana", "2027-03-13T12:00:00Z", "2027-03-14 01:00 -0400, 2027-03-15 00:00 -0400"},
	} {
		want := strings.Split(c.want, ", ")
		if got := cronFirings(t, c.cron, c.zone, c.start, len(want)); !slices.Equal(got, want) {
			t.Errorf("%s:\n got %q\nwant %q", c.name, got, want)
		}
	}
}

func TestABadCronOrZoneIsRefusedWithItsCause(t *testing.T) {
	for _, c := range []struct{ cron, zone, want string }{
		{"* * * *", "", "five fields"},
		{"0 0 12 * * ?", "", "five fields"},
		{"61 * * * *", "", "61"},
		{"*/0 * * * *", "", "five fields"},
		{"@every 5s", "", "an interval is given as every"},
		{"TZ=Asia/Tokyo 0 2 * * *", "", "give its zone as time-zone"},
		{"0 0 30 2 *", "", "matches no date"},
		{strings.Repeat("1,", maxCronBytes) + "1 * * * *", "", "at most"},
		{"* * * * *", "Mars/Olympus", `time-zone is "Mars/Olympus"`},
		{"* * * * *", "Europe//Amsterdam", "time-zone is"},
		{"* * * * *", "../UTC", "time-zone is"},
	} {
		d := Define(record.Schedule{Cron: c.cron, TimeZone: c.zone})
		err := d.Flaw
		if err == nil {
			_, err = d.First(1_800_000_000_000)
		}
		if err == nil || !strings.Contains(err.Text, c.want) {
			t.Errorf("%.40q in %q gives %v, want %q", c.cron, c.zone, err, c.want)
		}
	}
}

func FuzzCron(f *testing.F) {
	for _, seed := range []string{"* * * * *", "*/7 1-5,23 31 * fri", "@weekly", "0 22-2 ? * *", "0 0 L * *"} {
		f.Add(seed, uint32(1_806_195_000))
	}
	f.Fuzz(func(t *testing.T, expression string, seconds uint32) {
		d := Define(record.Schedule{Cron: expression, TimeZone: "Europe/Amsterdam"})
		if d.cron == nil {
			return
		}
		start := int64(seconds) * 1000
		if next, found := d.cronAfter(start); found && next <= start {
			t.Errorf("%q has %d after %d", expression, next, start)
		}
	})
}
