package results

import (
	"cmp"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"

	"gpubench-tui/internal/report"
	"gpubench-tui/internal/result"
	"gpubench-tui/tui/internal/layout"
	"gpubench-tui/tui/internal/theme"
)

// Follow shows the latest state of checks, at the same place on the page. While they are under way, there is no verdict.
func (r *Report) Follow(runs []result.Run, underWay bool) {
	next := NewReport(runs)
	next.scroll, next.table.first, next.underWay = r.scroll, r.table.first, underWay
	if !underWay && r.underWay {
		next.scroll.GotoTop()
	}
	*r = next
}

// verdictStyle is the colour of the worst of the checks.
func (r *Report) verdictStyle() lipgloss.Style {
	style := theme.Good
	for _, lane := range r.Lanes {
		switch problems := lane.First().Problems(); {
		case len(problems) > 0 && problems[0].Status == result.Fail:
			return theme.Bad
		case len(problems) > 0 || !lane.First().HasPassed():
			style = theme.Warning
		}
	}
	return style
}

// checksPage opens with the verdict and the problems, since the items may not all be in view.
func (r *Report) checksPage(width int) string {
	var blocks []string
	if !r.underWay {
		blocks = append(blocks, layout.Wrap(width, theme.Prose(r.verdictStyle().Bold(true), r.answer[0])))
	}
	several := len(r.Lanes) > 1
	for i, lane := range r.Lanes {
		problems := report.CheckProblems(lane.First())
		if failure := lane.First().Error; failure != nil && several {
			problems = append(problems, report.Remark{Title: "error", Text: *failure})
		}
		if several && len(problems) > 0 {
			blocks = append(blocks, theme.Lane(i).Bold(true).Render(lane.Title())+"\n"+remarks(width, problems))
		} else {
			blocks = append(blocks, remarks(width, problems))
		}
	}
	if several {
		blocks = append(blocks, r.table.render(width, theme.Lane))
	} else {
		blocks = append(blocks, r.checkItems(width))
	}
	return layout.Join("\n\n", blocks...)
}

// checkItems is one table, so that all the sections have the same columns. Their titles are set between its rows.
func (r *Report) checkItems(width int) string {
	sections := report.CheckSections(r.Lanes[0].First(), true)
	var rows []report.CheckRow
	for _, section := range sections {
		rows = append(rows, section.Rows...)
	}
	if len(rows) == 0 {
		return ""
	}
	waiting := func(y int) bool { return r.underWay && rows[y].Pending }
	plain := func(cell func(report.CheckRow) string) func(int) string {
		return func(y int) string { return theme.Plain.Render(cell(rows[y])) }
	}
	table := new(layout.Table).Show(len(rows),
		layout.Column{Title: "Status", Width: len(result.Measured), Cell: func(y int) string {
			if waiting(y) {
				return theme.Muted.Render("·")
			}
			return styleOf(string(rows[y].Status)).Render(string(rows[y].Status))
		}},
		layout.Column{Title: "Item", Cell: plain(func(row report.CheckRow) string { return row.Item })},
		layout.Column{Title: "Measured", Right: true, Width: 13, Cell: plain(func(row report.CheckRow) string { return row.Measured })},
		layout.Column{Title: "Expected", Right: true, Width: 13, Drop: 1, Cell: plain(func(row report.CheckRow) string { return row.Expected })},
		layout.Column{Title: "From", Width: 12, Drop: 2, Fill: func(y, width int) string {
			if waiting(y) {
				return ""
			}
			basis := rows[y].Basis
			if whole := layout.Join(": ", basis, rows[y].Source); lipgloss.Width(whole) <= width {
				basis = whole
			}
			return theme.Prose(theme.Muted, cmp.Or(basis, rows[y].Why))
		}},
	)(width+1, len(rows)+1)
	lines, at := strings.Split(table, "\n"), 1
	for _, section := range sections {
		lines, at = slices.Insert(lines, at, theme.Strong.Render(section.Title)), at+1+len(section.Rows)
	}
	return strings.Join(lines, "\n")
}
