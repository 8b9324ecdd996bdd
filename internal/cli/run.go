package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"gpubench-tui/engine"
	"gpubench-tui/internal/bench"
	"gpubench-tui/internal/compare"
	"gpubench-tui/internal/report"
	"gpubench-tui/internal/result"
)

type runCommand struct{ runFlags }

func (c runCommand) Run(ctx context.Context) error {
	jobs, err := c.jobs()
	if err != nil {
		return err
	}
	if err := c.check(jobs); err != nil {
		return err
	}
	session := bench.Start(ctx, jobs, c.options())
	progress := showProgress(session)
	session.Wait()
	session.Close()
	progress.finish()
	return c.conclude(session.Snapshot())
}

// conclude writes and prints a session's results, and returns the worst lane's error.
func (f resultFlags) conclude(snapshot bench.Snapshot) error {
	var outcome error
	for _, lane := range snapshot.Lanes {
		if lane.Refused {
			cause := *lane.Run.Error
			if len(snapshot.Lanes) > 1 {
				cause = "lane " + lane.Letter + ": " + cause
			}
			complain(errors.New(cause))
			outcome = exit{status: exitBadInput}
		} else if status := lane.Run.Status; status == engine.Failed || status == engine.Diverged {
			complain(fmt.Errorf("the run %s: %s", status, *lane.Run.Error))
			outcome = cmp.Or[error](outcome, exit{status: exitFailed})
		}
	}
	snapshot.Lanes = slices.DeleteFunc(snapshot.Lanes, func(lane bench.Lane) bool { return lane.Refused })
	runs := snapshot.Runs()
	if len(runs) == 0 {
		return outcome
	}

	if snapshot.KeepError != nil {
		complain(snapshot.KeepError)
	}
	writeErr := writeOutput(f.JSON, func(to io.Writer) error { return result.Encode(to, runs) })
	_, printErr := forPeople(f.JSON).Write(report.Text(compare.Of(runs)))
	return cmp.Or(writeErr, printErr, outcome)
}
