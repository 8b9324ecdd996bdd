// Package saved is the History screen: it lists, filters, compares and deletes the saved runs.
package saved

import (
	"slices"

	tea "charm.land/bubbletea/v2"

	"gpubench-tui/internal/history"
	"gpubench-tui/internal/report"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
	"gpubench-tui/tui/internal/keys"
	"gpubench-tui/tui/internal/layout"
	"gpubench-tui/tui/internal/pick"
	"gpubench-tui/tui/internal/results"
	"gpubench-tui/tui/internal/shell"
	"gpubench-tui/tui/internal/theme"
	"gpubench-tui/tui/internal/words"
)

// Screen lists the saved runs, newest first, and compares those that are ticked.
type Screen struct {
	// all is nil until history has been read.
	all *listedMsg
	// shown holds the indexes of the runs that pass the filter.
	shown []int
	table layout.Table
	// ticked holds ids in the order of ticking, which is that of the lanes.
	ticked []string
	// doomed holds the ids that the user is being asked about deleting.
	doomed []string
	filter filter
	notice shell.Notice

	// opened is nil while the list is shown.
	opened *results.Report
	charts bool
}

type (
	listedMsg struct {
		runs    []result.Run
		cells   report.Table
		damaged []error
		err     error
	}
	openedMsg struct {
		report results.Report
		export bool
		err    error
	}
	deletedMsg struct {
		count int
		err   error
	}
)

// Title is part of shell.Screen.
func (*Screen) Title() string { return "History" }

// Caption counts the runs.
func (s *Screen) Caption() []string {
	if s.all == nil {
		return nil
	}
	count := text.Plural(len(s.all.runs), "run")
	if len(s.shown) < len(s.all.runs) {
		count = text.Count(len(s.shown)) + " of " + count
	}
	return []string{theme.Muted.Render(count)}
}

// Update reads history anew whenever the screen is shown.
func (s *Screen) Update(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case shell.Shown:
		if s.doomed = nil; msg.Screen == s {
			return listRuns
		}
	case listedMsg:
		s.all = &msg
		s.applyFilter()
	case deletedMsg:
		if s.notice = shell.NewNotice(theme.Good, "Deleted "+text.Plural(msg.count, "run")+"."); msg.err != nil {
			s.notice = shell.NewNotice(theme.Bad, words.Sentence(msg.err.Error()))
		}
		return listRuns
	case openedMsg:
		if msg.err != nil {
			s.notice = shell.NewNotice(theme.Bad, msg.err.Error())
		} else if s.opened, s.charts = &msg.report, false; msg.export {
			s.opened.Export()
		}
	}
	if s.opened != nil {
		s.opened.Update(msg)
	}
	return nil
}

func listRuns() tea.Msg {
	listing, err := history.List()
	slices.Reverse(listing.Runs)
	return listedMsg{listing.Runs, cellsOf(listing.Runs), listing.Damaged, err}
}

// applyFilter unticks the runs that it hides, so that no key acts on one that is out of sight.
func (s *Screen) applyFilter() {
	s.shown = s.filter.apply(s.all)
	s.table.Cursor = pick.Clamp(s.table.Cursor, len(s.shown)-1)
	s.ticked = slices.DeleteFunc(s.ticked, func(id string) bool {
		return !slices.ContainsFunc(s.shown, func(i int) bool { return s.all.runs[i].ID == id })
	})
}

func (s *Screen) idAt(row int) string { return s.all.runs[s.shown[row]].ID }

// chosen is the ticked runs or, with none, the one under the cursor.
func (s *Screen) chosen() []string {
	if len(s.ticked) == 0 {
		return []string{s.idAt(s.table.Cursor)}
	}
	return slices.Clone(s.ticked)
}

func (s *Screen) open(export bool) keys.Action {
	return keys.Run(func() tea.Cmd {
		ids := s.chosen()
		return func() tea.Msg {
			var runs []result.Run
			for _, id := range ids {
				run, err := history.Load(id)
				if err != nil {
					return openedMsg{err: err}
				}
				runs = append(runs, run)
			}
			return openedMsg{report: results.NewReport(runs), export: export}
		}
	})
}

func (s *Screen) tick() { s.ticked = pick.Toggle(s.ticked, s.idAt(s.table.Cursor)) }

func (s *Screen) deleteDoomed() tea.Cmd {
	ids := s.doomed
	s.doomed = nil
	return func() tea.Msg {
		deleted, err := history.Delete(ids...)
		return deletedMsg{len(deleted), err}
	}
}

// Keys is part of shell.Screen.
func (s *Screen) Keys() keys.Table {
	switch spare := keys.Call(func() { s.doomed = nil }); {
	case s.opened != nil:
		return s.opened.Keys(!s.charts, keys.Table{
			keys.On("esc enter backspace", "back", "Back to the list", keys.Call(func() { s.opened = nil })),
			results.ChartsKey(&s.charts).Unless(s.opened.OfChecks()),
			results.LogScaleKey(&s.opened.Curves.LogLoss).Unless(!s.opened.Curves.Learns()),
		})
	case s.doomed != nil:
		return keys.Table{keys.On("y", "delete", "", keys.Run(s.deleteDoomed)), keys.On("n", "keep", "", spare), keys.Rest(spare)}
	case s.filter.input != nil:
		return s.filter.keys(s.applyFilter)
	}
	empty, open := len(s.shown) == 0, "open"
	if len(s.ticked) > 1 {
		open = "compare"
	}
	return keys.Table{
		keys.Vertical("", "Choose a run", func(by int) { s.table.Cursor = pick.Clamp(s.table.Cursor+by, len(s.shown)-1) }).Unless(empty),
		keys.On("space", "tick", "Tick it. Ratios are to the first that is ticked", keys.Call(s.tick)).Unless(empty),
		keys.On("enter", open, "Compare the ticked runs, with their curves overlaid", s.open(false)).Unless(empty),
		keys.On("/", "filter", "Filter by "+filterHint, keys.Call(s.filter.edit)).Unless(s.all == nil),
		keys.On("d delete", "delete", "Delete the ticked runs, or this one, after asking", keys.Call(func() { s.doomed = s.chosen() })).Unless(empty),
		keys.On("e", "export", results.ExportHelp, s.open(true)).Unless(empty),
		keys.On("esc", "untick all", "Untick all; with none ticked, drop the filter", keys.Call(func() { s.ticked = nil })).Unless(len(s.ticked) == 0),
		keys.On("esc", "show all", "", keys.Call(func() {
			s.filter = filter{}
			s.applyFilter()
		})).Unless(s.filter.text == "" || len(s.ticked) > 0),
	}
}
