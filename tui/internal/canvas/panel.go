package canvas

import "gpubench-tui/tui/internal/theme"

// Panel draws a frame, and returns its inside. The readout goes at the top
// right, most important first: what has no room is left out.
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
	used := top.Put(0, 0, space, theme.Strong.Of(title), space)
	room := top.Width - used - 3
	line := Fit(room, "  ", readout...)
	if len(line) == 0 && len(readout) > 0 {
		line = Fit(room, "", withoutUnit(readout[0]))
	}
	if len(line) > 0 {
		top.PutRight(0, append(append(theme.Line{space}, line...), space)...)
	}
	return c.Inset(1, 1)
}

// withoutUnit drops the muted words that follow a figure.
func withoutUnit(line theme.Line) theme.Line {
	if n := len(line) - 1; n > 0 && line[n].Style == theme.Muted {
		return line[:n]
	}
	return line
}
