package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"gpubench-tui/internal/doctor"
	"gpubench-tui/internal/text"
)

type doctorCommand struct {
	JSON string `placeholder:"FILE" help:"Write every check as JSON; - is stdout."`
}

func (c doctorCommand) Run(ctx context.Context) error {
	if err := checkOutput(c.JSON); err != nil {
		return err
	}
	report, out := doctor.Examine(ctx), forPeople(c.JSON)
	if ctx.Err() != nil { // the libraries' checks were cut short
		return ctx.Err()
	}
	out, look := styledFor(out)
	for _, check := range report.Checks {
		fmt.Fprintf(out, "%-6s  %-11s %s\n", check.Status, check.Name, text.Safe(check.Detail))
		if check.Remedy != nil {
			fmt.Fprintf(out, "%-19s Remedy: %s\n", "", look.Code(text.Safe(*check.Remedy)))
		}
	}
	var failure error
	if !report.Passed {
		failure = errors.New("a check failed; its remedy is above, and --device cpu works meanwhile")
	}
	return cmp.Or(writeJSON(c.JSON, report), failure)
}
