// Package canvas is a grid of terminal cells, and rectangles of it to draw in.
// Nothing drawn can leave its rectangle or steer the terminal.
package canvas

import (
	"slices"
	"strings"

	"gpubench-tui/tui/internal/theme"
)

// cell is one column of a row. A wide glyph is followed by a cell with none.
type cell struct {
	glyph string
	style theme.Style
}

// Canvas is a rectangle of a grid. Its copies and parts draw on the same cells.
type Canvas struct {
	Width, Height int
	Theme         theme.Theme

	cells  []cell // from its top left corner
	stride int
}

// New returns a blank grid.
func New(width, height int, look theme.Theme) Canvas {
	width, height = max(width, 0), max(height, 0)
	return Canvas{Width: width, Height: height, Theme: look, cells: slices.Repeat([]cell{{glyph: " "}}, width*height), stride: width}
}

func (c Canvas) row(y int) []cell { return c.cells[y*c.stride:][:c.Width] }

// Set draws one of the console's own narrow glyphs. Any other text needs Put.
func (c Canvas) Set(x, y int, glyph string, style theme.Style) {
	if x < 0 || x >= c.Width || y < 0 || y >= c.Height {
		return
	}
	row := c.row(y)
	if row[x].glyph == "" && x > 0 {
		row[x-1].glyph = " "
	}
	if x+1 < c.Width && row[x+1].glyph == "" {
		row[x+1].glyph = " "
	}
	row[x] = cell{glyph, style}
}

// Blank says whether a cell is on the canvas, with nothing in it.
func (c Canvas) Blank(x, y int) bool {
	return x >= 0 && x < c.Width && y >= 0 && y < c.Height && c.row(y)[x].glyph == " "
}

// String returns the rows, with the escape sequences of their styles.
func (c Canvas) String() string {
	var out strings.Builder
	out.Grow(4 * c.Width * c.Height)
	sequences := map[theme.Style]string{}
	current := theme.Plain
	use := func(style theme.Style) {
		if style == current {
			return
		}
		if sequences[style] == "" {
			sequences[style] = c.Theme.Sequence(style)
		}
		out.WriteString(sequences[style])
		current = style
	}
	for y := range c.Height {
		if y > 0 {
			out.WriteByte('\n')
		}
		for _, cell := range c.row(y) {
			if cell.glyph == " " && !cell.style.Reverse {
				cell.style = theme.Plain
			}
			use(cell.style)
			if c.Theme.ASCII {
				cell.glyph = toASCII(cell.glyph)
			}
			out.WriteString(cell.glyph)
		}
		use(theme.Plain)
	}
	return out.String()
}

var asciiTwins = map[string]string{
	"╭": "+", "╮": "+", "╰": "+", "╯": "+", "─": "-", "│": "|", "┤": "|", "┊": ":",
	"━": "=", "╸": "=", "█": "#", "░": ":", "■": "#", "◆": "@", "●": "*", "·": "-", "…": "~", "°": " ", "×": "x",
	"↑": "^", "↓": "v", "←": "<", "→": ">", "‹": "<", "›": ">", "▸": ">", "▾": "v",
	"▁": "_", "▂": ".", "▃": ":", "▄": "-", "▅": "=", "▆": "+", "▇": "*",
	"": "?",
}

// toASCII keeps one column for each cell.
func toASCII(glyph string) string {
	if glyph != "" && glyph[0] < 0x80 {
		return glyph[:1]
	}
	if twin, known := asciiTwins[glyph]; known {
		return twin
	}
	return "?"
}
