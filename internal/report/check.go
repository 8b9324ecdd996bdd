package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gpubench-tui/engine"
	"gpubench-tui/internal/compare"
	"gpubench-tui/internal/number"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
)

// This file spells the verdict and the problems of a machine's check, for every format and for the console. All that it returns is safe to print.

// CheckVerdict is a check's last line: whether to keep the machine, the likeliest cause if not, and what to try.
func CheckVerdict(run *result.Run) string {
	problems := run.Problems()
	if len(problems) == 0 || problems[0].Status != result.Fail && run.Status != engine.Finished {
		return checkOutcome(run)
	}
	return checkOutcome(run) + " " + CheckItem(problems[0]) + ": " + advice(problems[0])
}

// checkOutcome is the verdict without its cause.
func checkOutcome(run *result.Run) string {
	counts := map[result.CheckStatus]int{}
	for _, item := range run.Checks {
		counts[item.Status]++
	}
	var warnings string
	var untested int
	for _, item := range run.Checks {
		if item.Name == "sustained" && item.Status == result.Skipped {
			untested++
		}
	}
	if counts[result.Warn] > 0 {
		warnings = ", with " + text.Plural(counts[result.Warn], "warning")
	}
	switch {
	case counts[result.Fail] > 0:
		return fmt.Sprintf("Failed on %s%s.", text.Plural(counts[result.Fail], "item"), warnings)
	case run.Error != nil:
		return text.Safe("No verdict: " + sentence(*run.Error))
	case !run.HasPassed():
		return "No verdict: the check was stopped before its end."
	case !slices.ContainsFunc(run.Checks, func(c result.Check) bool { return c.Name == "cuda" && c.Status == result.OK }):
		return "Passed" + warnings + ", but no GPU was tested."
	case untested > 0:
		return "Passed" + warnings + ", but " + text.Plural(untested, "GPU") + " could not be tested under load."
	case warnings != "":
		return "Passed" + warnings + "."
	}
	return "Passed: nothing speaks against keeping it."
}

// checkFigures is a machine's rate and its cost.
func checkFigures(run *result.Run) string {
	teraFLOPs, method := run.TeraFLOPs()
	figure := phrase("%s", text.Unit(teraFLOPs, "TFLOP/s"))
	if figure != "" && method != "" {
		figure += " (" + method + ")"
	}
	return text.Safe(join(", ", figure, phrase("%s per TFLOP/s-hour", costPerTeraFLOPs(run))))
}

func costPerTeraFLOPs(run *result.Run) string {
	if run.Cost == nil {
		return text.Missing
	}
	return text.Cost(number.Value(run.Cost.PerTeraFLOPsHour), run.Currency())
}

// checksInBrief is the first line of the answer.
func checksInBrief(c compare.Comparison) string {
	if run := c.Lanes[0].First(); len(c.Lanes) == 1 {
		return join(" ", checkOutcome(run), sentence(checkFigures(run)))
	}
	var failed []string
	var passed int
	for _, lane := range c.Lanes {
		if problems := lane.First().Problems(); lane.First().HasPassed() {
			passed++
		} else if len(problems) > 0 && problems[0].Status == result.Fail {
			failed = append(failed, lane.Title())
		}
	}
	return join(" ", fmt.Sprintf("%d of %d machines passed.", passed, len(c.Lanes)), phrase("Failed: %s.", text.List(failed, 8)),
		won(c, "Fastest", c.Fastest), won(c, "Cheapest", c.Cheapest))
}

// CheckItem names an item, with its GPU.
func CheckItem(item result.Check) string {
	if item.GPU == nil {
		return text.Safe(item.Name)
	}
	return text.Safe(fmt.Sprintf("GPU %d, %s", *item.GPU, item.Name))
}

func advice(item result.Check) string {
	return text.Safe(join(" ", item.Why, phrase(nextStep+"%s", item.Next)))
}

// CheckProblems has the items that failed or warn, and then other advice. Those of several GPUs that say the same are one.
func CheckProblems(run *result.Run) (remarks []Remark) {
	var groups text.Groups
	first := map[string]result.Check{}
	hints := slices.DeleteFunc(slices.Clone(run.Checks), func(c result.Check) bool {
		return c.Next == "" || c.Status == result.Fail || c.Status == result.Warn
	})
	for _, item := range append(run.Problems(), hints...) {
		key := fmt.Sprint(item.Status, item.Name, advice(item))
		if first[key] = cmp.Or(first[key], item); item.GPU != nil {
			groups.Add(key, strconv.Itoa(*item.GPU))
		} else {
			groups.Add(key, "")
		}
	}
	for _, group := range groups {
		item := first[group.Key]
		title := CheckItem(item)
		if len(group.Members) > 1 {
			title = "GPUs " + strings.Join(group.Members, ", ") + ", " + text.Safe(item.Name)
		}
		remarks = append(remarks, Remark{text.Safe(string(item.Status)), title + ": " + advice(item)})
	}
	for _, warning := range run.Warnings {
		remarks = append(remarks, Remark{string(result.Warn), text.Safe(join(" ", warning.Why, phrase(nextStep+"%s", warning.Next)))})
	}
	return remarks
}

// checkStatus is the verdict in a word or two.
func checkStatus(run *result.Run) string {
	switch problems := run.Problems(); {
	case len(problems) > 0 && problems[0].Status == result.Fail:
		return "failed"
	case !run.HasPassed():
		return "no verdict"
	case len(problems) > 0:
		return "passed, warns"
	}
	return "passed"
}
