package tui

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"gpubench-tui/internal/number"
	"gpubench-tui/internal/report"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
	"gpubench-tui/tui/internal/canvas"
	"gpubench-tui/tui/internal/chart"
	"gpubench-tui/tui/internal/theme"
)

// drawFooter takes its rows off the canvas. Only an alert changes how many, so the charts keep still.
func (l *live) drawFooter(c *canvas.Canvas) {
	rows := min(max(c.Height/8, 1), 3)
	alerts := wrapAll(c.Width-2, l.alerts())
	rows = min(max(rows, len(alerts)), c.Height/2)
	lines := alerts
	for _, paragraph := range slices.Concat(l.ratios(), l.findings()) {
		if len(lines) < rows {
			lines = append(lines, canvas.Wrap(c.Width-2, paragraph...)...)
		}
	}
	c.CutBottom(rows).Inset(1, 0).Lines(lines)
	if c.Height >= 3*chartHeight {
		l.drawArithmetic(c.CutBottom(1).Inset(1, 0))
		l.drawGauges(c.CutBottom(1).Inset(1, 0))
	}
}

// noGPU says why the GPU is not used, or not charted.
func (l *live) noGPU() theme.Line {
	lane, sample := l.state.Lanes[l.focus()], last(l.inView().Recent)
	why := lane.Setup.NoGPU
	if devices := l.hostDevices(); len(devices) == 2 {
		why = cmp.Or(why, devices[0].Unusable)
	}
	switch {
	case why != "":
		return theme.Line{theme.Warning.Of("No GPU" + l.onHost() + ": "), theme.Muted.Of(brief(why))}
	case sample.GPUError != nil:
		return theme.Line{theme.Warning.Of("No GPU readings" + l.onHost() + ": "), theme.Muted.Of(brief(*sample.GPUError))}
	}
	return nil
}

// alerts is what has just gone wrong or happened, and the latest failure of the host in view.
func (l *live) alerts() []theme.Line {
	var lines []theme.Line
	if l.notice.line != nil {
		lines = append(lines, l.notice.line)
	}
	if declined := l.state.Lanes[l.focus()].Declined; declined != "" && l.state.Busy {
		lines = append(lines, theme.Line{theme.Warning.Bolder().Of("Declined: "), theme.Warning.Of(declined)})
	}
	if l.state.KeepError != nil {
		lines = append(lines, theme.Line{theme.Bad.Of(sentence(l.state.KeepError.Error()))})
	}
	if l.showsResult() {
		return lines
	}
	for _, i := range slices.Backward(l.lanesOn(l.host)) {
		if l.state.Lanes[i].Run.Error != nil {
			lines = append(lines, failure(l.curveOf(i), l.state.NamesHosts())...)
			break
		}
	}
	for _, news := range l.news {
		lines = append(lines, news.line)
	}
	return lines
}

// failure is the whole cause of a run's bad end.
func failure(run curve, namesHost bool) []theme.Line {
	lines, ending := paragraphs(theme.Bad, *run.Error), string(run.Status)
	if namesHost {
		ending += " on " + run.Name
	}
	lines[0] = append(theme.Line{run.badge(), theme.Bad.Bolder().Of(" " + ending + ": ")}, lines[0]...)
	return lines
}

var initials = strings.NewReplacer("cpu", "CPU", "gpu", "GPU", "cudnn", "cuDNN")

// findings is those of the run so far. A probe is too short for any of its own.
func (l *live) findings() []theme.Line {
	run := l.state.Lanes[l.subject()].Run
	if run.Steps == 0 {
		return nil
	}
	return findingLines(run)
}

func findingLines(run result.Run) []theme.Line {
	var lines []theme.Line
	add := func(style theme.Style, findings []result.Finding) {
		for _, f := range findings {
			heading := strings.TrimSuffix(sentence(initials.Replace(f.Kind)), ".") + ": "
			lines = append(lines, theme.Line{style.Bolder().Of(heading), theme.Plain.Of(f.Why + " "), theme.Muted.Of(f.Next)})
		}
	}
	add(theme.Plain, run.Findings)
	add(theme.Warning, run.Warnings)
	return lines
}

// drawGauges shows the host's load, and where each step's time goes.
func (l *live) drawGauges(c canvas.Canvas) {
	run := l.curveOf(l.focus())
	if c.Width >= 2*chartWidth {
		host := last(l.inView().Recent).Host
		left := c.CutLeft(c.Width * 9 / 20)
		cpu := labelled("CPU", pad(text.Percentage(number.Value(host.CPUPercent)), 4))
		if left.Width >= 44 {
			cpu = append(cpu, theme.Plain.Of(" "), chart.Spark(host.CorePercents, left.Width-36, run.style()))
		}
		ram := bytesOutOf(host.MemoryUsedBytes, host.MemoryTotalBytes)
		left.Put(0, 0, canvas.Fit(left.Width-1, "  ", cpu, append(theme.Line{theme.Muted.Of("RAM ")}, ram...))...)
	}

	speed := last(run.Segments).Speed
	if speed.Steps == 0 || speed.Seconds <= 0 {
		return
	}
	input, compute := speed.InputWaitSeconds/speed.Seconds, min(speed.BusySeconds/speed.Seconds, 1)
	parts := []theme.Line{
		labelled("step", text.Seconds(speed.Seconds/float64(speed.Steps))),
		{theme.Warning.Of("input "), theme.Plain.Of(text.Percent(input, 0))},
		{run.style().Of("compute "), theme.Plain.Of(text.Percent(compute, 0))},
	}
	if width := min(c.Width-canvas.Width(slices.Concat(parts...)...)-6, 40); width >= 6 {
		waiting := int(math.Round(input * float64(width)))
		rest := chart.Bar(compute/(1-input), width-waiting, run.style())
		parts = slices.Insert(parts, 2, append(theme.Line{theme.Warning.Of(strings.Repeat("░", clamp(waiting, width)))}, rest...))
	}
	c.PutRight(0, canvas.Fit(c.Width, "  ", parts...)...)
}

// drawArithmetic shows the current segment's speed in FLOPs, and what the job size would take at that speed.
func (l *live) drawArithmetic(c canvas.Canvas) {
	run := l.state.Lanes[l.focus()].Run
	segment := last(run.Segments)
	if segment.SamplesPerSecond == nil {
		return
	}
	if run.Projection != nil {
		projected := labelled("projected", report.Projected(result.Project(run.Projection.Size, *segment.SamplesPerSecond, run.PricePerHour())))
		c.CutRight(min(canvas.Width(projected...), c.Width)).Put(0, 0, projected...)
		c.CutRight(min(2, c.Width))
	}
	parts := []theme.Line{{theme.Plain.Of(report.FLOPRate(segment.Arithmetic))}}
	if mfu := report.MFU(segment.Arithmetic, segment.Precision); mfu != "" {
		parts = append(parts, theme.Line{theme.Plain.Of(mfu)})
	}
	if run.SkippedSteps != nil {
		parts = append(parts, labelled("skipped", text.Plural(*run.SkippedSteps, "step")))
	}
	c.Put(0, 0, canvas.Fit(c.Width, "  ", parts...)...)
}
