// Package entry lets the user type a value, or pick a path.
package entry

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"gpubench-tui/tui/internal/canvas"
	"gpubench-tui/tui/internal/keys"
	"gpubench-tui/tui/internal/theme"
)

// maxRunes is as long as a path can be.
const maxRunes = 4096

// Text is one line being typed.
type Text struct {
	runes  []rune
	cursor int
}

// NewText starts with the cursor after a value.
func NewText(value string) *Text {
	t := &Text{}
	t.Insert(value)
	return t
}

func (t *Text) String() string { return string(t.runes) }

// Insert takes typed or pasted text, without the line break that often ends the latter.
func (t *Text) Insert(text string) {
	runes := []rune(strings.Trim(text, "\r\n"))
	runes = runes[:min(len(runes), maxRunes-len(t.runes))]
	t.runes = slices.Insert(t.runes, t.cursor, runes...)
	t.cursor += len(runes)
}

// Keys takes every key. Enter accepts the value, without spaces around it.
func (t *Text) Keys(accept func(string) tea.Cmd, cancel func()) keys.Table {
	return keys.Table{
		{Keys: "enter", Hint: "accept", Do: keys.Run(func() tea.Cmd { return accept(strings.TrimSpace(t.String())) })},
		{Keys: "esc", Hint: "cancel", Do: keys.Call(cancel)},
		{Do: func(key tea.KeyPressMsg) tea.Cmd {
			t.press(key)
			return nil
		}},
	}
}

func (t *Text) press(key tea.KeyPressMsg) {
	before, after := max(t.cursor-1, 0), min(t.cursor+1, len(t.runes))
	switch key.String() {
	case "left":
		t.cursor = before
	case "right":
		t.cursor = after
	case "home", "ctrl+a":
		t.cursor = 0
	case "end", "ctrl+e":
		t.cursor = len(t.runes)
	case "backspace", "ctrl+h":
		t.runes, t.cursor = slices.Delete(t.runes, before, t.cursor), before
	case "delete":
		t.runes = slices.Delete(t.runes, t.cursor, after)
	case "ctrl+u":
		t.runes, t.cursor = t.runes[t.cursor:], 0
	default:
		t.Insert(key.Text)
	}
}

// Line shows as much as fits in a width, around the cursor.
func (t *Text) Line(width int) theme.Line {
	start := max(t.cursor-max(width, 0), 0)
	for start < t.cursor && canvas.TextWidth(string(t.runes[start:t.cursor])) >= width {
		start++
	}
	rest := append(slices.Clone(t.runes[t.cursor:]), ' ')
	return theme.Line{
		theme.Strong.Of(string(t.runes[start:t.cursor])), theme.Selected.Of(string(rest[0])),
		theme.Strong.Of(strings.TrimSuffix(string(rest[1:]), " ")),
	}
}
