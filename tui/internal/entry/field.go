package entry

import (
	"gpubench-tui/tui/internal/layout"
	"gpubench-tui/tui/internal/theme"
)

// Field is one line of a form.
type Field struct {
	// Value is styled, and Label is not.
	Label, Value string
	// Steps is set if the arrow keys change it.
	Focused, Steps bool
	// Editor, if any, stands in the place of the value in focus.
	Editor *Text
}

// Line starts the value at a column.
func (f Field) Line(column, width int) string {
	label := theme.Accent.Render(layout.Pad("▸"+f.Label, column-2))
	switch {
	case !f.Focused:
		return theme.Muted.Render(layout.Pad(" "+f.Label, column)) + f.Value
	case f.Editor != nil:
		return label + "  " + f.Editor.Line(width-column)
	case !f.Steps:
		return layout.Highlight(width, label+"  "+f.Value)
	}
	return layout.Highlight(width, label+theme.Accent.Render("‹ ")+f.Value+theme.Accent.Render(" ›"))
}
