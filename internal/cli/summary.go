package cli

import (
	"fmt"
	"io"

	"gpubench-tui/internal/result"
)

func printSummary(to io.Writer, runs []result.Run) error {
	_, err := fmt.Fprintln(to, runs[0].Status, runs[0].Steps, runs[0].Seconds)
	return err
}
