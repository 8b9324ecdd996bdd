package cli

import (
	"context"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"

	"gpubench-tui/internal/outfile"
)

// signalled is the cause of a context that a signal ended.
type signalled struct{ signal syscall.Signal }

func (s signalled) Error() string { return s.signal.String() }

// untilSignal returns a context that ends at Ctrl-C, SIGTERM or a hang-up, so
// that what was measured can be saved. A second Ctrl-C kills as usual.
func untilSignal() (ctx context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := stopSignals()
	// With this, a closed pipe is an error from Write, and not the end of a run.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go func() {
		select {
		case caught := <-signals:
			cancel(signalled{caught.(syscall.Signal)})
			signal.Reset(syscall.SIGINT)
			exitIfStuck(caught)
		case <-ctx.Done():
		}
	}()
	return ctx, func() { cancel(nil) }
}

func stopSignals() <-chan os.Signal {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // under nohup, a run outlives its terminal
		signal.Notify(signals, syscall.SIGHUP)
	}
	return signals
}

// After a signal, a command has runPatience to end the runs under way, and then patience to end itself.
// runPatience outlasts the wait for a host that has fallen silent.
const (
	runPatience = 20 * time.Second
	patience    = time.Second
)

var runsUnderWay atomic.Bool

// withRuns marks work that has results to save, or a terminal to restore, when a signal comes.
func withRuns(work func()) {
	runsUnderWay.Store(true)
	defer runsUnderWay.Store(false)
	work()
}

// exitIfStuck ends the process if the command does not, since some waits cannot be cancelled: for a
// FIFO that nobody opens, a terminal that has stopped reading, a dead network mount or a hung driver.
func exitIfStuck(caught os.Signal) {
	awaitPatience()
	outfile.Settle()
	os.Exit(128 + int(caught.(syscall.Signal)))
}

// awaitPatience counts ticks and not time, so that a process that is starved or suspended still gets its turn.
func awaitPatience() {
	const tick = 50 * time.Millisecond
	for waited := time.Duration(0); waited < runPatience && runsUnderWay.Load(); waited += tick {
		time.Sleep(tick)
	}
	for range patience / tick {
		time.Sleep(tick)
	}
}
