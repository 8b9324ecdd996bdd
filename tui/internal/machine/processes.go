package machine

import (
	"strings"

	"gpubench-tui/internal/number"
	"gpubench-tui/internal/report"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
	"gpubench-tui/tui/internal/layout"
	"gpubench-tui/tui/internal/theme"
)

// timeLines says where a watched program's time goes: a line for its processes, and one for its hottest lines.
func timeLines(p *result.Processes, width int) string {
	if p == nil || p.Main == nil {
		return ""
	}
	// first keeps the most important parts, so that the workers have room too.
	first := func(most int, label string, parts []string) string {
		if len(parts) == 0 {
			return ""
		}
		return theme.Labelled(label, strings.Join(parts[:min(len(parts), most)], ", "))
	}
	most := max(width/50, 1)
	facts := []string{first(most+1, "main", report.TimeSplit(p.Main))}
	if p.Workers != nil {
		facts = append(facts, first(most, text.Plural(p.Workers.Count, "worker"), report.TimeSplit(p.Workers)))
	}
	if rate := number.Value(p.DiskReadBytesPerSecond); rate > 0 {
		facts = append(facts, theme.Labelled("reads", text.Bytes(rate)+"/s"))
	}
	if p.Workers != nil && p.ShmBytes != nil {
		facts = append(facts, theme.Labelled("/dev/shm", text.Percent(number.Value(p.PeakShmBytes)/number.Value(p.ShmBytes), 0)))
	}
	return layout.Join("\n", layout.Fit(width, "  ", facts...),
		layout.Fit(width, "  ", first(most, "hot lines", report.HotLines(p.Main)), first(most, "in a worker", report.HotLines(p.Workers))))
}
