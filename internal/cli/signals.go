package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// signalled is the cause of a context that a signal ended.
type signalled struct{ signal syscall.Signal }

func (s signalled) Error() string { return s.signal.String() }

// untilSignal returns a context that ends at Ctrl-C, SIGTERM or a hang-up, so
// that what was measured can be saved. A second Ctrl-C kills as usual.
func untilSignal() (ctx context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // under nohup, a run outlives its terminal
		signal.Notify(signals, syscall.SIGHUP)
	}
	// With this, a closed pipe is an error from Write, and not the end of a run.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go func() {
		select {
		case caught := <-signals:
			cancel(signalled{caught.(syscall.Signal)})
			signal.Reset(syscall.SIGINT)
		case <-ctx.Done():
		}
	}()
	return ctx, func() { cancel(nil) }
}
