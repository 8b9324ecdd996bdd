package canvas

import (
	"iter"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"

	"gpubench-tui/internal/text"
	"gpubench-tui/tui/internal/theme"
)

// glyphs yields what is safe to show of some text, with the columns of each
// piece. Joiners and variation selectors are left out, as terminals disagree
// on the width of what they make.
func glyphs(s string) iter.Seq2[string, int] {
	return func(yield func(string, int) bool) {
		if strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' }) {
			s = text.Safe(s)
		}
		for i, r := range s {
			glyph, width := s[i:i+1], 1
			if r > '~' {
				glyph = string(r)
				width = ansi.StringWidthWc(glyph)
			}
			invisible := width == 0 && (!unicode.IsMark(r) || unicode.Is(unicode.Variation_Selector, r))
			if !invisible && !yield(glyph, width) {
				return
			}
		}
	}
}

// Width counts the columns that spans take.
func Width(spans ...theme.Span) int {
	total := 0
	for _, span := range spans {
		total += TextWidth(span.Text)
	}
	return total
}

// TextWidth counts the columns that text takes.
func TextWidth(s string) int {
	total := 0
	for _, width := range glyphs(s) {
		total += width
	}
	return total
}

// Put draws text, and returns the column after it. Text that is cut off ends in an ellipsis.
func (c Canvas) Put(x, y int, spans ...theme.Span) int {
	if x < 0 || x >= c.Width || y < 0 || y >= c.Height {
		return x
	}
	row, last := c.row(y), -1
	for _, span := range spans {
		for glyph, width := range glyphs(span.Text) {
			switch {
			case x+width > c.Width:
				c.Set(c.Width-1, y, "…", span.Style)
				return c.Width
			case width > 0:
				c.Set(x+width-1, y, " ", span.Style)
				c.Set(x, y, glyph, span.Style)
				if width == 2 {
					row[x+1].glyph = ""
				}
				last, x = x, x+width
			case last >= 0 && row[last].glyph != " ":
				row[last].glyph += glyph
			}
		}
	}
	return x
}

// PutRight draws text against the right edge, and returns the column where it starts.
func (c Canvas) PutRight(y int, spans ...theme.Span) int {
	x := max(c.Width-Width(spans...), 0)
	c.Put(x, y, spans...)
	return x
}

// Notice draws a sentence or two in the middle of an otherwise empty canvas.
func (c Canvas) Notice(spans ...theme.Span) {
	lines := Wrap(c.Width, spans...)
	c = c.Center(c.Width, len(lines))
	for y, line := range lines {
		c.Put(max(c.Width-Width(line...), 0)/2, y, line...)
	}
}

// Lines draws lines from the top. If some are left out, the last row says so.
func (c Canvas) Lines(lines []theme.Line) {
	for y, line := range lines[:min(len(lines), c.Height)] {
		x := c.Put(0, y, line...)
		if y == c.Height-1 && len(lines) > c.Height {
			c.Set(min(x, c.Width-1), y, "…", theme.Muted)
		}
	}
}

// Fit joins as many of the first items as have room in a width.
func Fit(width int, separator string, items ...theme.Line) theme.Line {
	var line theme.Line
	for _, item := range items {
		if Width(item...) == 0 {
			continue
		}
		if len(line) > 0 {
			item = append(theme.Line{theme.Muted.Of(separator)}, item...)
		}
		if width -= Width(item...); width < 0 {
			break
		}
		line = append(line, item...)
	}
	return line
}

// Wrap breaks text into lines of a width: between words, or within one that is longer.
func Wrap(width int, spans ...theme.Span) []theme.Line {
	var lines []theme.Line
	room := 0
	add := func(piece theme.Span, columns int) {
		if columns > room || lines == nil {
			if n := len(lines) - 1; n >= 0 && lines[n][len(lines[n])-1].Text == " " {
				lines[n] = lines[n][:len(lines[n])-1]
			}
			lines, room = append(lines, nil), width
		}
		lines[len(lines)-1] = append(lines[len(lines)-1], piece)
		room -= columns
	}
	for _, span := range spans {
		for spaced := range strings.SplitAfterSeq(span.Text, " ") {
			word := strings.TrimSuffix(spaced, " ")
			if columns := TextWidth(word); columns > width {
				for glyph, columns := range glyphs(word) {
					add(span.Style.Of(glyph), columns)
				}
			} else if word != "" {
				add(span.Style.Of(word), columns)
			}
			if word != spaced && room > 0 {
				add(span.Style.Of(" "), 1)
			}
		}
	}
	return lines
}
