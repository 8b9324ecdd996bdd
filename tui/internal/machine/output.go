package machine

import (
	"math"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"gpubench-tui/internal/text"
	"gpubench-tui/internal/watch"
	"gpubench-tui/tui/internal/keys"
	"gpubench-tui/tui/internal/layout"
	"gpubench-tui/tui/internal/shell"
	"gpubench-tui/tui/internal/theme"
)

// outputPane shows a watched command's output, and takes its input.
type outputPane struct {
	program          *watch.Program
	typing, enlarged bool
	// While scrolled back, the pane stays at the lines before the one numbered end. total counts them all.
	scrolled   bool
	end, total int
	// facts is what has been read from the output.
	facts []string
	// host names the machine in a watch of hosts, where a command takes no input.
	host string
}

// paneRows is the pane's share of a screen's rows, with its frame.
func paneRows(screenRows int) int { return max(screenRows*2/5, 3) }

// PaneSize is the inside of the pane, on a terminal of a size.
func PaneSize(width, height int) watch.Size {
	const frame, margins, shellRows = 2, 4, 2
	width, height = min(width, shell.MaxWidth), min(height, shell.MaxHeight)
	return watch.Size{Columns: width - margins, Rows: paneRows(height-shellRows) - frame}
}

func (o *outputPane) Keys() keys.Table {
	setTyping := func(on bool) keys.Action {
		return keys.Call(func() { o.typing, o.scrolled = on, false })
	}
	if o.typing {
		return keys.Table{keys.On("esc", "stop typing", "", setTyping(false)), keys.Rest(o.send)}
	}
	return keys.Table{
		keys.Vertical("scroll", "Scroll the program's output", func(rows int) {
			o.end = max(o.end+rows, 0)
			o.scrolled = o.end < o.total
		}),
		keys.On("i", "input", "Type to the program, until esc", setTyping(true)).Unless(o.host != ""),
		keys.On("o", "output", "Give the output the whole screen, or share it again", keys.Toggle(&o.enlarged)),
	}
}

var keyCodes = map[string]string{
	"enter": "\r", "tab": "\t", "backspace": "\x7f", "up": "\x1b[A", "down": "\x1b[B", "right": "\x1b[C", "left": "\x1b[D",
}

func (o *outputPane) send(input keys.Input) tea.Cmd {
	switch key, pressed := input.(tea.KeyPressMsg); {
	case !pressed:
		o.program.Type(input.String())
	case key.Text != "":
		o.program.Type(key.Text)
	case key.Mod == tea.ModCtrl && key.Code >= 'a' && key.Code <= 'z':
		o.program.Type(string(key.Code - 'a' + 1))
	default:
		o.program.Type(keyCodes[key.String()])
	}
	return nil
}

func (o *outputPane) view(width, height int) string {
	const frame, margins = 2, 4
	end := math.MaxInt
	if o.scrolled {
		end = o.end
	}
	var lines, rows []string
	lines, o.end, o.total = o.program.Pane.Lines(end, max(height-frame, 0))
	panel := layout.Panel{Title: "Output", Readout: o.facts}
	if o.host != "" {
		panel.Title += " on " + o.host
	}
	switch {
	case o.typing:
		panel.Frame, panel.Readout = &theme.Accent, []string{theme.Accent.Render("typing")}
	case o.end < o.total:
		panel.Readout = []string{theme.Warning.Render(text.Plural(o.total-o.end, "line") + " below")}
	}
	for _, line := range lines {
		rows = append(rows, strings.Split(ansi.Hardwrap(theme.Safe(line), width-margins, true), "\n")...)
	}
	if atTop := o.scrolled && o.end == len(lines); !atTop {
		rows = rows[max(len(rows)-max(height-frame, 0), 0):]
	}
	return panel.Around(layout.Text(strings.Join(rows, "\n")))(width, height)
}
