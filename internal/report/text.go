package report

import (
	"slices"
	"strings"

	"charm.land/lipgloss/v2"

	"gpubench-tui/internal/compare"
)

const (
	lineWidth = 80
	gap       = 2
	// Cells wrap to fit all lanes in a line, but no narrower than this. Then the table goes in blocks, of roomier cells.
	narrowestCell, blockCell = 12, 16
)

// Text is plain text in 80 columns: the answer, and then a summary of one lane or a table of several.
func Text(c compare.Comparison) []byte { return Plain.Text(c) }

// Text is the text report in this look.
func (l Look) Text(c compare.Comparison) []byte {
	if len(c.Lanes) == 0 {
		return []byte("No runs.\n")
	}
	if c.OfChecks() {
		return l.checks(c)
	}
	sections := []string{l.answer(c), styled(l.strong, wrap(Heading(c), lineWidth))}
	if len(c.Lanes) == 1 {
		sections = append(sections, l.remarks(Summary(c.Lanes[0]), wrapList))
	} else {
		sections[1] = join("\n", sections[1], strings.Join(wrapList(shared(c), lineWidth), "\n"))
		sections = slices.Concat(sections, []string{l.ranking(ranking(c))}, l.blocks(Lanes(c)), l.blocks(Grid(c)))
	}
	for _, gpus := range gpuTables(c) {
		if gpus.Open {
			sections = append(sections, l.gpus(gpus))
		}
	}
	sections = append(sections, l.remarks(conclusions(c), l.wrapAdvice))
	for _, passage := range Passages(c) { // last, where it stays in view
		sections = append(sections, l.passage(passage))
	}
	return []byte(join("\n\n", sections...) + "\n")
}

func (l Look) answer(c compare.Comparison) string {
	var lines []string
	if line := outcome(c); line != "" {
		lines = append(lines, styled(l.strong, wrapSentences(line, lineWidth)))
	}
	return join("\n", append(lines, wrap(l.Code(thingToTry(c)), lineWidth)...)...)
}

// wrapAdvice gives a remedy a line of its own.
func (l Look) wrapAdvice(s string, width int) []string {
	evidence, remedy := splitAdvice(s)
	if remedy == "" {
		return wrap(evidence, width)
	}
	return wrapEach([]string{evidence, l.Code(remedy)}, width, wrap)
}

func (l Look) remarks(remarks []Remark, wrap func(string, int) []string) string {
	titleWidth := 0
	for _, remark := range remarks {
		titleWidth = max(titleWidth, lipgloss.Width(remark.Title))
	}
	rows := make([][]string, len(remarks))
	for i, remark := range remarks {
		rows[i] = []string{l.title.Render(remark.Title), strings.Join(wrap(remark.Text, lineWidth-titleWidth-gap), "\n")}
	}
	return Columns(rows, lipgloss.Left, lipgloss.Left)
}

// ranking wraps only the first column, which has the labels.
func (l Look) ranking(table Table) string {
	if len(table.Rows) == 0 {
		return ""
	}
	rows, room := slices.Concat([][]string{slices.Clone(table.Header)}, table.Rows), lineWidth
	for x := 1; x < len(table.Header); x++ {
		room -= columnWidth(rows, x, lineWidth) + gap
	}
	for x, title := range rows[0] {
		rows[0][x] = l.title.Render(title)
	}
	for _, row := range rows[1:] {
		row[0] = strings.Join(wrap(row[0], room), "\n")
	}
	return Columns(rows, lipgloss.Left, lipgloss.Right)
}

// gpus wraps only the last column, which has the words.
func (l Look) gpus(gpus laneGPUs) string {
	table := gpus.marked()
	rows, last, room := slices.Concat([][]string{slices.Clone(table.Header)}, table.Rows), len(table.Header)-1, lineWidth
	for x := range last {
		room -= columnWidth(rows, x, lineWidth) + gap
	}
	for y, row := range rows {
		for x, cell := range row {
			style, lines := lipgloss.NewStyle(), []string{cell}
			if x == last {
				lines = wrap(cell, room)
			}
			if y == 0 {
				style = l.title
			} else if gpus.Odd[y-1][x] {
				style = l.odd
			}
			row[x] = styled(style, lines)
		}
	}
	lines := []string{styled(l.strong, wrap(gpus.Title, lineWidth)), Columns(rows, lipgloss.Right)}
	for _, remark := range gpus.Remarks {
		lines = append(lines, styled(l.odd, wrap(remark.Title+" "+remark.Text, lineWidth)))
	}
	return strings.Join(lines, "\n")
}

// blocks splits a table that is too wide into several, each with the titles of the rows in which it has anything to show.
func (l Look) blocks(table Table) (blocks []string) {
	if len(table.Rows) == 0 {
		return nil
	}
	rows := slices.Concat([][]string{table.Header}, table.Rows)
	titleWidth := columnWidth(rows, 0, lineWidth/3)
	room, columns := lineWidth-titleWidth, len(table.Header)-1
	widest := room/columns - gap
	if widest < narrowestCell {
		widest = blockCell
	}
	for next := 1; next <= columns; {
		first, widths, used := next, []int{titleWidth}, 0
		for ; next <= columns; next++ {
			width := columnWidth(rows, next, widest)
			if used += gap + width; used > room && next > first {
				break
			}
			widths = append(widths, width)
		}
		var block [][]string
		for y, row := range slices.Concat([][]string{table.Header}, table.showing(first, next)) {
			cells := slices.Concat(row[:1], row[first:next])
			for x, cell := range cells {
				cells[x] = styled(l.cell(x, y), WrapCell(cell, widths[x]))
			}
			block = append(block, cells)
		}
		blocks = append(blocks, Columns(block, lipgloss.Left, lipgloss.Right))
	}
	return blocks
}

func (l Look) cell(x, y int) lipgloss.Style {
	switch {
	case y == 0:
		return l.strong
	case x == 0:
		return l.title
	}
	return lipgloss.NewStyle()
}

// columnWidth is that of a column whose cells wrap at a limit, which only an unbroken word may pass.
func columnWidth(rows [][]string, column, limit int) int {
	width := 0
	for _, row := range rows {
		for _, line := range WrapCell(row[column], limit) {
			width = max(width, lipgloss.Width(line))
		}
	}
	return width
}
