package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"gpubench-tui/internal/history"
	"gpubench-tui/internal/report"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
)

type historyCommand struct {
	MoreIDs []string `arg:"" optional:"" name:"id" help:"After --delete ID, more runs to delete."`

	Preset string   `placeholder:"NAME" help:"Only the runs of this workload."`
	Name   string   `placeholder:"TEXT" help:"Only the runs of the machine with this name."`
	Since  since    `placeholder:"WHEN" help:"Only the runs since then: 12h, 7d, today, yesterday or 2026-12-25."`
	JSON   string   `placeholder:"FILE" help:"Write the runs as one result record; - is stdout."`
	Delete []string `placeholder:"ID" help:"Delete these runs for good, by their ids or the beginnings of them."`
}

func (c historyCommand) Run() error {
	filter := history.Filter{Preset: c.Preset, Name: c.Name, Since: time.Time(c.Since)}
	switch filtered := filter != (history.Filter{}); {
	case c.Delete != nil && (filtered || c.JSON != ""):
		return badInput(errors.New("--delete takes ids, and goes with no filter or --json; list the runs first, and then name them"))
	case c.Delete != nil:
		return deleteRuns(slices.Concat(c.Delete, c.MoreIDs))
	case len(c.MoreIDs) > 0:
		return badInput(fmt.Errorf("history takes ids only after --delete; to see a run, use: %s compare %s", programName, c.MoreIDs[0]))
	}
	return c.list(filter)
}

func (c historyCommand) list(filter history.Filter) error {
	if err := checkOutput(c.JSON); err != nil {
		return err
	}
	list := history.List
	if c.JSON != "" {
		list = history.All
	}
	listing, err := list()
	if err != nil {
		return err
	}
	runs := filter.Apply(listing.Runs)
	switch {
	case c.JSON == standardOutput:
	case len(listing.Runs) == 0:
		_, err = fmt.Fprintf(stdout, "No runs are saved yet. Make one with: %s run\n", programName)
	case len(runs) == 0:
		_, err = fmt.Fprintf(stdout, "No run matches, of the %s in history.\n", text.Count(len(listing.Runs)))
	default:
		_, err = stdout.Write(report.HistoryText(runs))
	}
	for _, damage := range listing.Damaged {
		complain(fmt.Errorf("left out a damaged file: %w", damage))
	}
	if err := unlessReaderLeft(err); err != nil {
		return err
	}
	return unlessReaderLeft(writeOutput(c.JSON, func(to io.Writer) error { return result.Encode(to, runs) }))
}

func deleteRuns(ids []string) error {
	if len(ids) == 0 {
		return badInput(errors.New("--delete needs an id; the history command lists them"))
	}
	deleted, err := history.Delete(ids...)
	for _, id := range deleted {
		fmt.Fprintln(stdout, "Deleted", text.Safe(id))
	}
	if errors.Is(err, history.ErrNoSuchRun) || errors.Is(err, history.ErrSeveralRuns) {
		return badInput(fmt.Errorf("nothing was deleted: %w", err))
	}
	return err
}

// since is a flag's moment in the past.
type since time.Time

func (s *since) UnmarshalText(typed []byte) error {
	moment, err := history.ParseSince(string(typed), time.Now())
	*s = since(moment)
	return err
}
