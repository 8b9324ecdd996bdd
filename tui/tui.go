// Package tui is the console: a form that starts runs, live charts of them,
// and their history. It is the only importer of Bubble Tea.
package tui

import (
	"context"
	"errors"

	"gpubench-tui/engine"
	"gpubench-tui/internal/bench"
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
}

// ErrNoTerminal is wrapped by the error of a console that has nowhere to draw.
var ErrNoTerminal = errors.New("the console needs a terminal")

// Run shows the console until the user quits or the context ends. Either stops
// the run under way, which is kept. It returns the final state of the last
// session, which has no lanes if none was started.
func Run(ctx context.Context, options Options) (bench.Snapshot, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	runs := &launcher{parse: options.Parse}
	err := display(ctx, newConsole(ctx, options, runs))
	cancel()
	return runs.close(), err
}

func newConsole(ctx context.Context, options Options, runs *launcher) *shell {
	return newShell(options.ASCII,
		newSetup(ctx, options, runs),
		&live{},
		&historyScreen{},
		&machineScreen{ctx: ctx},
	)
}
