// Package text spells figures and users' text for people to read. A figure
// that is missing, which is to say not finite, is always "n/a".
package text

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Missing stands for a figure that was not measured.
const Missing = "n/a"

func missing(value float64) bool { return math.IsNaN(value) || math.IsInf(value, 0) }

// Count spells a whole number: 1,199,882.
func Count[T int | int64](n T) string {
	digits := strconv.FormatInt(int64(n), 10)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Plural spells a count with its noun: "1 thread", "8 threads".
func Plural[T int | int64](n T, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return Count(n) + " " + noun + "s"
}

// List spells up to most items, and counts the rest: "a, b and 3 more".
func List(items []string, most int) string {
	if len(items) > most {
		return strings.Join(items[:most], ", ") + " and " + Count(len(items)-most) + " more"
	}
	return strings.Join(items, ", ")
}

// Figure spells a measurement to three digits, or to its units if it has more: 0.0812, 13.3, 41,203.
func Figure(value float64) string {
	size := math.Abs(value)
	switch {
	case missing(value):
		return Missing
	case size == 0:
		return "0"
	case size >= 1e12 || size < 1e-6:
		return strconv.FormatFloat(value, 'e', 2, 64)
	case size >= 99.95:
		return Count(int64(math.Round(value)))
	}
	return strconv.FormatFloat(value, 'f', 2-int(math.Floor(math.Log10(size*1.0005))), 64)
}

// Unit spells a measurement with its unit: "66.0 W".
func Unit(value float64, unit string) string {
	if missing(value) {
		return Missing
	}
	return Figure(value) + " " + unit
}

// Percent spells a share of 1 with the given decimals: 98.3%.
func Percent(share float64, decimals int) string {
	if missing(share) {
		return Missing
	}
	return strconv.FormatFloat(100*share, 'f', decimals, 64) + "%"
}

// Percentage spells a figure that is already out of 100, without decimals: 77%.
func Percentage(percent float64) string { return Percent(percent/100, 0) }

// Ratio spells how many times one thing is another: 13.3x.
func Ratio(ratio float64) string {
	if missing(ratio) {
		return Missing
	}
	return Figure(ratio) + "x"
}

// Bytes spells an amount of memory: 84.0 MiB.
func Bytes(bytes float64) string {
	if bytes >= 0 && bytes < 1000 {
		return fmt.Sprintf("%.0f B", bytes)
	}
	return scaled(bytes, 1024, "B", "KiB", "MiB", "GiB", "TiB", "PiB")
}

// FLOP spells a count of floating-point operations: 71.6 MFLOP.
func FLOP(count float64) string {
	return scaled(count, 1000, "FLOP", "kFLOP", "MFLOP", "GFLOP", "TFLOP", "PFLOP")
}

func scaled(value, step float64, units ...string) string {
	for len(units) > 1 && math.Abs(value) >= 999.5 {
		value, units = value/step, units[1:]
	}
	return Unit(value, units[0])
}

// Seconds spells a time: 12.5 ms, 20.0 s, 3:07 min, 1:02:03 h.
func Seconds(seconds float64) string {
	switch {
	case missing(seconds):
		return Missing
	case seconds > 0 && seconds < 0.9995:
		return Unit(1000*seconds, "ms")
	case seconds < 99.95:
		return Unit(seconds, "s")
	case seconds < 3599.5:
		return Clock(math.Round(seconds)) + " min"
	}
	return Clock(math.Round(seconds)) + " h"
}

// Clock spells a time as a running clock shows it: 0:21, 1:02:03.
func Clock(seconds float64) string {
	if missing(seconds) {
		return Missing
	}
	whole := int64(min(max(seconds, 0), 1e12))
	if whole < 3600 {
		return fmt.Sprintf("%d:%02d", whole/60, whole%60)
	}
	return fmt.Sprintf("%d:%02d:%02d", whole/3600, whole/60%60, whole%60)
}

// Letter names lanes as a spreadsheet names columns: A, B, … Z, AA.
func Letter(index int) string {
	name := string(rune('A' + index%26))
	if index >= 26 {
		return Letter(index/26-1) + name
	}
	return name
}

// Money spells a cost to the cent, or to three digits if it is under 1: 10.87, 0.90, 0.00213.
func Money(amount float64) string {
	if size := math.Abs(amount); size >= 0.9995 && size < 1e12 || size < 1 && math.Round(amount*100)/100 == amount {
		return strconv.FormatFloat(amount, 'f', 2, 64)
	}
	return Figure(amount)
}

// Cost spells an amount with its currency: $0.90, or 0.90 CHF if that ends in a letter. Without a currency it is bare.
func Cost(amount float64, currency string) string {
	switch last, _ := utf8.DecodeLastRuneInString(currency); {
	case missing(amount):
		return Missing
	case unicode.IsLetter(last) || last == '.':
		return Money(amount) + " " + Safe(currency)
	}
	return Safe(currency) + Money(amount)
}
