package history

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
)

var lastPattern = regexp.MustCompile(`^last(?:~(\d{1,9}))?$`)

// ParseLast reads "last" as 0, and "last~N" as N.
func ParseLast(name string) (back int, ok bool) {
	match := lastPattern.FindStringSubmatch(name)
	if match == nil {
		return 0, false
	}
	back, _ = strconv.Atoi(cmp.Or(match[1], "0")) // nine digits at most
	return back, true
}

// Last returns the whole runs of the latest command or, counting back, of an earlier one, in the order of their lanes.
func Last(back int) ([]result.Run, error) {
	listing, err := List()
	if err != nil {
		return nil, err
	}
	var commands [][]string // the ids of each, in the order that the commands started
	places := map[string]int{}
	for _, run := range listing.Runs {
		command := cmp.Or(run.Group, run.ID)
		if _, seen := places[command]; !seen {
			places[command], commands = len(commands), append(commands, nil)
		}
		commands[places[command]] = append(commands[places[command]], run.ID)
	}
	if back >= len(commands) {
		return nil, fmt.Errorf("history holds the runs of %s; the history command lists them", text.Plural(len(commands), "command"))
	}
	var runs []result.Run
	for _, id := range commands[len(commands)-1-back] {
		run, err := Load(id)
		if err != nil {
			return nil, err
		}
		runs = append(runs, run)
	}
	slices.SortStableFunc(runs, func(a, b result.Run) int { // Z comes before AA
		return cmp.Or(cmp.Compare(len(a.Lane), len(b.Lane)), cmp.Compare(a.Lane, b.Lane))
	})
	return runs, nil
}
