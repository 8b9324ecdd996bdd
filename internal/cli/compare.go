package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"gpubench-tui/internal/compare"
	"gpubench-tui/internal/history"
	"gpubench-tui/internal/report"
	"gpubench-tui/internal/result"
)

type compareCommand struct {
	Runs       []string     `arg:"" name:"run" help:"Result files; ids from history, or their beginnings; last for the latest command's runs, and last~1 for those before. Ratios are to the first."`
	Format     word         `placeholder:"FORMAT" help:"text, markdown, csv, json or html. Default: by the output file's ending, else text."`
	Output     string       `placeholder:"FILE" help:"Write the report here instead of stdout."`
	FailSlower *slowdown    `placeholder:"PERCENT" help:"Exit with 1 if a later run is over this much slower than the first, or than its like in the first file."`
	Price      []namedPrice `placeholder:"NAME=PER_HOUR" help:"Hourly prices, by machine name or run id. They replace those in the records."`
	Currency   currency     `placeholder:"SIGN" help:"The currency of those prices, and of records that name none. Default: the record's, or $ for a new price."`
	JobSize    jobSize      `placeholder:"SIZE" help:"Project the time and cost of a job of so many samples, or tokens for a transformer, such as 10M or 1.5B."`
}

func (c compareCommand) Run() error {
	checkPath := checkReport
	if c.Format != "" {
		if checkPath = checkOutput; report.Formats[string(c.Format)] == nil {
			return badInput(fmt.Errorf("--format: %q is not one of text, markdown, csv, json and html", c.Format))
		}
	}
	if err := checkPath(c.Output); err != nil {
		return err
	}
	comparison, err := c.comparison()
	if err != nil {
		return badInput(err)
	}
	var failures []string
	if c.FailSlower != nil {
		if failures, err = comparison.Slower(float64(*c.FailSlower)); err != nil {
			return badInput(fmt.Errorf("--fail-slower: %w", err))
		}
	}
	if err := unlessReaderLeft(writeReport(cmp.Or(c.Output, standardOutput), string(c.Format), comparison)); err != nil {
		return err
	}
	for _, failure := range failures {
		complain(errors.New(failure))
	}
	if len(failures) > 0 {
		return exit{status: exitFailed}
	}
	return nil
}

func (c compareCommand) comparison() (compare.Comparison, error) {
	sets, err := c.read()
	if err != nil {
		return compare.Comparison{}, err
	}
	prices := map[string]float64{}
	for _, p := range c.Price {
		prices[p.name] = float64(p.perHour)
	}
	if err := compare.SetPrices(prices, string(c.Currency), sets...); err != nil {
		return compare.Comparison{}, fmt.Errorf("--price: %w", err)
	}
	for _, runs := range sets {
		for i := range runs {
			runs[i].SetJobSize(int64(c.JobSize))
		}
	}
	return compare.Of(sets...), nil
}

// read returns a set of runs for each file and each last~N, and one for each stretch of ids.
func (c compareCommand) read() ([][]result.Run, error) {
	var sets [][]result.Run
	output, _ := os.Stat(c.Output)
	afterID := false
	for _, name := range c.Runs {
		if input, err := os.Stat(name); !errors.Is(err, fs.ErrNotExist) {
			if os.SameFile(input, output) {
				return nil, fmt.Errorf("--output: the report would replace %s, which it is made from; name another file", name)
			}
			runs, err := result.ReadFile(name)
			if err != nil {
				return nil, err
			}
			if len(runs) == 0 {
				return nil, fmt.Errorf("%s: holds no runs; name a file that run --json wrote", name)
			}
			sets, afterID = append(sets, runs), false
			continue
		}
		if back, ok := history.ParseLast(name); ok {
			runs, err := history.Last(back)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
			sets, afterID = append(sets, runs), false
			continue
		}
		run, err := history.Load(name)
		if errors.Is(err, history.ErrNoSuchRun) {
			return nil, fmt.Errorf("%s: no such file, and no such run in history; %s history lists the ids", name, programName)
		} else if err != nil {
			return nil, err
		}
		if !afterID {
			sets, afterID = append(sets, nil), true
		}
		sets[len(sets)-1] = append(sets[len(sets)-1], run)
	}
	return sets, nil
}

// slowdown is a flag's percentage of speed lost: 10 or 10%.
type slowdown float64

func (s *slowdown) UnmarshalText(typed []byte) error {
	value, err := strconv.ParseFloat(strings.TrimSuffix(string(typed), "%"), 64)
	if err != nil || !(value >= 0 && value <= 100) {
		return fmt.Errorf("%q is not a percentage from 0 to 100", typed)
	}
	*s = slowdown(value)
	return nil
}
