// Package keys is the table of what each key does. One table feeds dispatch,
// the hints at the foot of the screen, and help.
package keys

import (
	"cmp"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"gpubench-tui/tui/internal/canvas"
	"gpubench-tui/tui/internal/theme"
)

// Binding is one row of a Table.
type Binding struct {
	// Keys are Bubble Tea's names, with spaces between: "up k down j". With none, it takes every key.
	Keys string
	// Label is how the keys are shown, if not as the first of them.
	Label string
	// Hint is a word for the foot of the screen, and Help a sentence. Either may be empty.
	Hint, Help string
	// Off marks a key that has nothing to do just now. Help still lists it.
	Off bool
	Do  func(tea.KeyPressMsg) tea.Cmd
}

// Table is bindings in order of precedence and of importance.
type Table []Binding

// Run makes a Binding's Do from a function that needs no key.
func Run(do func() tea.Cmd) func(tea.KeyPressMsg) tea.Cmd {
	return func(tea.KeyPressMsg) tea.Cmd { return do() }
}

// Call makes a Binding's Do from a function that needs no key and has no command.
func Call(do func()) func(tea.KeyPressMsg) tea.Cmd {
	return func(tea.KeyPressMsg) tea.Cmd {
		do()
		return nil
	}
}

// Vertical binds the keys that move up and down a list, by rows or by pages.
func Vertical(hint, help string, move func(rows int)) Binding {
	const page, all = 10, 1 << 30
	rows := map[string]int{"up": -1, "k": -1, "down": 1, "j": 1, "pgup": -page, "pgdown": page, "home": -all, "end": all}
	return Binding{
		Keys: "up k down j pgup pgdown home end", Label: "↑↓", Hint: hint, Help: help,
		Do: func(key tea.KeyPressMsg) tea.Cmd {
			move(rows[key.String()])
			return nil
		},
	}
}

// Horizontal binds the keys that step left, by -1, and right.
func Horizontal(hint, help string, step func(by int)) Binding {
	return Binding{
		Keys: "left right", Label: "←→", Hint: hint, Help: help,
		Do: func(key tea.KeyPressMsg) tea.Cmd {
			step(map[string]int{"left": -1, "right": 1}[key.String()])
			return nil
		},
	}
}

// Unless turns the binding off if a condition holds.
func (b Binding) Unless(off bool) Binding {
	b.Off = b.Off || off
	return b
}

func (b Binding) label() string {
	first, _, _ := strings.Cut(b.Keys, " ")
	return cmp.Or(b.Label, first)
}

// Press does what the first binding of a key says.
func (t Table) Press(key tea.KeyPressMsg) tea.Cmd {
	for _, b := range t {
		if !b.Off && (b.Keys == "" || slices.Contains(strings.Fields(b.Keys), key.String())) {
			return b.Do(key)
		}
	}
	return nil
}

// Hints returns the hints of the keys that can be reached now.
func (t Table) Hints() []theme.Line {
	var hints []theme.Line
	for _, b := range t {
		if b.Off {
			continue
		}
		if b.Hint != "" {
			hints = append(hints, theme.Line{theme.Accent.Of(b.label()), theme.Muted.Of(" " + b.Hint)})
		}
		if b.Keys == "" {
			break
		}
	}
	return hints
}

// Help returns the keys and their sentences, wrapped to a width.
func (t Table) Help(width int) []theme.Line {
	const labelWidth = 8
	var lines []theme.Line
	for _, b := range t {
		label, style, words := b.label(), theme.Accent, theme.Plain
		if b.Off {
			style, words = theme.Muted, theme.Muted
		}
		for _, line := range canvas.Wrap(width-labelWidth, words.Of(b.Help)) {
			padding := strings.Repeat(" ", max(labelWidth-canvas.TextWidth(label), 1))
			lines, label = append(lines, append(theme.Line{style.Of(label + padding)}, line...)), ""
		}
	}
	return lines
}
