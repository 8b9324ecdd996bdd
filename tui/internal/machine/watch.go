package machine

import (
	"slices"
	"syscall"
	"time"

	tea "charm.land/bubbletea/v2"

	"gpubench-tui/internal/text"
	"gpubench-tui/internal/watch"
	"gpubench-tui/tui/internal/keys"
	"gpubench-tui/tui/internal/layout"
	"gpubench-tui/tui/internal/shell"
	"gpubench-tui/tui/internal/theme"
)

// A watch runs for hours beside the real work, so it is drawn less often than the console.
const outputEvery = 400 * time.Millisecond

// NewWatch returns the root model of the watch command.
func NewWatch(watcher *watch.Watcher) *shell.Model {
	view := &watchScreen{watcher: watcher, panels: panels{state: watcher.State(), traffic: &trafficLog{}}}
	root := shell.New(view)
	root.Pace = time.Second
	if watcher.Program != nil {
		view.output = &outputPane{program: watcher.Program}
		root.Quit, root.Pace = view.interrupt, outputEvery
	}
	return root
}

// watchScreen is the one screen of the watch command.
type watchScreen struct {
	watcher *watch.Watcher
	panels  panels
	// output is nil without a command.
	output *outputPane
	// A stray q must not end hours of training, so the first only warns.
	warning     shell.Notice
	interrupted bool
}

func (w *watchScreen) Title() string { return "Watch" }

func (w *watchScreen) Update(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case shell.Shown:
		return w.panels.traffic.follow(w.watcher.Done())
	case shell.Tick:
		if w.panels.state = w.watcher.State(); w.output != nil {
			w.output.facts = scriptFacts(w.panels.state.Run)
		}
	case tea.WindowSizeMsg:
		if w.output != nil {
			w.output.program.Resize(PaneSize(msg.Width, msg.Height))
		}
	}
	return nil
}

func (w *watchScreen) interrupt() tea.Cmd {
	w.interrupted, w.warning = true, shell.Notice{}
	w.watcher.Signal(syscall.SIGINT)
	return nil
}

func (w *watchScreen) Keys() keys.Table {
	if w.output == nil {
		return w.panels.Keys()
	}
	return slices.Concat(w.output.Keys(), w.panels.Keys(), keys.Table{
		keys.On("K", "kill", "Kill the program and its children, once it has been interrupted", keys.Call(func() { w.watcher.Signal(syscall.SIGKILL) })).Unless(!w.interrupted),
		keys.On("q", "", "", keys.Call(func() { w.warning = shell.NewNotice(theme.Warning, "Press q again to interrupt the program.") })).Unless(w.warning.Text() != ""),
	})
}

func (w *watchScreen) Caption() []string {
	state := w.panels.state
	caption := []string{theme.Plain.Render(text.Clock(w.panels.seconds()))}
	if cost := state.Run.Cost; cost != nil && cost.Run != nil {
		caption = append(caption, theme.Strong.Render(text.Cost(*cost.Run, cost.Currency))+theme.Muted.Render(" so far"))
	}
	if state.Subject != "" {
		caption = append(caption, theme.Muted.Render(state.Subject))
	}
	return append(caption, w.panels.Caption()...)
}

func (w *watchScreen) View(width, height int) string {
	warning := w.warning.Text()
	if warning == "" && w.interrupted {
		warning = theme.Warning.Render("Interrupted; waiting for the program to end.")
	}
	body := w.panels.view
	if w.output != nil && w.output.enlarged {
		body = w.output.view
	} else if w.output != nil {
		body = layout.Rows(layout.Share(1, body), layout.Fixed(paneRows(height), w.output.view))
	}
	spent := layout.Lines(timeLines(w.panels.state.Run.Processes, width-2), height/10)
	return layout.Rows(layout.Share(1, body), spent, w.panels.findings(width, height), layout.Lines(warning, 1))(width, height)
}
