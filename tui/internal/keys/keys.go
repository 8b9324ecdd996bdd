// Package keys pairs Bubbles' key bindings with what they do, so that one
// table feeds dispatch, the hints at the foot of the screen, and help.
package keys

import (
	"fmt"
	"slices"
	"strings"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"
)

// Input is a tea.KeyPressMsg or a tea.PasteMsg.
type Input = fmt.Stringer

// Action is what a key does.
type Action = func(Input) tea.Cmd

// Binding is one row of a Table. Its Help is the hint, and Detail a sentence for the page of help. Either may be empty.
type Binding struct {
	key.Binding
	Detail string
	Do     Action
}

// Table is bindings in order of precedence and of importance.
type Table []Binding

// On binds keys, by Bubble Tea's names with spaces between, or "paste". They are shown as the first.
func On(names, hint, detail string, do Action) Binding {
	all := strings.Fields(names)
	return Binding{key.NewBinding(key.WithKeys(all...), key.WithHelp(all[0], hint)), detail, do}
}

// Rest takes every key and paste that comes this far in a table.
func Rest(do Action) Binding { return Binding{Do: do} }

// As shows the keys by another label.
func (b Binding) As(label string) Binding {
	b.SetHelp(label, b.Help().Desc)
	return b
}

// Unless disables the binding if a condition holds. The page of help still lists it.
func (b Binding) Unless(off bool) Binding {
	b.SetEnabled(b.Enabled() && !off)
	return b
}

// Run makes an Action of a function that needs no key.
func Run(do func() tea.Cmd) Action { return func(Input) tea.Cmd { return do() } }

// Call makes an Action of a function that needs no key and has no command.
func Call(do func()) Action {
	return func(Input) tea.Cmd {
		do()
		return nil
	}
}

// Toggle is the Action that flips a setting.
func Toggle(on *bool) Action { return Call(func() { *on = !*on }) }

var steps = map[string]int{
	"up": -1, "k": -1, "down": 1, "j": 1, "pgup": -10, "pgdown": 10, "home": -1 << 30, "end": 1 << 30, "left": -1, "right": 1,
}

func stepping(move func(by int)) Action {
	return func(pressed Input) tea.Cmd {
		move(steps[pressed.String()])
		return nil
	}
}

// Vertical binds the keys that move up and down a list, by rows or by pages.
func Vertical(hint, detail string, move func(rows int)) Binding {
	return On("up k down j pgup pgdown home end", hint, detail, stepping(move)).As("↑↓")
}

// Horizontal binds the keys that step left, by -1, and right.
func Horizontal(hint, detail string, step func(by int)) Binding {
	return On("left right", hint, detail, stepping(step)).As("←→")
}

// Press does what the first binding of a key says.
func (t Table) Press(pressed Input) tea.Cmd {
	name := pressed.String()
	if _, pasted := pressed.(tea.PasteMsg); pasted {
		name = "paste" // whatever its text, which may spell a key
	}
	for _, b := range t {
		if b.Keys() == nil || b.Enabled() && slices.Contains(b.Keys(), name) {
			return b.Do(pressed)
		}
	}
	return nil
}

// Hints returns the bindings that have a hint, and can be reached now.
func (t Table) Hints() (hints []key.Binding) {
	for _, b := range t {
		if b.Keys() == nil {
			break
		}
		if b.Enabled() && b.Help().Desc != "" {
			hints = append(hints, b.Binding)
		}
	}
	return hints
}
