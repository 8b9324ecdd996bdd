package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"gpubench-tui/internal/bench"
	"gpubench-tui/internal/compare"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
)

type runCommand struct{ runFlags }

func (c runCommand) Run(ctx context.Context) error {
	jobs, options, err := c.plan()
	if err != nil {
		return err
	}
	if err := c.check(jobs, options); err != nil {
		return err
	}
	var session *bench.Session
	withRuns(func() {
		session = bench.Start(ctx, jobs, options)
		progress := showProgress(session)
		session.Wait()
		session.Close()
		progress.finish()
	})
	return c.conclude(session.Snapshot())
}

// conclude writes and prints a session's results, and returns the worst lane's error.
func (f resultFlags) conclude(snapshot bench.Snapshot) error {
	outcome := complainOfLanes(snapshot)
	snapshot.Lanes = slices.DeleteFunc(snapshot.Lanes, func(lane bench.Lane) bool { return lane.Refused })
	return cmp.Or(f.deliver(snapshot.Runs(), snapshot.KeepError), outcome)
}

// deliver writes runs to the files that were asked for, and prints their summary.
func (f resultFlags) deliver(runs []result.Run, keepErr error) error {
	if len(runs) == 0 {
		return nil
	}
	if keepErr != nil {
		complain(keepErr)
	}
	writeErr := writeOutput(f.JSON, func(to io.Writer) error { return result.Encode(to, runs) })
	comparison := compare.Of(runs)
	return cmp.Or(writeErr, writeReport(f.Output, "", comparison), f.printSummary(forPeople(f.JSON), comparison))
}

// complainOfLanes says each cause of a bad end once, and returns the worst lane's exit status.
func complainOfLanes(snapshot bench.Snapshot) (outcome error) {
	causes := make([]text.Groups, len(snapshot.Hosts))
	for _, lane := range snapshot.Lanes {
		switch {
		case lane.Run.Error == nil:
		case lane.Refused:
			causes[lane.Host].Add(*lane.Run.Error, lane.Letter)
			outcome = exit{status: exitBadInput}
		default:
			causes[lane.Host].Add(fmt.Sprintf("the run %s: %s", lane.Run.Status, *lane.Run.Error), lane.Letter)
			outcome = cmp.Or[error](outcome, exit{status: exitFailed})
		}
	}
	for i, host := range snapshot.Hosts {
		for _, cause := range causes[i] {
			where := ""
			if len(snapshot.Lanes) > 1 {
				where = "lane " + text.List(cause.Members, 8) + ": "
			}
			if snapshot.NamesHosts() {
				where = host.Name + ": " + where
			}
			complain(errors.New(where + cause.Key))
		}
	}
	return outcome
}
