package shell

import (
	"charm.land/lipgloss/v2"

	"gpubench-tui/tui/internal/theme"
)

// Notice is a message that goes away by itself. The zero value is none.
type Notice struct {
	// Text is styled.
	Text  string
	ticks int
}

// NewNotice stays for as long as a message takes to read.
func NewNotice(style lipgloss.Style, message string) Notice {
	return Notice{Text: theme.Prose(style, message), ticks: 12 + len(message)/8}
}

// Age is for each Tick.
func (n *Notice) Age() {
	if n.ticks--; n.ticks <= 0 {
		*n = Notice{}
	}
}
