package layout

import (
	"strings"

	"charm.land/bubbles/v2/viewport"
	"charm.land/lipgloss/v2"

	"gpubench-tui/tui/internal/keys"
	"gpubench-tui/tui/internal/theme"
)

// Scroller is a viewport that marks where there is more. The zero value is at the top.
type Scroller struct{ viewport.Model }

// Key scrolls what was last shown.
func (s *Scroller) Key() keys.Binding {
	move := func(rows int) { s.SetYOffset(s.YOffset() + rows) }
	return keys.Vertical("scroll", "Scroll, when there is more than fits", move).Unless(s.TotalLineCount() <= s.Height())
}

// Load sets the text, for a space of a size. The last column of that is for the marks.
func (s *Scroller) Load(block string, width, height int) *Scroller {
	s.SetWidth(max(width-1, 1))
	s.SetHeight(height)
	s.SetContent(Clip(block, width-1, Height(block)))
	s.SetYOffset(s.YOffset())
	return s
}

// View shows the rows that are in view.
func (s *Scroller) View() string { return markMore(s.Model.View(), !s.AtTop(), !s.AtBottom()) }

// markMore adds a column, with arrows to the rows that are out of view.
func markMore(block string, above, below bool) string {
	marks := make([]string, lipgloss.Height(block))
	if above {
		marks[0] = theme.Accent.Render("↑")
	}
	if below {
		marks[len(marks)-1] = theme.Accent.Render("↓")
	}
	return lipgloss.JoinHorizontal(lipgloss.Top, block, strings.Join(marks, "\n"))
}
