package report

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"

	"gpubench-tui/internal/number"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
)

// Processes says where a watched program's time went, a line for each subject.
func Processes(p *result.Processes) []Remark {
	if p == nil {
		return nil
	}
	var lines remarks
	var startUp string
	if !p.Steady && p.Main != nil {
		startUp = "start-up included"
	}
	lines.add("Process", join(", ", TimeSplit(p.Main)...), startUp)
	if p.Workers != nil {
		lines.add(text.Plural(p.Workers.Count, "worker"), TimeSplit(p.Workers)...)
	}
	var read, shm string
	if number.Value(p.DiskReadBytes) > 0 {
		read = "read " + text.Bytes(number.Value(p.DiskReadBytes)) + " from disk"
	}
	if p.Workers != nil && p.PeakShmBytes != nil {
		shm = "/dev/shm held up to " + text.Bytes(number.Value(p.PeakShmBytes)) + phrase(" of %s", text.Bytes(number.Value(p.ShmBytes)))
	}
	lines.add("Storage", read, shm)
	lines.add("Hot lines", cmp.Or(join(", ", HotLines(p.Main)...), p.StacksNote))
	lines.add("In a worker", HotLines(p.Workers)...)
	return lines
}

// TimeSplit spells the shares that do not round to nothing, the largest first.
func TimeSplit(split *result.TimeSplit) (parts []string) {
	if split == nil {
		return nil
	}
	shares := map[string]float64{
		"running": split.RunningPercent, "queued for a core": split.QueuedPercent, "waiting for disk": split.DiskPercent, "asleep": split.AsleepPercent,
	}
	largestFirst := func(a, b string) int { return cmp.Or(cmp.Compare(shares[b], shares[a]), cmp.Compare(a, b)) }
	for _, name := range slices.SortedFunc(maps.Keys(shares), largestFirst) {
		if shares[name] > 0.5 {
			parts = append(parts, name+" "+text.Percentage(shares[name]))
		}
	}
	return parts
}

// HotLines is safe to print, and empty without stacks.
func HotLines(split *result.TimeSplit) (lines []string) {
	if split == nil || split.Stacks == nil {
		return nil
	}
	for _, hot := range split.Stacks.HotLines {
		lines = append(lines, text.Safe(fmt.Sprintf("%s:%d (%s) %s", path.Base(hot.File), hot.Line, hot.Function, text.Percentage(hot.Percent))))
	}
	return lines
}
