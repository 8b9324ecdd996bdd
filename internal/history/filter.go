package history

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"gpubench-tui/internal/result"
)

// Filter chooses among runs. The zero Filter keeps them all.
type Filter struct {
	// Preset and Name must be the run's whole preset and machine name, in any letter case.
	Preset, Name string
	Since        time.Time
}

// Apply returns, in a new list, the runs that pass every part of the filter.
func (f Filter) Apply(runs []result.Run) []result.Run {
	differs := func(wanted, value string) bool { return wanted != "" && !strings.EqualFold(wanted, value) }
	return slices.DeleteFunc(slices.Clone(runs), func(run result.Run) bool {
		return differs(f.Preset, run.Config.Preset) || differs(f.Name, run.Name) || run.Started.Before(f.Since)
	})
}

var daysOrWeeks = regexp.MustCompile(`^(\d{1,5})([dw])$`)

// ParseSince reads a Filter's Since: a time before now (90m, 12h, 7d, 2w), today, yesterday,
// or a date, with or without a time of day. Those are in now's zone unless they name one.
func ParseSince(typed string, now time.Time) (time.Time, error) {
	word := strings.ToLower(strings.TrimSpace(typed))
	if daysBack := slices.Index([]string{"today", "yesterday"}, word); daysBack >= 0 {
		return time.Date(now.Year(), now.Month(), now.Day()-daysBack, 0, 0, 0, 0, now.Location()), nil
	}
	if match := daysOrWeeks.FindStringSubmatch(word); match != nil {
		days, _ := strconv.Atoi(match[1]) // five digits at most
		if match[2] == "w" {
			days *= 7
		}
		return now.AddDate(0, 0, -days), nil
	}
	if ago, err := time.ParseDuration(word); err == nil && ago > 0 {
		return now.Add(-ago), nil
	}
	for _, layout := range []string{time.DateOnly, "2006-01-02T15:04", "2006-01-02T15:04:05", time.RFC3339} {
		if since, err := time.ParseInLocation(layout, strings.Replace(strings.ToUpper(word), " ", "T", 1), now.Location()); err == nil {
			return since, nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a time ago such as 12h or 7d, a date such as 2026-12-25, today or yesterday", typed)
}
