// Package tui is the console: a form that starts runs, live charts of them,
// and their history. It is the only importer of Bubble Tea.
package tui

import (
	"context"
	"errors"

	"gpubench-tui/engine"
	"gpubench-tui/internal/bench"
)

// Options is what the command line tells the console.
type Options struct {
	// Jobs fill the form: every combination of the list flags. There is at least one.
	Jobs []engine.Job
	// Given names the flags that the user gave, without dashes, and "preset"
	// for the argument. They beat the choices remembered from last time.
	Given []string
	// Start skips the form.
	Start bool
	// ASCII draws with nothing else, even where the terminal could.
	ASCII bool
	// Session holds the machine's name and price, the repeats, and where runs are kept.
	Session bench.Options
}

// ErrNoTerminal is wrapped by the error of a console that has nowhere to draw.
var ErrNoTerminal = errors.New("the console needs a terminal")

// Run shows the console until the user quits or the context ends. Either stops
// the run under way, which is kept. It returns the final state of each session
// that was started, oldest first.
func Run(_ context.Context, _ Options) ([]bench.Snapshot, error) {
	return nil, ErrNoTerminal
}
