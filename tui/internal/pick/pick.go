// Package pick chooses an item of a list.
package pick

import "slices"

// Last returns the last value, or the zero value if there is none.
func Last[T any](values []T) (value T) {
	if len(values) > 0 {
		value = values[len(values)-1]
	}
	return value
}

// Cycle returns the choice so many places after the current one, going round.
func Cycle[T comparable](choices []T, current T, by int) T {
	at := slices.Index(choices, current)
	if at < 0 {
		return choices[0]
	}
	return choices[(at+by+len(choices))%len(choices)]
}

// Clamp keeps an index from 0 to most; if most is negative, at 0.
func Clamp(index, most int) int { return max(min(index, most), 0) }
