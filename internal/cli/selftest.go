package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"gpubench-tui/engine"
	"gpubench-tui/internal/text"
)

type selftestCommand struct {
	Device []word `placeholder:"DEVICE" help:"cpu, cuda, or one GPU as in cuda:1. Default: every device."`
	JSON   string `placeholder:"FILE" help:"Write every check as JSON; - is stdout."`
}

// selftestRecord is what selftest --json writes.
type selftestRecord struct {
	Passed  bool            `json:"passed"`
	Checks  []engine.Check  `json:"checks"`
	Skipped []engine.Device `json:"skipped"`
}

func (c selftestCommand) Run(ctx context.Context) error {
	if err := checkOutput(c.JSON); err != nil {
		return err
	}
	out := forPeople(c.JSON)
	record := selftestRecord{Skipped: []engine.Device{}}
	names := c.Device
	if len(names) == 0 {
		for _, device := range engine.Devices() {
			if device.Unusable == "" {
				names = append(names, word(device.Name))
				continue
			}
			record.Skipped = append(record.Skipped, device)
			fmt.Fprintf(out, "%-7s skipped: %s\n", device.Name, text.Safe(device.Unusable))
		}
	}

	failures := 0
	for _, name := range names {
		var checks []engine.Check
		if err := engine.SelfTest(ctx, string(name), func(check engine.Check) { checks = append(checks, check) }); err != nil {
			return badInput(err)
		}
		failures += printChecks(out, checks)
		record.Checks = append(record.Checks, checks...)
	}
	record.Passed = failures == 0
	var failure error
	if !record.Passed {
		failure = fmt.Errorf("%s failed, so do not trust results from that device; "+
			"try another driver or machine, and report this output", text.Plural(failures, "check"))
	}
	return cmp.Or(writeJSON(c.JSON, record), failure)
}

// printChecks gives each failure a line, and each set of kernels a total in each precision. It returns the count of failures.
func printChecks(out io.Writer, checks []engine.Check) (failures int) {
	passed, total, worst := 0, 0, 0.0
	for i, check := range checks {
		label := fmt.Sprintf("%-7s %-9s %-5s", check.Device, check.Kernels, check.Precision)
		if total++; check.Error != nil {
			failures++
			fmt.Fprintf(out, "%s FAILED %s: %s\n", label, check.Case, text.Safe(*check.Error))
		} else {
			passed, worst = passed+1, max(worst, *check.WorstError)
		}
		if i+1 == len(checks) || checks[i+1].Kernels != check.Kernels || checks[i+1].Precision != check.Precision {
			fmt.Fprintf(out, "%s %d of %d cases passed", label, passed, total)
			if passed > 0 {
				fmt.Fprintf(out, ", with errors up to %.1e", worst)
			}
			fmt.Fprintln(out)
			passed, total, worst = 0, 0, 0
		}
	}
	return failures
}
