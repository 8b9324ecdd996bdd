package tui

import (
	"slices"

	tea "charm.land/bubbletea/v2"

	"gpubench-tui/internal/history"
	"gpubench-tui/internal/report"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
	"gpubench-tui/tui/internal/canvas"
	"gpubench-tui/tui/internal/keys"
	"gpubench-tui/tui/internal/theme"
)

// historyScreen lists the saved runs, newest first, and compares those that are ticked.
type historyScreen struct {
	// listing is nil until history has been read.
	*listedMsg
	selected int
	// ticked holds ids in the order of ticking, which is that of the lanes.
	ticked []string
	notice notice

	// opened is nil while the list is shown.
	opened          *comparison
	charts, logLoss bool
}

type (
	listedMsg struct {
		runs    []result.Run
		columns []column
		damaged []error
		err     error
	}
	openedMsg struct {
		comparison comparison
		export     bool
		err        error
	}
)

// column is one of the list's.
type column struct {
	title string
	cells []string
	width int
}

func (*historyScreen) title() string { return "History" }

func (h *historyScreen) caption() []theme.Line {
	if h.listedMsg == nil {
		return nil
	}
	return []theme.Line{{theme.Muted.Of(text.Plural(len(h.runs), "run"))}}
}

func (h *historyScreen) update(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case shownMsg:
		if msg.screen == h {
			return listRuns
		}
	case tickMsg:
		h.notice.age()
	case listedMsg:
		h.listedMsg, h.selected = &msg, clamp(h.selected, len(msg.runs)-1)
		h.ticked = slices.DeleteFunc(h.ticked, func(id string) bool {
			return !slices.ContainsFunc(msg.runs, func(run result.Run) bool { return run.ID == id })
		})
	case openedMsg:
		if msg.err != nil {
			h.notice = newNotice(theme.Bad, msg.err.Error())
			break
		}
		if h.opened, h.charts = &msg.comparison, false; msg.export {
			h.opened.export.open(h.opened.Comparison)
		}
	}
	if h.opened != nil {
		h.opened.update(msg)
	}
	return nil
}

func listRuns() tea.Msg {
	listing, err := history.List()
	slices.Reverse(listing.Runs)
	msg := newListing(listing.Runs)
	msg.damaged, msg.err = listing.Damaged, err
	return msg
}

func newListing(runs []result.Run) listedMsg {
	table, msg := report.History(runs), listedMsg{runs: runs}
	for x, title := range table.Header {
		c := column{title: title, width: len(title)}
		for y, row := range table.Rows {
			cell := row[x]
			switch run := runs[y]; {
			case title == "Id":
				c.title, cell = "Started", run.Started.Local().Format("Jan _2 15:04")
			case title == "Device" && cell == cpuName && run.Config.Threads > 0:
				cell += " ×" + text.Count(run.Config.Threads)
			}
			c.cells, c.width = append(c.cells, cell), min(max(c.width, canvas.TextWidth(cell)), 24)
		}
		msg.columns = append(msg.columns, c)
	}
	return msg
}

// open loads the ticked runs or, with none, the selected one.
func (h *historyScreen) open(export bool) func(tea.KeyPressMsg) tea.Cmd {
	return keys.Run(func() tea.Cmd {
		ids := slices.Clone(h.ticked)
		if len(ids) == 0 {
			ids = []string{h.runs[h.selected].ID}
		}
		return func() tea.Msg {
			var runs []result.Run
			for _, id := range ids {
				run, err := history.Load(id)
				if err != nil {
					return openedMsg{err: err}
				}
				runs = append(runs, run)
			}
			return openedMsg{comparison: newComparison(runs), export: export}
		}
	})
}

func (h *historyScreen) tick() {
	id := h.runs[h.selected].ID
	switch i := slices.Index(h.ticked, id); {
	case i >= 0:
		h.ticked = slices.Delete(h.ticked, i, i+1)
	case len(h.ticked) < maxCurves:
		h.ticked = append(h.ticked, id)
	default:
		h.notice = newNotice(theme.Warning, "That is as many as fit here; the compare command takes more.")
	}
}

