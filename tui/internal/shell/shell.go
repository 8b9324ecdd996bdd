// Package shell is the console's root model: the tabs, the hints and help, around one Screen at a time.
package shell

import (
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"gpubench-tui/tui/internal/keys"
	"gpubench-tui/tui/internal/layout"
	"gpubench-tui/tui/internal/pick"
	"gpubench-tui/tui/internal/theme"
)

// A Screen is one tab. No method of it may block or do I/O: that is for commands.
type Screen interface {
	// Title is the tab's name.
	Title() string
	// Update gets every message but keys and pastes, whether or not the screen is shown.
	Update(tea.Msg) tea.Cmd
	// Keys is what the keys do just now. They come before the shell's.
	Keys() keys.Table
	// Caption goes at the top right, most important first.
	Caption() []string
	// View fills the space between the tabs and the hints.
	View(width, height int) string
}

type (
	// Tick comes twice a second.
	Tick struct{}
	// Shown comes at the start, and whenever another screen is shown.
	Shown struct{ Screen Screen }
)

// Show is the command that turns to a screen.
func Show(s Screen) tea.Cmd { return func() tea.Msg { return Shown{s} } }

// A terminal that claims to be larger than this is drawn on in part.
const (
	MaxWidth  = 1000
	MaxHeight = 500
)

// pace is the usual time between ticks.
const pace = 500 * time.Millisecond

// Model is the root model.
type Model struct {
	// Quit is what q and ctrl+c do.
	Quit func() tea.Cmd
	// Pace is the time between ticks.
	Pace time.Duration

	screens       []Screen
	shown         Screen
	width, height int
	// help is nil unless it is shown.
	help *layout.Scroller
}

// New shows the first of some screens.
func New(screens ...Screen) *Model {
	return &Model{Quit: func() tea.Cmd { return tea.Quit }, Pace: pace, screens: screens, shown: screens[0]}
}

func (m *Model) tick() tea.Cmd {
	return tea.Tick(m.Pace, func(time.Time) tea.Msg { return Tick{} })
}

// Init is part of tea.Model.
func (m *Model) Init() tea.Cmd {
	return tea.Batch(m.tell(Shown{m.shown}), m.tick(), tea.RequestBackgroundColor)
}

// Update is part of tea.Model.
func (m *Model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	terminal := theme.Current
	switch msg := msg.(type) {
	case tea.KeyPressMsg, tea.PasteMsg:
		return m, m.keys().Press(msg.(keys.Input))
	case Tick:
		return m, tea.Batch(m.tell(msg), m.tick())
	case Shown:
		m.shown = msg.Screen
	case tea.WindowSizeMsg:
		m.width, m.height = min(msg.Width, MaxWidth), min(msg.Height, MaxHeight)
	case tea.ColorProfileMsg:
		terminal.Colors = msg.Profile
		theme.Use(terminal)
	case tea.BackgroundColorMsg:
		terminal.Background = msg.Color
		theme.Use(terminal)
	}
	return m, m.tell(msg)
}

func (m *Model) tell(msg tea.Msg) tea.Cmd {
	var commands []tea.Cmd
	for _, screen := range m.screens {
		commands = append(commands, screen.Update(msg))
	}
	return tea.Batch(commands...)
}

func (m *Model) keys() keys.Table {
	always := keys.Table{
		keys.On("ctrl+c", "", "", keys.Run(m.Quit)),
		keys.On("ctrl+l", "", "", keys.Run(func() tea.Cmd { return tea.ClearScreen })),
	}
	if m.help != nil {
		closeHelp := keys.Call(func() { m.help = nil })
		return append(always, m.help.Key(), keys.On("esc", "close", "", closeHelp), keys.Rest(closeHelp))
	}
	return slices.Concat(always, m.shown.Keys(), m.ownKeys())
}

func (m *Model) ownKeys() (table keys.Table) {
	if len(m.screens) > 1 {
		table = keys.Table{keys.On("tab shift+tab", "screen", "Next screen; with shift, the one before", m.turn)}
	}
	return append(table,
		keys.On("?", "help", "Show this help", keys.Call(func() { m.help = &layout.Scroller{} })),
		keys.On("q", "quit", "Quit, as does ctrl+c. A run is stopped and kept", keys.Run(m.Quit)),
	)
}

func (m *Model) turn(pressed keys.Input) tea.Cmd {
	by := 1
	if pressed.String() != "tab" {
		by = -1
	}
	m.shown = pick.Cycle(m.screens, m.shown, by)
	return m.tell(Shown{m.shown})
}
