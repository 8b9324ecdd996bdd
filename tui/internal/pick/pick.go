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

// Toggle takes a value out of a list or, if it is not there, adds it at the end.
func Toggle[T comparable](values []T, value T) []T {
	if i := slices.Index(values, value); i >= 0 {
		return slices.Delete(values, i, i+1)
	}
	return append(values, value)
}

// Clamp keeps an index from 0 to most; if most is negative, at 0.
func Clamp(index, most int) int { return max(min(index, most), 0) }
