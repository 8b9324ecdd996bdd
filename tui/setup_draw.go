package tui

import (
	"slices"
	"strings"

	"gpubench-tui/tui/internal/canvas"
	"gpubench-tui/tui/internal/theme"
)

const (
	labelWidth = 16
	// The model is shown beside the form from this width on.
	sideBySide = 76
	helpRows   = 2
)

func (s *setup) draw(c canvas.Canvas) {
	if s.picker != nil {
		s.picker.Draw(c.Center(min(c.Width, 90), min(c.Height, 26)))
		return
	}
	s.drawCommand(&c)
	formWidth := c.Width
	if c.Width >= sideBySide {
		formWidth = min(max(c.Width/2, 44), 72)
	}
	form := s.layOut(formWidth - 3)
	height := len(form.lines) + 2 + helpRows + 1
	if c.Width >= sideBySide {
		height = max(height, min(len(s.plan.description.Layers)+modelRows, c.Height-18))
	}
	const leastSamples = 6
	if c.Height-height >= leastSamples {
		s.drawData(c.CutBottom(c.Height - height))
	}
	s.drawForm(c.CutLeft(formWidth), form)
	s.drawModel(c)
}

// drawCommand takes its rows off the canvas. It has no frame, so that it can be selected and copied.
func (s *setup) drawCommand(c *canvas.Canvas) {
	var lines []theme.Line
	switch {
	case s.starting:
		lines = []theme.Line{{theme.Accent.Of("Starting…")}}
	case s.notice.line != nil:
		lines = canvas.Wrap(c.Width-2, s.notice.line...)
	case c.Height >= 12:
		lines = continued(c.Width-2, s.words())
	}
	c.CutBottom(min(len(lines), max(c.Height/5, 3))).Inset(1, 0).Lines(lines)
}

// continued breaks a command with backslashes, so that it is still one when pasted.
func continued(width int, words []string) []theme.Line {
	const backslash = ` \`
	lines := []theme.Line{{theme.Muted.Of("$")}}
	for i, word := range words {
		span, n := theme.Plain.Of(" "+word), len(lines)-1
		room := width - canvas.Width(lines[n]...)
		if i < len(words)-1 {
			room -= len(backslash)
		}
		if canvas.Width(span) > room {
			lines[n] = append(lines[n], theme.Muted.Of(backslash))
			lines, n = append(lines, theme.Line{theme.Plain.Of(" ")}), n+1
		}
		lines[n] = append(lines[n], span)
	}
	return lines
}

// formLines is the form laid out, with the lines that the row in focus takes.
type formLines struct {
	lines       []theme.Line
	first, last int
	help        string
}

func (s *setup) layOut(width int) formLines {
	var form formLines
	rows, fault := s.rows(), s.fieldFault()
	focus, blamed := s.focused(rows), blamedRow(rows, fault.field)
	labels := labelWidth
	if s.more {
		labels += 2
	}
	for i, r := range rows {
		start := len(form.lines)
		form.lines = append(form.lines, s.rowLine(r, i == focus, labels, width))
		if i == blamed {
			for _, line := range wrapAll(width-3, paragraphs(theme.Bad, fault.message)) {
				form.lines = append(form.lines, append(theme.Line{theme.Bad.Bolder().Of(" ! ")}, line...))
			}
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

func (s *setup) rowLine(r row, focused bool, labels, width int) theme.Line {
	if canvas.Width(r.value...)+canvas.TextWidth(r.extra) <= width-labels {
		r.value = append(r.value, theme.Muted.Of(r.extra))
	}
	if !focused {
		return append(theme.Line{theme.Muted.Of(pad(" "+r.label, labels))}, r.value...)
	}
	line := theme.Line{theme.Accent.Of(pad("▸"+r.label, labels-2))}
	if s.editor != nil {
		return slices.Concat(line, theme.Line{theme.Plain.Of("  ")}, s.editor.Line(width-labels))
	}
	value := slices.Clone(r.value)
	for i := range value {
		value[i].Style.Bold = true
	}
	if r.step == nil {
		return slices.Concat(line, theme.Line{theme.Plain.Of("  ")}, value)
	}
	return slices.Concat(line, theme.Line{theme.Accent.Of("‹ ")}, value, theme.Line{theme.Accent.Of(" ›")})
}

func (s *setup) drawForm(c canvas.Canvas, form formLines) {
	c = c.Panel("Run")
	help := canvas.Wrap(c.Width-2, theme.Muted.Of(form.help))
	if c.Height >= 8 {
		foot := c.CutBottom(max(helpRows, min(len(help), c.Height-len(form.lines))))
		foot.Part(1, foot.Height-len(help), foot.Width-2, foot.Height).Lines(help)
	}
	s.scroll.top = min(max(s.scroll.top, form.last+2-c.Height), form.first)
	s.scroll.draw(c, 0, form.lines)
}
