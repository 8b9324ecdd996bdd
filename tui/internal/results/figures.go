package results

import (
	"slices"
	"strings"

	"charm.land/lipgloss/v2"
	"charm.land/lipgloss/v2/table"

	"gpubench-tui/internal/report"
	"gpubench-tui/internal/result"
	"gpubench-tui/tui/internal/layout"
	"gpubench-tui/tui/internal/pick"
	"gpubench-tui/tui/internal/theme"
)

// A cell wraps rather than be wider than the widest, and columns are hidden rather than be narrower than the narrowest.
// A title may be a host's address, with its user and port.
const narrowestCell, widestCell, widestTitle = 12, 20, 26

// figures shows one of the report's tables: its titles, and as many of the other columns as fit.
type figures struct {
	report.Table
	// first is the first column in view, and hidden how many had no room when last shown.
	first, hidden int
}

func (f *figures) move(by int) { f.first = pick.Clamp(f.first+by, f.hidden) }

// widths returns that of the titles, and of the widest other column, with its gap.
func (f *figures) widths() (titles, cells int) {
	for _, row := range append(f.Rows, f.Header) {
		for x, cell := range row {
			if width := lipgloss.Width(cell); x == 0 {
				titles = max(titles, min(width, widestTitle))
			} else {
				cells = max(cells, min(width, widestCell)+layout.Gap)
			}
		}
	}
	return titles, cells
}

// render takes the style of each column's header.
func (f *figures) render(width int, header func(column int) lipgloss.Style) string {
	columns := len(f.Header) - 1
	if columns < 1 {
		return ""
	}
	titles, cells := f.widths()
	room := max(width-titles, narrowestCell)
	cells = min(cells, max(room/columns, narrowestCell+layout.Gap), room)
	count := min(room/max(cells, 1), columns)
	f.hidden = columns - count
	f.move(0)

	grid := bareTable()
	for _, row := range append([][]string{f.Header}, f.Rows...) {
		shown := []string{theme.Safe(row[0])}
		for _, cell := range row[1+f.first:][:count] {
			shown = append(shown, strings.Join(report.WrapCell(theme.Safe(cell), cells-layout.Gap), "\n"))
		}
		grid.Row(shown...)
	}
	return grid.StyleFunc(func(y, x int) lipgloss.Style {
		style := theme.Plain
		switch {
		case x == 0:
			return theme.Muted.UnsetTransform().Width(titles)
		case y == 0:
			style = header(f.first + x - 1).Bold(true)
		case f.Rows[y-1][0] == "":
			style = theme.Muted
		}
		return style.UnsetTransform().Width(cells).PaddingLeft(layout.Gap).Align(lipgloss.Right)
	}).String()
}

func bareTable() *table.Table {
	return table.New().BorderTop(false).BorderBottom(false).BorderLeft(false).BorderRight(false).BorderHeader(false).BorderColumn(false)
}

// gpuTable is a row for each GPU of a run that used several, with the odd one marked.
func gpuTable(width int, name string, run *result.Run) string {
	gpus := report.GPUs(run)
	if len(gpus.Rows) < 2 {
		return ""
	}
	gpus.Header[0] = name + gpus.Header[0]
	var columns []layout.Column
	for x, title := range gpus.Header {
		columns = append(columns, layout.Column{Title: title, Right: true, Drop: slices.Index([]string{"Memory", "SM", "Tensor"}, title) + 1, Cell: func(y int) string {
			if gpus.Odd[y][x] {
				return theme.Warning.Bold(true).Render("! " + gpus.Rows[y][x])
			}
			return theme.Plain.Render(gpus.Rows[y][x])
		}})
	}
	return layout.Join("\n", new(layout.Table).Show(len(gpus.Rows), columns...)(width, len(gpus.Rows)+1), remarks(width, gpus.Remarks))
}

// styleOf is that of a remark's title, or of a check's status.
func styleOf(word string) lipgloss.Style {
	switch word {
	case "Fastest", "Cheapest", string(result.OK):
		return theme.Good.Bold(true)
	case "Finding":
		return theme.Accent
	case "Warning", "!", string(result.Warn):
		return theme.Warning.Bold(true)
	case "error", string(result.Fail):
		return theme.Bad.Bold(true)
	}
	return theme.Muted
}

// remarks hangs each text beside its title.
func remarks(width int, all []report.Remark) string {
	titles, lines := 0, []string(nil)
	for _, remark := range all {
		titles = max(titles, len(remark.Title)+layout.Gap)
	}
	for _, remark := range all {
		lines = append(lines, layout.Hang(width, styleOf(remark.Title).Width(titles).Render(remark.Title), theme.Prose(theme.Plain, remark.Text)))
	}
	return strings.Join(lines, "\n")
}
