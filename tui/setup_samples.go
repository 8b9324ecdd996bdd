package tui

import (
	"slices"
	"strings"

	"gpubench-tui/engine"
	"gpubench-tui/internal/text"
	"gpubench-tui/tui/internal/canvas"
	"gpubench-tui/tui/internal/chart"
	"gpubench-tui/tui/internal/theme"
)

func (s *setup) drawData(c canvas.Canvas) {
	data := s.data
	switch {
	case data == nil && s.cancelInspect != nil:
		c.Panel("Samples").Notice(theme.Muted.Of("reading…"))
		return
	case s.plan.dataOnHosts():
		c.Panel("Samples").Inset(1, 0).Notice(theme.Muted.Of("Each host reads its own copy of the data, at this path."))
		return
	case data == nil:
		c.Panel("Samples").Notice(theme.Muted.Of("none to show"))
		return
	case data.NotFetched && s.values.remote():
		c.Panel("Samples").Inset(1, 0).Notice(theme.Muted.Of("Each host that lacks " + data.Source + " will download it, and keep it for next time."))
		return
	case data.NotFetched:
		c.Panel("Samples").Inset(1, 0).Notice(theme.Muted.Of(data.Source + " will be downloaded when the run starts, and kept for next time."))
		return
	}
	readout := []theme.Line{
		{theme.Strong.Of(text.Count(data.TrainSamples)), theme.Muted.Of(" training")},
		{theme.Strong.Of(text.Count(data.TestSamples)), theme.Muted.Of(" test")},
		{theme.Strong.Of(text.Count(len(data.Classes))), theme.Muted.Of(" classes")},
	}
	if s.cancelInspect != nil {
		readout = []theme.Line{{theme.Muted.Of("reading…")}}
	}
	c = c.Panel("Samples of "+shortPath(data.Source), readout...).Inset(1, 0)

	notes := slices.Clone(data.Notes)
	if data.ComputeOnly {
		notes = append(notes, "Random samples: they measure compute alone, and accuracy means nothing.")
	}
	if len(notes) > 0 {
		lines := wrapAll(c.Width, paragraphs(theme.Muted, strings.Join(notes, "\n")))
		if len(lines) > c.Height/2 {
			c.Lines(lines)
			return
		}
		c.CutBottom(len(lines)).Lines(lines)
	}
	drawExamples(c, data.Examples)
}

// drawExamples draws as many as fit, each above its class and at no more than a pixel to half a cell.
func drawExamples(c canvas.Canvas, examples []engine.Example) {
	const gap, leastRows, mostRows = 1, 3, 18
	if len(examples) == 0 || c.Height <= leastRows {
		return
	}
	size := examples[0].Image.Bounds().Size()
	rows := min(c.Height-1, (size.Y+1)/2, mostRows)
	if half := c.Height/2 - 1; half < rows && 2*half >= size.Y*3/5 { // two rows of them, a little smaller
		rows = half
	}
	width := min(max(2*rows*size.X/size.Y, min(size.X, 8)), c.Width)
	across := max((c.Width+gap)/(width+gap), 1)
	down := min(c.Height/(rows+1), (len(examples)+across-1)/across)
	c = c.Center(min(across, len(examples))*(width+gap)-gap, down*(rows+1))
	for i, example := range examples[:min(len(examples), across*down)] {
		cell := c.Part(i%across*(width+gap), i/across*(rows+1), width, rows+1)
		cell.CutBottom(1).Center(min(canvas.TextWidth(example.Class), width), 1).Put(0, 0, theme.Muted.Of(example.Class))
		chart.Picture(cell, example.Image)
	}
}
