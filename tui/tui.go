// Package tui is the console: a form that starts runs, live charts of them,
// and their history. It is the only importer of Bubble Tea. Each screen is a
// package under internal, and the function screens lists them.
package tui

import (
	"context"
	"errors"
	"os"

	"github.com/charmbracelet/x/term"

	"gpubench-tui/engine"
	"gpubench-tui/internal/bench"
	"gpubench-tui/internal/runner"
	"gpubench-tui/internal/watch"
	"gpubench-tui/tui/internal/checks"
	"gpubench-tui/tui/internal/live"
	"gpubench-tui/tui/internal/machine"
	"gpubench-tui/tui/internal/saved"
	"gpubench-tui/tui/internal/setup"
	"gpubench-tui/tui/internal/shell"
)

// Options is what the command line tells the console. The form is a command
// line of run in the making, so the two cannot come to differ.
type Options struct {
	// Preset is the argument that the user gave, if any.
	Preset string
	// Flags are those of run that the form offers.
	Flags []Flag
	// Parse reads the arguments of a run command. It may be slow, and is called from many goroutines.
	Parse func(arguments []string) ([]engine.Job, bench.Options, error)
	// StartChecks carries out the arguments of a check command. Without it, there is no Check screen.
	StartChecks func(ctx context.Context, arguments []string) (*bench.Checks, error)
	// Start skips the form, and the choices that it remembers.
	Start bool
	// ASCII draws with nothing else, even where the terminal could.
	ASCII bool
}

// Flag is one of run's.
type Flag struct {
	// Name has no dashes before it.
	Name, Help string
	// Value is what the user gave, if anything. One that shapes the job sets the remembered choices aside.
	Value string
	// Switch marks a flag that takes no value. Any Value turns it on.
	Switch bool
	// Default is the value that stands if none is given, where that is a constant.
	Default string
}

// ErrNoTerminal is wrapped by the error of a console that has nowhere to draw.
var ErrNoTerminal = errors.New("the console needs a terminal")

// Run shows the console until the user quits or the context ends. Either stops
// the run or check under way, which is kept. It returns the final state of the last
// session, which has no lanes if none was started.
func Run(ctx context.Context, options Options) (bench.Snapshot, error) {
	if err := useTerminal(options.ASCII); err != nil {
		return bench.Snapshot{}, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	runs := &setup.Launcher{Parse: options.Parse}
	err := display(ctx, shell.New(screens(ctx, options, runs)...))
	cancel()
	return runs.Close(), err
}

func screens(ctx context.Context, options Options, runs *setup.Launcher) []shell.Screen {
	given := setup.Options{Preset: options.Preset, Start: options.Start}
	values := map[string]string{}
	for _, flag := range options.Flags {
		given.Flags, values[flag.Name] = append(given.Flags, setup.Flag(flag)), flag.Value
	}
	form := setup.New(ctx, given, runs)
	all := []shell.Screen{form, &live.Screen{Setup: form}, &saved.Screen{}, machine.New(ctx)}
	if options.StartChecks == nil {
		return all
	}
	return append(all, checks.New(values, func(arguments []string) (*bench.Checks, error) {
		return runs.StartChecks(ctx, func() (*bench.Checks, error) { return options.StartChecks(ctx, arguments) })
	}))
}

// Watch starts a watch and shows it until it ends, a command's output in a
// pane. With nowhere to draw it starts nothing, and its error wraps
// ErrNoTerminal. The end of the context closes the view; a command still runs to its own end.
func Watch(ctx context.Context, options watch.Options, ascii bool) (watch.Outcome, error) {
	if err := useTerminal(ascii); err != nil {
		return watch.Outcome{}, err
	}
	width, height, _ := term.GetSize(os.Stdout.Fd()) // useTerminal has read it
	options.Terminal = new(machine.PaneSize(width, height))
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
	err = display(ctx, machine.NewWatch(watcher))
	cancel()
	return watcher.Wait(), err
}

// WatchHosts runs a script on some machines, and shows them until all have ended. It returns their final
// state, and a pane with the output of each. With nowhere to draw it starts nothing, and its error wraps ErrNoTerminal.
func WatchHosts(ctx context.Context, script runner.Script, options bench.Options, ascii bool) (bench.ScriptSnapshot, []*watch.Pane, error) {
	if err := useTerminal(ascii); err != nil {
		return bench.ScriptSnapshot{}, nil, err
	}
	width, height, _ := term.GetSize(os.Stdout.Fd()) // useTerminal has read it
	size := machine.PaneSize(width, height)
	script.Terminal = &runner.Terminal{Columns: size.Columns, Rows: size.Rows, Kind: os.Getenv("TERM")}
	var panes []*watch.Pane
	var streams []bench.Streams
	for range options.Hosts {
		pane := watch.NewPane()
		panes, streams = append(panes, pane), append(streams, bench.Streams{Stdout: pane, Stderr: pane})
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	scripts := bench.StartScripts(ctx, script, options, streams)
	go func() {
		<-scripts.Done()
		cancel()
	}()
	err := display(ctx, machine.NewHosts(scripts, panes))
	cancel()
	<-scripts.Done()
	return scripts.Snapshot(), panes, err
}
