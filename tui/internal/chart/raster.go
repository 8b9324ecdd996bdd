package chart

import (
	"cmp"
	"image/color"
	"math"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"gpubench-tui/tui/internal/theme"
)

// A braille cell is 2 dots wide and 4 high. brailleBits is by column, then by row from the bottom.
var brailleBits = [2][4]rune{{0x40, 0x04, 0x02, 0x01}, {0x80, 0x20, 0x10, 0x08}}

const noDots = 0x2800

// Without colour, each line has its own dashes: a bit for each of 8 columns of dots.
var dashes = []uint8{0xff, 0x3f, 0x55, 0x33, 0x5f, 0x11}

// asciiLines has a glyph for each pattern of line.
const asciiLines = "*o+x%&"

// raster is the inside of a plot. Its rows, of cells and of dots, are counted from the bottom.
type raster struct {
	width, height int
	x             xScale
	y             yScale
	cells         []cell
}

type cell struct {
	glyph rune
	// ink is the glyph's style, and under that of the area that the cell is in.
	ink, under *lipgloss.Style
}

// at returns nil outside of the raster.
func (r raster) at(x, y int) *cell {
	if x < 0 || x >= r.width || y < 0 || y >= r.height {
		return nil
	}
	return &r.cells[y*r.width+x]
}

// knot is the mean of the points in one column of dots.
type knot struct {
	column      int
	mean, count float64
	// joined is unset after a missing value.
	joined bool
}

func (s xScale) knots(points []Point, width int) (knots []knot) {
	joined := false
	for _, point := range points {
		if !point.shows(s.From) {
			joined = false
			continue
		}
		column := s.cell(point.X, 2*width)
		if len(knots) == 0 || knots[len(knots)-1].column != column {
			knots = append(knots, knot{column: column, joined: joined})
		}
		last := &knots[len(knots)-1]
		last.count, joined = last.count+1, true
		last.mean += (point.Y - last.mean) / last.count
	}
	return knots
}

func (r raster) line(series *Series) {
	var from, fromDot, dot int
	for _, k := range r.x.knots(series.Points, r.width) {
		to := min(r.y.dot(k.mean), 4*r.height-1)
		if !k.joined || k.column < from {
			from, fromDot, dot = k.column-1, to, to
		}
		for column := from + 1; column <= k.column; column++ {
			next := fromDot + int(math.Round(float64((to-fromDot)*(column-from))/float64(k.column-from)))
			r.stroke(column, dot, next, series)
			dot = next
		}
		from, fromDot = k.column, to
	}
}

// stroke draws one column of a series, which comes from one row of dots and goes to another.
func (r raster) stroke(column, from, to int, series *Series) {
	for y := 0; series.Shape == Area && 4*y+2 < to; y++ {
		r.at(column/2, y).under = &series.Style
	}
	low, high := min(from+1, to), max(from-1, to)
	if !theme.Colorful() && !theme.Current.ASCII && low == high && dashes[series.Pattern%len(dashes)]>>(column%8)&1 == 0 {
		return
	}
	for dot := low; dot <= high; dot++ {
		c := r.at(column/2, dot/4)
		// Lines that run together, as lanes from one seed do, take turns at the cells.
		if c.ink == nil || column/4%2 == 0 {
			c.ink = &series.Style
		}
		if !theme.Current.ASCII {
			c.glyph |= noDots | brailleBits[column%2][dot%4]
		} else if c.ink == &series.Style {
			c.glyph = rune(asciiLines[series.Pattern%len(asciiLines)])
		}
	}
}

func (r raster) cellOf(point Point) (x, y int) {
	return r.x.cell(point.X, r.width), min(r.y.dot(point.Y)/4, r.height-1)
}

// write puts a label in the raster: over anything if forced, and otherwise only where all is blank.
func (r raster) write(x, y int, label string, ink *lipgloss.Style, force bool) bool {
	glyphs := []rune(label)
	for i := range glyphs {
		if c := r.at(x+i, y); c == nil || c.glyph != 0 && !force {
			return false
		}
	}
	for i, glyph := range glyphs {
		c := r.at(x+i, y)
		c.glyph, c.ink = glyph, ink
	}
	return true
}

// mark goes from right to left, so that a label is left out rather than crossed by the next mark.
func (r raster) mark(marks []Mark) {
	for _, mark := range slices.SortedStableFunc(slices.Values(marks), func(a, b Mark) int { return cmp.Compare(b.X, a.X) }) {
		if mark.X >= r.x.From && mark.X <= r.x.To {
			x := r.x.cell(mark.X, r.width)
			for y := 1; y < r.height; y++ {
				r.write(x, y, "┊", &theme.Frame, false)
			}
			label := theme.ToASCII(theme.Safe(mark.Label)) // so that each rune is one cell
			_ = r.write(x+1, r.height-1, label, &theme.Muted, false) || r.write(x+1, r.height-2, label, &theme.Muted, false)
		}
	}
}

// annotate draws what stands over the dots: markers, and a line's label.
func (r raster) annotate(series *Series) {
	x, y, bold := -1, 0, series.Style.Bold(true)
	for _, point := range series.Points {
		if point.shows(r.x.From) {
			if x, y = r.cellOf(point); series.Shape == Markers {
				r.write(x, y, "◆", &bold, true)
			}
		}
	}
	if series.Label != "" && x >= 0 {
		x = min(x+1, r.width-len(series.Label))
		if !slices.ContainsFunc([]int{y, y + 1, y - 1, y + 2}, func(y int) bool { return r.write(x, y, series.Label, &bold, false) }) {
			r.write(x, y, series.Label, &bold, true)
		}
	}
}

// row renders each stretch of like cells at once. Only the upper half of the bottom row is above zero, and so tinted.
func (r raster) row(y int, tints map[*lipgloss.Style]color.Color) string {
	var out strings.Builder
	for cells := r.cells[y*r.width:][:r.width]; len(cells) > 0; {
		first, stretch := cells[0], []rune(nil)
		joins := func(c cell) bool { // a blank can have any ink
			return c.under == first.under && (c.ink == first.ink || y > 0 && (c.ink == nil || first.ink == nil))
		}
		for ; len(cells) > 0 && joins(cells[0]); cells = cells[1:] {
			stretch, first.ink = append(stretch, cmp.Or(cells[0].glyph, ' ')), cmp.Or(first.ink, cells[0].ink)
		}
		var style ansi.Style // a Lip Gloss style is slow for the many stretches of a chart
		if first.ink != nil && first.ink.GetForeground() != (lipgloss.NoColor{}) {
			style = style.ForegroundColor(first.ink.GetForeground())
		}
		if first.ink != nil && first.ink.GetBold() {
			style = style.Bold()
		}
		switch tint := tints[first.under]; {
		case tint != nil && y > 0:
			style = style.BackgroundColor(tint)
		case tint != nil && first.ink == nil:
			style, stretch = style.ForegroundColor(tint), slices.Repeat([]rune{'▀'}, len(stretch))
		}
		out.WriteString(style.Styled(string(stretch)))
	}
	return out.String()
}
