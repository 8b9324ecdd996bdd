package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"gpubench-tui/internal/text"
)

// The exit statuses, besides 0 and 128+N for signal N.
const (
	exitFailed   = 1
	exitBadInput = 2
)

// exit is an error with an exit status of its own. Without a cause, nothing is printed.
type exit struct {
	status int
	cause  error
}

func (e exit) Error() string { return fmt.Sprint(e.cause) }

// badInput marks an error as the user's to mend. It passes nil through.
func badInput(err error) error {
	if err == nil {
		return nil
	}
	return exit{status: exitBadInput, cause: err}
}

func exitStatus(ctx context.Context, err error) int {
	outcome, hasStatus := errors.AsType[exit](err)
	if !hasStatus && err != nil {
		outcome = exit{status: exitFailed, cause: err}
	}
	if outcome.cause != nil && !errors.Is(outcome.cause, context.Canceled) {
		complain(outcome.cause)
	}
	if caught, ok := errors.AsType[signalled](context.Cause(ctx)); ok {
		return 128 + int(caught.signal)
	}
	return outcome.status
}

// complain prints an error, which may quote anything that a user or a file said.
func complain(err error) { fmt.Fprintf(os.Stderr, "%s: %s\n", programName, text.Safe(err.Error())) }
