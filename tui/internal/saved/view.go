package saved

import (
	"cmp"
	"slices"

	"github.com/charmbracelet/x/ansi"

	"gpubench-tui/internal/report"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
	"gpubench-tui/tui/internal/layout"
	"gpubench-tui/tui/internal/shell"
	"gpubench-tui/tui/internal/theme"
	"gpubench-tui/tui/internal/words"
)

// cellsOf is the history command's table, with each run's start in the place of its id.
func cellsOf(runs []result.Run) report.Table {
	table := report.History(runs)
	table.Header[0] = "Started"
	device := slices.Index(table.Header, "Device")
	for y, row := range table.Rows {
		row[0], row[1] = runs[y].Started.Local().Format("Jan _2 15:04"), words.ShortHost(runs[y].Name)
		if threads := runs[y].Config.Threads; row[device] == words.CPU && threads > 0 {
			row[device] += " ×" + text.Count(threads)
		}
		for x, cell := range row {
			row[x] = ansi.Truncate(theme.Safe(cell), 28, "…")
		}
	}
	return table
}

// View is part of shell.Screen.
func (s *Screen) View(width, height int) string {
	view := s.list
	switch {
	case s.opened != nil && s.charts:
		view = s.opened.Charts
	case s.opened != nil:
		view = s.opened.Show()
	case s.all == nil:
		view = layout.Message(shell.Spinner() + theme.Muted.Render("Reading history…"))
	case s.all.err != nil:
		view = layout.Message(theme.Bad.Render(words.Sentence(s.all.err.Error())))
	}
	return view(width, height)
}

func (s *Screen) list(width, height int) string {
	panel, body := layout.Panel{Title: "Saved runs", Flush: true}, s.table.Show(len(s.shown), s.columns()...)
	switch s.table.Highlight = true; {
	case len(s.all.runs) == 0:
		body = layout.Message(theme.Muted.Render("No runs yet. Every run is saved here, unless it has --no-history."))
	case len(s.shown) == 0:
		body = layout.Message(theme.Muted.Render("No run passes the filter."))
	default:
		panel.Readout = []string{theme.Muted.Render(s.idAt(s.table.Cursor))}
	}
	if s.filter.text != "" {
		panel.Title += " with " + s.filter.text
	}
	return layout.Rows(layout.Share(1, panel.Around(body)), s.foot(width))(width, height)
}

// foot is the question that is being asked, or else what there is to tell.
func (s *Screen) foot(width int) layout.Part {
	panel, body := layout.Panel{Title: "Filter", Frame: &theme.Accent, Readout: []string{theme.Muted.Render(filterHint)}}, ""
	if s.filter.err != nil {
		body = theme.Bad.Render(words.Sentence(s.filter.err.Error()))
	}
	switch damaged := s.all.damaged; {
	case s.doomed != nil:
		panel = layout.Panel{Title: "Delete " + text.Plural(len(s.doomed), "run") + " for good?", Frame: &theme.Bad}
		body = layout.Wrap(width-4, theme.Plain.Render(text.List(s.doomed, 3)))
	case s.filter.input != nil:
		body = layout.Join("\n", s.filter.input.Line(width-4), layout.Wrap(width-4, body))
	case len(damaged) > 0:
		body = cmp.Or(body, theme.Warning.Render(text.Plural(len(damaged), "file")+" could not be read: ")+theme.Muted.Render(damaged[0].Error()))
		fallthrough
	default:
		return layout.Lines(layout.Wrap(width-2, cmp.Or(s.notice.Text(), body)), 3)
	}
	return layout.Fixed(layout.Height(body)+2, panel.Around(layout.Text(body)))
}

// expendable lists the columns that a narrow list loses, the last first. But one whose rows are all alike goes before any other.
var expendable = []string{"Started", "Name", "Status", "GPU", "Per million", "Cost", "Device", "MFU", "Loss", "Accuracy", "Time", "Util", "Energy"}

func (s *Screen) columns() []layout.Column {
	columns := []layout.Column{{Cell: func(row int) string {
		cursor, box := " ", "[ ]"
		if row == s.table.Cursor {
			cursor = theme.Accent.Render("▸")
		}
		if slices.Contains(s.ticked, s.idAt(row)) {
			box = theme.Accent.Render("[x]")
		}
		return cursor + box
	}}}
	header, missing := s.all.cells.Header, theme.Muted.Render(text.Missing)
	for x, title := range header {
		drop, rows := slices.Index(expendable, title)+1, s.all.cells.Rows
		if drop > 1 && !slices.ContainsFunc(s.shown, func(y int) bool { return rows[y][x] != rows[s.shown[0]][x] }) {
			drop += len(expendable)
		}
		columns = append(columns, layout.Column{
			Title: title, Right: x > slices.Index(header, "Status"), Drop: drop,
			Cell: func(row int) string {
				if cell := rows[s.shown[row]][x]; cell != text.Missing {
					return cell
				}
				return missing
			},
		})
	}
	return columns
}
