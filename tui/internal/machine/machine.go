// Package machine shows what a machine is doing: the console's Machine screen, and the one screen of the watch command.
package machine

import (
	"context"

	tea "charm.land/bubbletea/v2"

	"gpubench-tui/internal/watch"
	"gpubench-tui/tui/internal/layout"
	"gpubench-tui/tui/internal/shell"
	"gpubench-tui/tui/internal/theme"
)

// Screen is the console's view of the hardware. It samples only while it is shown.
type Screen struct {
	panels
	ctx context.Context
	// visit is the time since the screen was last shown, or nil while it is not.
	visit *visit
}

type visit struct {
	stop    context.CancelFunc
	watcher *watch.Watcher
}

type watchingMsg struct {
	visit   *visit
	watcher *watch.Watcher
}

// New samples until a context ends, at the latest.
func New(ctx context.Context) *Screen { return &Screen{ctx: ctx} }

// Title is part of shell.Screen.
func (m *Screen) Title() string { return "Machine" }

// Update starts and stops the sampling.
func (m *Screen) Update(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case shell.Shown:
		if msg.Screen == m && m.visit == nil {
			return m.begin()
		}
		if msg.Screen != m && m.visit != nil {
			m.visit.stop()
			m.visit, m.state = nil, nil
		}
	case watchingMsg:
		msg.visit.watcher = msg.watcher
	}
	if m.visit != nil && m.visit.watcher != nil {
		m.state = m.visit.watcher.State()
	}
	return nil
}

func (m *Screen) begin() tea.Cmd {
	ctx, stop := context.WithCancel(m.ctx)
	begun := &visit{stop: stop}
	m.visit, m.traffic = begun, &trafficLog{}
	return tea.Batch(m.traffic.follow(ctx.Done()), func() tea.Msg {
		watcher, _ := watch.Start(ctx, watch.Options{}) // only finding a program can fail
		return watchingMsg{begun, watcher}
	})
}

// View is part of shell.Screen.
func (m *Screen) View(width, height int) string {
	if m.state == nil {
		return layout.Message(shell.Spinner()+theme.Muted.Render("Reading the machine…"))(width, height)
	}
	return layout.Rows(layout.Share(1, m.view), m.findings(width, height))(width, height)
}
