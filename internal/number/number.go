// Package number handles figures that may be missing. In records a missing
// figure is a nil pointer, and so null in JSON; in arithmetic it is NaN, so
// that whatever is computed from it is missing too.
package number

import "math"

// Of returns a figure for a record: nil unless it is finite.
func Of(value float64) *float64 {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return nil
	}
	return &value
}

// Value returns a record's figure for arithmetic: NaN if it is missing.
func Value[T float64 | uint64 | int64](figure *T) float64 {
	if figure == nil {
		return math.NaN()
	}
	return float64(*figure)
}

// Shorten rounds to five digits, which keeps series small in a file.
func Shorten(value float64) float64 {
	if value == 0 || math.IsNaN(value) || math.IsInf(value, 0) {
		return value
	}
	decimals := 4 - int(math.Floor(math.Log10(math.Abs(value))))
	if decimals < 0 {
		return math.Round(value)
	}
	return math.Round(value*math.Pow10(decimals)) / math.Pow10(decimals)
}
