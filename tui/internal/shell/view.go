package shell

import (
	"slices"
	"strings"

	"charm.land/bubbles/v2/help"
	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"

	"gpubench-tui/tui/internal/keys"
	"gpubench-tui/tui/internal/layout"
	"gpubench-tui/tui/internal/theme"
)

const minWidth, minHeight = 30, 8

// View is part of tea.Model.
func (m *Model) View() tea.View {
	var frame string
	if m.width < minWidth || m.height < minHeight {
		frame = layout.Clip(layout.Message(theme.Muted.Render("Enlarge the window, or press q to quit."))(m.width, m.height), m.width, m.height)
	} else {
		body := m.shown.View
		if m.help != nil {
			body = m.helpPage
		}
		// The hints come after the body, since a key to scroll is on offer only once there is more than fits.
		hints := func(width, _ int) string { return " " + m.hints(width-2) }
		frame = layout.Rows(layout.Lines(m.tabs(m.width-2), 1), layout.Share(1, body), layout.Fixed(1, hints))(m.width, m.height)
	}
	if theme.Current.ASCII {
		frame = theme.ToASCII(frame)
	}
	view := tea.NewView(frame)
	view.AltScreen = true
	return view
}

func (m *Model) tabs(width int) (tabs string) {
	for _, screen := range m.screens {
		style := theme.Muted
		if screen == m.shown {
			style = theme.Accent.Reverse(true)
		}
		tabs += style.Padding(0, 1).Render(screen.Title())
	}
	if name := theme.Strong.Render("gpubench-tui  "); lipgloss.Width(name+tabs) <= width {
		tabs = name + tabs
	}
	return layout.Spread(width, tabs, layout.Fit(width-lipgloss.Width(tabs)-1, " · ", m.shown.Caption()...))
}

func newHelp() help.Model {
	return help.Model{ShortSeparator: "  ", Styles: help.Styles{
		ShortKey: theme.Accent, ShortDesc: theme.Muted, FullKey: theme.Accent.UnsetTransform().Width(7),
	}}
}

// hints keeps the last two, which say how to get help or out, and as many of the others as fit.
func (m *Model) hints(width int) string {
	hints, view := m.keys().Hints(), newHelp()
	split := max(len(hints)-2, 0)
	last := view.ShortHelpView(hints[split:])
	view.SetWidth(max(width-lipgloss.Width(last)-len(view.ShortSeparator), 1))
	return layout.Join(view.ShortSeparator, strings.TrimSuffix(view.ShortHelpView(hints[:split]), " "), last)
}

func (m *Model) helpPage(width, height int) string {
	const widest, margins = 88, 12
	var rows []key.Binding
	table := slices.Concat(m.shown.Keys(), m.ownKeys())
	for i, binding := range table {
		if slices.IndexFunc(table, func(b keys.Binding) bool { return b.Detail == binding.Detail }) < i {
			continue
		}
		label := binding.Help().Key
		for line := range strings.Lines(layout.Wrap(min(width, widest)-margins, binding.Detail)) {
			rows, label = append(rows, key.NewBinding(key.WithKeys(label), key.WithHelp(label, strings.TrimSpace(line)))), ""
		}
	}
	page := lipgloss.NewStyle().PaddingLeft(1).Render(newHelp().FullHelpView([][]key.Binding{rows}))
	panel := layout.Panel{Title: "Keys of " + m.shown.Title(), Flush: true}
	return layout.Center(widest, len(rows)+2, panel.Around(func(w, h int) string { return m.help.Load(page, w, h).View() }))(width, height)
}
