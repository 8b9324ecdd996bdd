package tui

import (
	"cmp"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"gpubench-tui/tui/internal/canvas"
	"gpubench-tui/tui/internal/keys"
	"gpubench-tui/tui/internal/theme"
)

// A screen is one tab. No method of it may block or do I/O: that is for commands.
type screen interface {
	// title is the tab's name.
	title() string
	// update gets every message but keys, whether or not the screen is shown.
	update(tea.Msg) tea.Cmd
	// keys is what the keys do just now. They come before the shell's.
	keys() keys.Table
	// caption goes at the top right, most important first.
	caption() []theme.Line
	// draw fills the space between the tabs and the hints.
	draw(canvas.Canvas)
}

type (
	// tickMsg comes four times a second.
	tickMsg struct{}
	// shownMsg comes at the start, and whenever another screen is shown. A command may return one, to show it.
	shownMsg struct{ screen screen }
)

const (
	tickEvery = 250 * time.Millisecond
	// A terminal that claims to be larger than this is drawn on in part.
	maxWidth, maxHeight = 1000, 500
	minWidth, minHeight = 30, 8
)

func (s *shell) tick() tea.Cmd {
	return tea.Tick(cmp.Or(s.pace, tickEvery), func(time.Time) tea.Msg { return tickMsg{} })
}

func show(s screen) tea.Cmd { return func() tea.Msg { return shownMsg{s} } }

// shell is the root model: the tabs, the hints and help, around one screen at a time.
type shell struct {
	screens       []screen
	shown         screen
	theme         theme.Theme
	width, height int
	helping       bool
	help          scroller
	// quit is what q and ctrl+c do.
	quit func() tea.Cmd
	// pace, unless 0, is the time between ticks, for a view that has less to show.
	pace time.Duration
}

// newShell shows the first of its screens.
func newShell(ascii bool, screens ...screen) *shell {
	return &shell{screens: screens, shown: screens[0], theme: theme.Theme{ASCII: ascii}, quit: func() tea.Cmd { return tea.Quit }}
}

func (s *shell) Init() tea.Cmd {
	return tea.Batch(s.tell(shownMsg{s.shown}), s.tick(), tea.RequestBackgroundColor)
}

func (s *shell) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case tea.KeyPressMsg:
		return s, s.keys().Press(msg)
	case tickMsg:
		return s, tea.Batch(s.tell(msg), s.tick())
	case shownMsg:
		s.shown = msg.screen
	case tea.WindowSizeMsg:
		s.width, s.height = min(msg.Width, maxWidth), min(msg.Height, maxHeight)
	case tea.ColorProfileMsg:
		s.theme.Colors = msg.Profile
	case tea.BackgroundColorMsg:
		s.theme.Background = theme.Light
		if msg.IsDark() {
			s.theme.Background = theme.Dark
		}
	}
	return s, s.tell(msg)
}

func (s *shell) tell(msg tea.Msg) tea.Cmd {
	var commands []tea.Cmd
	for _, child := range s.screens {
		commands = append(commands, child.update(msg))
	}
	return tea.Batch(commands...)
}

func (s *shell) keys() keys.Table {
	always := keys.Table{
		{Keys: "ctrl+c", Do: keys.Run(s.quit)},
		{Keys: "ctrl+l", Do: keys.Run(func() tea.Cmd { return tea.ClearScreen })},
	}
	if s.helping {
		return append(always, s.help.binding(), keys.Binding{Label: "esc", Hint: "close", Do: keys.Call(s.toggleHelp)})
	}
	return slices.Concat(always, s.shown.keys(), s.ownKeys())
}

func (s *shell) ownKeys() keys.Table {
	var table keys.Table
	if len(s.screens) > 1 {
		table = keys.Table{{Keys: "tab shift+tab", Hint: "screen", Help: "Next screen; with shift, the one before", Do: s.turn}}
	}
	return append(table,
		keys.Binding{Keys: "?", Hint: "help", Help: "Show this help", Do: keys.Call(s.toggleHelp)},
		keys.Binding{Keys: "q", Hint: "quit", Help: "Quit, as does ctrl+c. A run is stopped and kept", Do: keys.Run(s.quit)},
	)
}

func (s *shell) toggleHelp() { s.helping, s.help = !s.helping, scroller{} }

func (s *shell) turn(key tea.KeyPressMsg) tea.Cmd {
	by := 1
	if key.Mod.Contains(tea.ModShift) {
		by = -1
	}
	s.shown = cycle(s.screens, s.shown, by)
	return s.tell(shownMsg{s.shown})
}

// cycle returns the choice so many places after the current one, going round.
func cycle[T comparable](choices []T, current T, by int) T {
	at := slices.Index(choices, current)
	if at < 0 {
		return choices[0]
	}
	return choices[(at+by+len(choices))%len(choices)]
}

func (s *shell) View() tea.View {
	c := canvas.New(s.width, s.height, s.theme)
	s.draw(c)
	view := tea.NewView(c.String())
	view.AltScreen = true
	return view
}

func (s *shell) draw(c canvas.Canvas) {
	if c.Width < minWidth || c.Height < minHeight {
		c.Notice(theme.Muted.Of("Enlarge the window, or press q to quit."))
		return
	}
	s.drawTabs(c.CutTop(1).Inset(1, 0))
	drawHints(c.CutBottom(1).Inset(1, 0), s.keys().Hints())
	if s.helping {
		s.drawHelp(c)
	} else {
		s.shown.draw(c)
	}
}

func (s *shell) drawTabs(c canvas.Canvas) {
	var tabs theme.Line
	for _, child := range s.screens {
		style := theme.Muted
		if child == s.shown {
			style = theme.Selected
		}
		tabs = append(tabs, style.Of(" "+child.title()+" "))
	}
	const name = "gpubench-tui  "
	if canvas.Width(tabs...)+len(name) <= c.Width {
		tabs = append(theme.Line{theme.Strong.Of(name)}, tabs...)
	}
	used := c.Put(0, 0, tabs...)
	c.PutRight(0, canvas.Fit(c.Width-used-1, " · ", s.shown.caption()...)...)
}

// drawHints keeps the last two, which say how to get help or out, and as many of the others as fit.
func drawHints(c canvas.Canvas, hints []theme.Line) {
	const gap = "  "
	split := max(len(hints)-2, 0)
	last := canvas.Fit(c.Width, gap, hints[split:]...)
	first := canvas.Fit(c.Width-canvas.Width(last...)-len(gap), gap, hints[:split]...)
	c.Put(0, 0, canvas.Fit(c.Width, gap, first, last)...)
}

func (s *shell) drawHelp(c canvas.Canvas) {
	const widest, margins = 84, 4
	width := min(c.Width, widest)
	lines := slices.Concat(s.shown.keys().Help(width-margins), []theme.Line{nil}, s.ownKeys().Help(width-margins))
	s.help.draw(c.Center(width, len(lines)+2).Panel("Keys of "+s.shown.title()), 1, lines)
}
