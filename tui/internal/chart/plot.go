// Package chart draws plots and bars, in braille or in ASCII.
// A value that is not finite is missing: it leaves a gap, and is never drawn as 0.
package chart

import (
	"cmp"
	"fmt"
	"image/color"
	"math"
	"strings"

	"charm.land/lipgloss/v2"

	"gpubench-tui/internal/text"
	"gpubench-tui/tui/internal/layout"
	"gpubench-tui/tui/internal/theme"
)

// The least size at which a Plot can be read.
const (
	LeastWidth  = 30
	LeastHeight = 4
)

// Plot is a panel with axes.
type Plot struct {
	Title string
	// Readout is the present values, most important first.
	Readout []string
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
	Area       // a line, with a tint under it
	Markers
)

// Series is points in order of X.
type Series struct {
	Points []Point
	Shape  Shape
	Style  lipgloss.Style
	// Label stands at the end of a line, and Pattern picks its dashes or
	// letter, so that lines differ by more than colour.
	Label   string
	Pattern int
}

// Point is one value.
type Point struct{ X, Y float64 }

func (p Point) shows(fromX float64) bool { return finite(p.X) && finite(p.Y) && p.X >= fromX }

// Mark is an event, drawn as an upright dotted line.
type Mark struct {
	X     float64
	Label string
}

// View renders the plot.
func (p Plot) View(width, height int) string {
	panel := layout.Panel{Title: p.Title, Readout: p.Readout, Flush: true}
	r, labels, found := p.fit(width-2, height-2)
	if !found {
		return panel.Around(layout.Message(theme.Muted.Render(cmp.Or(p.Empty, text.Missing))))(width, height)
	}
	tints := map[*lipgloss.Style]color.Color{}
	for i := range p.Series {
		if series := &p.Series[i]; series.Shape != Markers {
			r.line(series)
			tints[&series.Style] = theme.Tint(series.Style)
		}
	}
	r.mark(p.Marks)
	for i := range p.Series {
		r.annotate(&p.Series[i])
	}
	rows, tick, bare := make([]string, r.height), theme.Frame.Render("┤"), strings.Repeat(" ", labels)+theme.Frame.Render("│")
	for y := range rows {
		axis := bare
		if label := r.y.label(y); label != "" && r.height > 1 {
			axis = theme.Muted.Render(fmt.Sprintf("%*s", labels, label)) + tick
		}
		rows[r.height-1-y] = axis + r.row(y, tints)
	}
	panel.Foot = p.foot(r, labels+1)
	return panel.Around(layout.Text(strings.Join(rows, "\n")))(width, height)
}

// fit returns an empty raster whose scales hold what is to be drawn, and the width of the labels beside it.
func (p Plot) fit(width, height int) (r raster, labels int, found bool) {
	mostX := p.X.From
	for _, series := range p.Series {
		for _, point := range series.Points {
			if point.shows(p.X.From) {
				mostX, found = max(mostX, point.X), true
			}
		}
	}
	r.x = p.X.across(mostX - (mostX-p.X.From)/100) // a run of 60 s ends a step later, which is no reason for a longer axis
	// Four columns line up the axes of plots that stand above each other. Wider labels leave fewer columns to average over.
	for wanted := 4; wanted > labels; {
		labels = wanted
		if r.width, r.height = width-labels-1, height; !found || r.width < 2 || height < 1 {
			return r, 0, false
		}
		least, most := p.extent(r)
		r.y = p.Y.upright(least, most, height-1)
		for y := range height {
			wanted = max(wanted, len(r.y.label(y)))
		}
	}
	r.cells = make([]cell, r.width*r.height)
	return r, labels, true
}

// extent is the least positive value that will be drawn, and the largest.
func (p Plot) extent(r raster) (least, most float64) {
	least = math.Inf(1)
	take := func(value float64) {
		if most = max(most, value); value > 1/huge || !p.Y.Log {
			least = min(least, value)
		}
	}
	for _, series := range p.Series {
		for _, k := range r.x.knots(series.Points, r.width) {
			take(k.mean)
		}
		for _, point := range series.Points {
			if series.Shape == Markers && point.shows(p.X.From) {
				take(point.Y)
			}
		}
	}
	return least, most
}

// foot is the bottom of the frame, with each tick's label centred under its value, as far as there is room.
func (p Plot) foot(r raster, indent int) (edge string) {
	name, width, used := "", indent+r.width, 0
	if p.XName != "" && r.width >= 3*len(p.XName) {
		name = " " + p.XName + " "
	}
	for _, value := range r.x.ticks((r.width + 10) / 12) {
		label := " " + p.X.Unit.spell(value) + " "
		start := min(indent+r.x.cell(value, r.width)-len(label)/2, width-len(label))
		if start > used && start+len(label) <= width-len(name) {
			edge, used = edge+theme.Frame.Render(strings.Repeat("─", start-used))+theme.Muted.Render(label), start+len(label)
		}
	}
	return edge + theme.Frame.Render(strings.Repeat("─", width-len(name)-used)) + theme.Muted.Render(name)
}
