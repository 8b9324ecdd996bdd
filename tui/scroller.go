package tui

import (
	"gpubench-tui/tui/internal/canvas"
	"gpubench-tui/tui/internal/keys"
	"gpubench-tui/tui/internal/theme"
)

// scroller shows as much of some lines as there is room for.
type scroller struct {
	top int
	// hidden counts the lines that had no room when they were last drawn.
	hidden int
}

func (s *scroller) binding() keys.Binding {
	move := func(rows int) { s.top = clamp(s.top+rows, s.hidden) }
	return keys.Vertical("scroll", "Scroll, when there is more than fits", move).Unless(s.hidden == 0)
}

// draw fills the inside of a panel, and marks its margin where there is more.
func (s *scroller) draw(c canvas.Canvas, indent int, lines []theme.Line) {
	s.hidden = max(len(lines)-c.Height, 0)
	s.top = clamp(s.top, s.hidden)
	margin := c.CutRight(1)
	c.CutLeft(indent)
	c.Lines(lines[s.top:min(s.top+c.Height, len(lines))])
	markMore(margin, s.top > 0, s.top < s.hidden)
}

func markMore(margin canvas.Canvas, above, below bool) {
	if above {
		margin.Set(0, 0, "↑", theme.Accent)
	}
	if below {
		margin.Set(0, margin.Height-1, "↓", theme.Accent)
	}
}

// clamp keeps a value from 0 to most; if most is negative, at 0.
func clamp(value, most int) int { return max(min(value, most), 0) }
