package canvas

import "gpubench-tui/tui/internal/theme"

// Panel draws a frame, and returns its inside. The readout goes at the top
// right, most important first: what has no room is left out, though for the
// first a long title gives way, down to half of the width.
func (c Canvas) Panel(title string, readout ...theme.Line) Canvas {
	return c.StyledPanel(theme.Frame, title, readout...)
}

// StyledPanel is Panel with a frame that stands out.
func (c Canvas) StyledPanel(frame theme.Style, title string, readout ...theme.Line) Canvas {
	if c.Width < 4 || c.Height < 2 {
		return c.Part(0, 0, 0, 0)
	}
	right, bottom := c.Width-1, c.Height-1
	for x := range c.Width {
		c.Set(x, 0, "─", frame)
		c.Set(x, bottom, "─", frame)
	}
	for y := range c.Height {
		c.Set(0, y, "│", frame)
		c.Set(right, y, "│", frame)
	}
	c.Set(0, 0, "╭", frame)
	c.Set(right, 0, "╮", frame)
	c.Set(0, bottom, "╰", frame)
	c.Set(right, bottom, "╯", frame)

	top, space := c.Row(0).Inset(1, 0), theme.Plain.Of(" ")
	heading := theme.Line{space, theme.Strong.Of(title), space}
	line := Fit(top.Width-Width(heading...)-3, "  ", readout...)
	if len(line) == 0 && len(readout) > 0 {
		line = Fit(top.Width-min(Width(heading...), top.Width/2)-3, "", withoutUnit(readout[0]))
	}
	if len(line) > 0 {
		top.CutRight(Width(line...)+3).PutRight(0, append(append(theme.Line{space}, line...), space)...)
	}
	top.Put(0, 0, heading...)
	return c.Inset(1, 1)
}

// withoutUnit drops the muted words that follow a figure.
func withoutUnit(line theme.Line) theme.Line {
	if n := len(line) - 1; n > 0 && line[n].Style == theme.Muted {
		return line[:n]
	}
	return line
}
