package numeral

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/errcode"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

func started(t *testing.T) *budget.Budget {
	b := new(budget.Budget)
	b.Start(context.Background(), 1<<20, 0)
	t.Cleanup(b.Stop)
	return b
}

const refused = "refused"

func TestIntegerPictures(t *testing.T) {
	b := started(t)
	for _, c := range [][3]string{
		{"42", "0000", "0042"},
		{"-1234567", "#,##0", "-1,234,567"},
		{"123456789", "#,##,##0", "1234,56,789"},
		{"123456789", "0-00.00", "12345-67.89"},
		{"123456789012345678901", "w", "123456789012345678901"},
		{"75", "०१", "७५"},
		{"112", "1;o", "112th"},
		{"22", "1;o(-e)", "22nd"},
		{"1905", "w", "one thousand nine hundred and five"},
		{"3000042", "Ww;o", "Three Million and Forty-Second"},
		{"90", "W;o", "NINETIETH"},
		{"28", "A", "AB"},
		{"0", "A", "0"},
		{"1949", "i", "mcmxlix"},
		{"21", "①", "㉑"},
		{"2015", "一", "二千十五"},
		{"5", "?", "5"},
		{"5", "", refused}, {"5", "1;x", refused}, {"5", "0#", refused}, {"5", "0,", refused}, {"5", "0०", refused}, {"5", "1a", refused},
	} {
		got := refused
		if picture, err := ParseIntegerPicture(c[1]); err == nil {
			got = picture.Format(xsd.Cast(b, xsd.NewString(c[0]), xsd.Integer))
		}
		if got != c[2] {
			t.Errorf("%s with %q is %q, want %q", c[0], c[1], got, c[2])
		}
	}
}

func TestListsOfIntegers(t *testing.T) {
	for format, want := range map[string]string{"(1.a-w)": "(1'234.b-three)", "00000": "01'234.00'002.00'003", "*": "*1'234.2.3*"} {
		var got strings.Builder
		integers := []xsd.Atomic{xsd.NewInteger(1234), xsd.NewInteger(2), xsd.NewInteger(3)}
		ParseFormat(format).WriteIntegers(integers, Style{Separator: "'", GroupSize: 3}, func(s string) { got.WriteString(s) })
		if got.String() != want {
			t.Errorf("%q gives %q, want %q", format, got.String(), want)
		}
	}
}

func TestNumberPictures(t *testing.T) {
	b := started(t)
	for _, c := range [][3]string{
		{"1234567.891", "#,##0.00", "1,234,567.89"},
		{"12345678901234567890.125", "0.00", "12345678901234567890.12"},
		{"999.995", "0.00", "1000.00"},
		{"0.5", "#", "0"},
		{"0.25", "#.##", ".25"},
		{"0", "#.##", ".0"},
		{"5", "0.##", "5"},
		{"0.123456", "0.00,0#", "0.12,35"},
		{"-3", "0 kg;(0 kg)", "(3 kg)"},
		{"-0e0", "0", "-0"},
		{"0.256", "0.0%", "25.6%"},
		{"-1e999", "0 m", "-Infinity m"},
		{"2.675e0", "0.00", "2.68"},
		{"12345", "00.0e00", "12.3e03"},
		{"0.00123", "#.00e0", "0.12e-2"},
		{"7", "0 metres", "7 metres"},
		{"1", "", refused}, {"1", "0#", refused}, {"1", ".#0", refused}, {"1", "0,.0", refused}, {"1", "0,", refused}, {"1", "0.0.0", refused},
		{"1", "0 0", refused}, {"1", "0%%", refused}, {"1", "0e0%", refused}, {"1", "0e#", refused}, {"1", "0;0;0", refused}, {"1", "0;", refused},
	} {
		kind, got := xsd.Decimal, refused
		if strings.Contains(c[0], "e") {
			kind = xsd.Double
		}
		if picture, err := DefaultDecimalFormat.ParseNumberPicture(c[1]); err == nil {
			got = picture.Format(b, xsd.Cast(b, xsd.NewString(c[0]), kind))
		}
		if got != c[2] {
			t.Errorf("%s with %q is %q, want %q", c[0], c[1], got, c[2])
		}
	}
}

func TestDatePictures(t *testing.T) {
	b := started(t)
	moment := Moment{Value: xsd.Cast(b, xsd.NewString("2027-01-03T15:04:05.678-03:30"), xsd.DateTime), Calendar: "AD", ZoneName: "NST"}
	for picture, want := range map[string]string{
		"[Y0001]-[M01]-[D01]T[H01]:[m]:[s].[f]": "2027-01-03T15:04:05.678",
		"[FNn], the [Dwo] of [MNn] [YI] [E]":    "Sunday, the third of January MMXXVII AD",
		"[[[D1o] [MN,*-3] [Y01]]]":              "[3rd JAN 27]",
		"[W] [w] [F1] [d,3]":                    "53 5 7 003",
		"[h] [PN,3-3] [Mn,9]|":                  "3 PM january  |",
		"[f01] [f,5] [f0,1-1] [f0 0 #]":         "67 67800 6 678",
		"[Z] [z0] [Z0000] [Z0.00t] [ZN] [ZZ]":   "-03:30 GMT-3:30 -0330 -3.30 NST -03:30",
		"[Q]":                                   "FOFD1340", "[Y": "FOFD1340", "Y]": "FOFD1340", "[Y,3-2]": "FOFD1340", "[Y,0]": "FOFD1340", "[D0#]": "FOFD1340",
	} {
		var got string
		if err := errcode.Try(func() { got = moment.Format(b, picture) }); err != nil {
			got = errcode.Of(err).Local
		}
		if got != want {
			t.Errorf("%q gives %q, want %q", picture, got, want)
		}
	}
	if err := budget.Catch(func() { moment.Format(started(t), "[Y,2000000000]") }); !errors.Is(err, budget.ErrBytes) {
		t.Errorf("a huge width gives %v", err)
	}
	moment.Value = xsd.Cast(b, moment.Value, xsd.Date)
	if err := errcode.Try(func() { moment.Format(b, "[H]") }); err == nil || errcode.Of(err).Local != "FOFD1350" {
		t.Errorf("the hour of a date gives %v", err)
	}
}

func FuzzPicturesNeverFailInside(f *testing.F) {
	for _, picture := range []string{"#,##0.0#e00;(0%)", "0'000;o(x)t", "[Y0001]-[MNn,3-3] [f01,2-*] [z0:00t] [Dwo]"} {
		f.Add(picture, 1234.5)
	}
	f.Fuzz(func(t *testing.T, picture string, number float64) {
		b := started(t)
		err := budget.Catch(func() {
			if p, err := DefaultDecimalFormat.ParseNumberPicture(picture); err == nil {
				p.Format(b, xsd.NewDouble(number))
			}
			integer := xsd.Cast(b, xsd.NewDouble(number), xsd.Integer)
			if p, err := ParseIntegerPicture(picture); err == nil {
				p.Format(integer)
			}
			ParseFormat(picture).WriteIntegers([]xsd.Atomic{integer, integer}, Style{Ordinal: true}, func(string) {})
			Moment{Value: xsd.NewDateTime(time.Unix(int64(number)%1e12, 5e8).UTC())}.Format(b, picture)
		})
		if errors.Is(err, budget.ErrInternal) {
			t.Error(err)
		}
	})
}
