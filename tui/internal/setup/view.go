package setup

import (
	"slices"
	"strings"

	"charm.land/lipgloss/v2"

	"gpubench-tui/tui/internal/entry"
	"gpubench-tui/tui/internal/layout"
	"gpubench-tui/tui/internal/shell"
	"gpubench-tui/tui/internal/theme"
)

const (
	labelWidth = 16
	// The model is shown beside the form from this width on.
	sideBySide = 76
	helpRows   = 2
)

// View is part of shell.Screen.
func (s *Screen) View(width, height int) string {
	if s.picker != nil {
		return layout.Center(90, 26, s.picker.View)(width, height)
	}
	return layout.Rows(layout.Share(1, s.panels), layout.Lines(s.foot(width-2, height), max(height/5, 3)))(width, height)
}

func (s *Screen) panels(width, height int) string {
	const frame = 2
	formWidth, leastSamples := width, 6
	if s.isTransformer() { // a few lines of text say more than a few rows of pixels
		leastSamples = 4
	}
	if width >= sideBySide {
		formWidth = min(max(width/2, 44), 72)
	}
	form := s.layOut(formWidth - 3)
	rows := len(form.lines) + frame + helpRows + min(height/28, 1)
	if width >= sideBySide {
		rows = max(rows, min(len(s.plan.description.Layers)+modelRows, height-18))
	}
	if height-rows < leastSamples {
		rows = height
	}
	top := layout.Columns(layout.Fixed(formWidth, layout.Panel{Title: "Run", Flush: true}.Around(s.formView(form))), layout.Share(1, s.model))
	return layout.Rows(layout.Fixed(rows, top), layout.Share(1, s.samples))(width, height)
}

// foot is the command, unless there is something to tell. It has no frame, so that it can be selected and copied.
func (s *Screen) foot(width, height int) string {
	switch {
	case s.starting:
		return shell.Spinner() + theme.Accent.Render("Starting…")
	case s.notice.Text() != "":
		return layout.Wrap(width, s.notice.Text())
	case height < 12:
		return ""
	}
	return continued(width, s.words())
}

// continued breaks a command with backslashes, so that it is still one when pasted.
func continued(width int, command []string) string {
	const backslash = ` \`
	lines := []string{theme.Muted.Render("$")}
	for i, word := range command {
		word, n := theme.Plain.Render(" "+word), len(lines)-1
		room := width - lipgloss.Width(lines[n])
		if i < len(command)-1 {
			room -= len(backslash)
		}
		if lipgloss.Width(word) > room {
			lines[n] += theme.Muted.Render(backslash)
			lines, n = append(lines, " "), n+1
		}
		lines[n] += word
	}
	return strings.Join(lines, "\n")
}

// formLines is the form laid out, with the lines that the row in focus takes.
type formLines struct {
	lines       []string
	first, last int
	help        string
}

func (s *Screen) layOut(width int) (form formLines) {
	rows, fault := s.rows(), s.fieldFault()
	focus, blamed := s.focused(rows), blamedRow(rows, fault.field)
	labels := labelWidth
	if s.more {
		labels += 3
	}
	for i, r := range rows {
		start := len(form.lines)
		form.lines = append(form.lines, s.rowLine(r, i == focus, labels, width))
		if i == blamed {
			form.lines = append(form.lines, strings.Split(layout.Hang(width, theme.Bad.Bold(true).Render(" ! "), theme.Prose(theme.Bad, fault.message)), "\n")...)
		}
		if i == focus {
			form.first, form.last, form.help = start, len(form.lines)-1, r.help
		}
	}
	return form
}

// blamedRow finds the last row of a field or, if that is hidden, the one that stands for it.
func blamedRow(rows []row, field string) int {
	if field == "" {
		return -1
	}
	standIn := moreRow
	if slices.Contains(lengthFields, field) {
		standIn = lengthRow
	}
	for i, r := range slices.Backward(rows) {
		if r.id == field || strings.HasPrefix(r.id, field+" ") {
			return i
		}
	}
	return slices.IndexFunc(rows, func(r row) bool { return r.id == standIn })
}

func (s *Screen) rowLine(r row, focused bool, labels, width int) string {
	if extra := theme.Muted.Render(r.extra); lipgloss.Width(r.value+extra) <= width-labels {
		r.value += extra
	}
	return entry.Field{Label: r.label, Value: r.value, Focused: focused, Steps: r.step != nil, Editor: s.editor}.Line(labels, width)
}

// formView scrolls the rows to keep the one in focus in view, above its help.
func (s *Screen) formView(form formLines) layout.View {
	rows := func(width, height int) string {
		top := s.scroll.Load(strings.Join(form.lines, "\n"), width, height).YOffset()
		if s.opening {
			top, s.opening = form.first, false
		}
		s.scroll.SetYOffset(min(max(top, form.last+2-height), form.first))
		return s.scroll.View()
	}
	return func(width, height int) string {
		if height < 8 {
			return rows(width, height)
		}
		help := layout.Wrap(width-2, theme.Prose(theme.Muted, form.help))
		room := max(helpRows, min(layout.Height(help), height-len(form.lines)))
		return layout.Rows(layout.Share(1, rows), layout.Lines(lipgloss.PlaceVertical(room, lipgloss.Bottom, help), room))(width, height)
	}
}
