package cli

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"gpubench-tui/internal/result"
)

// count is a flag's whole number of at least 1.
type count int

func (c *count) UnmarshalText(typed []byte) error {
	n, err := strconv.Atoi(strings.TrimSpace(string(typed)))
	if err != nil || n < 1 {
		return fmt.Errorf("%q is not a whole number of 1 or more", typed)
	}
	*c = count(n)
	return nil
}

// word is a flag's choice among names, in any letter case.
type word string

func (w *word) UnmarshalText(typed []byte) error {
	if *w = word(strings.ToLower(strings.TrimSpace(string(typed)))); *w == "" {
		return fmt.Errorf("%q is not a name", typed)
	}
	return nil
}

// span is a flag's length of time. A bare number is seconds.
type span time.Duration

func (s *span) UnmarshalText(typed []byte) error {
	duration, err := time.ParseDuration(string(typed))
	if err != nil {
		duration, err = time.ParseDuration(string(typed) + "s")
	}
	if err != nil || duration <= 0 {
		return fmt.Errorf("%q is not a time such as 30s, 5m or 1h30m", typed)
	}
	*s = span(duration)
	return nil
}

// share is a flag's part of a whole: 0.98, 98 or 98%.
type share float64

func (s *share) UnmarshalText(typed []byte) error {
	digits, isPercent := strings.CutSuffix(string(typed), "%")
	value, err := strconv.ParseFloat(digits, 64)
	if isPercent || value > 1 {
		value, _ = strconv.ParseFloat(digits+"e-2", 64) // 98.3/100 is not quite 0.983
	}
	if err != nil || !(value > 0 && value <= 1) {
		return fmt.Errorf("%q is not a share such as 0.98, or a percentage such as 98%%", typed)
	}
	*s = share(value)
	return nil
}

// jobSize is a flag's number of samples or tokens: 50000, 1.5M or 10B.
type jobSize int64

func (s *jobSize) UnmarshalText(typed []byte) error {
	size, err := result.ParseJobSize(string(typed))
	*s = jobSize(size)
	return err
}

func (s jobSize) String() string { return result.SpellJobSize(int64(s)) }
