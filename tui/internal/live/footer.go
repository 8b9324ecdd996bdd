package live

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"

	"gpubench-tui/internal/number"
	"gpubench-tui/internal/report"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
	"gpubench-tui/tui/internal/chart"
	"gpubench-tui/tui/internal/layout"
	"gpubench-tui/tui/internal/pick"
	"gpubench-tui/tui/internal/readings"
	"gpubench-tui/tui/internal/results"
	"gpubench-tui/tui/internal/theme"
	"gpubench-tui/tui/internal/words"
)

// remarks is the alerts, ratios and findings. Only an alert changes how many rows they claim, so the charts keep still.
func (l *Screen) remarks(width, height int) layout.Part {
	alerts := l.alerts()
	rows := min(max(min(height/8, 3), 1, layout.Height(layout.Wrap(width-2, alerts...))), height/2)
	block := ""
	for _, paragraph := range slices.Concat(alerts, l.ratios(), l.findings()) {
		if layout.Height(block) < rows {
			block = layout.Join("\n", block, layout.Wrap(width-2, paragraph))
		}
	}
	return layout.Lines(lipgloss.PlaceVertical(rows, lipgloss.Top, cmp.Or(block, " ")), rows)
}

// noGPU says why the GPU is not used, or not charted.
func (l *Screen) noGPU() string {
	lane, sample := l.state.Lanes[l.focus()], pick.Last(l.inView().Recent)
	why := lane.Setup.NoGPU
	if devices := l.hostDevices(); len(devices) == 2 {
		why = cmp.Or(why, devices[0].Unusable)
	}
	switch {
	case why != "":
		return theme.Warning.Render("No GPU"+l.onHost()+": ") + theme.Prose(theme.Muted, words.Brief(why))
	case sample.GPUError != nil:
		return theme.Warning.Render("No GPU readings"+l.onHost()+": ") + theme.Prose(theme.Muted, words.Brief(*sample.GPUError))
	}
	return ""
}

// alerts is what has just gone wrong or happened, and the latest failure of the host in view.
func (l *Screen) alerts() []string {
	lines := []string{l.notice.Text()}
	if declined := l.state.Lanes[l.focus()].Declined; declined != "" && l.state.Busy {
		lines = append(lines, theme.Warning.Bold(true).Render("Declined: ")+theme.Prose(theme.Warning, declined))
	}
	if l.state.KeepError != nil {
		lines = append(lines, theme.Bad.Render(words.Sentence(l.state.KeepError.Error())))
	}
	if l.showsResult() {
		return lines
	}
	for _, i := range slices.Backward(l.lanesOn(l.host)) {
		if l.state.Lanes[i].Run.Error != nil {
			lines = append(lines, l.curveOf(i).Failure(l.state.NamesHosts()))
			break
		}
	}
	for _, news := range l.news {
		lines = append(lines, news.Text())
	}
	return lines
}

// findings is those of the run so far. A probe is too short for any of its own.
func (l *Screen) findings() []string {
	run := l.state.Lanes[l.subject()].Run
	if run.Steps == 0 {
		return nil
	}
	return results.Findings(run)
}

// gauges shows the host's load, and where each step's time goes.
func (l *Screen) gauges(width int) string {
	run, load, room := l.curveOf(l.focus()), "", width
	if width >= 2*chart.LeastWidth {
		host, left := pick.Last(l.inView().Recent).Host, width*9/20
		cpu := theme.Labelled("CPU", layout.Pad(text.Percentage(number.Value(host.CPUPercent)), 4))
		if left >= 44 {
			cpu += " " + chart.Spark(host.CorePercents, left-36, run.Style())
		}
		load, room = layout.Fit(left-1, "  ", cpu, theme.Muted.Render("RAM ")+readings.BytesOutOf(host.MemoryUsedBytes, host.MemoryTotalBytes)), width-left
	}
	speed := pick.Last(run.Segments).Speed
	if speed.Steps == 0 || speed.Seconds <= 0 {
		return load
	}
	input, compute := speed.InputWaitSeconds/speed.Seconds, min(speed.BusySeconds/speed.Seconds, 1)
	parts := []string{
		theme.Labelled("step", text.Seconds(speed.Seconds/float64(speed.Steps))),
		theme.Warning.Render("input ") + text.Percent(input, 0),
		run.Style().Render("compute ") + text.Percent(compute, 0),
	}
	if bar := min(room-lipgloss.Width(strings.Join(parts, ""))-6, 40); bar >= 6 {
		waiting := pick.Clamp(int(math.Round(input*float64(bar))), bar)
		parts = slices.Insert(parts, 2, theme.Warning.Render(strings.Repeat("░", waiting))+chart.Bar(compute/(1-input), bar-waiting, run.Style()))
	}
	return layout.Spread(width, load, layout.Fit(room, "  ", parts...))
}

// arithmetic shows the current segment's speed in FLOPs, its cost, and what the job size would take at that speed.
func (l *Screen) arithmetic(width int) string {
	run, projected := l.state.Lanes[l.focus()].Run, ""
	segment := pick.Last(run.Segments)
	if segment.SamplesPerSecond == nil {
		return ""
	}
	if run.Projection != nil {
		projection := result.Project(run.Projection.Size, run.SpeedIn(segment), run.PricePerHour())
		projected = "  " + theme.Labelled("projected", report.Projected(projection, &run))
	}
	parts := []string{report.Bandwidth(segment.TokenRates), report.FLOPRate(segment.Arithmetic), theme.Plain.Render(report.MFU(segment.Arithmetic, segment.Precision))}
	if segment.SkippedSteps != nil {
		parts = append(parts, theme.Labelled("skipped", text.Plural(*segment.SkippedSteps, "step")))
	}
	if cost := result.PerMillion(run.SpeedIn(segment), run.PricePerHour()); !math.IsNaN(cost) {
		parts = append(parts, theme.Plain.Render(text.Cost(cost, run.Currency()))+theme.Muted.Render(" per million "+run.Unit().Plural()))
	}
	return layout.Spread(width, layout.Fit(width-lipgloss.Width(projected), "  ", parts...), projected)
}
