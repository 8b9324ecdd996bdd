package tui

import "gpubench-tui/tui/internal/theme"

// notice is a message that goes away by itself.
type notice struct {
	line  theme.Line
	ticks int
}

func newNotice(style theme.Style, message string) notice {
	return notice{line: theme.Line{style.Of(message)}, ticks: 24 + len(message)/4}
}

func (n *notice) age() {
	if n.ticks--; n.ticks <= 0 {
		*n = notice{}
	}
}
