package tui

import (
	"context"
	"os"
	"slices"
	"syscall"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/term"

	"gpubench-tui/internal/text"
	"gpubench-tui/internal/watch"
	"gpubench-tui/tui/internal/canvas"
	"gpubench-tui/tui/internal/keys"
	"gpubench-tui/tui/internal/theme"
)

// Watch starts a watch and shows it until it ends, a command's output in a
// pane. With nowhere to draw it starts nothing, and its error wraps
// ErrNoTerminal. The end of the context closes the view; a command still runs to its own end.
func Watch(ctx context.Context, options watch.Options, ascii bool) (watch.Outcome, error) {
	if err := checkTerminal(); err != nil {
		return watch.Outcome{}, err
	}
	width, height, _ := term.GetSize(os.Stdout.Fd()) // checkTerminal has read it
	options.Terminal = new(paneSize(min(width, maxWidth), min(height, maxHeight)))
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	watcher, err := watch.Start(ctx, options)
	if err != nil {
		return watch.Outcome{}, err
	}
	go func() {
		<-watcher.Done()
		cancel()
	}()
	err = display(ctx, newWatchShell(watcher, ascii))
	cancel()
	return watcher.Wait(), err
}

// A watch runs for hours beside the real work, so it is drawn less often than the console.
const outputEvery = 400 * time.Millisecond

func newWatchShell(watcher *watch.Watcher, ascii bool) *shell {
	view := &watchScreen{watcher: watcher, panels: machinePanels{state: watcher.State()}}
	root := newShell(ascii, view)
	root.pace = time.Second
	if watcher.Program != nil {
		view.output = &outputPane{program: watcher.Program}
		root.quit, root.pace = view.interrupt, outputEvery
	}
	return root
}

// watchScreen is the one screen of the watch command.
type watchScreen struct {
	watcher *watch.Watcher
	panels  machinePanels
	// output is nil without a command.
	output *outputPane
	// A stray q must not end hours of training, so the first only warns, for so many ticks.
	warningTicks int
	interrupted  bool
}

func (w *watchScreen) title() string { return "Watch" }

func (w *watchScreen) update(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case tickMsg:
		w.panels.state, w.warningTicks = w.watcher.State(), max(w.warningTicks-1, 0)
	case tea.WindowSizeMsg:
		if w.output != nil {
			w.output.program.Resize(paneSize(min(msg.Width, maxWidth), min(msg.Height, maxHeight)))
		}
	case tea.PasteMsg:
		if w.output != nil && w.output.typing {
			w.output.program.Type(msg.Content)
		}
	}
	return nil
}

func (w *watchScreen) interrupt() tea.Cmd {
	w.interrupted, w.warningTicks = true, 0
	w.watcher.Signal(syscall.SIGINT)
	return nil
}

func (w *watchScreen) keys() keys.Table {
	if w.output == nil {
		return w.panels.keys()
	}
	return slices.Concat(w.output.keys(), w.panels.keys(), keys.Table{
		{
			Keys: "K", Hint: "kill", Help: "Kill the program and its children, once it has been interrupted", Off: !w.interrupted,
			Do: keys.Call(func() { w.watcher.Signal(syscall.SIGKILL) }),
		},
		{Keys: "q", Off: w.warningTicks > 0, Do: keys.Call(func() { w.warningTicks = int(4 * time.Second / outputEvery) })},
	})
}

func (w *watchScreen) caption() []theme.Line {
	state := w.panels.state
	caption := []theme.Line{{theme.Plain.Of(text.Clock(w.panels.now().Time.Sub(state.Started).Seconds()))}}
	if state.Subject != "" {
		caption = append(caption, theme.Line{theme.Muted.Of(state.Subject)})
	}
	return append(caption, w.panels.caption()...)
}

func (w *watchScreen) draw(c canvas.Canvas) {
	rows := paneRows(c.Height)
	switch {
	case w.warningTicks > 0:
		c.CutBottom(1).Put(1, 0, theme.Warning.Of("Press q again to interrupt the program."))
	case w.interrupted:
		c.CutBottom(1).Put(1, 0, theme.Warning.Of("Interrupted; waiting for the program to end."))
	}
	w.panels.drawFindings(&c)
	if w.output != nil && w.output.enlarged {
		w.output.draw(c)
		return
	}
	if w.output != nil {
		w.output.draw(c.CutBottom(rows))
	}
	w.panels.draw(c)
}
