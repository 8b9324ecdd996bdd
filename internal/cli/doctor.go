package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"gpubench-tui/internal/bench"
	"gpubench-tui/internal/doctor"
	"gpubench-tui/internal/text"
)

type doctorCommand struct {
	Host []destination `placeholder:"local" help:"Machines to examine: ssh destinations, [NAME=]'ssh -p PORT USER@HOST', and local for this one."`
	JSON string        `placeholder:"FILE" help:"Write every check as JSON; - is stdout."`
}

// examined is one host's report. With several hosts, the JSON has a list of them.
type examined struct {
	Name  string  `json:"name"`
	Error *string `json:"error"`
	doctor.Report
}

func (c doctorCommand) Run(ctx context.Context) error {
	hosts, err := machineFlags{Host: c.Host}.hosts()
	if err = cmp.Or(badInput(err), checkOutput(c.JSON)); err != nil {
		return err
	}
	reports := examine(ctx, hosts)
	if ctx.Err() != nil { // the libraries' checks were cut short
		return ctx.Err()
	}
	var failure error
	for _, r := range reports {
		if r.Error != nil {
			complain(errors.New(r.Name + ": " + *r.Error))
			failure = cmp.Or[error](failure, exit{status: exitFailed})
			continue
		}
		c.print(r)
		if !r.Passed {
			failure = errors.New("a check failed; its remedy is above, and --device cpu works meanwhile")
		}
	}
	var document any = reports[0].Report
	if len(reports) > 1 {
		document = map[string]any{"passed": failure == nil, "hosts": reports}
	}
	return cmp.Or(writeJSON(c.JSON, document), failure)
}

func examine(ctx context.Context, hosts []bench.Host) []examined {
	reports := make([]examined, len(hosts))
	var all sync.WaitGroup
	for i, host := range hosts {
		all.Go(func() {
			report, err := bench.Examine(ctx, host, func(note string) { fmt.Fprintln(os.Stderr, text.Safe(note)) })
			if reports[i] = (examined{Name: host.Name, Report: report}); err != nil {
				reports[i].Error = new(err.Error())
			}
		})
	}
	all.Wait()
	return reports
}

func (c doctorCommand) print(r examined) {
	out, look := styledFor(forPeople(c.JSON))
	if len(c.Host) > 0 {
		fmt.Fprintf(out, "%s:\n", text.Safe(r.Name))
	}
	for _, check := range r.Checks {
		fmt.Fprintf(out, "%-6s  %-11s %s\n", text.Safe(string(check.Status)), text.Safe(check.Name), text.Safe(check.Detail))
		if check.Remedy != nil {
			fmt.Fprintf(out, "%-19s Remedy: %s\n", "", look.Code(text.Safe(*check.Remedy)))
		}
	}
}
