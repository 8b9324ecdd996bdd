package chart

import (
	"cmp"
	"math"
	"slices"

	"gpubench-tui/tui/internal/canvas"
	"gpubench-tui/tui/internal/theme"
)

// A braille cell is 2 dots wide and 4 high. brailleBits is by column, then by row from the bottom.
var brailleBits = [2][4]uint8{{0x40, 0x04, 0x02, 0x01}, {0x80, 0x20, 0x10, 0x08}}

var braille = func() (glyphs [256]string) {
	for bits := range glyphs {
		glyphs[bits] = string(rune(0x2800 + bits))
	}
	return glyphs
}()

// Without colour, each line has its own dashes: a bit for each of 8 columns of dots.
var dashes = []uint8{0xff, 0x3f, 0x55, 0x33, 0x5f, 0x11}

// asciiLines has a glyph for each pattern of line.
const asciiLines = "*o+x%&"

// raster is the inside of a plot, as dots counted from the bottom left.
type raster struct {
	canvas.Canvas
	x, y  scale
	cells []dotCell
}

type dotCell struct {
	bits    uint8
	shape   Shape
	pattern int
	style   theme.Style
}

func newRaster(c canvas.Canvas, x, y scale) raster {
	return raster{Canvas: c, x: x, y: y, cells: make([]dotCell, c.Width*c.Height)}
}

func (r raster) shows(point Point) bool {
	return finite(point.X) && finite(point.Y) && point.X >= r.x.From
}

func (r raster) set(column, row int, series Series) {
	cell := &r.cells[(r.Height-1-row/4)*r.Width+column/2]
	if series.Shape == Line && cell.shape == Area {
		cell.bits = 0
	}
	// Lines that run together, as lanes from one seed do, take turns at the cells.
	if cell.bits == 0 || series.Shape == Area || column/4%2 == 0 {
		cell.shape, cell.pattern, cell.style = series.Shape, series.Pattern, series.Style
	}
	cell.bits |= brailleBits[column%2][row%4]
}

// knot is the mean of the points in one column of dots.
type knot struct {
	column     int
	sum, count float64
	// joined is unset after a missing value.
	joined bool
}

func (r raster) knots(points []Point) []knot {
	var knots []knot
	joined := false
	for _, point := range points {
		if !r.shows(point) {
			joined = false
			continue
		}
		column := cellAt(r.x.share(point.X), 2*r.Width)
		if len(knots) == 0 || knots[len(knots)-1].column != column {
			knots = append(knots, knot{column: column, joined: joined})
		}
		last := &knots[len(knots)-1]
		last.sum, last.count, joined = last.sum+point.Y, last.count+1, true
	}
	return knots
}

func (r raster) add(series Series) {
	if series.Shape == Markers {
		return
	}
	var fromColumn, row int
	var fromShare float64
	for _, k := range r.knots(series.Points) {
		share := r.y.share(k.sum / k.count)
		if !k.joined || k.column < fromColumn {
			fromColumn, fromShare, row = k.column-1, share, cellAt(share, 4*r.Height)
		}
		for column := fromColumn + 1; column <= k.column; column++ {
			along := float64(column-fromColumn) / float64(k.column-fromColumn)
			next := cellAt(fromShare+along*(share-fromShare), 4*r.Height)
			r.stroke(column, row, next, series)
			row = next
		}
		fromColumn, fromShare = k.column, share
	}
}

// stroke draws one column of a series, which comes from one row and goes to another.
func (r raster) stroke(column, from, to int, series Series) {
	low, high := min(from+1, to), max(from-1, to)
	if series.Shape == Area {
		low, high = 0, to
	} else if !r.Theme.Colorful() && !r.Theme.ASCII && low == high && dashes[series.Pattern%len(dashes)]>>(column%8)&1 == 0 {
		return
	}
	for row := low; row <= high; row++ {
		r.set(column, row, series)
	}
}

func (r raster) draw() {
	for i, cell := range r.cells {
		if cell.bits != 0 {
			// An area's crest stands out from what is under it.
			cell.style.Faint = cell.shape == Area && i >= r.Width && r.cells[i-r.Width].bits == 0xff
			r.Set(i%r.Width, i/r.Width, cell.glyph(r.Theme.ASCII), cell.style)
		}
	}
}

func (c dotCell) glyph(ascii bool) string {
	switch {
	case !ascii:
		return braille[c.bits]
	case c.shape == Line:
		return asciiLines[c.pattern%len(asciiLines):][:1]
	}
	height := 0
	for row := range 4 {
		if c.bits&(brailleBits[0][row]|brailleBits[1][row]) != 0 {
			height = row
		}
	}
	return "_.:#"[height:][:1]
}

func (r raster) cellOf(point Point) (x, y int) {
	return cellAt(r.x.share(point.X), r.Width), r.Height - 1 - cellAt(r.y.share(point.Y), r.Height)
}

// mark goes from right to left, so that a label is left out rather than crossed by the next mark.
func (r raster) mark(marks []Mark) {
	for _, mark := range slices.SortedStableFunc(slices.Values(marks), func(a, b Mark) int { return cmp.Compare(b.X, a.X) }) {
		if !r.shows(Point{X: mark.X}) || mark.X > r.x.To {
			continue
		}
		x, _ := r.cellOf(Point{X: mark.X})
		for y := range r.Height {
			if r.Blank(x, y) {
				r.Set(x, y, "┊", theme.Muted)
			}
		}
		r.putInBlank(x+1, 0, theme.Muted.Of(mark.Label))
	}
}

func (r raster) putInBlank(x, y int, label theme.Span) bool {
	for i := range canvas.Width(label) {
		if !r.Blank(x+i, y) {
			return false
		}
	}
	r.Put(x, y, label)
	return true
}

// annotate draws what stands over the dots: markers, and a line's label.
func (r raster) annotate(series Series) {
	last := Point{X: math.NaN()}
	for _, point := range series.Points {
		if !r.shows(point) {
			continue
		}
		last = point
		if series.Shape == Markers {
			x, y := r.cellOf(point)
			r.Set(x, y, "◆", series.Style)
		}
	}
	if series.Label == "" || !r.shows(last) {
		return
	}
	label := series.Style.Bolder().Of(series.Label)
	x, y := r.cellOf(last)
	edge := r.Width - canvas.Width(label)
	if !slices.ContainsFunc([]int{y, y - 1, y + 1, y - 2}, func(y int) bool { return r.putInBlank(min(x+1, edge), y, label) }) {
		r.Put(min(x+1, edge), y, label)
	}
}
