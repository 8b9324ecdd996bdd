package tui

import (
	"slices"

	"gpubench-tui/internal/report"
	"gpubench-tui/tui/internal/canvas"
	"gpubench-tui/tui/internal/theme"
)

const (
	columnGap = 2
	// A cell wraps rather than be wider than the widest, and columns are hidden rather than be narrower than the narrowest.
	narrowestCell, widestCell = 12, 20
)

// table shows one of the report's: its titles, and as many of the other columns as fit.
type table struct {
	report.Table
	// first is the first column in view, and hidden how many had no room when last drawn.
	first, hidden int
}

func (t *table) move(by int) { t.first = clamp(t.first+by, t.hidden) }

func (t *table) columnWidths() []int {
	widths := make([]int, len(t.Header))
	for _, row := range append([][]string{t.Header}, t.Rows...) {
		for i, cell := range row {
			widths[i] = min(max(widths[i], canvas.TextWidth(cell)), widestCell)
		}
	}
	return widths
}

func (t *table) width() int {
	total := 0
	for _, width := range t.columnWidths() {
		total += width + columnGap
	}
	return total - columnGap
}

// lines takes the style of each column's header.
func (t *table) lines(width int, header func(column int) theme.Style) []theme.Line {
	widths := t.columnWidths()
	if len(widths) < 2 {
		return nil
	}
	columns, room := len(widths)-1, width-widths[0]
	cellWidth := min(slices.Max(widths[1:]), max(room/columns-columnGap, narrowestCell), room-columnGap)
	count := max(min(room/max(cellWidth+columnGap, 1), columns), 1)
	t.hidden = columns - count
	t.first = min(t.first, t.hidden)

	var lines []theme.Line
	for y, row := range append([][]string{t.Header}, t.Rows...) {
		block := wrapCell(widths[0], theme.Muted, row[0])
		for i := range count {
			column, style := t.first+i, theme.Plain
			if y == 0 {
				style = header(column).Bolder()
			} else if row[0] == "" {
				style = theme.Muted
			}
			for n, part := range wrapCell(cellWidth, style, row[1+column]) {
				if n == len(block) {
					block = append(block, nil)
				}
				end := widths[0] + (i+1)*(cellWidth+columnGap)
				block[n] = slices.Concat(block[n], theme.Line{theme.Plain.Of(pad("", end-canvas.Width(block[n]...)-canvas.Width(part...)))}, part)
			}
		}
		lines = append(lines, block...)
	}
	return lines
}

// wrapCell breaks where the report would, and also within a word that is too wide.
func wrapCell(width int, style theme.Style, cell string) (lines []theme.Line) {
	if canvas.TextWidth(cell) <= width { // wrapping would take away an indent
		return []theme.Line{{style.Of(cell)}}
	}
	for _, line := range report.WrapCell(cell, width) {
		lines = append(lines, canvas.Wrap(width, style.Of(line))...)
	}
	return lines
}
