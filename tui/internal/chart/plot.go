// Package chart draws plots and bars on a canvas, in braille or in ASCII.
// A value that is not finite is missing: it leaves a gap, and is never drawn as 0.
package chart

import (
	"cmp"
	"math"

	"gpubench-tui/internal/text"
	"gpubench-tui/tui/internal/canvas"
	"gpubench-tui/tui/internal/theme"
)

// Plot is a panel with axes. It needs 3 rows, and is at ease with 6.
type Plot struct {
	Title string
	// Readout is the present values, most important first.
	Readout []theme.Line
	X, Y    Axis
	// XName follows the ticks, which are set in the bottom of the frame.
	XName string
	// Later series are drawn over earlier ones.
	Series []Series
	Marks  []Mark
	// Empty stands in a plot with nothing to draw. The default is "n/a".
	Empty string
}

// Shape is how a series is drawn.
type Shape int

// The shapes.
const (
	Line Shape = iota
	Area
	Markers
)

// Series is points in order of X.
type Series struct {
	Points []Point
	Shape  Shape
	Style  theme.Style
	// Label stands at the end of a line, and Pattern picks its dashes or
	// letter, so that lines differ by more than colour.
	Label   string
	Pattern int
}

// Point is one value.
type Point struct{ X, Y float64 }

// Mark is an event, drawn as an upright dotted line.
type Mark struct {
	X     float64
	Label string
}

// minLabelWidth lines up the axes of plots that stand above each other.
const minLabelWidth = 4

// Draw fills a canvas with the plot.
func (p Plot) Draw(c canvas.Canvas) {
	inside := c.Panel(p.Title, p.Readout...)
	x, y, found := p.scales()
	if !found {
		inside.Notice(theme.Muted.Of(cmp.Or(p.Empty, text.Missing)))
		return
	}
	drawYAxis(&inside, y)
	if inside.Width < 2 {
		return
	}
	p.drawXAxis(c.Part(c.Width-1-inside.Width, c.Height-1, inside.Width, 1), x)

	dots := newRaster(inside, x, y)
	for _, series := range p.Series {
		dots.add(series)
	}
	dots.draw()
	dots.mark(p.Marks)
	for _, series := range p.Series {
		dots.annotate(series)
	}
}

func (p Plot) scales() (x, y scale, found bool) {
	mostX, leastY, mostY := p.X.From, math.Inf(1), p.Y.From
	for _, series := range p.Series {
		for _, point := range series.Points {
			if !finite(point.X) || !finite(point.Y) || point.X < p.X.From {
				continue
			}
			mostX, mostY, found = max(mostX, point.X), max(mostY, point.Y), true
			if point.Y > 1/huge {
				leastY = min(leastY, point.Y)
			}
		}
	}
	mostX -= (mostX - p.X.From) / 100 // a run of 60 s ends a step later, which is no reason for a longer axis
	return p.X.fit(p.X.From, mostX), p.Y.fit(leastY, mostY), found
}

// drawYAxis takes the columns that it needs off the canvas.
func drawYAxis(c *canvas.Canvas, y scale) {
	labels, width := make([]string, c.Height), minLabelWidth
	for _, value := range y.endToEnd(min((c.Height-1)/2, 6)) {
		if row := c.Height - 1 - cellAt(y.share(value), c.Height); row >= 0 && row < c.Height {
			labels[row] = y.Unit.spell(value)
			width = max(width, len(labels[row]))
		}
	}
	axis := c.CutLeft(width + 1)
	for row, label := range labels {
		tick := "│"
		if label != "" {
			tick = "┤"
		}
		axis.PutRight(row, theme.Muted.Of(label), theme.Frame.Of(tick))
	}
}

func (p Plot) drawXAxis(edge canvas.Canvas, x scale) {
	end, free := edge.Width, 0
	if p.XName != "" && edge.Width >= 3*len(p.XName) {
		end = edge.PutRight(0, theme.Muted.Of(" "+p.XName+" "))
	}
	for _, value := range x.ticks((edge.Width + 10) / 12) {
		label := " " + x.Unit.spell(value) + " "
		start := min(max(cellAt(x.share(value), edge.Width)-len(label)/2, 0), edge.Width-len(label))
		if start >= free && start+len(label) <= end {
			free = edge.Put(start, 0, theme.Muted.Of(label)) + 1
		}
	}
}

// cellAt returns which of so many cells holds a share of their length.
func cellAt(share float64, cells int) int { return min(int(share*float64(cells)), cells-1) }
