package tui

import (
	"math"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"gpubench-tui/internal/text"
	"gpubench-tui/internal/watch"
	"gpubench-tui/tui/internal/canvas"
	"gpubench-tui/tui/internal/keys"
	"gpubench-tui/tui/internal/theme"
)

// outputPane shows a watched command's output, and takes its input.
type outputPane struct {
	program          *watch.Program
	typing, enlarged bool
	// While scrolled back, the pane stays at the lines before the one numbered end. total counts them all.
	scrolled   bool
	end, total int
}

// paneRows is the pane's share of a screen's rows, with its frame.
func paneRows(screenRows int) int { return max(screenRows*2/5, 3) }

// paneSize is the inside of the pane, on a terminal of a size.
func paneSize(width, height int) watch.Size {
	const frame, margins, shellRows = 2, 4, 2
	return watch.Size{Columns: width - margins, Rows: paneRows(height-shellRows) - frame}
}

func (o *outputPane) keys() keys.Table {
	setTyping := func(on bool) func(tea.KeyPressMsg) tea.Cmd {
		return keys.Call(func() { o.typing, o.scrolled = on, false })
	}
	if o.typing {
		return keys.Table{{Keys: "esc", Hint: "stop typing", Do: setTyping(false)}, {Do: o.send}}
	}
	return keys.Table{
		keys.Vertical("scroll", "Scroll the program's output", func(rows int) {
			o.end = max(o.end+rows, 0)
			o.scrolled = o.end < o.total
		}),
		{Keys: "i", Hint: "input", Help: "Type to the program, until esc", Do: setTyping(true)},
		{Keys: "o", Hint: "output", Help: "Give the output the whole screen, or share it again", Do: keys.Call(func() { o.enlarged = !o.enlarged })},
	}
}

var keyCodes = map[string]string{
	"enter": "\r", "tab": "\t", "backspace": "\x7f", "up": "\x1b[A", "down": "\x1b[B", "right": "\x1b[C", "left": "\x1b[D",
}

func (o *outputPane) send(key tea.KeyPressMsg) tea.Cmd {
	switch {
	case key.Text != "":
		o.program.Type(key.Text)
	case key.Mod == tea.ModCtrl && key.Code >= 'a' && key.Code <= 'z':
		o.program.Type(string(key.Code - 'a' + 1))
	default:
		o.program.Type(keyCodes[key.String()])
	}
	return nil
}

func (o *outputPane) draw(c canvas.Canvas) {
	end := math.MaxInt
	if o.scrolled {
		end = o.end
	}
	var lines []string
	lines, o.end, o.total = o.program.Pane.Lines(end, max(c.Height-2, 0))
	frame, note := theme.Frame, theme.Line{}
	switch {
	case o.typing:
		frame, note = theme.Accent, theme.Line{theme.Accent.Of("typing")}
	case o.end < o.total:
		note = theme.Line{theme.Warning.Of(text.Plural(o.total-o.end, "line") + " below")}
	}
	c = c.StyledPanel(frame, "Output", note).Inset(1, 0)

	var rows []string
	for _, line := range lines {
		rows = append(rows, strings.Split(ansi.HardwrapWc(line, c.Width, true), "\n")...)
	}
	if atTop := o.scrolled && o.end == len(lines); !atTop {
		rows = rows[max(len(rows)-c.Height, 0):]
	}
	for y, row := range rows {
		c.Put(0, y, theme.Plain.Of(row))
	}
}
