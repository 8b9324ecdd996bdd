// Package entry lets the user type a value, or pick a path.
package entry

import (
	"os"
	"regexp"
	"strings"

	"charm.land/bubbles/v2/textinput"
	tea "charm.land/bubbletea/v2"

	"gpubench-tui/tui/internal/keys"
	"gpubench-tui/tui/internal/theme"
)

// Text is one line being typed.
type Text struct{ textinput.Model }

// NewText starts with the cursor after a value.
func NewText(value string) *Text {
	t := &Text{textinput.New()}
	t.Prompt, t.CharLimit = "", 4096 // as long as a path can be
	t.KeyMap.Paste.Unbind()          // it would run xclip; the terminal's own paste works
	t.SetStyles(textinput.Styles{Focused: textinput.StyleState{Text: theme.Strong}, Cursor: textinput.CursorStyle{Color: theme.Accent.GetForeground()}})
	t.Focus()
	t.SetValue(value)
	return t
}

// Begin binds the digits and a paste, each of which opens an editor on a new value.
func Begin(editor **Text) keys.Binding {
	return keys.On("paste 0 1 2 3 4 5 6 7 8 9", "", "", func(typed keys.Input) tea.Cmd {
		*editor = NewText(typed.String())
		return nil
	})
}

// Update takes a key or a paste.
func (t *Text) Update(msg tea.Msg) { t.Model, _ = t.Model.Update(msg) } // a cursor that does not blink has no commands

// Keys takes every key. Enter accepts the value, without spaces around it.
func (t *Text) Keys(accept func(string) tea.Cmd, cancel func()) keys.Table {
	return keys.Table{
		keys.On("enter", "accept", "", keys.Run(func() tea.Cmd { return accept(strings.TrimSpace(t.Value())) })),
		keys.On("esc", "cancel", "", keys.Call(cancel)),
		keys.Rest(func(pressed keys.Input) tea.Cmd {
			t.Update(pressed)
			return nil
		}),
	}
}

// Line shows as much as fits in a width, around the cursor.
func (t *Text) Line(width int) string {
	if width = max(width-1, 1); width != t.Width() {
		at := t.Position()
		t.SetWidth(width)
		t.CursorEnd() // only a move of the cursor scrolls
		t.SetCursor(at)
	}
	return unsafeCursor.ReplaceAllStringFunc(t.View(), theme.Safe)
}

// unsafeCursor matches what the input lets in, and would show unstyled under its cursor.
var unsafeCursor = regexp.MustCompile(`[\p{Cf}\p{Zl}\p{Zp}]`)

// Expand spells out ~, as a shell would have.
func Expand(path string) string {
	if home := os.Getenv("HOME"); home != "" && strings.HasPrefix(path+"/", "~/") {
		return home + path[1:]
	}
	return path
}
