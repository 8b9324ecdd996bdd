package text

import (
	"math"
	"testing"
)

func TestSpellings(t *testing.T) {
	for _, c := range [][2]string{
		{Count(1199882), "1,199,882"}, {Count(-123456), "-123,456"}, {Count(999), "999"},
		{Plural(1, "thread"), "1 thread"}, {Plural(2000, "file"), "2,000 files"},
		{Figure(0.08123), "0.0812"}, {Figure(13.34), "13.3"}, {Figure(9.999), "10.0"}, {Figure(99.97), "100"},
		{Figure(41203.4), "41,203"}, {Figure(0), "0"}, {Figure(3e20), "3.00e+20"}, {Figure(-1.5), "-1.50"},
		{Percent(0.9831, 1), "98.3%"}, {Percentage(77.4), "77%"}, {Ratio(13.31), "13.3x"}, {Unit(66, "W"), "66.0 W"},
		{Bytes(512), "512 B"}, {Bytes(84 << 20), "84.0 MiB"}, {Bytes(1020 << 20), "0.996 GiB"}, {FLOP(71565312), "71.6 MFLOP"},
		{Seconds(0.0125), "12.5 ms"}, {Seconds(20), "20.0 s"}, {Seconds(187), "3:07 min"}, {Seconds(3723), "1:02:03 h"},
		{Clock(21.9), "0:21"}, {Letter(0), "A"}, {Letter(26), "AA"}, {Money(10.874), "10.87"}, {Money(0.9), "0.90"}, {Money(0.002134), "0.00213"},
		{List([]string{"a", "b"}, 2), "a, b"}, {List([]string{"a", "b", "c"}, 2), "a, b and 1 more"},
		{string(SafeJSON([]byte("{\n\"猫\u009b\"}"))), "{\n\"猫\\u009b\"}"},
		{Safe("a\x1b[2J\n\u009b\u202e猫 é"), `a\x1b[2J\n\u009b\u202e猫 é`}, {Safe("\xff"), "\ufffd"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestAMissingFigureIsNeverANumber(t *testing.T) {
	for _, value := range []float64{math.NaN(), math.Inf(1), math.Inf(-1)} {
		for _, got := range []string{
			Figure(value), Unit(value, "W"), Percent(value, 1), Ratio(value), Bytes(value), FLOP(value), Seconds(value), Clock(value), Money(value),
		} {
			if got != Missing {
				t.Errorf("%v is spelt %q", value, got)
			}
		}
	}
}

func TestACostHasItsCurrency(t *testing.T) {
	for currency, want := range map[string]string{"": "0.90", "$": "$0.90", "R$": "R$0.90", "CHF": "0.90 CHF", "kr.": "0.90 kr.", "\a": `\a0.90`} {
		if got := Cost(0.9, currency); got != want || Cost(math.NaN(), currency) != Missing {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
