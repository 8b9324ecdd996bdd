package checks

import (
	"cmp"
	"errors"
	"strings"

	"gpubench-tui/internal/number"
	"gpubench-tui/internal/text"
	"gpubench-tui/monitor"
	"gpubench-tui/tui/internal/chart"
	"gpubench-tui/tui/internal/entry"
	"gpubench-tui/tui/internal/layout"
	"gpubench-tui/tui/internal/shell"
	"gpubench-tui/tui/internal/theme"
	"gpubench-tui/tui/internal/words"
)

const purpose = "Is this machine what was sold? A check loads its GPUs, CPU, memory and disk, and holds each figure " +
	"against what to expect. It changes no setting and leaves no file."

// View is part of shell.Screen.
func (s *Screen) View(width, height int) string {
	if len(s.state.Machines) == 0 {
		return s.form(width, height)
	}
	progress := layout.Lines("", 0)
	if count := len(s.state.Machines); s.state.Busy {
		table := layout.Table{Headless: true}
		progress = layout.Fixed(min(count+2, max(height/2, 3)), layout.Box("Progress", table.Show(count, s.progressColumns()...)))
	}
	trouble := problem(width-2, errors.Join(refusals(s.state), s.state.KeepError))
	return layout.Rows(progress, layout.Share(1, s.report.Show()), layout.Lines(trouble, 3))(width, height)
}

func problem(width int, err error) string {
	if err == nil {
		return ""
	}
	return layout.Wrap(width, theme.Prose(theme.Bad, words.Sentence(err.Error())))
}

func (s *Screen) form(width, height int) string {
	const widest, margins, labels, helpRows = 78, 4, 12, 2
	inside := min(width, widest) - margins
	var rows []string
	for i, f := range fields {
		line := entry.Field{Label: f.label, Value: theme.Plain.Render(s.values[f.flag]), Focused: i == s.focus, Steps: f.choices != nil, Editor: s.editor}
		if s.values[f.flag] == "" {
			line.Value = theme.Muted.Render(f.otherwise)
		} else if f.flag == "price" {
			line.Value = theme.Plain.Render(words.Price(s.values[f.flag], s.values["currency"]))
		}
		rows = append(rows, line.Line(labels, inside))
	}
	foot := cmp.Or(problem(inside, s.fault), layout.Wrap(inside, theme.Muted.Render(fields[s.focus].help)))
	if s.starting {
		foot = shell.Spinner() + theme.Accent.Render("Starting…")
	}
	body := strings.Join(rows, "\n") + "\n\n" + layout.Clip(foot, inside, max(layout.Height(foot), helpRows))
	if whole := layout.Wrap(inside, theme.Plain.Render(purpose)) + "\n\n" + body; layout.Height(whole)+2 <= height {
		body = whole
	}
	return layout.Center(widest, layout.Height(body)+2, layout.Box("Check a machine", layout.Text(body)))(width, height)
}

func (s *Screen) progressColumns() []layout.Column {
	machines := s.state.Machines
	// highest is the reading of the GPU that has the most of it.
	highest := func(drop int, unit string, reading func(monitor.GPU) *float64) layout.Column {
		return layout.Column{Right: true, Drop: drop, Width: 6, Cell: func(i int) string {
			var most *float64
			for _, gpu := range machines[i].Latest.GPUs {
				if value := reading(gpu); value != nil && (most == nil || *value > *most) {
					most = value
				}
			}
			if most == nil || machines[i].Stage == "" {
				return ""
			}
			return theme.Plain.Render(text.Count(int(number.Value(most)+0.5)) + unit)
		}}
	}
	return []layout.Column{
		{Cell: func(i int) string { return theme.Lane(i).Bold(true).Render(machines[i].Run.Name) }},
		{Width: 8, Drop: 1, Fill: func(i, width int) string { return chart.Bar(machines[i].Done, width, theme.Lane(i)) }},
		{Width: 4, Right: true, Cell: func(i int) string { return theme.Strong.Render(text.Percent(machines[i].Done, 0)) }},
		{Width: 24, Cell: func(i int) string { return theme.Plain.Render(cmp.Or(machines[i].Stage, "ended")) }},
		highest(2, "°C", func(gpu monitor.GPU) *float64 { return gpu.TemperatureCelsius }),
		highest(3, " W", func(gpu monitor.GPU) *float64 { return gpu.PowerWatts }),
	}
}
