package shell

import (
	"time"

	"charm.land/bubbles/v2/spinner"
	"charm.land/lipgloss/v2"

	"gpubench-tui/tui/internal/theme"
)

// Notice is a message that goes away by itself. The zero value is none.
type Notice struct {
	text  string
	until time.Time
}

// NewNotice stays for as long as a message takes to read.
func NewNotice(style lipgloss.Style, message string) Notice {
	reading := 6*time.Second + time.Duration(len(message))*time.Second/16
	return Notice{theme.Prose(style, message), time.Now().Add(reading)}
}

// Text is styled, and empty once its time is up.
func (n Notice) Text() string {
	if time.Now().After(n.until) {
		return ""
	}
	return n.text
}

// Spinner goes before words about work under way. It turns by the clock, since its own, faster ticks would each cost a frame.
func Spinner() string {
	frames := spinner.MiniDot.Frames
	if theme.Current.ASCII {
		frames = spinner.Line.Frames
	}
	return theme.Accent.Render(frames[time.Now().UnixNano()/int64(pace)%int64(len(frames))]) + " "
}