func (h *historyScreen) keys() keys.Table {
	if h.opened != nil {
		return h.opened.keys(!h.charts, keys.Table{
			{Keys: "esc enter backspace", Hint: "back", Help: "Back to the list", Do: keys.Call(func() { h.opened = nil })},
			chartsKey(&h.charts),
			logScaleKey(&h.logLoss),
		})
	}
	empty, open := h.listedMsg == nil || len(h.runs) == 0, "open"
	if len(h.ticked) > 1 {
		open = "compare"
	}
	return keys.Table{
		keys.Vertical("run", "Choose a run", func(by int) { h.selected = clamp(h.selected+by, len(h.runs)-1) }).Unless(empty),
		{Keys: "space", Hint: "tick", Help: "Tick it. Ratios are to the first that is ticked", Off: empty, Do: keys.Call(h.tick)},
		{Keys: "enter", Hint: open, Help: "Compare the ticked runs, with their curves overlaid", Off: empty, Do: h.open(false)},
		{Keys: "e", Hint: "export", Help: exportHelp, Off: empty, Do: h.open(true)},
		{Keys: "esc", Hint: "untick all", Help: "Untick all", Off: len(h.ticked) == 0, Do: keys.Call(func() { h.ticked = nil })},
	}
}

func (h *historyScreen) draw(c canvas.Canvas) {
	switch {
	case h.opened != nil && h.charts:
		h.opened.curves.logLoss = h.logLoss
		h.opened.drawCurves(c)
	case h.opened != nil:
		h.opened.draw(c, h.logLoss)
	case h.listedMsg == nil:
		c.Notice(theme.Muted.Of("Reading history…"))
	case h.err != nil:
		c.Inset(1, 0).Notice(theme.Bad.Of(sentence(h.err.Error())))
	default:
		h.drawList(c)
	}
}

func (h *historyScreen) drawList(c canvas.Canvas) {
	alert := h.notice.line
	if n := len(h.damaged); alert == nil && n > 0 {
		alert = theme.Line{theme.Warning.Of(text.Plural(n, "file") + " could not be read: "), theme.Muted.Of(h.damaged[0].Error())}
	}
	lines := canvas.Wrap(c.Width-2, alert...)
	c.CutBottom(min(len(lines), 3)).Inset(1, 0).Lines(lines)

	var readout theme.Line
	if len(h.runs) > 0 {
		readout = theme.Line{theme.Muted.Of(h.runs[h.selected].ID)}
	}
	c = c.Panel("Saved runs", readout)
	if len(h.runs) == 0 {
		c.Inset(1, 0).Notice(theme.Muted.Of("No runs yet. Every run is saved here, unless it has --no-history."))
		return
	}
	const tickWidth = 5
	columns := h.fitting(c.Width - tickWidth - 1)
	drawCells(c.CutTop(1).Part(tickWidth, 0, c.Width, 1), columns, func(c column) theme.Span { return theme.Muted.Of(c.title) })
	top := clamp(h.selected-c.Height/2, len(h.runs)-c.Height)
	for y := range min(c.Height, len(h.runs)-top) {
		index, row := top+y, c.Row(y)
		cursor, box, style := " ", theme.Muted.Of("[ ]"), theme.Plain
		if index == h.selected {
			cursor, style = "▸", theme.Accent
		}
		if slices.Contains(h.ticked, h.runs[index].ID) {
			box = theme.Accent.Of("[x]")
		}
		row.CutLeft(tickWidth).Put(0, 0, theme.Accent.Of(cursor), box)
		drawCells(row, columns, func(c column) theme.Span {
			if c.cells[index] == text.Missing {
				return theme.Muted.Of(text.Missing)
			}
			return style.Of(c.cells[index])
		})
	}
}

// expendable lists the columns in the order that a narrow list loses them.
var expendable = []string{"Energy", "Cost", "GPU", "Name", "Time", "Accuracy", "Status", "Started"}

func (h *historyScreen) fitting(width int) []column {
	columns := slices.Clone(h.columns)
	for _, title := range expendable {
		total := -columnGap
		for _, c := range columns {
			total += c.width + columnGap
		}
		if total <= width {
			break
		}
		columns = slices.DeleteFunc(columns, func(c column) bool { return c.title == title })
	}
	return columns
}

// drawCells aligns the columns from the speed on, which hold figures, to the right.
func drawCells(row canvas.Canvas, columns []column, cell func(column) theme.Span) {
	words := slices.IndexFunc(columns, func(c column) bool { return c.title == "Samples/s" })
	for i, c := range columns {
		if part := row.CutLeft(c.width); words >= 0 && i >= words {
			part.PutRight(0, cell(c))
		} else {
			part.Put(0, 0, cell(c))
		}
		row.CutLeft(columnGap)
	}
}
