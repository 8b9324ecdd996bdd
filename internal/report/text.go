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
	// Cells wrap to fit all lanes in a line, but no narrower than this. Then the table goes in blocks, of roomier cells.
	narrowestCell, blockCell = 12, 16
)

// Text is for a terminal: a summary of one lane, or a table of several.
func Text(c compare.Comparison) []byte {
	if len(c.Lanes) == 0 {
		return []byte("No runs.\n")
	}
	var out bytes.Buffer
	writeLines(&out, wrap(Heading(c), lineWidth))
	if len(c.Lanes) == 1 {
		writeRemarks(&out, Summary(c.Lanes[0]), wrapList)
	} else {
		writeLines(&out, wrapList(shared(c), lineWidth))
		writeTable(&out, Lanes(c))
		writeTable(&out, Grid(c))
	}
	writeRemarks(&out, conclusions(c), wrapAdvice)
	return out.Bytes()
}

func writeLines(out *bytes.Buffer, lines []string) {
	for _, line := range lines {
		if line = strings.TrimRight(line, " "); line != "" {
			out.WriteString(line + "\n")
		}
	}
}

func writeRemarks(out *bytes.Buffer, remarks []Remark, wrap func(string, int) []string) {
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

// writeTable splits a table that is too wide into blocks, each with the titles of the rows in which it has anything to show.
func writeTable(out *bytes.Buffer, table Table) {
	if len(table.Rows) == 0 {
		return
	}
	rows := slices.Concat([][]string{table.Header}, table.Rows)
	titleWidth := columnWidth(rows, 0, lineWidth/3)
	room, columns := lineWidth-titleWidth, len(table.Header)-1
	widest := room/columns - gap
	if widest < narrowestCell {
		widest = blockCell
	}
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
		writeRow(out, table.Header, block, widths)
		for _, row := range table.showing(block[1], next) {
			writeRow(out, row, block, widths)
		}
	}
}

// columnWidth is that of a column whose cells wrap at a limit, which only an unbroken word may pass.
func columnWidth(rows [][]string, column, limit int) int {
	width := 0
	for _, row := range rows {
		for _, line := range WrapCell(row[column], limit) {
			width = max(width, ansi.StringWidth(line))
		}
	}
	return width
}

// writeRow aligns titles left and figures right.
func writeRow(out *bytes.Buffer, row []string, columns, widths []int) {
	cells, height := make([][]string, len(columns)), 0
	for i, column := range columns {
		cells[i] = WrapCell(row[column], widths[i])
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
		writeLines(out, []string{line})
	}
}
