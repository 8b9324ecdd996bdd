package tui

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"gpubench-tui/engine"
	"gpubench-tui/internal/bench"
	"gpubench-tui/internal/number"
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
		l.drawGauges(c.CutBottom(1).Inset(1, 0))
	}
}

// noGPU says why the GPU is not used, or not charted.
func (l *live) noGPU() theme.Line {
	lane, sample := l.state.Lanes[l.focus()], last(l.state.Recent)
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

// alerts is what has just gone wrong.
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
	for i, lane := range slices.Backward(l.state.Lanes) {
		if lane.Run.Error != nil && !l.showsResult() {
			lines = append(lines, failure(l.curveOf(i), l.state.NamesHosts())...)
			break
		}
	}
	if l.noteTicks > 0 && !l.showsResult() {
		for _, note := range slices.Backward(l.state.Notes) {
			lines = append(lines, theme.Line{theme.Warning.Of(note)})
		}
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

// leastSeconds is how long a speed must have been measured for a ratio to be worth showing.
const leastSeconds = 0.5

// ratios compares the lane in focus with its segment before, and with its probe or its baseline.
func (l *live) ratios() []theme.Line {
	var lines []theme.Line
	index := l.subject()
	run := l.curveOf(index)
	if n := len(run.Segments); n > 1 && min(run.Segments[n-1].Seconds, run.Segments[n-2].Seconds) >= leastSeconds {
		now, before := run.Segments[n-1], run.Segments[n-2]
		if number.Value(now.SamplesPerSecond) < number.Value(before.SamplesPerSecond) {
			now, before = before, now
		}
		lines = append(lines, theme.Line{
			run.badge(), theme.Plain.Of(" is "), speedRatio(now, before),
			theme.Plain.Of(" as fast with " + difference(now, before) + " as with " + difference(before, now) + "."),
		})
	}
	for i, lane := range slices.Backward(l.state.Lanes) {
		if lane.ProbeOf == index && lane.Run.Error == nil && lane.Phase != bench.Dropped {
			if line := l.probeRatio(i); lane.ProbeSegment == len(run.Segments)-1 {
				return slices.Insert(lines, 0, line)
			}
			break
		}
	}
	measured := func(c curve) bool {
		return c.Error == nil && len(c.Segments) == 1 && c.Segments[0].Seconds >= leastSeconds
	}
	if first := l.curveOf(l.baselineOf(index)); l.state.Busy && run.letter != first.letter && measured(first) && measured(run) {
		lines = append(lines, append(faster(run, run.Segments[0], first, first.Segments[0]), theme.Plain.Of(".")))
	}
	return lines
}

func (l *live) probeRatio(index int) theme.Line {
	lane := l.state.Lanes[index]
	probe, run := l.curveOf(index), l.curveOf(lane.ProbeOf)
	if lane.Phase != engine.Ended {
		return theme.Line{theme.Plain.Of("Measuring "), probe.badge(), theme.Plain.Of(" until its speed is steady…")}
	}
	if lane.Run.Status != engine.Finished {
		return theme.Line{probe.badge(), theme.Plain.Of(" was stopped before its speed was steady.")}
	}
	line := append(faster(run, run.Segments[lane.ProbeSegment], probe, last(probe.Segments)), theme.Plain.Of("."))
	if lane.ProjectedSeconds != nil {
		line = append(line, theme.Plain.Of(" "), probe.badge(),
			theme.Plain.Of(" would take "+text.Seconds(*lane.ProjectedSeconds)+" for this run "), theme.Muted.Of("(projected)"), theme.Plain.Of("."))
	}
	return line
}

// faster puts the faster of two first: B is 13.3x A.
func faster(a curve, inA result.Segment, b curve, inB result.Segment) theme.Line {
	if number.Value(inA.SamplesPerSecond) < number.Value(inB.SamplesPerSecond) {
		return faster(b, inB, a, inA)
	}
	return theme.Line{a.badge(), theme.Plain.Of(" is "), speedRatio(inA, inB), theme.Plain.Of(" as fast as "), b.badge()}
}

func speedRatio(of, to result.Segment) theme.Span {
	return theme.Strong.Of(text.Ratio(number.Value(of.SamplesPerSecond) / number.Value(to.SamplesPerSecond)))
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
		host := last(l.state.Recent).Host
		left := c.CutLeft(c.Width * 9 / 20)
		cpu := labelled("CPU", pad(text.Percent(number.Value(host.CPUPercent)/100, 0), 4))
		if left.Width >= 44 {
			cpu = append(cpu, theme.Plain.Of(" "), chart.Spark(host.CorePercents, left.Width-36, run.style()))
		}
		ram := outOf(text.Bytes(number.Value(host.MemoryUsedBytes)), text.Bytes(number.Value(host.MemoryTotalBytes)))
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
