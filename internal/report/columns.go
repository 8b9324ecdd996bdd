package report

import (
	"strings"

	"charm.land/lipgloss/v2"
	"charm.land/lipgloss/v2/table"
)

// Columns lays out cells that are safe to print, with no border and no final line break. A cell may have several lines.
// Each column has the alignment in its place, and the last of them goes for the rest.
func Columns(rows [][]string, alignments ...lipgloss.Position) string {
	laidOut := table.New().Rows(rows...).
		BorderTop(false).BorderBottom(false).BorderLeft(false).BorderRight(false).BorderColumn(false).
		StyleFunc(func(_, column int) lipgloss.Style {
			return lipgloss.NewStyle().PaddingRight(gap).Align(alignments[min(column, len(alignments)-1)])
		}).String()
	var lines []string
	for line := range strings.Lines(laidOut) {
		if line = strings.TrimRight(line, " \n"); line != "" {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n")
}
