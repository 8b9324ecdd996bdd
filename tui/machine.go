package tui

import (
	"context"

	tea "charm.land/bubbletea/v2"

	"gpubench-tui/internal/watch"
	"gpubench-tui/tui/internal/canvas"
	"gpubench-tui/tui/internal/keys"
	"gpubench-tui/tui/internal/theme"
)

// machineScreen is the console's view of the hardware. It samples only while it is shown.
type machineScreen struct {
	ctx    context.Context
	panels machinePanels
	// visit is the time since the screen was last shown, or nil while it is not.
	visit *machineVisit
}

type machineVisit struct {
	stop    context.CancelFunc
	watcher *watch.Watcher
}

type watchingMsg struct {
	visit   *machineVisit
	watcher *watch.Watcher
}

func (m *machineScreen) title() string { return "Machine" }

func (m *machineScreen) update(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case shownMsg:
		if msg.screen == m && m.visit == nil {
			return m.begin()
		}
		if msg.screen != m && m.visit != nil {
			m.visit.stop()
			m.visit, m.panels.state = nil, nil
		}
	case watchingMsg:
		msg.visit.watcher = msg.watcher
	}
	if m.visit != nil && m.visit.watcher != nil {
		m.panels.state = m.visit.watcher.State()
	}
	return nil
}

func (m *machineScreen) begin() tea.Cmd {
	ctx, stop := context.WithCancel(m.ctx)
	visit := &machineVisit{stop: stop}
	m.visit = visit
	return func() tea.Msg {
		watcher, _ := watch.Start(ctx, watch.Options{}) // only finding a program can fail
		return watchingMsg{visit, watcher}
	}
}

func (m *machineScreen) keys() keys.Table      { return m.panels.keys() }
func (m *machineScreen) caption() []theme.Line { return m.panels.caption() }

func (m *machineScreen) draw(c canvas.Canvas) {
	if m.panels.state == nil {
		c.Notice(theme.Muted.Of("Reading the machine…"))
		return
	}
	m.panels.drawFindings(&c)
	m.panels.draw(c)
}
