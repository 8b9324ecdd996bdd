package report

import (
	"bytes"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"gpubench-tui/internal/compare"
)

const (
	lineWidth = 80
	gap       = 2
	// A cell wraps rather than be wider than this, unless the line has room.
	narrowCell = 16
)

// Text is for a terminal: a summary of one lane, or a table of several.
func Text(c compare.Comparison) []byte {
	if len(c.Lanes) == 0 {
		return []byte("No runs.\n")
	}
	var out bytes.Buffer
	out.WriteString(strings.Join(wrap(Heading(c), lineWidth), "\n") + "\n")
	if len(c.Lanes) == 1 {
		writeRemarks(&out, Summary(c.Lanes[0]))
	} else {
		writeTable(&out, Lanes(c))
		writeTable(&out, Grid(c))
	}
	writeRemarks(&out, Conclusions(c))
	return out.Bytes()
}

func writeRemarks(out *bytes.Buffer, remarks []Remark) {
	if len(remarks) == 0 {
		return
	}
	out.WriteString("\n")
	titleWidth := 0
	for _, remark := range remarks {
		titleWidth = max(titleWidth, ansi.StringWidth(remark.Title))
	}
	for _, remark := range remarks {
		title := remark.Title
		for _, line := range wrap(remark.Text, lineWidth-titleWidth-gap) {
			out.WriteString(title + padding(title, titleWidth+gap) + line + "\n")
			title = ""
		}
	}
}

// writeTable splits a table that is too wide into blocks, each with the titles.
func writeTable(out *bytes.Buffer, table Table) {
	if len(table.Rows) == 0 {
		return
	}
	rows := slices.Concat([][]string{table.Header}, table.Rows)
	titleWidth := columnWidth(rows, 0, lineWidth/3)
	room, columns := lineWidth-titleWidth, len(table.Header)-1
	widest := max(room/columns-gap, narrowCell)
	for next := 1; next <= columns; {
		block, widths, used := []int{0}, []int{titleWidth}, 0
		for ; next <= columns; next++ {
			width := columnWidth(rows, next, widest)
			if used += gap + width; used > room && len(block) > 1 {
				break
			}
			block, widths = append(block, next), append(widths, width)
		}
		out.WriteString("\n")
		for _, row := range rows {
			writeRow(out, row, block, widths)
		}
	}
}

// columnWidth is that of a column whose cells wrap at a limit, which only an unbroken word may pass.
func columnWidth(rows [][]string, column, limit int) int {
	width := 0
	for _, row := range rows {
		for _, line := range wrap(row[column], limit) {
			width = max(width, ansi.StringWidth(line))
		}
	}
	return width
}

// writeRow aligns titles left and figures right.
func writeRow(out *bytes.Buffer, row []string, columns, widths []int) {
	cells, height := make([][]string, len(columns)), 0
	for i, column := range columns {
		cells[i] = wrap(row[column], widths[i])
		height = max(height, len(cells[i]))
	}
	for y := range height {
		var line string
		for i, lines := range cells {
			var cell string
			if y < len(lines) {
				cell = lines[y]
			}
			if i == 0 {
				line = cell + padding(cell, widths[i])
			} else {
				line += padding(cell, gap+widths[i]) + cell
			}
		}
		if line = strings.TrimRight(line, " "); line != "" {
			out.WriteString(line + "\n")
		}
	}
}

// wrap breaks lines at spaces only, so that flags, paths and ids can be copied whole.
func wrap(s string, width int) []string {
	if ansi.StringWidth(s) <= width {
		return []string{s}
	}
	var lines []string
	used := 0
	for word := range strings.SplitSeq(s, " ") {
		size := ansi.StringWidth(word)
		if used += 1 + size; len(lines) == 0 || used > width {
			lines, used = append(lines, word), size
		} else {
			lines[len(lines)-1] += " " + word
		}
	}
	return lines
}

func padding(s string, width int) string {
	return strings.Repeat(" ", max(width-ansi.StringWidth(s), 0))
}
