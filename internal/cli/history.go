package cli

import (
	"fmt"
	"io"

	"gpubench-tui/internal/history"
	"gpubench-tui/internal/report"
	"gpubench-tui/internal/result"
)

type historyCommand struct {
	JSON string `placeholder:"FILE" help:"Write all the runs as one result record; - is stdout."`
}

func (c historyCommand) Run() error {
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
	switch {
	case c.JSON == standardOutput:
	case len(listing.Runs) == 0:
		_, err = fmt.Fprintf(stdout, "No runs are saved yet. Make one with: %s run\n", programName)
	default:
		_, err = stdout.Write(report.HistoryText(listing.Runs))
	}
	for _, damage := range listing.Damaged {
		complain(fmt.Errorf("left out a damaged file: %w", damage))
	}
	if err := unlessReaderLeft(err); err != nil {
		return err
	}
	return unlessReaderLeft(writeOutput(c.JSON, func(to io.Writer) error { return result.Encode(to, listing.Runs) }))
}
